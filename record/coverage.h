/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which processes should be in the trace, and which of them are. Zeroed memory has none. */
#pragma once

#include "record/watch.h"
#include "util/process.h"

#define VERBS_LIBRARY "/libibverbs.so"
#define VERBS_DEVICE_FILE "/dev/infiniband/uverbs"

enum coverage_state {
	COVERAGE_RECORDED,
	COVERAGE_NO_TRACER, /* it has not loaded the core */
	COVERAGE_NO_DEVICE, /* the core has not loaded lttng-ust */
	COVERAGE_NO_BUFFERS, /* the daemon has given it none */
	COVERAGE_NO_ROOM, /* for its buffers */
	COVERAGE_MISSED, /* it had a device open while nothing recorded it */
};

struct covered {
	struct process_info info;
	enum coverage_state state;
	bool expected; /* process_begin has been written */
};

struct coverage {
	ARRAY(struct covered) processes;
	process_list unregistered; /* had a device open at the last search, and were not known */
	bool saw_libibverbs; /* in a process of the command */
};

/* Finds or adds a process. NULL when out of memory. The next call moves the result. */
struct covered *coverage_get(struct coverage *coverage, pid_t pid);

/* How far a running process has come towards being recorded, by what it has mapped. */
enum coverage_state coverage_examine(pid_t pid);

/* Whether LTTng has made a process's own trace in the folder. */
bool coverage_has_trace(const char *folder, pid_t pid);

size_t coverage_recorded(const struct coverage *coverage);

/* Prints what is wrong with each process that is not recorded. */
void coverage_tell(const struct coverage *coverage);

void coverage_free(struct coverage *coverage);
