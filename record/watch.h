/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The recorded processes that are still running.
 *
 * A call to the LTTng daemon can block for many seconds, and a process's status can be read only
 * until its parent reaps it. So a thread of the watch's own notes each end as it happens. All the
 * functions here are for one other thread, which alone adds and removes processes.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/standstill.h"
#include "util/array.h"
#include "util/error.h"

/* What a process has mapped once it can be traced. */
#define CORE_LIBRARY "/libibvtrace-core"
/* The core loads this one when a device is opened. */
#define UST_LIBRARY "/liblttng-ust.so"

struct watched {
	pid_t pid;
	pid_t own_pid; /* as its events have it */
	uint32_t pid_ns;
	int pidfd; /* readable once it has ended; -1 before Linux 5.3 */
	uint64_t start_ticks;

	/* For the caller's use. */
	struct session *session; /* the one that tracks it */
	struct standstill still;
	struct {
		uint64_t digest, since; /* of the latest look at its threads */
		uint64_t written; /* the digest of the last look that is in the trace */
		uint64_t again_at; /* when that is repeated, ever more rarely */
		bool written_stopped;
		uint64_t cpu_nodes; /* in its latest placement */
	} look;
	uint64_t cpu_ms; /* the sum of the times in its latest process_cpu */
	bool owes_tally, owes_dump; /* it was asked for a dump, which follows a tally */
	bool by_path; /* the address at which it first registered */

	/* Under the lock. */
	int status; /* wait()'s, or -1 if not known */
	uint64_t ended_ns; /* 0 while it runs */
};

struct process_watch {
	ARRAY(struct watched) processes;
	size_t ever; /* with those that have ended */
	int fd; /* readable when watch_take_ended() may have something */

	/* Called at once, on either thread. */
	void (*on_end)(void *argument, const struct watched *process);
	void *argument;

	int epoll, wake;
	atomic_bool must_poll; /* some process's end will not show in `epoll` */
	atomic_bool stopping;
	bool has_thread;
	pthread_t thread;
	pthread_mutex_t lock;
};

int watch_init(struct process_watch *watch,
	       void (*on_end)(void *argument, const struct watched *process), void *argument,
	       struct error *error);

/* Ends the thread. The processes can still be read. */
void watch_stop(struct process_watch *watch);
void watch_free(struct process_watch *watch);

/* Returns NULL unless the process is new, and running. The next add or take moves the result. */
struct watched *watch_add(struct process_watch *watch, pid_t pid, pid_t own_pid);

struct watched *watch_find(const struct process_watch *watch, pid_t pid);
bool watch_has(const struct process_watch *watch, pid_t own_pid);

/*
 * Adds the traced process whose own PID is `hint`. With 0, or if that PID is not the same in our
 * namespace, it adds every traced process.
 */
void watch_discover(struct process_watch *watch, pid_t hint);

/* Takes out one process that has ended, if any. */
bool watch_take_ended(struct process_watch *watch, struct watched *ended);
