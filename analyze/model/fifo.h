/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A queue of items of one size that grows as needed. Zeroed memory is an empty one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

struct fifo {
	void *items;
	uint32_t head;
	uint32_t count;
	uint32_t capacity; /* 0 or a power of two */
};

bool fifo_grow(struct fifo *fifo, size_t size);

/* Closes the hole that the item at `index` leaves. */
void fifo_remove(struct fifo *fifo, uint32_t index, size_t size);

void fifo_clear(struct fifo *fifo);

/* In a model of so many QPs, most are idle at any moment, and none stays in the CPU's caches. */
#define MANY_QPS 16384

/* Frees an empty one's memory if there are that many QPs. Items taken out are then gone. */
static ALWAYS_INLINE void fifo_trim(struct fifo *fifo, size_t qps)
{
	if (unlikely(qps >= MANY_QPS) && !fifo->count)
		fifo_clear(fifo);
}

/* `index` counts from the oldest item. */
static ALWAYS_INLINE void *fifo_at(const struct fifo *fifo, uint32_t index, size_t size)
{
	return (char *)fifo->items + ((fifo->head + index) & (fifo->capacity - 1)) * size;
}

/* Room for a new item, not initialised; NULL when out of memory. */
static ALWAYS_INLINE void *fifo_push(struct fifo *fifo, size_t size)
{
	if (unlikely(fifo->count == fifo->capacity) && !fifo_grow(fifo, size))
		return NULL;
	return fifo_at(fifo, fifo->count++, size);
}

/* Takes out the oldest item, which stays readable until the next push. */
static ALWAYS_INLINE void *fifo_pop(struct fifo *fifo, size_t size)
{
	void *item = fifo_at(fifo, 0, size);

	fifo->head++;
	fifo->count--;
	return item;
}
