/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* All that `inspect` says, and its writers. */
#pragma once

#include "analyze/rules/inspection/rules.h"
#include "render/report/report.h"

/* It points into the inspection. Clear it with analysis_clear(). Returns 0 or -1. */
int inspection_analyse(struct analysis *analysis, const struct inspection *inspection,
		       struct error *error);

/* Where the true state is not known, the one that the program last set, or that an error shows. */
uint8_t qp_likely_state(const struct qp *qp);

/* What one bit of enum seen_limit means, as a clause. NULL for a bit with no meaning. */
const char *limit_text(uint32_t limit);

/* Returns 0, or -1 when out of memory. The caller checks `out` for errors. */
int inspection_write_text(const struct analysis *analysis, FILE *out, bool colour);
void inspection_write_json(const struct analysis *analysis, FILE *out);
