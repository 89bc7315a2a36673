/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One LTTng recording, from its daemon to its last byte.
 *
 * The work is done by a process of its own, outside the caller's process group. So the caller never
 * blocks on LTTng, and the recording is ended and cleaned up even if the caller is killed. That
 * process prints its own messages. Start a recorder before any thread, and use it from one.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/error.h"

enum recorder_scope {
	RECORD_COMMAND, /* whatever runs with the environment of recorder_export() */
	RECORD_PIDS,
	RECORD_ALL,
};

enum recorder_detail {
	DETAIL_FULL,
	DETAIL_PACKED,
	DETAIL_CONTROL,
};

#define RECORDER_DEFAULT_SNAPSHOTS 5

/* Zero is the default of each member. */
struct recorder_options {
	enum recorder_scope scope;
	const pid_t *pids;
	size_t pid_count;
	enum recorder_detail detail;

	/* Where the trace goes: a new folder, a relay daemon, or one of our own on loopback. */
	const char *output;
	const char *url;
	bool own_relay;
	/* How often a relay daemon's viewers get new events; a second by default. */
	unsigned int live_ms;

	uint64_t buffer_bytes; /* over all CPUs */
	uint64_t read_ns; /* 0 to choose by the buffers' size */
	uint64_t metadata_s; /* 0 to choose by the number of processes */
	bool ring; /* a flight recorder, of buffer_bytes */
	unsigned int max_snapshots; /* an hour */
	uint64_t stall_ns; /* a snapshot once traffic has stood still so long while a process waits
			    */

	uint64_t duration_ns;
	uint64_t counters_ns;
	bool routes; /* the counters of switches along the connections too */
	bool shm;
	bool check_buffers;
	bool quiet; /* print nothing but failures */
};

struct recorder_info {
	char session[128];
	size_t processes; /* that were being recorded when it began */
	char folder[PATH_MAX]; /* empty with a relay daemon */
	/* With own_relay: net://127.0.0.1:PORT/host/HOST/SESSION, as babeltrace2 takes it. */
	char live_url[512];
};

struct recorder;

/* Returns once events are being recorded, or NULL with nothing left behind. */
struct recorder *recorder_start(const struct recorder_options *options, struct error *error);

const struct recorder_info *recorder_info(const struct recorder *recorder);

/* Sets the variables and limits under which this process's next program is recorded. 0 or -1. */
int recorder_export(const struct recorder *recorder, struct error *error);

/* Readable once the recording is ending by itself: its time is up, or its PIDs are gone. */
int recorder_fd(const struct recorder *recorder);

void recorder_snapshot(struct recorder *recorder);

/* The command is being ended from outside by this signal. Never blocks. */
void recorder_signalled(struct recorder *recorder, int signal);

/*
 * Ends the recording, waits until the trace is whole, and frees the recorder. `command_status` is
 * wait()'s for the command, or -1 if none has ended. Returns -1 if the trace could not be finished.
 */
int recorder_finish(struct recorder *recorder, int command_status, struct error *error);
