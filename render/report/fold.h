/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What keeps the report of a job short. Middleware tries out the device in every rank, which leaves
 * QPs that carry nothing, and the same note from each. Both return 0, or -1 when out of memory.
 */
#pragma once

#include "render/report/report.h"

/* Leaves one of the notes, and a few of the warnings, that processes have alike, and says so. */
int fold_repeated_notes(struct report *report);
/* Fills in `idle` and `idle_count`, once the findings are selected. */
int find_idle_qps(struct report *report);
