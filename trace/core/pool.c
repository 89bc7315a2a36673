// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/pool.h"

#include <string.h>
#include <sys/mman.h>

#define LINE 64
#define CHUNK_SIZE (256 << 10)

struct free_block {
	struct free_block *next;
};

/* By size in lines. Memory is reused, and never given back. */
static struct free_block *free_lists[POOL_MAX_SIZE / LINE + 1];
static char *chunk;
static size_t chunk_left;

void *pool_alloc(size_t size)
{
	size_t lines = (size + LINE - 1) / LINE;
	struct free_block *block;

	if (size > POOL_MAX_SIZE)
		return NULL;
	block = free_lists[lines];
	if (block) {
		free_lists[lines] = block->next;
		return memset(block, 0, size);
	}
	if (chunk_left < lines * LINE) {
		void *fresh = mmap(NULL, CHUNK_SIZE, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (fresh == MAP_FAILED)
			return NULL;
		chunk = fresh;
		chunk_left = CHUNK_SIZE;
	}
	chunk_left -= lines * LINE;
	return chunk + chunk_left;
}

void pool_free(void *memory, size_t size)
{
	struct free_block *block = memory, **list = &free_lists[(size + LINE - 1) / LINE];

	if (block) {
		block->next = *list;
		*list = block;
	}
}
