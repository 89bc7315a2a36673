/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A histogram of 64-bit values whose percentiles are within 1.6%. It takes about a byte for each
 * bucket in the range that it has seen. Zeroed memory is an empty histogram. Not thread safe.
 */
#pragma once

#include <stdint.h>

#include "util/counters.h"

/* Each power of two is cut into 2^HISTOGRAM_BITS buckets. */
#define HISTOGRAM_BITS 5
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_BITS + 1) << HISTOGRAM_BITS)

struct histogram {
	uint64_t count;
	uint64_t sum;
	uint64_t min;
	uint64_t max;
	struct counters *buckets;
};

static ALWAYS_INLINE uint32_t histogram_bucket(uint64_t value)
{
	int shift = 63 - HISTOGRAM_BITS - __builtin_clzll(value | 1 << HISTOGRAM_BITS);

	return (shift << HISTOGRAM_BITS) + (uint32_t)(value >> shift);
}

/* The middle of the values that fall into a bucket. */
uint64_t histogram_bucket_value(uint32_t bucket);

/* The buckets before the first, and from the end on, are empty. Some between them may be too. */
static inline uint32_t histogram_first(const struct histogram *histogram)
{
	return counters_first(histogram->buckets);
}

static inline uint32_t histogram_end(const struct histogram *histogram)
{
	return counters_end(histogram->buckets);
}

static inline uint64_t histogram_at(const struct histogram *histogram, uint32_t bucket)
{
	return counters_at(histogram->buckets, bucket);
}

/* These three return 0, or -1 when out of memory, with the histogram unchanged. */
static ALWAYS_INLINE int histogram_add_many(struct histogram *histogram, uint64_t value,
					    uint64_t times)
{
	if (!times)
		return 0;
	if (unlikely(counters_add(&histogram->buckets, histogram_bucket(value), times)))
		return -1;
	if (unlikely(!histogram->count || value < histogram->min))
		histogram->min = value;
	if (unlikely(value > histogram->max))
		histogram->max = value;
	histogram->count += times;
	histogram->sum += value * times;
	return 0;
}

static ALWAYS_INLINE int histogram_add(struct histogram *histogram, uint64_t value)
{
	return histogram_add_many(histogram, value, 1);
}

/* Raises `count`, and leaves `sum`, `min` and `max` to the caller. */
int histogram_add_to_bucket(struct histogram *histogram, uint32_t bucket, uint64_t times);

int histogram_merge(struct histogram *into, const struct histogram *from);

/* The nearest-rank percentile, `percent` from 0 to 100; 0 for an empty histogram. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

/* Frees the buckets and leaves it empty. */
void histogram_clear(struct histogram *histogram);
