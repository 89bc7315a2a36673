/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The core's lock, and lttng-ust's life in the process: loading, fork() and exit().
 *
 * This is the order of all locks in the tracer and the profiler. A thread that holds one may take
 * only those further down.
 *
 * 1. The set-up flag, lifecycle_begin_setup(). Its holder loads libraries, and so takes the dynamic
 *    linker's lock. A constructor that opens a device takes the two in the other order, which is
 *    why the wait for the flag has a time limit.
 * 2. lttng-ust's locks. They are held across fork(), and taken to register probes. A thread's first
 *    event takes one too, so a thread calls lifecycle_join_tracer() before it takes the core's lock
 *    to write events. The probe that lttng-ust calls under them takes no lock.
 * 3. The fork lock, which lets one fork() at a time through our handlers.
 * 4. The core's lock. Its holder never loads a library or registers a probe.
 * 5. The profiler's lock (trace/profile/lock.h), which a state dump may take through the
 *    interceptor. Only the profiler's start holds it while taking the core's, and until then there
 *    is no interceptor.
 * 6. The profiler's spin lock in each QP, and the lock inside elf_write().
 *
 * A ring's lock (ring.h) stands apart. It is taken with none of 2 to 6 held, and its holder only
 * writes an event, which may be its thread's first. Other threads wait for it with a time limit.
 *
 * The lock of buffer_check.c is taken on the data path, and its holder too only writes an event.
 * The core's lock is held around dl_iterate_phdr(), whose lock is not the one that constructors run
 * under.
 *
 * Neither the core's lock nor the profiler's is held across fork(). The child makes new ones.
 */
#pragma once

#include "trace/core/providers.h"

/*
 * Protects the registry, the pool and the arming. Its holder cannot be cancelled, and has all
 * signals blocked, because a signal handler may call verbs or exit().
 */
void core_lock(void);
void core_unlock(void);
/* For a hook that a library may call while we are calling it. */
bool core_lock_is_mine(void);

/* core_lock() waits a limited time for a fork() to end. This waits however long it takes. */
void core_lock_for_monitor(void);

/* With signals blocked and cancellation off. Gives up soon, and returns whether it has the lock. */
bool core_lock_at_exit(void);

/*
 * Call this first to write events under the lock: a thread's first takes a lock of lttng-ust's.
 * Returns false when out of memory, and then the thread must write none.
 */
bool lifecycle_join_tracer(void);

/*
 * A child may call verbs in a fork handler that comes before ours. This then does our handler's
 * work first. core_lock() calls it too.
 */
void lifecycle_notice_child(void);

/* Counts fork()s, so that what was inherited can be told from what is this process's own. */
extern _Atomic(unsigned int) lifecycle_generation;

/*
 * Brackets the loading of a trace library, one thread at a time and without the core's lock. In a
 * child, the first to begin restarts the tracer. Returns false if there must be no tracing.
 */
bool lifecycle_begin_setup(void);
void lifecycle_end_setup(void);

/* During set-up: just before a trace library is loaded, then to start it, and once it has. */
bool lifecycle_prepare_tracer(void);
bool lifecycle_start_tracer(const struct sink *sink);
void lifecycle_add_sink(struct provider *provider, const struct sink *sink);

/* At exit: waits, a second at most in all, until no other thread is in the middle of an event. */
void lifecycle_await_writers(void);
