/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Turns the data path's counts (counts.h) into the events of progress_definitions.h. Call all of
 * these under the core's lock.
 */
#pragma once

#include "trace/core/registry.h"

#define PROGRESS_LOOK_NS (100 * NS_PER_MS)

/* Reads the counts, and writes a round if there is news or one is due. */
void progress_look(void);

/* Writes a round whatever has changed. It is a full one for `dumping`, which may be NULL. */
void progress_write(const struct sink *dumping);

/* Calls may go uncounted from now on, or this is a new child of fork(). */
void progress_interrupt(void);

/* A new object: notes whether it is counted from its start. */
void progress_add(struct tracked_object *object);

/* Reads an object's counts into its `progress` and the process's totals. */
void progress_read(struct tracked_object *object);
