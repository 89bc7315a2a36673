/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The blocks that glibc's malloc() has given out in another process.
 *
 * A heap is a row of chunks, each of which begins with its size, so a walk leaps over the large
 * ones. A chunk is in use if the one after it says so. A freed object that has merged with a free
 * neighbour may stay whole in memory, but the walk never comes to it. Chunks in malloc's caches
 * seem to be in use, but their first word has been overwritten.
 *
 * The check of these assumptions is that the sizes lead from a heap's start to its very end.
 */
#pragma once

#include "abi/remote/memory.h"

#define HEAP_BLOCK_MAX (128U << 10)
/* A visitor may read this many words, even where `size` is less. */
#define HEAP_WORDS_READABLE 128U

struct remote_heap {
	uint64_t start, end;
	uint64_t next; /* the chunk that the walk has come to */
	unsigned int failures;
	bool done;
};

typedef ARRAY(struct remote_heap) remote_heaps;
typedef void heap_visit_fn(void *argument, uint64_t address, const uint64_t *words, size_t size);

/* Finds the main heap and those of threads. Returns false when out of memory. */
bool heaps_find(struct remote *remote, remote_heaps *heaps);

/*
 * Walks on for a few milliseconds, and visits the blocks of up to `largest` bytes, which is at most
 * HEAP_BLOCK_MAX. Returns false if it is `done`, or can get no further.
 */
bool heap_walk(struct remote *remote, struct remote_heap *heap, size_t largest,
	       heap_visit_fn *visit, void *argument);

/* Whether a block that a walk gave is still in use, unless it has gone into a cache. */
bool heap_block_in_use(struct remote *remote, uint64_t address, size_t size);
