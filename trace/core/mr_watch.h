/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The address ranges of the pinned MRs, kept while a recording wants them. Those functions that do
 * not say "under the lock" may be called from anywhere, even from inside an allocator. They keep
 * errno.
 */
#pragma once

#include "trace/core/registry.h"

/* A call that may take pages away. */
struct unmapping {
	const char *function;
	/* mr_watch_stamp() before the call. A later MR may lie in new memory at the same address.
	 */
	uint64_t stamp;
	bool shared;
	/* The thread may be inside an allocator, so it must not allocate or wait for one that does.
	 */
	bool in_allocator;
	bool by_patrol;
};

/* What shows that a page has gone. */
enum page_test {
	PAGE_UNMAPPED,
	/* Only for ordinary memory: a GPU's is never resident. */
	PAGE_NOT_RESIDENT,
};

/* Under the lock. Watching begins with all MRs of the registry. */
void mr_watch_enable(bool wanted);
/* In a new child of fork(). */
void mr_watch_forked(void);

extern HIDDEN _Atomic(uint64_t) mr_watch_latest;

/* 0 while nothing is watched. */
static ALWAYS_INLINE uint64_t mr_watch_stamp(void)
{
	return atomic_load_explicit(&mr_watch_latest, memory_order_acquire);
}

/* The lowest address in the range that some MR holds, or 0. */
uintptr_t mr_watch_overlap(uintptr_t start, uintptr_t end);

/* The calls under way that will tell of a loss themselves, with more than a patrol would know. */
extern HIDDEN atomic_uint mr_watch_calls;

/* Records that the range has lost its pages, for each MR that it overlaps. */
void mr_watch_lost(uintptr_t start, uintptr_t end, const struct unmapping *how);
/* The same for the part of the range that the kernel says has gone. */
void mr_watch_test(uintptr_t start, uintptr_t end, enum page_test test,
		   const struct unmapping *how);

/* Under the lock, now and then: tests the next few MRs. */
void mr_watch_patrol(void);
/* Writes the events that their own threads could not. The caller has joined the tracer. */
void mr_watch_flush(void);

/* Where an SGE's bytes lie in this process; 0 unless they are all within a watched MR. */
uintptr_t mr_watch_locate(const struct ibv_context *verbs, const struct ibv_sge *sge);
