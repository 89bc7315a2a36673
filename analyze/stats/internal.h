/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What stats.c and requests.c, which gather, share with sums.c, which finishes, and the digests. */
#pragma once

#include "analyze/stats/stats.h"

/* Fixes `begin` and `end`, once the reader knows the trace's first time. */
void stats_start(struct stats *stats);

static ALWAYS_INLINE bool selects_time(struct stats *stats, int64_t time)
{
	if (unlikely(!stats->started))
		stats_start(stats);
	return time >= stats->begin && time <= stats->end;
}

static ALWAYS_INLINE void check(struct stats *stats, int result)
{
	if (unlikely(result))
		stats->out_of_memory = true;
}

/* The model's observers of requests. */
void stats_on_posted(void *data, const struct model_process *process, const struct model_qp *qp,
		     const struct model_request *request);
void stats_on_retired(void *data, const struct model_retired *retired);

/* Moves a run of requests of one size into the histogram, and begins the next. */
void stats_end_run(struct stats *stats, struct stats_opcode *opcode, uint32_t next_size);

/* Notes when a receive's message arrived, for its sender. */
void deliveries_note(struct stats *stats, const struct model_retired *receive);

/* When a send that did not fail moved; 0 if it is not known to have. */
int64_t deliveries_take(struct stats_qp *entry, const struct model_retired *send);

/* These find or make an entry. They return NULL if it is not selected, or when out of memory. */
struct stats_qp *stats_obtain_qp(struct stats *stats, const struct model_qp *qp);
struct opcode_count *stats_obtain_opcode(struct stats *stats, struct stats_qp *entry,
					 unsigned int slot);
struct stats_process *stats_obtain_process(struct stats *stats,
					   const struct model_process *process);
struct stats_timed *stats_obtain_timed(struct stats *stats, bool stage, const char *name);

/* Puts a send among the slowest, if it is one of them. */
void stats_add_slow(struct stats *stats, const struct model_retired *retired);

/* For what a digest has kept of a process whose figures it holds: only the timeline takes these. */
void stats_show_request(struct stats *stats, const struct model_retired *retired);
void stats_show_event(struct stats *stats, const struct event *event,
		      const struct model_process *process, const struct model_qp *qp);
