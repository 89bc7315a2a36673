// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/tallies_private.h"

#include <sys/param.h>

#include "analyze/reader/parts.h"

static void *checked(struct tallies *tallies, void *memory)
{
	tallies->failed |= !memory;
	return memory;
}

static void describe_trace(const struct tallies *tallies, struct tally_trace *known,
			   const struct catalog_trace *trace)
{
	known->has_tallies =
		trace->metadata.records[EV_TALLY] && tallies->classes & READER_CLASS(TALLY);
	if (!known->has_tallies)
		return;
	known->per_process = trace->metadata.per_process;
	known->ends = trace_ends_of(trace, catalog_clock(trace, tallies->sources));
	array_for_each(&trace->streams, stream)
		for (enum ev_class class = 0; class < EV_CLASS_TALLY; class ++)
			if (stream->classes >> class & 1 && !(stream->classes & tallies->classes))
				known->unread[ev_counter_of(class)] = true;
}

/* In a live session `trace` is NULL, and one tally_trace stands for all of a host's traces. */
struct tally_trace *tallies_find_trace(struct tallies *tallies, const struct catalog_trace *trace,
				       uint32_t host_index)
{
	struct map_key key = MAP_KEY(host_index, (uintptr_t)trace);
	struct tally_trace *known =
		checked(tallies, map_obtain(&tallies->traces, key, sizeof(*known)));

	if (!known || known->host)
		return known;
	if (trace)
		describe_trace(tallies, known, trace);
	known->host = map_obtain(&tallies->hosts, MAP_KEY(0, host_index), sizeof(*known->host));
	if (!known->host)
		return checked(tallies, NULL);
	known->host->index = host_index;
	return known;
}

struct tally_process *tallies_find_process(struct tallies *tallies, struct tally_host *host,
					   uint32_t pid, uint32_t pid_ns, bool from_mark)
{
	struct map_key key = MAP_KEY(host->index, pid);
	struct tally_process *first = map_get(&tallies->processes, key), *found = NULL;

	for (struct tally_process *process = first; process; process = process->next) {
		/* Whether this side has named it before, and the namespace that each side gave. */
		bool named = from_mark ? process->marked : !!process->counts;
		uint32_t ours = from_mark ? process->marked_ns : process->pid_ns;
		uint32_t theirs = from_mark ? process->pid_ns : process->marked_ns;

		if (named && ours == pid_ns)
			return process;
		if (!named && (theirs == pid_ns || (!found && (!theirs || !pid_ns))))
			found = process;
	}
	if (!found) {
		found = calloc(1, sizeof(*found));
		if (!found || !map_put(&tallies->processes, key, found)) {
			free(found);
			return checked(tallies, NULL);
		}
		*found = (struct tally_process){ first, host, .pid = pid, .pid_ns = pid_ns };
	}
	found->marked |= from_mark;
	*(from_mark ? &found->marked_ns : &found->pid_ns) = pid_ns;
	return found;
}

static struct tally_count *obtain_count(struct tallies *tallies, struct tally_trace *trace,
					const struct event *event)
{
	const struct event_source *source = event->source;
	struct tally_process *process =
		tallies_find_process(tallies, trace->host, source->pid, source->pid_ns, false);
	struct tally_count *count;

	if (!process)
		return NULL;
	for (count = process->counts; count; count = count->next)
		if (count->trace == trace && count->provider == source->provider)
			return count;
	count = checked(tallies, malloc(sizeof(*count)));
	if (!count)
		return NULL;
	*count = (struct tally_count){ process->counts, process, trace, source->provider,
				       event->time };
	if (!trace->first_process)
		trace->first_process = process;
	return process->counts = count;
}

static NOINLINE struct tally_count *find_count(struct tallies *tallies, struct map_key key,
					       const struct catalog_trace *trace,
					       const struct event *event)
{
	struct tally_count *count = map_get(&tallies->counts, key);

	if (!count) {
		struct tally_trace *known =
			tallies_find_trace(tallies, trace, event->source->host_index);

		count = known ? obtain_count(tallies, known, event) : NULL;
		if (!count || !map_put(&tallies->counts, key, count))
			return NULL;
	}
	tallies->recent_key = key;
	return tallies->recent = count;
}

