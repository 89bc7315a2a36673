/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What each process was last doing, and how far each QP had got, from the rounds of progress
 * events and the recorder's looks at threads. Both are notes of fixed size. A time of 0 is "not
 * seen", and the others may be late by one round.
 */
#pragma once

#include "analyze/model/carrier.h"

/* Traffic that ceases for less than this has not paused. */
#define PAUSE_NS ((int64_t)NS_PER_S)
#define WAIT_PLACES 3
/* A library's timer polls less often than this in a second. */
#define TIMER_RATE 200

/* The two longest of some spans. */
struct longest_spans {
	int64_t first;
	int64_t second;
};

struct process_activity {
	int64_t counted_from;
	int64_t last_round;
	int64_t next_round; /* when it is due. Any change before then would have been written */
	int64_t moved; /* its last post or completion, keep-alives apart; else `counted_from` */
	int64_t polled; /* its last empty poll */
	double poll_rate; /* empty polls in a second, since it moved */
	bool polling; /* in the last round */
	bool asleep; /* a thread is in ibv_get_cq_event() */
	bool armed; /* a CQ awaits an event */
	bool sampled; /* it drives queues itself, and may poll them unseen */
	bool worked; /* it has sent or completed something */
	bool exited; /* it called exit() */
	int64_t told_to_end; /* its recorder got a signal */

	/*
	 * Of those that have ended since it last set up a QP. In an absence it neither polled nor
	 * slept on a CQ.
	 */
	struct longest_spans pauses;
	struct longest_spans absences;
	struct traffic_pause {
		int64_t begin;
		int64_t end;
		bool waited;
	} last_pause;

	/* The latest time for which a signal or a debugger had stopped it. */
	struct process_stop {
		int64_t moved; /* its last traffic before that */
		int64_t noticed;
		int64_t continued; /* by then; 0 while it lasts */
	} last_stop;

	/* The recorder's latest look. */
	struct thread_summary {
		uint32_t count; /* 0 if there was none */
		uint32_t running;
		uint32_t off_files; /* known to wait for something other than a descriptor */
		bool stopped;
		bool on_disk; /* one is in a wait that no signal ends, as for a disk */
		char places[WAIT_PLACES][EV_STRING_SIZE]; /* the first distinct `waits_in` */
	} threads;

	/* Only activity.c uses these. */
	int64_t present;
	int64_t settled; /* the first round after `moved`, and the empty polls by then */
	uint64_t settled_polls;
	uint64_t operations;
	uint64_t discounted;
	bool connected_traffic;
};

struct qp_activity {
	struct ev_qp_progress counts;
	int64_t time; /* of the counts */
	uint64_t bytes; /* the model's count of sent bytes then */
};

/* Before the first event. */
void activity_attach(struct model *model);
carry_function activity_carry;

/* For an event of the recorder's: its host, and a process that it names. Either may be NULL. */
const struct host *host_of_event(const struct hook_args *on);
const struct process *process_in_event(const struct hook_args *on, uint32_t pid_ns, uint32_t pid);

/* Neither is ever NULL. */
const struct process_activity *process_activity(const struct process *process);
const struct qp_activity *qp_activity(const struct qp *qp);

/* Whether it has polled in a loop since its traffic ceased, two rounds or more ago. */
static inline bool activity_spins(const struct process_activity *activity)
{
	return activity->polling && activity->settled > activity->moved &&
	       activity->last_round > activity->settled && activity->poll_rate > TIMER_RATE;
}

/* Whether no completion channel can wake a thread in that kernel function or system call. */
bool wait_is_off_files(const char *waits_in);

/* False if each of its threads is known to be running, stopped, or waiting for something else. */
static inline bool may_wait_on_file(const struct process_activity *activity)
{
	const struct thread_summary *threads = &activity->threads;

	return !threads->count ||
	       (!threads->stopped && threads->off_files + threads->running < threads->count);
}
