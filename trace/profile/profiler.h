/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The profiler's start, and what it was set up to do. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "util/macros.h"

enum {
	PROFILER_STARTED = 1,
	PROFILER_COUNTS_VERBS = 2,
	PROFILER_COUNTS_OWN = 4,
	PROFILER_PRINTS = 8, /* libibprof's table; under `ibvtrace profile` the command prints */
};

extern atomic_int profiler_state;

/* Returns the state, which is 0 for a call made by the start itself. */
int profiler_start(void);

/* Another library's constructor may call us before ours has run. */
static inline bool profiler_does(int job)
{
	/* Pairs with profiler_start(). */
	int state = atomic_load_explicit(&profiler_state, memory_order_acquire);

	return (likely(state) ? state : profiler_start()) & job;
}
