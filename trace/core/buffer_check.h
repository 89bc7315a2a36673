/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds send buffers that change between their post and their completion. */
#pragma once

#include "abi/data_ops.h"
#include "trace/core/registry.h"

/* Under the lock. It needs mr_watch.h's ranges. */
void buffer_check_enable(bool wanted);
/* Under the lock: while it is enabled, puts the checks around these handlers. */
void buffer_check_wrap(struct data_handlers *handlers);

/* After each control call, as some of them empty a send queue. */
void buffer_check_note_call(const struct tracked_context *context, enum ev_type type,
			    const void *event);
/* In a new child of fork(). */
void buffer_check_forked(void);
