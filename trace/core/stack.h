/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs the deep, one-time work of tracing on a stack of its own. A program's may be nearly full. */
#pragma once

#include <stdbool.h>

/*
 * Calls `function` in this thread. Meanwhile the signals that the program handles wait, so that no
 * handler runs on that stack or leaves the work half done. Returns false, without having called
 * it, when out of memory.
 */
bool stack_call(void (*function)(void *), void *argument);

/* For work that waits for no daemon. Ctrl-C waits too, which saves a system call for each signal.
 */
bool stack_call_briefly(void (*function)(void *), void *argument);
