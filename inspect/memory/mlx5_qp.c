// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What is outstanding on one mlx5 QP, once its CQs have been read. */
#include <sys/param.h>

#include <infiniband/mlx5dv.h>

#include "inspect/memory/mlx5.h"

#define MAX_SGES 32
/* No request is longer. */
#define MAX_BLOCKS 16

bool mlx5_read_doorbells(struct remote *remote, struct qp_reading *qp)
{
	uint8_t record[2 * MLX5_DOORBELL_SIZE];

	if (!REMOTE_GET(remote, qp->queues.doorbell, &record))
		return false;
	qp->recvs_rung = mlx5_decode_doorbell(record);
	qp->sends_rung = mlx5_decode_doorbell(record + MLX5_SEND_DOORBELL);
	return true;
}

static struct mlx5_send_ring ring_of(const struct qp_reading *qp)
{
	return (struct mlx5_send_ring){ qp->queues.sq.ring, qp->queues.sq.entries,
					qp->qp.state.qp.qp_num, qp->qp.state.qp.qp_type };
}

static bool can_read_sends(struct remote *remote, const struct qp_reading *qp)
{
	return qp->known && remote_is_resident(remote, qp->queues.sq.ring,
					       (uint64_t)qp->queues.sq.entries * MLX5_BLOCK);
}

/* libmlx5 has then posted nothing, though the doorbell may have rung. */
static bool sends_are_direct(const struct qp_reading *qp)
{
	return !qp->slot || (!qp->queues.sq.head &&
			     (qp->sends_rung || (qp->send_cq && qp->send_cq->ucx_address)));
}

static bool recvs_are_direct(const struct qp_reading *qp)
{
	return !qp->queues.rq.head && qp->recvs_rung;
}

static bool read_wr_id(struct remote *remote, const struct libmlx5_queue *queue, uint32_t index,
		       uint64_t *wr_id)
{
	return queue->entries &&
	       REMOTE_GET(remote, queue->wr_ids + index % queue->entries * sizeof(*wr_id), wr_id);
}

static bool read_send(struct remote *remote, const struct qp_reading *qp, uint16_t index,
		      struct ev_post_send *send)
{
	const struct mlx5_send_ring ring = ring_of(qp);
	struct mlx5_request request;

	/* Where a request's data lies depends on the QP's type. */
	if (!ring.qp_type || !mlx5_read_request(remote->pid, &ring, index, &request))
		return false;
	*send = (struct ev_post_send){
		.wr_id = index,
		.addr = request.first_buffer.addr,
		.remote_addr = request.remote.addr,
		.qp_num = ring.qp_num,
		.length = request.length,
		.lkey = request.first_buffer.lkey,
		.rkey = request.remote.lkey,
		.remote_qpn = request.destination.qp_num,
		.remote_qkey = request.destination.qkey,
		.num_sge = request.buffers,
		.opcode = request.control.opcode,
		.send_flags = request.control.send_flags,
	};
	return sends_are_direct(qp) || read_wr_id(remote, &qp->queues.sq, index, &send->wr_id);
}

void mlx5_explain_error(struct remote *remote, const struct qp_reading *qp, uint16_t index,
			struct look_error *error)
{
	uint64_t *wr_id = &error->completion.wr_id;

	if (error->queue == EV_QUEUE_SEND) {
		error->has_request = error->completion.status != IBV_WC_WR_FLUSH_ERR &&
				     can_read_sends(remote, qp) &&
				     read_send(remote, qp, index, &error->request);
		error->has_wr_id =
			!sends_are_direct(qp) && read_wr_id(remote, &qp->queues.sq, index, wr_id);
	} else if (!qp->srq && !recvs_are_direct(qp)) {
		error->has_wr_id = read_wr_id(remote, &qp->queues.rq,
					      qp->queues.rq.tail + qp->recvs.unpolled, wr_id);
	}
}

/*
 * Follows the requests from block `index` to the doorbell, and lists the first few. Returns their
 * count, or -1 if they do not lead there or are more than `limit`.
 */
static int follow_sends(struct remote *remote, struct qp_reading *qp, uint16_t index, int limit)
{
	const struct mlx5_send_ring ring = ring_of(qp);
	struct look_queue *sq = &qp->qp.sq;
	struct mlx5_control control;
	int count, signaled = 0;

	sq->listed = 0;
	for (count = 0; index != qp->sends_rung; count++, index += control.blocks) {
		if (count == limit || (uint16_t)(qp->sends_rung - index) > ring.blocks ||
		    !mlx5_read_control(remote->pid, &ring, index, &control))
			return -1;
		signaled += !!(control.send_flags & IBV_SEND_SIGNALED);
		if (count == sq->listed && count < LOOK_OLDEST &&
		    read_send(remote, qp, index, &qp->qp.sends[count]))
			sq->listed++;
	}
	sq->signaled = signaled;
	return count;
}

static bool read_ordinal(struct remote *remote, const struct libmlx5_queue *sq, uint16_t index,
			 uint32_t *ordinal)
{
	return REMOTE_GET(remote, sq->ordinals + index % sq->entries * sizeof(*ordinal), ordinal);
}

/* Goes back from the doorbell to the first block of the request with that ordinal. */
static bool find_send(struct remote *remote, const struct qp_reading *qp, uint32_t ordinal,
		      uint16_t *index)
{
	const struct libmlx5_queue *sq = &qp->queues.sq;
	const struct mlx5_send_ring ring = ring_of(qp);
	uint32_t *ordinals = calloc(sq->entries, sizeof(*ordinals));
	struct mlx5_control control;
	bool found = false;

	if (ordinals &&
	    remote_read(remote, sq->ordinals, ordinals, sq->entries * sizeof(*ordinals))) {
		for (uint32_t back = sq->head - ordinal; !found && back <= sq->entries; back++) {
			*index = qp->sends_rung - back;
			found = ordinals[*index % sq->entries] == ordinal &&
				mlx5_read_control(remote->pid, &ring, *index, &control);
		}
	}
	free(ordinals);
	return found;
}

