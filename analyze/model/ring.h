/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A queue of items of one size that grows as needed. Zeroed memory is an empty one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

struct ring {
	void *items;
	uint32_t head;
	uint32_t count;
	uint32_t capacity; /* 0 or a power of two */
};

bool ring_grow(struct ring *ring, size_t size);

/* Closes the hole that the item at `index` leaves. */
void ring_remove(struct ring *ring, uint32_t index, size_t size);

void ring_clear(struct ring *ring);

/* `index` counts from the oldest item. */
static ALWAYS_INLINE void *ring_at(const struct ring *ring, uint32_t index, size_t size)
{
	return (char *)ring->items + ((ring->head + index) & (ring->capacity - 1)) * size;
}

/* Room for a new item, not initialised; NULL when out of memory. */
static ALWAYS_INLINE void *ring_push(struct ring *ring, size_t size)
{
	if (unlikely(ring->count == ring->capacity) && !ring_grow(ring, size))
		return NULL;
	return ring_at(ring, ring->count++, size);
}

/* Takes out the oldest item, which stays readable until the next push. */
static ALWAYS_INLINE void *ring_pop(struct ring *ring, size_t size)
{
	void *item = ring_at(ring, 0, size);

	ring->head++;
	ring->count--;
	return item;
}
