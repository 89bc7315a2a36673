/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How findings say where in the program something was done. */
#pragma once

#include "analyze/rules/phrases.h"

struct diagnosis;

/*
 * An event's `caller`, as "add_buffer (pool.c:41), from main (server.c:90)". A frame whose file has
 * gone or changed is "server+0x11a9". The text is empty if the caller is not known.
 */
struct phrase phrase_caller(const struct process *process, uint64_t caller);

/* Its first two functions, as "add_buffer via grow_pool". main() is named only as the first. */
struct phrase phrase_caller_briefly(const struct process *process, uint64_t caller);

/*
 * Adds "`lead` in CALLER, by thread TID." to the latest finding, if the caller is known. A finding
 * that is made of a failed call or a refused post gets such a sentence by itself.
 */
void say_caller(struct diagnosis *d, const char *lead, const struct process *process,
		uint64_t caller, uint32_t tid);

void say_incident_caller(struct diagnosis *d, const struct incident *incident);
