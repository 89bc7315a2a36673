/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the recorder tells its user. */
#pragma once

#include "analyze/reader/completeness.h"
#include "record/recording.h"

struct recording_summary {
	struct completeness completeness;
	bool was_checked;
	bool daemon_saw_loss;
	unsigned int snapshots, failed_snapshots;
	uint64_t refused_snapshots;
	size_t failed_processes;
	bool was_late; /* for a process that asked to be recorded */
	bool disk_was_full;
	bool warned_of_dump;
};

void summary_snapshot(const struct recording *recording, const char *name, const char *reason);

/* Warns, once, if a ring is too small for a process's state. */
void summary_dump(struct recording_summary *summary, const struct recording *recording, pid_t pid,
		  uint32_t objects);

/* Tells of a blocked buffer, and whether the recording goes on in new ones. */
void summary_stall(const struct recording *recording, bool renews);

/* Reads what the finished trace says of itself, if it is on this host. */
void summary_check_trace(struct recording_summary *summary, const struct recording *recording);

/* Returns -1 if the trace has lacked room. */
int summary_check_disk(const struct recording_summary *summary, const struct recording *recording,
		       struct error *error);

/* Returns -1 if the trace is not what it should have been. */
int summary_end(const struct recording_summary *summary, const struct recording *recording,
		struct error *error);
