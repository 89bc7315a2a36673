/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a child of fork() does with the verbs objects of a parent that is being recorded. */
#pragma once

#include "abi/data_ops.h"
#include "trace/core/registry.h"

/* In the parent, under the lock: whether children that are forked from now on are watched. */
void children_watch(bool wanted);
/* In the parent: writes what they have noted. The caller has joined the tracer. */
void children_flush(void);

/* In a new child. Returns whether it is watched, and so needs children_wrap(). */
bool children_forked(void);
/* In a watched child, these note each kind of use once. Elsewhere they do nothing. */
void children_wrap(struct data_handlers *handlers);
void children_note_call(const struct tracked_context *context, enum ev_type type,
			const void *event);
