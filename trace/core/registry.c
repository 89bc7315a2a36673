// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/registry.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/core/deferred.h"
#include "trace/core/direct.h"
#include "trace/core/lifecycle.h"
#include "trace/core/pool.h"

#define RESOURCE_SIZE(member)                        \
	(offsetof(struct tracked_resource, member) + \
	 sizeof(((struct tracked_resource *)NULL)->member))

static const size_t sizes[OBJECT_KINDS] = {
	[OBJECT_CONTEXT] = sizeof(struct tracked_context),
	[OBJECT_PD] = RESOURCE_SIZE(pd),
	[OBJECT_MR] = RESOURCE_SIZE(mr),
	[OBJECT_MW] = RESOURCE_SIZE(mw),
	[OBJECT_XRCD] = RESOURCE_SIZE(xrcd),
	[OBJECT_CQ] = RESOURCE_SIZE(cq_progress),
	[OBJECT_SRQ] = RESOURCE_SIZE(srq_progress),
	[OBJECT_WQ] = RESOURCE_SIZE(wq),
	[OBJECT_AH] = RESOURCE_SIZE(ah),
	[OBJECT_QP] = sizeof(struct tracked_qp),
};

/* What the data path finds for an object that has no entry. Nothing is wanted of its device. */
static struct provider no_provider;
static struct tracked_device no_device = { .provider = &no_provider };
static struct tracked_qp unknown = { .object = { .device = &no_device, .kind = OBJECT_QP } };

struct table registry_table = { .missing = &unknown };
struct table registry_qp_numbers;
struct tracked_object registry_contexts = { .next = &registry_contexts,
					    .previous = &registry_contexts };
_Atomic(uint64_t) registry_pinned_bytes;
void (*registry_mr_changed)(const struct tracked_resource *resource);

struct shortcut counts_by_address[COUNT_SLOTS], counts_by_number[COUNT_SLOTS];
struct poll_slot counts_polls[COUNT_SLOTS];
struct queue_counts counts_elsewhere;

static struct table closed_contexts;
static _Atomic(uint32_t) last_ids[OBJECT_KINDS];
static struct tracked_object *spare_qps; /* see tracked_qp.interceptor_data */

static struct tracked_object *alloc_entry(enum object_kind kind)
{
	struct tracked_object *object = spare_qps;

	if (kind != OBJECT_QP || !object)
		return pool_alloc(sizes[kind]);
	spare_qps = object->next;
	return memset(object, 0, offsetof(struct tracked_qp, interceptor_data));
}

static void free_entry(struct tracked_object *object)
{
	if (object->kind == OBJECT_QP) {
		object->next = spare_qps;
		spare_qps = object;
	} else {
		pool_free(object, sizes[object->kind]);
	}
}

uint32_t registry_id(const void *verbs, enum object_kind kind)
{
	const struct tracked_object *object =
		(uintptr_t)verbs > TABLE_REMOVED ? registry_find(verbs, kind) : NULL;

	return object ? object->id : 0;
}

static struct queue_counts *counts_of(struct tracked_object *object)
{
	if (object && object->kind == OBJECT_QP)
		return &((struct tracked_qp *)object)->counts;
	if (object && object->kind == OBJECT_SRQ)
		return &((struct tracked_resource *)object)->srq_progress.counts;
	return &counts_elsewhere;
}

struct queue_counts *registry_counts_at(const void *verbs)
{
	return counts_of(table_get(&registry_table, (uintptr_t)verbs));
}

struct queue_counts *registry_counts_of_number(const struct ibv_context *context, uint32_t qp_num)
{
	return counts_of(table_get(&registry_qp_numbers, registry_qp_key(context, qp_num)));
}

/* The same key may still be held by an object that another thread is destroying. */
static void take_shortcut(struct shortcut *slots, uintptr_t key, struct queue_counts *counts)
{
	struct shortcut *slot = COUNT_SLOT(slots, key);

	if (slot->key && slot->key != key)
		return;
	__atomic_store_n(&slot->counts, counts, __ATOMIC_RELAXED);
	__atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
}

