// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * rxe's queues. Its rings are ordinary pages that the kernel shares with the program, in the format
 * of <rdma/rdma_user_rxe.h>. A request leaves its ring when it is finished, so what lies between
 * the two indexes is exactly what is outstanding.
 */
#include <sys/param.h>

#include <rdma/rdma_user_rxe.h>

#include "abi/remote/providers.h"
#include "inspect/memory/target.h"

#define MAX_SGES 32

struct rxe_ring {
	struct remote *remote;
	uint64_t address;
	uint32_t shift, mask, producer, consumer, count;
};

static bool open_ring(struct remote *remote, uint64_t address, struct rxe_ring *ring)
{
	struct rxe_queue_buf head;

	if (!remote_read_shared(remote, address, &head, sizeof(head)))
		return false;
	*ring = (struct rxe_ring){
		.remote = remote,
		.address = address,
		.shift = head.log2_elem_size,
		.mask = head.index_mask,
		.producer = head.producer_index,
		.consumer = head.consumer_index,
		.count = (head.producer_index - head.consumer_index) & head.index_mask,
	};
	return ring->shift < 16 && is_power_of_two(ring->mask + 1ULL);
}

/* Reads from the entry that has `place` older ones before it. */
static bool read_entry(const struct rxe_ring *ring, uint32_t place, size_t offset, void *bytes,
		       size_t size)
{
	uint64_t slot = (ring->consumer + place) & ring->mask;

	return offset + size <= 1U << ring->shift &&
	       remote_read_shared(ring->remote,
				  ring->address + sizeof(struct rxe_queue_buf) +
					  (slot << ring->shift) + offset,
				  bytes, size);
}

static bool has_moved(const struct rxe_ring *ring)
{
	struct rxe_ring now;

	return !open_ring(ring->remote, ring->address, &now) || now.producer != ring->producer ||
	       now.consumer != ring->consumer;
}

static void count_requests(const struct rxe_ring *ring, struct look_queue *queue)
{
	queue->posted = ring->producer;
	queue->finished = ring->consumer;
	queue->outstanding = ring->count;
	queue->has_wr_ids = true;
}

/* Returns the queue's depth. `recvs` get their other fields from `model`. */
static uint32_t read_recvs(struct remote *remote, uint64_t address, struct look_queue *queue,
			   struct ev_post_recv *recvs, struct ev_post_recv model)
{
	struct ibv_sge sges[MAX_SGES];
	struct rxe_recv_wqe wqe;
	struct rxe_ring ring;

	if (!open_ring(remote, address, &ring))
		return 0;
	count_requests(&ring, queue);
	queue->signaled = ring.count;
	for (uint32_t i = 0; i < MIN(ring.count, LOOK_OLDEST); i++) {
		if (!read_entry(&ring, i, 0, &wqe, sizeof(wqe)) || wqe.dma.num_sge > MAX_SGES ||
		    !read_entry(&ring, i, sizeof(wqe), sges, wqe.dma.num_sge * sizeof(*sges)))
			break;
		recvs[i] = model;
		recvs[i].wr_id = wqe.wr_id;
		describe_buffers(&recvs[queue->listed++], sges, wqe.dma.num_sge);
	}
	if (has_moved(&ring))
		queue_moved(queue);
	return ring.mask;
}

/* Inline data lies where the buffers would, and is not read. */
static bool read_send(const struct rxe_ring *ring, uint32_t place, const struct ev_qp *qp,
		      struct ev_post_send *send)
{
	struct ibv_sge first = {};
	struct rxe_send_wqe wqe;
	uint32_t buffers;

	if (!read_entry(ring, place, 0, &wqe, sizeof(wqe)))
		return false;
	buffers = wqe.wr.send_flags & IBV_SEND_INLINE ? 0 : wqe.dma.num_sge;
	if (buffers && !read_entry(ring, place, sizeof(wqe), &first, sizeof(first)))
		return false;
	*send = (struct ev_post_send){
		.wr_id = wqe.wr.wr_id,
		.addr = first.addr,
		.qp_num = qp->qp_num,
		.length = wqe.dma.length,
		.lkey = first.lkey,
		.num_sge = buffers,
		.opcode = wqe.wr.opcode,
		.send_flags = wqe.wr.send_flags,
	};
	if (qp->qp_type == IBV_QPT_UD) {
		send->remote_qpn = wqe.wr.wr.ud.remote_qpn;
		send->remote_qkey = wqe.wr.wr.ud.remote_qkey;
	} else if (send->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ||
		   send->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		send->remote_addr = wqe.wr.wr.atomic.remote_addr;
		send->rkey = wqe.wr.wr.atomic.rkey;
	} else if (send->opcode <= IBV_WR_RDMA_WRITE_WITH_IMM || send->opcode == IBV_WR_RDMA_READ) {
		send->remote_addr = wqe.wr.wr.rdma.remote_addr;
		send->rkey = wqe.wr.wr.rdma.rkey;
	}
	return true;
}

