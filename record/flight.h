/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Decides when a flight recorder (--ring) dumps the programs' state and when it writes a snapshot.
 * The caller gives it the time and what has happened, and does what flight_next() says.
 *
 * A failure makes a snapshot wanted. Each snapshot follows a dump, so that it describes objects
 * whose creation the ring has overwritten. There is also a dump whenever control events have filled
 * half of their ring.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "record/alerts.h"

/* Each has a quota of its own. Where several come together, the first here names the snapshot. */
enum flight_cause {
	CAUSE_ERROR, /* an error completion or a fatal event */
	CAUSE_EXIT, /* a crash or a failing exit */
	CAUSE_ENDED, /* the job was ended from outside */
	CAUSE_STALL, /* traffic has stopped while a process waits */
	CAUSE_REQUEST, /* never refused */
	CAUSE_FLUSH, /* a QP failed with flushes only, and the program had not closed it */
	CAUSE_CONNECT, /* rdma_cm could not connect, which many programs simply try again */
	FLIGHT_CAUSES
};

#define FLIGHT_NEVER UINT64_MAX

/*
 * Allows `size` snapshots, and refills in an hour. They come a second apart, then two, then four.
 */
struct quota {
	unsigned int size;
	uint64_t full_at;
	uint64_t next_at;
};

/*
 * The end of a QP, or with `qp` 0 of a process whose status is not known. It is a failure unless
 * the program intended it, by moving the QP to the error state or by calling exit(). The alert that
 * says so may reach us later, so the end is pending for a while.
 */
struct observed_end {
	pid_t pid;
	uint32_t qp;
	uint64_t seen_at;
};

struct flight_policy {
	struct quota quotas[FLIGHT_CAUSES];
	char reasons[FLIGHT_CAUSES][128]; /* not empty while a snapshot is wanted */
	uint64_t refused;
	uint64_t aftermath_ends;
	uint64_t ending_until; /* the job is being ended from outside */

	bool churned;
	uint64_t dumped_at;
	bool asking; /* for a dump, since the last step */
	size_t awaited_dumps;
	bool snapshot_follows;

	struct observed_end intended[4096], pending[256];
	size_t intended_count, pending_count;
};

void flight_init(struct flight_policy *flight, unsigned int max_snapshots);

/* Only alerts from recorded processes. */
void flight_alert(struct flight_policy *flight, const struct alert *alert, uint64_t now);

/* `status` is wait()'s, or -1. PID 0 is the command. */
void flight_process_ended(struct flight_policy *flight, pid_t pid, int status, uint64_t now);

/*
 * Call these before flight_process_ended(). They want one snapshot if the job is being ended from
 * outside, and the kills and exits that follow from that want none. `still` is whether the traffic
 * of some process has stood still, as it does in a hang.
 */
void flight_job_signal(struct flight_policy *flight, int signal, bool still, uint64_t now);
void flight_process_ending(struct flight_policy *flight, pid_t pid, int status, bool still,
			   uint64_t now);

/* Whether flight_process_ended() takes this status for a failure. */
bool flight_is_failure(int status);

void flight_want(struct flight_policy *flight, enum flight_cause cause, const char *reason,
		 uint64_t now);

/* Whether a snapshot is wanted, or may be once a pending end has been decided. */
bool flight_is_busy(const struct flight_policy *flight);

struct flight_step {
	enum {
		FLIGHT_WAIT, /* until `until`, or the next alert */
		FLIGHT_DUMP,
		FLIGHT_SNAPSHOT,
	} action;
	uint64_t until;
	enum flight_cause cause;
	char reason[128];
};

/* `processes` are running. When the recording is `ending`, nothing is put off for later. */
struct flight_step flight_next(struct flight_policy *flight, size_t processes, bool ending,
			       uint64_t now);
