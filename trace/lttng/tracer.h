/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* lttng-ust's start and end in a program that did not ask for it. See struct sink for the rest. */
#pragma once

#include <stdbool.h>

/* Starts lttng-ust, unless the process had it already. Call it after dlopen() has returned. */
void tracer_start(bool (*descriptors_intact)(void));

void tracer_lock(void);
void tracer_unlock(bool in_child);
void tracer_restart(void);
void tracer_abandon(void);
