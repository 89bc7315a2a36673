// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A process's posts, completions and control calls cut its time into stretches, and the event that
 * ends a stretch tells its kind. Its threads count as one.
 *
 * In a long stretch the process may have computed, slept, or waited for a CPU. Its CPU time, which
 * is measured now and then, tells which. The time between two measurements is a window:
 *
 *  - The waiting for a CPU is taken out of the window's long stretches, from each in proportion.
 *    The stretch that is still open takes its part into the next window.
 *  - Whatever running and waiting for a CPU does not fit into the short stretches, and those
 *    between two posts, is assumed to fall into the waits for completions. Only the rest of those
 *    waits counts as sleep. What does not fit into them either falls into the open stretch, and
 *    then into the window before, since a measurement may be written late.
 */
#include "analyze/stats/names.h"
#include "analyze/stats/time_use_private.h"

/* A thread that ends takes its figures with it. One that ran for less does not spoil a window. */
#define BRIEF_THREAD_NS (2 * (int64_t)NS_PER_MS)
/* A software device works inside the post, for up to this long. */
#define LONGEST_POST_NS (5 * (int64_t)NS_PER_MS)
/* No process runs so long. It keeps a damaged trace from overflowing the sums. */
#define LONGEST_NS (INT64_MAX >> 8)

struct time_use *time_use_obtain(struct time_uses *uses, const struct model_process *process)
{
	struct time_use *use = time_use_of(uses, process);

	while (!use && uses->all.count <= process->index && array_add(&uses->all))
		;
	if (!use && uses->all.count > process->index)
		use = uses->all.items[process->index] = calloc(1, sizeof(*use));
	uses->out_of_memory |= !use;
	return use;
}

void time_uses_clear(struct time_uses *uses)
{
	array_for_each(&uses->all, use)
		free(*use);
	free(uses->all.items);
}

void time_use_add_long(struct time_use *use, const struct model_process *process,
		       enum time_kind kind, int64_t length)
{
	if (length < 0)
		return;
	if (((const struct process *)process)->losses.any.end > use->last ||
	    (kind == TIME_POSTING && length > LONGEST_POST_NS))
		kind = TIME_OTHER;
	use->spent[kind] += length;
	use->window.long_time[kind] += length;
}

static int64_t rise(uint64_t now, uint64_t before)
{
	return now > before ? (int64_t)MIN(now - before, LONGEST_NS) : 0;
}

/* Returns how much of `busy` is left for the stretch that is still open. */
static int64_t count_sleep(struct time_use *use, int64_t busy, int64_t long_time, int64_t open)
{
	const struct cpu_window *window = &use->window;
	int64_t short_time = MAX(use->last - window->first_stretch - long_time, 0) +
			     window->long_time[TIME_POSTING];
	int64_t asleep = window->waits - MAX(busy - short_time, 0);
	int64_t left = MIN(MAX(-asleep, 0), open);

	use->late.asleep += MAX(asleep + left, -use->late.latest_sleep);
	use->late.latest_sleep = MAX(asleep, 0);
	return left;
}

static int64_t share_of(int64_t amount, int64_t part, int64_t whole)
{
	return part ? (int64_t)((double)amount * (double)part / (double)whole) : 0;
}

/* Returns how much of `lost` is left for the stretch that is still open. */
static int64_t count_descheduling(struct time_use *use, int64_t lost, int64_t long_time,
				  int64_t open)
{
	int64_t closed = MIN(share_of(lost, long_time, long_time + open), long_time);

	for (int kind = 0; kind < TIME_KINDS; kind++)
		use->spent[kind] -= share_of(closed, use->window.long_time[kind], long_time);
	use->descheduled += closed;
	return MIN(lost - closed, open);
}

/* Passes on to `next` what belongs to the stretch that is still open. */
static void close_window(struct time_use *use, struct cpu_window *next, int64_t open)
{
	const struct cpu_window *window = &use->window;
	int64_t running = rise(next->base.running_ns, window->base.running_ns);
	int64_t ready = rise(next->base.queued_ns, window->base.queued_ns);
	int64_t ended = rise(next->base.ended_ns, window->base.ended_ns);
	int64_t lost = MAX(MIN(ready, next->begin - window->begin - running), 0), long_time = 0;

	if (ended > BRIEF_THREAD_NS + running / 8)
		return;
	for (int kind = 0; kind < TIME_KINDS; kind++)
		long_time += window->long_time[kind];
	next->busy = count_sleep(use, window->busy + running + ready + ended, long_time, open);
	next->lost = count_descheduling(use, window->lost + lost, long_time, open);
}

