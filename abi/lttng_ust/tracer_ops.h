/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How the core, which links to libc alone, starts, forks and ends lttng-ust. Every trace library
 * has these operations. lttng-ust is one for the process, so the core uses only one library's,
 * except where it says otherwise.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct tracer_host {
	/* The process is exiting, and lttng-ust's own destructors have not yet run. */
	void (*exiting)(void);
	/* False once the program has closed descriptors that it did not open. Takes no lock. */
	bool (*descriptors_intact)(void);
	/* As in threads.h and headroom.h. */
	int (*start_thread)(pthread_t *thread, void *(*function)(void *), void *argument);
	bool (*room_for_buffer)(size_t size);
};

struct tracer_ops {
	/*
	 * Starts lttng-ust, unless the process had it already. Call it for each trace library,
	 * after dlopen() has returned. Returns false if that library must not be used. With
	 * `foreign`, the program links to lttng-ust itself, which is then left as it is.
	 */
	bool (*start)(const struct tracer_host *host, bool foreign);
	/*
	 * Makes the calling thread known to it, after which writing an event takes no lock and no
	 * memory. Returns false when out of memory.
	 */
	bool (*join)(void);
	/* Whether it has; false if that is not known. This allocates nothing. */
	bool (*has_joined)(void);
	/* Around fork(), with all signals blocked. Locking fails in the middle of an event. */
	bool (*lock)(void);
	void (*unlock)(bool in_child);
	/* Gives a child of fork() a tracer of its own, closing the parent's descriptors. */
	bool (*restart)(void);
	/* At exit: keeps its destructors from running. */
	void (*abandon)(void);
	/* At exit, for each library: waits until other threads have finished their events. */
	void (*await_writers)(uint64_t deadline_ns);
};
