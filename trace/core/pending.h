/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The calls that are in progress, so that one which never returns leaves something in the trace. */
#pragma once

#include "trace/core/registry.h"

/* What is known of a call as it begins. The numbers are those of struct ev_call_pending. */
struct pending_facts {
	const char *function; /* a constant */
	const struct tracked_device *device;
	uint32_t qp_num, cq, srq, wq, cm_id;
	int32_t unacked_cq_events, unacked_async_events, unacked_cm_events;
	bool sleeps;
};

/* Zeroed, it stands for a call that is not watched. */
struct pending {
	struct pending_slot *slot;
	uint64_t start;
};

/* These two keep errno. They take the core's lock only for a call that is recorded as pending. */
struct pending pending_begin(const struct pending_facts *facts, uint64_t now);
void pending_end(struct pending pending);

/* pending_begin() for a provider's op. `destroyed` is the object that it destroys, or NULL. */
struct pending pending_begin_op(int op, const struct tracked_device *device,
				const struct tracked_object *destroyed, uint64_t now);

/*
 * Counts an event of a CQ, QP, SRQ or WQ, which the program has read and must acknowledge. Returns
 * the object's registry_id().
 */
uint32_t pending_count_event(const void *verbs, enum object_kind kind, bool asynchronous);

/* Under the core's lock: records the calls that have lasted long enough to be due. */
void pending_report(bool anyone_records);

/* Under the core's lock: records them all again. `session` is as in struct sink_poll. */
void pending_dump(const struct sink *sink, const void *session);
