// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A digest leaves out most requests. Where it begins to, an `omission` makes the queue stale, and
 * nothing is then concluded from it about a peer's requests. Before the next request that it keeps,
 * and after the last that it leaves out, a checkpoint gives the state that they led to. The
 * requests that are outstanding follow it. Receives are mostly just counted, as a job may have
 * millions.
 *
 * Each copy_*() works in both directions, so that a member cannot be saved and then not restored.
 */
#include "analyze/model/checkpoints.h"

#include <sys/param.h>

#include "analyze/model/messages.h"

struct copying {
	bool saving;
	int64_t now;
	double drift; /* for which `now` has been corrected, and ages have not */
};

static struct copying restoring(const struct device *device, const struct event *event)
{
	return (struct copying){ false, event->time, device->process->host->pub.clock_drift };
}

#define COPY(how, field, member) \
	((how).saving ? (void)((field) = (member)) : (void)((member) = (field)))

static void copy_time(struct copying how, uint64_t *age, int64_t *time)
{
	if (how.saving)
		*age = *time ? (uint64_t)how.now - (uint64_t)MIN(*time, how.now) + 1 : 0;
	else if (!*age)
		*time = 0;
	else if (how.now <= 0 || *age > (uint64_t)how.now)
		*time = 1;
	else
		*time = MAX(how.now - (int64_t)*age + 1 - (int64_t)(how.drift * (double)*age), 1);
}

static void copy_queue(struct copying how, struct ev_queue_state *e, struct queue *queue)
{
	copy_time(how, &e->anchored_age, &queue->anchored);
	copy_time(how, &e->counted_age, &queue->counted_from);
	copy_time(how, &e->completion_age, &queue->last_completion);
	copy_time(how, &e->refill_age, &queue->refilled);
	COPY(how, e->last_wr_id, queue->last_wr_id);
	if (how.saving)
		return;
	queue_free(queue);
	queue->unlisted = MIN(e->unlisted, MOST_UNLISTED);
	queue->stale = false;
}

static void copy_counts(struct copying how, struct ev_queue_counts *e, struct model_counts *counts)
{
	COPY(how, e->posted, counts->posted);
	COPY(how, e->completed, counts->completed);
	COPY(how, e->errors, counts->errors);
	COPY(how, e->flushed, counts->flushed);
	COPY(how, e->bytes, counts->bytes);
	COPY(how, e->depth, counts->depth);
	COPY(how, e->max_depth, counts->max_depth);
}

static void copy_qp(struct copying how, struct ev_qp_checkpoint *e, struct qp *qp)
{
	copy_queue(how, &e->sq, &qp->sq);
	copy_queue(how, &e->rq, &qp->rq);
	copy_counts(how, &e->sends, &qp->pub.sends);
	copy_counts(how, &e->recvs, &qp->pub.recvs);
	copy_time(how, &e->first_post_age, &qp->first_post);
	copy_time(how, &e->first_success_age, &qp->first_success);
	copy_time(how, &e->success_age, &qp->last_success);
	copy_time(how, &e->success_post_age, &qp->last_success_posted);
	copy_time(how, &e->receive_age, &qp->last_receive);
	copy_time(how, &e->rnr_age, &qp->rnr_since);
	COPY(how, e->messages_sent, qp->messages_sent);
	COPY(how, e->messages_acked, qp->messages_acked);
	COPY(how, e->messages_received, qp->messages_received);
	COPY(how, e->unsignalled, qp->unsignalled);
	COPY(how, e->longest_send, qp->longest_send);
	COPY(how, e->longest_success, qp->longest_success);
	COPY(how, e->opcodes_posted, qp->opcodes_posted);
	COPY(how, e->opcodes_succeeded, qp->opcodes_succeeded);
	COPY(how, e->source_qp_num, qp->source_qp_num);
	COPY(how, e->rnr_qp_num, qp->rnr_destination.qp_num);
	COPY(how, e->signals, qp->signals);
	COPY(how, e->skips_signals, qp->skips_signals);
	COPY(how, e->many_targets, qp->many_targets);
	COPY(how, e->many_sources, qp->many_sources);
	if (!qp->send_cq)
		return;
	COPY(how, e->cq_due, qp->send_cq->due);
	COPY(how, e->cq_completed, qp->send_cq->completed);
	copy_time(how, &e->cq_completion_age, &qp->send_cq->last_completion);
}

static void copy_request(struct copying how, struct ev_held_request *e,
			 struct model_request *request)
{
	copy_time(how, &e->age, &request->posted);
	COPY(how, e->message, request->message);
	COPY(how, e->wr.wr_id, request->wr_id);
	COPY(how, e->wr.addr, request->addr);
	COPY(how, e->wr.length, request->length);
	COPY(how, e->wr.lkey, request->lkey);
	COPY(how, e->wr.num_sge, request->num_sge);
	COPY(how, e->wr.opcode, request->opcode);
	COPY(how, e->wr.send_flags, request->send_flags);
	COPY(how, e->wr.rkey, request->rkey);
	COPY(how, e->wr.remote_addr, request->remote_addr);
	COPY(how, e->wr.remote_qpn, request->destination.qp_num);
}

struct ev_qp_checkpoint checkpoint_of_qp(const struct qp *qp, int64_t now)
{
	struct ev_qp_checkpoint e = { .qp_num = qp->pub.qp_num };

	copy_qp((struct copying){ true, now }, &e, (struct qp *)qp);
	return e;
}

struct ev_srq_checkpoint checkpoint_of_shared(const struct shared_queue *shared, int64_t now)
{
	struct ev_srq_checkpoint e = { .posted = shared->posted };

	*(shared->queue.kind == EV_QUEUE_SRQ ? &e.srq : &e.wq) = shared->number;
	copy_queue((struct copying){ true, now }, &e.queue, (struct queue *)&shared->queue);
	return e;
}

