// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The plan runs the model and the rules' hooks over a process's events, and watches what they make
 * of each. It keeps those that make an object or an incident, the first and the last by which a
 * rule writes each kind of note, and a window of requests around the first failures and at the end.
 *
 * A peer's rules need some requests that mean nothing here: the first datagram to a destination,
 * whose Q_Key may be wrong; an unreliable message that is longer than any before, and may not fit
 * its receive; and the last use of an rkey, whose memory may have been unmapped.
 */
#include "analyze/digest/plan.h"

#include <sys/param.h>

#include "analyze/rules/event_facts.h"

/* A window reaches back over one part in so many of the detail, and on for half as far. */
#define WINDOW_PART 32
/* A rule that looks at both ends of a message needs a few requests of each. */
#define LEAST_WINDOW 16U
#define WINDOWS 8
#define FIRST_REPEATS 4
#define NOTED_QPS 64
#define DESTINATIONS 16
#define LONGER_SENDS 64
/* Where messages go one way and queue up, only the first ones tie the clocks from both sides. */
#define FIRST_SENDS 4
#define FIRST_COMPLETIONS 8

/* The kinds of tally that are no event's type and no note's address. */
enum {
	TALLY_DESTINATION = EV_TYPES,
	TALLY_DESTINATIONS,
	TALLY_SHARED,
	TALLY_LONGER,
};

struct event_tally {
	uint64_t count;
	uint64_t last; /* kept, unless it is 0 */
};

static void add_span(struct plan *plan, struct serial_set *set, uint64_t first, uint64_t last)
{
	struct serial_span *span = array_add(&set->spans);

	if (span)
		*span = (struct serial_span){ first, last };
	plan->out_of_memory |= !span;
}

void plan_keep(struct plan *plan, struct process_plan *own, uint64_t serial)
{
	if (serial)
		add_span(plan, &own->singles, serial, serial);
}

/* Returns how many there were before. */
static uint64_t count_event(struct plan *plan, struct process_plan *own, struct map_key kind,
			    bool keep_last)
{
	struct event_tally *tally = map_obtain(&own->tallies, kind, sizeof(*tally));

	plan->out_of_memory |= !tally;
	if (!tally)
		return 0;
	tally->last = keep_last ? plan->serial : 0;
	return tally->count++;
}

static void keep_occasion(struct plan *plan, struct process_plan *own)
{
	plan_keep(plan, own, plan->serial);
	own->occasions++;
}

static uint64_t window_size(const struct plan *plan)
{
	return MAX(plan->detail / WINDOW_PART, LEAST_WINDOW);
}

static void open_window(struct plan *plan, struct process_plan *own, uint64_t end)
{
	if (own->recent.count)
		add_span(plan, &own->windows,
			 *(uint64_t *)fifo_at(&own->recent, 0, sizeof(uint64_t)), end);
}

/* An injected failure is kept or left out together with the event that announces it. */
static void follow_window(struct plan *plan, struct process_plan *own, bool injected,
			  bool injecting)
{
	uint64_t *slot = fifo_push(&own->recent, sizeof(*slot));

	plan->out_of_memory |= !slot;
	if (slot)
		*slot = injected ? own->injection : plan->serial;
	if (own->recent.count > window_size(plan))
		fifo_pop(&own->recent, sizeof(*slot));
	if (own->to_come) {
		own->windows.spans.items[own->windows.spans.count - 1].last = plan->serial;
		own->to_come -= !injecting;
	}
}

static void note_failure(struct plan *plan, struct process_plan *own, const struct event *event)
{
	size_t windows = own->windows.spans.count;

	keep_occasion(plan, own);
	if (event_call(event) || own->failures++ >= WINDOWS)
		return;
	churn_keep(plan, own, false);
	open_window(plan, own, plan->serial);
	if (own->windows.spans.count > windows)
		own->to_come = window_size(plan) / 2;
}

static void note_slow_send(struct plan *plan, struct process_plan *own, int64_t took)
{
	struct slow_send *least = own->slowest;

	for (struct slow_send *slow = least; slow < own->slowest + SLOW_SENDS; slow++)
		if (slow->took < least->took)
			least = slow;
	if (took > least->took)
		*least = (struct slow_send){ took, plan->serial };
}

static void note_note(struct plan *plan, struct process_plan *own, const struct qp *qp)
{
	uintptr_t note = (uintptr_t)plan->model->latest_note;

	count_event(plan, own, MAP_KEY(note, 0), true);
	if (!count_event(plan, own, MAP_KEY(note, 2 + (qp ? qp->pub.index + 1ULL : 0)), false) &&
	    count_event(plan, own, MAP_KEY(note, 1), false) < NOTED_QPS)
		keep_occasion(plan, own);
}

