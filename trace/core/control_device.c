// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Wrappers for a device as a whole: closing it, queries and asynchronous events. */
#include "trace/core/control.h"

#include "trace/core/lifecycle.h"
#include "trace/core/record.h"
#include "trace/core/sampling.h"

static void wrap_free_context(struct ibv_context *verbs)
{
	CALL(verbs, free_context, CALL_PASSES);
	struct tracked_object *context = call_begin_destroy(verbs, OBJECT_CONTEXT);
	struct ev_close_device event = { .context = call.context->object.id };

	CALL_VOID(free_context, verbs);
	event.call = call.result;
	call_emit(&call, EV_CLOSE_DEVICE, &event);
	call_end_destroy(&call, context);
}

/* libibverbs calls this op with each event that the program has read. */
static void wrap_async_event(struct ibv_context *verbs, struct ibv_async_event *async)
{
	CALL(verbs, async_event, CALL_PASSES);
	struct ev_async_event event = { .event_type = async->event_type };

	CALL_VOID(async_event, verbs, async);
	/* An object cannot be destroyed until the program has acknowledged its event. */
	switch (async->event_type) {
	case IBV_EVENT_CQ_ERR:
		event.cq = pending_count_event(async->element.cq, OBJECT_CQ, true);
		break;
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
	case IBV_EVENT_SQ_DRAINED:
	case IBV_EVENT_PATH_MIG:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		/* Not for an object that is not ours: DevX puts other things here. */
		if (pending_count_event(async->element.qp, OBJECT_QP, true))
			event.qp_num = async->element.qp->qp_num;
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		event.srq = pending_count_event(async->element.srq, OBJECT_SRQ, true);
		break;
	case IBV_EVENT_WQ_FATAL:
		event.wq = pending_count_event(async->element.wq, OBJECT_WQ, true);
		break;
	default:
		event.port = async->element.port_num;
	}
	call_emit(&call, EV_ASYNC_EVENT, &event);
}

static void wrap_cq_event(struct ibv_cq *cq)
{
	CALL(cq->context, cq_event, CALL_PASSES);

	CALL_VOID(cq_event, cq);
	pending_count_event(cq, OBJECT_CQ, false);
	record_cq_signal(cq, EV_CQ_EVENT, false);
}

/* Queries change nothing, and so are wrapped only for an interceptor. */

static int wrap_query_device_ex(struct ibv_context *verbs,
				const struct ibv_query_device_ex_input *input,
				struct ibv_device_attr_ex *attr, size_t size)
{
	CALL(verbs, query_device_ex, CALL_PASSES);

	return CALL_RUN(query_device_ex, verbs, input, attr, size);
}

static int wrap_query_port(struct ibv_context *verbs, uint8_t port, struct ibv_port_attr *attr)
{
	CALL(verbs, query_port, CALL_PASSES);

	return CALL_RUN(query_port, verbs, port, attr);
}

static int wrap_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			 struct ibv_qp_init_attr *init)
{
	CALL(qp->context, query_qp, CALL_PASSES);

	if (!core_lock_is_mine())
		sampling_last_look(registry_find(qp, OBJECT_QP));
	return CALL_RUN(query_qp, qp, attr, mask, init);
}

static int wrap_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr)
{
	CALL(srq->context, query_srq, CALL_PASSES);

	return CALL_RUN(query_srq, srq, attr);
}

void control_wrap_device(struct verbs_ops *ops)
{
	ops->free_context = wrap_free_context;
	ops->async_event = wrap_async_event;
	ops->cq_event = wrap_cq_event;
	ops->query_qp = wrap_query_qp;
	if (interceptor) {
		ops->query_device_ex = wrap_query_device_ex;
		ops->query_port = wrap_query_port;
		ops->query_srq = wrap_query_srq;
	}
}
