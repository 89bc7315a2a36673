/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the page's timeline draws, in a bounded amount of memory whatever the trace's length. */
#pragma once

#include "analyze/stats/excerpt.h"
#include "analyze/stats/names.h"
#include "analyze/stats/series.h"
#include "util/array.h"
#include "util/map.h"

enum timeline_stream {
	TIMELINE_REQUESTS,
	TIMELINE_CALLS,
	TIMELINE_STAGES,
	TIMELINE_MARKS,
	TIMELINE_STREAMS,
};

/* How many requests a QP completed in each bin of the series. */
struct activity {
	unsigned int shift;
	uint32_t counts[SERIES_BINS];
};

struct timeline_gap {
	int64_t begin;
	int64_t end;
};

struct timeline {
	const struct series *series;
	struct excerpt streams[TIMELINE_STREAMS];
	struct map activities; /* of the first QPs that had any */
	ARRAY(struct timeline_gap) gaps;
	const char *opcode_names[OPCODE_SLOTS];
};

/* Returns NULL when out of memory. */
struct timeline *timeline_create(const struct series *series);
void timeline_destroy(struct timeline *timeline);

/* These return 0, or -1 when out of memory. A request is in the series at `moved`, unless 0. */
int timeline_add_request(struct timeline *timeline, const struct model_retired *retired,
			 int64_t moved);
int timeline_add_happening(struct timeline *timeline, int64_t time,
			   const struct happening *happening, const struct model_process *process,
			   const struct model_qp *qp);
/* `name` must outlive the timeline. */
int timeline_add_stage(struct timeline *timeline, int64_t end, int64_t duration, const char *name,
		       const struct model_process *process);
int timeline_add_gap(struct timeline *timeline, const struct event_gap *gap);

/* In the series' present bins; NULL if none was kept for this QP. */
const struct activity *timeline_activity(struct timeline *timeline, const struct model_qp *qp);
