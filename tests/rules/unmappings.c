// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Gives up registered memory in every way, and prints for each MR what the tracer must say of it:
 * "MR FUNCTION LENGTH SHARED", or nothing. It also checks that the calls work as they do untraced.
 */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define SIZE ((size_t)256 << 10)
#define RW (PROT_READ | PROT_WRITE)
#define CHECK(condition) ((condition) ? 0 : (dprintf(2, "failed: %s\n", #condition), exit(1), 0))

static struct ibv_pd *pd;
static int registered;

static struct ibv_mr *pin(void *memory, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, memory, size, IBV_ACCESS_LOCAL_WRITE);

	CHECK(mr);
	registered++;
	return mr;
}

static void expect(struct ibv_mr *mr, const char *function, size_t length, int shared)
{
	if (function)
		dprintf(1, "%d %s %zu %d\n", registered, function, length, shared);
	CHECK(!ibv_dereg_mr(mr));
}

static char *map(size_t size, int flags)
{
	char *memory = mmap(NULL, size, RW, flags | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static void mappings(void)
{
	char *memory = map(4 * SIZE, MAP_PRIVATE), *elsewhere = map(SIZE, MAP_PRIVATE);
	struct ibv_mr *mr = pin(memory, SIZE);

	errno = 0;
	CHECK(munmap(memory + 1, SIZE) == -1 && errno == EINVAL);
	CHECK(!munmap(memory + SIZE, SIZE) && !madvise(memory, SIZE, MADV_WILLNEED));
	expect(mr, NULL, 0, 0);

	mr = pin(memory, SIZE);
	errno = EDOM;
	CHECK(mmap(memory, SIZE / 2, RW, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == memory);
	CHECK(errno == EDOM);
	expect(mr, "mmap", SIZE / 2, 0);

	mr = pin(memory, SIZE);
	CHECK(!madvise(memory, SIZE, MADV_DONTNEED));
	expect(mr, "madvise", SIZE, 0);

	memory += 2 * SIZE;
	mr = pin(memory, 2 * SIZE);
	CHECK(mremap(memory, 2 * SIZE, SIZE, 0) == memory);
	expect(mr, "mremap", SIZE, 0);

	mr = pin(memory, SIZE);
	CHECK(mremap(memory, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
	expect(mr, "mremap", SIZE, 0);
}

static void shared_memory(void)
{
	int segment = shmget(IPC_PRIVATE, SIZE, 0600);
	char *memory = shmat(segment, NULL, 0);
	struct ibv_mr *mr = pin(memory, SIZE);

	CHECK(!shmctl(segment, IPC_RMID, NULL) && !shmdt(memory));
	expect(mr, "shmdt", SIZE, 1);

	memory = map(SIZE, MAP_SHARED);
	mr = pin(memory, SIZE);
	CHECK(!madvise(memory, SIZE, MADV_DONTNEED));
	expect(mr, NULL, 0, 0);

	mr = pin(memory, SIZE);
	CHECK(!munmap(memory, SIZE));
	expect(mr, "munmap", SIZE, 1);
}

/* In the block's second half, which goes whatever the heap keeps in reserve. */
static struct ibv_mr *pin_far_end(char *block)
{
	char *start = block + 3 * SIZE;

	CHECK(block);
	return pin(start - (uintptr_t)start % getpagesize(), SIZE / 2);
}

static void *trim_own_heap(void *unused)
{
	struct ibv_mr *mr;
	char *block;

	/* What a registration allocates must not lie above the block. */
	expect(pin(&registered, sizeof(registered)), NULL, 0, 0);
	block = malloc(4 * SIZE);
	mr = pin_far_end(block);
	free(block);
	expect(mr, "free", SIZE / 2, 0);
	return NULL;
}

static void heap(void)
{
	char *block, *small = malloc(100);
	struct ibv_mr *mr = pin(small, 100);
	pthread_t thread;

	free(small);
	expect(mr, NULL, 0, 0);

	mallopt(M_MMAP_THRESHOLD, SIZE);
	block = malloc(4 * SIZE);
	mr = pin_far_end(block);
	block = realloc(block, SIZE);
	expect(mr, "realloc", SIZE / 2, 0);
	mr = pin(block, SIZE);
	free(block);
	expect(mr, "free", SIZE, 0);

	mallopt(M_MMAP_MAX, 0);
	trim_own_heap(NULL);
	CHECK(!pthread_create(&thread, NULL, trim_own_heap, NULL) && !pthread_join(thread, NULL));

	mr = pin_far_end(sbrk(4 * SIZE));
	sbrk(-(intptr_t)(4 * SIZE));
	expect(mr, "sbrk", SIZE / 2, 0);
}

int main(void)
{
	pd = ibv_alloc_pd(ibv_open_device(*ibv_get_device_list(NULL)));
	mappings();
	shared_memory();
	heap();
	return 0;
}
