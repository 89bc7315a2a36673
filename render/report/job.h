/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The job as every form of the report shows it: each rank's time, and who waited for whom. */
#pragma once

#include "analyze/stats/stats.h"

struct job_rank {
	const struct rank_time *time;
	const struct wait_pair *longest_wait; /* direct; NULL if it waited for no one */
};

/* Both lists hold only what the filter selects, and are empty unless two processes are peers. */
struct job_view {
	ARRAY(struct job_rank) ranks; /* the one that caused most waiting first */
	ARRAY(const struct wait_pair *) waits; /* the longest first */
};

/* Returns 0, or -1 when out of memory. Clear it either way. */
int job_view_make(struct job_view *view, const struct stats *stats);
void job_view_clear(struct job_view *view);
