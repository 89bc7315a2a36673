/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Counting. Each thread has rows of its own, so a sample takes no lock and no atomic instruction.
 * A thread that ends leaves its rows to the next, so memory follows the most threads at one time.
 */
#pragma once

#include <pthread.h>

#include "format/profile/file.h"
#include "format/profile/rows.h"
#include "trace/profile/timer.h"

#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

/* Never freed. */
struct thread_rows {
	int depth; /* of control calls; only the outermost is the program's */
	uint64_t poll_batch_ns, wr_batch_ns;
	uint64_t poll_ended; /* the stamp of this thread's latest poll, or 0 */
	_Atomic uint64_t *received; /* the stamp of the latest message that this thread polled */
	_Atomic uint64_t received_on_unknown_qp;
	struct profile_row *rows[ROW_COUNT]; /* set under the lock */

	/* libibprof's intervals: when each began, and whether this thread has ever begun it. */
	_Atomic uint64_t interval_start[OWN_ROWS];
	bool interval_used[OWN_ROWS];

	struct thread_rows *next;
	bool in_use;
};

/*
 * Not __thread: this library may come in by dlopen(), which rules out initial-exec TLS, and the
 * general kind is slow for good once any library with TLS has been opened.
 */
extern HIDDEN pthread_key_t thread_key;

/*
 * Returns false if the process has no thread key left; nothing else here may then be called. The
 * first `warm_up` samples of each call or own stage are counted but not timed.
 */
bool figures_start(uint64_t warm_up);
void figures_forked(void);

struct thread_rows *figures_new_thread(void);
void figures_add_first(struct thread_rows *thread, int id, uint64_t ns, uint64_t now,
		       uint64_t failed);

/* NULL when this call cannot be profiled. Once it has returned a thread, the timer is ready. */
static ALWAYS_INLINE struct thread_rows *figures_thread(void)
{
	struct thread_rows *thread = pthread_getspecific(thread_key);

	return likely(thread) ? thread : figures_new_thread();
}

static ALWAYS_INLINE void row_add(struct profile_row *row, uint64_t ns, uint64_t now,
				  uint64_t failed)
{
	uint32_t bucket = histogram_bucket(ns);

	if (unlikely(ns < LOAD(row->min_ns)))
		STORE(row->min_ns, ns);
	if (unlikely(ns > LOAD(row->max_ns)))
		STORE(row->max_ns, ns);
	if (unlikely(failed))
		STORE(row->failed, LOAD(row->failed) + failed);
	STORE(row->total_ns, LOAD(row->total_ns) + ns);
	STORE(row->last_ticks, now);
	STORE(row->buckets[bucket], LOAD(row->buckets[bucket]) + 1);
}

/* Counts a sample that ended at the timer's reading `now`. Keeps errno. */
static ALWAYS_INLINE void figures_add(struct thread_rows *thread, int id, uint64_t ns, uint64_t now,
				      uint64_t failed)
{
	struct profile_row *row = thread->rows[id];

	if (likely(row))
		row_add(row, ns, now, failed);
	else
		figures_add_first(thread, id, ns, now, failed);
}

/* The first of all threads, in use or not. The list may be walked without the lock. */
struct thread_rows *figures_threads(void);

struct row_totals {
	uint64_t count, timed, failed;
	uint64_t total_ns, min_ns, max_ns;
};

/* Under the lock: adds what all threads counted in a row since it was last asked. */
void figures_take(int id, struct row_totals *totals);
