// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A round gives the counts of each QP that has changed, and then the process's totals. Libraries
 * keep probing their peers while a job hangs, so what looks like a probe is discounted as its QP's
 * counts arrive. The process has moved only if its totals rose by more than that.
 */
#include "analyze/model/activity.h"

#include <sys/param.h>

#include "util/text.h"

/* The most keep-alives that one QP is taken to send or receive in a round. */
#define MOST_PROBES 4

static const struct process_activity no_activity;
static const struct qp_activity no_qp_activity;

const struct process_activity *process_activity(const struct process *process)
{
	return note_read(process, &no_activity);
}

const struct qp_activity *qp_activity(const struct qp *qp)
{
	return note_read(qp, &no_qp_activity);
}

static int64_t ago(const struct event *event, uint64_t ns)
{
	return event->time > 0 && ns < (uint64_t)event->time ? event->time - (int64_t)ns : 1;
}

/* A few empty writes, on a connection that is otherwise used for messages. */
static bool is_probe(const struct qp *qp, const struct qp_activity *old,
		     const struct ev_qp_progress *now)
{
	uint64_t sends = now->sends - old->counts.sends;

	return (qp->srq || now->recv_completions || now->sends > now->one_sided) &&
	       sends <= MOST_PROBES && sends == now->one_sided - old->counts.one_sided &&
	       now->send_completions - old->counts.send_completions <= MOST_PROBES &&
	       now->recvs == old->counts.recvs &&
	       now->recv_completions == old->counts.recv_completions &&
	       qp->pub.sends.bytes == old->bytes &&
	       (sends || now->one_sided >= now->signaled - old->counts.send_completions);
}

/* Datagrams that nothing answers are being resent. Beside connections, a few only manage those. */
static bool is_upkeep(const struct process_activity *activity, const struct qp_activity *old,
		      const struct ev_qp_progress *now)
{
	uint64_t received = now->recv_completions - old->counts.recv_completions;

	if (activity->connected_traffic)
		return received <= MOST_PROBES;
	return !received && now->recv_completions;
}

static void take_qp_progress(const struct hook_args *on)
{
	const struct ev_qp_progress *now = &on->event->as.qp_progress;
	struct qp_activity *note = on->qp ? note_write(on, on->qp, &no_qp_activity) : NULL;
	struct process_activity *activity = note_write(on, on->process, &no_activity);
	const struct ev_qp_progress *old;

	if (!note || !activity)
		return;
	old = &note->counts;
	activity->discounted += now->errors - old->errors;
	if (on->qp->datagram ? is_upkeep(activity, note, now) : is_probe(on->qp, note, now))
		activity->discounted += now->sends - old->sends + now->send_completions -
					old->send_completions + now->recv_completions -
					old->recv_completions;
	else if (!on->qp->datagram && (now->sends || now->recv_completions))
		activity->connected_traffic = true;
	*note = (struct qp_activity){ *now, on->event->time, on->qp->pub.sends.bytes };
}

/* Rounds may have been lost, so a span counts only as far as the last one vouched for it. */
static int64_t span_until(const struct process_activity *activity, int64_t begin, int64_t end)
{
	return MIN(end, activity->next_round) - begin;
}

static void add_span(struct longest_spans *longest, int64_t span)
{
	longest->second = MAX(longest->second, MIN(longest->first, span));
	longest->first = MAX(longest->first, span);
}

/* The pauses of a start say nothing about the rhythm of the work. */
static void take_setup(const struct hook_args *on)
{
	struct process_activity *activity = note_write(on, on->process, &no_activity);

	if (activity && on->event->as.modify_qp.attr.qp_state == IBV_QPS_RTS)
		activity->pauses = activity->absences = (struct longest_spans){};
}

static void note_move(struct process_activity *activity, int64_t time)
{
	int64_t pause = span_until(activity, activity->moved, time);

	if (activity->worked && pause >= PAUSE_NS) {
		add_span(&activity->pauses, pause);
		activity->last_pause =
			(struct traffic_pause){ activity->moved, time,
						activity->polling || activity->asleep };
	}
	activity->moved = MAX(activity->moved, time);
}

static void note_continued(struct process_activity *activity, int64_t time)
{
	if (activity->last_stop.noticed && !activity->last_stop.continued)
		activity->last_stop.continued = time;
}

