/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a reader must know so as not to misread a report: what its filter hides, and mixed runs. */
#pragma once

#include "analyze/model/runs.h"
#include "analyze/rules/findings.h"
#include "analyze/rules/phrases.h"

struct report;

struct report_notes {
	ARRAY(struct phrase) sentences;
	struct separate_runs runs;
	size_t hidden[SEVERITY_INFO + 1]; /* the findings that the filter leaves out */
	/* The recorded peers of what the filter selects, which it does not select itself. */
	ARRAY(const struct model_process *) peers;
};

/* Once the findings are selected, and `hidden` is counted. Returns 0, or -1 when out of memory. */
int report_notes_make(struct report *report);
void report_notes_clear(struct report_notes *notes);

static inline size_t hidden_findings(const struct report_notes *notes)
{
	return notes->hidden[SEVERITY_ERROR] + notes->hidden[SEVERITY_WARNING] +
	       notes->hidden[SEVERITY_INFO];
}
