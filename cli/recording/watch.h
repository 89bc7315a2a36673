/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The recorded processes that are still running. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/error.h"

/* What a process has mapped once it can be traced. */
#define CORE_LIBRARY "/libibvtrace-core"

struct watched {
	pid_t pid;
	pid_t own_pid; /* as its events have it */
	uint64_t start_ticks;
	int pidfd; /* -1 where Linux has none */
};

struct watch {
	struct watched *processes;
	size_t count;
	size_t ever; /* with those that have ended */
	int fd; /* readable when one has ended */
	bool must_poll; /* some process's end will not show there */
};

int watch_init(struct watch *watch, struct error *error);
void watch_free(struct watch *watch);

/* Returns whether the process is new, and running. */
bool watch_add(struct watch *watch, pid_t pid, pid_t own_pid);

/* Adds the traced process that calls itself `hint`. If need be, or with 0, it adds all there are.
 */
void watch_discover(struct watch *watch, pid_t hint);

bool watch_has(const struct watch *watch, pid_t own_pid);

/* Takes out one process that has ended, if any. Its status is wait()'s, or -1 if not known. */
bool watch_take_ended(struct watch *watch, struct watched *ended, int *status);
