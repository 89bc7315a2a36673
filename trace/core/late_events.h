/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Tables of events that their own thread or process cannot write, and leaves for the monitor. They
 * need no lock and no heap, and may lie in memory that processes share. Zeroed, a table is empty.
 */
#pragma once

#include "trace/core/providers.h"

union late_fields {
	struct ev_mr_unmapped mr_unmapped;
	struct ev_child_call child_call;
	struct ev_child_lost_page child_lost_page;
};

struct late_event {
	_Atomic(int) state;
	enum ev_type type;
	uint64_t time;
	const struct tracked_device *device; /* one that the writing process has too */
	union late_fields fields;
};

/* Returns false if the table is full. */
bool late_events_add(struct late_event *table, size_t size, const struct tracked_device *device,
		     enum ev_type type, const union late_fields *fields);

/* Writes the events, each with its `late_ns`. The caller has joined the tracer. */
void late_events_flush(struct late_event *table, size_t size);

/* In a new child of fork(). */
void late_events_forget(struct late_event *table, size_t size);
