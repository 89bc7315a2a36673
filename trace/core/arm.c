// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Switches tracing of the data path on ("arms" it) and off while the program runs.
 *
 * Posts and polls are inline functions of verbs.h, which call through a pointer in the context, CQ,
 * QP or WQ. While no recording wants them, those pointers hold the provider's own functions, so
 * tracing costs nothing. To arm an object is to replace each pointer with a stub (stubs.c) that
 * leads to our handler.
 *
 * The program's threads are not stopped for this. Each pointer changes in one atomic step, and both
 * its old and its new function stay valid for ever. But a thread may see some pointers changed and
 * others not yet, so the order of the changes matters, and is explained where it is chosen.
 */
#include "trace/core/arm.h"

#include "trace/core/buffer_check.h"
#include "trace/core/children.h"
#include "trace/core/handlers.h"
#include "trace/core/hook.h"
#include "trace/core/quick.h"

void arm_choose_handlers(unsigned int wants)
{
	struct data_handlers handlers = {};

	post_handlers(&handlers, wants & WANT_REQUESTS);
	poll_handlers(&handlers, wants & WANT_REQUESTS);
	builder_handlers(&handlers, wants & WANT_REQUESTS);
	quick_handlers(&handlers, wants);
	buffer_check_wrap(&handlers);
	children_wrap(&handlers);
	stubs_set_handlers(LAYER_TRACE, &handlers);
}

/*
 * The program loads these pointers plainly, in verbs.h, and must find either function whole: true
 * of an aligned word on every machine, though to ThreadSanitizer it is a race.
 *
 * Compare-and-swap, since mlx5 itself rewrites wr_complete: whatever the provider stored last is
 * what gets wrapped, and what comes back.
 */
__attribute__((no_sanitize("thread"), noinline)) static void
arm_pointer(void *pointer, enum data_op op, bool traced)
{
	verbs_fn *slot = pointer, now = __atomic_load_n(slot, __ATOMIC_RELAXED), wanted;

	do {
		verbs_fn inner, outer;

		if (!now)
			return;
		inner = stubs_wrap(LAYER_INTERCEPT, op, stubs_unwrap(op, now));
		/* Bind the stub even if it is not wanted yet: see `reals` in stubs.c. */
		outer = stubs_wrap(LAYER_TRACE, op, inner);
		wanted = traced ? outer : inner;
	} while (wanted != now && !__atomic_compare_exchange_n(slot, &now, wanted, false,
							       __ATOMIC_RELEASE, __ATOMIC_RELAXED));
}

/* The calls that begin a request, as against those that add to it or end a batch. */
static bool begins_request(enum data_op op)
{
	return op < DATA_OP_wr_set_ud_addr || op > DATA_OP_wr_abort;
}

static void arm_builders(struct ibv_qp_ex *verbs, bool beginning, bool traced)
{
	verbs_fn *slot = (verbs_fn *)&verbs->wr_atomic_cmp_swp;
	const verbs_fn *end = (verbs_fn *)((char *)verbs + hook_abi.qp_ex_size);

	for (int op = DATA_OP_wr_atomic_cmp_swp; op < DATA_OP_COUNT && slot < end; op++, slot++)
		if (begins_request(op) == beginning)
			arm_pointer(slot, op, traced);
}

/*
 * The calls that begin a request are armed last and disarmed first. So builder.c does not see a
 * request begin while the calls that complete it are unwrapped.
 */
static void arm_qp(struct tracked_qp *qp, bool traced)
{
	if (traced != qp->wrapped)
		qp->builder.armed += ARMING_STEP;
	qp->wrapped = traced;
	arm_builders(qp->object.verbs, !traced, traced);
	arm_builders(qp->object.verbs, traced, traced);
}

void arm_object(struct tracked_object *object)
{
	bool traced = device_wants(object->device) & WANT_DATA_PATH;

	if (object->dying)
		return;
	if (object->kind == OBJECT_CONTEXT) {
		struct ibv_context_ops *ops = &((struct ibv_context *)object->verbs)->ops;

		arm_pointer(&ops->poll_cq, DATA_OP_poll_cq, traced);
		arm_pointer(&ops->req_notify_cq, DATA_OP_req_notify_cq, traced);
		arm_pointer(&ops->post_recv, DATA_OP_post_recv, traced);
		arm_pointer(&ops->post_srq_recv, DATA_OP_post_srq_recv, traced);
		arm_pointer(&ops->post_send, DATA_OP_post_send, traced);
	} else if (object->kind == OBJECT_WQ) {
		arm_pointer(&((struct ibv_wq *)object->verbs)->post_recv, DATA_OP_post_wq_recv,
			    traced);
	} else if (object->kind == OBJECT_CQ && object->extended) {
		struct ibv_cq_ex *cq = object->verbs;

		arm_pointer(&cq->next_poll, DATA_OP_next_poll, traced);
		arm_pointer(&cq->start_poll, DATA_OP_start_poll, traced);
		arm_pointer(&cq->end_poll, DATA_OP_end_poll, false);
	} else if (object->kind == OBJECT_QP && object->extended) {
		arm_qp((struct tracked_qp *)object, traced);
	}
}

/* Polls before posts, so that a recorded post is not left without its completion. */
void arm_context(struct tracked_context *context)
{
	registry_for_each(cq, &context->members[OBJECT_CQ])
		arm_object(cq);
	arm_object(&context->object);
	registry_for_each(wq, &context->members[OBJECT_WQ])
		arm_object(wq);
	registry_for_each(qp, &context->members[OBJECT_QP])
		arm_object(qp);
}

void arm_all(void)
{
	registry_for_each(context, &registry_contexts)
		if (context_is_live((struct tracked_context *)context))
			arm_context((struct tracked_context *)context);
}
