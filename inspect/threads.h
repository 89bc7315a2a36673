/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the threads of a process are doing, from /proc. The recorder too looks from outside,
 * because the tracer's own thread stops with the process, and must not take its descriptors.
 */
#pragma once

#include <sys/types.h>

#include "format/events/events.h"

#define THREADS_SHOWN 16

/* The caller fills in which process the events are about, and `unchanged_ns`. */
struct threads_look {
	struct ev_process_state process;
	struct ev_thread_state threads[THREADS_SHOWN];
	uint64_t digest; /* of all the above; never 0 */
};

/* Returns false if the process has ended. */
bool threads_look(pid_t pid, struct threads_look *look);

/* The thread's `process` and `process_ns` are 0. */
typedef void thread_visitor(void *data, const struct ev_thread_state *thread);

/* Visits the program's own live threads. Only the first `with_waits` have a `waits_in`. */
void threads_visit(pid_t pid, size_t with_waits, thread_visitor *visit, void *data);

/* How often the thread has left its CPU, which it does once for each sleep. */
uint64_t thread_switches(pid_t pid, pid_t tid);
