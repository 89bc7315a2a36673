/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* libibprof's table. Thread safe. */
#pragma once

/* Writes what was counted since the last time, if anything was, to where the settings say. */
void ibprof_table_dump(void);

/* The row of the call that has this number in libibprof, or -1. */
int ibprof_numbered_call(int number);
