// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Handlers for both ways of polling a CQ. Each call has two: watch_*() is used while only failures
 * and counts are wanted, and record_*() records every completion. An empty poll is counted, and
 * goes no further than its handler.
 */
#include "trace/core/handlers.h"

#include <string.h>

#include "trace/core/lifecycle.h"
#include "trace/core/ports.h"
#include "trace/core/quick.h"

static ALWAYS_INLINE struct ev_completion describe(const struct ibv_wc *wc, uint32_t cq)
{
	struct ev_completion e = { .wr_id = wc->wr_id, .qp_num = wc->qp_num, .cq = cq };

	if (unlikely(wc->status)) {
		e.status = wc->status;
		e.opcode = EV_NO_OPCODE;
		e.vendor_err = wc->vendor_err;
		return e;
	}
	e.opcode = wc->opcode;
	e.byte_len = has_byte_len(wc->opcode) ? wc->byte_len : 0;
	if (wc->opcode & IBV_WC_RECV) {
		e.src_qp = wc->src_qp;
		e.wc_flags = wc->wc_flags;
	}
	return e;
}

#define READ(cq, field, otherwise) \
	(likely((cq)->read_##field) ? (uint32_t)(cq)->read_##field(cq) : (otherwise))

static ALWAYS_INLINE struct ev_completion describe_current(struct ibv_cq_ex *verbs, uint32_t cq)
{
	struct ev_completion e = {
		.wr_id = verbs->wr_id,
		.qp_num = READ(verbs, qp_num, EV_UNKNOWN),
		.cq = cq,
	};

	if (unlikely(verbs->status)) {
		e.status = verbs->status;
		e.opcode = EV_NO_OPCODE;
		e.vendor_err = READ(verbs, vendor_err, 0);
		return e;
	}
	e.opcode = READ(verbs, opcode, EV_NO_OPCODE);
	e.byte_len = has_byte_len(e.opcode) ? READ(verbs, byte_len, EV_UNKNOWN) : 0;
	if (e.opcode & IBV_WC_RECV) {
		e.src_qp = READ(verbs, src_qp, EV_UNKNOWN);
		e.wc_flags = READ(verbs, wc_flags, 0);
	}
	return e;
}

/*
 * Records the state of a QP's port and GID at its first failure. Most programs never read the
 * asynchronous events that would tell of losing either.
 */
static void record_qp_path(struct ibv_context *verbs, const struct tracked_device *device,
			   uint32_t qp_num, bool flushed)
{
	struct ev_qp_path event = { .qp_num = qp_num };
	struct ev_qp_attr attr;
	int saved = errno;
	struct tracked_qp *qp;

	core_lock();
	qp = registry_qp_by_number(device, qp_num);
	/* A flush counts as a failure unless the program itself moved the QP to the error state. */
	if (qp && !qp->failed && !(flushed && qp->state.attr.qp_state == IBV_QPS_ERR)) {
		qp->failed = true;
		event.qp = qp->object.id;
		attr = qp->state.attr;
		/* A datagram QP may only have stopped sending. */
		if (qp->state.qp.qp_type == IBV_QPT_RC)
			qp->state.attr.qp_state = IBV_QPS_ERR;
	}
	core_unlock();
	if (event.qp) {
		event.local = ports_local_end(registry_find(verbs, OBJECT_CONTEXT), &attr);
		record_fault(device, EV_QP_PATH, &event);
	}
	errno = saved;
}

static ALWAYS_INLINE struct queue_counts *counts_of(const struct ibv_context *context,
						    uint32_t qp_num)
{
	uintptr_t key = counts_number_key(context, qp_num);
	struct shortcut *slot = COUNT_SLOT(counts_by_number, key);

	return shortcut_has(slot, key) ? shortcut_counts(slot) :
					 registry_counts_of_number(context, qp_num);
}

static ALWAYS_INLINE _Atomic(uint64_t) *completions_like(struct queue_counts *counts,
							 uint8_t opcode)
{
	return &counts->completions[opcode / IBV_WC_RECV];
}

/* `also` says how the completion has been recorded already. */
static COLD void completion_failed(struct ibv_context *verbs, struct ev_completion e,
				   unsigned int also)
{
	const struct tracked_device *device = record_device(verbs);

	counts_of(verbs, e.qp_num)->errors++;
	if (also & ALSO_PACKED)
		rings_flush_thread();
	if (!(device_wants(device) & WANT_FAULTS))
		return;
	device_sink(device)->emit(EV_COMPLETION_ERROR, device->name, &e, also, NULL);
	record_qp_path(verbs, device, e.qp_num, e.status == IBV_WC_WR_FLUSH_ERR);
}

static COLD int poll_failed(struct ibv_cq *cq, int ret)
{
	record_fault(record_device(cq->context), EV_POLL_FAILED,
		     &(struct ev_poll_failed){ registry_id(cq, OBJECT_CQ), ret });
	return ret;
}

static ALWAYS_INLINE void record_completion(struct ibv_cq *cq, const struct tracked_device *device,
					    unsigned int wants, uint64_t stamp,
					    const struct ev_completion *e)
{
	struct packed_ring *ring = record_ring(device, wants);
	unsigned int also = ring ? ALSO_PACKED : 0;

	if (ring)
		RING_PUT(ring, completion, stamp, e);
	if (wants & (WANT_EVENTS | WANT_UPSTREAM))
		record_event(device, wants, EV_COMPLETION, e, also, NULL);
	if (unlikely(e->status))
		completion_failed(cq->context, *e,
				  also | (wants & WANT_EVENTS ? ALSO_COMPLETION : 0));
	else
		count_one(completions_like(counts_of(cq->context, e->qp_num), e->opcode), false);
}

/* ibv_poll_cq() */

/* Where a completion is counted. Returns false if it failed or its QP has no shortcut. */
static ALWAYS_INLINE bool find_quickly(const struct ibv_context *context, const struct ibv_wc *wc,
				       _Atomic(uint64_t) **count)
{
	uintptr_t key = counts_number_key(context, wc->qp_num);
	const struct shortcut *slot = COUNT_SLOT(counts_by_number, key);

	if (unlikely(wc->status) || !shortcut_has(slot, key))
		return false;
	*count = completions_like(shortcut_counts(slot), wc->opcode);
	return true;
}

static ALWAYS_INLINE bool count_quickly(const struct ibv_context *context, const struct ibv_wc *wc)
{
	_Atomic(uint64_t) *count;

	if (!find_quickly(context, wc, &count))
		return false;
	count_one(count, true);
	return true;
}

static NOINLINE int watch_rest(struct ibv_cq *cq, const struct ibv_wc *wc, int count,
			       const struct ibv_wc *end)
{
	for (; wc < end; wc++) {
		if (unlikely(wc->status))
			completion_failed(cq->context, describe(wc, registry_id(cq, OBJECT_CQ)), 0);
		else
			count_one(completions_like(counts_of(cq->context, wc->qp_num), wc->opcode),
				  true);
	}
	return count;
}

static NOINLINE int watch_each(struct ibv_cq *cq, const struct ibv_wc *wc, int count,
			       const struct ibv_wc *end)
{
	const struct ibv_context *context = cq->context;

	for (; wc < end; wc++)
		if (!count_quickly(context, wc))
			return watch_rest(cq, wc, count, end);
	return count;
}

/* The status and the opcode, which lie side by side. */
static ALWAYS_INLINE uint64_t outcome_of(const struct ibv_wc *wc)
{
	uint64_t outcome;

	_Static_assert(offsetof(struct ibv_wc, opcode) == offsetof(struct ibv_wc, status) + 4,
		       "in one word");
	memcpy(&outcome, (const char *)wc + offsetof(struct ibv_wc, status), sizeof(outcome));
	return outcome;
}

/* How many of the pairs are like the first, without a break. */
static ALWAYS_INLINE size_t run_length(const struct ibv_wc *wc, size_t pairs)
{
	const uint64_t outcomes[] = { outcome_of(&wc[0]), outcome_of(&wc[1]) };
	const uint32_t qps[] = { wc[0].qp_num, wc[1].qp_num };
	size_t left = pairs;

	do
		wc += 2;
	while (--left && likely(wc[0].qp_num == qps[0]) && likely(wc[1].qp_num == qps[1]) &&
	       likely(outcome_of(&wc[0]) == outcomes[0]) &&
	       likely(outcome_of(&wc[1]) == outcomes[1]));
	return pairs - left;
}

static NOINLINE int watch_run(struct ibv_cq *cq, const struct ibv_wc *wc, int count, size_t pairs)
{
	_Atomic(uint64_t) *first, *second;

	if (!find_quickly(cq->context, &wc[0], &first) ||
	    !find_quickly(cq->context, &wc[1], &second))
		return watch_each(cq, wc, count, wc + count);
	count_many(first, pairs, true);
	count_many(second, pairs, true);
	return likely(2 * pairs == (unsigned int)count) ?
		       count :
		       watch_each(cq, wc + 2 * pairs, count, wc + count);
}

/*
 * A long list is often one queue's completions, or two queues' in turn. Either is a run of like
 * pairs, and to compare a completion costs a third of what it does to count it.
 */
static NOINLINE int watch_list(struct ibv_cq *cq, const struct ibv_wc *wc, int count)
{
	if (count >= 4 && wc[2].qp_num == wc[0].qp_num)
		return watch_run(cq, wc, count, run_length(wc, (unsigned int)count / 2));
	return unlikely(count < 0) ? poll_failed(cq, count) : watch_each(cq, wc, count, wc + count);
}

/* In both, volatile makes the arguments wait on the stack, which is cheaper than in registers. */

static int watch_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc, poll_cq_fn real)
{
	struct ibv_cq *volatile kept_cq = cq;
	struct ibv_wc *volatile kept_wc = wc;
	int count = real(cq, room, wc);

	cq = kept_cq;
	if (count != 1) {
		if (unlikely(count))
			return watch_list(cq, kept_wc, count);
		count_empty_poll(cq);
		return count;
	}
	return count_quickly(cq->context, kept_wc) ? count : watch_list(kept_cq, kept_wc, 1);
}

int record_completions(struct ibv_cq *cq, const struct ibv_wc *wc, int count, int done,
		       uint64_t stamp)
{
	const struct tracked_object *known = registry_find(cq, OBJECT_CQ);
	const struct tracked_device *device =
		likely(known) ? known->device : record_device(cq->context);
	unsigned int wants = device_wants(device);

	stamp = stamp ?: record_stamp(wants);
	if (unlikely(count < 0))
		return poll_failed(cq, count);
	for (int i = done; i < count; i++) {
		struct ev_completion e = describe(&wc[i], known ? known->id : 0);

		record_completion(cq, device, wants, stamp, &e);
	}
	return count;
}

static int record_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc, poll_cq_fn real)
{
	struct ibv_cq *volatile kept_cq = cq;
	const struct ibv_wc *volatile kept_wc = wc;
	int count = real(cq, room, wc);

	if (unlikely(count))
		return record_completions(kept_cq, kept_wc, count, 0, 0);
	count_empty_poll(kept_cq);
	return count;
}