static void read_sends(struct remote *remote, uint64_t address, struct look_qp *qp)
{
	struct ev_post_send send;
	struct rxe_ring ring;
	uint32_t signaled = 0;

	if (!open_ring(remote, address, &ring))
		return;
	count_requests(&ring, &qp->sq);
	qp->state.qp.cap.max_send_wr = ring.mask;
	for (uint32_t i = 0; i < MIN(ring.count, MAX_SENDS_READ); i++) {
		if (!read_send(&ring, i, &qp->state.qp, &send))
			break;
		signaled += !!(send.send_flags & IBV_SEND_SIGNALED);
		if (qp->sq.listed < LOOK_OLDEST)
			qp->sends[qp->sq.listed++] = send;
	}
	/* The ring does not show whether the QP signals the others too. */
	if (signaled == ring.count || qp->state.qp.sq_sig_all)
		qp->sq.signaled = ring.count;
	if (has_moved(&ring))
		queue_moved(&qp->sq);
}

static void add_srq(struct target *target, uint64_t address)
{
	struct ibv_srq verbs;
	struct look_srq srq;
	uint64_t ring;

	if (!target_first_visit(target, TARGET_SRQ, address) ||
	    !REMOTE_GET(&target->remote, address, &verbs) ||
	    !rxe_find_rings(&target->remote, address, &ring, 1))
		return;
	srq = describe_srq(target, address, &verbs);
	srq.state.max_wr = read_recvs(&target->remote, ring, &srq.rq, srq.recvs,
				      (struct ev_post_recv){ .srq = srq.state.srq });
	TARGET_ADD(target, srqs, srq);
}

static void add_cq(struct target *target, uint64_t address)
{
	struct ib_uverbs_wc wc;
	struct rxe_ring ring;
	struct ibv_cq verbs;
	struct look_cq cq;
	uint64_t mapped;
	uint32_t read;

	if (!target_first_visit(target, TARGET_CQ, address) ||
	    !REMOTE_GET(&target->remote, address, &verbs) ||
	    !rxe_find_rings(&target->remote, address, &mapped, 1) ||
	    !open_ring(&target->remote, mapped, &ring) || ring.mask != (uint32_t)verbs.cqe)
		return;
	cq = describe_cq(target, address, &verbs);
	cq.polled = ring.consumer;
	cq.unpolled = ring.count;
	cq.unpolled_errors = 0;
	for (read = 0; read < ring.count && read_entry(&ring, read, 0, &wc, sizeof(wc)); read++) {
		const struct look_error error = {
			.completion = { .wr_id = wc.wr_id,
					.qp_num = wc.qp_num,
					.status = wc.status },
			.queue = UINT8_MAX,
			.has_wr_id = true,
		};

		if (wc.status != IBV_WC_SUCCESS)
			cq_add_error(&cq, &error);
	}
	if (read < ring.count || !open_ring(&target->remote, mapped, &ring) ||
	    ring.consumer != cq.polled)
		cq_forget_entries(&cq);
	TARGET_ADD(target, cqs, cq);
}

static void add_qp(struct target *target, const struct found_object *object)
{
	struct ibv_qp verbs;
	struct look_qp qp;
	uint64_t rings[2];

	if (!target_first_visit(target, TARGET_QP, object->address) ||
	    !target_read_object(target, object, &verbs, sizeof(verbs)) ||
	    !rxe_find_rings(&target->remote, object->address, rings, verbs.srq ? 1 : 2))
		return;
	qp = describe_qp(target, object->address, &verbs);
	read_sends(&target->remote, rings[!verbs.srq], &qp);
	if (!verbs.srq)
		qp.state.qp.cap.max_recv_wr =
			read_recvs(&target->remote, rings[0], &qp.rq, qp.recvs,
				   (struct ev_post_recv){ .qp_num = verbs.qp_num });
	TARGET_ADD(target, qps, qp);
	add_srq(target, (uintptr_t)verbs.srq);
	add_cq(target, (uintptr_t)verbs.send_cq);
	add_cq(target, (uintptr_t)verbs.recv_cq);
}

void look_at_rxe(struct target *target, uint64_t context)
{
	struct ibv_cq cq;

	array_for_each(&target->objects, object) {
		if (object->context != context)
			continue;
		if (object->kind == TARGET_QP)
			add_qp(target, object);
		else if (object->kind == TARGET_CQ &&
			 target_read_object(target, object, &cq, sizeof(cq)))
			add_cq(target, object->address);
	}
}
