// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/drift.h"

#include <sys/param.h>

/* Facts that are closer in time say more about a clock's jitter than about its drift. */
#define LEAST_DISTANCE 0.125
/* A trend rests on so many points, the outermost at least so far apart. */
#define TREND_POINTS 8
#define TREND_DISTANCE 0.5

void drift_add(struct drift_points *points, double when, int64_t least)
{
	int part = (int)MIN(MAX(when, 0) * DRIFT_POINTS, DRIFT_POINTS - 1);

	if (points->parts[part].known && points->parts[part].least >= least)
		return;
	points->parts[part].known = true;
	points->parts[part].when = when;
	points->parts[part].least = least;
}

bool drift_least_growth(const struct drift_points *forth, const struct drift_points *back,
			double *growth)
{
	bool found = false;

	for (int late = 0; late < DRIFT_POINTS; late++) {
		for (int early = 0; forth->parts[late].known && early < late; early++) {
			double distance = forth->parts[late].when - back->parts[early].when, slope;

			if (!back->parts[early].known || distance < LEAST_DISTANCE)
				continue;
			slope = (double)(forth->parts[late].least + back->parts[early].least) /
				distance;
			*growth = found ? MAX(*growth, slope) : slope;
			found = true;
		}
	}
	return found;
}

/* How many points lie just below the line through two of them; 0 if any lies above it. */
static int support(const struct drift_points *points, int anchor, double slope)
{
	int near = 0;

	for (int i = 0; i < DRIFT_POINTS; i++) {
		double below = (double)(points->parts[anchor].least - points->parts[i].least) +
			       slope * (points->parts[i].when - points->parts[anchor].when);

		if (points->parts[i].known && below < -DRIFT_TOLERANCE_NS)
			return 0;
		near += points->parts[i].known && below <= DRIFT_TOLERANCE_NS;
	}
	return near;
}

bool drift_trend(const struct drift_points *points, double *growth)
{
	int best = 0;

	for (int late = 0; late < DRIFT_POINTS; late++) {
		for (int early = 0; points->parts[late].known && early < late; early++) {
			double distance = points->parts[late].when - points->parts[early].when,
			       slope;
			int near;

			if (!points->parts[early].known || distance < TREND_DISTANCE)
				continue;
			slope = (double)(points->parts[late].least - points->parts[early].least) /
				distance;
			near = support(points, early, slope);
			if (near > best) {
				best = near;
				*growth = slope;
			}
		}
	}
	return best >= TREND_POINTS;
}
