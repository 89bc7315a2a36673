/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The LTTng sessions of one recording.
 *
 * A process that is killed while it writes an event leaves a packet that LTTng cannot finish, and
 * that blocks the buffer for all who share it. So each recorded process gets buffers of its own,
 * and the helpers have a session apart. LTTng has two ways to do that, and each version allows one:
 *
 * - Up to 2.14, per-process buffers, which go away with their process, blocked or not. A session
 *   has one size of buffer, and one timer for the metadata, so there may be several. They share one
 *   folder.
 * - From 2.15 on, each process gets a session with per-user buffers, which LTTng unblocks itself,
 *   and a subfolder. Per-process buffers will not do: 2.16 writes their metadata only at the end.
 *
 * Three kinds of recording have a single session with shared buffers instead. A ring must keep the
 * events of a process that has died. For a whole host or a live view, LTTng would give buffers to
 * every program that it knows, without bound. stall.h deals with a blocked buffer there.
 */
#pragma once

#include "record/session.h"
#include "util/array.h"

struct process_session {
	struct session session;
	char folder[PATH_MAX + 32];
	unsigned int size, processes;
	uint64_t usable_at;
};

struct sessions {
	struct session main; /* the helpers' or the only one; the caller sets it up */
	ARRAY(struct process_session *) others;
	struct machine machine;
	unsigned int ranks; /* of the job, each with a recording like this; 1 outside a job */
	unsigned int added; /* processes, ever */
	struct {
		struct buffer_shape plan[CHANNELS];
		unsigned int limit, processes;
	} sizes[BUFFER_SIZES];
};

/* Chooses the kind and the buffers of `main`. 0 or -1. */
int sessions_plan(struct sessions *sessions, unsigned int sharers, struct error *error);

/* `main` must have been created. 0 or -1. */
int sessions_start(struct sessions *sessions, struct error *error);

/* Sets `chosen` to the session that tracks the process, or NULL if there is no room. 0 or -1. */
int sessions_add(struct sessions *sessions, pid_t pid, struct session **chosen,
		 struct error *error);

/* Frees its place, but it stays tracked until session_untrack(). `status` is wait()'s. */
void sessions_remove(struct sessions *sessions, const struct session *session, int status);

/* Tracks or untracks a helper in each session that is in use and has per-user buffers. 0 or -1. */
int sessions_share(struct sessions *sessions, pid_t pid, bool tracked, struct error *error);

/* Whether the trace has a folder named after each process, which we can see. */
bool sessions_name_processes(const struct sessions *sessions);

void sessions_dump_state(struct sessions *sessions);

/* As session_stop(), for all but `main`. */
int sessions_stop_processes(struct sessions *sessions, bool *lost, void (*busy)(void),
			    struct error *error);

void sessions_destroy(struct sessions *sessions);
