/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Statistics of the part of a trace that a filter selects, gathered as an observer of the model.
 * Memory follows the number of processes and QPs, never the trace's length. They point into the
 * model and the reader. Not thread safe.
 */
#pragma once

#include "analyze/model/fifo.h"
#include "analyze/model/model.h"
#include "analyze/reader/reader.h"
#include "analyze/stats/filter.h"
#include "analyze/stats/ports.h"
#include "analyze/stats/time_use.h"
#include "analyze/stats/timeline.h"
#include "analyze/stats/waits.h"

#define STATS_SLOWEST EXCERPT_SLOWEST
/* Further names of stages are counted together. */
#define STATS_MOST_STAGES 1024

struct stats_queue {
	struct model_counts counts;
	/* The completed ones, and the sends that only the peer's receives show to have arrived. */
	uint64_t delivered;
	uint64_t delivered_bytes;
	bool posts_known; /* `posted` and `max_depth` */
	bool bytes_known;
	bool completions_known;
	bool errors_known;
	bool sampled; /* `posted` and `completed` come from sampling, at least in part */
	bool estimated; /* and are not exact */
};

/* A sum over QPs has all that is known of them, and is known if any of them is. */
struct traffic {
	struct stats_queue sends;
	struct stats_queue recvs;
	const struct histogram *latency;
	int64_t first; /* the first post of a send that succeeded, or first completion; else 0 */
	int64_t last; /* the last completion */
};

struct opcode_count {
	uint64_t completed;
	uint64_t bytes;
};

/* Under a filter by time, this stands in for the model's figures of a QP. */
struct stats_stretch {
	struct model_counts sends;
	struct model_counts recvs;
	struct histogram latency;
	uint32_t sends_at_end; /* outstanding then, as are the next */
	uint32_t recvs_at_end;
};

/* The sends that were outstanding at the two ends of the time that a filter selects. */
struct sends_in_flight {
	uint64_t at_start;
	uint64_t at_end;
	uint64_t throughout;
	uint64_t unsignalled; /* of all those; they may have been done, with nothing to show it */
};

/* Only what the model does not count. stats_qp_traffic() puts the two together. */
struct stats_qp {
	const struct model_qp *qp;
	int64_t first; /* these four are as in struct traffic and its `sends` */
	int64_t last;
	uint64_t delivered;
	uint64_t delivered_bytes;
	int64_t last_send_completion;
	struct opcode_count *opcodes; /* those that it has used */
	uint8_t opcode_places[OPCODE_SLOTS]; /* there, from 1; else 0 */
	uint8_t opcodes_used;
	struct fifo deliveries; /* see deliveries.c */
	uint64_t unsized_recvs;
	struct stats_stretch *stretch; /* NULL without a filter by time */
};

struct stats_registration {
	uint64_t count; /* of regions registered */
	uint64_t failed;
	uint64_t bytes;
	uint64_t total_ns; /* in registering and deregistering */
};

struct stats_process {
	const struct model_process *process;
	size_t qps;
	struct traffic traffic;
	struct histogram own_latency;
	struct stats_registration registration;
};

/* Of requests that succeeded. */
struct stats_opcode {
	struct histogram sizes;
	struct histogram latency;
	uint64_t unsized; /* of unknown length, and so not in `sizes` */
	uint64_t run_length; /* the latest ones, of one size, which are not in `sizes` yet */
	uint32_t run_size;
};

/* A control call or a stage. */
struct stats_timed {
	char name[EV_STRING_SIZE];
	uint64_t failed;
	struct histogram durations;
};

struct stats_slow {
	const struct model_qp *qp;
	struct model_request request;
	int64_t latency;
	unsigned int opcode;
};

/* Writers read these members after stats_finish(). */
struct stats {
	const struct filter *filter;
	const struct reader_totals *read;
	int64_t begin; /* the times that the filter selects */
	int64_t end;
	bool started;
	bool plain; /* no timeline and no filter by time */
	bool out_of_memory;

	/* By the model's index, with holes, until stats_finish() leaves only the selected ones. */
	ARRAY(struct stats_qp *) qps;
	ARRAY(struct stats_process *) processes;

	struct traffic total;
	struct sends_in_flight in_flight;
	struct histogram total_latency;
	struct stats_registration registration;
	struct stats_opcode opcodes[OPCODE_SLOTS];
	struct stats_slow slowest[STATS_SLOWEST]; /* the slowest first */
	size_t slow_count;
	ARRAY(struct stats_timed *) calls; /* these two: the largest total first */
	ARRAY(struct stats_timed *) stages;
	struct map timed_by_name;
	struct ports ports;
	struct timeline *timeline; /* NULL unless it was asked for */
	struct series series;
	struct waits waits; /* of the whole trace, whatever the filter */
	struct time_uses time_uses; /* of the selected time, whatever else the filter says */
};

/* `filter` and `read` must outlive the statistics. Returns NULL when out of memory. */
struct stats *stats_create(const struct filter *filter, const struct reader_totals *read,
			   bool with_timeline);
void stats_destroy(struct stats *stats);

struct model_observer stats_observer(struct stats *stats);

/* Once, after model_finish(). Returns 0 or -1. */
int stats_finish(struct stats *stats, const struct model *model, struct error *error);

/* After stats_finish(). */
struct traffic stats_qp_traffic(const struct stats_qp *entry);

static inline struct opcode_count stats_qp_opcode(const struct stats_qp *entry, unsigned int slot)
{
	unsigned int place = entry->opcode_places[slot];

	return place ? entry->opcodes[place - 1] : (struct opcode_count){};
}

/* Whether the filter leaves out some of the trace's time. */
static inline bool stats_are_of_period(const struct stats *stats)
{
	return stats->begin > stats->read->first_time || stats->end < stats->read->last_time;
}

static inline uint64_t opcode_completed(const struct stats_opcode *opcode)
{
	return opcode->sizes.count + opcode->unsized;
}

/* Failed completions other than flushes. */
static inline uint64_t traffic_failures(const struct traffic *traffic)
{
	return traffic->sends.counts.errors - traffic->sends.counts.flushed +
	       traffic->recvs.counts.errors - traffic->recvs.counts.flushed;
}

/* `amount` a second between the traffic's first and last; false if there is no such time. */
bool traffic_rate(const struct traffic *traffic, uint64_t amount, uint64_t *rate);

/* A percentile that is exact for the usual round sizes, and else at most 3.2% low. */
uint64_t stats_size_percentile(const struct histogram *sizes, double percent);
