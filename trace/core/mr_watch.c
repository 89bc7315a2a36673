// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The hooks of unmap_hooks.c run wherever the program gives memory back, perhaps with an
 * allocator's lock held, so they cannot take the core's lock to search the registry. They scan this
 * array instead. A slot's stamp is 0 while it is free or being changed, and is otherwise unique. So
 * a reader that finds the same stamp before and after its work has seen one live MR throughout.
 */
#include "trace/core/mr_watch.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "trace/core/callers.h"
#include "trace/core/interruptions.h"
#include "trace/core/late_events.h"
#include "trace/core/lifecycle.h"
#include "trace/core/monitor.h"
#include "util/text.h"

#define MAX_WATCHED 16384
#define MAX_EVENTS_PER_MR 16
#define PATROL_STEP 64

struct range {
	uintptr_t start, end;
};

struct watched_mr {
	_Atomic(uint64_t) stamp;
	_Atomic(uintptr_t) start, end, iova;
	_Atomic(const struct tracked_device *) device;
	_Atomic(uint32_t) mr;
	_Atomic(uint32_t) events;
	_Atomic(uintptr_t) told_start, told_end; /* the latest event's range */
	atomic_bool was_mapped; /* some accelerators' memory never is */
	uintptr_t key; /* in `by_key` */
	struct watched_mr *next_free;
};

static struct late_event postponed[32];

_Atomic(uint64_t) mr_watch_latest;
atomic_uint mr_watch_calls;
static struct watched_mr *slots;
static _Atomic(uint32_t) used; /* no slot beyond has ever been */

/* Under the lock. */
static bool watching;
static uint64_t stamps;
static struct watched_mr *free_slots;
static struct table by_number, by_key;

static uintptr_t key_of(uint32_t context, uint32_t lkey)
{
	return (uint64_t)context << 32 | lkey;
}

static void release(struct watched_mr *slot)
{
	slot->stamp = 0;
	slot->end = 0;
	table_remove(&by_number, key_of(1, slot->mr));
	if (table_get(&by_key, slot->key) == slot)
		table_remove(&by_key, slot->key);
	slot->next_free = free_slots;
	free_slots = slot;
}

static void update(const struct tracked_resource *resource)
{
	const struct ev_mr *mr = &resource->mr;
	struct watched_mr *slot;

	if (!watching)
		return;
	slot = table_get(&by_number, key_of(1, resource->object.id));
	if (slot)
		release(slot);
	if (!mr->length || mr->kind != EV_MR_NORMAL || mr->access & IBV_ACCESS_ON_DEMAND ||
	    (!free_slots && used == MAX_WATCHED))
		return;
	slot = free_slots ?: &slots[used++];
	if (!table_put(&by_number, key_of(1, resource->object.id), slot))
		return;
	free_slots = slot->next_free;
	slot->key = key_of(resource->object.context->object.id, mr->lkey);
	table_put(&by_key, slot->key, slot);
	slot->start = mr->addr;
	slot->end = mr->addr + mr->length;
	slot->iova = mr->iova;
	slot->device = resource->object.device;
	slot->mr = resource->object.id;
	slot->events = 0;
	slot->told_end = 0;
	slot->was_mapped = false;
	slot->stamp = ++stamps;
	mr_watch_latest = stamps;
}