static void take_round(const struct hook_args *on)
{
	const struct ev_progress *round = &on->event->as.progress;
	struct process_activity *activity = note_write(on, on->process, &no_activity);
	uint64_t operations = round->sends + round->completions;
	int64_t time = on->event->time, latest = time, present;

	if (!activity)
		return;
	note_continued(activity, time);
	/* A round that is long overdue tells what the process did just before it was stopped. */
	if (activity->last_round && time - activity->next_round > PAUSE_NS &&
	    on->process->losses.any.end < activity->last_round)
		latest = MIN(MAX(activity->last_round, on->process->last_progress),
			     activity->next_round);
	if (!activity->last_round)
		activity->counted_from = ago(on->event, round->counted_ns);
	if (!activity->last_round || operations - activity->operations > activity->discounted)
		note_move(activity, MIN(ago(on->event, round->still_ns), latest));
	if (round->unpolled_ns < round->counted_ns)
		activity->polled = MIN(ago(on->event, round->unpolled_ns), latest);

	if (activity->settled <= activity->moved) {
		activity->settled = time;
		activity->settled_polls = round->empty_polls;
	} else if (time > activity->settled) {
		activity->poll_rate = (double)(round->empty_polls - activity->settled_polls) *
				      NS_PER_S / (double)(time - activity->settled);
	}

	present = round->sleepers ? time : MAX(activity->moved, activity->polled);
	if (activity->worked && !activity->polling && !activity->asleep)
		add_span(&activity->absences, span_until(activity, activity->present, present));
	activity->present = MAX(activity->present, activity->asleep ? time : present);

	activity->polling =
		round->empty_polls && round->counted_ns && !round->unpolled_ns && latest == time;
	activity->asleep = round->sleepers;
	activity->armed = round->armed;
	activity->sampled = round->sampled;
	activity->worked |= operations != 0;
	activity->operations = operations;
	activity->discounted = 0;
	activity->last_round = time;
	activity->next_round = time + (int64_t)round->next_ms * (int64_t)NS_PER_MS;
}

static void take_exit(const struct hook_args *on)
{
	struct process_activity *activity = note_write(on, on->process, &no_activity);

	if (activity)
		activity->exited = true;
}

const struct host *host_of_event(const struct hook_args *on)
{
	const struct model *model = on->model;
	uint32_t index = on->event->source->host_index;

	if (index < model->hosts.count && model->hosts.items[index]->pub.index == index)
		return model->hosts.items[index];
	array_for_each(&model->hosts, host)
		if ((*host)->pub.index == index)
			return *host;
	return NULL;
}

const struct process *process_in_event(const struct hook_args *on, uint32_t pid_ns, uint32_t pid)
{
	const struct host *host = host_of_event(on);

	return host ? map_get(&host->processes, MAP_KEY(pid_ns, pid)) : NULL;
}

static struct process_activity *activity_of(const struct hook_args *on, uint32_t pid_ns,
					    uint32_t pid)
{
	const struct process *process = process_in_event(on, pid_ns, pid);

	return process ? note_write(on, process, &no_activity) : NULL;
}

static void take_process_state(const struct hook_args *on)
{
	const struct ev_process_state *e = &on->event->as.process_state;
	struct process_activity *activity = activity_of(on, e->process_ns, e->process);

	if (!activity || !e->threads)
		return;
	if (e->stopped && !activity->threads.stopped)
		activity->last_stop = (struct process_stop){ activity->moved, on->event->time };
	else if (!e->stopped)
		note_continued(activity, on->event->time);
	activity->threads = (struct thread_summary){ .count = e->threads,
						     .running = e->running,
						     .stopped = e->stopped };
}

bool wait_is_off_files(const char *waits_in)
{
	static const char *const parts[] = { "nanosleep",    "pause",	"futex", "sigsuspend",
					     "sigtimedwait", "do_wait", "wait4", "waitid" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(waits_in, parts[i]))
			return true;
	return false;
}

static void take_thread_state(const struct hook_args *on)
{
	const struct ev_thread_state *e = &on->event->as.thread_state;
	struct process_activity *activity = activity_of(on, e->process_ns, e->process);
	struct thread_summary *threads = activity ? &activity->threads : NULL;

	if (!threads)
		return;
	threads->on_disk |= !strcmp(e->state, "blocked");
	if (!e->waits_in[0])
		return;
	threads->off_files += wait_is_off_files(e->waits_in);
	for (int i = 0; i < WAIT_PLACES && strcmp(threads->places[i], e->waits_in) != 0; i++) {
		if (!threads->places[i][0]) {
			text_copy(threads->places[i], sizeof(threads->places[i]), e->waits_in);
			break;
		}
	}
}

