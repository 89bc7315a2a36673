/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * libbabeltrace2 takes megabytes for each open trace and a descriptor for each stream, so many
 * traces cannot be merged directly. Instead each part of the catalog (parts.h) is decoded by
 * itself, several at a time, into an event file. Every pass then merges those. They lie one after
 * another in a few temporary files that have no name, so nothing is left of them however the reader
 * ends.
 */
#pragma once

#include "analyze/reader/child.h"

#define SPOOL_UNWRITABLE "cannot write a temporary copy of the events (TMPDIR names the place)"

/* Zeroed memory is an empty one. */
struct spool {
	unsigned int classes; /* that it holds; 0 while it is empty */
	event_inputs_t inputs;
	ARRAY(int) files;
};

struct spool_request {
	struct catalog *catalog;
	struct input_context *context;
	struct notices *notices;
	const struct reader_options *options;
	unsigned int classes;
};

/* Fills an empty spool with uncorrected times. Returns 0, or -1 with the spool left empty. */
int spool_fill(struct spool *spool, const struct spool_request *request, struct error *error);
void spool_clear(struct spool *spool);

/*
 * A decoder that writes to event files all that it would send, but for notices and progress. It
 * takes several small parts in turn, as a new process spends a third of its time on getting memory.
 */
struct spool_job {
	struct decoder_job decoder; /* its catalog is the first part's */
	const struct catalog *end; /* of the parts, some of which may be empty */
	int fd; /* it writes from the current position */
	size_t block_size;
};

/* For child_start(). */
int spool_decoder_main(void *job, int socket);
