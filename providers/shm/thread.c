// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The engine's thread. A peer's RDMA read or write must be served even if the program never polls,
 * and retry timers must run, so this thread does both.
 *
 * Waking it costs the sender a system call. So it publishes in its node's `attention` what it must
 * be woken for: only one-sided requests while the program is polling, and everything once the
 * program has stopped.
 */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "providers/shm/engine.h"
#include "providers/shm/transport.h"
#include "util/clock.h"

/* If the program has not polled for this long, the thread handles all packets itself. */
#define TICK_NS NS_PER_MS
/* How long to stay awake for the next packet, where the program is not doing so itself. */
#define SPIN_NS (20 * NS_PER_US)
/*
 * How often to check that the peers we wait for are alive. Other peers are checked every tenth
 * time.
 */
#define CHECK_NS (100 * NS_PER_MS)
#define CHECKS_PER_ROUND 10

struct thread_state {
	struct engine *engine;
	uint64_t now, last_poll, next_check;
	unsigned int checks;
};

/*
 * Asks for short time slices, with which Linux 6.12 and later let a waking thread run ahead of one
 * that spins. This is struct sched_attr, which the C library may or may not declare.
 */
static void ask_for_prompt_wakeups(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = {
		.size = sizeof(attr),
		.policy = SCHED_OTHER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime = 100 * NS_PER_US,
	};

	prctl(PR_SET_TIMERSLACK, NS_PER_US);
	/* A seccomp filter may kill the process for this call, which is only an optimisation. */
	if (!prctl(PR_GET_SECCOMP) && sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &attr, 0);
}

static void run_periodic_work(struct thread_state *state)
{
	struct engine *engine = state->engine;

	state->now = clock_now_ns();
	if (atomic_exchange_explicit(&engine->polled, false, memory_order_relaxed))
		state->last_poll = state->now;
	if (state->now >= engine->next_timer)
		requester_run_timers(engine, state->now);
	if (state->now >= state->next_check) {
		state->next_check = state->now + CHECK_NS;
		links_check(engine, ++state->checks % CHECKS_PER_ROUND == 0);
		if (engine->rescan)
			links_scan(engine);
	}
}

static bool has_link_request(struct engine *engine)
{
	return load_relaxed(&engine->port.self->link_requests) != engine->link_requests;
}

static void enter_engine(struct engine *engine)
{
	engine_lock(engine);
	atomic_store(&engine->thread_works, true);
}

static void leave_engine(struct engine *engine)
{
	store_release(&engine->thread_works, false);
	engine_unlock(engine);
}

/* The lock is not fair, and a stream of requests must not keep the program out. */
static void let_program_in(struct engine *engine)
{
	leave_engine(engine);
	for (int i = 0; i < 100 && load_relaxed(&engine->lock.waiters); i++)
		sched_yield();
	enter_engine(engine);
}

static void spin_briefly(struct engine *engine)
{
	uint64_t until = clock_now_ns() + SPIN_NS;

	leave_engine(engine);
	while (!engine_has_work(engine, true) && !load_relaxed(&engine->polled) &&
	       clock_now_ns() < until)
		cpu_relax();
	enter_engine(engine);
}

static void sleep_until_woken(struct thread_state *state, enum attention attention)
{
	struct engine *engine = state->engine;
	uint64_t until = attention == ATTENTION_POLLED ? state->now + TICK_NS : state->next_check;

	store_relaxed(&engine->port.self->attention, attention);
	/* Pairs with node_notify(): either the peer sees our attention, or we see its packet. */
	full_fence();
	if (has_link_request(engine) || engine_progress(engine, true) == PROGRESS_MORE)
		return;
	if (engine->next_timer < until)
		until = engine->next_timer;
	leave_engine(engine);
	if (until > state->now)
		node_sleep(engine->port.self, attention, until - state->now);
	enter_engine(engine);
}

void *engine_run(void *argument)
{
	struct engine *engine = argument;
	struct thread_state state = { .engine = engine };

	prctl(PR_SET_NAME, SHM_DEVICE_NAME);
	ask_for_prompt_wakeups();
	enter_engine(engine);
	while (!engine->stopping) {
		enum progress progress;
		bool attended;

		store_relaxed(&engine->port.self->attention, ATTENTION_AWAKE);
		if (has_link_request(engine))
			links_scan(engine);
		progress = engine_progress(engine, true);
		run_periodic_work(&state);
		attended = state.now - state.last_poll < TICK_NS;
		if (progress == PROGRESS_MORE)
			let_program_in(engine);
		else if (progress == PROGRESS_SOME && !attended && !engine->armed)
			spin_briefly(engine);
		else
			sleep_until_woken(&state, attended && !engine->armed ? ATTENTION_POLLED :
									       ATTENTION_ASLEEP);
	}
	leave_engine(engine);
	return NULL;
}

void engine_catch_up(struct engine *engine)
{
	if (has_link_request(engine))
		links_scan(engine);
	engine_progress(engine, true);
}

void engine_unattended(struct engine *engine)
{
	uint32_t polled = ATTENTION_POLLED;

	/* The thread sleeps on, and peers will now wake it. This is also the fence of
	 * sleep_until_woken(). */
	if (!atomic_compare_exchange_strong(&engine->port.self->attention, &polled,
					    ATTENTION_ASLEEP))
		return;
	full_fence();
	if (engine_progress(engine, true) == PROGRESS_MORE)
		node_wake(engine->port.self);
}
