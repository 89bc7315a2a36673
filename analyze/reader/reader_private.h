/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared by reader.c, which runs the passes, and digests.c. */
#pragma once

#include "analyze/reader/spool.h"

/* What an input holds of one trace. */
struct trace_span {
	uint64_t id; /* from its UUID and its host's name */
	uint64_t begin; /* in cycles */
	uint64_t end;
	const char *path; /* of that input */
	const struct trace_span *next; /* with the same `id` */
};

struct digests {
	event_inputs_t inputs;
	struct reader_totals omitted; /* what their traces had beyond their own events and gaps */
	ARRAY(struct trace_span *) spans; /* of all inputs, the traces too */
	struct map spans_by_id;
};

struct reader {
	char *name; /* the first path, or the URL */
	size_t path_count; /* 0 if live */
	struct reader_options options;
	struct catalog catalog;
	struct sources sources;
	struct notices notices;
	struct input_context context;
	struct digests digests;
	bool spools; /* the traces are read through the spool */
	struct spool spool;

	/* The current pass */
	struct reader_totals totals;
	uint64_t gaps;
	ARRAY(struct event_gap) early_gaps; /* they wait for the first event's time */
	bool attached;
	int64_t time;
	uint64_t progress_reported;
	struct decoder_child decoder;
};

/* Opens those that the catalog has found. Returns 0 or -1. */
int digests_open(struct reader *reader, struct error *error);
void digests_free(struct digests *digests);
