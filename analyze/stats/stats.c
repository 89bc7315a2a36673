// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <infiniband/verbs.h>

#include "analyze/stats/internal.h"
#include "util/text.h"

struct stats *stats_create(const struct filter *filter, const struct reader_totals *read,
			   bool with_timeline)
{
	struct stats *stats = calloc(1, sizeof(*stats));

	if (!stats)
		return NULL;
	stats->filter = filter;
	stats->read = read;
	stats->plain = !with_timeline && !filter_by_time(filter);
	if (with_timeline && !(stats->timeline = timeline_create(&stats->series))) {
		free(stats);
		return NULL;
	}
	return stats;
}

static void free_timed(void *timed)
{
	histogram_clear(&((struct stats_timed *)timed)->durations);
	free(timed);
}

void stats_destroy(struct stats *stats)
{
	if (!stats)
		return;
	array_for_each(&stats->qps, qp) {
		if (!*qp)
			continue;
		if ((*qp)->stretch)
			histogram_clear(&(*qp)->stretch->latency);
		free((*qp)->stretch);
		free((*qp)->opcodes);
		fifo_clear(&(*qp)->deliveries);
		free(*qp);
	}
	array_for_each(&stats->processes, process) {
		if (*process)
			histogram_clear(&(*process)->own_latency);
		free(*process);
	}
	for (int slot = 0; slot < OPCODE_SLOTS; slot++) {
		histogram_clear(&stats->opcodes[slot].sizes);
		histogram_clear(&stats->opcodes[slot].latency);
	}
	histogram_clear(&stats->total_latency);
	map_clear(&stats->timed_by_name, free_timed);
	ports_clear(&stats->ports);
	waits_clear(&stats->waits);
	time_uses_clear(&stats->time_uses);
	timeline_destroy(stats->timeline);
	free(stats->qps.items);
	free(stats->processes.items);
	free(stats->calls.items);
	free(stats->stages.items);
	free(stats);
}

static int64_t after(int64_t time, uint64_t ns)
{
	int64_t sum;

	return __builtin_add_overflow(time, ns, &sum) ? INT64_MAX : sum;
}

void stats_start(struct stats *stats)
{
	const struct filter *filter = stats->filter;

	stats->started = true;
	stats->begin = filter->from ? after(stats->read->first_time, filter->from) : INT64_MIN;
	stats->end = filter->to ? after(stats->read->first_time, filter->to) : INT64_MAX;
}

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

static void *check_pointer(struct stats *stats, void *pointer)
{
	check(stats, !pointer);
	return pointer;
}

/* A rank may be learnt late, so what is not selected is asked about again each time. */
struct stats_qp *stats_obtain_qp(struct stats *stats, const struct model_qp *qp)
{
	struct stats_qp **slot;

	if (likely(qp->index < stats->qps.count && stats->qps.items[qp->index]))
		return stats->qps.items[qp->index];
	if (!filter_has_qp(stats->filter, qp))
		return NULL;
	while (stats->qps.count <= qp->index)
		if (!check_pointer(stats, array_add(&stats->qps)))
			return NULL;
	slot = &stats->qps.items[qp->index];
	*slot = check_pointer(stats, calloc(1, sizeof(**slot)));
	if (!*slot)
		return NULL;
	(*slot)->qp = qp;
	if (filter_by_time(stats->filter))
		(*slot)->stretch = check_pointer(stats, calloc(1, sizeof(*(*slot)->stretch)));
	return *slot;
}

struct opcode_count *stats_obtain_opcode(struct stats *stats, struct stats_qp *entry,
					 unsigned int slot)
{
	if (!entry->opcode_places[slot]) {
		struct opcode_count *opcodes =
			reallocarray(entry->opcodes, entry->opcodes_used + 1, sizeof(*opcodes));

		if (!check_pointer(stats, opcodes))
			return NULL;
		entry->opcodes = opcodes;
		opcodes[entry->opcodes_used] = (struct opcode_count){};
		entry->opcode_places[slot] = ++entry->opcodes_used;
	}
	return &entry->opcodes[entry->opcode_places[slot] - 1];
}

struct stats_process *stats_obtain_process(struct stats *stats, const struct model_process *process)
{
	struct stats_process **slot;

	if (!filter_has_process(stats->filter, process))
		return NULL;
	while (stats->processes.count <= process->index)
		if (!check_pointer(stats, array_add(&stats->processes)))
			return NULL;
	slot = &stats->processes.items[process->index];
	if (!*slot && (*slot = check_pointer(stats, calloc(1, sizeof(**slot)))))
		(*slot)->process = process;
	return *slot;
}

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
static ALWAYS_INLINE int64_t time_moved(struct stats_qp *entry, const struct model_retired *retired)
{
	if (retired->queue != EV_QUEUE_SEND)
		return retired->outcome == MODEL_COMPLETED ? retired->time : 0;
	if (unlikely(retired->outcome != MODEL_COMPLETED || entry->deliveries.count))
		return deliveries_take(entry, retired);
	return entry->last_send_completion = retired->time;
}

static ALWAYS_INLINE void add_delivery(struct stats *stats, struct stats_qp *entry, int64_t moved,
				       uint32_t bytes)
{
	struct series_bin *bin = series_bin_at(&stats->series, moved);

	bin->delivered++;
	bin->delivered_bytes += bytes;
	entry->delivered++;
	entry->delivered_bytes += bytes;
}

