/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The reorder window. A batch is written some time after its records were made, so everything waits
 * here until no earlier record is likely to come. Each thread's batches are one sorted run, and all
 * other events are another. A heap merges the runs, and a batch is expanded as its records' turns
 * come. Each function returns 0, or -1 when out of memory.
 */
#pragma once

#include "analyze/reader/delivery.h"
#include "analyze/reader/heap.h"

/* Things that are already in order: one thread's batches, or all other events. Zeroed is empty. */
struct window_run {
	struct window_item *head;
	struct window_item *tail;
	int64_t last_time; /* of the latest thing that has left it */
};

struct window {
	struct delivery *delivery;
	int64_t max_delay; /* the longest wait, in ns; with 0, all passes straight through */
	int64_t now;
	size_t bytes;
	uint64_t ranks;
	heap_t runs;
	struct window_run ordinary;
};

/* Each copies what it is given, and may deliver earlier things. */
int window_add_event(struct window *window, const struct event *event);
/* `run` is NULL for a gap that comes in its place among the ordinary events. */
int window_add_gap(struct window *window, struct window_run *run, const struct event_gap *gap);

struct batch_summary {
	uint32_t count; /* of its records; with 0, it must not be added */
	int64_t begin; /* the time of the first */
};

/*
 * Makes an EV_BATCH ready for window_add_batch() or free(), or returns NULL. `offset` turns its
 * host's monotonic clock into event time.
 */
struct window_item *window_open_batch(const struct event *event, int64_t offset,
				      struct batch_summary *summary);
int window_add_batch(struct window *window, struct window_run *run, struct window_item *batch);

/* The time of the last record that was added to a run. It may have to go through a batch. */
int64_t window_run_end(const struct window_run *run);

/* No more will be written before `time`. INT64_MAX delivers all. */
void window_advance(struct window *window, int64_t time);
