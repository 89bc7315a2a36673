/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which traces one `ibvtrace digest` of a launched job reduces, and into how many digests. */
#pragma once

#include "util/array.h"
#include "util/error.h"

/* The traces of one digest. */
struct trace_group {
	int rank; /* that `record` named their folders after; -1 for traces of a whole host */
	ARRAY(char *) paths; /* absolute */
};

/* Zeroed memory is empty. */
struct digest_share {
	ARRAY(struct trace_group) groups;
};

/* Adds all of a trace as traces of a whole host. Returns 0 or -1. */
int share_add_whole(struct digest_share *share, const char *trace, struct error *error);

/* Adds those of its ranks' folders that fall to this process, or else all of it. */
int share_add(struct digest_share *share, const char *trace, struct error *error);

void share_clear(struct digest_share *share);