static struct event_gap gap_of(const struct tally_process *process, struct event_gap gap)
{
	gap.host_index = process->host->index;
	gap.pid = process->pid;
	gap.pid_ns = process->pid_ns;
	gap.begin = MIN(gap.begin, gap.end);
	return gap;
}

void tallies_add_gap(struct tallies *tallies, const struct tally_process *process,
		     struct event_gap gap)
{
	gap = gap_of(process, gap);
	gap.lower_bound = gap.cause == GAP_MISSING || gap.cause == GAP_UNCONFIRMED;
	tallies->failed |= window_add_gap(tallies->losses->window, NULL, &gap);
}

/* Raises `known` to `now`, and returns by how much. */
static uint64_t rise(uint64_t *known, uint64_t now)
{
	uint64_t more = now > *known ? now - *known : 0;

	*known += more;
	return more;
}

static void compare_written(struct tallies *tallies, struct tally_count *count,
			    const struct event *event)
{
	const struct ev_tally *tally = &event->as.tally;
	const uint64_t written[EV_COUNTERS] = { tally->data, tally->batches, tally->other };

	for (enum ev_counter which = 0; which < EV_COUNTERS; which++) {
		uint64_t seen = count->seen[which];
		uint64_t more = rise(&count->missing[which], MAX(written[which], seen) - seen);

		/* losses.c counts the records of missing batches, where it can. */
		if (more && !count->trace->unread[which])
			tallies_add_gap(
				tallies, count->process,
				(struct event_gap){ count->last_tally, event->time,
						    .count = which == EV_COUNTER_BATCHES ? 0 : more,
						    .cause = GAP_MISSING,
						    .data_only = which != EV_COUNTER_OTHER });
	}
}

/*
 * LTTng tells of a discarded event in its stream's next packet, whose gap has come by now. If there
 * is no such packet, as when a process exits with its buffers full, only the tally knows.
 */
static void compare_refused(struct tallies *tallies, struct tally_count *count,
			    const struct event *event)
{
	static const unsigned int classes[EV_COUNTERS] = { READER_CLASS(DATA), READER_CLASS(PACKED),
							   READER_CONTROL };
	const struct ev_tally *tally = &event->as.tally;
	const uint64_t refused[EV_COUNTERS] = { tally->refused_data, tally->refused_batches,
						tally->refused_other };
	struct event_gap gap = { count->last_tally, event->time, .data_only = true };
	struct tally_trace *trace = count->trace;

	for (enum ev_counter which = 0; which < EV_COUNTERS; which++) {
		trace->refused += rise(&count->refused[which], refused[which]);
		gap.count = rise(&trace->discarded, trace->refused);
		gap.host_index = trace->host->index;
		if (gap.count)
			tallies->failed |= losses_add_gap(
				tallies->losses,
				trace->per_process ? gap_of(count->process, gap) : gap,
				classes[which]);
	}
	gap.count = rise(&count->dropped, tally->dropped);
	if (gap.count)
		tallies_add_gap(tallies, count->process, gap);
}

/* A later tracer may have events that this reader would skip, and so not count. */
static bool can_compare(const struct tally_count *count, const struct event *event)
{
	return count->opened > count->trace->unreadable_until &&
	       count->series == event->as.tally.series && event->as.tally.event_types <= EV_TYPES &&
	       event->time <= trace_ends_horizon(&count->trace->ends);
}

static void open_series(struct tally_count *count, const struct event *event)
{
	count->opened = event->time;
	count->series = event->as.tally.series + 1;
	count->dropped = 0;
	for (enum ev_counter which = 0; which < EV_COUNTERS; which++)
		count->seen[which] = count->missing[which] = count->refused[which] = 0;
}

