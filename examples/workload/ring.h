/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

/* Launches a job of several ranks that hangs, and ends it as a time limit would. */
int run_hung_job(void);
