/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The parts of one recording, inside the worker: how they are set up and taken down. */
#pragma once

#include "record/alerts.h"
#include "record/coverage.h"
#include "record/daemon.h"
#include "record/folder.h"
#include "record/helpers.h"
#include "record/relay.h"
#include "record/sessions.h"
#include "record/stall.h"
#include "record/watch.h"
#include "record/worker.h"

/* No control event or entry of a dump is larger. */
#define CONTROL_EVENT_BYTES 256

struct recording {
	const struct recorder_options *options;
	struct folder folder;
	struct relay relay;
	struct sessions sessions;
	struct helpers helpers;
	struct process_watch watch;
	struct coverage coverage;
	struct registration_server *registrations; /* only for a command */
	struct triggers *alerts; /* only for a ring or a whole host */
	bool uses_daemon;

	/* The trace depends on these programs. One that is unused or unseen has PID 0. */
	struct process_info daemon, consumer, others[3];
	enum daemon_health health;
	stall_list stalls;
	unsigned int renewals;
	char renewed_folder[PATH_MAX + 32];
};

/*
 * Fills in what `ready` tells the starter, and calls `busy` whenever the daemon has answered. Call
 * recording_close() whether it fails or not.
 */
int recording_open(struct recording *recording, const struct recorder_options *options,
		   struct worker_reply *ready, void (*busy)(void), struct error *error);

/* Fails if one of the programs that write the trace has ended. */
int recording_check(struct recording *recording, struct error *error);

/* Whether a buffer that processes share has been blocked since the last call. See stall.h. */
bool recording_is_stalled(struct recording *recording);

/* Goes on in a new session with empty buffers, and in a subfolder unless it is a ring. 0 or -1. */
int recording_renew(struct recording *recording, bool *lost, struct error *error);

/* Opens `alerts` for these kinds, a mask, in place of any before. 0 or -1. */
int recording_listen(struct recording *recording, unsigned int kinds, struct error *error);

/* Ends all that still adds to the trace, short of the sessions and the helpers. */
void recording_quiesce(struct recording *recording);

void recording_close(struct recording *recording);
