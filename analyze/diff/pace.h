/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How fast a process worked, and how much of that may be chance. pace.c explains the reasoning. */
#pragma once

#include "analyze/model/history.h"
#include "analyze/model/jobs.h"
#include "analyze/stats/stats.h"

enum pace_source {
	PACE_BY_REQUESTS,
	PACE_BY_COUNTS, /* of the progress events: rougher, but whole at any level and after losses
			 */
	PACE_SOURCES,
};

/* So many requests took `span` ns. Those of several processes add up. Zeroed memory is unknown. */
struct run_pace {
	double requests;
	double span;
	/* What `span` might have been on an idle machine, in another run of the same. */
	double shortest;
	double longest;
};

/* How unevenly a run's traffic flowed, in shares of its time. */
struct unevenness {
	double edges; /* by which its start and its end were slower than the rest */
	double chance; /* twice the standard error of its length */
	double gaps; /* in stretches that were far slower than its fast ones */
};

/* How long a job's processes kept it waiting for a CPU, at most, as a share of its time. */
struct contention {
	bool known;
	double share;
};

/* Here and below, the statistics must be of the whole trace, with no filter. */
struct unevenness unevenness_of(const struct series *series);
struct contention contention_of(const struct model_job *job, const struct stats *stats);

/* Without `sends`, the pace is that of its receives. */
struct run_pace pace_by_requests(const struct stats *stats, const struct process *process,
				 bool sends, struct contention contention,
				 const struct unevenness *unevenness);
struct run_pace pace_by_counts(const struct process *process, bool sends,
			       struct contention contention);
