// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/window.h"

#include <sys/param.h>

#include "format/events/unpacker.h"

/*
 * A batch is due within 10 ms, but a thread short of CPU takes longer. So the wait is as long
 * as a small amount of memory allows, and at least MIN_DELAY_NS unless that takes a large amount.
 */
#define MIN_DELAY_NS ((int64_t)(25 * NS_PER_MS))
#define SMALL_BYTES (16U << 20)
#define LARGE_BYTES (512U << 20)
/*
 * The least that a record counts for. Most are far smaller, but a longer wait would gain nothing,
 * and their batches would leave the cache.
 */
#define RECORD_WEIGHT 64

enum item_kind {
	ITEM_EVENT,
	ITEM_GAP,
	ITEM_BATCH
};

struct held_batch {
	const struct event_source *source;
	int64_t offset;
	int64_t written; /* no record is later */
	struct unpacker unpacker; /* its current record is the next to be delivered */
	uint64_t room[];
};

struct window_item {
	struct window_item *next;
	int64_t time; /* of the event, the gap's beginning or the next record */
	size_t size; /* what it counts for in the window's `bytes` */
	enum item_kind kind;
	_Alignas(8) char content[];
};

static struct window_item *new_item(enum item_kind kind, int64_t time, size_t size)
{
	struct window_item *item = malloc(sizeof(*item) + size);

	if (item)
		*item = (struct window_item){ NULL, time, sizeof(*item) + size, kind };
	return item;
}

/* `now` is when the item was written. */
static int enqueue(struct window *window, struct window_run *run, struct window_item *item,
		   int64_t now)
{
	if (run->head) {
		run->tail->next = item;
	} else if (heap_push(&window->runs,
			     (struct heap_entry){ item->time, window->ranks++, run })) {
		free(item);
		return -1;
	} else {
		run->head = item;
	}
	run->tail = item;
	window->bytes += item->size;
	window_advance(window, now);
	return 0;
}

static ALWAYS_INLINE int64_t record_time(const struct held_batch *batch, uint64_t stamp)
{
	int64_t time = (int64_t)(unpacker_time(&batch->unpacker, stamp) + batch->offset);

	return time < batch->written ? time : batch->written;
}

/* Delivers a batch's records up to `until`, one at least, and tells whether those were all. */
static NOINLINE bool expand(struct delivery *delivery, struct window_item *item, int64_t until)
{
	struct held_batch *batch = (struct held_batch *)item->content;

	do {
		struct event *event = delivery_slot(delivery);
		enum ev_type type = unpacker_event(&batch->unpacker, &event->as);

		event->type = type;
		event->time = item->time;
		event->source = batch->source;
		if (likely(type != EV_TYPES))
			delivery_commit_data(delivery, event, type);
		if (!unpacker_next(&batch->unpacker))
			return true;
		item->time = record_time(batch, batch->unpacker.stamp);
	} while (item->time <= until);
	return false;
}

/* The time at which another run's turn comes, or `until` if that is sooner. */
static int64_t end_of_turn(const heap_t *runs, int64_t until)
{
	for (size_t i = 1; i <= 2 && i < runs->count; i++)
		if (runs->items[i].time < until)
			until = runs->items[i].time;
	return until;
}

static void deliver_earliest(struct window *window, int64_t until)
{
	struct window_run *run = window->runs.items[0].run;
	struct window_item *item = run->head;

	if (item->kind == ITEM_EVENT) {
		delivery_event(window->delivery, (struct event *)item->content);
	} else if (item->kind == ITEM_GAP) {
		delivery_gap(window->delivery, (struct event_gap *)item->content);
	} else if (!expand(window->delivery, item, end_of_turn(&window->runs, until))) {
		heap_update(&window->runs, item->time);
		return;
	}
	run->head = item->next;
	run->last_time = item->time;
	window->bytes -= item->size;
	free(item);
	if (run->head)
		heap_update(&window->runs, run->head->time);
	else
		heap_pop(&window->runs);
}

void window_advance(struct window *window, int64_t time)
{
	if (time > window->now)
		window->now = time;
	while (window->runs.count) {
		int64_t until = window->now - window->max_delay;

		if (window->bytes > LARGE_BYTES || time == INT64_MAX)
			until = INT64_MAX;
		else if (window->bytes > SMALL_BYTES)
			until = window->now - MIN_DELAY_NS;
		if (window->runs.items[0].time > until)
			return;
		deliver_earliest(window, until);
	}
}

static int hold(struct window *window, struct window_run *run, enum item_kind kind, int64_t time,
		const void *content, size_t size)
{
	struct window_item *item = new_item(kind, time, size);

	if (!item)
		return -1;
	memcpy(item->content, content, size);
	return enqueue(window, run, item, time);
}

int window_add_event(struct window *window, const struct event *event)
{
	if (window->max_delay)
		return hold(window, &window->ordinary, ITEM_EVENT, event->time, event,
			    event_size(event));
	delivery_event(window->delivery, event);
	return 0;
}

int window_add_gap(struct window *window, struct window_run *run, const struct event_gap *gap)
{
	return hold(window, run ?: &window->ordinary, ITEM_GAP, gap->begin, gap, sizeof(*gap));
}

struct window_item *window_open_batch(const struct event *event, int64_t offset,
				      struct batch_summary *summary)
{
	const struct ev_batch *header = &event->as.batch;
	struct window_item *item =
		new_item(ITEM_BATCH, 0, sizeof(struct held_batch) + unpacker_room(header));
	struct held_batch *batch;

	if (!item)
		return NULL;
	batch = (struct held_batch *)item->content;
	*batch = (struct held_batch){ event->source, offset, event->time };
	unpacker_open(&batch->unpacker, header, batch->room);
	summary->count = batch->unpacker.left;
	if (!unpacker_next(&batch->unpacker))
		summary->count = 0;
	summary->begin = item->time = record_time(batch, batch->unpacker.stamp);
	item->size = MAX(item->size, (size_t)summary->count * RECORD_WEIGHT);
	return item;
}

int window_add_batch(struct window *window, struct window_run *run, struct window_item *batch)
{
	return enqueue(window, run, batch, ((struct held_batch *)batch->content)->written);
}

int64_t window_run_end(const struct window_run *run)
{
	const struct held_batch *batch;

	if (!run->head)
		return run->last_time;
	if (run->tail->kind != ITEM_BATCH)
		return run->tail->time;
	batch = (const struct held_batch *)run->tail->content;
	return record_time(batch, unpacker_last_stamp(&batch->unpacker));
}
