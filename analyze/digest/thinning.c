// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The model here has every event, and the report's will have only those that are written. A queue
 * that an omitted event has moved is in debt. The debt is settled by a checkpoint before the
 * queue's next kept event, or right after its last event of all, which is as early as a peer's
 * failure can be judged by it.
 */
#include "analyze/digest/thinning.h"

#include <sys/param.h>

#include "analyze/model/checkpoints.h"

/* A checkpoint lists so many receives, and sends that have ended: for all QPs, and for any one. */
#define LISTED_RECEIVES 32
#define MOST_RECEIVES 8U
#define LISTED_MESSAGES 64
#define MOST_MESSAGES 32U
/* Later gaps are joined, if no event is written between them. */
#define EXACT_GAPS 256

struct queue_debt {
	bool stale; /* the report's model has been told so */
	bool owed;
	bool sample_owed;
	uint64_t listed; /* the ids of the unlisted receives lie above this, up to `latest` */
	uint64_t latest;
	struct fifo sent; /* of struct model_request: the latest messages that ended unseen */
};

static void *allocated(struct thinning *t, void *memory)
{
	t->failed |= !memory;
	return memory;
}

static void flush_gaps(struct thinning *t)
{
	array_for_each(&t->held_gaps, gap)
		t->failed |= event_writer_add_gap(t->writer, gap) != 0;
	t->held_gaps.count = 0;
}

static void put_event(struct thinning *t, const struct event *event)
{
	flush_gaps(t);
	t->failed |= event_writer_add_event(t->writer, event) != 0;
}

#define PUT(t, device, constant, ...)                                       \
	put_event(t, &(struct event){ (t)->time,                            \
				      (t)->sources.items[(device)->source], \
				      constant,                             \
				      { __VA_ARGS__ } })

static struct queue_debt *debt_of_qp(struct thinning *t, const struct qp *qp)
{
	struct queue_debt **slot = array_reach(&t->qps, qp->pub.index);

	if (slot && !*slot)
		*slot = calloc(1, sizeof(**slot));
	return allocated(t, slot ? *slot : NULL);
}

static struct queue_debt *debt_of_shared(struct thinning *t, const struct shared_queue *shared)
{
	return allocated(t,
			 map_obtain(&t->shared_queues, MAP_KEY((uintptr_t)shared, shared->number),
				    sizeof(struct queue_debt)));
}

static uint32_t share_of(const struct thinning *t, const struct process *process, uint32_t all,
			 uint32_t most)
{
	return MIN(all / MAX(plan_of(t->plan, process)->qps, 1), most);
}

static uint64_t address_of_ah(const struct device *device, uint32_t number)
{
	if (number)
		map_for_each(&device->ahs, entry)
			if (((const struct ah *)entry->value)->number == number)
				return entry->key.low;
	return 0;
}

/* One of `qp` and `shared` is NULL. */
static struct ev_held_request held(const struct thinning *t, const struct qp *qp,
				   const struct shared_queue *shared,
				   const struct model_request *request, enum ev_held_place place)
{
	struct ev_held_request e = checkpoint_of_request(request, t->time);

	e.place = place;
	if (shared) {
		e.queue = shared->queue.kind;
		*(e.queue == EV_QUEUE_SRQ ? &e.srq : &e.wq) = shared->number;
	} else {
		e.queue = request->opcode == EV_NO_OPCODE ? EV_QUEUE_RECV : EV_QUEUE_SEND;
		e.wr.qp_num = qp->pub.qp_num;
		e.wr.ah = address_of_ah(qp->device, request->destination.ah);
	}
	return e;
}

static void put_requests(struct thinning *t, const struct subjects *of, const struct fifo *fifo,
			 uint32_t count, enum ev_held_place place)
{
	for (uint32_t i = 0; i < count; i++)
		PUT(t, of->device, EV_HELD_REQUEST,
		    .held_request = held(t, of->qp, of->shared, request_at(fifo, i), place));
}

