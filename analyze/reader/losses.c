// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/losses.h"

#include <sys/param.h>

#include "analyze/reader/reader.h"

/* Events that share the batches' channel in `ibvtrace record`. Most programs write none. */
#define BESIDE_BATCHES (READER_CLASS(STAGE) | READER_CLASS(SHM))

struct host_losses {
	bool lost_batches;
	bool discarded_batches; /* else those that it lost were all damaged */
	bool began_late;
	bool uncertain;
	uint64_t batches_lost;
	uint64_t records_lost;
	unsigned int classes_at_risk; /* those of the streams that lost batches */
	unsigned int classes_seen;
	uint64_t running; /* processes whose total is still to come */
};

/* One provider's part of a process. */
struct process_losses {
	struct host_losses *host;
	uint64_t generation; /* rises when the PID is used again */
	uint64_t start_ticks;
	bool running;
	bool had_queues; /* when it was first seen, so an earlier recording may have had records */
	bool seen_from_start;
	bool unknown_start; /* a thread's first records are missing, and may not be ours */
	uint64_t numbered; /* the sum of its threads' `next` */
};

/* One thread's records on one device. */
struct thread_losses {
	struct window_run run;
	uint64_t generation;
	uint64_t next; /* record number */
	int64_t last_begin; /* the time of its latest batch's first record */
};

static struct host_losses *find_host(struct loss_counter *losses, uint32_t index)
{
	return map_obtain(&losses->hosts, MAP_KEY(0, index), sizeof(struct host_losses));
}

static void begin_generation(struct process_losses *process)
{
	process->host->uncertain |= process->running && process->host->lost_batches;
	process->host->running += !process->running;
	*process =
		(struct process_losses){ process->host, process->generation + 1, .running = true };
}

static struct process_losses *find_process(struct loss_counter *losses,
					   const struct event_source *source)
{
	struct map_key key =
		MAP_KEY((uint64_t)source->host_index << 48 ^ (uintptr_t)source->provider,
			(uint64_t)source->pid_ns << 32 | source->pid);
	struct process_losses *process = map_obtain(&losses->processes, key, sizeof(*process));

	if (process && !process->host) {
		process->host = find_host(losses, source->host_index);
		if (!process->host)
			return NULL;
		begin_generation(process);
	}
	return process;
}

static int count_lost(struct loss_counter *losses, struct window_run *run,
		      const struct process_losses *process, const struct event_source *source,
		      struct event_gap gap)
{
	gap.host_index = source->host_index;
	gap.pid = source->pid;
	gap.pid_ns = source->pid_ns;
	if (process->host->lost_batches)
		gap.cause = process->host->discarded_batches ? GAP_DISCARDED : GAP_DAMAGED;
	else
		gap.cause = process->host->began_late ? GAP_OVERWRITTEN : GAP_DISCARDED;
	gap.data_only = true;
	process->host->records_lost += gap.count;
	return window_add_gap(losses->window, run, &gap);
}

/* Whether records that the process numbered but the trace lacks were this recording's. */
static bool losses_are_ours(const struct process_losses *process)
{
	return process->host->lost_batches && process->seen_from_start &&
	       !process->host->began_late;
}

/* Counts the records between a thread's last batch and this one, which begins at `begin`. */
static int follow_numbers(struct loss_counter *losses, struct process_losses *process,
			  struct thread_losses *thread, const struct event *event, int64_t begin)
{
	uint64_t first = event->as.batch.first;
	bool known = thread->generation == process->generation && first >= thread->next;
	struct event_gap gap = { begin, begin, .count = known ? first - thread->next : first };

	thread->generation = process->generation;
	process->numbered += gap.count;
	if (!gap.count)
		return 0;
	if (!known && !losses_are_ours(process)) {
		process->unknown_start |= process->host->lost_batches;
		return 0;
	}
	if (known)
		gap.begin = MIN(MAX(window_run_end(&thread->run), 0), begin);
	return count_lost(losses, &thread->run, process, event->source, gap);
}

