/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* All that a report says, and its writers. */
#pragma once

#include <stdio.h>

#include "analyze/analysis.h"
#include "analyze/stats/stats.h"
#include "render/report/job.h"
#include "render/report/notes.h"

struct report {
	struct reader *reader;
	struct analysis analysis;
	struct stats *stats;
	ARRAY(const struct finding *) findings; /* those that the filter selects */
	size_t by_severity[SEVERITY_INFO + 1];
	/*
	 * The statistics' QPs and processes, the most worth a look first: those with findings, then
	 * with failures, then with the slowest sends, then the busiest.
	 */
	const struct stats_qp **ranked_qps;
	const struct stats_process **ranked_processes;
	struct job_view job;
	struct report_notes notes;
	/* The QPs that carried nothing, which are ranked last and shown as one line. */
	bool *idle; /* by the model's index */
	size_t idle_count;
};

struct report_options {
	const struct filter *filter; /* must outlive the report */
	bool for_html;
	void (*progress)(void *data, double fraction); /* may be NULL */
	void *progress_data;
};

/* Reads the whole trace. Returns 0, or -1 with `report` left empty. */
int report_make(struct report *report, struct reader *reader, const struct report_options *options,
		struct error *error);
/* Before the reader is closed. */
void report_clear(struct report *report);

/* For a loop over all QPs, which takes seconds in a large job. */
static inline void report_progress(const struct report *report, const char *stage, size_t done,
				   size_t count)
{
	if (done % 4096 == 4095)
		reader_options_progress(reader_options(report->reader), stage,
					(double)done / (double)count);
}

/* How long after the trace's first event. */
static inline int64_t report_time(const struct report *report, int64_t time)
{
	return (int64_t)((uint64_t)time - report->stats->read->first_time);
}

struct text_options {
	size_t rows; /* the most in a table; 0 for what fits on a screen */
	bool colour;
	bool unicode;
};

/* These return 0, or -1 when out of memory. The caller checks `out` for errors. */
int report_write_text(const struct report *report, FILE *out, const struct text_options *options);
int report_write_json(const struct report *report, FILE *out);
/* The report must have been made `for_html`. */
int report_write_html(const struct report *report, FILE *out);
