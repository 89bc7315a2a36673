// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Work requests on their way into a queue. */
#include "analyze/model/private.h"

static COLD void overflow(struct device *device, struct qp *qp, struct queue *queue, int64_t time)
{
	struct ring *ring = queue->overtaken.count ? &queue->overtaken : &queue->requests;

	queue->anchored = 0;
	queue_retire(device, qp, queue, request_pop(ring), MODEL_ABANDONED, time);
}

static ALWAYS_INLINE struct model_request *enqueue(struct device *device, struct qp *qp,
						   struct queue *queue, int64_t time)
{
	struct model_request *request;

	if (unlikely(queue_depth(queue) >= queue->limit))
		overflow(device, qp, queue, time);
	request = ring_push(&queue->requests, sizeof(*request));
	if (unlikely(!request))
		device->model->failed = true;
	return request;
}

static ALWAYS_INLINE void count_post(struct model_counts *counts, const struct queue *queue)
{
	counts->posted++;
	counts->depth = queue_depth(queue);
	if (counts->depth > counts->max_depth)
		counts->max_depth = counts->depth;
}

static ALWAYS_INLINE void tell(struct device *device, const struct qp *qp, enum ev_queue queue,
			       const struct model_request *request)
{
	const struct model_observer *observer = &device->model->observer;

	if (observer->posted)
		observer->posted(observer->data, &device->pub, qp ? &qp->pub : NULL, queue,
				 request);
}

static ALWAYS_INLINE void expect_completion(struct cq *cq, int64_t time)
{
	if (likely(++cq->due <= (uint32_t)cq->info.cqe) || !cq->info.cqe)
		return;
	if (cq->due > cq->most_due)
		cq->most_due = cq->due;
	if (!cq->crowded) {
		cq->crowded = time;
		cq->drained = 0;
	}
	if (!cq->drained)
		cq->crowd = cq->due;
}

static COLD void note_early(struct qp *qp, const struct model_request *request)
{
	if (qp_note(qp) && !qp->oddities->early.id)
		qp->oddities->early = *request;
}

/* A run counts only if no signalled send can be missing from it. */
static NOINLINE void note_unsignalled(struct qp *qp, const struct model_request *request)
{
	const struct ring *requests = &qp->sq.requests;

	if (request_at(requests, 0)->posted <= qp->process->losses.any.end || !qp_note(qp))
		return;
	if (!qp->oddities->unsignalled.id)
		qp->oddities->unsignalled = *request;
	if (qp->unsignalled > qp->oddities->longest_run)
		qp->oddities->longest_run = qp->unsignalled;
}

static COLD void invalidate(struct qp *qp, const struct model_request *request)
{
	struct qp *owner = request->opcode == IBV_WR_LOCAL_INV ? qp : qp->peer;

	if (owner)
		window_invalidate(owner->device, request->rkey, request->posted);
}

void posts_send(struct device *device, const struct event *event)
{
	const struct ev_post_send *e = &event->as.post_send;
	struct qp *qp = qp_posted_to(device, e->qp_num, event->time);
	struct model_request *request = qp ? enqueue(device, qp, &qp->sq, event->time) : NULL;

	if (unlikely(!request))
		return;
	*request = (struct model_request){ .id = ++device->model->requests,
					   .posted = event->time,
					   .wr_id = e->wr_id,
					   .addr = e->addr,
					   .length = e->length,
					   .lkey = e->lkey,
					   .num_sge = e->num_sge,
					   .opcode = e->opcode,
					   .send_flags = e->send_flags | qp->signal_all,
					   .rkey = e->rkey,
					   .remote_addr = e->remote_addr,
					   .message = qp->messages_sent };
	count_post(&qp->pub.sends, &qp->sq);
	if (unlikely(!qp->first_post))
		qp->first_post = event->time;
	if (unlikely(qp->state < IBV_QPS_RTS))
		note_early(qp, request);
	if (e->length > qp->longest_send)
		qp->longest_send = e->length;

	if (request->send_flags & IBV_SEND_SIGNALED) {
		qp->signals = true;
		qp->unsignalled = 0;
		if (qp->send_cq)
			expect_completion(qp->send_cq, event->time);
	} else {
		qp->skips_signals = true;
		if (unlikely(++qp->unsignalled > qp->pub.info.cap.max_send_wr) && qp->pub.described)
			note_unsignalled(qp, request);
	}

	if (opcode_needs_receive(e->opcode))
		message_send(qp, request, e);
	else if (unlikely(!qp->first_read.id && opcode_reads(e->opcode)))
		qp->first_read = *request;
	if (unlikely(e->opcode == IBV_WR_LOCAL_INV || e->opcode == IBV_WR_SEND_WITH_INV))
		invalidate(qp, request);
	tell(device, qp, EV_QUEUE_SEND, request);
}

