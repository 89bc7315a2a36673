/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The parts of one recording, inside the worker: how they are set up and taken down. */
#pragma once

#include "cli/recording/alerts.h"
#include "cli/recording/folder.h"
#include "cli/recording/helpers.h"
#include "cli/recording/relay.h"
#include "cli/recording/session.h"
#include "cli/recording/watch.h"
#include "cli/recording/worker.h"

/* No control event or entry of a dump is larger. */
#define CONTROL_EVENT_BYTES 256

struct recording {
	const struct recorder_options *options;
	struct folder folder;
	struct relay relay;
	struct session session;
	struct helpers helpers;
	struct watch watch;
	struct gate *gate; /* only for a command */
	struct alerts *alerts; /* only for a ring or a whole host */
	bool uses_daemon;
};

/* Fills in what `ready` tells the starter. Call recording_close() whether it fails or not. */
int recording_open(struct recording *recording, const struct recorder_options *options,
		   struct worker_reply *ready, struct error *error);

/* Records one more process, unless it has ended. 0 or -1. */
int recording_add(struct recording *recording, pid_t pid, pid_t own_pid, struct error *error);

/* Ends all that still adds to the trace, short of the session. */
void recording_quiesce(struct recording *recording);

void recording_close(struct recording *recording);
