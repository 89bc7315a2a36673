// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The statistics of requests, which are nearly all of a trace. */
#include <infiniband/verbs.h>

#include "analyze/stats/internal.h"

#define ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

void stats_end_run(struct stats *stats, struct stats_opcode *opcode, uint32_t next_size)
{
	check(stats, histogram_add_many(&opcode->sizes, opcode->run_size, opcode->run_length));
	opcode->run_size = next_size;
	opcode->run_length = 0;
}

static NOINLINE void add_slow(struct stats *stats, const struct model_retired *retired)
{
	size_t i = stats->slow_count < STATS_SLOWEST ? stats->slow_count++ : STATS_SLOWEST - 1;

	for (; i && stats->slowest[i - 1].latency < retired->latency; i--)
		stats->slowest[i] = stats->slowest[i - 1];
	stats->slowest[i] = (struct stats_slow){ retired->qp, *retired->request, retired->latency,
						 opcode_slot(retired) };
}

void stats_add_slow(struct stats *stats, const struct model_retired *retired)
{
	if (stats->slow_count < STATS_SLOWEST ||
	    retired->latency > stats->slowest[STATS_SLOWEST - 1].latency)
		add_slow(stats, retired);
}

/* A request that was posted by the end of the stretch, and had not ended before its start. */
static void count_outstanding(struct stats *stats, struct stats_qp *entry,
			      const struct model_retired *retired)
{
	struct stats_stretch *stretch = entry->stretch;
	bool at_start = retired->request->posted < stats->begin;
	bool at_end = retired->time > stats->end ||
		      (retired->outcome == MODEL_ABANDONED && !retired->qp->ended &&
		       retired->time >= retired->qp->process->host->last_time);

	if (retired->queue != EV_QUEUE_SEND) {
		stretch->recvs_at_end += at_end;
		stretch->recvs.max_depth = MAX(stretch->recvs.max_depth, stretch->recvs_at_end);
		return;
	}
	stretch->sends_at_end += at_end;
	stretch->sends.max_depth = MAX(stretch->sends.max_depth, stretch->sends_at_end);
	stats->in_flight.at_start += at_start;
	stats->in_flight.at_end += at_end;
	stats->in_flight.throughout += at_start && at_end;
	stats->in_flight.unsignalled += (at_start || at_end) && retired_is_unsignalled(retired);
	if (retired->time <= stats->end)
		return;
	/* It is in none of the counts of what completed, but may be what the user looks for. */
	if (retired->status == IBV_WC_SUCCESS && retired->latency >= 0)
		stats_add_slow(stats, retired);
	if (stats->timeline)
		check(stats, timeline_add_request(stats->timeline, retired, 0));
}

/* The model counts over the whole trace; this does the same for a stretch of it. */
static NOINLINE void count_in_stretch(struct stats *stats, struct stats_qp *entry,
				      const struct model_retired *retired)
{
	bool send = retired->queue == EV_QUEUE_SEND;
	struct model_counts *counts = send ? &entry->stretch->sends : &entry->stretch->recvs;
	const struct model_counts *now = send ? &retired->qp->sends : &retired->qp->recvs;
	bool own_queue = send || retired->queue == EV_QUEUE_RECV;
	int64_t posted = own_queue ? retired->request->posted : retired->time;

	counts->posted += posted && selects_time(stats, posted);
	if (own_queue && posted && posted <= stats->end && retired->time >= stats->begin)
		count_outstanding(stats, entry, retired);
	if (!selects_time(stats, retired->time))
		return;
	if (own_queue && posted)
		counts->max_depth = MAX(counts->max_depth, now->depth + 1);
	if (retired->outcome == MODEL_ABANDONED)
		return;
	if (retired->status != IBV_WC_SUCCESS) {
		counts->errors++;
		counts->flushed += retired->status == IBV_WC_WR_FLUSH_ERR;
		return;
	}
	counts->completed++;
	counts->bytes += retired->bytes;
	if (send && retired->latency >= 0)
		check(stats, histogram_add(&entry->stretch->latency, retired->latency));
}

