// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An MR pins pages, not addresses. If the program unmaps them and maps others in their place, the
 * device goes on using the old ones, and nothing fails. These hooks notice that while requests are
 * recorded. They sit in the PLT slots of the program and its libraries, call the C library's own
 * function with the same arguments, and then tell mr_watch.c which range it took away.
 *
 * glibc's free() calls munmap() directly, so free() is hooked too, and what it gave back is worked
 * out from the block's header and the program break. Another allocator's free() is left alone: its
 * calls of munmap() and madvise() go through its PLT.
 *
 * Other ways were ruled out. A range can have only one userfaultfd, and libfabric wants it for its
 * own. UCX and Open MPI rewrite the C library's code, so a second patch there could undo theirs;
 * with these hooks, their patches get every call as before. A mark on the mapping splits it, after
 * which mremap() fails. And a look at the page tables cannot tell a new page from the old one.
 */
#include "trace/core/unmap_hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/elf.h"
#include "abi/glibc_malloc.h"
#include "trace/core/callers.h"
#include "trace/core/mr_watch.h"
#include "util/debug.h"

#ifndef MADV_DONTNEED_LOCKED
#define MADV_DONTNEED_LOCKED 24
#endif

#define PAGEMAP_FILE_OR_SHARED (1ULL << 61)
/* Freeing a smaller block is common, and seldom shrinks a heap. */
#define LARGE_CHUNK (64 << 10)

/* clang-format off */
#define HOOKED(X) \
	X(free) X(realloc) X(malloc_trim) X(munmap) X(mmap) X(mmap64) X(mremap) X(madvise) X(brk) \
	X(sbrk) X(shmdt)
#define CONSTANT(name) HOOK_##name,
enum { HOOKED(CONSTANT) HOOK_COUNT };
/* clang-format on */

static struct elf_libc_hook hooks[HOOK_COUNT];

#define REAL(name) ((__typeof__(&name))hooks[HOOK_##name].real)

static uintptr_t page_up(uintptr_t address)
{
	return (address + getpagesize() - 1) & -(uintptr_t)getpagesize();
}

static uintptr_t page_down(uintptr_t address)
{
	return address & -(uintptr_t)getpagesize();
}

static ALWAYS_INLINE uintptr_t program_break(void)
{
	return (uintptr_t)__atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
}

/* glibc's allocator never calls through a PLT, but any other may be our caller. */
static struct unmapping begin(const char *function)
{
	return (struct unmapping){ function, mr_watch_stamp(),
				   .in_allocator = hooks[HOOK_free].has_rival };
}

/* Raw system calls, as the C library's would be cancellation points. */
static COLD bool is_shared(uintptr_t address)
{
	int saved = errno;
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t entry = 0;

	if (fd >= 0) {
		syscall(SYS_pread64, fd, &entry, sizeof(entry),
			address / getpagesize() * sizeof(entry));
		syscall(SYS_close, fd);
	}
	errno = saved;
	return entry & PAGEMAP_FILE_OR_SHARED;
}

/* For a call that will unmap a range. The stamp is 0 if no MR lies there. end() must follow. */
static struct unmapping begin_on(const char *function, const void *start, size_t length)
{
	struct unmapping how = begin(function);
	uintptr_t held =
		how.stamp ? mr_watch_overlap((uintptr_t)start, page_up((uintptr_t)start + length)) :
			    0;

	if (held) {
		how.shared = is_shared(held);
		mr_watch_calls++;
	} else {
		how.stamp = 0;
	}
	return how;
}

static void end(const struct unmapping *how)
{
	if (how->stamp)
		mr_watch_calls--;
}

static void lost(const struct unmapping *how, const void *base, size_t from, size_t to)
{
	if (how->stamp)
		mr_watch_lost(page_up((uintptr_t)base + from), page_up((uintptr_t)base + to), how);
}

static int hook_munmap(void *start, size_t length)
{
	struct unmapping how = begin_on("munmap", start, length);
	int ret = REAL(munmap)(start, length);

	if (!ret)
		lost(&how, start, 0, length);
	end(&how);
	return ret;
}

static void *hook_mmap(void *start, size_t length, int protection, int flags, int fd, off_t offset)
{
	struct unmapping how =
		flags & MAP_FIXED ? begin_on("mmap", start, length) : (struct unmapping){};
	void *mapped = REAL(mmap)(start, length, protection, flags, fd, offset);

	if (mapped != MAP_FAILED)
		lost(&how, start, 0, length);
	end(&how);
	return mapped;
}

/* On the 64-bit machines that are hooked, the two are one function. */
#define hook_mmap64 hook_mmap

