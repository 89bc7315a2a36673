/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An array of 64-bit counters that takes little more than a byte for each. It holds only the range
 * of places that are in use, and only their lowest bytes. The next bytes are another such array,
 * with a range of its own, which is far narrower since most counts are small.
 *
 * NULL is an array of zeros. Places are below COUNTERS_MOST. Not thread safe.
 */
#pragma once

#include <stdint.h>

#include "util/macros.h"

#define COUNTERS_MOST (1U << 15)

struct counters {
	struct counters *carries; /* in units of 256 */
	uint16_t first;
	uint16_t used;
	uint8_t low[]; /* those from `first`, `used` of them */
};

/* Makes room for the places from `first` to `last`. Returns 0, or -1 when out of memory. */
int counters_cover(struct counters **counters, uint32_t first, uint32_t last);

/* The slow path of counters_add(). */
int counters_carry(struct counters **counters, uint32_t place, uint64_t amount);

/* Returns 0, or -1 when out of memory, with the counts unchanged. The array may move. */
static ALWAYS_INLINE int counters_add(struct counters **counters, uint32_t place, uint64_t amount)
{
	struct counters *known = *counters;

	if (unlikely(!known || place - known->first >= known->used ||
		     amount > (uint64_t)UINT8_MAX - known->low[place - known->first]))
		return counters_carry(counters, place, amount);
	known->low[place - known->first] += amount;
	return 0;
}

/* Returns 0, or -1 when out of memory, with only some of them added. */
int counters_merge(struct counters **into, const struct counters *from);

static inline uint64_t counters_at(const struct counters *counters, uint32_t place)
{
	uint64_t count = 0;

	for (int shift = 0; counters && place - counters->first < counters->used; shift += 8) {
		count |= (uint64_t)counters->low[place - counters->first] << shift;
		counters = counters->carries;
	}
	return count;
}

/* All places before the first, and from the end on, are 0. */
static inline uint32_t counters_first(const struct counters *counters)
{
	return counters ? counters->first : 0;
}

static inline uint32_t counters_end(const struct counters *counters)
{
	return counters ? counters->first + counters->used : 0;
}

void counters_free(struct counters *counters);