static ALWAYS_INLINE void add_latency(struct stats *stats, struct series_bin *bin,
				      struct stats_opcode *opcode,
				      const struct model_retired *retired)
{
	int64_t latency = retired->latency;

	series_add_latency(bin, latency);
	check(stats, histogram_add(&opcode->latency, latency));
	if (unlikely(latency > stats->slowest[STATS_SLOWEST - 1].latency ||
		     stats->slow_count < STATS_SLOWEST))
		add_slow(stats, retired);
}

static ALWAYS_INLINE void add_size(struct stats *stats, struct stats_opcode *opcode, uint32_t bytes)
{
	if (unlikely(bytes != opcode->run_size))
		stats_end_run(stats, opcode, bytes);
	opcode->run_length++;
}

/* When a request that did not fail moved; 0 if it is not known to have. */
static int64_t time_moved(struct stats_qp *entry, const struct model_retired *retired)
{
	if (retired->queue != EV_QUEUE_SEND)
		return retired->outcome == MODEL_COMPLETED ? retired->time : 0;
	return deliveries_take(entry, retired);
}

static ALWAYS_INLINE void add_delivery(struct series_bin *bin, struct stats_qp *entry,
				       uint32_t bytes)
{
	bin->delivered++;
	bin->delivered_bytes += bytes;
	entry->delivered++;
	entry->delivered_bytes += bytes;
}

/* This runs for nearly every request of a trace. */
static ALWAYS_INLINE void add_success(struct stats *stats, struct stats_qp *entry,
				      const struct model_retired *retired, unsigned int slot,
				      bool sized, struct series_bin *bin)
{
	int64_t time = retired->time;
	uint32_t bytes = retired->bytes;
	struct stats_opcode *opcode = &stats->opcodes[slot];
	struct opcode_count *count;

	if (unlikely(!entry->first))
		entry->first = slot != OPCODE_RECV && retired_is_timed(retired) ?
				       MAX(retired->request->posted, stats->begin) :
				       time;
	entry->last = time;
	if (unlikely(!entry->opcode_places[slot]) && !stats_obtain_opcode(stats, entry, slot))
		return;
	count = &entry->opcodes[entry->opcode_places[slot] - 1];
	count->completed++;
	count->bytes += bytes;
	if (likely(sized)) {
		add_size(stats, opcode, bytes);
	} else {
		opcode->unsized++;
		entry->unsized_recvs += slot == OPCODE_RECV;
	}
	if (slot == OPCODE_RECV) {
		bin->recvs++;
		bin->recv_bytes += bytes;
		return;
	}
	bin->sends++;
	bin->send_bytes += bytes;
	if (unlikely(!sized))
		return;
	/* A queue is deepest just before a request leaves it. */
	bin->max_depth = MAX(bin->max_depth, retired->qp->sends.depth + 1);
	if (retired->latency >= 0)
		add_latency(stats, bin, opcode, retired);
}

static NOINLINE void add_retired(struct stats *stats, const struct model_retired *retired)
{
	struct stats_qp *entry;
	int64_t moved;

	if (!retired->qp || retired->outcome == MODEL_RETRACTED)
		return;
	entry = stats_obtain_qp(stats, retired->qp);
	if (!entry)
		return;
	if (entry->stretch)
		count_in_stretch(stats, entry, retired);
	moved = retired->status == IBV_WC_SUCCESS ? time_moved(entry, retired) : 0;
	if (moved && retired->queue == EV_QUEUE_SEND && selects_time(stats, moved)) {
		add_delivery(series_bin_at(&stats->series, moved), entry, retired->request->length);
		/* The rates are over the time of all that they count. */
		if (retired->time > stats->end) {
			entry->first = entry->first ?: MAX(retired->request->posted, stats->begin);
			entry->last = MAX(entry->last, moved);
		}
	}
	if (!selects_time(stats, retired->time))
		return;
	moved = MAX(moved ?: retired->time, stats->begin);
	if (retired->outcome != MODEL_ABANDONED) {
		if (retired->status == IBV_WC_SUCCESS)
			add_success(stats, entry, retired, opcode_slot(retired),
				    retired_is_sized(retired),
				    series_bin_at(&stats->series, moved));
		else if (retired->status != IBV_WC_WR_FLUSH_ERR)
			series_bin_at(&stats->series, retired->time)->errors++;
	}
	if (stats->timeline)
		check(stats, timeline_add_request(stats->timeline, retired, moved));
}

