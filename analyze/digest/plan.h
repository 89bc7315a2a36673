/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The first pass of a digest, which finds the events to keep. An event is known by its serial: its
 * place in the pass, from 1. Processes and QPs are known by their index, which the second pass's
 * model gives them again.
 */
#pragma once

#include "analyze/digest/port_samples.h"
#include "analyze/digest/subjects.h"

struct serial_span {
	uint64_t first;
	uint64_t last;
};

/* Sorted by plan_finish(), and then asked about in rising order. */
struct serial_set {
	ARRAY(struct serial_span) spans;
	size_t next;
};

/* The last events that used a key, or nearly so: keys share these few places. */
#define KEY_PLACES 16
#define SLOW_SENDS 4

struct process_plan {
	bool thinned;
	bool forgets_regions; /* some MRs or bindings are left out */
	uint32_t qps;
	struct serial_set windows; /* around failures, and the end */
	struct serial_set singles;

	/* Only the first pass uses these. */
	uint64_t optional; /* events that could be left out */
	uint64_t sends;
	uint64_t completions;
	uint64_t last;
	struct fifo recent; /* the serials of its latest requests */
	uint64_t to_come; /* in the latest window */
	unsigned int failures;
	uint64_t occasions; /* how many events there were that any live MR or AH may explain */
	uint64_t injection;
	bool injection_kept;
	uint64_t last_of_key[2][KEY_PLACES];
	struct slow_send {
		int64_t took;
		uint64_t serial;
	} slowest[SLOW_SENDS];
	struct map tallies; /* of events, by kind */
	struct map lives; /* of its live MRs and AHs */
	struct fifo ended; /* the latest of those that have ended */
};

struct plan {
	uint64_t detail;
	ARRAY(struct process_plan *) processes;
	ARRAY(uint64_t) qp_ends; /* by index: the last event that moves its queues */
	ARRAY(uint64_t) host_ends; /* by index: its last event */
	struct port_samples ports;

	/* Only the first pass uses these. */
	struct model *model;
	uint64_t serial;
	const struct qp *retired_from; /* by the current event, as is the time that a send took */
	int64_t took;
	bool out_of_memory;
};

/* A zeroed plan with `detail` set is begun, given every event and gap, and finished. */
bool plan_begin(struct plan *plan, const struct reader *reader);
/* These two fit struct reader_visitor. */
int plan_add_event(void *plan, const struct event *event);
int plan_add_gap(void *plan, const struct event_gap *gap);
bool plan_finish(struct plan *plan);
void plan_clear(struct plan *plan);

/* `process` is NULL for an event that is about none, or that makes it. */
bool plan_keeps(struct plan *plan, const struct process *process, const struct event *event,
		uint64_t serial);

static inline struct process_plan *plan_of(const struct plan *plan, const struct process *process)
{
	return process && process->pub.index < plan->processes.count ?
		       plan->processes.items[process->pub.index] :
		       NULL;
}

/* What plan.c and churn.c ask of each other. */
void plan_keep(struct plan *plan, struct process_plan *own, uint64_t serial);
/* Any event that names an MR or AH. */
void churn_add_event(struct plan *plan, struct process_plan *own, const struct event *event);
/* Keeps the lives that ended last; and with `all`, those that go on too. */
void churn_keep(struct plan *plan, struct process_plan *own, bool all);
