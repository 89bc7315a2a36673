// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The monitor looks at the counts every PROGRESS_LOOK_NS. A look that finds news writes a round at
 * once: traffic has moved, polling has begun or ceased, or a CQ's arming or sleepers have changed.
 * Otherwise rounds come ever more rarely, so that a hung job does not overwrite the ring that shows
 * how it came to hang.
 *
 * An object is written only if it has changed, and a round takes about ROUND_OBJECTS at most. The
 * rest wait their turn, which loses nothing since counts are running totals.
 */
#include "trace/core/progress.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "trace/core/sampling.h"
#include "trace/core/sleepers.h"
#include "util/clock.h"
#include "util/cpu_time.h"

#define ROUND_OBJECTS 256U
#define LONGEST_INTERVAL (2 * NS_PER_S)
#define REPEAT_AFTER NS_PER_S
#define REPEAT_GAP (60 * NS_PER_S)
#define REPEAT_NS_PER_OBJECT (20 * NS_PER_MS)
/* For each dump. A query may be a command to the adapter, and the core's lock is held meanwhile. */
#define QUERIED_QPS 256U

static const enum object_kind counted_kinds[] = { OBJECT_CQ, OBJECT_SRQ, OBJECT_QP };

/* Rises whenever counting is interrupted. */
static uint32_t epoch = 1;

static struct process_progress {
	struct ev_progress totals;
	struct ev_qp_progress elsewhere;
	uint64_t now, began_at, moved_at, polled_at, due_at, repeated_at;
	bool polling, news;
	uint32_t unwritten, rounds, repeated, measured_epoch;
} process;

void progress_interrupt(void)
{
	epoch++;
	process.began_at = 0;
}

static struct object_progress *progress_of(struct tracked_object *object)
{
	if (object->kind == OBJECT_QP)
		return &((struct tracked_qp *)object)->progress.common;
	if (object->kind == OBJECT_SRQ)
		return &((struct tracked_resource *)object)->srq_progress.common;
	return object->kind == OBJECT_CQ ?
		       &((struct tracked_resource *)object)->cq_progress.common :
		       NULL;
}

/* It opens files, so the monitor must not call it. */
static void write_cpu_time(const struct sink *sink)
{
	struct cpu_time time;
	int saved = errno;

	if (cpu_time_read(0, &time))
		sink->emit(EV_CPU_TIME, "",
			   &(struct ev_cpu_time){ time.running_ns, time.queued_ns, time.ended_ns },
			   0, NULL);
	errno = saved;
}

void progress_add(struct tracked_object *object)
{
	struct object_progress *progress = progress_of(object);

	if (progress && device_wants(object->device) & WANT_DATA_PATH)
		progress->epoch = epoch;
	if (process.measured_epoch != epoch && device_wants(object->device) & WANT_PROGRESS &&
	    object->kind != OBJECT_CONTEXT) {
		process.measured_epoch = epoch;
		write_cpu_time(device_sink(object->device));
	}
}

static void note_traffic(uint64_t completions)
{
	process.totals.completions += completions;
	process.news = true;
	process.moved_at = 0;
}

/* Completions are read first, so that none is seen without its post. Returns whether any moved. */
static bool read_queue(struct queue_counts *counts, bool signals_all, struct ev_qp_progress *seen)
{
	const struct ev_qp_progress old = *seen;
	uint64_t completions;

	seen->errors = counts->errors;
	seen->send_completions = counts->completions[0];
	seen->recv_completions = counts->completions[1];
	seen->recvs = counts->recvs;
	seen->sends = seen->signaled = seen->one_sided = 0;
	for (unsigned int kind = 0; kind < SEND_KINDS; kind++) {
		uint64_t sends = counts->sends[kind];

		seen->sends += sends;
		seen->signaled += signals_all || kind & SEND_SIGNALED ? sends : 0;
		seen->one_sided += kind & SEND_TWO_SIDED ? 0 : sends;
	}
	completions = seen->errors + seen->send_completions + seen->recv_completions - old.errors -
		      old.send_completions - old.recv_completions;
	if (!completions && seen->sends == old.sends && seen->recvs == old.recvs)
		return false;
	process.totals.sends += seen->sends - old.sends;
	process.totals.recvs += seen->recvs - old.recvs;
	note_traffic(completions);
	return true;
}

/* `id` is 0 where the QP's type has no such CQ, and the pointer may then hold anything. */
static bool has_unassigned(uint32_t id, const struct ibv_cq *verbs)
{
	const struct tracked_resource *cq = id ? registry_find(verbs, OBJECT_CQ) : NULL;

	/* A QP that is being destroyed is read without its CQ. */
	return cq && (cq->cq_progress.seen.unassigned ||
		      SLOT_READ(COUNT_SLOT(counts_polls, (uintptr_t)verbs)->unassigned) !=
			      cq->cq_progress.unassigned_before);
}