static int add_batch(struct loss_counter *losses, struct process_losses *process,
		     const struct event *event, int64_t offset)
{
	const struct ev_batch *batch = &event->as.batch;
	struct thread_losses *thread = map_obtain(
		&losses->threads,
		MAP_KEY(event->source->index, (uint64_t)batch->nesting << 32 | batch->tid),
		sizeof(*thread));
	struct batch_summary found;
	struct window_item *item = thread ? window_open_batch(event, offset, &found) : NULL;

	if (!item)
		return -1;
	if (found.begin < 0)
		found.begin = event->time;
	/* Two recordings of one process hold the same batch. */
	if (!found.count || (thread->generation == process->generation &&
			     batch->first < thread->next && found.begin <= thread->last_begin)) {
		free(item);
		return 0;
	}
	if (follow_numbers(losses, process, thread, event, found.begin)) {
		free(item);
		return -1;
	}
	process->numbered += found.count;
	thread->next = batch->first + found.count;
	thread->last_begin = found.begin;
	return window_add_batch(losses->window, &thread->run, item);
}

static int check_total_at_exit(struct loss_counter *losses, struct process_losses *process,
			       const struct event *event)
{
	uint64_t total = event->as.process_exit.packed_records;
	struct event_gap gap = { event->time, event->time,
				 .count = total > process->numbered ? total - process->numbered :
								      0 };
	struct host_losses *host = process->host;

	if (!process->running)
		return 0;
	process->running = false;
	host->running--;
	if (gap.count && losses_are_ours(process))
		return count_lost(losses, NULL, process, event->source, gap);
	host->uncertain |= host->lost_batches && (gap.count || process->unknown_start);
	return 0;
}

static int follow_process(struct loss_counter *losses, struct process_losses *process,
			  const struct event *event)
{
	switch (event->type) {
	case EV_STATE_PROCESS:
		if (process->start_ticks &&
		    process->start_ticks != event->as.state_process.start_ticks)
			begin_generation(process);
		process->start_ticks = event->as.state_process.start_ticks;
		return 0;
	case EV_STATE_CQ:
	case EV_STATE_QP:
		process->had_queues = true;
		return 0;
	case EV_OPEN_DEVICE:
		process->seen_from_start |= !process->had_queues && !process->numbered;
		return 0;
	case EV_PROCESS_EXIT:
		return check_total_at_exit(losses, process, event);
	default:
		return 0;
	}
}

int losses_add_event(struct loss_counter *losses, const struct event *event, int64_t offset)
{
	enum ev_class class = ev_infos[event->type].class;
	struct process_losses *process;

	if (delivery_is_redundant(event))
		return 0;
	if (class == EV_CLASS_DATA || class == EV_CLASS_HOST)
		return window_add_event(losses->window, event);
	process = find_process(losses, event->source);
	if (!process)
		return -1;
	process->host->classes_seen |= 1U << class;
	if (event->type == EV_BATCH)
		return add_batch(losses, process, event, offset);
	if (follow_process(losses, process, event))
		return -1;
	return window_add_event(losses->window, event);
}

int losses_add_gap(struct loss_counter *losses, struct event_gap gap, unsigned int classes)
{
	struct host_losses *host = find_host(losses, gap.host_index);

	if (!host)
		return -1;
	gap.data_only = !(classes & READER_CONTROL);
	if (classes & READER_CLASS(PACKED) && gap.cause == GAP_OVERWRITTEN) {
		host->began_late = true;
	} else if (classes & READER_CLASS(PACKED)) {
		host->lost_batches = true;
		host->discarded_batches |= gap.cause != GAP_DAMAGED;
		host->batches_lost += gap.count;
		host->classes_at_risk |= classes;
		gap.count = 0;
		gap.lower_bound = classes & ~(READER_CLASS(PACKED) | BESIDE_BATCHES);
	}
	return window_add_gap(losses->window, NULL, &gap);
}

void losses_finish(struct loss_counter *losses)
{
	struct window *window = losses->window;

	window_advance(window, INT64_MAX);
	map_for_each(&losses->hosts, entry) {
		const struct host_losses *host = entry->value;
		struct event_gap rest = { window->delivery->time, window->delivery->time,
					  .host_index = entry->key.low, .lower_bound = true,
					  .data_only = true };

		rest.cause = host->discarded_batches ? GAP_DISCARDED : GAP_DAMAGED;
		/* Each lost batch held a record at least. */
		if (host->batches_lost > host->records_lost)
			rest.count = host->batches_lost - host->records_lost;
		if (host->lost_batches &&
		    (host->uncertain || host->running || host->began_late || rest.count ||
		     host->classes_at_risk & host->classes_seen & BESIDE_BATCHES))
			delivery_gap(window->delivery, &rest);
	}
}