static void note_send(struct plan *plan, struct process_plan *own, const struct ev_post_send *e)
{
	bool invalidates = e->opcode == IBV_WR_LOCAL_INV || e->opcode == IBV_WR_SEND_WITH_INV;
	struct map_key destination = MAP_KEY((uint64_t)e->qp_num << 32 | TALLY_DESTINATION,
					     (uint64_t)e->remote_qpn << 32 | e->remote_qkey);
	struct map_key all = MAP_KEY(TALLY_DESTINATIONS, e->qp_num);
	const struct event_tally *known;

	if (invalidates || opcode_reaches_memory(e->opcode))
		own->last_of_key[invalidates][(e->rkey * 0x9e3779b1U >> 16) % KEY_PLACES] =
			plan->serial;
	if (!e->ah || map_get(&own->tallies, destination))
		return;
	known = map_get(&own->tallies, all);
	if (known && known->count >= DESTINATIONS)
		return;
	count_event(plan, own, all, false);
	count_event(plan, own, destination, false);
	keep_occasion(plan, own);
}

static void note_request(struct plan *plan, struct process_plan *own, const struct subjects *of,
			 const struct event *event)
{
	if ((event->type == EV_POST_SEND && own->sends++ < FIRST_SENDS) ||
	    (event->type == EV_COMPLETION && own->completions++ < FIRST_COMPLETIONS))
		plan_keep(plan, own, plan->serial);
	if (event->type == EV_POST_SEND)
		note_send(plan, own, &event->as.post_send);
	else if (event->type == EV_REQ_NOTIFY_CQ || event->type == EV_CQ_EVENT)
		count_event(plan, own, MAP_KEY(event->type, repeat_key(event)), true);
	/* Nearly every QP of a job has slow sends, and only the slowest can matter. */
	if (event->type == EV_COMPLETION && plan->took >= SLOW_SEND_NS)
		note_slow_send(plan, own, plan->took);
	else if (plan->model->latest_note)
		note_note(plan, own, of->qp);
}

static void note_injection(struct plan *plan, struct process_plan *own, const struct event *event,
			   bool injected, bool kept)
{
	if (injected && (own->injection_kept || kept)) {
		plan_keep(plan, own, own->injection);
		plan_keep(plan, own, plan->serial);
	} else if (event->type == EV_INJECTED) {
		own->injection = plan->serial;
		own->injection_kept = kept;
	}
}

static void note_queues(struct plan *plan, struct process_plan *own, const struct subjects *of,
			const struct event *event)
{
	const struct qp *qp = of->qp ?: plan->retired_from;
	const struct shared_queue *shared = of->shared;
	uint64_t *end;

	if (!of->qp && qp && event->as.completion.opcode & IBV_WC_RECV)
		shared = qp->srq;
	if (shared)
		count_event(plan, own, MAP_KEY(TALLY_SHARED, (uintptr_t)shared), true);
	end = qp ? array_reach(&plan->qp_ends, qp->pub.index) : NULL;
	if (end)
		*end = plan->serial;
	plan->out_of_memory |= qp && !end;
}

static struct process_plan *obtain_process(struct plan *plan, const struct process *process)
{
	struct process_plan **slot = array_reach(&plan->processes, process->pub.index);

	if (slot && !*slot)
		*slot = calloc(1, sizeof(**slot));
	return slot ? *slot : NULL;
}

/* What the model had before an event. */
struct before {
	uint32_t qps;
	uint32_t longest_send; /* of the event's QP */
	size_t incidents;
	bool injecting;
};

static void weigh_event(struct plan *plan, struct process_plan *own, const struct subjects *of,
			const struct event *event, struct before before)
{
	bool failed = plan->model->incidents.count > before.incidents, kept = failed;
	bool injected = before.injecting && !of->process->injecting;
	enum keeping keeping = keeping_of(event);

	own->optional += keeping != KEEP_ALWAYS && keeping != KEEP_CHURN;
	if (of->device)
		own->last = plan->serial;
	if (plan->model->qp_count > before.qps && keeping != KEEP_ALWAYS)
		plan_keep(plan, own, plan->serial);
	if (keeping == KEEP_REQUEST || keeping == KEEP_REPEAT)
		follow_window(plan, own, injected, of->process->injecting);
	if (failed)
		note_failure(plan, own, event);
	if (keeping == KEEP_REQUEST) {
		note_request(plan, own, of, event);
		if (of->qp && of->qp->longest_send > before.longest_send &&
		    !qp_is_reliable(of->qp) &&
		    count_event(plan, own, MAP_KEY(TALLY_LONGER, 0), true) < LONGER_SENDS)
			plan_keep(plan, own, plan->serial);
	} else if (keeping == KEEP_REPEAT || keeping == KEEP_LATEST) {
		bool paired = injected || event->type == EV_INJECTED;
		uint64_t earlier =
			count_event(plan, own, MAP_KEY(event->type, repeat_key(event)), !paired);

		/* A QP's first sample is what its counts begin from. */
		if (earlier <
		    (keeping == KEEP_REPEAT ? FIRST_REPEATS : event->type == EV_QP_SAMPLE)) {
			plan_keep(plan, own, plan->serial);
			kept = true;
		}
		own->forgets_regions |= event->type == EV_BIND_MW && earlier > FIRST_REPEATS;
	}
	if (keeping != KEEP_REQUEST)
		churn_add_event(plan, own, event);
	note_injection(plan, own, event, injected, kept);
	if (event_moves_queues(event))
		note_queues(plan, own, of, event);
}

