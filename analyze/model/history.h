/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A process's running totals over time, in a fixed amount of memory: its counts of requests, which
 * every level of detail records, and how long it has waited for a CPU.
 */
#pragma once

#include "analyze/model/carrier.h"

#define HISTORY_POINTS 64

/* The moments at which a total had risen. When they run out, every other one is dropped. */
struct total_history {
	struct history_point {
		int64_t time;
		uint64_t total;
	} points[HISTORY_POINTS];
	unsigned int count;
	uint64_t seen; /* the last point is always the latest of these */
	unsigned int thinnings;
};

struct process_history {
	struct total_history sends;
	struct total_history completions;
	struct total_history queued; /* for a CPU, in ns */
	struct total_history held; /* the part of that in which none of its threads ran */
	uint64_t last_running; /* these two are as recorded, and fall when a thread ends */
	uint64_t last_queued;
};

/* Before the first event. */
void history_attach(struct model *model);
/* It does nothing unless the history is attached. */
carry_function history_carry;

/* Never NULL. */
const struct process_history *process_history(const struct process *process);

struct total_rise {
	double least;
	double most;
};

/* How far a total of nanoseconds rose between two times, up to its last point. */
struct total_rise history_rise(const struct total_history *history, int64_t begin, int64_t end);
