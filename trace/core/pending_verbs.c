// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * What a verbs call in progress waits for.
 *
 * Destroying a CQ, QP, SRQ or WQ waits until each of its events that the program has read is
 * acknowledged. The wrappers count the events, and the object's public struct counts the
 * acknowledgements. The two are compared before the call, as the object may be freed during it.
 */
#include "trace/core/pending.h"

/* clang-format off */
#define NAMED(op) [VERBS_OP(op)] = "ibv_" #op

/* An op that is not here only passes on an event, or answers a query. */
static const char *const functions[VERBS_OP_COUNT] = {
	NAMED(alloc_mw), NAMED(alloc_null_mr), NAMED(alloc_parent_domain), NAMED(alloc_pd),
	NAMED(attach_mcast), NAMED(close_xrcd), NAMED(create_ah), NAMED(create_cq),
	NAMED(create_cq_ex), NAMED(create_qp), NAMED(create_qp_ex), NAMED(create_srq),
	NAMED(create_srq_ex), NAMED(create_wq), NAMED(dealloc_mw), NAMED(dealloc_pd),
	NAMED(dereg_mr), NAMED(destroy_ah), NAMED(destroy_cq), NAMED(destroy_qp),
	NAMED(destroy_srq), NAMED(destroy_wq), NAMED(detach_mcast), NAMED(import_mr),
	NAMED(import_pd), NAMED(modify_qp), NAMED(modify_srq), NAMED(modify_wq), NAMED(open_qp),
	NAMED(open_xrcd), NAMED(reg_dm_mr), NAMED(reg_dmabuf_mr), NAMED(reg_mr), NAMED(reg_mr_ex),
	NAMED(rereg_mr), NAMED(resize_cq), [VERBS_OP(free_context)] = "ibv_close_device",
};
/* clang-format on */

uint32_t pending_count_event(const void *verbs, enum object_kind kind, bool asynchronous)
{
	struct tracked_object *object = registry_find(verbs, kind);

	if (object)
		(*(asynchronous ? &object->async_events : &object->cq_events))++;
	return object ? object->id : 0;
}

/* An adopted object may have had events that we did not count, and then seems to have too many. */
static int32_t unacknowledged(uint32_t read, const uint32_t *acknowledged, bool counted_all)
{
	int32_t count = (int32_t)(read - __atomic_load_n(acknowledged, __ATOMIC_RELAXED));

	return count > 0 || counted_all ? count : 0;
}

static void describe(const struct tracked_object *object, struct pending_facts *facts)
{
	const struct ibv_cq *cq = object->verbs;
	const struct ibv_qp *qp = object->verbs;
	const uint32_t *acknowledged;
	bool counted_all = false;

	switch (object->kind) {
	case OBJECT_CQ:
		counted_all =
			((const struct tracked_resource *)object)->cq.origin == EV_ORIGIN_CREATED;
		facts->cq = object->id;
		facts->unacked_cq_events =
			unacknowledged(object->cq_events, &cq->comp_events_completed, counted_all);
		acknowledged = &cq->async_events_completed;
		break;
	case OBJECT_QP:
		facts->qp_num = qp->qp_num;
		acknowledged = &qp->events_completed;
		break;
	case OBJECT_SRQ:
		facts->srq = object->id;
		acknowledged = &((const struct ibv_srq *)object->verbs)->events_completed;
		break;
	case OBJECT_WQ:
		facts->wq = object->id;
		acknowledged = &((const struct ibv_wq *)object->verbs)->events_completed;
		break;
	default:
		return;
	}
	facts->unacked_async_events =
		unacknowledged(object->async_events, acknowledged, counted_all);
}

struct pending pending_begin_op(int op, const struct tracked_device *device,
				const struct tracked_object *destroyed, uint64_t now)
{
	struct pending_facts facts = { functions[op], device };

	if (!facts.function)
		return (struct pending){};
	if (destroyed)
		describe(destroyed, &facts);
	return pending_begin(&facts, now);
}