static bool read_qp(struct tracked_qp *qp)
{
	struct ev_qp_progress *seen = &qp->progress.seen;
	const struct ibv_qp *verbs = qp->object.verbs;
	bool was_from_start = seen->from_start;

	if (qp->progress.common.epoch && (has_unassigned(qp->state.qp.send_cq, verbs->send_cq) ||
					  has_unassigned(qp->state.qp.recv_cq, verbs->recv_cq)))
		qp->progress.common.epoch = 0;
	seen->qp = qp->object.id;
	seen->qp_num = qp->state.qp.qp_num;
	seen->sq_psn = seen->rq_psn = EV_UNKNOWN;
	seen->from_start = qp->progress.common.epoch == epoch;
	if (!read_queue(&qp->counts, qp->state.qp.sq_sig_all, seen))
		return was_from_start && !seen->from_start && qp->progress.common.written;
	seen->still_ns = 0;
	qp->progress.moved_at = process.now;
	return true;
}

static bool read_srq(struct srq_progress *srq)
{
	struct ev_qp_progress seen = { .recvs = srq->recvs };
	bool moved = read_queue(&srq->counts, false, &seen);

	srq->recvs = seen.recvs;
	return moved;
}

static bool read_cq(struct cq_progress *cq, const void *verbs)
{
	const struct poll_slot *slot = COUNT_SLOT(counts_polls, (uintptr_t)verbs);
	const struct ev_cq_progress old = cq->seen;
	struct ev_cq_progress *seen = &cq->seen;
	uint32_t unassigned = SLOT_READ(slot->unassigned) - cq->unassigned_before;
	bool waits_otherwise;

	cq->unassigned_before += unassigned;
	seen->unassigned += unassigned;
	if (unassigned)
		note_traffic(unassigned);
	seen->empty_polls = SLOT_READ(slot->empty_polls) - cq->polls_before;
	seen->shared |= slot->users > 1;
	seen->armed = cq->armed;
	seen->sleepers = sleepers_on(cq->channel_fd, &seen->asleep_ns);
	waits_otherwise = seen->armed != old.armed || seen->sleepers != old.sleepers ||
			  seen->asleep_ns < old.asleep_ns;
	process.news |= waits_otherwise;
	process.totals.armed += seen->armed;
	if (seen->empty_polls == old.empty_polls)
		return waits_otherwise || unassigned;
	process.totals.empty_polls += seen->empty_polls - old.empty_polls;
	process.polled_at = 0;
	return true;
}

void progress_read(struct tracked_object *object)
{
	struct tracked_resource *resource = (struct tracked_resource *)object;
	struct object_progress *progress = progress_of(object);

	if (!progress || !(object->device->provider->wants & WANT_PROGRESS))
		return;
	if (object->kind == OBJECT_QP ? read_qp((struct tracked_qp *)object) :
	    object->kind == OBJECT_CQ ? read_cq(&resource->cq_progress, object->verbs) :
					read_srq(&resource->srq_progress))
		progress->unwritten = true;
	process.unwritten += progress->unwritten;
}

static void visit_objects(void (*visit)(struct tracked_object *object, void *data), void *data)
{
	registry_for_each(entry, &registry_contexts) {
		struct tracked_context *context = (struct tracked_context *)entry;

		if (!context_is_live(context) || !(entry->device->provider->wants & WANT_PROGRESS))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(counted_kinds); i++)
			registry_for_each(object, &context->members[counted_kinds[i]])
				if (!object->dying)
					visit(object, data);
	}
}

static void read_object(struct tracked_object *object, void *unused)
{
	progress_read(object);
}

/* Reading sets `moved_at` and `polled_at` to 0, also between looks, as an object is destroyed. */
static void read_all(void)
{
	bool polling;

	process.now = clock_now_ns();
	if (!process.began_at) {
		process.began_at = process.moved_at = process.polled_at = process.now;
		process.news = true;
	}
	process.unwritten = process.totals.armed = 0;
	process.totals.sleepers = sleepers_look(process.now);
	process.totals.sampled = sampling_qp_count();
	visit_objects(read_object, NULL);
	read_queue(&counts_elsewhere, false, &process.elsewhere);
	polling = !process.polled_at;
	process.news |= polling != process.polling;
	process.polling = polling;
	process.moved_at = process.moved_at ?: process.now;
	process.polled_at = process.polled_at ?: process.now;
}

struct round {
	const struct sink *dumping;
	uint32_t turns; /* an object's turn comes once in so many rounds */
	uint32_t queries;
};

/* Only where the query is known to change nothing, and to give the numbers as they are now. */
static bool query_psns(const struct tracked_qp *qp, struct ev_qp_progress *event)
{
	const char *provider = qp->object.device->provider->name;
	uint8_t type = qp->state.qp.qp_type, state = qp->state.attr.qp_state;
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr = {};

	if ((type != IBV_QPT_RC && type != IBV_QPT_UC) || direct_of(&qp->object) ||
	    (state != IBV_QPS_RTR && state != IBV_QPS_RTS) ||
	    (strcmp(provider, "mlx5") != 0 && strcmp(provider, "rxe") != 0) ||
	    qp->object.context->real.query_qp(qp->object.verbs, &attr,
					      IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &init))
		return false;
	event->sq_psn = attr.sq_psn;
	event->rq_psn = attr.rq_psn;
	return true;
}

