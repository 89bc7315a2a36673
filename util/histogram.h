/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A histogram of 64-bit values whose percentiles are within 1.6%. It holds only the range of
 * buckets that it has seen, so an idle one is small. Zeroed memory is an empty histogram.
 * Not thread safe.
 */
#pragma once

#include <stdint.h>

#include "util/macros.h"

/* Each power of two is cut into 2^HISTOGRAM_BITS buckets. */
#define HISTOGRAM_BITS 5
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_BITS + 1) << HISTOGRAM_BITS)

struct histogram {
	uint64_t count;
	uint64_t sum;
	uint64_t min;
	uint64_t max;
	uint64_t *buckets; /* those from `first`, `used` of them */
	uint32_t first;
	uint32_t used;
};

static ALWAYS_INLINE uint32_t histogram_bucket(uint64_t value)
{
	int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | 1 << HISTOGRAM_BITS);

	return (shift << HISTOGRAM_BITS) + (uint32_t)(value >> shift);
}

/* The middle of the values that fall into a bucket. */
uint64_t histogram_bucket_value(uint32_t bucket);

/* Makes room for a bucket. Returns 0, or -1 when out of memory. */
int histogram_cover(struct histogram *histogram, uint32_t bucket);

/* Returns 0, or -1 when out of memory, with the histogram unchanged. */
static inline int histogram_add(struct histogram *histogram, uint64_t value)
{
	uint32_t bucket = histogram_bucket(value);

	if (unlikely(bucket - histogram->first >= histogram->used) &&
	    histogram_cover(histogram, bucket))
		return -1;
	histogram->buckets[bucket - histogram->first]++;
	if (!histogram->count++ || value < histogram->min)
		histogram->min = value;
	if (value > histogram->max)
		histogram->max = value;
	histogram->sum += value;
	return 0;
}

int histogram_merge(struct histogram *into, const struct histogram *from);

/* The nearest-rank percentile, `percent` from 0 to 100; 0 for an empty histogram. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

/* Frees the buckets and leaves it empty. */
void histogram_clear(struct histogram *histogram);
