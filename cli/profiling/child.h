/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Runs the profiled command to its end. */
#pragma once

#include <stdbool.h>

/*
 * Returns the status as a shell gives it. Signals that ask us to stop are passed on to the command
 * and stay blocked afterwards, so that the profile is still printed. `started` says whether the
 * command ran at all; if it did not, the cause has been reported.
 */
int child_run(char **command, bool output_to_stderr, bool *started);
