/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The carrier that writes a process's blocks into a digest's section, and reads them back. */
#pragma once

#include "analyze/model/carrier.h"
#include "analyze/reader/event_file.h"

/* Where times in a section come from. Without a reader they need no correction. */
struct time_origin {
	const struct reader *reader;
	uint32_t digest;
	uint32_t host; /* as the digest numbers them */
	int64_t base; /* times are stored as their distance from this */
};

/* Whatever the digest holds, two results can be added or subtracted. */
static inline int64_t origin_time(const struct time_origin *origin, uint64_t distance)
{
	int64_t time = (int64_t)((uint64_t)origin->base + distance);

	if (origin->reader)
		time = reader_digest_time(origin->reader, origin->digest, origin->host, time);
	return MIN(MAX(time, 1), INT64_MAX / 2);
}

struct codec {
	struct carrier carrier;
	const struct process *process;
	struct stats *stats; /* the figures' home */
	struct incident **incidents; /* see notes.h */
	struct time_origin origin;
	struct bytes *out; /* all the blocks */
	struct bytes_cursor blocks;
	struct bytes saved; /* the current block */
	struct bytes_cursor loaded;
};

static inline struct codec *codec_of(struct carrier *carrier)
{
	return container_of(carrier, struct codec, carrier);
}

/* Free `saved.data` afterwards. */
struct codec codec_for_saving(struct model *model, const struct process *process,
			      struct bytes *out);
struct codec codec_for_loading(struct model *model, const struct process *process,
			       struct bytes_cursor blocks, struct time_origin origin);

/* A number of items that follow, which is never more than the block could hold. */
size_t carry_count(struct carrier *carrier, size_t count);

/* A length, and then that many bytes. */
void put_sized(struct bytes *out, const struct bytes *content);
struct bytes_cursor get_sized(struct bytes_cursor *in);

/* Returns false if there is no block of that name. */
bool find_block(struct bytes_cursor blocks, const char *name, struct bytes_cursor *content);
