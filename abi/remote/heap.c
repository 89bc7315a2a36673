// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/remote/heap.h"

#include <sys/param.h>

#include "abi/glibc_malloc.h"

#define PREVIOUS_IN_USE 1
#define HEADER_SIZE 16U
#define SMALLEST_CHUNK 32U
/* A thread's heap begins at a multiple of this, and is no larger. */
#define THREAD_HEAP_SIZE (64ULL << 20)
/* struct malloc_state, up to its last few members. */
#define ARENA_LEAST_SIZE 2160U

#define WINDOW_SIZE (256U << 10)
#define WINDOWS_IN_A_TURN 16
/* A busy program changes chunks under the walk, which then starts its turn again. */
#define MAX_FAILURES 8

struct chunk_header {
	uint64_t previous_size, size_and_flags;
};

struct thread_heap_header {
	uint64_t arena, previous, size, writable_size;
};

static uint64_t size_of(const struct chunk_header *header)
{
	return header->size_and_flags & ~(uint64_t)CHUNK_FLAGS;
}

static bool is_chunk(const struct chunk_header *header)
{
	return size_of(header) >= SMALLEST_CHUNK && !(size_of(header) % HEADER_SIZE) &&
	       !(header->size_and_flags & CHUNK_MMAPPED) && !(size_of(header) >> 44);
}

static bool add_heap(remote_heaps *heaps, uint64_t start, uint64_t end)
{
	struct remote_heap *heap = array_add(heaps);

	if (heap)
		*heap = (struct remote_heap){ .start = start, .end = end, .next = start };
	return heap;
}

/* The header's size varies with glibc. An arena's first heap holds the arena too, right after it.
 */
static bool add_thread_heap(struct remote *remote, remote_heaps *heaps, uint64_t address)
{
	struct thread_heap_header heap;
	struct chunk_header first;
	uint64_t header_size, start;

	if (!REMOTE_GET(remote, address, &heap))
		return true;
	header_size = heap.arena % THREAD_HEAP_SIZE;
	if (header_size < sizeof(heap) || header_size > 2 * sizeof(heap) || !heap.size ||
	    heap.size % 4096 || heap.size > heap.writable_size ||
	    heap.writable_size > THREAD_HEAP_SIZE)
		return true;
	start = address + header_size;
	if (start == heap.arena)
		start += ARENA_LEAST_SIZE;
	for (uint64_t at = start; at < start + 16ULL * HEADER_SIZE; at += HEADER_SIZE)
		if (REMOTE_GET(remote, at, &first) && is_chunk(&first) &&
		    first.size_and_flags & PREVIOUS_IN_USE && size_of(&first) < heap.size)
			return add_heap(heaps, at, address + heap.size);
	return true;
}

bool heaps_find(struct remote *remote, remote_heaps *heaps)
{
	uint64_t start = 0, end = 0;

	array_for_each(&remote->mappings, mapping) {
		if (!mapping->anonymous || !mapping->writable)
			continue;
		/* ibv_fork_init() has it split into many mappings. */
		if (!strcmp(mapping->name, "[heap]")) {
			start = start ?: mapping->start;
			end = mapping->end;
			continue;
		}
		if (!(mapping->start % THREAD_HEAP_SIZE))
			for (uint64_t at = mapping->start;
			     at < MIN(mapping->end, mapping->start + 1024 * THREAD_HEAP_SIZE);
			     at += THREAD_HEAP_SIZE)
				if (!add_thread_heap(remote, heaps, at))
					return false;
	}
	return !start || add_heap(heaps, start, end);
}

/* Visits the chunks that lie whole in one read. Returns false if there is no chunk at `next`. */
static bool walk_window(struct remote *remote, struct remote_heap *heap, size_t wanted,
			size_t largest, heap_visit_fn *visit, void *argument)
{
	uint64_t words[WINDOW_SIZE / sizeof(uint64_t) + HEAP_WORDS_READABLE];
	uint64_t start = heap->next, length = MIN(wanted, heap->end - start);

	if (!remote_read(remote, start, words, length))
		return false;
	memset((char *)words + length, 0, HEAP_WORDS_READABLE * sizeof(*words));
	while (heap->next + HEADER_SIZE <= start + length) {
		const uint64_t *chunk = words + (heap->next - start) / sizeof(*words);
		const struct chunk_header header = { chunk[0], chunk[1] };
		uint64_t size = size_of(&header), after = heap->next + size;

		if (!is_chunk(&header))
			return false;
		/* The last is free. A thread's full heap has two headers more. */
		heap->done = after + 3ULL * HEADER_SIZE >= heap->end;
		if (heap->done && after + HEADER_SIZE > heap->end)
			break;
		if (size <= largest) {
			if (after + HEADER_SIZE > start + length) {
				heap->done = false;
				break;
			}
			if (chunk[size / sizeof(*words) + 1] & PREVIOUS_IN_USE)
				visit(argument, heap->next + HEADER_SIZE, chunk + 2,
				      size - sizeof(*words));
		}
		heap->next = after;
		if (heap->done)
			break;
	}
	return true;
}

bool heap_walk(struct remote *remote, struct remote_heap *heap, size_t largest,
	       heap_visit_fn *visit, void *argument)
{
	uint64_t turn_start = heap->next;
	size_t wanted = WINDOW_SIZE;

	for (int i = 0; i < WINDOWS_IN_A_TURN && !heap->done && heap->failures < MAX_FAILURES;
	     i++) {
		uint64_t from = heap->next;

		if (!walk_window(remote, heap, wanted, largest, visit, argument)) {
			heap->failures++;
			heap->next = turn_start;
			continue;
		}
		/* After one large block there is often another, of which only the header matters.
		 */
		wanted = heap->next - from > wanted + 4096 ? 1024 : WINDOW_SIZE;
	}
	return !heap->done && heap->failures < MAX_FAILURES;
}

bool heap_block_in_use(struct remote *remote, uint64_t address, size_t size)
{
	uint64_t chunk = address - HEADER_SIZE;
	struct chunk_header own, other;

	if (!REMOTE_GET(remote, chunk, &own) || size_of(&own) != size + sizeof(uint64_t) ||
	    !REMOTE_GET(remote, chunk + size_of(&own), &other) ||
	    !(other.size_and_flags & PREVIOUS_IN_USE))
		return false;
	/* If it has merged with both neighbours, only the first shows it, by having grown. */
	return own.size_and_flags & PREVIOUS_IN_USE ||
	       (REMOTE_GET(remote, chunk - own.previous_size, &other) &&
		size_of(&other) == own.previous_size);
}
