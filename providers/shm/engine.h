/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The adapter that a process has while shm0 is open in it, shared by all its contexts. One lock
 * covers the engine and every verbs object. Packets are handled by whichever thread of the program
 * polls, and by the engine's own thread when none does.
 */
#pragma once

#include <pthread.h>

#include "format/shm_root.h"
#include "providers/shm/link.h"
#include "providers/shm/lock.h"

struct shm_mr;

struct engine {
	struct shm_lock lock;
	bool inherited; /* by fork(): the engine is the parent's, and unusable */
	bool overrun; /* a CQ has overrun, and its QPs have yet to fail */
	uint32_t armed; /* CQs whose next completion the program may be sleeping for */
	struct shm_port port;

	struct shm_mr **mrs; /* by key >> 8 */
	uint32_t mr_slots, mr_count, mr_cursor, mr_turn;
	size_t locked_pages;
	uint32_t qp_cursor;

	LIST_HEAD(, shm_qp) timers;
	uint64_t next_timer;
	uint32_t link_requests; /* the node's, at the last scan */
	bool rescan; /* the last scan left a link unattached */
	bool may_pull;
	_Atomic uint32_t qkey_violations;

	unsigned int users;
	pthread_t thread;
	bool stopping;

	/* Polls read these without the lock. */
	_Atomic bool polled; /* since the thread last looked */
	_Atomic bool thread_works; /* it has the lock */
	_Atomic uint32_t active_count;
	struct shm_link *_Atomic active[NODES]; /* the links that are up */

	struct shm_link *links[NODES];
	struct shm_qp *qps[QPS_PER_NODE];
};

/* Its `engine` is the process's current one. */
extern struct shm_root shm_root;

/* The LID that IBVTRACE_SHM_LID asks for, or the usual one; 0 if it is no unicast LID. */
uint16_t engine_chosen_lid(void);
/* Returns the process's engine, starting it if need be; or NULL with errno. */
struct engine *engine_get(void);
void engine_put(struct engine *engine);

/* Like pthread_create(), but the program's signals still go to its own threads. */
int start_signal_free_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* The engine's thread, until `stopping`. */
void *engine_run(void *engine);

void qps_fail_overrun(struct engine *engine);

/* Fails only for an inherited engine, whose lock is never free. */
static inline bool engine_lock(struct engine *engine)
{
	if (likely(lock_try(&engine->lock)))
		return true;
	if (engine->inherited)
		return false;
	lock_take(&engine->lock);
	return true;
}

static inline void engine_unlock(struct engine *engine)
{
	if (unlikely(engine->overrun))
		qps_fail_overrun(engine);
	lock_release(&engine->lock);
}

/* Locks, and handles what has arrived, so that a control call comes after it as on hardware. */
bool engine_enter(struct engine *engine);

enum progress {
	PROGRESS_NONE,
	PROGRESS_SOME,
	PROGRESS_MORE, /* it stopped to let others have the lock */
};

/* Handles what has arrived. If `thorough`, it ignores link->check_acks_at. */
enum progress engine_progress(struct engine *engine, bool thorough);
enum progress link_progress(struct shm_link *link, bool thorough);

/* Whether engine_progress() is worth the lock, which this does not need. */
bool engine_has_work(struct engine *engine, bool thorough);

/* Accepts new links too. */
void engine_catch_up(struct engine *engine);

/* For a thread that has long polled in vain: lets a peer run that shares its CPU. */
void engine_share_cpu(struct engine *engine);

/* The program may sleep from now on, so the engine's thread must hear of everything. */
void engine_unattended(struct engine *engine);