static void look_at_verbs_sends(struct remote *remote, struct qp_reading *qp)
{
	const struct libmlx5_queue *queue = &qp->queues.sq;
	struct look_queue *sq = &qp->qp.sq;
	uint32_t finished = queue->tail;
	uint16_t first;

	if (qp->sends.unpolled) {
		if (!queue->entries || !read_ordinal(remote, queue, qp->sends.latest, &finished))
			return;
		finished++;
	}
	/* Unless a post is under way, the doorbell stands at the end of what was posted. */
	if (queue->head - finished > queue->entries ||
	    qp->sends_rung != (uint16_t)queue->next_block) {
		queue_moved(sq);
		return;
	}
	sq->finished = finished;
	sq->outstanding = queue->head - finished;
	if (!sq->outstanding)
		sq->signaled = 0;
	else if (can_read_sends(remote, qp) && find_send(remote, qp, finished, &first))
		follow_sends(remote, qp, first, MAX_SENDS_READ);
}

static void look_at_direct_sends(struct remote *remote, struct qp_reading *qp)
{
	const struct mlx5_send_ring ring = ring_of(qp);
	struct mlx5_control control;
	uint16_t first = 0;
	int count;

	if (!can_read_sends(remote, qp) || (!qp->sends.any && !qp->send_cq->whole_history))
		return;
	if (qp->sends.any && mlx5_read_control(remote->pid, &ring, qp->sends.latest, &control)) {
		first = qp->sends.latest + control.blocks;
	} else if (qp->sends.any) {
		/* The queue is so full that the finished request has been overwritten. */
		for (first = qp->sends.latest + 1;
		     !mlx5_read_control(remote->pid, &ring, first, &control); first++)
			if ((uint16_t)(first - qp->sends.latest) == MAX_BLOCKS)
				return;
	}
	count = follow_sends(remote, qp, first, ring.blocks);
	qp->qp.sq.finished = first;
	if (count >= 0)
		qp->qp.sq.outstanding = count;
	else
		qp->qp.sq.listed = 0;
}

/* Returns whether the CQ tells what is finished. */
static bool can_tell(const struct cq_reading *cq, struct look_queue *queue)
{
	if (cq && cq->busy)
		queue_moved(queue);
	return cq && cq->understood;
}

void mlx5_look_at_sends(struct remote *remote, struct qp_reading *qp)
{
	struct look_queue *sq = &qp->qp.sq;

	qp->qp.direct = sends_are_direct(qp);
	sq->from_start = sq->has_wr_ids = !qp->qp.direct;
	sq->posted = qp->qp.direct ? qp->sends_rung : qp->queues.sq.head;
	if (!qp->qp.direct && qp->queues.sq.head == qp->queues.sq.tail) {
		sq->finished = sq->posted;
		sq->outstanding = sq->signaled = 0;
	} else if (!can_tell(qp->send_cq, sq)) {
		return;
	} else if (qp->qp.direct) {
		look_at_direct_sends(remote, qp);
	} else {
		look_at_verbs_sends(remote, qp);
	}
}

/* A list of buffers that is shorter than the entry ends with an invalid key. */
static bool read_recv(struct remote *remote, const struct qp_reading *qp, uint32_t index,
		      struct ev_post_recv *recv)
{
	const struct libmlx5_queue *rq = &qp->queues.rq;
	uint32_t room = MIN(rq->stride / MLX5_SEGMENT, MAX_SGES), count = 0;
	uint8_t segments[MAX_SGES][MLX5_SEGMENT];
	struct ibv_sge sges[MAX_SGES];

	if (!remote_read(remote, rq->ring + (uint64_t)(index % rq->entries) * rq->stride, segments,
			 (size_t)room * MLX5_SEGMENT))
		return false;
	while (count < MIN(room, rq->max_sge) &&
	       (sges[count] = mlx5_decode_buffer(segments[count])).lkey != MLX5_INVALID_LKEY)
		count++;
	*recv = (struct ev_post_recv){ .wr_id = index, .qp_num = qp->qp.state.qp.qp_num };
	describe_buffers(recv, sges, count);
	return recvs_are_direct(qp) || read_wr_id(remote, rq, index, &recv->wr_id);
}

void mlx5_look_at_recvs(struct remote *remote, struct qp_reading *qp)
{
	const struct libmlx5_queue *queue = &qp->queues.rq;
	struct look_queue *rq = &qp->qp.rq;
	bool direct = recvs_are_direct(qp);
	uint32_t finished = queue->tail + qp->recvs.unpolled, count = queue->head - finished;

	if (!queue->entries)
		return;
	rq->from_start = rq->has_wr_ids = !direct;
	rq->posted = direct ? qp->recvs_rung : queue->head;
	if ((direct || queue->head != queue->tail) && !can_tell(qp->recv_cq, rq))
		return;
	if (direct) {
		if (!qp->recvs.any && !qp->recv_cq->whole_history)
			return;
		finished = qp->recvs.any ? qp->recvs.latest + 1 : 0;
		count = (uint16_t)(qp->recvs_rung - finished);
	}
	if (count > queue->entries) {
		queue_moved(rq);
		return;
	}
	rq->finished = finished;
	rq->outstanding = rq->signaled = count;
	while (rq->listed < MIN(count, LOOK_OLDEST) &&
	       read_recv(remote, qp, finished + rq->listed, &qp->qp.recvs[rq->listed]))
		rq->listed++;
}
