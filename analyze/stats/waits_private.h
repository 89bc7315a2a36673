/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files behind waits.h ask of each other, and share with the estimate from digests. */
#pragma once

#include <sys/param.h>

#include "analyze/model/state.h"
#include "analyze/stats/waits.h"

/* Shorter times than this are not followed along a chain, and make no poll late. */
#define BRIEF_NS (20 * (int64_t)NS_PER_US)
/* How fast the expected transit may grow, so that a few late polls do not pass for a slow path. */
#define TRANSIT_GROWTH 8
#define SMALL_BYTES 1024
/* A poll is late if the message lay for more than 1 / LATE_PART of the time before it came. */
#define LATE_PART 3
/* A send that follows a write may do so by chance, so it must be closer. */
#define LATE_SEND_PART 8
/* A transit that is shorter counts though either end may have polled late. */
#define QUICK_NS (500 * (int64_t)NS_PER_US)
/* Libraries acknowledge datagrams from a timer, whether the process works or waits. */
#define ACK_BYTES 8

/* A signalled send, from when it could leave until one of the two ends saw it complete. */
struct transit {
	uint64_t id;
	int64_t start;
	int64_t seen;
	uint32_t bytes;
	bool one_sided;
};

struct qp_time {
	const struct qp *peer; /* as of which `pair` and `path` hold */
	struct rank_time *rank;
	struct wait_pair *pair;
	struct path_time *path; /* the latest */
	int64_t last_message; /* when it was posted */
	int64_t last_arrival;
	int64_t transit; /* expected; 0 until one is measured */
	struct transit unconfirmed; /* a long one, which the receiver has yet to see end */
};

static inline void *checked(struct waits *waits, void *memory)
{
	waits->out_of_memory |= !memory;
	return memory;
}

/* waits.c. The first two return NULL when out of memory. */
struct rank_time *obtain_rank(struct waits *waits, const struct model_process *process);
struct wait_pair *obtain_pair(struct waits *waits, struct rank_time *rank, struct rank_time *peer);
/* A process that has long been polling in vain sends a datagram only because none was answered. */
bool is_resending(const struct qp *qp);

/* delays.c */
/* It takes the place of the one that is shortest for its age. */
void remember_delay(struct rank_time *rank, int64_t end, struct rank_time *origin, bool work);
/* Whether it surely did not poll for much of that time. */
bool was_working(const struct rank_time *rank, int64_t begin, int64_t end);
/* Of a wait of that `length` for a message that the peer had from `begin` to `end` to make. */
struct rank_time *origin_of(struct rank_time *peer, int64_t begin, int64_t end, int64_t length);

/* spells.c */
void count_spell(struct rank_time *rank);
/* So many of one length, which ended at about that time. */
void count_spells(struct rank_time *rank, int64_t end, int64_t length, uint64_t times);

/* transits.c */
struct path_time *obtain_path(struct waits *waits, struct wait_pair *pair, const struct qp *qp,
			      uint8_t size_class, bool one_sided);
/* Counts a long transit if both ends waited for it. The second of them saw it end at `time`. */
void confirm_transit(struct waits *waits, struct qp_time *own, const struct qp *qp,
		     const struct transit *transit, int64_t time);

static ALWAYS_INLINE uint8_t size_class_of(uint32_t bytes)
{
	return (31 - __builtin_clz(bytes | SMALL_BYTES)) / 2;
}

static ALWAYS_INLINE unsigned int transit_bucket(int64_t length)
{
	return MIN(63 - __builtin_clzll(length >> TRANSIT_SHIFT | 1), TRANSIT_BUCKETS - 1);
}

static ALWAYS_INLINE void count_transit(struct waits *waits, struct qp_time *own,
					const struct qp *qp, const struct transit *transit)
{
	int64_t length = transit->seen - transit->start,
		most = TRANSIT_GROWTH * (own->transit + BRIEF_NS);
	uint8_t size_class = size_class_of(transit->bytes);
	struct path_time *path = own->path;

	own->transit = own->transit ? MIN(length, most) : length;
	if (unlikely(!path || path->size_class != size_class ||
		     path->one_sided != transit->one_sided))
		path = own->path = qp->peer ? obtain_path(waits, own->pair, qp, size_class,
							  transit->one_sided) :
					      NULL;
	if (unlikely(!path || path->count == UINT32_MAX))
		return;
	path->count++;
	path->bytes += transit->bytes;
	path->sum += length;
	if (unlikely(counters_add(&path->transits, transit_bucket(length), 1)))
		waits->out_of_memory = true;
}
