/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Traffic over time in a fixed amount of memory: whenever the bins run out, each two become one.
 * Zeroed memory is an empty series.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "util/histogram.h"

#define SERIES_BINS 1024
/* A bin's latencies are in histogram buckets joined four at a time, up to 2^40 ns. */
#define SERIES_COARSENING 2
#define SERIES_BUCKETS ((40 - HISTOGRAM_BITS + 1) << (HISTOGRAM_BITS - SERIES_COARSENING))

/* Successful requests, by when they completed; unsignalled sends, by when they moved. */
struct series_bin {
	uint64_t sends;
	uint64_t send_bytes;
	uint64_t delivered; /* as in struct stats_queue */
	uint64_t delivered_bytes;
	uint64_t recvs;
	uint64_t recv_bytes;
	uint64_t errors; /* other than flushes */
	uint64_t max_depth; /* of any one send queue */
	uint64_t max_latency;
	uint32_t latencies[SERIES_BUCKETS];
};

struct series {
	int64_t start;
	unsigned int shift; /* a bin is 2^shift ns wide */
	unsigned int used;
	struct series_bin bins[SERIES_BINS];
};

/* Makes room for a time beyond the bins in use. */
void series_extend(struct series *series, int64_t time);

/* Makes the bins 2^shift ns wide, unless they are wider. */
void series_coarsen(struct series *series, unsigned int shift);

/* A time before the first one seen falls into the first bin. */
static ALWAYS_INLINE uint64_t series_index(const struct series *series, int64_t time)
{
	return time > series->start ? ((uint64_t)time - series->start) >> series->shift : 0;
}

static ALWAYS_INLINE struct series_bin *series_bin_at(struct series *series, int64_t time)
{
	if (unlikely(series_index(series, time) >= series->used))
		series_extend(series, time);
	return &series->bins[series_index(series, time)];
}

static ALWAYS_INLINE void series_add_latency(struct series_bin *bin, uint64_t latency)
{
	uint32_t bucket = histogram_bucket(latency) >> SERIES_COARSENING;

	bin->latencies[MIN(bucket, SERIES_BUCKETS - 1)]++;
	bin->max_latency = MAX(bin->max_latency, latency);
}

/* The series cut into `count` steps of `group` bins each. */
struct series_view {
	const struct series *series;
	unsigned int group;
	unsigned int count;
	uint64_t interval; /* of a step, in ns */
};

struct series_view series_view(const struct series *series, unsigned int most_steps);
void series_step(const struct series_view *view, unsigned int step, struct series_bin *sum);

/* Within 7%. Returns false if the bin holds no latency. */
bool series_percentile(const struct series_bin *bin, double percent, uint64_t *latency);
