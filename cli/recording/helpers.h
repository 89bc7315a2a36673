/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The programs that add ibv_host:* events to a recording. */
#pragma once

#include "cli/recording/session.h"
#include "cli/sampler/control.h"

/* Zeroed memory is a set with none running. */
struct helpers {
	pid_t witness;
	int witness_socket;
	struct sampler sampler;
};

/* The session must have been started. Returns once its buffers exist. 0 or -1. */
int helpers_start(struct helpers *helpers, struct session *session, struct error *error);

/* Records process_end. Returns whether the witness has taken it. */
bool helpers_process_ended(struct helpers *helpers, pid_t own_pid, int status);

/* Before a snapshot: waits until every process_end so far, and a new sample, are written. */
int helpers_catch_up(struct helpers *helpers, struct error *error);

/*
 * No event can be read without the metadata, which LTTng writes only when a program of the same
 * user ends or the session stops. So this runs one. A timer on the metadata channel would do the
 * same, but with it a full disk deadlocks the daemons of lttng-tools 2.13.
 */
void helpers_flush_metadata(struct session *session);

/* Returns once they have written their last events. */
void helpers_stop(struct helpers *helpers);
