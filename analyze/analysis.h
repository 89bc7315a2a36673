/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From an open reader to the model and the findings, in one call. */
#pragma once

#include "analyze/digest/origins.h"
#include "analyze/model/model.h"
#include "analyze/reader/reader.h"
#include "analyze/rules/bottlenecks/bottlenecks.h"
#include "analyze/rules/findings.h"
#include "analyze/stats/stats.h"

/* It points into the reader, so clear it before the reader is closed. */
struct analysis {
	struct model *model;
	struct findings findings;
	struct bottlenecks bottlenecks; /* empty unless statistics were gathered */
	struct digest_origins digests;
};

struct analysis_options {
	const struct model_observer *observer; /* may be NULL */
	void (*progress)(void *data, double fraction); /* may be NULL */
	void *progress_data;
	/* In place of `observer`: statistics to gather and finish, which the rules may then read.
	 */
	struct stats *stats;
	void (*attach)(struct model *model); /* adds hooks besides the rules'; may be NULL */
};

/*
 * Corrects the clocks, reads every event into a new model, finishes it and runs the rules. The
 * reader's totals and notices are then whole. Returns 0, or -1 with `analysis` left empty.
 */
int analysis_run(struct analysis *analysis, struct reader *reader,
		 const struct analysis_options *options, struct error *error);

void analysis_clear(struct analysis *analysis);
