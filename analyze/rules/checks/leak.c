// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * leak: objects pile up that the program has done with. A count alone does not show that, as a pool
 * or a job's connections pile up too. So each object is asked for a sign that it was given up, and
 * a caller leaks if most of its live objects have one. That is reported where it made a call fail,
 * or where the count was still rising in the last quarter of the run, as a cache's is not. The rise
 * must also be steady: in each quarter of a run that is long enough, or else in many steps with
 * work between them, which holds however brief or bursty the run is.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "analyze/rules/callers.h"
#include "analyze/rules/event_facts.h"
#include "analyze/rules/live_objects.h"
#include "analyze/rules/rule.h"

#define LEAST_BEHIND_FAILURE 4
#define LEAST_GROWTH 8
#define LEAST_STEPS 50
#define SHORTEST_RUN_NS (200 * (int64_t)NS_PER_MS)
/* A search looks at every live object, so only so many failures of a process get one. */
#define MAX_SEARCHES 16

enum sign {
	SIGN_NONE,
	SIGN_UNMAPPED,
	SIGN_USED_WHEN_NEW,
	SIGN_REPEATED,
	SIGN_UNUSED,
	SIGN_DISCONNECTED,
	SIGN_REPLACED,
	SIGNS
};

static const char *const nouns[LIVE_KINDS] = { "MR", "QP", "CQ", "AH" };

/* The live objects of one caller. */
struct pile {
	const struct maker *maker;
	uint64_t caller, live, bytes, used_once;
	uint64_t signs[SIGNS];
	uint64_t steps; /* those that were made after some work since the one before */
	int64_t oldest, oldest_late;
	uint64_t new_connections; /* sound QPs that were made meanwhile */
};

struct leak {
	enum live_kind kind;
	uint64_t count, bytes; /* of all callers that leak; 0 if there is no leak */
	uint64_t live, live_bytes;
	int64_t since; /* the making of the first */
	struct pile largest;
};

struct failures {
	unsigned int searches;
	struct leak behind[LIVE_KINDS]; /* by the kind that could not be made */
	int32_t ret[LIVE_KINDS];
};

static const struct failures no_failures;

struct search {
	const struct process *process;
	bool spread; /* the objects are known to have been made all through the run */
	struct map piles, contents, used_cqs;
	struct map newest_qps; /* by the process of their peer */
};

static bool is_disconnected(const struct qp *qp, int64_t by)
{
	return qp->state == IBV_QPS_ERR || (qp->failure_seen && qp_is_reliable(qp)) ||
	       (qp_is_reliable(qp) && qp->peer && qp->peer->pub.ended && qp->peer->pub.ended < by);
}

static bool is_unconnected(const struct qp *qp)
{
	return qp->state < IBV_QPS_RTR && qp_states_are_seen(qp);
}

static struct qp *newest_to_same_peer(const struct search *search, const struct qp *qp)
{
	return qp->peer ? map_get(&search->newest_qps, MAP_KEY(0, (uintptr_t)qp->peer->process)) :
			  NULL;
}

/* It has been idle since before another was made to the same process. */
static bool is_replaced(const struct search *search, const struct qp *qp)
{
	const struct qp *newest = newest_to_same_peer(search, qp);
	int64_t used = newest ? MAX(qp->last_success, qp->peer->last_success) : 0;

	return used && used < newest->pub.created && !queue_depth(&qp->sq) &&
	       !queue_depth(&qp->peer->sq) && !qp->process->losses.any.end &&
	       !qp->peer->process->losses.any.end;
}

static void survey_qps(struct search *search, int64_t by)
{
	array_for_each(&search->process->qps, slot) {
		struct qp *qp = *slot;

		if (qp->destroyed || is_unconnected(qp) || is_disconnected(qp, by))
			continue;
		map_put(&search->used_cqs, MAP_KEY(0, qp->pub.info.send_cq), qp);
		map_put(&search->used_cqs, MAP_KEY(0, qp->pub.info.recv_cq), qp);
		if (qp->peer && !qp->datagram)
			map_put(&search->newest_qps, MAP_KEY(0, (uintptr_t)qp->peer->process), qp);
		map_for_each(&search->piles, entry) {
			struct pile *pile = entry->value;

			pile->new_connections += qp->pub.created >= pile->maker->first_time;
		}
	}
}

