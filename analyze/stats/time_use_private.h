/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What time_use.c asks of time_waits.c. */
#pragma once

#include "analyze/stats/time_use.h"

void time_waits_take_qp(struct time_use *use, const struct qp *qp,
			const struct ev_qp_progress *now);
void time_waits_take_round(struct time_use *use, const struct process *process,
			   const struct event *event);
