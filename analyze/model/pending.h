/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The calls of a process that were seen to be in progress, and not seen to return. */
#pragma once

#include "analyze/event.h"

struct device;
struct process;
struct qp;

struct pending_call {
	struct ev_call_pending call; /* the latest word of it */
	const struct device *device;
	int64_t began; /* which may be before the recording */
	int64_t last_seen;
};

/*
 * For how long the call is known to have lasted when its process or the recording ended. Returns -1
 * if it has likely returned, and only that event is missing.
 */
int64_t pending_call_lasted(const struct process *process, const struct pending_call *pending);

/* For the model. */
void pending_take(struct device *device, const struct event *event);
