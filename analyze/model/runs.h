/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Whether the traces hold more than one run. Processes belong to one run if they are of one job, if
 * one `ibvtrace record` recorded them, or if they lived at the same time.
 */
#pragma once

#include "analyze/model/state.h"

struct separate_runs {
	size_t count;
	int64_t second_start; /* 0 if there is only one */
};

/* Before the first event. */
void runs_attach(struct model *model);

/* When the command ended whose recording holds the process, and how; 0 if that was not seen. */
int64_t process_command_end(const struct process *process, int32_t *status);

/* After model_finish(). Returns false when out of memory. */
bool runs_find(struct separate_runs *runs, const struct model *model);
