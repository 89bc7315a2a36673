// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/model/runs.h"

#include <sys/param.h>

#include "analyze/model/activity.h"
#include "analyze/model/jobs.h"

/* How far apart the clocks of two hosts may be, if no connection has aligned them. */
#define CLOCK_SLACK_NS (60 * (int64_t)NS_PER_S)

/* The recording of a process. Recorders in containers may share a PID, but not a command's end. */
struct recorded_by {
	const struct event_source *recorder;
	int64_t command_end;
	int32_t command_status;
};

static const struct recorded_by no_recording;

static void note_recorder(const struct hook_args *on, uint32_t pid_ns, uint32_t pid)
{
	const struct process *process = process_in_event(on, pid_ns, pid);
	struct recorded_by *note = process ? note_write(on, process, &no_recording) : NULL;

	if (note)
		note->recorder = on->event->source;
}

static void take_recorder_event(const struct hook_args *on)
{
	const union ev_any *e = &on->event->as;

	if (on->event->type == EV_PROCESS_END)
		note_recorder(on, e->process_end.process_ns, e->process_end.process);
	else if (on->event->type == EV_PROCESS_STATE)
		note_recorder(on, e->process_state.process_ns, e->process_state.process);
	else
		note_recorder(on, e->process_cpu.process_ns, e->process_cpu.process);
}

static void take_command_end(const struct hook_args *on)
{
	const struct host *host = host_of_event(on);

	if (!host)
		return;
	map_for_each(&host->processes, entry) {
		const struct process *process = entry->value;
		const struct recorded_by *known = note_read(process, &no_recording);
		struct recorded_by *note;

		/* The recorder may be yet to notice a brief process's end. */
		if (known->command_end || (known->recorder && known->recorder != on->event->source))
			continue;
		note = note_write(on, process, &no_recording);
		if (!note)
			continue;
		note->command_end = on->event->time;
		note->command_status = on->event->as.command_end.status;
	}
}

void runs_attach(struct model *model)
{
	model_add_hook(model, ON_EVENT + EV_PROCESS_END, take_recorder_event);
	model_add_hook(model, ON_EVENT + EV_PROCESS_STATE, take_recorder_event);
	model_add_hook(model, ON_EVENT + EV_PROCESS_CPU, take_recorder_event);
	model_add_hook(model, ON_EVENT + EV_COMMAND_END, take_command_end);
}

int64_t process_command_end(const struct process *process, int32_t *status)
{
	const struct recorded_by *by = note_read(process, &no_recording);

	*status = by->command_status;
	return by->command_end;
}

/* The time from the first to the last event of some processes that belong together. */
struct lifetime {
	int64_t first;
	int64_t begin; /* these two include any slack */
	int64_t end;
};

static bool extend(struct map *lifetimes, struct map_key key, const struct process *process,
		   int64_t slack)
{
	struct lifetime *life = map_obtain(lifetimes, key, sizeof(*life));
	int64_t first = process->pub.first_time, last = MAX(process->pub.ended, process->last_time);

	if (!life)
		return false;
	if (!life->first)
		*life = (struct lifetime){ first, first, first };
	life->first = MIN(life->first, first);
	life->begin = MIN(life->begin, MAX(first, slack) - slack);
	life->end = MAX(life->end, MIN(last, INT64_MAX - slack) + slack);
	return true;
}

static bool gather_lifetimes(struct map *lifetimes, const struct model *model)
{
	struct model_jobs jobs;
	bool done = jobs_find(&jobs, model);

	array_for_each(&model->processes, slot) {
		const struct process *process = *slot;
		const struct recorded_by *by = note_read(process, &no_recording);
		const struct model_job *job = done ? jobs.places[process->pub.index].job : NULL;
		const void *group = job ? (const void *)job : process;
		/* It may have tried in vain to reach another host. */
		bool alone = !job || job->members.count == 1;

		if (!done || !process->devices.count)
			continue;
		done = extend(lifetimes, MAP_KEY((uintptr_t)group, 0), process,
			      alone && model->hosts.count > 1 ? CLOCK_SLACK_NS : 0) &&
		       (!by->recorder ||
			extend(lifetimes, MAP_KEY((uintptr_t)by->recorder, by->command_end),
			       process, 0));
	}
	jobs_clear(&jobs);
	return done;
}

static int by_begin(const void *left, const void *right)
{
	const struct lifetime *a = left, *b = right;

	return (a->begin > b->begin) - (a->begin < b->begin);
}

bool runs_find(struct separate_runs *runs, const struct model *model)
{
	struct map lifetimes = {};
	bool done = gather_lifetimes(&lifetimes, model);
	struct lifetime *sorted = calloc(lifetimes.count + 1, sizeof(*sorted));
	int64_t end = INT64_MIN;
	size_t count = 0;

	*runs = (struct separate_runs){};
	if (done && sorted) {
		map_for_each(&lifetimes, entry)
			sorted[count++] = *(struct lifetime *)entry->value;
		qsort(sorted, count, sizeof(*sorted), by_begin);
	}
	for (size_t i = 0; i < count; i++) {
		runs->count += sorted[i].begin > end;
		if (runs->count == 2)
			runs->second_start = MIN(runs->second_start ?: INT64_MAX, sorted[i].first);
		end = MAX(end, sorted[i].end);
	}
	done = done && sorted;
	free(sorted);
	map_clear(&lifetimes, free);
	return done;
}
