/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What /proc and a pidfd tell about a process that need not be our child. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/array.h"

/* When it started, which with the PID identifies a process uniquely. 0 if it has ended. */
uint64_t process_start_ticks(pid_t pid);

/* Returns whether it ended within the time. */
bool process_await_end(pid_t pid, unsigned int ms);

/* wait()'s status of a process that has ended, or -1 if the kernel no longer tells. */
int process_status(pid_t pid, int pidfd);

/* These are how people and service managers end a healthy program. */
static inline bool signal_asks_to_end(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

/* The PID by which a process knows itself, which differs inside a container. */
pid_t process_own_pid(pid_t pid);

/* Its PID namespace, as its events have it; 0 if we may not look. */
uint32_t process_pid_ns(pid_t pid);

/* A process's main thread has the process's own ID. */
pid_t process_of_thread(pid_t thread);

/* 1 if it has mapped a file with `name` in its path, 0 if not, -1 if we may not look. */
int process_has_mapped(pid_t pid, const char *name);

/* Whether it has a descriptor for a file with `name` in its path. */
bool process_has_open(pid_t pid, const char *name);

struct process_info {
	pid_t pid, parent;
	uint64_t start_ticks;
	bool stopped; /* by a signal or a debugger */
	bool main_ended; /* its first thread */
	char name[16];
};

/* Returns false if it has ended. */
bool process_inspect(pid_t pid, struct process_info *info);

/* The caller frees `items`. */
typedef ARRAY(struct process_info) process_list;

process_list process_list_all(void);

/* The running children of `parent`, and with `deep` theirs too. */
process_list process_descendants(pid_t parent, bool deep);