int plan_add_event(void *data, const struct event *event)
{
	struct plan *plan = data;
	struct model *model = plan->model;
	struct subjects of = subjects_of(model, event);
	struct before before = { model->qp_count, of.qp ? of.qp->longest_send : 0,
				 model->incidents.count, of.process && of.process->injecting };
	struct process_plan *own;

	plan->host_ends.items[event->source->host_index] = ++plan->serial;
	plan->retired_from = NULL;
	plan->took = 0;
	model->latest_note = NULL;
	if (model_add_event(model, event))
		return 1;
	if (event->type == EV_PORT_COUNTER)
		return !port_samples_count(&plan->ports, event);
	of = subjects_of(model, event);
	own = of.process ? obtain_process(plan, of.process) : NULL;
	if (own)
		weigh_event(plan, own, &of, event, before);
	return plan->out_of_memory || (of.process && !own);
}

int plan_add_gap(void *plan, const struct event_gap *gap)
{
	return model_add_gap(((struct plan *)plan)->model, gap);
}

static void on_retired(void *data, const struct model_retired *retired)
{
	struct plan *plan = data;

	plan->retired_from = qp_of(retired->qp);
	if (retired->queue == EV_QUEUE_SEND && retired->outcome == MODEL_COMPLETED &&
	    retired->request->id && !retired->status)
		plan->took = retired->time - retired->request->posted;
}

bool plan_begin(struct plan *plan, const struct reader *reader)
{
	plan->model = lone_model_create(
		&(struct model_observer){ .retired = on_retired, .data = plan }, reader);
	return plan->model && array_reach(&plan->host_ends, reader_host_count(reader));
}

static int by_first(const void *left, const void *right)
{
	const struct serial_span *a = left, *b = right;

	return (a->first > b->first) - (a->first < b->first);
}

static void sort_set(struct serial_set *set)
{
	if (set->spans.count)
		qsort(set->spans.items, set->spans.count, sizeof(*set->spans.items), by_first);
}

static void finish_process(struct plan *plan, struct process_plan *own,
			   const struct process *process)
{
	own->qps = process->qps.count;
	own->thinned = own->optional > plan->detail;
	open_window(plan, own, UINT64_MAX);
	churn_keep(plan, own, true);
	plan_keep(plan, own, own->last);
	map_for_each(&own->tallies, entry)
		plan_keep(plan, own, ((struct event_tally *)entry->value)->last);
	for (int i = 0; i < 2 * KEY_PLACES; i++)
		plan_keep(plan, own, own->last_of_key[i / KEY_PLACES][i % KEY_PLACES]);
	for (int i = 0; i < SLOW_SENDS; i++)
		plan_keep(plan, own, own->slowest[i].serial);
	sort_set(&own->windows);
	sort_set(&own->singles);
}

bool plan_finish(struct plan *plan)
{
	array_for_each(&plan->model->processes, process)
		if (plan_of(plan, *process))
			finish_process(plan, plan_of(plan, *process), *process);
	model_destroy(plan->model);
	plan->model = NULL;
	return !plan->out_of_memory;
}

static bool set_has(struct serial_set *set, uint64_t serial)
{
	while (set->next < set->spans.count && set->spans.items[set->next].last < serial)
		set->next++;
	return set->next < set->spans.count && set->spans.items[set->next].first <= serial;
}

bool plan_keeps(struct plan *plan, const struct process *process, const struct event *event,
		uint64_t serial)
{
	struct process_plan *own = plan_of(plan, process);
	enum keeping keeping;

	if (!own || !own->thinned || serial == plan->host_ends.items[event->source->host_index])
		return true;
	keeping = keeping_of(event);
	return keeping == KEEP_ALWAYS || set_has(&own->singles, serial) ||
	       ((keeping == KEEP_REQUEST || keeping == KEEP_REPEAT) &&
		set_has(&own->windows, serial));
}

void plan_clear(struct plan *plan)
{
	model_destroy(plan->model);
	array_for_each(&plan->processes, slot) {
		struct process_plan *own = *slot;

		if (!own)
			continue;
		free(own->windows.spans.items);
		free(own->singles.spans.items);
		fifo_clear(&own->recent);
		fifo_clear(&own->ended);
		map_clear(&own->tallies, free);
		map_clear(&own->lives, free);
		free(own);
	}
	free(plan->processes.items);
	free(plan->qp_ends.items);
	free(plan->host_ends.items);
	port_samples_clear(&plan->ports);
}
