// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/histogram.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Buckets are allocated this many at a time. */
#define GRAIN 8U

uint64_t histogram_bucket_value(uint32_t bucket)
{
	uint32_t shift = bucket >> HISTOGRAM_BITS ? (bucket >> HISTOGRAM_BITS) - 1 : 0;

	return ((uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift) + (1ULL << shift) / 2;
}

int histogram_cover(struct histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket / GRAIN * GRAIN, end = first + GRAIN;
	uint64_t *buckets;

	if (bucket - histogram->first < histogram->used)
		return 0;
	if (histogram->used) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->used);
	}
	buckets = calloc(end - first, sizeof(*buckets));
	if (!buckets)
		return -1;
	if (histogram->used)
		memcpy(buckets + (histogram->first - first), histogram->buckets,
		       histogram->used * sizeof(*buckets));
	free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first = first;
	histogram->used = end - first;
	return 0;
}

int histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->count)
		return 0;
	if (histogram_cover(into, from->first) ||
	    histogram_cover(into, from->first + from->used - 1))
		return -1;
	for (uint32_t i = 0; i < from->used; i++)
		into->buckets[from->first + i - into->first] += from->buckets[i];
	into->min = into->count ? MIN(into->min, from->min) : from->min;
	into->max = MAX(into->max, from->max);
	into->count += from->count;
	into->sum += from->sum;
	return 0;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	double rank = (double)histogram->count * percent / 100;
	uint64_t seen = 0;

	if (rank <= 1)
		return histogram->min;
	for (uint32_t i = 0; i < histogram->used && rank <= (double)histogram->count - 1; i++) {
		seen += histogram->buckets[i];
		if ((double)seen >= rank) {
			uint64_t value = histogram_bucket_value(histogram->first + i);

			return MIN(MAX(value, histogram->min), histogram->max);
		}
	}
	return histogram->max;
}

void histogram_clear(struct histogram *histogram)
{
	free(histogram->buckets);
	*histogram = (struct histogram){};
}