/* Returns how many of the oldest are to be listed. */
static uint32_t choose_receives(const struct thinning *t, struct queue_debt *debt,
				const struct queue *queue, uint32_t most)
{
	uint32_t count = queue_overtaken(queue)->count ? 0 : MIN(queue->requests.count, most);

	debt->listed = count ? request_at(&queue->requests, count - 1)->id : 0;
	debt->latest = t->model->requests;
	debt->stale = debt->owed = false;
	return count;
}

static void settle_shared(struct thinning *t, struct device *device, struct shared_queue *shared)
{
	struct queue_debt *debt = shared ? debt_of_shared(t, shared) : NULL;
	struct ev_srq_checkpoint e;
	uint32_t listed;

	if (!debt || !debt->owed)
		return;
	e = checkpoint_of_shared(shared, t->time);
	listed = choose_receives(t, debt, &shared->queue, MOST_RECEIVES);
	e.queue.unlisted = queue_depth(&shared->queue) - listed;
	PUT(t, device, EV_SRQ_CHECKPOINT, .srq_checkpoint = e);
	put_requests(t, &(struct subjects){ .device = device, .shared = shared },
		     &shared->queue.requests, listed, EV_HELD_QUEUED);
}

static void settle_qp(struct thinning *t, struct qp *qp, bool with_cq)
{
	struct map_key cq = MAP_KEY((uintptr_t)qp->send_cq, 0);
	const struct subjects of = { qp->process, qp->device, qp };
	struct queue_debt *debt = debt_of_qp(t, qp);
	struct ev_qp_checkpoint e;
	uint32_t listed;

	if (!debt || !(debt->owed || (with_cq && map_get(&t->stale_cqs, cq))))
		return;
	map_remove(&t->stale_cqs, cq);
	if (debt->sample_owed)
		PUT(t, qp->device, EV_QP_SAMPLE, .qp_sample = *qp->pub.sample);
	debt->sample_owed = false;
	e = checkpoint_of_qp(qp, t->time);
	listed = choose_receives(t, debt, &qp->rq,
				 share_of(t, qp->process, LISTED_RECEIVES, MOST_RECEIVES));
	e.rq.unlisted = queue_depth(&qp->rq) - listed;
	PUT(t, qp->device, EV_QP_CHECKPOINT, .qp_checkpoint = e);
	put_requests(t, &of, &debt->sent, debt->sent.count, EV_HELD_SENT);
	debt->sent.count = 0;
	put_requests(t, &of, queue_overtaken(&qp->sq), queue_overtaken(&qp->sq)->count,
		     EV_HELD_OVERTAKEN);
	put_requests(t, &of, &qp->sq.requests, qp->sq.requests.count, EV_HELD_QUEUED);
	put_requests(t, &of, &qp->rq.requests, listed, EV_HELD_QUEUED);
}

static void settle_before(struct thinning *t, const struct subjects *of, const struct event *event)
{
	bool any_qp = event->type == EV_PROCESS_EXIT || event->type == EV_PROCESS_END ||
		      (event->type == EV_COMPLETION && event->as.completion.qp_num == EV_UNKNOWN);

	if (of->qp) {
		settle_qp(t, of->qp, event->type == EV_POST_SEND || event->type == EV_COMPLETION);
		settle_shared(t, of->device, of->qp->srq);
	} else if (any_qp) {
		array_for_each(&of->process->qps, qp) {
			settle_qp(t, *qp, false);
			settle_shared(t, (*qp)->device, (*qp)->srq);
		}
	}
	settle_shared(t, of->device, of->shared);
}

