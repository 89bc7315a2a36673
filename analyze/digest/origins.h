/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where the traces lie that a reader's digests were made from. Zeroed memory is none. */
#pragma once

#include "analyze/model/objects.h"
#include "analyze/reader/event_file.h"
#include "util/array.h"

/* Its strings are other people's text, not yet escaped. */
struct digest_origin {
	const char *path; /* the digest's own */
	char *host;
	ARRAY(char *) traces;
	bool thinned; /* it lacks some of their events */
};

struct digest_origins {
	ARRAY(struct digest_origin) all; /* by the digest's place in the reader */
	ARRAY(uint32_t) of_process; /* by index: that place plus one, if the process is thinned */
	size_t thinned; /* digests */
};

/* NULL unless a digest has thinned the process, which may be NULL. */
static inline const struct digest_origin *origin_of_process(const struct digest_origins *origins,
							    const struct model_process *process)
{
	uint32_t place = process && process->index < origins->of_process.count ?
				 origins->of_process.items[process->index] :
				 0;

	return place ? &origins->all.items[place - 1] : NULL;
}

/*
 * Reads a section, and leaves `in` after its version. `in` is empty if there is no such section.
 * Returns 0 or -1.
 */
int digest_read_section(struct reader *reader, size_t digest, const char *name,
			struct bytes *content, struct bytes_cursor *in, struct error *error);

/* Adds the next digest's, from the start of its summary. Returns false when out of memory. */
bool origins_add(struct digest_origins *origins, const char *path, struct bytes_cursor *summary);
void origins_clear(struct digest_origins *origins);

/* Says that `what` needs the events which the digest lacks, and where they are. Returns -1. */
int origin_refuse(const struct digest_origin *origin, const char *what, struct error *error);

/* Returns 0 if the reader's digests have all their traces' events, and else as origin_refuse(). */
int digests_require_whole(struct reader *reader, const char *what, struct error *error);