static void take_cpu_time(struct time_use *use, const struct ev_cpu_time *now, int64_t time)
{
	const struct ev_cpu_time *base = &use->window.base;
	int64_t open = MAX(time - use->last, 0);
	struct cpu_window next = { *now, time, use->last, .busy = open };

	/* The recorder's measurement may be written after a later one of the process's own. */
	if (now->running_ns < base->running_ns && now->ended_ns <= base->ended_ns + BRIEF_THREAD_NS)
		return;
	/* A window lasts until a stretch has ended in it. */
	if (use->window.begin && use->last == use->window.first_stretch)
		return;
	if (use->window.begin)
		close_window(use, &next, open);
	use->window = next;
}

static void take_placement(struct time_use *use, const struct ev_placement *e)
{
	use->cpu_nodes = e->cpu_nodes;
	if (use->placed_count < PLACED_DEVICES && time_use_node(use, e->device) < 0)
		use->placed[use->placed_count++] =
			(struct placed_device){ map_hash_text(e->device), e->device_node % 64 };
}

int time_use_node(const struct time_use *use, const char *device)
{
	uint32_t hash = use->placed_count ? map_hash_text(device) : 0;

	for (uint32_t i = 0; i < MIN(use->placed_count, PLACED_DEVICES); i++)
		if (use->placed[i].name_hash == hash)
			return (int)(use->placed[i].node % 64);
	return -1;
}

/* NULL unless the process has had an event of its own, and has not ended. */
static struct time_use *use_of_pid(const struct time_uses *uses, const struct event *event,
				   uint32_t pid_ns, uint32_t pid)
{
	uint32_t index = event->source->host_index;
	const struct model *model = uses->model;
	const struct process *process;

	if (!model || index >= model->hosts.count)
		return NULL;
	process = map_get(&model->hosts.items[index]->processes, MAP_KEY(pid_ns, pid));
	return process && !process->pub.ended ? time_use_of(uses, &process->pub) : NULL;
}

static void take_host_event(struct time_uses *uses, const struct event *event)
{
	const union ev_any *e = &event->as;
	struct time_use *use;

	if (event->type == EV_PROCESS_CPU &&
	    (use = use_of_pid(uses, event, e->process_cpu.process_ns, e->process_cpu.process)))
		take_cpu_time(use,
			      &(struct ev_cpu_time){ e->process_cpu.running_ns,
						     e->process_cpu.queued_ns,
						     e->process_cpu.ended_ns },
			      event->time);
	if (event->type == EV_PLACEMENT &&
	    (use = use_of_pid(uses, event, e->placement.process_ns, e->placement.process)))
		take_placement(use, &e->placement);
}

/* A new caller takes the place of the one with the least time. */
static void count_made(struct call_pattern *pattern, const struct ev_call *call, int64_t duration)
{
	struct caller_time *entry = pattern->callers;

	pattern->remade += pattern->remade < pattern->destroyed;
	pattern->made++;
	for (struct caller_time *other = entry; other < pattern->callers + TOP_CALLERS; other++) {
		if (other->count && other->caller == call->caller) {
			entry = other;
			break;
		}
		entry = other->time < entry->time ? other : entry;
	}
	if (entry->caller != call->caller || !entry->count)
		*entry =
			(struct caller_time){ call->caller, .time = entry->time, .tid = call->tid };
	entry->tid = entry->tid == call->tid ? call->tid : 0;
	entry->count++;
	entry->time += duration + 1;
}

static void count_region(struct time_use *use, const struct ev_mr *mr)
{
	uint64_t hash = (mr->addr ^ mr->length << 40 ^ mr->pd) * 0x9e3779b97f4a7c15ULL;
	uint32_t *slot = &use->buffers[(hash >> 58) % RECENT_BUFFERS], mark = hash >> 24 | 1;

	if (mr->kind != EV_MR_NORMAL)
		return;
	use->region_bytes += mr->length;
	use->repeated_regions += *slot == mark;
	*slot = mark;
}

/* The last entry only ends the one before it. */
static void note_maker(struct time_use *use, const struct ev_create_qp *e)
{
	const struct qp_maker *last = use->maker_count ? &use->makers[use->maker_count - 1] : NULL;

	if (use->maker_count < QP_MAKERS &&
	    (!last || last->caller != e->call.caller || last->tid != e->call.tid))
		use->makers[use->maker_count++] =
			(struct qp_maker){ e->call.caller, e->qp.qp, e->call.tid };
}

const struct qp_maker *time_use_maker(const struct time_use *use, const struct model_qp *qp)
{
	uint32_t count = MIN(use->maker_count, QP_MAKERS);

	while (count && use->makers[count - 1].first_qp > qp->info.qp)
		count--;
	return count && count < QP_MAKERS ? &use->makers[count - 1] : NULL;
}