static void take_signal(const struct hook_args *on)
{
	const struct host *host = host_of_event(on);
	int64_t time = ago(on->event, on->event->as.job_signal.late_ns);

	if (!host)
		return;
	map_for_each(&host->processes, entry) {
		const struct process *process = entry->value;
		struct process_activity *activity;

		if (process->pub.ended && process->pub.ended < time)
			continue;
		activity = note_write(on, process, &no_activity);
		/* A job that worked on after one signal has only been warned by it. */
		if (activity &&
		    (!activity->told_to_end || activity->moved > activity->told_to_end + PAUSE_NS))
			activity->told_to_end = time;
	}
}

void activity_attach(struct model *model)
{
	model_add_hook(model, ON_EVENT + EV_QP_PROGRESS, take_qp_progress);
	model_add_hook(model, ON_EVENT + EV_PROGRESS, take_round);
	model_add_hook(model, ON_EVENT + EV_MODIFY_QP, take_setup);
	model_add_hook(model, ON_EVENT + EV_PROCESS_EXIT, take_exit);
	model_add_hook(model, ON_EVENT + EV_PROCESS_STATE, take_process_state);
	model_add_hook(model, ON_EVENT + EV_THREAD_STATE, take_thread_state);
	model_add_hook(model, ON_EVENT + EV_JOB_SIGNAL, take_signal);
}

CARRY_RESTS_ON(WAIT_PLACES, 3);

static void carry_threads(struct carrier *carrier, struct thread_summary *threads)
{
	CARRY(carrier, threads->count);
	CARRY(carrier, threads->running);
	CARRY(carrier, threads->off_files);
	CARRY(carrier, threads->stopped);
	CARRY(carrier, threads->on_disk);
	for (int i = 0; i < WAIT_PLACES; i++)
		carry_text(carrier, threads->places[i], sizeof(threads->places[i]));
}

static void carry_process(struct carrier *carrier, struct process_activity *activity)
{
	int64_t *const times[] = { &activity->counted_from,
				   &activity->last_round,
				   &activity->next_round,
				   &activity->moved,
				   &activity->polled,
				   &activity->told_to_end,
				   &activity->last_pause.begin,
				   &activity->last_pause.end,
				   &activity->last_stop.moved,
				   &activity->last_stop.noticed,
				   &activity->last_stop.continued,
				   &activity->settled };
	bool *const flags[] = { &activity->polling,	     &activity->asleep, &activity->armed,
				&activity->sampled,	     &activity->worked, &activity->exited,
				&activity->last_pause.waited };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		CARRY_TIME(carrier, *times[i]);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		CARRY(carrier, *flags[i]);
	carry_real(carrier, &activity->poll_rate);
	CARRY(carrier, activity->pauses.first);
	CARRY(carrier, activity->pauses.second);
	CARRY(carrier, activity->absences.first);
	CARRY(carrier, activity->absences.second);
	CARRY(carrier, activity->operations);
	CARRY(carrier, activity->connected_traffic);
	carry_threads(carrier, &activity->threads);
}

static void carry_qp(struct carrier *carrier, const struct qp *qp, struct qp_activity *note)
{
	struct ev_qp_progress *counts = &note->counts;

	counts->qp = qp->pub.info.qp;
	counts->qp_num = qp->pub.qp_num;
	CARRY(carrier, counts->sends);
	CARRY(carrier, counts->signaled);
	CARRY(carrier, counts->one_sided);
	CARRY(carrier, counts->recvs);
	CARRY(carrier, counts->send_completions);
	CARRY(carrier, counts->recv_completions);
	CARRY(carrier, counts->errors);
	CARRY(carrier, counts->still_ns);
	CARRY(carrier, counts->sq_psn);
	CARRY(carrier, counts->rq_psn);
	CARRY(carrier, counts->from_start);
	CARRY_TIME(carrier, note->time);
	CARRY(carrier, note->bytes);
}

void activity_carry(struct carrier *carrier, const struct process *process)
{
	struct process_activity *activity = carry_note(carrier, process, &no_activity);

	if (activity)
		carry_process(carrier, activity);
	array_for_each(&process->qps, qp) {
		struct qp_activity *note = carry_note(carrier, *qp, &no_qp_activity);

		if (note)
			carry_qp(carrier, *qp, note);
	}
}
