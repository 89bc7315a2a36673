/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The counts that the data path keeps for progress.c, and how it finds them in a few instructions.
 *
 * A look-up in the registry costs more than an empty poll may. So a CQ's polls are counted in a
 * slot that its address picks, with no check at all. Two CQs seldom pick the same, and the registry
 * knows when they do.
 *
 * Posts and completions must go to the right queue. A shortcut is a slot that also holds its key.
 * The first queue to pick a slot keeps it, and any other is found through the registry.
 *
 * Threads may share a queue. Where only counts are recorded they are added atomically. Where every
 * request is recorded too, that time is saved, and two threads that add at once may count as one.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#include "util/macros.h"

/* A send's kind is the sum of these. */
enum {
	SEND_TWO_SIDED = 1,
	SEND_SIGNALED = IBV_SEND_SIGNALED,
	SEND_KINDS = 4
};

struct queue_counts {
	_Atomic(uint64_t) completions[2]; /* of sends, and of receives */
	_Atomic(uint64_t) sends[SEND_KINDS];
	_Atomic(uint64_t) recvs;
	_Atomic(uint64_t) errors;
};

struct shortcut {
	uintptr_t key; /* 0 if the slot is free */
	struct queue_counts *counts;
};

struct poll_slot {
	uint64_t empty_polls;
	uint32_t unassigned; /* completions that are in no QP's counts; it wraps */
	uint32_t users; /* under the core's lock */
};

#define COUNT_SLOTS 4096
#define SLOT_SIZE 16

/* By the address of a QP or SRQ, and by counts_number_key(). */
extern HIDDEN struct shortcut counts_by_address[COUNT_SLOTS], counts_by_number[COUNT_SLOTS];
extern HIDDEN struct poll_slot counts_polls[COUNT_SLOTS];
/* Of WQs, and of queues that we do not know. They show only in the process's totals. */
extern HIDDEN struct queue_counts counts_elsewhere;

/* Written with a byte offset, which saves the two shifts of an index. */
#define COUNT_SLOT(slots, key) \
	((__typeof__(&*(slots)))((char *)(slots) + ((key) & (COUNT_SLOTS - 1) * SLOT_SIZE)))

/* The low part gives a context's QPs neighbouring slots, and the high part tells contexts apart. */
static ALWAYS_INLINE uintptr_t counts_number_key(const struct ibv_context *context, uint32_t qp_num)
{
	return (uintptr_t)context + (uintptr_t)(qp_num * 0x9e3779b900000010ULL);
}

/*
 * For a word that another thread may write. gcc does not fold an atomic access into the instruction
 * that uses it, so these are plain but for ThreadSanitizer. They need no order: a queue's shortcut
 * is made before the program has the queue.
 */
#ifdef __SANITIZE_THREAD__
#define SLOT_READ(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define SLOT_INCREMENT(word) __atomic_fetch_add(&(word), 1, __ATOMIC_RELAXED)
#else
#define SLOT_READ(word) (word)
#define SLOT_INCREMENT(word) ((word)++)
#endif

static ALWAYS_INLINE bool shortcut_has(const struct shortcut *slot, uintptr_t key)
{
	return likely(SLOT_READ(slot->key) == key);
}

static ALWAYS_INLINE struct queue_counts *shortcut_counts(const struct shortcut *slot)
{
	return SLOT_READ(slot->counts);
}

static ALWAYS_INLINE void count_many(_Atomic(uint64_t) *count, uint64_t more, bool exactly)
{
	if (exactly)
		atomic_fetch_add_explicit(count, more, memory_order_relaxed);
	else
		atomic_store_explicit(count,
				      atomic_load_explicit(count, memory_order_relaxed) + more,
				      memory_order_relaxed);
}

static ALWAYS_INLINE void count_one(_Atomic(uint64_t) *count, bool exactly)
{
	count_many(count, 1, exactly);
}

static ALWAYS_INLINE void count_empty_poll(const void *cq)
{
	SLOT_INCREMENT(COUNT_SLOT(counts_polls, (uintptr_t)cq)->empty_polls);
}

static ALWAYS_INLINE unsigned int send_kind(uint8_t opcode, unsigned int flags)
{
	static const uint32_t sides[UINT8_MAX + 1] = {
		[IBV_WR_SEND] = SEND_TWO_SIDED,
		[IBV_WR_SEND_WITH_IMM] = SEND_TWO_SIDED,
		[IBV_WR_SEND_WITH_INV] = SEND_TWO_SIDED,
		[IBV_WR_RDMA_WRITE_WITH_IMM] = SEND_TWO_SIDED,
		[IBV_WR_TSO] = SEND_TWO_SIDED,
	};

	return sides[opcode] | (flags & SEND_SIGNALED);
}

static ALWAYS_INLINE _Atomic(uint64_t) *sends_like(struct queue_counts *counts, uint8_t opcode,
						   unsigned int flags)
{
	return (void *)((char *)counts->sends + send_kind(opcode, flags) * sizeof(*counts->sends));
}
