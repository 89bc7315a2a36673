// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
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

struct stats_timed *stats_obtain_timed(struct stats *stats, bool stage, const char *name)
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
	return timed;
}

static struct stats_timed *add_timed(struct stats *stats, bool stage, const char *name,
				     uint64_t duration)
{
	struct stats_timed *timed = stats_obtain_timed(stats, stage, name);

	if (timed)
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

/* A call that returned after the selected time is drawn if it had begun by then. */
static void draw_unfinished_call(struct stats *stats, const struct event *event,
				 const struct model_process *process, const struct model_qp *qp)
{
	struct happening call;

	if (process && happening_of(event, &call) && event->time - call.duration <= stats->end &&
	    (qp ? filter_has_qp(stats->filter, qp) :
		  !filter_by_qp(stats->filter) && filter_has_process(stats->filter, process)))
		check(stats,
		      timeline_add_happening(stats->timeline, event->time, &call, process, qp));
}

static void on_event(void *data, const struct event *event, const struct model_process *process,
		     const struct model_qp *qp)
{
	struct stats *stats = data;
	struct stats_process *entry;
	struct happening happening;

	if (!selects_time(stats, event->time)) {
		if (stats->timeline && event->time > stats->end)
			draw_unfinished_call(stats, event, process, qp);
		return;
	}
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
	return (struct model_observer){ .posted = stats_on_posted,
					.retired = stats_on_retired,
					.event = on_event,
					.gap = on_gap,
					.data = stats };
}
