/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The event files that a reader merges. Of each it keeps only what its directory says of the
 * events, and no descriptor, so that there can be tens of thousands.
 */
#pragma once

#include <zstd.h>

#include "analyze/reader/event_layout.h"
#include "analyze/reader/sources.h"
#include "util/error.h"

struct input_type {
	const struct event_layout *layout;
	size_t offset; /* among the previous events that a track's reader keeps */
};

/* One host's events. */
struct input_track {
	struct recorded_machine machine;
	const bool *records;
	ARRAY(struct event_source) sources; /* with no host */
	struct bytes index; /* of its blocks */

	/* The file's owner sets these. */
	uint32_t host_index;
	int64_t shift; /* from the file's times to the host's */
};

struct input_block {
	uint64_t offset;
	uint64_t size;
	int64_t begin; /* the times of its first and last records */
	int64_t end;
};

struct input_section {
	const char *name;
	uint64_t offset;
	uint64_t size;
};

struct event_input {
	char *path; /* NULL for a part of the spool, which lies in `fd` from `base` on */
	int fd;
	uint64_t base;
	uint64_t size;
	bool covered; /* as in struct reader_totals; the file's owner sets it */

	ARRAY(struct input_type) types;
	size_t previous_size;
	uint64_t block_bytes; /* of all tracks, compressed */
	ARRAY(struct input_track) tracks;
	ARRAY(struct input_section) sections;
};

typedef ARRAY(struct event_input) event_inputs_t;

/* What all of a reader's files share. Zeroed but for `sources`, which keeps the names. */
struct input_context {
	struct sources *sources;
	struct map layouts;
	struct map records; /* by the address of their names */
	ZSTD_DCtx *zstd;
	struct bytes frame;
	struct bytes directory; /* of the file that was loaded last */
};

enum input_status {
	INPUT_READ,
	INPUT_DAMAGED,
	INPUT_FAILED, /* the machine or this release is at fault */
};

/* Whether the file at `path` begins as an event file does. */
bool input_has_magic(const char *path);

/* Reads the directory of the file that the first four members name. Either way, free it later. */
enum input_status input_load(struct event_input *input, int fd, struct input_context *context,
			     struct error *error);
void input_free(struct event_input *input);
void input_context_free(struct input_context *context);

/* Takes a directory's next entry. Returns false after the last. */
bool input_next_entry(struct bytes_cursor *directory, const char **name,
		      struct bytes_cursor *content);

/* Moves on through a track's index, from a zeroed `block`. Returns false after the last. */
bool input_next_block(struct bytes_cursor *index, struct input_block *block);

/* Each replaces `content`. */
enum input_status input_read_block(const struct event_input *input, int fd,
				   const struct input_block *block, struct input_context *context,
				   struct bytes *content, struct error *error);
enum input_status input_read_section(const struct event_input *input, int fd,
				     const struct input_section *section,
				     struct input_context *context, struct bytes *content,
				     struct error *error);

/* Turns a time in the file into one on the host's corrected clock. */
static inline struct time_correction input_correction(const struct sources *sources,
						      const struct input_track *track)
{
	return sources_correction(&sources->hosts.items[track->host_index], track->shift);
}

/* For messages. */
const char *input_name(const struct event_input *input);

/* Each sets `error` and says who is at fault. The first is for a failed call, and reads errno. */
enum input_status input_failure(const struct event_input *input, struct error *error);
enum input_status input_damaged(const struct event_input *input, struct error *error);
enum input_status input_out_of_memory(struct error *error);
