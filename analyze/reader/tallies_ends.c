// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Judges the times that no tally covers: before a process's first, and after its last. */
#include <sys/param.h>
#include <sys/wait.h>

#include "analyze/reader/parts.h"
#include "analyze/reader/tallies_private.h"

/* How late a tally may be before that is worth a gap, and before it shows that it will not come. */
#define LATE_NS ((int64_t)(100 * NS_PER_MS))
#define OVERDUE_NS ((int64_t)(10 * NS_PER_S))
/* Longer than a loaded machine keeps a running process from writing one. */
#define UNEXPLAINED_NS ((int64_t)(2 * NS_PER_S))

static void add_gap(struct tallies *tallies, const struct tally_process *process,
		    enum gap_cause cause, int64_t begin, int64_t end)
{
	tallies_add_gap(tallies, process, (struct event_gap){ begin, end, .cause = cause });
}

static bool is_open(const struct tally_count *count)
{
	return count->last_tally && !count->closed;
}

static void close_silently(struct tallies *tallies, struct tally_count *count, int64_t end)
{
	count->closed = true;
	if (end - LATE_NS > count->due)
		add_gap(tallies, count->process, GAP_SILENT, count->due, end);
}

/* `lived` is the latest time at which the process is known to have been running, or 0. */
static void close_unconfirmed(struct tallies *tallies, struct tally_count *count, int64_t end,
			      int64_t lived)
{
	add_gap(tallies, count->process,
		lived - OVERDUE_NS > count->due ? GAP_MISSING : GAP_UNCONFIRMED, count->last_tally,
		end);
	close_silently(tallies, count, end);
}

void tallies_take_start(struct tallies *tallies, struct tally_count *count,
			const struct event *event)
{
	struct tally_process *process = count->process;
	bool joins = event->as.tally.reason == EV_TALLY_JOIN;

	/* After exec(), or a break in the recording. Buffers of its own are then new ones. */
	for (struct tally_count *old = process->counts; old; old = old->next) {
		bool replaced = old->trace->per_process && process->host->recordings == 1 &&
				old->provider == count->provider;

		if (!is_open(old) || (old != count && !replaced))
			continue;
		old->closed = true;
		add_gap(tallies, process,
			joins && process->expected ? GAP_MISSING : GAP_UNCONFIRMED, old->last_tally,
			event->time);
	}
	if (joins && process->from_start && !process->last_tally)
		add_gap(tallies, process, GAP_MISSING, process->expected, event->time);
}

/* The recorder expects no more of the process. */
static void forget(struct tallies *tallies, struct tally_process *process, int64_t end)
{
	if (process->expected && !process->last_tally)
		add_gap(tallies, process, GAP_MISSING, process->expected, end);
	process->expected = process->alive = process->last_tally = 0;
	process->from_start = process->stopped = false;
}

static void end_process(struct tallies *tallies, struct tally_process *process,
			const struct event *event)
{
	const struct ev_process_end *end = &event->as.process_end;
	int64_t time = event->time - (int64_t)MIN(end->late_ns, (uint64_t)event->time);

	for (struct tally_count *count = process->counts; count; count = count->next)
		if (is_open(count))
			close_unconfirmed(tallies, count, MAX(time, count->last_tally),
					  end->status != -1 && WIFEXITED(end->status) ? time : 0);
	forget(tallies, process, time);
}

static void outlive_recording(struct tallies *tallies, struct tally_process *process, int64_t time)
{
	for (struct tally_count *count = process->counts; count; count = count->next) {
		if (!is_open(count))
			continue;
		if (!process->alive || process->stopped) {
			close_silently(tallies, count, time);
		} else if (count->last_tally < process->alive) {
			close_unconfirmed(tallies, count, time, process->alive);
		} else {
			count->closed = true;
			count->covered = count->compared;
		}
	}
	forget(tallies, process, time);
}

static void end_recording(struct tallies *tallies, struct tally_host *host, int64_t time)
{
	if (!host->recordings || --host->recordings)
		return;
	map_for_each(&tallies->processes, entry)
		for (struct tally_process *process = entry->value; process; process = process->next)
			if (process->host == host && (process->expected || process->alive))
				outlive_recording(tallies, process, time);
	host->requests = false;
}

/* Every recording that is running gets each recorder's marks. */
static bool is_copy_of_mark(const struct tally_process *process, const struct tally_trace *trace,
			    const struct event *event)
{
	return process->from_start && trace != process->expected_in &&
	       event->time - process->expected < LATE_NS;
}

