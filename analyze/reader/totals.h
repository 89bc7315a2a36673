/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sums of a reader's totals. */
#pragma once

#include "analyze/reader/reader.h"

static inline void totals_count_gap(struct reader_totals *totals, const struct event_gap *gap)
{
	*(gap->cause == GAP_MISSING ? &totals->missing : &totals->lost) += gap->count;
	totals->causes |= 1U << gap->cause;
	totals->lost_is_lower_bound |= gap->lower_bound;
}

/* Leaves the times and `covered` alone. */
static inline void totals_add(struct reader_totals *totals, const struct reader_totals *more)
{
	totals->events += more->events;
	for (int type = 0; type < EV_TYPES; type++)
		totals->by_type[type] += more->by_type[type];
	totals->lost += more->lost;
	totals->missing += more->missing;
	totals->causes |= more->causes;
	totals->lost_is_lower_bound |= more->lost_is_lower_bound;
}