static bool is_repeated(struct search *search, const struct live_object *object)
{
	struct map_key contents = live_detail_of(object)->contents;

	if (!contents.high && !contents.low)
		return false;
	return map_get(&search->contents, contents) ||
	       !map_put(&search->contents, contents, search);
}

static enum sign sign_of_mr(struct search *search, const struct live_object *mr,
			    const struct pile *pile)
{
	/* A program may have several requests under way, each with an MR of its own. */
	uint64_t youth = MAX(pile->live / 4, 1);
	const struct live_detail *use = live_detail_of(mr);

	if (mr->unmapped)
		return SIGN_UNMAPPED;
	if (use->receives || (use->uses && use->made_at_last_use > use->place + youth))
		return SIGN_NONE;
	if (use->uses)
		return SIGN_USED_WHEN_NEW;
	if (is_repeated(search, mr) && (search->spread || mr->amid_work))
		return SIGN_REPEATED;
	return mr->amid_work && process_records(search->process, EV_POST_SEND) ? SIGN_UNUSED :
										 SIGN_NONE;
}

static enum sign sign_of(struct search *search, const struct live_object *object,
			 const struct pile *pile)
{
	bool in_work = object->amid_work || (search->spread && object->late);
	const struct qp *qp;

	if (object->kind == LIVE_QP) {
		qp = qp_numbered(object->device, object->number);
		if (qp && is_disconnected(qp, object->maker->last_time))
			return SIGN_DISCONNECTED;
		if (qp && is_replaced(search, qp))
			return SIGN_REPLACED;
		return qp && in_work && is_unconnected(qp) ? SIGN_UNUSED : SIGN_NONE;
	}
	if (object->kind == LIVE_CQ)
		return in_work && !map_get(&search->used_cqs, MAP_KEY(0, object->number)) ?
			       SIGN_UNUSED :
			       SIGN_NONE;
	/* Each connection may have a few of its own, and be quiet for long. */
	if (pile->new_connections * 8 >= pile->live && !object->unmapped)
		return SIGN_NONE;
	if (object->kind == LIVE_MR)
		return sign_of_mr(search, object, pile);
	return is_repeated(search, object) && (search->spread || object->amid_work) ?
		       SIGN_REPEATED :
		       SIGN_NONE;
}

static struct pile *pile_of(struct search *search, const struct live_object *object,
			    enum live_kind kind)
{
	if (object->kind != kind || !object->maker)
		return NULL;
	return map_obtain(&search->piles, MAP_KEY(0, object->maker->caller), sizeof(struct pile));
}

/* `known` is 0 if there is none yet. */
static int64_t earlier(int64_t known, int64_t time)
{
	return known ? MIN(known, time) : time;
}

/* Where callers are not known, the set-up's objects are in the same pile. */
static int64_t pile_began(const struct pile *pile)
{
	return !pile->caller && pile->oldest_late ? pile->oldest_late : pile->oldest;
}

static struct leak find_leak(const struct process *process, enum live_kind kind, bool spread)
{
	const struct live_objects *all = live_objects_of(process);
	struct search search = { process, spread };
	struct leak leak = { kind, .live = all->history[kind].live };
	int64_t latest = 0;

	map_for_each(&all->objects, entry) {
		const struct live_object *object = entry->value;
		struct pile *pile = pile_of(&search, object, kind);

		leak.live_bytes += live_detail_of(object)->mr.length;
		if (!pile)
			continue;
		pile->maker = object->maker;
		pile->caller = object->maker->caller;
		pile->live++;
		pile->bytes += live_detail_of(object)->mr.length;
		pile->used_once += live_detail_of(object)->uses == 1;
		pile->steps += object->amid_work;
		pile->oldest = earlier(pile->oldest, object->time);
		if (object->late)
			pile->oldest_late = earlier(pile->oldest_late, object->time);
		latest = MAX(latest, object->time);
	}
	survey_qps(&search, latest);
	map_for_each(&all->objects, entry) {
		struct pile *pile = pile_of(&search, entry->value, kind);

		if (pile)
			pile->signs[sign_of(&search, entry->value, pile)]++;
	}
	map_for_each(&search.piles, entry) {
		const struct pile *pile = entry->value;

		if (pile->live < 2 || 3 * pile->signs[SIGN_NONE] > pile->live)
			continue;
		leak.count += pile->live;
		leak.bytes += pile->bytes;
		leak.since = earlier(leak.since, pile_began(pile));
		if (pile->live > leak.largest.live)
			leak.largest = *pile;
	}
	map_clear(&search.piles, free);
	map_clear(&search.contents, NULL);
	map_clear(&search.used_cqs, NULL);
	map_clear(&search.newest_qps, NULL);
	return leak;
}

