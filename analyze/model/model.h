/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The streaming model of the verbs objects in a trace. It takes events in time order, matches
 * completions to posts and sends to receives, and joins the two ends of each connection. Its memory
 * follows the QPs, the other live objects and the outstanding requests. Not thread safe.
 */
#pragma once

#include "analyze/model/objects.h"
#include "util/error.h"

struct model;

/*
 * Any member may be NULL. Arguments other than the model's objects are valid during the call. A
 * QP's counts already include what is being told.
 */
struct model_observer {
	/* `qp` is NULL for an SRQ or WQ. A receive's opcode is EV_NO_OPCODE. */
	void (*posted)(void *data, const struct model_process *process, const struct model_qp *qp,
		       const struct model_request *request);
	void (*retired)(void *data, const struct model_retired *retired);
	/*
	 * Each event not of class DATA, once the model has taken it in: control calls, refused
	 * posts, stages, counters. `process` is NULL for the host's own events, and `qp` unless the
	 * event is about one.
	 */
	void (*event)(void *data, const struct event *event, const struct model_process *process,
		      const struct model_qp *qp);
	void (*gap)(void *data, const struct event_gap *gap);
	void *data;
};

/* Returns NULL when out of memory. `observer` is copied, and may be NULL. */
struct model *model_create(const struct model_observer *observer);
void model_destroy(struct model *model);

/*
 * The host of that index, made if need be, so that the caller can say what its recording holds and
 * how its clock was corrected. Until then it is taken to hold every event. NULL when out of memory.
 */
struct model_host *model_host(struct model *model, uint32_t index, const char *name);

/* These two fit struct reader_visitor, with the model as `data`. They return 1 when out of memory.
 */
int model_add_event(void *model, const struct event *event);
int model_add_gap(void *model, const struct event_gap *gap);

/* After the last event: joins what is left to join, and abandons what is still outstanding. */
int model_finish(struct model *model, struct error *error);

/* The objects in order of appearance. Each array is valid until the model next changes. */
const struct model_host *const *model_hosts(const struct model *model, size_t *count);
const struct model_process *const *model_processes(const struct model *model, size_t *count);
const struct model_qp *const *model_qps(const struct model *model, size_t *count);

/* After model_finish(): how many QPs have no peer because the search for it gave up. */
size_t model_unsearched_qps(const struct model *model);

/*
 * For a view that runs without end: frees the QPs and processes that ended before `time`, and all
 * that was kept for the rules. An `index` is never reused, so it is no longer a place in an array.
 */
void model_prune(struct model *model, int64_t time);