/* `unseen`: the report's model has missed something, so its queue is stale meanwhile. */
static void incur_debts(struct thinning *t, const struct subjects *of, const struct event *event,
			bool unseen)
{
	struct queue_debt *debt = of->qp ? debt_of_qp(t, of->qp) : NULL;

	if (debt) {
		if (unseen && !debt->stale)
			PUT(t, of->device, EV_OMISSION, .omission = { of->qp->pub.qp_num });
		debt->stale |= unseen;
		debt->owed = true;
		debt->sample_owed |= event->type == EV_QP_SAMPLE;
		if (of->qp->send_cq && event->type != EV_POST_RECV)
			t->failed |=
				!map_put(&t->stale_cqs, MAP_KEY((uintptr_t)of->qp->send_cq, 0), t);
	}
	debt = of->shared ? debt_of_shared(t, of->shared) : NULL;
	if (debt) {
		struct ev_omission e = {};

		*(of->shared->queue.kind == EV_QUEUE_SRQ ? &e.srq : &e.wq) = of->shared->number;
		if (unseen && !debt->stale)
			PUT(t, of->device, EV_OMISSION, .omission = e);
		debt->stale |= unseen;
		debt->owed = true;
	}
}

static void remember_message(struct thinning *t, const struct qp *qp,
			     const struct model_request *send)
{
	struct queue_debt *debt = debt_of_qp(t, qp);
	struct model_request *slot;

	if (!debt)
		return;
	while (debt->sent.count >= MAX(share_of(t, qp->process, LISTED_MESSAGES, MOST_MESSAGES), 1))
		fifo_pop(&debt->sent, sizeof(*slot));
	slot = allocated(t, fifo_push(&debt->sent, sizeof(*slot)));
	if (slot)
		*slot = (struct model_request){ .posted = send->posted,
						.wr_id = send->wr_id,
						.length = send->length,
						.opcode = send->opcode,
						.message = send->message };
}

/* A kept completion needs its receive, which the last checkpoint may only have counted. */
static void list_receive(struct thinning *t, const struct model_retired *retired)
{
	const struct qp *qp = qp_of(retired->qp);
	const struct shared_queue *shared = retired->queue == EV_QUEUE_RECV ? NULL :
					    qp				    ? qp->srq :
									      t->shared;
	const struct queue_debt *debt = shared ? debt_of_shared(t, shared) :
					qp     ? debt_of_qp(t, qp) :
						 NULL;
	struct ev_held_request *due;

	if (!debt || retired->request->id <= debt->listed || retired->request->id > debt->latest)
		return;
	due = allocated(t, array_add(&t->due));
	if (due)
		*due = held(t, shared ? NULL : qp, shared, retired->request, EV_HELD_DUE);
}

void thinning_add_retired(struct thinning *t, const struct model_retired *retired)
{
	const struct qp *qp = qp_of(retired->qp);
	const struct model_request *request = retired->request;

	t->retired_from = qp;
	if (retired->queue != EV_QUEUE_SEND) {
		if (t->completing)
			list_receive(t, retired);
	} else if (!t->keeping && retired->outcome <= MODEL_IMPLIED && request->id &&
		   opcode_needs_receive(request->opcode) && qp_is_reliable(qp)) {
		remember_message(t, qp, request);
	}
}

static bool know_source(struct thinning *t, const struct event_source *source)
{
	const struct event_source **slot = allocated(t, array_reach(&t->sources, source->index));

	if (slot)
		*slot = source;
	return slot;
}

/* A state_process may begin another process with the same PID, so that comes first. */
static void put_kept(struct thinning *t, const struct subjects *of, const struct event *event)
{
	const struct process_plan *plan = plan_of(t->plan, of->process);
	bool opens = of->device && plan && plan->thinned && !of->process->thinned;

	if (opens && event->type != EV_STATE_PROCESS)
		PUT(t, of->device, EV_OMISSION, .omission = {});
	while (of->device && t->due.count)
		PUT(t, of->device, EV_HELD_REQUEST, .held_request = t->due.items[--t->due.count]);
	put_event(t, event);
	if (opens && event->type == EV_STATE_PROCESS)
		PUT(t, of->device, EV_OMISSION, .omission = {});
	if (opens)
		of->process->thinned = true;
}

