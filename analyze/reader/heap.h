/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A binary heap for merging sorted runs. Zeroed memory is an empty one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/array.h"

struct heap_entry {
	int64_t time;
	uint64_t rank; /* decides between equal times */
	void *run;
};

/* The earliest entry is items[0]. */
typedef ARRAY(struct heap_entry) heap_t;

static inline bool heap_before(const struct heap_entry *a, const struct heap_entry *b)
{
	return a->time < b->time || (a->time == b->time && a->rank < b->rank);
}

/* Returns 0, or -1 when out of memory. */
static inline int heap_push(heap_t *heap, struct heap_entry entry)
{
	size_t at = heap->count;

	if (!array_add(heap))
		return -1;
	for (; at && heap_before(&entry, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = entry;
	return 0;
}

/* Gives the earliest entry a new time. */
static inline void heap_update(heap_t *heap, int64_t time)
{
	struct heap_entry *items = heap->items, entry = { time, items[0].rank, items[0].run };
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
		child += child + 1 < heap->count && heap_before(&items[child + 1], &items[child]);
		if (!heap_before(&items[child], &entry))
			break;
		items[at] = items[child];
	}
	items[at] = entry;
}

static inline void heap_pop(heap_t *heap)
{
	heap->items[0] = heap->items[--heap->count];
	heap_update(heap, heap->items[0].time);
}
