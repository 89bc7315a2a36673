/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What an event is about, and on what terms a digest keeps it. */
#pragma once

#include "analyze/model/state.h"
#include "analyze/reader/reader.h"

enum keeping {
	KEEP_ALWAYS, /* it tells of an object's life */
	KEEP_REQUEST, /* near a failure or the end */
	KEEP_REPEAT, /* the same, and the first few and the last of its kind */
	KEEP_LATEST, /* running totals: the last of its kind */
	KEEP_CHURN, /* with its MR or AH, unless many others came and went after it */
	KEEP_NEVER, /* a note has all that it tells */
};

enum keeping keeping_of(const struct event *event);

/* Tells apart the events of a type that KEEP_REPEAT and KEEP_LATEST count together. */
uint32_t repeat_key(const struct event *event);

/* Any may be NULL. All are as the model has them now, so the event may be yet to make them. */
struct subjects {
	struct process *process;
	struct device *device;
	struct qp *qp;
	struct shared_queue *shared; /* that it posts to, or takes a receive from */
};

struct subjects subjects_of(const struct model *model, const struct event *event);

/* Whether the event changes the state that a checkpoint holds. */
bool event_moves_queues(const struct event *event);

/* A model that joins no peers, so that a process's digest is the same in any company. */
struct model *lone_model_create(const struct model_observer *observer, const struct reader *reader);
