// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/history.h"

#include <sys/param.h>

#include "analyze/model/activity.h"

static const struct process_history no_history;

const struct process_history *process_history(const struct process *process)
{
	return note_read(process, &no_history);
}

static uint64_t latest_total(const struct total_history *history)
{
	return history->count ? history->points[history->count - 1].total : 0;
}

static void add_point(struct total_history *history, int64_t time, uint64_t total)
{
	/* The latest point stays only if it falls on the stride. */
	if (history->count && (history->seen - 1) % (1ULL << history->thinnings))
		history->count--;
	if (history->count == HISTORY_POINTS) {
		history->count /= 2;
		for (size_t i = 1; i < history->count; i++)
			history->points[i] = history->points[2 * i];
		history->thinnings++;
	}
	history->points[history->count++] = (struct history_point){ time, total };
	history->seen++;
}

static void take_round(const struct hook_args *on)
{
	const struct ev_progress *round = &on->event->as.progress;
	struct process_history *history = note_write(on, on->process, &no_history);

	if (!history)
		return;
	if (round->sends > latest_total(&history->sends))
		add_point(&history->sends, on->event->time, round->sends);
	if (round->completions > latest_total(&history->completions))
		add_point(&history->completions, on->event->time, round->completions);
}

static void add_cpu_times(const struct hook_args *on, const struct process *process,
			  uint64_t running_ns, uint64_t queued_ns)
{
	struct process_history *history = process ? note_write(on, process, &no_history) : NULL;
	uint64_t time = on->event->time, passed, ran, queued;

	if (!history)
		return;
	passed = history->queued.count ?
			 time - history->queued.points[history->queued.count - 1].time :
			 0;
	ran = running_ns - MIN(history->last_running, running_ns);
	queued = queued_ns - MIN(history->last_queued, queued_ns);
	add_point(&history->queued, on->event->time, latest_total(&history->queued) + queued);
	add_point(&history->held, on->event->time,
		  latest_total(&history->held) + MIN(queued, passed - MIN(ran, passed)));
	history->last_running = running_ns;
	history->last_queued = queued_ns;
}

static void take_cpu_times(const struct hook_args *on)
{
	const struct ev_process_cpu *e = &on->event->as.process_cpu;

	add_cpu_times(on, process_in_event(on, e->process_ns, e->process), e->running_ns,
		      e->queued_ns);
}

static void take_own_cpu_times(const struct hook_args *on)
{
	const struct ev_cpu_time *e = &on->event->as.cpu_time;

	add_cpu_times(on, on->process, e->running_ns, e->queued_ns);
}

void history_attach(struct model *model)
{
	model_add_hook(model, ON_EVENT + EV_PROGRESS, take_round);
	model_add_hook(model, ON_EVENT + EV_PROCESS_CPU, take_cpu_times);
	model_add_hook(model, ON_EVENT + EV_CPU_TIME, take_own_cpu_times);
}

/* Where two points lie on either side of `begin` or `end`, the rise may be on either side too. */
struct total_rise history_rise(const struct total_history *history, int64_t begin, int64_t end)
{
	struct history_point previous = {};
	struct total_rise rise = {};

	for (unsigned int i = 0; i < history->count; previous = history->points[i++]) {
		const struct history_point *point = &history->points[i];
		double inside = (double)MIN(point->time, end) - (double)MAX(previous.time, begin);
		double outside = (double)point->time - (double)previous.time - inside;
		double step = (double)(point->total - previous.total);

		if (inside <= 0)
			continue;
		rise.most += MIN(step, inside);
		rise.least += MIN(MAX(step - outside, 0), inside);
	}
	return rise;
}

CARRY_RESTS_ON(HISTORY_POINTS, 64);

static void carry_totals(struct carrier *carrier, struct total_history *history)
{
	uint64_t total = 0;

	history->count = carry_at_most(carrier, history->count, HISTORY_POINTS);
	for (struct history_point *p = history->points; p < history->points + history->count; p++) {
		CARRY_TIME(carrier, p->time);
		p->total = total += carrier->number(carrier, p->total - total);
	}
}

void history_carry(struct carrier *carrier, const struct process *process)
{
	struct process_history *history =
		model_has_hook(carrier->model, ON_EVENT + EV_PROGRESS, take_round) ?
			carry_note(carrier, process, &no_history) :
			NULL;

	if (!history)
		return;
	carry_totals(carrier, &history->sends);
	carry_totals(carrier, &history->completions);
	carry_totals(carrier, &history->queued);
	carry_totals(carrier, &history->held);
}
