/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What glibc's free() is about to do with a block, from the two words before it.
 *
 * Assumption: the second word is the chunk's size with three flags, and for a chunk that has a
 * mapping of its own the first is the chunk's offset in that mapping. Since glibc 2.43 the offset
 * has a flag too, and such a chunk ends two words before its mapping does. It is checked as glibc
 * checks it: the mapping must begin and end on a page. Use these only with glibc's own allocator.
 * They read nothing that free() does not read.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

/* The program break, as sbrk(0) gives it. That call would be seen by UCX's hooks. */
extern void *__curbrk;

enum {
	CHUNK_MMAPPED = 2,
	CHUNK_OF_THREAD_ARENA = 4,
	CHUNK_FLAGS = 7
};

struct malloc_chunk {
	uintptr_t start, end;
	bool mmapped; /* then the range is that of its mapping */
	bool in_thread_arena; /* whose heap shrinks without moving the break */
};

static ALWAYS_INLINE struct malloc_chunk malloc_chunk_of(const void *block)
{
	const size_t *header = (const size_t *)((uintptr_t)block - 2 * sizeof(size_t));
	struct malloc_chunk chunk = {
		.start = (uintptr_t)header,
		.end = (uintptr_t)header + (header[1] & ~(size_t)CHUNK_FLAGS),
		.in_thread_arena = header[1] & CHUNK_OF_THREAD_ARENA,
	};

	if (header[1] & CHUNK_MMAPPED) {
		chunk.start -= header[0] & ~(size_t)CHUNK_FLAGS;
		if (chunk.end % 4096)
			chunk.end += 2 * sizeof(size_t);
		chunk.mmapped = !((chunk.start | chunk.end) % 4096);
	}
	return chunk;
}
