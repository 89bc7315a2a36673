/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The worker's state, which its loop shares with worker_alerts.c. */
#pragma once

#include "record/flight.h"
#include "record/recording.h"
#include "record/summary.h"

struct worker {
	struct recording recording;
	struct flight_policy flight;
	struct recording_summary summary;
	bool finishing; /* the starter has no more to say */
	int command_status;

	/* Processes that ended lately, whose alerts still count. */
	pid_t ended[256];
	size_t ended_count;
	size_t ends_unseen; /* written by the event writer, with no alert yet */

	ARRAY(struct watched) still_tracked; /* though they have ended */
	uint64_t review_at, look_at, cpu_at;
	bool may_be_stalled; /* a process has ended, perhaps while it wrote an event */

	/* The metadata is written a second after a process has come, and then ever more rarely. */
	uint64_t metadata_at, metadata_gap;
	size_t metadata_processes;

	bool failed;
	struct error error;
};

void worker_take_alerts(struct worker *worker, bool hung_up);
void worker_want_snapshot_if_stalled(struct worker *worker, uint64_t length);

/* Does what the flight recorder has due, and returns when it next has something. */
uint64_t worker_do_due_snapshots(struct worker *worker, bool ending);
