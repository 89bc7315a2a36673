/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The offsets between hosts' clocks, bounded by cause and effect in the trace. */
#pragma once

#include "analyze/model/model.h"
#include "analyze/reader/reader.h"

struct clock_correction {
	int64_t offset; /* added to the host's times */
	int64_t error; /* how far they may still be from other hosts'; -1 if nothing ties them */
	double drift; /* also added, for each ns since the host's first event */
};

/*
 * Corrects the reader's later passes. With several hosts this takes a pass of its own, which ends
 * as soon as the offsets are known well, unless the trace is long enough for its clocks to drift.
 * A clock that nothing contradicts is left as it is.
 * `corrections` is NULL or has room for each of the reader's hosts. Returns 0 or -1.
 */
int clocks_correct(struct reader *reader, struct clock_correction *corrections,
		   struct error *error);

/* Tells a new model of the reader's hosts and what each recorded. False when out of memory. */
bool model_describe_hosts(struct model *model, const struct reader *reader);
