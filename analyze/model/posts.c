// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Work requests on their way into a queue. */
#include "analyze/model/messages.h"

static COLD void overflow(struct device *device, struct qp *qp, struct queue *queue, int64_t time)
{
	struct fifo *fifo =
		queue_overtaken(queue)->count ? &queue->extra->overtaken : &queue->requests;

	queue->anchored = 0;
	if (queue->unlisted) {
		queue->unlisted--;
		return;
	}
	queue_retire(device, qp, queue, request_pop(fifo), MODEL_ABANDONED, time);
}

static ALWAYS_INLINE struct model_request *enqueue(struct device *device, struct qp *qp,
						   struct queue *queue, int64_t time)
{
	struct model_request *request;

	if (unlikely(queue_depth(queue) >= queue->limit))
		overflow(device, qp, queue, time);
	request = fifo_push(&queue->requests, sizeof(*request));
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

static ALWAYS_INLINE void tell_posted(const struct device *device, const struct qp *qp,
				      const struct model_request *request)
{
	const struct model_observer *observer = &device->model->observer;

	if (observer->posted)
		observer->posted(observer->data, &device->process->pub, qp ? &qp->pub : NULL,
				 request);
	CALL_HOOKS(device->model, ON_POST, .process = device->process, .qp = qp,
		   .request = request);
}

static COLD void invalidate(struct qp *qp, const struct event *event)
{
	const struct ev_post_send *e = &event->as.post_send;
	struct qp *owner = e->opcode == IBV_WR_LOCAL_INV ? qp : qp->peer;

	if (owner)
		window_invalidate(owner->device, e->rkey, qp->process, event);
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
	if (unlikely(qp->state < IBV_QPS_RTS))
		CALL_QP_HOOKS(qp, ON_SEND_BEFORE_RTS, .request = request);
	if (unlikely(!(qp->opcodes_posted & opcode_bit(e->opcode)))) {
		if (!qp->first_post)
			qp->first_post = event->time;
		qp->opcodes_posted |= opcode_bit(e->opcode);
		CALL_QP_HOOKS(qp, ON_NEW_OPCODE, .request = request);
	}
	if (e->length > qp->longest_send)
		qp->longest_send = e->length;

	if (request->send_flags & IBV_SEND_SIGNALED) {
		struct cq *cq = qp->send_cq;

		qp->signals = true;
		qp->unsignalled = 0;
		if (cq && unlikely(++cq->due > (uint32_t)cq->info.cqe) && cq->info.cqe)
			CALL_QP_HOOKS(qp, ON_SEND_OVER_CQ, .request = request);
	} else {
		qp->skips_signals = true;
		if (unlikely(++qp->unsignalled > qp->pub.info.cap.max_send_wr) && qp->pub.described)
			CALL_QP_HOOKS(qp, ON_SEND_OVER_QUEUE, .request = request);
	}

	if (e->ah)
		datagram_send(qp, request, e);
	else if (opcode_needs_receive(e->opcode))
		message_send(qp, request);
	if (unlikely(e->opcode == IBV_WR_LOCAL_INV || e->opcode == IBV_WR_SEND_WITH_INV))
		invalidate(qp, event);
	tell_posted(device, qp, request);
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
	if (qp)
		count_post(&qp->pub.recvs, queue);
	else
		shared->posted++;
	tell_posted(device, qp, request);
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
	struct queue_extra *extra;
	uint64_t oldest;
	struct sge *sge;

	if (!queue || !queue->requests.count)
		return;
	request = request_at(&queue->requests, queue->requests.count - 1);
	if (request->wr_id != e->wr_id || e->index >= request->num_sge)
		return;
	extra = queue_extra(device->model, queue);
	if (!extra)
		return;
	oldest = request_at(&queue->requests, 0)->id;
	while (extra->sges.count &&
	       ((struct sge *)fifo_at(&extra->sges, 0, sizeof(*sge)))->request < oldest)
		fifo_pop(&extra->sges, sizeof(*sge));
	sge = checked(device->model, fifo_push(&extra->sges, sizeof(*sge)));
	if (sge)
		*sge = (struct sge){ request->id, e->addr, e->length, e->lkey };
	if (e->index && device->model->hooks[ON_POST_SGE].count) {
		struct model_request piece = *request;

		piece.addr = e->addr;
		piece.length = e->length;
		piece.lkey = e->lkey;
		piece.num_sge = 1;
		CALL_HOOKS(device->model, ON_POST_SGE, .process = device->process,
			   .qp = e->queue <= EV_QUEUE_RECV ? qp_numbered(device, e->qp_num) : NULL,
			   .request = &piece);
	}
}

/* Undoes all that posts_send() concluded from a request. */
static void retract_send(struct qp *qp, const struct model_request *request)
{
	if (opcode_needs_receive(request->opcode))
		message_retract(qp, request);
	qp->opcodes_posted &= ~opcode_bit(request->opcode);
	if (qp->first_post == request->posted && !queue_depth(&qp->sq))
		qp->first_post = qp->opcodes_posted = 0;
	CALL_QP_HOOKS(qp, ON_SEND_RETRACTED, .request = request);
}

static void count_unsignalled(struct qp *qp)
{
	const struct fifo *requests = &qp->sq.requests;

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
			retract_send(qp, request);
		queue_retire(device, qp, queue, request, MODEL_RETRACTED, event->time);
	}
	if (count && qp && queue == &qp->sq)
		count_unsignalled(qp);
	return qp;
}