void posts_recv(struct device *device, const struct event *event)
{
	const struct ev_post_recv *e = &event->as.post_recv;
	struct shared_queue *shared = NULL;
	struct model_request *request;
	struct qp *qp = NULL;
	struct queue *queue;

	if (e->srq || e->wq)
		shared = shared_queue_of(device, e->srq, e->wq);
	else
		qp = qp_posted_to(device, e->qp_num, event->time);
	if (unlikely(!qp && !shared))
		return;
	queue = qp ? &qp->rq : &shared->queue;
	if (!queue_depth(queue))
		queue->refilled = event->time;
	request = enqueue(device, qp, queue, event->time);
	if (unlikely(!request))
		return;
	*request = (struct model_request){ .id = ++device->model->requests,
					   .posted = event->time,
					   .wr_id = e->wr_id,
					   .addr = e->addr,
					   .length = e->length,
					   .lkey = e->lkey,
					   .num_sge = e->num_sge,
					   .opcode = EV_NO_OPCODE };
	if (e->length > queue->longest)
		queue->longest = e->length;
	if (qp)
		count_post(&qp->pub.recvs, queue);
	else
		shared->posted++;
	tell(device, qp, queue->kind, request);
}

static struct queue *queue_of_sge(struct device *device, const struct ev_post_sge *e)
{
	struct shared_queue *shared;
	struct qp *qp;

	if (e->queue == EV_QUEUE_SRQ || e->queue == EV_QUEUE_WQ) {
		shared = e->queue == EV_QUEUE_SRQ ?
				 map_get(&device->shared_queues, MAP_KEY(e->srq, 0)) :
				 map_get(&device->wqs, MAP_KEY(0, e->qp_num));
		return shared ? &shared->queue : NULL;
	}
	qp = qp_numbered(device, e->qp_num);
	if (!qp)
		return NULL;
	return e->queue == EV_QUEUE_SEND ? &qp->sq : &qp->rq;
}

void posts_sge(struct device *device, const struct event *event)
{
	const struct ev_post_sge *e = &event->as.post_sge;
	struct queue *queue = queue_of_sge(device, e);
	const struct model_request *request;
	uint64_t oldest;
	struct sge *sge;

	if (!queue || !queue->requests.count)
		return;
	request = request_at(&queue->requests, queue->requests.count - 1);
	if (request->wr_id != e->wr_id || e->index >= request->num_sge)
		return;
	oldest = request_at(&queue->requests, 0)->id;
	while (queue->sges.count &&
	       ((struct sge *)ring_at(&queue->sges, 0, sizeof(*sge)))->request < oldest)
		ring_pop(&queue->sges, sizeof(*sge));
	sge = checked(device->model, ring_push(&queue->sges, sizeof(*sge)));
	if (sge)
		*sge = (struct sge){ request->id, e->addr, e->length, e->lkey };
}

static void forget_note(struct model_request *noted, const struct model_request *request)
{
	if (noted->id == request->id)
		*noted = (struct model_request){};
}

/* Undoes all that posts_send() concluded from a request. */
static void unsend(struct qp *qp, const struct model_request *request)
{
	struct cq *cq = qp->send_cq;

	if (opcode_needs_receive(request->opcode))
		message_retract(qp, request);
	forget_note(&qp->first_read, request);
	if (qp->first_post == request->posted && !queue_depth(&qp->sq))
		qp->first_post = 0;
	if (qp->oddities) {
		forget_note(&qp->oddities->early, request);
		forget_note(&qp->oddities->unsignalled, request);
	}
	if (cq && request->send_flags & IBV_SEND_SIGNALED && cq->crowd == cq->due && cq->crowd &&
	    --cq->crowd <= (uint32_t)cq->info.cqe)
		cq->crowded = 0;
}

static void count_unsignalled(struct qp *qp)
{
	const struct ring *requests = &qp->sq.requests;

	qp->unsignalled = 0;
	while (qp->unsignalled < requests->count &&
	       !(request_at(requests, requests->count - 1 - qp->unsignalled)->send_flags &
		 IBV_SEND_SIGNALED))
		qp->unsignalled++;
	if (qp->unsignalled == requests->count && !qp->pub.sends.completed)
		qp->signals = false;
}

struct qp *posts_retract(struct device *device, const struct event *event)
{
	const struct ev_post_failed *e = &event->as.post_failed;
	bool aborted = event->type == EV_POST_ABORT;
	uint32_t count = aborted ? event->as.post_abort.retracted : e->retracted;
	struct shared_queue *shared = NULL;
	struct qp *qp = NULL;
	struct queue *queue;

	if (!aborted && (e->srq || e->wq))
		shared = shared_queue_of(device, e->srq, e->wq);
	else
		qp = qp_posted_to(device, aborted ? event->as.post_abort.qp_num : e->wr.qp_num,
				  event->time);
	if (!qp && !shared)
		return NULL;
	if (shared)
		queue = &shared->queue;
	else
		queue = aborted || e->queue == EV_QUEUE_SEND ? &qp->sq : &qp->rq;

	for (uint32_t i = 0; i < count && queue->requests.count; i++) {
		const struct model_request *request =
			request_at(&queue->requests, --queue->requests.count);

		if (shared)
			shared->posted--;
		else if (queue == &qp->sq)
			unsend(qp, request);
		queue_retire(device, qp, queue, request, MODEL_RETRACTED, event->time);
	}
	if (count && qp && queue == &qp->sq)
		count_unsignalled(qp);
	return qp;
}