/* On those machines, too, an optional argument is passed as any other. */
static void *hook_mremap(void *start, size_t length, size_t new_length, int flags, void *target)
{
	struct unmapping how = begin_on("mremap", start, length);
	struct unmapping there = flags & MREMAP_FIXED ? begin_on("mremap", target, new_length) :
							(struct unmapping){};
	void *moved = REAL(mremap)(start, length, new_length, flags, target);

	if (moved != MAP_FAILED) {
		lost(&how, start, moved == start ? new_length : 0, length);
		lost(&there, target, 0, new_length);
	}
	end(&how);
	end(&there);
	return moved;
}

/* Shared memory keeps its pages through MADV_DONTNEED, and so stays resident. */
static int hook_madvise(void *start, size_t length, int advice)
{
	struct unmapping how = begin("madvise");
	int ret = REAL(madvise)(start, length, advice);

	if (!ret && how.stamp &&
	    (advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED || advice == MADV_REMOVE))
		mr_watch_test((uintptr_t)start, page_up((uintptr_t)start + length),
			      PAGE_NOT_RESIDENT, &how);
	return ret;
}

/* The segment's size is not given, so what is mapped beyond its start is compared. */
static int hook_shmdt(const void *start)
{
	struct unmapping how = begin("shmdt");
	int ret;

	how.shared = true;
	if (how.stamp) {
		mr_watch_test((uintptr_t)start, UINTPTR_MAX, PAGE_UNMAPPED,
			      &(struct unmapping){ "", how.stamp, .in_allocator = true });
		mr_watch_calls++;
	}
	ret = REAL(shmdt)(start);
	if (!ret && how.stamp)
		mr_watch_test((uintptr_t)start, UINTPTR_MAX, PAGE_UNMAPPED, &how);
	end(&how);
	return ret;
}

/* Defines the hook of a function that may lower the program break. */
#define BREAK_HOOK(result, name, type)                     \
	static result hook_##name(type argument)           \
	{                                                  \
		struct unmapping how = begin(#name);       \
		uintptr_t before = program_break();        \
		result ret = REAL(name)(argument);         \
                                                           \
		lost(&how, NULL, program_break(), before); \
		return ret;                                \
	}

BREAK_HOOK(int, brk, void *)
BREAK_HOOK(void *, sbrk, intptr_t)
BREAK_HOOK(int, malloc_trim, size_t)

/* The block's memory from `kept` on has been freed. */
static NOINLINE void freed(const char *function, uint64_t stamp, struct malloc_chunk chunk,
			   uintptr_t kept, uintptr_t old_break)
{
	const struct unmapping how = { function, stamp };

	if (chunk.mmapped)
		lost(&how, NULL, kept, chunk.end);
	else if (chunk.in_thread_arena)
		mr_watch_test(page_up(kept), page_down(chunk.end), PAGE_NOT_RESIDENT, &how);
	else
		lost(&how, NULL, program_break(), old_break);
}

static ALWAYS_INLINE bool may_have_unmapped(struct malloc_chunk chunk, uintptr_t old_break)
{
	return chunk.mmapped || (chunk.in_thread_arena ? chunk.end - chunk.start >= LARGE_CHUNK :
							 program_break() < old_break);
}

static void hook_free(void *block)
{
	uint64_t stamp = mr_watch_stamp();
	uintptr_t old_break = program_break();
	struct malloc_chunk chunk;

	if (!stamp || !block) {
		REAL(free)(block);
		return;
	}
	chunk = malloc_chunk_of(block);
	REAL(free)(block);
	if (unlikely(may_have_unmapped(chunk, old_break)))
		freed("free", stamp, chunk, chunk.start, old_break);
}

static void *hook_realloc(void *block, size_t size)
{
	uint64_t stamp = mr_watch_stamp();
	uintptr_t old_break = program_break();
	struct malloc_chunk chunk;
	void *moved;

	if (!stamp || !block)
		return REAL(realloc)(block, size);
	chunk = malloc_chunk_of(block);
	moved = REAL(realloc)(block, size);
	if ((moved || !size) && unlikely(may_have_unmapped(chunk, old_break)))
		freed("realloc", stamp, chunk,
		      moved == block ? malloc_chunk_of(moved).end : chunk.start, old_break);
	return moved;
}

/* Those that we call, or that call us, do so with locks held. */
static bool is_programs(const struct code_object *object)
{
	static const char *const prefixes[] = { "liblttng-ust", "liburcu", "libc.so", "ld-linux" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(basename(object->name), prefixes[i], strlen(prefixes[i])))
			return false;
	return !callers_is_verbs_library(object);
}

void unmap_hooks_enable(bool wanted)
{
	static struct elf_libc_hooks all = { hooks, HOOK_COUNT, is_programs };
	int written;

#define DEFINE(name) \
	hooks[HOOK_##name].symbol = #name, hooks[HOOK_##name].replacement = (void *)hook_##name;
	if (wanted && !hooks[0].symbol) {
		HOOKED(DEFINE)
	}
	written = elf_hook_libc(&all, wanted);
	if (written)
		debug_say("%s %d calls that unmap memory", wanted ? "hooked" : "unhooked", written);
}
