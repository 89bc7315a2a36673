// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/stats/excerpt.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/macros.h"

/* Chunks that stay at each end. */
#define END_CHUNKS 3

int excerpt_init(struct excerpt *excerpt, unsigned int chunks)
{
	*excerpt = (struct excerpt){ .capacity = MAX(chunks, EXCERPT_LEAST_CHUNKS) };
	excerpt->chunks = calloc(excerpt->capacity, sizeof(*excerpt->chunks));
	return excerpt->chunks ? 0 : -1;
}

void excerpt_clear(struct excerpt *excerpt)
{
	for (unsigned int i = 0; i < excerpt->count; i++)
		free(excerpt->chunks[i]);
	free(excerpt->chunks);
	*excerpt = (struct excerpt){};
}

/* The slowness that a chunk must exceed to be among the slowest. */
static int64_t slow_threshold(const struct excerpt *excerpt)
{
	int64_t top[EXCERPT_SLOWEST + 1] = {};

	for (unsigned int i = 0; i < excerpt->count; i++) {
		int64_t slowest = excerpt->chunks[i]->slowest;

		for (int j = EXCERPT_SLOWEST; j >= 0 && slowest > top[j]; j--) {
			if (j < EXCERPT_SLOWEST)
				top[j + 1] = top[j];
			top[j] = slowest;
		}
	}
	return top[EXCERPT_SLOWEST];
}

static int worth(const struct excerpt *excerpt, unsigned int index, int64_t threshold)
{
	const struct excerpt_chunk *chunk = excerpt->chunks[index];
	const struct excerpt_chunk *next = excerpt->chunks[index + 1];

	if (chunk->near_failure || chunk->slowest > threshold ||
	    (next->number == chunk->number + 1 && next->slowest > threshold))
		return INT_MAX;
	/* Dropping odd numbers first, then odd multiples of 2, and so on, leaves an even spread. */
	return __builtin_ctzll(chunk->number);
}

static struct excerpt_chunk *evict(struct excerpt *excerpt)
{
	int64_t threshold = slow_threshold(excerpt);
	unsigned int victim = END_CHUNKS;
	struct excerpt_chunk *chunk;
	int least = INT_MAX;

	for (unsigned int i = END_CHUNKS; i < excerpt->count - END_CHUNKS; i++) {
		int value = worth(excerpt, i, threshold);

		if (value < least) {
			least = value;
			victim = i;
		}
	}
	chunk = excerpt->chunks[victim];
	memmove(&excerpt->chunks[victim], &excerpt->chunks[victim + 1],
		(--excerpt->count - victim) * sizeof(*excerpt->chunks));
	return chunk;
}

static int start_chunk(struct excerpt *excerpt)
{
	struct excerpt_chunk *chunk =
		excerpt->count == excerpt->capacity ? evict(excerpt) : malloc(sizeof(*chunk));

	if (!chunk)
		return -1;
	chunk->number = excerpt->seen / EXCERPT_CHUNK_ITEMS;
	chunk->slowest = 0;
	chunk->near_failure = chunk->number && chunk->number == excerpt->after_failure;
	chunk->count = 0;
	excerpt->chunks[excerpt->count++] = chunk;
	return 0;
}

static void note_failure(struct excerpt *excerpt)
{
	struct excerpt_chunk **last = &excerpt->chunks[excerpt->count - 1];

	if (excerpt->failures == EXCERPT_FAILURES || excerpt->after_failure == (*last)->number + 1)
		return;
	excerpt->failures++;
	excerpt->after_failure = (*last)->number + 1;
	(*last)->near_failure = true;
	if (excerpt->count > 1)
		last[-1]->near_failure = true;
}

int excerpt_add(struct excerpt *excerpt, const struct item *item, int64_t slowness, bool failure)
{
	struct excerpt_chunk *chunk;

	if (unlikely(excerpt->seen % EXCERPT_CHUNK_ITEMS == 0) && start_chunk(excerpt))
		return -1;
	chunk = excerpt->chunks[excerpt->count - 1];
	chunk->items[chunk->count++] = *item;
	chunk->slowest = MAX(chunk->slowest, slowness);
	excerpt->seen++;
	if (unlikely(failure))
		note_failure(excerpt);
	return 0;
}
