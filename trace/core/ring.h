/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Packed records on their way to LTTng. Each thread has a ring for each device that it uses. The
 * thread adds a record with one release store; sending a batch, which the monitor may also do,
 * takes the ring's lock.
 *
 * A signal handler may post while its thread is in the middle of a record. So a ring is marked as
 * busy from ring_reserve() to ring_leave(), and a handler that finds it so gets another ring, whose
 * `nesting` is one higher and whose records are numbered by themselves.
 */
#pragma once

#include <pthread.h>

#include "format/events/packer.h"
#include "trace/core/providers.h"
#include "util/clock.h"

enum {
	RING_BUSY,
	RING_FREE
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each part has its own cache lines */
struct packed_ring {
	/* The producer's. */
	_Atomic(uintptr_t) owner; /* its ring_thread(), or 0 */
	const struct tracked_device *device;
	struct packed_ring *sibling; /* the thread's next ring */
	uint8_t nesting;
	_Atomic(uint16_t) limit; /* no record begins here or beyond; 0 once a batch has been sent */
	_Atomic(uint32_t) start; /* how many records came before those that the packer holds */
	/* RING_BUSY, RING_FREE, or else the same as `owner`: one test thus answers two questions.
	 */
	_Atomic(uintptr_t) ready_for;
	struct packer packer;

	/* Under `lock`. */
	_Alignas(64) pthread_mutex_t lock;
	_Atomic(uint32_t)
		tail; /* records that have been copied for sending, counted as the packer does */
	atomic_bool copying, sending; /* the first part of send_batch(), and the whole of it */
	uint32_t tid;
	uint64_t next_number;
	struct clock_pair last_pair;

	_Atomic(uint64_t) total; /* records sent, by whichever threads have owned it */
	struct packed_ring *next; /* of all rings, which are reused and never freed */

	uint8_t escaped[PACKED_ESCAPED_ROOM]; /* under `lock` */
};

extern HIDDEN bool ring_uses_counter;
/* WANT_PACKED if it does; otherwise more than a device can want. */
extern HIDDEN unsigned int ring_quick_wants;

/* Once before the first ring, under the core's lock; and in a new child of fork(). */
void rings_init(void);
void rings_forked(void);

/* The slow path of ring_reserve(). */
struct packed_ring *ring_make_room(const struct tracked_device *device);

/* These keep errno. */
void rings_flush_thread(void);
void rings_flush_all(void);

uint64_t rings_count_records(const struct sink *sink);

static ALWAYS_INLINE uint64_t ring_stamp(void)
{
	return likely(ring_uses_counter) ? cpu_counter() : clock_now_ns();
}

static ALWAYS_INLINE uintptr_t ring_ready_for(const struct packed_ring *ring)
{
	return atomic_load_explicit(&ring->ready_for, memory_order_relaxed);
}

static ALWAYS_INLINE void ring_enter(struct packed_ring *ring)
{
	atomic_store_explicit(&ring->ready_for, RING_BUSY, memory_order_relaxed);
	atomic_signal_fence(memory_order_seq_cst);
}

/* If a signal handler has forked meanwhile, the child's ring has no owner, and stays busy. */
static ALWAYS_INLINE void ring_leave(struct packed_ring *ring)
{
	atomic_signal_fence(memory_order_seq_cst);
	atomic_store_explicit(&ring->ready_for,
			      atomic_load_explicit(&ring->owner, memory_order_relaxed),
			      memory_order_relaxed);
}

static ALWAYS_INLINE bool ring_has_room(const struct packed_ring *ring)
{
	return likely(packer_size(packer_position(&ring->packer)) <
		      atomic_load_explicit(&ring->limit, memory_order_relaxed));
}

/*
 * Not thread-local storage: the initial-exec model can make dlopen() fail, and the dynamic one is
 * slow in glibc before 2.39 once another library has been opened.
 */
static ALWAYS_INLINE uintptr_t ring_thread(void)
{
#if __has_builtin(__builtin_thread_pointer)
	return (uintptr_t)__builtin_thread_pointer();
#else
	return (uintptr_t)pthread_self();
#endif
}

static ALWAYS_INLINE _Atomic(struct packed_ring *) *
ring_cache_slot(const struct tracked_device *device)
{
	return (void *)&device
		->rings[(uint32_t)ring_thread() * 0x9e3779b9U >> (32 - DEVICE_RING_BITS)];
}

/* Whether a ring, which may be NULL or another thread's, is this thread's and not busy. */
static ALWAYS_INLINE bool ring_is_ready(const struct packed_ring *ring)
{
	return likely(ring) && likely(ring_ready_for(ring) == ring_thread());
}

/* Reserves a ring that is ready, if it has room. */
static ALWAYS_INLINE struct packed_ring *ring_try(struct packed_ring *ring)
{
	ring_enter(ring);
	if (ring_has_room(ring))
		return ring;
	ring_leave(ring);
	return NULL;
}

/* As ring_reserve(), but gives NULL where that would take a call. */
static ALWAYS_INLINE struct packed_ring *ring_cached(const struct tracked_device *device)
{
	/* Acquire, as it may be another thread's. Only this thread makes itself an owner. */
	struct packed_ring *ring =
		atomic_load_explicit(ring_cache_slot(device), memory_order_acquire);

	return ring_is_ready(ring) ? ring_try(ring) : NULL;
}

/* This thread's ring, with room for a record; NULL when out of memory. ring_leave() must follow. */
static ALWAYS_INLINE struct packed_ring *ring_reserve(const struct tracked_device *device)
{
	return ring_cached(device) ?: ring_make_room(device);
}

/* Adds an event to a reserved ring with packer_put_<kind>(), and leaves the ring. */
#define RING_PUT(ring, kind, stamp, event)                        \
	do {                                                      \
		packer_put_##kind(&(ring)->packer, stamp, event); \
		ring_leave(ring);                                 \
	} while (0)