static void put_port_sample(struct thinning *t, const struct event *event)
{
	struct event joined = { event->time, event->source, event->type,
				.as.port_counter = event->as.port_counter };

	if (port_samples_join(&t->plan->ports, &joined))
		put_event(t, &joined);
}

static void follow_queues(struct thinning *t, struct subjects *of, const struct event *event)
{
	if (!of->qp && t->retired_from) {
		of->qp = (struct qp *)t->retired_from;
		of->shared = event->as.completion.opcode & IBV_WC_RECV ? of->qp->srq : NULL;
	}
	/* What a refused post takes back may not have been listed. */
	if (!t->keeping || (event->type == EV_POST_FAILED && event->as.post_failed.retracted &&
			    event->as.post_failed.queue != EV_QUEUE_SEND))
		incur_debts(t, of, event, !t->keeping);
	if (of->qp && of->qp->pub.index < t->plan->qp_ends.count &&
	    t->plan->qp_ends.items[of->qp->pub.index] == t->serial)
		settle_qp(t, of->qp, false);
	if (t->keeping)
		settle_shared(t, of->device, of->shared);
}

bool thinning_add_event(struct thinning *t, const struct event *event)
{
	struct subjects of = subjects_of(t->model, event);

	t->time = event->time;
	t->keeping = plan_keeps(t->plan, of.process, event, ++t->serial);
	t->completing = t->keeping && event->type == EV_COMPLETION;
	t->shared = of.shared;
	t->retired_from = NULL;
	if (!know_source(t, event->source))
		return false;
	if (t->keeping && of.process && of.process->thinned)
		settle_before(t, &of, event);
	t->failed |= model_add_event(t->model, event) != 0;
	t->completing = false;
	of = subjects_of(t->model, event);
	if (event->type == EV_PORT_COUNTER)
		put_port_sample(t, event);
	else if (t->keeping)
		put_kept(t, &of, event);
	if (of.process && of.process->thinned && event_moves_queues(event))
		follow_queues(t, &of, event);
	return !t->failed;
}

static bool is_like(const struct event_gap *one, const struct event_gap *other)
{
	return one->host_index == other->host_index && one->pid == other->pid &&
	       one->pid_ns == other->pid_ns && one->data_only == other->data_only;
}

static void hold_gap(struct thinning *t, const struct event_gap *gap)
{
	struct event_gap *added;

	array_for_each(&t->held_gaps, earlier) {
		if (!is_like(earlier, gap))
			continue;
		earlier->begin = MIN(earlier->begin, gap->begin);
		earlier->end = MAX(earlier->end, gap->end);
		earlier->count += gap->count;
		earlier->lower_bound |= gap->lower_bound;
		return;
	}
	added = allocated(t, array_add(&t->held_gaps));
	if (added)
		*added = *gap;
}

bool thinning_add_gap(struct thinning *t, const struct event_gap *gap)
{
	if (++t->gaps > EXACT_GAPS && gap->cause == GAP_DISCARDED && !gap->open_ended) {
		hold_gap(t, gap);
	} else {
		flush_gaps(t);
		t->failed |= event_writer_add_gap(t->writer, gap) != 0;
	}
	return !model_add_gap(t->model, gap) && !t->failed;
}

bool thinning_finish(struct thinning *t)
{
	flush_gaps(t);
	return !t->failed;
}

void thinning_clear(struct thinning *t)
{
	array_for_each(&t->qps, debt) {
		if (*debt)
			fifo_clear(&(*debt)->sent);
		free(*debt);
	}
	free(t->qps.items);
	free(t->sources.items);
	free(t->due.items);
	free(t->held_gaps.items);
	map_clear(&t->shared_queues, free);
	map_clear(&t->stale_cqs, NULL);
}
