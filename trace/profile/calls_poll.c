// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The calls on a completion queue, and the stages that end or begin with a completion. */
#include <errno.h>

#include "trace/profile/calls.h"
#include "trace/profile/qps.h"

static ALWAYS_INLINE void note_receive(struct thread_rows *thread, struct qp_state *state,
				       uint64_t now)
{
	if (!CHOSEN(COMPLETION_TO_POST))
		return;
	thread->received = state ? &state->received : &thread->received_on_unknown_qp;
	STORE(*thread->received, now);
}

/* `opcode` means nothing unless the status is success. */
static ALWAYS_INLINE void note_completion(struct thread_rows *thread, struct qp_state *state,
					  enum ibv_wc_status status, enum ibv_wc_opcode opcode,
					  uint64_t wr_id, uint64_t now)
{
	uint64_t posted;

	if (unlikely(status != IBV_WC_SUCCESS)) {
		if (state)
			qp_forget_sends(state);
	} else if (opcode & IBV_WC_RECV) {
		note_receive(thread, state, now);
	} else if (state && CHOSEN(POST_TO_COMPLETION) && (posted = qp_pop(state, wr_id))) {
		count_call(thread, ROW_POST_TO_COMPLETION, posted, now, false);
	}
}

static ALWAYS_INLINE void note_poll(struct thread_rows *thread, uint64_t start, uint64_t end)
{
	uint64_t previous = thread->poll_ended;

	thread->poll_ended = end;
	if (likely(previous) && CHOSEN(BETWEEN_POLLS))
		count_call(thread, ROW_BETWEEN_POLLS, previous, start, false);
}

static int poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc, poll_cq_fn real)
{
	struct thread_rows *thread = figures_thread();
	uint64_t start, end;
	int ret;

	if (unlikely(!thread))
		return real(cq, count, wc);
	ret = -INJECTED(ROW_DATA(poll_cq), cq->context);
	start = timer_now();
	if (likely(!ret))
		ret = real(cq, count, wc);
	end = timer_now();
	if (ret <= 0) {
		count_call(thread, ROW_DATA(poll_cq), start, end, ret);
		note_poll(thread, start, end);
		return ret;
	}
	/* The poll is counted after these, whose locks would otherwise wait for that arithmetic. */
	for (int i = 0; i < ret && FOLLOWING_QPS; i++)
		note_completion(thread, qps_find_number(cq->context, wc[i].qp_num), wc[i].status,
				wc[i].opcode, wc[i].wr_id, end);
	count_call(thread, ROW_POLL_CQ_READY, start, end, false);
	note_poll(thread, start, end);
	for (int i = 0; i < ret && unlikely(injecting); i++) {
		/* A provider fills this in only for its own failures. */
		if (!wc[i].status)
			wc[i].vendor_err = 0;
		wc[i].status = inject_completion(
			wc[i].status,
			(struct inject_target){ cq->context, wc[i].qp_num, wc[i].wr_id });
	}
	return ret;
}

/* An extended CQ has only the readers that were asked for. */
static ALWAYS_INLINE void note_current(struct thread_rows *thread, struct ibv_cq_ex *cq,
				       uint64_t now)
{
	uint32_t qp_num;

	if (!FOLLOWING_QPS && !injecting)
		return;
	qp_num = cq->read_qp_num ? cq->read_qp_num(cq) : 0;
	if (FOLLOWING_QPS && cq->read_opcode)
		note_completion(thread, qps_find_number(cq->context, qp_num), cq->status,
				cq->status ? IBV_WC_SEND : cq->read_opcode(cq), cq->wr_id, now);
	if (unlikely(injecting))
		cq->status = inject_completion(
			cq->status, (struct inject_target){ cq->context, qp_num, cq->wr_id });
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr, start_poll_fn real)
{
	struct thread_rows *thread = figures_thread();
	uint64_t start, end;
	int ret;

	if (unlikely(!thread))
		return real(cq, attr);
	ret = INJECTED(ROW_DATA(start_poll), cq->context);
	start = timer_now();
	if (likely(!ret))
		ret = real(cq, attr);
	end = timer_now();
	note_poll(thread, start, end);
	if (ret) {
		count_call(thread, ROW_DATA(start_poll), start, end, ret != ENOENT);
		return ret;
	}
	note_current(thread, cq, end);
	thread->poll_batch_ns = count_call(thread, ROW_START_POLL_READY, start, end, false);
	return 0;
}

static int next_poll(struct ibv_cq_ex *cq, next_poll_fn real)
{
	struct thread_rows *thread = figures_thread();
	uint64_t start, end;
	int ret;

	if (unlikely(!thread))
		return real(cq);
	ret = INJECTED(ROW_DATA(next_poll), cq->context);
	start = timer_now();
	if (likely(!ret))
		ret = real(cq);
	end = timer_now();
	if (!ret)
		note_current(thread, cq, end);
	thread->poll_batch_ns +=
		count_call(thread, ROW_DATA(next_poll), start, end, ret && ret != ENOENT);
	return ret;
}

static void end_poll(struct ibv_cq_ex *cq, end_poll_fn real)
{
	struct thread_rows *thread = figures_thread();
	uint64_t start = timer_now(), end;

	real(cq);
	end = timer_now();
	if (unlikely(!thread))
		return;
	thread->poll_ended = end;
	thread->poll_batch_ns += count_call(thread, ROW_DATA(end_poll), start, end, false);
	if (CHOSEN(POLL_READY))
		figures_add(thread, ROW_POLL_BATCH, thread->poll_batch_ns, end, 0);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only, req_notify_cq_fn real)
{
	struct thread_rows *thread = figures_thread();
	uint64_t start;
	int ret;

	if (unlikely(!thread))
		return real(cq, solicited_only);
	ret = INJECTED(ROW_DATA(req_notify_cq), cq->context);
	start = timer_now();
	if (likely(!ret))
		ret = real(cq, solicited_only);
	count_call(thread, ROW_DATA(req_notify_cq), start, timer_now(), ret);
	return ret;
}

void calls_set_poll_handlers(struct data_handlers *handlers)
{
	handlers->poll_cq = poll_cq;
	handlers->start_poll = start_poll;
	handlers->next_poll = next_poll;
	handlers->end_poll = end_poll;
	handlers->req_notify_cq = req_notify_cq;
}
