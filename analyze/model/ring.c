// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/ring.h"

#include <stdlib.h>
#include <string.h>

bool ring_grow(struct ring *ring, size_t size)
{
	uint32_t capacity = ring->capacity ? ring->capacity * 2 : 2;
	char *items = reallocarray(NULL, capacity, size);

	if (!items)
		return false;
	for (uint32_t i = 0; i < ring->count; i++)
		memcpy(items + i * size, ring_at(ring, i, size), size);
	free(ring->items);
	*ring = (struct ring){ .items = items, .count = ring->count, .capacity = capacity };
	return true;
}

void ring_remove(struct ring *ring, uint32_t index, size_t size)
{
	for (; index; index--)
		memcpy(ring_at(ring, index, size), ring_at(ring, index - 1, size), size);
	ring_pop(ring, size);
}

void ring_clear(struct ring *ring)
{
	free(ring->items);
	*ring = (struct ring){};
}
