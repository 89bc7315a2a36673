/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How long each recorded process has run, and how long it has waited for a CPU. From its events
 * alone, a program that the scheduler holds back cannot be told from one that has become slower.
 */
#pragma once

#include "record/recording.h"

/* Writes process_cpu for each process whose times have risen. Returns when to call it again. */
uint64_t cpu_times_write(struct recording *recording);
