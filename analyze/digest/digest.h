/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reduces traces to a digest: the events that the rules need, checkpoints in place of the rest, and
 * the figures of all. plan.h chooses the events, and replay.h reads the result.
 */
#pragma once

#include <stdio.h>

#include "analyze/reader/reader.h"

/* Of the sections. It rises only when an older reader would misread them. */
#define DIGEST_VERSION 1
#define DIGEST_SUMMARY "summary"
#define DIGEST_FLOWS "flows"

#define DIGEST_DEFAULT_DETAIL 2048

struct digest_options {
	/* A process with no more events than this to leave out is kept whole. Limits follow it. */
	uint64_t detail;
	const char *host; /* where the traces lie */
	const char *const *traces;
	size_t trace_count;
	void (*progress)(void *unused, double fraction); /* may be NULL */
};

/* Takes two passes over a reader of traces whose clocks are not corrected. Returns 0 or -1. */
int digest_write(struct reader *reader, const struct digest_options *options, FILE *out,
		 struct error *error);
