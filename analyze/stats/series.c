// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/stats/series.h"

#include <string.h>

/* About a microsecond: finer bins would hold one request each. */
#define FIRST_SHIFT 10

static void add_bin(struct series_bin *sum, const struct series_bin *bin)
{
	uint32_t highest = histogram_bucket(bin->max_latency) >> SERIES_COARSENING;

	sum->sends += bin->sends;
	sum->send_bytes += bin->send_bytes;
	sum->delivered += bin->delivered;
	sum->delivered_bytes += bin->delivered_bytes;
	sum->recvs += bin->recvs;
	sum->recv_bytes += bin->recv_bytes;
	sum->errors += bin->errors;
	sum->max_depth = MAX(sum->max_depth, bin->max_depth);
	sum->max_latency = MAX(sum->max_latency, bin->max_latency);
	for (uint32_t i = 0; i < SERIES_BUCKETS && i <= highest; i++)
		sum->latencies[i] =
			MIN((uint64_t)sum->latencies[i] + bin->latencies[i], UINT32_MAX);
}

static void halve(struct series *series)
{
	for (unsigned int i = 1; i < series->used; i++) {
		add_bin(&series->bins[i / 2], &series->bins[i]);
		memset(&series->bins[i], 0, sizeof(series->bins[i]));
	}
	series->used = (series->used + 1) / 2;
	series->shift++;
}

void series_coarsen(struct series *series, unsigned int shift)
{
	while (series->shift < shift)
		halve(series);
}

void series_extend(struct series *series, int64_t time)
{
	if (!series->used) {
		series->start = time;
		series->shift = FIRST_SHIFT;
	}
	while (series_index(series, time) >= SERIES_BINS)
		halve(series);
	series->used = series_index(series, time) + 1;
}

struct series_view series_view(const struct series *series, unsigned int most_steps)
{
	unsigned int group = MAX(howmany(series->used, most_steps), 1);

	return (struct series_view){ .series = series,
				     .group = group,
				     .count = howmany(series->used, group),
				     .interval = (uint64_t)group << series->shift };
}

void series_step(const struct series_view *view, unsigned int step, struct series_bin *sum)
{
	unsigned int end = MIN((step + 1) * view->group, view->series->used);

	memset(sum, 0, sizeof(*sum));
	for (unsigned int i = step * view->group; i < end; i++)
		add_bin(sum, &view->series->bins[i]);
}

bool series_percentile(const struct series_bin *bin, double percent, uint64_t *latency)
{
	uint64_t count = 0, seen = 0;

	for (int i = 0; i < SERIES_BUCKETS; i++)
		count += bin->latencies[i];
	*latency = bin->max_latency;
	for (uint32_t i = 0; count && percent < 100 && i < SERIES_BUCKETS - 1; i++) {
		seen += bin->latencies[i];
		if (seen && (double)seen >= (double)count * percent / 100) {
			uint32_t middle = (2 * i + 1) << (SERIES_COARSENING - 1);

			*latency = MIN(histogram_bucket_value(middle), bin->max_latency);
			break;
		}
	}
	return count;
}
