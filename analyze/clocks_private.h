/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What clocks.c shares with the files that gather its bounds and place its hosts. */
#pragma once

#include "analyze/clocks.h"
#include "analyze/drift.h"
#include "analyze/model/state.h"

#define UNBOUNDED (INT64_MAX / 4)

/* The offset of `to` less that of `from` is at least `least`. */
struct bound {
	uint32_t from;
	uint32_t to;
	int64_t least;
	int64_t presumed; /* the same, counting also what programs nearly always do */
	struct drift_points points[]; /* one, while `timing_bounds` is set */
};

struct placing {
	int64_t low;
	int64_t high;
	int64_t inherited; /* the error of the hosts that bound it */
	bool placed;
};

struct host_clock {
	int64_t start; /* its first event */
	double drift;
};

struct estimate {
	const struct reader *reader;
	struct model *model;
	uint32_t hosts;
	struct map samples; /* by QP */
	struct map bounds;
	struct placing *placings;
	struct clock_correction *corrections;
	struct host_clock *clocks;
	uint64_t events;
	int64_t unread; /* the time left when the pass ended early */
	bool timing_bounds;
	int64_t contradiction; /* the most by which a host's bounds cross */
	bool failed;
};

/* The model's observer of retired requests. `data` is the estimate. */
void clocks_time_message(void *data, const struct model_retired *retired);
void clocks_gather_bounds(struct estimate *estimate);
/* From the host's first event to its last. It is never 0. */
double clocks_host_span(const struct estimate *estimate, uint32_t host);

/* Returns the largest error, or -1 if some host is not tied to the first. */
int64_t clocks_place_hosts(struct estimate *estimate);
