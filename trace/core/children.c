// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A child of fork() has no tracer until it makes a verbs object, and starting one inside a post
 * could harm it. So while a process is recorded, it keeps one page that its children share. A child
 * notes its misuse there, which takes no lock and does not touch the heap, and the parent's monitor
 * writes the event.
 *
 * Serial numbers only rise, so an object is the parent's if its number was given out by the fork.
 */
#include "trace/core/children.h"

#include <sys/mman.h>
#include <unistd.h>

#include "trace/core/handler_wrap.h"
#include "trace/core/late_events.h"
#include "util/text.h"

#define NOTES 64
/* Stands for a call that has no event of its own. */
#define POLL_CQ EV_COMPLETION

static _Atomic(struct late_event *) own_notes;
static bool watching;

/* In a watched child. */
static struct late_event *parents_notes;
static uint32_t last_inherited[OBJECT_KINDS];
static atomic_bool noted[EV_TYPES];
static struct data_handlers inner;

void children_watch(bool wanted)
{
	if (wanted && !own_notes) {
		void *page = mmap(NULL, NOTES * sizeof(struct late_event), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		own_notes = page == MAP_FAILED ? NULL : page;
	}
	watching = wanted && own_notes;
}

void children_flush(void)
{
	struct late_event *notes = own_notes;

	if (notes)
		late_events_flush(notes, NOTES);
}

/* Each kind of call is noted once. */
static void note(const struct tracked_device *device, enum ev_type type, uint32_t qp_num)
{
	union late_fields fields;

	if (atomic_exchange(&noted[type], true))
		return;
	fields.child_call = (struct ev_child_call){ .child = getpid(), .qp_num = qp_num };
	text_copy(fields.child_call.call, sizeof(fields.child_call.call),
		  type == POLL_CQ ? "poll_cq" : ev_infos[type].name);
	late_events_add(parents_notes, NOTES, device, EV_CHILD_CALL, &fields);
}

static void note_lost_page(void)
{
	const struct tracked_context *context;
	const struct ev_mr *mr = registry_lost_shared_page(&context);

	if (mr)
		late_events_add(parents_notes, NOTES, context->object.device, EV_CHILD_LOST_PAGE,
				&(union late_fields){
					.child_lost_page = { .child = getpid(), .mr = mr->mr } });
}

/* A context that the parent has only opened is left out, as it may be meant for the child. */
static void find_inherited(void)
{
	registry_for_each(context, &registry_contexts)
		if (((struct tracked_context *)context)->generation)
			last_inherited[OBJECT_CONTEXT] = context->id;
	for (int kind = OBJECT_PD; kind < OBJECT_KINDS; kind++)
		last_inherited[kind] = registry_last_id(kind);
}

bool children_forked(void)
{
	for (int type = 0; type < EV_TYPES; type++)
		noted[type] = false;
	/* Otherwise a grandchild goes on as its parent did. */
	if (watching) {
		parents_notes = own_notes;
		find_inherited();
		note_lost_page();
	}
	own_notes = NULL;
	watching = false;
	return parents_notes;
}

static bool is_inherited(enum object_kind kind, uint32_t id)
{
	return id && id <= last_inherited[kind];
}

void children_note_call(const struct tracked_context *context, enum ev_type type, const void *event)
{
	const struct tracked_device *device = context->object.device;
	const struct ev_destroy_qp *qp = event;
	const struct ev_mr_call *mr = event;
	const struct ev_cq_call *cq = event;

	if (likely(!parents_notes) || !is_inherited(OBJECT_CONTEXT, context->object.id))
		return;
	if (type == EV_DESTROY_QP && !qp->call.ret && is_inherited(OBJECT_QP, qp->qp))
		note(device, type, qp->qp_num);
	else if (type == EV_ALLOC_PD || type == EV_REG_MR || type == EV_CREATE_CQ ||
		 type == EV_CREATE_QP || type == EV_MODIFY_QP ||
		 (type == EV_DEREG_MR && !mr->call.ret && is_inherited(OBJECT_MR, mr->mr.mr)) ||
		 (type == EV_DESTROY_CQ && !cq->call.ret && is_inherited(OBJECT_CQ, cq->cq.cq)))
		note(device, type, 0);
}

static void note_use(const void *verbs, enum object_kind kind, enum ev_type type)
{
	const struct tracked_object *object = registry_find(verbs, kind);

	if (object && is_inherited(kind, object->id))
		note(object->device, type,
		     kind == OBJECT_QP ? ((const struct tracked_qp *)object)->state.qp.qp_num : 0);
}

#define NOTING_HANDLER(name, object, kind, type, parameters, arguments)  \
	static int noting_##name(DATA_UNWRAP parameters, name##_fn real) \
	{                                                                \
		note_use(object, kind, type);                            \
		return inner.name(DATA_UNWRAP arguments, real);          \
	}

NOTING_HANDLER(post_send, qp, OBJECT_QP, EV_POST_SEND,
	       (struct ibv_qp * qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad),
	       (qp, wr, bad))
NOTING_HANDLER(wr_complete, qp, OBJECT_QP, EV_POST_SEND, (struct ibv_qp_ex * qp), (qp))
NOTING_HANDLER(post_recv, qp, OBJECT_QP, EV_POST_RECV,
	       (struct ibv_qp * qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad),
	       (qp, wr, bad))
NOTING_HANDLER(post_srq_recv, srq, OBJECT_SRQ, EV_POST_RECV,
	       (struct ibv_srq * srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad),
	       (srq, wr, bad))
NOTING_HANDLER(poll_cq, cq, OBJECT_CQ, POLL_CQ, (struct ibv_cq * cq, int count, struct ibv_wc *wc),
	       (cq, count, wc))
NOTING_HANDLER(start_poll, cq, OBJECT_CQ, POLL_CQ,
	       (struct ibv_cq_ex * cq, struct ibv_poll_cq_attr *attr), (cq, attr))

void children_wrap(struct data_handlers *handlers)
{
	if (!parents_notes)
		return;
	WRAP_HANDLER(handlers, inner, post_send, noting_post_send);
	WRAP_HANDLER(handlers, inner, wr_complete, noting_wr_complete);
	WRAP_HANDLER(handlers, inner, post_recv, noting_post_recv);
	WRAP_HANDLER(handlers, inner, post_srq_recv, noting_post_srq_recv);
	WRAP_HANDLER(handlers, inner, poll_cq, noting_poll_cq);
	WRAP_HANDLER(handlers, inner, start_poll, noting_start_poll);
}