/* The extended poll. Only a CQ that we know has these handlers. */

static COLD int report_current(struct ibv_cq_ex *cq, int ret)
{
	if (ret)
		return poll_failed(ibv_cq_ex_to_cq(cq), ret);
	completion_failed(cq->context, describe_current(cq, registry_id(cq, OBJECT_CQ)), 0);
	return 0;
}

/* To ask the provider for the QP and the opcode would cost four times as much. */
static ALWAYS_INLINE int watch_current(struct ibv_cq_ex *cq, int ret)
{
	if (unlikely(ret || cq->status))
		return report_current(cq, ret);
	SLOT_INCREMENT(COUNT_SLOT(counts_polls, (uintptr_t)cq)->unassigned);
	return 0;
}

static NOINLINE int record_any_current(struct ibv_cq_ex *cq, const struct tracked_object *known,
				       int ret)
{
	unsigned int wants = device_wants(known->device);
	struct ev_completion e;

	if (unlikely(ret))
		return poll_failed(ibv_cq_ex_to_cq(cq), ret);
	e = describe_current(cq, known->id);
	record_completion(ibv_cq_ex_to_cq(cq), known->device, wants, record_stamp(wants), &e);
	return 0;
}

static NOINLINE int record_current(struct ibv_cq_ex *cq, int ret)
{
	const struct tracked_object *known = table_get_known(&registry_table, (uintptr_t)cq);
	struct packed_ring *ring = ret || cq->status ? NULL : record_quick_ring(known->device);
	struct ev_completion e;

	if (unlikely(!ring))
		return record_any_current(cq, known, ret);
	e = describe_current(cq, known->id);
	RING_PUT(ring, completion, cpu_counter(), &e);
	count_one(completions_like(counts_of(cq->context, e.qp_num), e.opcode), false);
	return 0;
}

