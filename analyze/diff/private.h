/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The steps of run_diff_make(), in their order. Each notes a lack of memory in the diff. */
#pragma once

#include "analyze/diff/diff.h"

void match_processes(struct run_diff *diff);
void compare_figures(struct run_diff *diff);
void compare_calls(struct run_diff *diff);
void fold_changes(struct run_diff *diff);

/* Adds a copy of `change`, about `whose` unless that is NULL. */
void change_add(struct run_diff *diff, const struct counterparts *whose,
		const struct run_change *change);
void run_diff_note(struct run_diff *diff, struct phrase note);

/* How many times the smaller figure the larger one is. */
static inline double factor_between(double one, double other)
{
	return MAX(one, other) / MAX(MIN(one, other), 1e-9);
}
