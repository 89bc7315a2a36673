/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Each process's own and waiting time, who waited for whom, and how long messages took on each
 * path. waits.c tells how they are found. All figures are sums or counts, and times are in ns.
 * Memory follows the processes, QPs and pairs. Zeroed memory is ready for use. Not thread safe.
 */
#pragma once

#include "analyze/model/objects.h"
#include "util/array.h"
#include "util/map.h"

/* Spells are counted from 2^SPELL_SHIFT ns, in eight buckets for each power of two. */
#define SPELL_SHIFT 14
#define SPELL_BUCKETS (24 * 8)
#define SPELL_PERIODS 64
#define RECENT_DELAYS 8
#define LONG_WAIT_NS (8 * (int64_t)NS_PER_MS)
/* Transits are counted from 2^TRANSIT_SHIFT ns, in one bucket for each power of two. */
#define TRANSIT_SHIFT 9
#define TRANSIT_BUCKETS 24

struct spell_bucket {
	uint64_t count;
	uint64_t sum;
};

/* The spells that ended in one period. `squares / sum` is the length of those that fill it most. */
struct spell_period {
	double sum;
	double squares;
};

/* A time for which a process was held up, and the process whose own time was behind that. */
struct delay {
	int64_t begin;
	int64_t end;
	struct rank_time *origin; /* NULL if it was the network */
	bool work; /* own time that a post ended, so that it surely was no wait */
};

/* A process's time, from its first send or completion to its last request or completion. */
struct rank_time {
	const struct model_process *process; /* NULL in `unrecorded` */
	int64_t first;
	int64_t last;
	int64_t own;
	int64_t waiting; /* for a peer to send */
	int64_t transit; /* for what had been sent to arrive */
	int64_t caused; /* the others' `waiting` that leads back to this process */
	int64_t own_unsure; /* part of `own`: a message may have been on its way instead */
	int64_t caused_unsure; /* part of `caused`: only a send after an RDMA write shows it */
	uint64_t sends;
	uint64_t datagrams; /* among those */
	uint64_t bytes;
	uint64_t receives;
	uint64_t received_bytes;

	/* Only the files that include waits_private.h use these. */
	int64_t spell; /* so far */
	int64_t written; /* when a peer last posted an RDMA write to it */
	struct qp_time *writer;
	int64_t usual_spell;
	int latest_delay;
	struct delay delays[RECENT_DELAYS];

	/* A spell is the own time from one send or late poll to the next. */
	unsigned int period_shift; /* a period is 2^period_shift ns, and they begin at `first` */
	struct spell_period periods[SPELL_PERIODS];
	struct spell_bucket spells[SPELL_BUCKETS];
};

/* What one process has to do with another. */
struct wait_pair {
	struct rank_time *rank;
	struct rank_time *peer;
	uint64_t sends; /* to the peer */
	uint64_t datagrams; /* among those */
	uint64_t receives; /* from the peer */
	int64_t direct; /* waiting for the peer's messages */
	int64_t caused; /* waiting, for anyone, that leads back to the peer */
	uint64_t long_waits; /* how many of those lasted LONG_WAIT_NS or more */
	int64_t last_sent; /* the peer's latest message that has come; only waits.c uses it */
	struct path_time *paths; /* from `rank` to `peer`, linked by `next` */
};

/*
 * The signalled sends of about one size from one process's port to another's. A transit lasts until
 * either end sees the send complete, and leaves out the time behind earlier sends.
 */
struct path_time {
	const struct model_qp *qp; /* the first that sent so */
	const struct model_qp *peer;
	uint8_t size_class; /* sizes within a factor of 4 share one; so do all small ones */
	bool one_sided; /* only the sender sees them complete */
	uint32_t count;
	uint64_t bytes;
	int64_t sum;
	struct counters *transits;
	struct path_time *next;
};

struct waits {
	ARRAY(struct rank_time *) ranks; /* by the process's index; NULL if it has no traffic */
	struct rank_time unrecorded; /* stands for all peers that are not in the trace */
	struct map pairs; /* of struct wait_pair */
	ARRAY(struct path_time *) paths;
	ARRAY(struct qp_time *) qps; /* by index */
	bool estimated; /* from the samples in digests */
	bool out_of_memory;
};

/* These two follow the model's observer. */
void waits_add_post(struct waits *waits, const struct model_process *process,
		    const struct model_qp *qp, const struct model_request *request);
void waits_add_completion(struct waits *waits, const struct model_retired *retired);

void waits_clear(struct waits *waits);

/* NULL if the process has no traffic. */
static inline struct rank_time *waits_of(const struct waits *waits,
					 const struct model_process *process)
{
	return process->index < waits->ranks.count ? waits->ranks.items[process->index] : NULL;
}

/* NULL if `rank` neither sent to `peer` nor waited for it. */
static inline struct wait_pair *waits_pair(const struct waits *waits, const struct rank_time *rank,
					   const struct rank_time *peer)
{
	return map_get(&waits->pairs, MAP_KEY((uintptr_t)rank, (uintptr_t)peer));
}

/* Fills the bucket that their mean lies in, unless no run could have had such spells. */
void restore_spells(struct rank_time *rank, uint64_t count, uint64_t sum);

/* About the length of its nth longest spell; 0 if it has fewer that were counted. */
int64_t rank_nth_spell(const struct rank_time *rank, uint64_t n);

/* The median transit, rounded down to a power of two. */
int64_t path_median(const struct path_time *path);
