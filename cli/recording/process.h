/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What /proc and a pidfd tell about a process that need not be our child. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* With the PID, this names one process for good. 0 if it has ended. */
uint64_t process_start_ticks(pid_t pid);

/* Returns whether it ended within the time. */
bool process_await_end(pid_t pid, unsigned int ms);

/* A descriptor that becomes readable when it ends; -1 if it is gone or Linux is before 5.3. */
int process_open(pid_t pid);

/* wait()'s status of a process that has ended, or -1 if the kernel no longer tells. */
int process_status(pid_t pid, int pidfd);

/* The PID by which a process knows itself, which differs inside a container. */
pid_t process_own_pid(pid_t pid);

/* A process's main thread has the process's own ID. */
pid_t process_of_thread(pid_t thread);

/* 1 if it has mapped a file with `name` in its path, 0 if not, -1 if we may not look. */
int process_has_mapped(pid_t pid, const char *name);
