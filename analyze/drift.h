/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How fast two hosts' clocks may drift apart. A message from A to B shows that the offset of B less
 * that of A was at least some value at that time; one from B to A shows that it was at most some
 * value. Any two such facts, at different times, bound the slope of the line between them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DRIFT_POINTS 64
#define DRIFT_TOLERANCE_NS 100000

/* The tightest lower bound on a difference of offsets in each part of the trace. Zeroed is none. */
struct drift_points {
	struct {
		bool known;
		double when; /* from 0 to 1 */
		int64_t least;
	} parts[DRIFT_POINTS];
};

void drift_add(struct drift_points *points, double when, int64_t least);

/*
 * How much the difference that `forth` bounds must at least grow from the trace's start to its end,
 * given the bounds on its negative in `back`. Returns false if nothing shows that.
 */
bool drift_least_growth(const struct drift_points *forth, const struct drift_points *back,
			double *growth);

/*
 * Where messages go one way only, the quickest of them still show the drift: their bounds lie on a
 * line. Gives its growth over the trace, to within DRIFT_TOLERANCE_NS. False if there is no such
 * line.
 */
bool drift_trend(const struct drift_points *points, double *growth);
