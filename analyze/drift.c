// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/drift.h"

#include <sys/param.h>

/* Facts that are closer in time say more about a clock's jitter than about its drift. */
#define LEAST_DISTANCE 0.125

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
