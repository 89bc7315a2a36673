/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The processes of a recording: taking them in, and saying in the trace what became of them. */
#pragma once

#include "record/recording.h"

/* Records one more process, unless it has ended. 0 or -1. */
int members_add(struct recording *recording, pid_t pid, pid_t own_pid, struct error *error);

/* The same for a process of the command, which calls again after each exec(). */
int members_register(struct recording *recording, struct registration caller, struct error *error);

/* With --all: adds the processes that watch_discover() finds. */
void members_discover(struct recording *recording, pid_t hint);

/* Notes that a process of the command used a device while it was not being recorded. */
void members_missed(struct recording *recording, pid_t pid, pid_t own_pid, const char *name);

/* Looks for such processes among those of the command that have not registered. */
void members_search(struct recording *recording);

/* Looks again at those not known to be recorded. Returns whether one waits for its buffers. */
bool members_review(struct recording *recording);

/* A running program takes up to 5 s to find a daemon that has just been started. */
void members_await_buffers(struct recording *recording);

/* The watch's `on_end`. */
void members_write_end(void *recording, const struct watched *process);

/* Call for each process that watch_take_ended() gives. */
void members_remove(struct recording *recording, const struct watched *process);

/*
 * Looks at the threads of those that still run, and writes process_state for each that has settled
 * into a new state, or with `all` for each.
 */
void members_look(struct recording *recording, bool all);

/* Writes process_alive for those that still run. Returns how many will answer a dump. */
size_t members_write_alive(struct recording *recording);
