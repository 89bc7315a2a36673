/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A bounded part of an endless stream of timeline items. The stream is cut into chunks. Once the
 * excerpt is full, each new chunk replaces the one least worth keeping, so that there remain those
 * around the first failures, those with the slowest items, both ends, and an even spread of the
 * rest.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXCERPT_CHUNK_ITEMS 256
/* How many chunks with a failure, and how many of the slowest, are sure to stay. */
#define EXCERPT_FAILURES 10
#define EXCERPT_SLOWEST 10
/* An excerpt of this many chunks has room for all those and their neighbours. */
#define EXCERPT_LEAST_CHUNKS 64

#define ITEM_NO_QP UINT32_MAX
#define ITEM_NO_LENGTH UINT64_MAX

/* The page's script knows these by number. */
enum item_kind {
	ITEM_SEND,
	ITEM_UNSIGNALLED, /* a send with no completion: it ends with a later one's, or never */
	ITEM_RECV,
	ITEM_CALL,
	ITEM_STAGE,
	ITEM_MARK,
};

struct item {
	int64_t end;
	int64_t duration; /* -1 if not known */
	uint64_t wr_id; /* for a call about an MR, its lkey and then its rkey */
	uint64_t length;
	const char *name; /* these two outlive the excerpt */
	const char *status; /* NULL for success */
	uint32_t process; /* indexes in the model */
	uint32_t qp;
	enum item_kind kind;
};

struct excerpt_chunk {
	uint64_t number; /* its place in the stream */
	int64_t slowest;
	bool near_failure;
	unsigned int count;
	struct item items[EXCERPT_CHUNK_ITEMS];
};

struct excerpt {
	struct excerpt_chunk **chunks; /* in the stream's order */
	unsigned int count;
	unsigned int capacity;
	unsigned int failures;
	uint64_t after_failure; /* the number of the chunk that follows the latest, or 0 */
	uint64_t seen; /* items, kept or not */
};

/* These return 0, or -1 when out of memory. */
int excerpt_init(struct excerpt *excerpt, unsigned int chunks);
/* `slowness` ranks the item among the slowest; 0 keeps it out of that. */
int excerpt_add(struct excerpt *excerpt, const struct item *item, int64_t slowness, bool failure);

void excerpt_clear(struct excerpt *excerpt);