static void leave_shortcut(struct shortcut *slots, uintptr_t key, const struct queue_counts *counts)
{
	struct shortcut *slot = COUNT_SLOT(slots, key);

	if (slot->counts == counts)
		__atomic_store_n(&slot->key, 0, __ATOMIC_RELAXED);
}

static void begin_counts(struct tracked_object *object)
{
	if (object->kind == OBJECT_QP || object->kind == OBJECT_SRQ) {
		take_shortcut(counts_by_address, (uintptr_t)object->verbs, counts_of(object));
	} else if (object->kind == OBJECT_CQ) {
		struct cq_progress *progress = &((struct tracked_resource *)object)->cq_progress;
		struct poll_slot *slot = COUNT_SLOT(counts_polls, (uintptr_t)object->verbs);

		slot->users++;
		progress->polls_before = SLOT_READ(slot->empty_polls);
		progress->unassigned_before = SLOT_READ(slot->unassigned);
		progress->channel_fd = -1;
	}
}

static uintptr_t number_key(const struct tracked_qp *qp)
{
	return counts_number_key(qp->object.context->object.verbs, qp->state.qp.qp_num);
}

static void end_counts(struct tracked_object *object)
{
	if (object->kind == OBJECT_QP || object->kind == OBJECT_SRQ)
		leave_shortcut(counts_by_address, (uintptr_t)object->verbs, counts_of(object));
	if (object->kind == OBJECT_QP)
		leave_shortcut(counts_by_number, number_key((struct tracked_qp *)object),
			       counts_of(object));
	if (object->kind == OBJECT_CQ)
		COUNT_SLOT(counts_polls, (uintptr_t)object->verbs)->users--;
}

uint32_t registry_next_id(enum object_kind kind)
{
	return ++last_ids[kind];
}

uint32_t registry_last_id(enum object_kind kind)
{
	return last_ids[kind];
}

void *registry_add(struct tracked_context *context, void *verbs, enum object_kind kind)
{
	if (kind == OBJECT_CONTEXT)
		deferred_prepare();
	return registry_add_numbered(context, verbs, kind, registry_next_id(kind));
}

void *registry_add_numbered(struct tracked_context *context, void *verbs, enum object_kind kind,
			    uint32_t id)
{
	struct tracked_object *stale = table_get(&registry_table, (uintptr_t)verbs);
	struct tracked_object *sentinel = context ? &context->members[kind] : &registry_contexts;
	struct tracked_object *object;

	/* A dying one is another thread's to remove. */
	if (stale && !stale->dying)
		registry_remove(stale);
	object = alloc_entry(kind);
	if (!object)
		return NULL;
	*object = (struct tracked_object){
		.device = context ? context->object.device : NULL,
		.id = id,
		.kind = kind,
		.verbs = verbs,
		.context = context,
		.next = sentinel,
		.previous = sentinel->previous,
	};
	if (!table_put(&registry_table, (uintptr_t)verbs, object)) {
		free_entry(object);
		return NULL;
	}
	sentinel->previous->next = object;
	sentinel->previous = object;
	begin_counts(object);
	for (int i = 0; kind == OBJECT_CONTEXT && i < OBJECT_KINDS; i++) {
		struct tracked_object *members = &((struct tracked_context *)object)->members[i];

		members->next = members->previous = members;
	}
	return object;
}

static uintptr_t qp_key(const struct tracked_qp *qp)
{
	return registry_qp_key(qp->object.context->object.verbs, qp->state.qp.qp_num);
}

/* The key may already be a newer object's. */
static void unlist(struct table *table, uintptr_t key, const void *entry)
{
	if (table_get(table, key) == entry)
		table_remove(table, key);
}

