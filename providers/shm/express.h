/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Short cuts for the commonest message: an RC send of one packet from one piece of memory into
 * one. Each does just what the general code would, or changes nothing and returns false, which it
 * does at the slightest doubt. Callers hold the engine's lock.
 */
#pragma once

#include "providers/shm/memory.h"
#include "providers/shm/transport.h"

static ALWAYS_INLINE bool express_ready(const struct qp *qp)
{
	return qp->attr.qp_state == IBV_QPS_RTS && qp->ibv.qp_type == IBV_QPT_RC;
}

/* Sends the request that was just posted, if none waits before it. */
static ALWAYS_INLINE bool express_send(struct qp *qp, struct send_wqe *wqe)
{
	const void *data = wqe->sge;
	struct link *link = qp->link;
	uint32_t size = wqe->length;
	struct lane_writer *lane;
	struct packet *packet;

	if (unlikely(!express_ready(qp) || !op_is_send(wqe->opcode) || !link || !link->up ||
		     wqe->length > FRAGMENT_MAX || (wqe->flags & IBV_SEND_FENCE)))
		return false;
	if (!(wqe->flags & IBV_SEND_INLINE))
		data = wqe->num_sge != 1 ? NULL :
					   memory_find(qp->engine, to_pd(qp->ibv.pd),
						       wqe->sge->lkey, wqe->sge->addr, size, 0);
	lane = &link->requests_out;
	if (unlikely(!data || !lane_has_room(lane, size)))
		return false;

	packet = lane_slot(lane->wire, lane->head);
	copy_bytes(lane_payload(lane->wire, packet, lane->data_head, size), data, size);
	packet_address(packet, qp, link, wqe);
	packet->offset = 0;
	packet->size = size;
	lane_publish(lane, size);

	port_count_packet(&qp->engine->port, SHM_XMIT_PKTS, SHM_XMIT_DATA, size);
	wqe->psn = qp->attr.sq_psn;
	qp->attr.sq_psn = psn_after(wqe->psn, size, qp->attr.path_mtu);
	qp->sq.begun = ++qp->sq.next;
	link_await(link, qp, true);
	node_notify(link->peer, false);
	return true;
}

static ALWAYS_INLINE bool express_receive(struct link *link, struct packet *packet)
{
	struct qp *qp = link->engine->qps[packet->dest % QPS_PER_NODE];
	uint32_t size = packet->size;
	const struct recv_wqe *wqe;
	struct recv_queue *rq;
	uint8_t *memory;

	if (unlikely(!qp || !op_is_send(packet->op) || packet->qp_type != IBV_QPT_RC ||
		     size != packet->length || size >= FRAGMENT_MAX))
		return false;
	rq = qp->rq;
	if (unlikely(!express_ready(qp) || !qp->reachable || qp->has_receive ||
		     qp->attr.dest_qp_num != packet_source(link, packet) ||
		     qp->attr.rq_psn != packet->psn || qp->attr.path_mtu != packet->mtu ||
		     rq->taken == rq->posted))
		return false;
	wqe = rq_wqe(rq, rq->taken);
	if (unlikely(wqe->num_sge != 1 || wqe->sge->length < size))
		return false;
	memory = memory_find(link->engine, rq->pd, wqe->sge->lkey, wqe->sge->addr, wqe->sge->length,
			     IBV_ACCESS_LOCAL_WRITE);
	if (unlikely(!memory))
		return false;

	copy_bytes(memory,
		   lane_payload(link->requests_in.wire, packet, link->requests_in.data_tail, size),
		   size);
	rq->taken++;
	if (unlikely(qp->ibv.srq))
		srq_check_limit(to_srq(qp->ibv.srq));
	qp->refusing = false;
	qp->attr.rq_psn = psn_after(packet->psn, size, packet->mtu);
	responder_report(qp, wqe->wr_id, link, packet);
	return true;
}
