// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/profile/figures.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "trace/profile/lock.h"
#include "trace/profile/own.h"
#include "trace/profile/store.h"

pthread_key_t thread_key;

static _Atomic(struct thread_rows *) threads;
static uint64_t warm_up_samples;

static struct {
	uint64_t warmed; /* the call's, in its first row */
	uint64_t untimed;
	struct row_totals taken;
} history[ROW_COUNT];

static void retire_thread(void *thread)
{
	if (!profiler_lock())
		return;
	((struct thread_rows *)thread)->in_use = false;
	profiler_unlock();
}

bool figures_start(uint64_t warm_up)
{
	warm_up_samples = warm_up;
	return !pthread_key_create(&thread_key, retire_thread);
}

struct thread_rows *figures_threads(void)
{
	/* Pairs with vacant_thread(). */
	return atomic_load_explicit(&threads, memory_order_acquire);
}

static struct thread_rows *vacant_thread(void)
{
	struct thread_rows *thread;

	for (thread = figures_threads(); thread; thread = thread->next)
		if (!thread->in_use)
			return thread;
	thread = mmap(NULL, sizeof(*thread), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		      -1, 0);
	if (thread == MAP_FAILED)
		return NULL;
	thread->next = figures_threads();
	atomic_store_explicit(&threads, thread, memory_order_release);
	return thread;
}

COLD struct thread_rows *figures_new_thread(void)
{
	struct thread_rows *thread;

	if (!profiler_lock())
		return NULL;
	if (!timer.scale)
		timer_calibrate();
	thread = vacant_thread();
	if (thread && pthread_setspecific(thread_key, thread))
		thread = NULL;
	if (thread) {
		thread->in_use = true;
		thread->depth = 0;
		thread->poll_ended = 0;
		thread->received = NULL;
		memset(thread->interval_used, 0, sizeof(thread->interval_used));
	}
	profiler_unlock();
	return thread;
}

static bool is_warming_up(int id)
{
	int first = id < ROW_FIRST_OWN && row_infos[id].call ? row_of_call(row_infos[id].call) : id;

	if (history[first].warmed >= warm_up_samples)
		return false;
	history[first].warmed++;
	history[id].untimed++;
	return true;
}

COLD void figures_add_first(struct thread_rows *thread, int id, uint64_t ns, uint64_t now,
			    uint64_t failed)
{
	if (!profiler_lock())
		return;
	if (!warm_up_samples || !is_warming_up(id))
		thread->rows[id] = store_new_row(id, id < ROW_FIRST_OWN ? "" : own_name(id));
	if (thread->rows[id])
		row_add(thread->rows[id], ns, now, failed);
	profiler_unlock();
}

/* The rows are the parent's, and the other threads are gone. */
void figures_forked(void)
{
	for (struct thread_rows *thread = figures_threads(); thread; thread = thread->next) {
		memset(thread->rows, 0, sizeof(thread->rows));
		thread->received = NULL;
		thread->poll_ended = 0;
		thread->in_use = thread == pthread_getspecific(thread_key);
	}
	if (figures_threads())
		memset(history, 0, sizeof(history));
}

/*
 * Sums only grow, and what was taken before is subtracted, so no sample is lost to a thread that
 * is counting meanwhile. Such a sample may miss the minimum and maximum.
 */
static void take_row(struct profile_row *row, struct row_totals *all)
{
	for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
		all->timed += LOAD(row->buckets[bucket]);
	all->failed += LOAD(row->failed);
	all->total_ns += LOAD(row->total_ns);
	all->min_ns = MIN(all->min_ns, LOAD(row->min_ns));
	all->max_ns = MAX(all->max_ns, LOAD(row->max_ns));
	STORE(row->min_ns, UINT64_MAX);
	STORE(row->max_ns, 0);
}

void figures_take(int id, struct row_totals *totals)
{
	struct row_totals all = { .min_ns = UINT64_MAX }, *taken = &history[id].taken;

	for (struct thread_rows *thread = figures_threads(); thread; thread = thread->next)
		if (thread->rows[id])
			take_row(thread->rows[id], &all);
	all.count = all.timed + history[id].untimed;
	if (all.timed > taken->timed && all.min_ns <= all.max_ns) {
		totals->min_ns = totals->timed ? MIN(totals->min_ns, all.min_ns) : all.min_ns;
		totals->max_ns = MAX(totals->max_ns, all.max_ns);
	}
	totals->count += all.count - taken->count;
	totals->timed += all.timed - taken->timed;
	totals->failed += all.failed - taken->failed;
	totals->total_ns += all.total_ns - taken->total_ns;
	*taken = all;
}