/* LIVE_KINDS for a call that makes none of them. */
static enum live_kind kind_made_by(enum ev_type type)
{
	static const enum ev_type types[LIVE_KINDS] = { EV_REG_MR, EV_CREATE_QP, EV_CREATE_CQ,
							EV_CREATE_AH };
	enum live_kind kind = 0;

	while (kind < LIVE_KINDS && types[kind] != type)
		kind++;
	return kind;
}

static uint32_t device_limit(const struct device *device, enum live_kind kind)
{
	const struct ev_device *limits = &device->pub.limits;

	return (const uint32_t[]){ limits->max_mr, limits->max_qp, limits->max_cq,
				   limits->max_ah }[kind];
}

static bool is_near(uint64_t amount, uint64_t limit)
{
	return limit && amount >= limit - limit / 4;
}

/* The limit on locked memory that a failed call may have met, or 0. */
static uint64_t memlock_of(const struct event *event, const struct process *process)
{
	uint64_t limit =
		event->type == EV_REG_MR ? event->as.reg_mr.memlock_limit : process->memlock_limit;

	return limit == UINT64_MAX ? 0 : limit;
}

/* Now, since a program that fails may tidy up before it ends. */
static void on_make(const struct hook_args *on)
{
	enum live_kind kind = kind_made_by(on->event->type);
	const struct device *device = device_of_event(on->model, on->event);
	uint64_t live = live_objects_of(on->process)->history[kind].live;
	uint64_t asked = kind == LIVE_MR ? on->event->as.reg_mr.mr.length : 0;
	int32_t ret = event_call(on->event)->ret;
	struct failures *failures;
	struct leak leak;

	live_objects_take(on);
	if (!ret || (ret != ENOMEM && ret != ENOSPC && !is_near(live, device_limit(device, kind))))
		return;
	failures = note_write(on, on->process, &no_failures);
	if (!failures || failures->behind[kind].count || failures->searches++ >= MAX_SEARCHES)
		return;
	leak = find_leak(on->process, kind, false);
	if (leak.count < LEAST_BEHIND_FAILURE || asked > leak.bytes ||
	    (2 * leak.count < leak.live && (kind != LIVE_MR || 2 * leak.bytes < leak.live_bytes))) {
		/* Queues are locked in memory too. */
		leak = find_leak(on->process, LIVE_MR, false);
		if (kind == LIVE_MR || leak.count < LEAST_BEHIND_FAILURE ||
		    !is_near(leak.bytes, memlock_of(on->event, on->process)))
			return;
	}
	failures->behind[kind] = leak;
	failures->ret[kind] = ret;
}

