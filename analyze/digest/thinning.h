/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The second pass of a digest: writes the events that the plan keeps, and checkpoints. */
#pragma once

#include "analyze/digest/plan.h"
#include "analyze/reader/event_file.h"

/* Zeroed memory, with the first three members set, is ready for use. */
struct thinning {
	struct plan *plan;
	struct model *model; /* as the plan's, with an observer that calls thinning_add_retired() */
	struct event_writer *writer;

	uint64_t serial;
	int64_t time;
	/* Of the current event. */
	bool keeping;
	bool completing; /* it is a completion, and is kept */
	const struct shared_queue *shared;
	const struct qp *retired_from;
	ARRAY(const struct event_source *) sources;
	ARRAY(struct queue_debt *) qps; /* by index, with holes */
	struct map shared_queues; /* of struct queue_debt, by their address */
	struct map stale_cqs;
	ARRAY(struct ev_held_request) due;
	uint64_t gaps;
	ARRAY(struct event_gap) held_gaps;
	bool failed; /* out of memory, or the writer has an error */
};

/* These give the event or gap to the model too. They return false once it has `failed`. */
bool thinning_add_event(struct thinning *thinning, const struct event *event);
bool thinning_add_gap(struct thinning *thinning, const struct event_gap *gap);
void thinning_add_retired(struct thinning *thinning, const struct model_retired *retired);
/* After the last event. */
bool thinning_finish(struct thinning *thinning);
void thinning_clear(struct thinning *thinning);