/* NULL unless it is a call of rdma_cm's that makes or ends a connection. */
static const struct ev_call *cm_call(const struct event *event)
{
	switch (event->type) {
	case EV_CM_CREATE_ID:
	case EV_CM_DESTROY_ID:
	case EV_CM_RESOLVE_ADDR:
	case EV_CM_RESOLVE_ROUTE:
	case EV_CM_CONNECT:
	case EV_CM_ACCEPT:
	case EV_CM_ESTABLISH:
	case EV_CM_DISCONNECT:
		/* All their layouts begin alike. */
		return &event->as.cm_connect.call;
	default:
		return NULL;
	}
}

static enum time_kind kind_of_call(enum ev_type type)
{
	switch (type) {
	case EV_REG_MR:
	case EV_REREG_MR:
	case EV_DEREG_MR:
		return TIME_REGISTERING;
	case EV_CREATE_QP:
	case EV_MODIFY_QP:
	case EV_DESTROY_QP:
	case EV_CREATE_CQ:
	case EV_DESTROY_CQ:
	case EV_CREATE_AH:
	case EV_DESTROY_AH:
		return TIME_CONNECTING;
	default:
		return TIME_OTHER;
	}
}

/* Threads' calls may overlap each other, and that time counts once. */
static void take_call(struct time_use *use, const struct model_process *process,
		      const struct event *event, const struct ev_call *call, enum time_kind kind)
{
	int64_t time = event->time, duration = duration_before(event, call->duration_ns);
	struct call_pattern *pattern = kind == TIME_REGISTERING ? &use->regions : &use->connections;

	duration = MAX(MIN(duration, time - MAX(use->last_call, use->first)), 0);
	if (time - duration > use->last)
		time_use_add(use, process, TIME_OTHER, time - duration);
	use->spent[kind] += MAX(use->last - (time - duration), 0);
	time_use_add(use, process, kind, time);
	use->last_call = time;
	use->pattern = TIME_OTHER;
	use->last_qp = 0;
	use->awaits_cm = event->type == EV_CM_RESOLVE_ADDR || event->type == EV_CM_RESOLVE_ROUTE ||
			 event->type == EV_CM_CONNECT || event->type == EV_CM_ACCEPT;
	if (kind == TIME_OTHER)
		return;
	pattern->longest = MAX(pattern->longest, duration);
	if (call->ret)
		return;
	if (event->type == EV_REG_MR || event->type == EV_REREG_MR)
		count_region(use, &event->as.reg_mr.mr);
	if (event->type == EV_CREATE_QP)
		note_maker(use, &event->as.create_qp);
	if (event->type == EV_REG_MR || event->type == EV_REREG_MR || event->type == EV_CREATE_QP)
		count_made(pattern, call, duration);
	pattern->destroyed += event->type == EV_DEREG_MR || event->type == EV_DESTROY_QP;
}

/* The wait for rdma_cm's answer counts only if the process did nothing else that is recorded. */
static void take_cm_event(struct time_use *use, const struct model_process *process,
			  const struct event *event)
{
	uint8_t type = event->as.cm_event.event_type;
	bool awaited = use->awaits_cm && use->last == use->last_call &&
		       (type == EV_CM_EVENT_ADDR_RESOLVED || type == EV_CM_EVENT_ROUTE_RESOLVED ||
			type == EV_CM_EVENT_CONNECT_RESPONSE || type == EV_CM_EVENT_ESTABLISHED);
	int64_t length =
		time_use_add(use, process, awaited ? TIME_CONNECTING : TIME_OTHER, event->time);

	if (awaited)
		use->connections.longest = MAX(use->connections.longest, length);
}

void time_uses_add_event(struct time_uses *uses, const struct event *event,
			 const struct model_process *process, const struct model_qp *qp)
{
	const struct process *whole = (const struct process *)process;
	struct time_use *use = process ? time_use_obtain(uses, process) : NULL;

	if (!process)
		take_host_event(uses, event);
	if (!use)
		return;
	if (!use->first)
		use->first = use->last = event->time;
	if (whole->devices.count)
		uses->model = whole->devices.items[0]->model;
	use->end = MAX(use->end, event->time);

	if (event_call(event))
		take_call(use, process, event, event_call(event), kind_of_call(event->type));
	else if (cm_call(event))
		take_call(use, process, event, cm_call(event), TIME_CONNECTING);
	else if (event->type == EV_CM_EVENT)
		take_cm_event(use, process, event);
	else if (event->type == EV_CPU_TIME)
		take_cpu_time(use, &event->as.cpu_time, event->time);
	else if (event->type == EV_CQ_PROGRESS)
		use->late.polled_cqs += event->as.cq_progress.empty_polls > 0;
	else if (event->type == EV_QP_PROGRESS && qp)
		time_waits_take_qp(use, qp_of(qp), &event->as.qp_progress);
	else if (event->type == EV_PROGRESS)
		time_waits_take_round(use, whole, event);
}