static void tell_leak(struct diagnosis *d, const struct process *process, const struct leak *leak)
{
	static const char *const never[LIVE_KINDS] = { "deregistered", "destroyed", "destroyed",
						       "destroyed" };
	static const char *const unused[LIVE_KINDS] = { "named by no recorded request",
							"not connected", "used by no working QP" };
	static const char *const calls[LIVE_KINDS] = { "ibv_dereg_mr", "ibv_destroy_qp",
						       "ibv_destroy_cq", "ibv_destroy_ah" };
	const struct pile *pile = &leak->largest;
	const char *const meanings[SIGNS] = {
		[SIGN_UNMAPPED] = "left over memory that was unmapped",
		[SIGN_USED_WHEN_NEW] = "used only when new",
		[SIGN_REPEATED] = leak->kind == LIVE_MR ? "for memory that another of them covers" :
							  "for an address that another of them has",
		[SIGN_UNUSED] = unused[leak->kind],
		[SIGN_DISCONNECTED] = "in error or without a peer",
		[SIGN_REPLACED] = "idle since a newer one was made to the same process",
	};
	struct phrase count = phrase_count(pile->live, nouns[leak->kind]);
	enum sign sign = SIGN_UNMAPPED;

	for (enum sign other = sign; other < SIGNS; other++)
		sign = pile->signs[other] > pile->signs[sign] ? other : sign;
	if (pile->used_once == pile->live && !process->losses.any.end)
		finding_say(d, "It has %s, each used once and never deregistered.", count.text);
	else
		finding_say(d, "It has %s that were never %s, %" PRIu64 " of them %s.", count.text,
			    never[leak->kind], pile->signs[sign], meanings[sign]);
	say_caller(d, "They were made", process, pile->caller, 0);
	if (leak->count > pile->live)
		finding_say(d, "Other callers have left %" PRIu64 " more.",
			    leak->count - pile->live);
	if (leak->kind == LIVE_MR)
		finding_say(d, "Together they cover %s.", format_bytes(leak->bytes).text);
	if (control_is_lost(process))
		finding_doubt(d, "events are missing, so some of them may have been %s",
			      never[leak->kind]);
	if (leak->kind == LIVE_MR && sign == SIGN_UNUSED)
		finding_doubt(d, "they may be in use in a way that is not recorded");
	if (sign == SIGN_REPLACED)
		finding_doubt(d, "they may be kept for later use");
	finding_blame(d, process);
	finding_advise(d,
		       "Call %s() when each has served its purpose, or reuse them. A higher limit "
		       "only delays the failure.",
		       calls[leak->kind]);
	diagnosis_remember(d, &live_objects_of(process)->history[leak->kind]);
}

static bool explain(struct diagnosis *d, const struct incident *incident)
{
	const struct process *process = incident->device->process;
	const struct failures *failures = note_read(process, &no_failures);
	enum live_kind kind = kind_made_by(incident->event.type);
	const struct leak *leak = &failures->behind[kind % LIVE_KINDS];
	uint64_t memlock = memlock_of(&incident->event, process);
	uint32_t limit = device_limit(incident->device, leak->kind);

	/* A cache gets over it, by giving up what it holds. */
	if (kind == LIVE_KINDS || !leak->count || incident->recovered ||
	    event_call(&incident->event)->ret != failures->ret[kind])
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	tell_leak(d, process, leak);
	if (is_near(leak->live, limit))
		finding_say(d, "The device allows %s.",
			    phrase_count(limit, nouns[leak->kind]).text);
	else if (memlock)
		finding_say(d, "The memlock limit is %s.", format_bytes(memlock).text);
	if (!is_near(leak->live, limit) &&
	    !is_near(leak->live_bytes + leak->bytes / leak->count, memlock))
		finding_doubt(d, "the trace does not show which limit was reached");
	say_retries(d, incident);
	return true;
}

/* From the first request that succeeded to the last; failing that, all that was seen. */
static void find_run(const struct process *process, int64_t *begin, int64_t *end)
{
	*begin = INT64_MAX;
	*end = 0;
	array_for_each(&process->qps, qp) {
		int64_t first = (*qp)->first_success	    ?:
					(*qp)->last_success ? qp_connected_at(*qp) :
							      0;

		*begin = first ? MIN(*begin, first) : *begin;
		*end = MAX(*end, (*qp)->last_success);
	}
	if (*begin >= *end) {
		*begin = process->pub.first_time;
		*end = process->last_time;
	}
}

/* What came and went is left out here, as it is from the count at the end. */
static uint64_t count_older(const struct process *process, enum live_kind kind, int64_t time)
{
	uint64_t count = 0;

	map_for_each(&live_objects_of(process)->objects, entry) {
		const struct live_object *object = entry->value;

		count += object->kind == kind && object->time < time;
	}
	return count;
}

