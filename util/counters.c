// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/counters.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Ranges begin and end at multiples of this, so that they seldom grow. */
#define GRAIN 4U

int counters_cover(struct counters **counters, uint32_t first, uint32_t last)
{
	struct counters *old = *counters, *wider;
	uint32_t end = last / GRAIN * GRAIN + GRAIN;

	if (old && first >= old->first && last < counters_end(old))
		return 0;
	first = first / GRAIN * GRAIN;
	if (old) {
		first = MIN(first, old->first);
		end = MAX(end, counters_end(old));
	}
	wider = calloc(1, MAX(sizeof(*wider), offsetof(struct counters, low) + end - first));
	if (!wider)
		return -1;
	wider->first = first;
	wider->used = end - first;
	if (old) {
		wider->carries = old->carries;
		memcpy(wider->low + (old->first - first), old->low, old->used);
	}
	free(old);
	*counters = wider;
	return 0;
}

int counters_carry(struct counters **counters, uint32_t place, uint64_t amount)
{
	uint64_t sum = counters_at(*counters, place) + amount;
	struct counters **byte = counters;

	if (!amount)
		return 0;
	for (uint64_t rest = sum; rest; rest >>= 8, byte = &(*byte)->carries)
		if (counters_cover(byte, place, place))
			return -1;
	for (struct counters *at = *counters; at && place - at->first < at->used;
	     at = at->carries) {
		at->low[place - at->first] = (uint8_t)sum;
		sum >>= 8;
	}
	return 0;
}

int counters_merge(struct counters **into, const struct counters *from)
{
	if (!from)
		return 0;
	if (counters_cover(into, from->first, counters_end(from) - 1))
		return -1;
	for (uint32_t place = from->first; place < counters_end(from); place++)
		if (counters_add(into, place, counters_at(from, place)))
			return -1;
	return 0;
}

void counters_free(struct counters *counters)
{
	while (counters) {
		struct counters *carries = counters->carries;

		free(counters);
		counters = carries;
	}
}