static void take_process_mark(struct tallies *tallies, const struct tally_trace *trace,
			      const struct event *event)
{
	const struct ev_process_begin *begin = &event->as.process_begin;
	const struct ev_process_alive *alive = &event->as.process_alive;
	bool begins = event->type == EV_PROCESS_BEGIN;
	struct tally_process *process =
		tallies_find_process(tallies, trace->host, begins ? begin->process : alive->process,
				     begins ? begin->process_ns : alive->process_ns, true);

	if (process && !begins) {
		process->alive = event->time;
		process->stopped = alive->stopped;
	} else if (process && (!process->expected ||
			       (begin->from_start && !is_copy_of_mark(process, trace, event)))) {
		/* After exec() it begins again, and owes tallies of its own. */
		if (process->expected)
			forget(tallies, process, event->time);
		process->expected = event->time;
		process->expected_in = trace;
		process->from_start = begin->from_start;
	}
}

bool tallies_take_mark(struct tallies *tallies, const struct tally_trace *trace,
		       struct event *event)
{
	struct tally_host *host = trace->host;
	bool checking = tallies->classes & READER_CLASS(TALLY);
	struct ev_process_end *end = &event->as.process_end;
	struct tally_process *process;

	switch (event->type) {
	case EV_RECORDING_BEGIN:
		host->requests =
			event->as.recording_begin.requests && (host->requests || !host->recordings);
		host->recordings += checking;
		host->marked = true;
		return false;
	case EV_RECORDING_END:
		end_recording(tallies, host, event->time);
		return false;
	case EV_PROCESS_BEGIN:
	case EV_PROCESS_ALIVE:
		if (host->recordings)
			take_process_mark(tallies, trace, event);
		return false;
	case EV_PROCESS_END:
		process = tallies_find_process(tallies, host, end->process, end->process_ns, true);
		if (process) {
			end_process(tallies, process, event);
			end->process_ns = process->pid_ns;
		}
		return true;
	default:
		return true;
	}
}

/* The recorder's marks and the tallies tell more exactly, if every stream has been read. */
static bool is_cut_short(const struct tally_trace *trace)
{
	bool all_read = !trace->unread[EV_COUNTER_DATA] && !trace->unread[EV_COUNTER_BATCHES];

	return trace->has_tallies && !(trace->host->marked && (all_read || trace->per_process)) &&
	       trace_ends_are_open(&trace->ends, trace->last_event);
}

static void finish_count(struct tallies *tallies, struct tally_count *count)
{
	const struct tally_trace *trace = count->trace;
	bool cut = is_cut_short(trace) || (trace->has_tallies && trace->host->recordings);
	int64_t end = MAX(trace->ends.last, trace->last_event);

	if (cut && !count->covered)
		add_gap(tallies, count->process, GAP_MISSING,
			count->compared ? count->last_tally : count->first_event,
			MAX(end, trace->host->last_time));
	else if (is_open(count) && end - UNEXPLAINED_NS > count->due)
		close_unconfirmed(tallies, count, end, 0);
	else if (is_open(count))
		close_silently(tallies, count, end);
	tallies->covered &= count->covered;
}

/* For the processes of which nothing at all may be left. */
static void add_host_gap(struct tallies *tallies, struct tally_host *host, int64_t begin,
			 int64_t end)
{
	add_gap(tallies, &(struct tally_process){ .host = host }, GAP_MISSING, begin, end);
}

int tallies_finish(struct tallies *tallies)
{
	int64_t now = tallies->losses->window->now;

	tallies->covered = tallies->counts.count;
	array_for_each(&tallies->catalog->traces, listed) {
		const struct tally_trace *trace;

		if (!listed->metadata.channels.count || part_borrows(tallies->catalog, listed))
			continue;
		trace = tallies_find_trace(tallies, listed, listed->host_index);
		if (trace && is_cut_short(trace))
			add_host_gap(tallies, trace->host, listed->end ? trace->ends.first : now,
				     listed->end ? trace->ends.last : now);
	}
	map_for_each(&tallies->processes, entry) {
		for (struct tally_process *process = entry->value; process;
		     process = process->next) {
			for (struct tally_count *count = process->counts; count;
			     count = count->next)
				finish_count(tallies, count);
			forget(tallies, process, process->host->last_time);
		}
	}
	map_for_each(&tallies->hosts, entry) {
		struct tally_host *host = entry->value;

		if (host->recordings && host->own_marks)
			add_host_gap(tallies, host, host->last_time, host->last_time);
	}
	return -tallies->failed;
}