static NOINLINE void add_any_retired(struct stats *stats, const struct model_retired *retired)
{
	if (stats->plain || selects_time(stats, retired->time))
		time_uses_add_retired(&stats->time_uses, retired);
	if (retired->qp && retired->status == IBV_WC_SUCCESS &&
	    retired->outcome == MODEL_COMPLETED) {
		waits_add_completion(&stats->waits, retired);
		if (retired->message)
			deliveries_note(stats, retired);
	}
	add_retired(stats, retired);
}

/*
 * These three do the same for a request that succeeded, with no timeline and no filter by time.
 * Each knows its kind, which lets the compiler drop most tests.
 */
static NOINLINE void add_plain_receive(struct stats *stats, struct stats_qp *entry,
				       const struct model_retired *restrict retired)
{
	ASSUME(retired->queue != EV_QUEUE_SEND && retired->outcome == MODEL_COMPLETED);
	time_uses_add_retired(&stats->time_uses, retired);
	add_success(stats, entry, retired, OPCODE_RECV, !retired->unsized,
		    series_bin_at(&stats->series, retired->time));
	if (retired->message && qp_of(retired->message->from)->skips_signals)
		deliveries_note(stats, retired);
	waits_add_completion(&stats->waits, retired);
}

static ALWAYS_INLINE void add_plain_send(struct stats *stats, struct stats_qp *entry,
					 const struct model_retired *retired, int64_t moved)
{
	struct series_bin *bin = series_bin_at(&stats->series, moved ?: retired->time);

	add_delivery(bin, entry, retired->bytes);
	add_success(stats, entry, retired, MIN(retired->request->opcode, OPCODE_UNKNOWN),
		    retired->request->id, bin);
}

static NOINLINE void add_plain_completed(struct stats *stats, struct stats_qp *entry,
					 const struct model_retired *restrict retired)
{
	ASSUME(retired->queue == EV_QUEUE_SEND && retired->outcome == MODEL_COMPLETED);
	time_uses_add_retired(&stats->time_uses, retired);
	if (entry->deliveries.count)
		deliveries_take(entry, retired);
	entry->last_send_completion = retired->time;
	add_plain_send(stats, entry, retired, retired->time);
	waits_add_completion(&stats->waits, retired);
}

static NOINLINE void add_plain_implied(struct stats *stats, struct stats_qp *entry,
				       const struct model_retired *restrict retired)
{
	ASSUME(retired->queue == EV_QUEUE_SEND && retired->outcome == MODEL_IMPLIED);
	time_uses_add_retired(&stats->time_uses, retired);
	add_plain_send(stats, entry, retired, deliveries_take(entry, retired));
}

void stats_on_retired(void *data, const struct model_retired *retired)
{
	struct stats *stats = data;
	const struct model_qp *qp = retired->qp;
	struct stats_qp *entry =
		likely(qp && qp->index < stats->qps.count) ? stats->qps.items[qp->index] : NULL;

	if (unlikely(!entry || !stats->plain || retired->status ||
		     retired->outcome > MODEL_IMPLIED))
		add_any_retired(stats, retired);
	else if (retired->queue != EV_QUEUE_SEND)
		add_plain_receive(stats, entry, retired);
	else if (retired->outcome == MODEL_COMPLETED)
		add_plain_completed(stats, entry, retired);
	else
		add_plain_implied(stats, entry, retired);
}

void stats_on_posted(void *data, const struct model_process *process, const struct model_qp *qp,
		     const struct model_request *request)
{
	struct stats *stats = data;

	if (likely(stats->plain) || selects_time(stats, request->posted))
		time_uses_add_post(&stats->time_uses, process, qp, request);
	waits_add_post(&stats->waits, process, qp, request);
}