static int watch_start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr, start_poll_fn real)
{
	int ret = real(cq, attr);

	if (ret != ENOENT)
		return watch_current(cq, ret);
	count_empty_poll(cq);
	return ret;
}

static int watch_next_poll(struct ibv_cq_ex *cq, next_poll_fn real)
{
	int ret = real(cq);

	return ret == ENOENT ? ret : watch_current(cq, ret);
}

static int record_start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr,
			     start_poll_fn real)
{
	int ret = real(cq, attr);

	if (ret != ENOENT)
		return record_current(cq, ret);
	count_empty_poll(cq);
	return ret;
}

static int record_next_poll(struct ibv_cq_ex *cq, next_poll_fn real)
{
	int ret = real(cq);

	return ret == ENOENT ? ret : record_current(cq, ret);
}

static int watch_req_notify_cq(struct ibv_cq *cq, int solicited_only, req_notify_cq_fn real)
{
	record_cq_armed(cq, true);
	return real(cq, solicited_only);
}

static int record_req_notify_cq(struct ibv_cq *cq, int solicited_only, req_notify_cq_fn real)
{
	record_cq_signal(cq, EV_REQ_NOTIFY_CQ, solicited_only);
	return real(cq, solicited_only);
}

void poll_handlers(struct data_handlers *handlers, bool requests)
{
	handlers->poll_cq = requests ? record_poll_cq : watch_poll_cq;
	handlers->start_poll = requests ? record_start_poll : watch_start_poll;
	handlers->next_poll = requests ? record_next_poll : watch_next_poll;
	handlers->req_notify_cq = requests ? record_req_notify_cq : watch_req_notify_cq;
}
