/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The core's one thread. It follows what recordings want, arms and disarms the data path, writes
 * the state dumps, and sends off packed records that have waited.
 */
#pragma once

/* Catches up with the recordings now, and starts the thread if there is none. Takes the lock. */
void monitor_start(void);

/* Takes no lock. */
void monitor_wake(void);

/* In a new child of fork(): nothing is wanted until monitor_start(). */
void monitor_forked(void);

/* Writes what is left, and the last event. */
void monitor_exit(void);
