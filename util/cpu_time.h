/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Measures a process's CPU time alike from inside and from outside. Fit for a traced program: no
 * heap, no lock, and little stack.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Running totals. The first two are of its live threads, the tracer's apart. */
struct cpu_time {
	uint64_t running_ns;
	uint64_t queued_ns; /* able to run, but with no CPU */
	uint64_t ended_ns; /* for which the threads that have ended ran */
};

/* `pid` is 0 for this process. Returns false if /proc does not tell. It may change errno. */
bool cpu_time_read(pid_t pid, struct cpu_time *time);

/* By its name. It holds for no main thread, as a program may have any name. */
bool thread_is_tracers(const char *name);
