/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Follows the queues that a program drives itself (direct.h) by reading their memory, and puts what
 * it finds in the counts that progress.c writes out. Call these under the core's lock, unless they
 * say otherwise.
 */
#pragma once

#include "trace/core/direct.h"

#define WANT_SAMPLES (WANT_PROGRESS | WANT_FAULTS)

/* The monitor's look at all of them. Returns how long to wait until the next, or 0 if none is due.
 */
uint64_t sampling_look(void);

/* A look that reads all there is, whatever it costs. */
void sampling_look_thoroughly(void);

/* No look will come for some time. */
void sampling_interrupt(void);

/* A QP has changed its state, or its rings have just become known. Any QP may be given. */
void sampling_follow(struct tracked_qp *qp);

/*
 * Without the lock, before the program stops, resets or destroys a QP, or closes a context: reads
 * and records what would be lost. Any object may be given, or NULL.
 *
 * A query of a QP counts too: UCX makes one to describe a failed request, and then aborts.
 */
void sampling_last_look(const struct tracked_object *object);

/* Writes the qp_sample of an object that has one. */
void sampling_write(const struct tracked_object *object);

/* How many QPs the latest look followed or would have, had it been able to read them. */
uint32_t sampling_qp_count(void);
