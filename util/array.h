/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Arrays that grow at their end. Zeroed memory is an empty one; free() its `items` when done. */
#pragma once

#include <stdlib.h>
#include <string.h>

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Adds a zeroed item and returns its address, or NULL when out of memory. Items may move. */
#define array_add(array)                                                            \
	((__typeof__((array)->items))array_extend(&(array)->items, &(array)->count, \
						  &(array)->capacity, sizeof(*(array)->items)))

#define array_for_each(array, item)                              \
	for (__typeof__(*(array)->items) *item = (array)->items; \
	     item && item < (array)->items + (array)->count; item++)

static inline void *array_extend(void *items_pointer, size_t *count, size_t *capacity, size_t size)
{
	char *items;

	memcpy(&items, items_pointer, sizeof(items));
	if (*count == *capacity) {
		size_t larger = *capacity ? *capacity * 2 : 4;

		items = reallocarray(items, larger, size);
		if (!items)
			return NULL;
		memcpy(items_pointer, &items, sizeof(items));
		*capacity = larger;
	}
	return memset(items + (*count)++ * size, 0, size);
}

/* The address of the item at `index`, after adding zeroed ones up to it; NULL when out of memory.
 */
#define array_reach(array, index)                                         \
	({                                                                \
		while ((array)->count <= (index) && array_add(array))     \
			;                                                 \
		(array)->count > (index) ? &(array)->items[index] : NULL; \
	})