/* This runs for nearly every request of a trace. */
static ALWAYS_INLINE void add_success(struct stats *stats, struct stats_qp *entry,
				      const struct model_retired *retired, int64_t moved)
{
	int64_t time = retired->time;
	uint32_t bytes = retired->bytes;
	unsigned int slot = opcode_slot(retired);
	bool sized = retired_is_sized(retired);
	struct stats_opcode *opcode = &stats->opcodes[slot];
	struct series_bin *bin = series_bin_at(&stats->series, moved);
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
	if (moved && retired->queue == EV_QUEUE_SEND && selects_time(stats, moved))
		add_delivery(stats, entry, moved, retired->request->length);
	if (!selects_time(stats, retired->time))
		return;
	moved = MAX(moved ?: retired->time, stats->begin);
	if (retired->outcome != MODEL_ABANDONED) {
		if (retired->status == IBV_WC_SUCCESS)
			add_success(stats, entry, retired, moved);
		else if (retired->status != IBV_WC_WR_FLUSH_ERR)
			series_bin_at(&stats->series, retired->time)->errors++;
	}
	if (stats->timeline)
		check(stats, timeline_add_request(stats->timeline, retired, moved));
}

static void on_retired(void *data, const struct model_retired *retired)
{
	struct stats *stats = data;
	const struct model_qp *qp = retired->qp;
	bool succeeded =
		qp && retired->status == IBV_WC_SUCCESS && retired->outcome <= MODEL_IMPLIED;
	struct stats_qp *entry;
	int64_t moved;

	if (likely(stats->plain) || selects_time(stats, retired->time))
		time_uses_add_retired(&stats->time_uses, retired);
	if (succeeded && retired->outcome == MODEL_COMPLETED) {
		waits_add_completion(&stats->waits, retired);
		if (retired->message)
			deliveries_note(stats, retired);
	}
	entry = succeeded && qp->index < stats->qps.count ? stats->qps.items[qp->index] : NULL;
	if (unlikely(!entry || !stats->plain)) {
		add_retired(stats, retired);
		return;
	}
	moved = time_moved(entry, retired) ?: retired->time;
	if (retired->queue == EV_QUEUE_SEND)
		add_delivery(stats, entry, moved, retired->bytes);
	add_success(stats, entry, retired, moved);
}

static void on_posted(void *data, const struct model_process *process, const struct model_qp *qp,
		      const struct model_request *request)
{
	struct stats *stats = data;

	if (likely(stats->plain) || selects_time(stats, request->posted))
		time_uses_add_post(&stats->time_uses, process, qp, request);
	waits_add_post(&stats->waits, process, qp, request);
}

static struct stats_timed *add_timed(struct stats *stats, bool stage, const char *name,
				     uint64_t duration)
{
	struct map_key key = MAP_KEY(stage, map_hash_text(name));
	struct stats_timed *timed = map_get(&stats->timed_by_name, key), **slot;

	if (!timed && stage && stats->stages.count >= STATS_MOST_STAGES) {
		name = "(other stages)";
		key = MAP_KEY(2, 0);
		timed = map_get(&stats->timed_by_name, key);
	}
	if (!timed) {
		timed = check_pointer(stats,
				      map_obtain(&stats->timed_by_name, key, sizeof(*timed)));
		if (!timed)
			return NULL;
		text_copy(timed->name, sizeof(timed->name), name);
		slot = stage ? array_add(&stats->stages) : array_add(&stats->calls);
		if (!check_pointer(stats, slot))
			return NULL;
		*slot = timed;
	}
	check(stats, histogram_add(&timed->durations, duration));
	return timed;
}

static void add_stage(struct stats *stats, const struct event *event,
		      const struct model_process *process)
{
	int64_t duration = duration_before(event, event->as.stage.duration_ns);
	struct stats_timed *timed = add_timed(stats, true, event->as.stage.name, duration);

	if (timed && stats->timeline)
		check(stats, timeline_add_stage(stats->timeline, event->time, duration, timed->name,
						process));
}

static void add_call(struct stats *stats, struct stats_process *entry, enum ev_type type,
		     const struct happening *call)
{
	struct stats_timed *timed = add_timed(stats, false, call->name, call->duration);
	struct stats_registration *registration = &entry->registration;

	if (timed && call->failure)
		timed->failed++;
	if (type != EV_REG_MR && type != EV_REREG_MR && type != EV_DEREG_MR)
		return;
	registration->total_ns += call->duration;
	if (type != EV_DEREG_MR) {
		registration->count += !call->failure;
		registration->failed += !!call->failure;
		registration->bytes += call->failure ? 0 : call->length;
	}
}

static void on_event(void *data, const struct event *event, const struct model_process *process,
		     const struct model_qp *qp)
{
	struct stats *stats = data;
	struct stats_process *entry;
	struct happening happening;

	if (!selects_time(stats, event->time))
		return;
	time_uses_add_event(&stats->time_uses, event, process, qp);
	if (ev_infos[event->type].class == EV_CLASS_HOST) {
		if (filter_has_host(stats->filter, event->source->host))
			check(stats, ports_add_event(&stats->ports, event));
		return;
	}
	if (!process || (filter_by_qp(stats->filter) && !(qp && filter_has_qp(stats->filter, qp))))
		return;
	entry = stats_obtain_process(stats, process);
	if (entry && event->type == EV_STAGE) {
		add_stage(stats, event, process);
	} else if (entry && happening_of(event, &happening)) {
		if (happening.duration >= 0)
			add_call(stats, entry, event->type, &happening);
		if (stats->timeline)
			check(stats, timeline_add_happening(stats->timeline, event->time,
							    &happening, process, qp));
	}
}

static void on_gap(void *data, const struct event_gap *gap)
{
	struct stats *stats = data;

	if (stats->timeline && filter_has_host(stats->filter, gap->host))
		check(stats, timeline_add_gap(stats->timeline, gap));
}

struct model_observer stats_observer(struct stats *stats)
{
	return (struct model_observer){ .posted = on_posted,
					.retired = on_retired,
					.event = on_event,
					.gap = on_gap,
					.data = stats };
}
