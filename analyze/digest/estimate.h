/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The waits of a job whose requests are mostly left out. */
#pragma once

#include "analyze/digest/flow_index.h"
#include "analyze/stats/time_use.h"

/* Fills in `waits`, which must be empty, from an index that is joined. */
void waits_estimate(struct waits *waits, const struct flow_index *index);

/* Adds to the late polls of thinned processes those that messages ended. */
void late_polls_estimate(struct time_uses *uses, const struct flow_index *index);

/* Charges each pair's `direct` waiting to the process that it leads back to. */
void waits_trace_causes(struct waits *waits);