static NOINLINE void take_tally(struct tallies *tallies, struct tally_count *count,
				const struct event *event)
{
	const struct ev_tally *tally = &event->as.tally;
	struct tally_process *process = count->process;

	if (tally->reason == EV_TALLY_START || tally->reason == EV_TALLY_JOIN) {
		tallies_take_start(tallies, count, event);
		count->compared = true;
		count->closed = count->covered = false;
	} else if (count->closed) {
		return;
	} else if (can_compare(count, event)) {
		compare_written(tallies, count, event);
		compare_refused(tallies, count, event);
	} else {
		count->compared = false;
	}
	/* The daemon gave up on the process with only some of its events enabled. */
	if (process->expected && process->host->requests && !tally->requests)
		tallies_add_gap(tallies, process,
				(struct event_gap){ count->last_tally ?: event->time, event->time,
						    .cause = GAP_MISSING, .data_only = true });
	if (tally->reason <= EV_TALLY_DUMP)
		open_series(count, event);
	process->last_tally = count->last_tally = event->time;
	count->due = event->time +
		     MIN((int64_t)tally->next_ms * (int64_t)NS_PER_MS, INT64_MAX - event->time);
	if (tally->reason == EV_TALLY_EXIT) {
		count->closed = true;
		count->covered = count->compared;
	}
}

/* A borrowed trace's events are passed on by its own part, except those about our processes. */
static bool is_for_this_part(const struct tallies *tallies, const struct catalog_trace *trace,
			     const struct event *event)
{
	switch (event->type) {
	case EV_RECORDING_BEGIN:
	case EV_RECORDING_END:
		return true;
	case EV_PROCESS_BEGIN:
		return part_has_process(tallies->catalog, trace, event->as.process_begin.process);
	case EV_PROCESS_ALIVE:
		return part_has_process(tallies->catalog, trace, event->as.process_alive.process);
	case EV_PROCESS_END:
		return part_has_process(tallies->catalog, trace, event->as.process_end.process);
	default:
		return !part_borrows(tallies->catalog, trace);
	}
}

static NOINLINE int take_host_event(struct tallies *tallies, const struct catalog_trace *trace,
				    struct event *event, int64_t offset)
{
	struct tally_trace *known = tallies_find_trace(tallies, trace, event->source->host_index);

	if (!known)
		return -1;
	known->last_event = known->host->last_time = event->time;
	known->host->own_marks |= !part_borrows(tallies->catalog, trace);
	if (is_for_this_part(tallies, trace, event) && tallies_take_mark(tallies, known, event) &&
	    losses_add_event(tallies->losses, event, offset))
		return -1;
	return -tallies->failed;
}

int tallies_event(struct tallies *tallies, const struct catalog_trace *trace, struct event *event,
		  int64_t offset)
{
	struct map_key key = MAP_KEY(event->source->index, (uintptr_t)trace);
	enum ev_class class = ev_infos[event->type].class;
	struct tally_count *count = tallies->recent;

	if (unlikely(class == EV_CLASS_HOST))
		return take_host_event(tallies, trace, event, offset);
	if (unlikely(!count || key.high != tallies->recent_key.high ||
		     key.low != tallies->recent_key.low))
		count = find_count(tallies, key, trace, event);
	if (unlikely(!count))
		return -1;
	count->trace->last_event = event->time;
	if (unlikely(class == EV_CLASS_TALLY)) {
		if (count->trace->has_tallies)
			take_tally(tallies, count, event);
		return -tallies->failed;
	}
	count->seen[ev_counter_of(class)] += class != EV_CLASS_PROGRESS;
	count->closed |= event->type == EV_PROCESS_EXIT;
	return losses_add_event(tallies->losses, event, offset);
}

int tallies_loss(struct tallies *tallies, const struct catalog_trace *trace, struct event_gap gap,
		 unsigned int classes)
{
	struct tally_trace *known = tallies_find_trace(tallies, trace, gap.host_index);

	if (!known)
		return -1;
	if (part_borrows(tallies->catalog, trace))
		return 0;
	if (gap.cause == GAP_DISCARDED)
		known->discarded += gap.count;
	else
		known->unreadable_until = MAX(known->unreadable_until, gap.end);
	if (known->per_process && known->first_process)
		gap = gap_of(known->first_process, gap);
	return losses_add_gap(tallies->losses, gap, classes);
}