struct ev_held_request checkpoint_of_request(const struct model_request *request, int64_t now)
{
	struct ev_held_request e = {};

	copy_request((struct copying){ true, now }, &e, (struct model_request *)request);
	return e;
}

/* Drops the messages that were received unseen. Which unreliable ones those were is not known. */
static void catch_up_inbound(struct qp *qp, uint64_t received_before)
{
	if (qp_is_reliable(qp)) {
		while (qp->inbound.count && qp->inbound_first < qp->messages_received)
			inbound_pop(qp);
	} else if (qp->messages_received != received_before) {
		qp->inbound.count = 0;
	}
	if (!qp->inbound.count)
		fifo_clear(&qp->inbound);
}

static void check_unpolled(const struct qp *from, const struct qp *to)
{
	if (from->peer == to && qp_is_reliable(from) && to->recv_cq && !to->rq.stale &&
	    from->messages_acked > to->messages_received + to->recv_cq->info.cqe)
		CALL_QP_HOOKS(from, ON_MESSAGES_OVER_CQ, .target = to);
}

static void restore_qp(struct qp *qp, const struct event *event)
{
	struct ev_qp_checkpoint e = event->as.qp_checkpoint;
	uint64_t received_before = qp->messages_received;

	copy_qp(restoring(qp->device, event), &e, qp);
	qp->process->last_progress = MAX(qp->process->last_progress, qp->last_success);
	catch_up_inbound(qp, received_before);
	if (qp->peer) {
		check_unpolled(qp, qp->peer);
		check_unpolled(qp->peer, qp);
	}
}

/* Puts it among the peer's inbound messages, unless it is or has been there. */
static void restore_message(struct qp *qp, const struct model_request *send)
{
	struct qp *peer = qp->peer;

	if (!peer || peer->pub.ended || !qp_is_reliable(qp) || !messages_in_step(qp, peer) ||
	    !opcode_needs_receive(send->opcode) || send->message < peer->messages_received ||
	    send->message < peer->inbound_first + peer->inbound.count)
		return;
	if (send->message != peer->inbound_first + peer->inbound.count) {
		peer->inbound.count = 0;
		peer->inbound_first = send->message;
	}
	inbound_push(peer, qp, send, qp->sq.limit + qp_receives(peer)->limit);
}

/* Room for it in the queue; NULL if it has none there, or when out of memory. */
static struct model_request *place_request(struct model *model, struct queue *queue, uint8_t place)
{
	struct fifo *fifo = &queue->requests;
	struct model_request *request;

	if (place == EV_HELD_SENT)
		return NULL;
	if (place == EV_HELD_OVERTAKEN) {
		struct queue_extra *extra = queue_extra(model, queue);

		if (!extra)
			return NULL;
		fifo = &extra->overtaken;
	}
	request = checked(model, fifo_push(fifo, sizeof(*request)));
	if (!request || place != EV_HELD_DUE)
		return request;
	queue->unlisted -= !!queue->unlisted;
	fifo->head--;
	return request_at(fifo, 0);
}

static void restore_request(struct device *device, struct qp *qp, struct queue *queue,
			    const struct event *event)
{
	struct ev_held_request e = event->as.held_request;
	const struct ah *ah = e.wr.ah ? map_get(&device->ahs, MAP_KEY(0, e.wr.ah)) : NULL;
	struct model_request request = { .id = ++device->model->requests };
	struct model_request *slot = place_request(device->model, queue, e.place);

	copy_request(restoring(device, event), &e, &request);
	request.destination.ah = ah ? ah->number : 0;
	if (queue->kind != EV_QUEUE_SEND)
		request.send_flags = REQUEST_HELD;
	else if (qp)
		restore_message(qp, &request);
	if (slot)
		*slot = request;
}

static struct qp *take_omission(struct device *device, const struct ev_omission *e)
{
	struct shared_queue *shared =
		e->srq || e->wq ? shared_queue_of(device, e->srq, e->wq) : NULL;
	struct qp *qp = e->qp_num ? qp_numbered(device, e->qp_num) : NULL;

	device->process->thinned = true;
	if (shared)
		shared->queue.stale = true;
	if (qp)
		qp->sq.stale = qp->rq.stale = true;
	return qp;
}

static struct qp *take_request(struct device *device, const struct event *event)
{
	const struct ev_held_request *e = &event->as.held_request;
	struct shared_queue *shared =
		e->srq || e->wq ? shared_queue_of(device, e->srq, e->wq) : NULL;
	struct qp *qp = shared ? NULL : qp_numbered(device, e->wr.qp_num);

	if (shared)
		restore_request(device, NULL, &shared->queue, event);
	else if (qp)
		restore_request(device, qp, e->queue == EV_QUEUE_SEND ? &qp->sq : &qp->rq, event);
	return qp;
}

static void restore_shared(struct device *device, const struct event *event)
{
	struct ev_srq_checkpoint e = event->as.srq_checkpoint;
	struct shared_queue *shared = shared_queue_of(device, e.srq, e.wq);

	if (!shared)
		return;
	shared->posted = e.posted;
	copy_queue(restoring(device, event), &e.queue, &shared->queue);
}

struct qp *checkpoints_take(struct device *device, const struct event *event)
{
	struct qp *qp;

	switch (event->type) {
	case EV_OMISSION:
		return take_omission(device, &event->as.omission);
	case EV_HELD_REQUEST:
		return take_request(device, event);
	case EV_QP_CHECKPOINT:
		qp = qp_numbered(device, event->as.qp_checkpoint.qp_num);
		if (qp)
			restore_qp(qp, event);
		return qp;
	default:
		restore_shared(device, event);
		return NULL;
	}
}