/* Fills in an object's event, and returns its type, or EV_TYPES if it has nothing to tell. */
static enum ev_type describe(struct tracked_object *object, struct round *round, bool full,
			     union ev_any *event)
{
	const struct tracked_resource *resource = (struct tracked_resource *)object;
	const struct tracked_qp *qp = (struct tracked_qp *)object;
	const struct object_progress *progress = progress_of(object);
	bool from_start = progress->epoch == epoch,
	     tells = progress->unwritten || progress->written;

	if (object->kind == OBJECT_CQ) {
		event->cq_progress = resource->cq_progress.seen;
		event->cq_progress.cq = object->id;
		event->cq_progress.from_start = from_start;
		return tells ? EV_CQ_PROGRESS : EV_TYPES;
	}
	if (object->kind == OBJECT_SRQ) {
		event->srq_progress = (struct ev_srq_progress){ resource->srq_progress.recvs,
								object->id, from_start };
		return tells ? EV_SRQ_PROGRESS : EV_TYPES;
	}
	event->qp_progress = qp->progress.seen;
	event->qp_progress.still_ns = process.now - MAX(qp->progress.moved_at, process.began_at);
	if (full && !from_start && round->queries < QUERIED_QPS &&
	    query_psns(qp, &event->qp_progress)) {
		round->queries++;
		tells = true;
	}
	return tells ? EV_QP_PROGRESS : EV_TYPES;
}

static void write_object(struct tracked_object *object, void *data)
{
	const struct sink *sink = device_sink(object->device);
	struct object_progress *progress = progress_of(object);
	struct round *round = data;
	bool full = sink == round->dumping;
	union ev_any event;
	enum ev_type type;

	if (!full && (!progress->unwritten || (object->id + process.rounds) % round->turns))
		return;
	type = describe(object, round, full, &event);
	if (type == EV_TYPES)
		return;
	sampling_write(object);
	sink->emit(type, object->device->name, &event, 0, NULL);
	process.unwritten -= progress->unwritten;
	progress->written |= progress->unwritten;
	progress->unwritten = false;
}

static void write_round(struct round round)
{
	struct ev_progress event = process.totals;
	uint64_t interval;

	visit_objects(write_object, &round);
	event.counted_ns = process.now - process.began_at;
	event.still_ns = process.now - process.moved_at;
	event.unpolled_ns = process.now - process.polled_at;
	event.behind = process.unwritten;
	interval = MIN(event.still_ns / 4, LONGEST_INTERVAL);
	interval = MAX(interval / PROGRESS_LOOK_NS, 1) * PROGRESS_LOOK_NS;
	event.next_ms = interval / NS_PER_MS;
	for (struct provider *provider = providers; provider; provider = provider->next) {
		if (!(provider->wants & WANT_PROGRESS) || provider_shares_sink(provider))
			continue;
		event.full = provider->sink == round.dumping;
		provider->sink->emit(EV_PROGRESS, "", &event, 0, NULL);
	}
	process.due_at = process.now + interval - PROGRESS_LOOK_NS / 2;
	process.news = process.unwritten;
	process.rounds++;
}

static void repeat_object(struct tracked_object *object, void *unused)
{
	struct object_progress *progress = progress_of(object);

	process.repeated += progress->written;
	process.unwritten += progress->written && !progress->unwritten;
	progress->unwritten |= progress->written;
}

/* A hung job that is killed makes no dump, and a ring may have lost its objects' latest counts. */
static void repeat_when_still(void)
{
	uint64_t gap = process.repeated * REPEAT_NS_PER_OBJECT +
		       (process.repeated_at > process.moved_at ? REPEAT_GAP : 0);

	if (process.now < process.moved_at + REPEAT_AFTER ||
	    process.now < process.repeated_at + gap)
		return;
	process.repeated_at = process.now;
	process.repeated = 0;
	process.news = true;
	visit_objects(repeat_object, NULL);
}

void progress_look(void)
{
	read_all();
	repeat_when_still();
	if (process.news || process.now >= process.due_at)
		write_round((struct round){ .turns = process.unwritten / ROUND_OBJECTS + 1 });
}

void progress_write(const struct sink *dumping)
{
	const struct provider *wanting = providers;

	while (wanting && !(wanting->wants & WANT_PROGRESS))
		wanting = wanting->next;
	if (!wanting)
		return;
	sampling_look_thoroughly();
	read_all();
	write_round((struct round){ .dumping = dumping, .turns = 1 });
	if (!dumping)
		write_cpu_time(wanting->sink);
}
