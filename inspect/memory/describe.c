// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/memory/target.h"

static const struct look_queue unknown_queue = {
	.posted = LOOK_UNKNOWN,
	.finished = LOOK_UNKNOWN,
	.outstanding = LOOK_UNKNOWN,
	.signaled = LOOK_UNKNOWN,
};

#define NUMBER(kind, pointer) target_number(target, TARGET_##kind, (uintptr_t)(pointer))

struct look_qp describe_qp(struct target *target, uint64_t address, const struct ibv_qp *qp)
{
	struct look_qp described = {
		.state.qp = {
			/* A new QP may have the address of one that an earlier look saw. */
			.qp = NUMBER(QP, address ^ (uint64_t)qp->qp_num << 40),
			.qp_num = qp->qp_num,
			.context = NUMBER(CONTEXT, qp->context),
			.pd = NUMBER(PD, qp->pd),
			.send_cq = NUMBER(CQ, qp->send_cq),
			.recv_cq = NUMBER(CQ, qp->recv_cq),
			.srq = NUMBER(SRQ, qp->srq),
			.qp_type = qp->qp_type,
		},
		.handle = qp->handle,
		.last_set_state = qp->state,
		.rnr_naks = LOOK_UNKNOWN,
		.timeouts = LOOK_UNKNOWN,
		.sq = unknown_queue,
		.rq = unknown_queue,
	};

	registry_describe_qp(target, address, &described);
	return described;
}

struct look_cq describe_cq(struct target *target, uint64_t address, const struct ibv_cq *cq)
{
	return (struct look_cq){
		.state = {
			.cq = NUMBER(CQ, address),
			.context = NUMBER(CONTEXT, cq->context),
			.cqe = cq->cqe,
			.has_channel = cq->channel != NULL,
		},
		.polled = LOOK_UNKNOWN,
		.empty_polls = LOOK_UNKNOWN,
		.unpolled = LOOK_UNKNOWN,
		.unpolled_errors = LOOK_UNKNOWN,
	};
}

struct look_srq describe_srq(struct target *target, uint64_t address, const struct ibv_srq *srq)
{
	return (struct look_srq){
		.state = { .srq = NUMBER(SRQ, address), .pd = NUMBER(PD, srq->pd) },
		.context = NUMBER(CONTEXT, srq->context),
		.rq = unknown_queue,
	};
}

struct look_mr describe_mr(struct target *target, uint64_t address, const struct ibv_mr *mr)
{
	return (struct look_mr){
		.state = {
			.addr = (uintptr_t)mr->addr,
			.length = mr->length,
			.mr = NUMBER(MR, address),
			.pd = NUMBER(PD, mr->pd),
			.lkey = mr->lkey,
			.rkey = mr->rkey,
		},
		.context = NUMBER(CONTEXT, mr->context),
		.handle = mr->handle,
	};
}

void describe_buffers(struct ev_post_recv *recv, const struct ibv_sge *sges, uint32_t count)
{
	recv->num_sge = count;
	for (uint32_t i = 0; i < count; i++)
		recv->length += sges[i].length;
	if (count) {
		recv->addr = sges->addr;
		recv->lkey = sges->lkey;
	}
}

void queue_moved(struct look_queue *queue)
{
	queue->moved = true;
	queue->outstanding = queue->signaled = LOOK_UNKNOWN;
	queue->listed = 0;
}

static bool is_flush(const struct look_error *error)
{
	return error->completion.status == IBV_WC_WR_FLUSH_ERR;
}

void cq_add_error(struct look_cq *cq, const struct look_error *error)
{
	cq->unpolled_errors++;
	for (int i = LOOK_ERRORS - 1; i >= 0 && cq->listed == LOOK_ERRORS && !is_flush(error); i--)
		if (is_flush(&cq->errors[i]))
			memmove(&cq->errors[i], &cq->errors[i + 1],
				(--cq->listed - i) * sizeof(*error));
	if (cq->listed == LOOK_ERRORS)
		return;
	cq->errors[cq->listed] = *error;
	cq->errors[cq->listed].completion.cq = cq->state.cq;
	cq->errors[cq->listed++].completion.opcode = EV_NO_OPCODE;
}

void cq_forget_entries(struct look_cq *cq)
{
	cq->unpolled = cq->unpolled_errors = LOOK_UNKNOWN;
	cq->listed = 0;
}