void mr_watch_enable(bool wanted)
{
	if (wanted && !slots) {
		void *room = mmap(NULL, MAX_WATCHED * sizeof(*slots), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		slots = room == MAP_FAILED ? NULL : room;
	}
	if (wanted == watching || !slots)
		return;
	watching = wanted;
	registry_mr_changed = update;
	mr_watch_latest = 0;
	for (uint32_t i = 0; i < used; i++)
		if (slots[i].stamp)
			release(&slots[i]);
	registry_for_each(object, &registry_contexts) {
		struct tracked_context *context = (struct tracked_context *)object;

		if (context_is_live(context))
			registry_for_each(mr, &context->members[OBJECT_MR])
				update((struct tracked_resource *)mr);
	}
}

void mr_watch_forked(void)
{
	watching = false;
	mr_watch_latest = 0;
	mr_watch_calls = 0;
	late_events_forget(postponed, ARRAY_SIZE(postponed));
}

uintptr_t mr_watch_locate(const struct ibv_context *verbs, const struct ibv_sge *sge)
{
	uint32_t context = registry_id(verbs, OBJECT_CONTEXT);
	const struct watched_mr *slot =
		context ? table_get(&by_key, key_of(context, sge->lkey)) : NULL;
	uintptr_t start = slot ? slot->start : 0, end = slot ? slot->end : 0;
	uintptr_t at = slot ? start + (sge->addr - slot->iova) : 0;

	return at >= start && at < end && sge->length <= end - at ? at : 0;
}

/* The part of a range that the slot's MR holds. It is empty unless start < end. */
static ALWAYS_INLINE struct range part_in(const struct watched_mr *slot, uintptr_t start,
					  uintptr_t end)
{
	uintptr_t own_start = slot->start, own_end = slot->end;

	return (struct range){ MAX(start, own_start), MIN(end, own_end) };
}

uintptr_t mr_watch_overlap(uintptr_t start, uintptr_t end)
{
	for (uint32_t i = 0, count = used; i < count; i++) {
		struct range part = part_in(&slots[i], start, end);

		if (part.start < part.end)
			return part.start;
	}
	return 0;
}

void mr_watch_flush(void)
{
	late_events_flush(postponed, ARRAY_SIZE(postponed));
}

/* Writing a thread's first event allocates, and finding a new caller takes the core's lock. */
static void write_event(const struct tracked_device *device, struct ev_mr_unmapped *event,
			bool in_allocator)
{
	const struct sink *sink = device_sink(device);
	struct interruptions before;

	interruptions_hold(&before);
	if (!in_allocator)
		event->caller = callers_find(sink);
	if (in_allocator || core_lock_is_mine() ? sink->tracer->has_joined() :
						  lifecycle_join_tracer())
		sink->emit(EV_MR_UNMAPPED, device->name, event, 0, NULL);
	else if (late_events_add(postponed, ARRAY_SIZE(postponed), device, EV_MR_UNMAPPED,
				 &(union late_fields){ *event }))
		monitor_wake();
	interruptions_restore(&before);
}

static COLD void tell(struct watched_mr *slot, uint64_t stamp, struct range lost,
		      const struct unmapping *how)
{
	const struct tracked_device *device = slot->device;
	struct ev_mr_unmapped event = { .addr = lost.start,
					.length = lost.end - lost.start,
					.tid = how->function[0] ? gettid() : 0,
					.mr = slot->mr,
					.shared = how->shared };

	if ((lost.start >= slot->told_start && lost.end <= slot->told_end) ||
	    slot->stamp != stamp || !(device_wants(device) & WANT_CONTROL) ||
	    slot->events >= MAX_EVENTS_PER_MR)
		return;
	slot->events++;
	slot->told_start = lost.start;
	slot->told_end = lost.end;
	text_copy(event.function, sizeof(event.function), how->function);
	write_event(device, &event, how->in_allocator);
}

static bool is_gone(uintptr_t address, enum page_test test)
{
	unsigned char resident;

	if (mincore((void *)(address - address % getpagesize()), 1, &resident))
		return errno == ENOMEM;
	return test == PAGE_NOT_RESIDENT && !(resident & 1);
}

/* Tests the middle and both ends, and finds where a loss at one end stops. */
static struct range find_gone(struct range range, enum page_test test)
{
	const uintptr_t page = getpagesize();
	uintptr_t low = range.start / page, high = (range.end - 1) / page;
	bool first = is_gone(low * page, test), last = is_gone(high * page, test);

	if (!first && !last)
		return (struct range){};
	if (first && last) {
		high = low + (high - low) / 2;
		if (is_gone(high * page, test))
			return range;
	}
	while (high - low > 1) {
		uintptr_t middle = low + (high - low) / 2;

		*(is_gone(middle * page, test) == first ? &low : &high) = middle;
	}
	*(first ? &range.end : &range.start) = high * page;
	return range;
}

/* With no `test`, the range is known to have gone. */
static void examine(struct watched_mr *slot, uintptr_t start, uintptr_t end,
		    const enum page_test *test, const struct unmapping *how)
{
	uint64_t stamp = slot->stamp;
	struct range lost = part_in(slot, start, end);

	if (!stamp || stamp > how->stamp || lost.start >= lost.end)
		return;
	if (test)
		lost = find_gone(lost, *test);
	if (lost.start >= lost.end)
		slot->was_mapped |= slot->stamp == stamp;
	else if ((!test || *test == PAGE_NOT_RESIDENT || slot->was_mapped) &&
		 !(how->by_patrol && mr_watch_calls))
		tell(slot, stamp, lost, how);
}

static void examine_all(uintptr_t start, uintptr_t end, const enum page_test *test,
			const struct unmapping *how)
{
	int saved = errno;

	for (uint32_t i = 0, count = used; i < count && start < end; i++)
		examine(&slots[i], start, end, test, how);
	errno = saved;
}

void mr_watch_lost(uintptr_t start, uintptr_t end, const struct unmapping *how)
{
	examine_all(start, end, NULL, how);
}

void mr_watch_test(uintptr_t start, uintptr_t end, enum page_test test, const struct unmapping *how)
{
	examine_all(start, end, &test, how);
}

void mr_watch_patrol(void)
{
	const struct unmapping unknown = { "", mr_watch_stamp(), .by_patrol = true };
	static uint32_t next;

	for (uint32_t left = MIN(used, PATROL_STEP); left && unknown.stamp; left--)
		examine(&slots[next++ % used], 0, UINTPTR_MAX, &(enum page_test){ PAGE_UNMAPPED },
			&unknown);
}
