// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/histogram.h"

#include <sys/param.h>

uint64_t histogram_bucket_value(uint32_t bucket)
{
	uint32_t shift = bucket >> HISTOGRAM_BITS ? (bucket >> HISTOGRAM_BITS) - 1 : 0;

	return ((uint64_t)(bucket - (shift << HISTOGRAM_BITS)) << shift) + (1ULL << shift) / 2;
}

int histogram_add_to_bucket(struct histogram *histogram, uint32_t bucket, uint64_t times)
{
	if (counters_add(&histogram->buckets, bucket, times))
		return -1;
	histogram->count += times;
	return 0;
}

int histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->count)
		return 0;
	if (counters_merge(&into->buckets, from->buckets))
		return -1;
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
	if (rank > (double)histogram->count - 1)
		return histogram->max;
	for (uint32_t i = histogram_first(histogram); i < histogram_end(histogram); i++) {
		seen += histogram_at(histogram, i);
		if ((double)seen >= rank) {
			uint64_t value = histogram_bucket_value(i);

			return MIN(MAX(value, histogram->min), histogram->max);
		}
	}
	return histogram->max;
}

void histogram_clear(struct histogram *histogram)
{
	counters_free(histogram->buckets);
	*histogram = (struct histogram){};
}
