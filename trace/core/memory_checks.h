/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Switches the checks of memory and of children on and off, as recordings come and go. */
#pragma once

/* Under the lock, at each of the monitor's rounds, before it chooses the handlers. */
void memory_checks_follow(unsigned int wants);

/* Writes the events that wait for a thread that has joined the tracer. It takes no lock. */
void memory_checks_flush(void);

/* In a new child of fork(). */
void memory_checks_forked(void);
