/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The writers of a comparison. The caller checks `out` for errors. */
#pragma once

#include <stdio.h>

#include "analyze/diff/diff.h"

struct diff_text_options {
	const char *const *paths; /* of BEFORE and AFTER */
	bool all; /* else only the changes that fit on a screen */
	bool colour;
};

void run_diff_write_text(const struct run_diff *diff, FILE *out,
			 const struct diff_text_options *options);
void run_diff_write_json(const struct run_diff *diff, FILE *out, const char *const paths[SIDES]);

static inline const char *verdict_name(enum verdict verdict)
{
	return verdict >= VERDICT_WORSE	 ? "worse" :
	       verdict == VERDICT_BETTER ? "better" :
					   "changed";
}