static void unlink_object(struct tracked_object *object)
{
	if (object->kind == OBJECT_CONTEXT) {
		struct tracked_object *members = ((struct tracked_context *)object)->members;

		deferred_move_context((struct tracked_context *)object);
		for (int kind = 0; kind < OBJECT_KINDS; kind++)
			while (members[kind].next != &members[kind])
				registry_remove(members[kind].next);
	} else if (object->kind == OBJECT_QP) {
		struct tracked_qp *qp = (struct tracked_qp *)object;

		unlist(&registry_qp_numbers, qp_key(qp), qp);
		pool_free(qp->builder.sges, qp->builder.sge_room * sizeof(*qp->builder.sges));
	} else if (object->kind == OBJECT_MR) {
		registry_set_mr((struct tracked_resource *)object, &(struct ev_mr){});
	}
	direct_forget(object);
	end_counts(object);
	unlist(&registry_table, (uintptr_t)object->verbs, object);
	object->previous->next = object->next;
	object->next->previous = object->previous;
}

void registry_remove(struct tracked_object *object)
{
	unlink_object(object);
	free_entry(object);
}

void registry_close_context(struct tracked_context *context)
{
	uintptr_t key = (uintptr_t)context->object.verbs;
	struct tracked_context *earlier = table_get(&closed_contexts, key);

	context->closed = true;
	/* Out of memory, it stays in the registry, where it is skipped as dying. */
	if (!table_put(&closed_contexts, key, context))
		return;
	unlink_object(&context->object);
	pool_free(earlier, sizeof(*earlier));
}

struct tracked_context *registry_context(const struct ibv_context *verbs)
{
	return registry_find(verbs, OBJECT_CONTEXT) ?:
						      table_get(&closed_contexts, (uintptr_t)verbs);
}

void registry_index_qp(struct tracked_qp *qp)
{
	if (!qp->state.qp.qp_num)
		return;
	table_put(&registry_qp_numbers, qp_key(qp), qp);
	take_shortcut(counts_by_number, number_key(qp), &qp->counts);
}

struct tracked_qp *registry_qp_by_number(const struct tracked_device *device, uint32_t qp_num)
{
	struct tracked_qp *qp = NULL;

	registry_for_each(context, &registry_contexts)
		if (!qp && context->device == device && qp_num != EV_UNKNOWN)
			qp = table_get(&registry_qp_numbers,
				       registry_qp_key(context->verbs, qp_num));
	return qp;
}

uint64_t registry_pinned_by(const struct ev_mr *mr)
{
	return mr->kind == EV_MR_NORMAL && !(mr->access & IBV_ACCESS_ON_DEMAND) ? mr->length : 0;
}

void registry_set_mr(struct tracked_resource *resource, const struct ev_mr *mr)
{
	registry_pinned_bytes += registry_pinned_by(mr) - registry_pinned_by(&resource->mr);
	resource->mr = *mr;
	if (registry_mr_changed)
		registry_mr_changed(resource);
}

static bool shares_page(const struct ev_mr *mr)
{
	return registry_pinned_by(mr) && (mr->addr | mr->length) % getpagesize();
}

static const struct ev_mr *find_mr_that_shares_page(const struct tracked_context **context)
{
	const struct deferred_entry *deferred;

	registry_for_each(entry, &registry_contexts) {
		*context = (struct tracked_context *)entry;
		registry_for_each(object, &(*context)->members[OBJECT_MR])
			if (!object->dying && shares_page(&((struct tracked_resource *)object)->mr))
				return &((struct tracked_resource *)object)->mr;
	}
	deferred = deferred_find_mr(shares_page);
	*context = deferred ? deferred->context : NULL;
	return deferred ? &deferred->mr : NULL;
}

/*
 * Either all MRs are withheld from a child or none is, so one MR that shares a page is enough to
 * test.
 */
const struct ev_mr *registry_lost_shared_page(const struct tracked_context **context)
{
	const struct ev_mr *mr = find_mr_that_shares_page(context);
	uintptr_t page = mr ? mr->addr - mr->addr % getpagesize() : 0;
	unsigned char resident;

	return mr && mincore((void *)page, 1, &resident) && errno == ENOMEM ? mr : NULL;
}

bool context_is_live(const struct tracked_context *context)
{
	return context->generation == lifecycle_generation && !context->object.dying;
}