static void survey_growth(struct diagnosis *d, const struct process *process, enum live_kind kind)
{
	const struct live_history *history = &live_objects_of(process)->history[kind];
	int64_t begin, end, counts[5], growth;
	struct phrase maker;
	struct leak leak;
	bool steady;

	if (history->live < LEAST_GROWTH || diagnosis_recall(d, history))
		return;
	find_run(process, &begin, &end);
	if (loss_overlaps(&process->losses.control, begin + 1, end))
		return;
	for (int i = 0; i <= 4; i++)
		counts[i] = (int64_t)live_count_at(history,
						   begin + (end - begin) / 4 * i + (i == 4) * 4);
	growth = counts[4] - counts[0];
	if (growth < LEAST_GROWTH || 10 * (counts[4] - counts[3]) < growth)
		return;
	steady = end - begin >= SHORTEST_RUN_NS;
	for (int i = 0; i < 3; i++)
		steady &= 10 * (counts[i + 1] - counts[i]) >= growth;
	if (!steady && growth < LEAST_STEPS)
		return;
	leak = find_leak(process, kind, true);
	if (2 * leak.count < (uint64_t)growth || (!steady && leak.largest.steps < LEAST_STEPS))
		return;
	maker = phrase_caller_briefly(process, leak.largest.caller);
	if (maker.text[0])
		maker = phrase(", %" PRIu64 " from %s", leak.largest.live, maker.text);
	finding_of_host(d, SEVERITY_WARNING, process->host, process, begin,
			"live %ss %" PRIu64 " → %" PRIu64 "%s", nouns[kind],
			count_older(process, kind, leak.since), history->live, maker.text);
	finding_lasts(d, end - begin);
	finding_say(d, "Their number grew during %s, and did not level off.",
		    phrase_span(end - begin).text);
	tell_leak(d, process, &leak);
	if (2 * leak.largest.signs[SIGN_USED_WHEN_NEW] > leak.largest.live)
		finding_doubt(d, "a cache that is still filling looks the same");
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->processes, process)
		for (enum live_kind kind = 0; kind < LIVE_KINDS; kind++)
			survey_growth(d, *process, kind);
}

CARRY_RESTS_ON(SIGNS, 7);

static void carry_leak(struct carrier *carrier, struct leak *leak)
{
	leak->kind = carry_at_most(carrier, leak->kind, LIVE_KINDS - 1);
	CARRY(carrier, leak->count);
	CARRY(carrier, leak->bytes);
	CARRY(carrier, leak->live);
	CARRY(carrier, leak->live_bytes);
	CARRY(carrier, leak->largest.caller);
	CARRY(carrier, leak->largest.live);
	CARRY(carrier, leak->largest.bytes);
	CARRY(carrier, leak->largest.used_once);
	for (enum sign sign = 0; sign < SIGNS; sign++)
		CARRY(carrier, leak->largest.signs[sign]);
}

static void carry(struct carrier *carrier, const struct process *process)
{
	struct failures *failures;

	live_objects_carry(carrier, process);
	failures = carry_note(carrier, process, &no_failures);
	for (enum live_kind kind = 0; failures && kind < LIVE_KINDS; kind++) {
		struct leak leak = failures->behind[kind];
		int32_t ret = failures->ret[kind];

		carry_leak(carrier, &leak);
		CARRY(carrier, ret);
		/* That a QP's peer has gone shows only where the digests are joined. */
		if (leak.count || kind == LIVE_MR || kind == LIVE_AH) {
			failures->behind[kind] = leak;
			failures->ret[kind] = ret;
		}
	}
}

const struct rule leak_rule = {
	.name = "leak",
	.hooks = { [ON_EVENT + EV_REG_MR] = on_make,
		   [ON_EVENT + EV_CREATE_QP] = on_make,
		   [ON_EVENT + EV_CREATE_CQ] = on_make,
		   [ON_EVENT + EV_CREATE_AH] = on_make,
		   [ON_EVENT + EV_STATE_MR] = live_objects_take,
		   [ON_EVENT + EV_STATE_QP] = live_objects_take,
		   [ON_EVENT + EV_STATE_CQ] = live_objects_take,
		   [ON_EVENT + EV_STATE_AH] = live_objects_take,
		   [ON_EVENT + EV_DEREG_MR] = live_objects_take,
		   [ON_EVENT + EV_DESTROY_QP] = live_objects_take,
		   [ON_EVENT + EV_DESTROY_CQ] = live_objects_take,
		   [ON_EVENT + EV_DESTROY_AH] = live_objects_take,
		   [ON_EVENT + EV_MR_UNMAPPED] = live_objects_take,
		   [ON_EVENT + EV_CLOSE_DEVICE] = live_objects_take },
	.carry = carry,
	.explain = explain,
	.survey = survey,
};
