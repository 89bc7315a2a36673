// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds the request that a completion is for. A wr_id need not be unique, so the oldest request
 * that fits is taken. That is surely the right one only while the queue is "anchored": it is known
 * that no request is outstanding on it whose post the trace lacks. A queue is anchored from its
 * creation, ceases to be at a gap, and is anchored again by a completion that fits just one
 * request.
 */
#include "analyze/model/private.h"

/* More than any device grants. */
#define DEFAULT_LIMIT (1U << 17)
/* Devices grant more than they say, and a refused list is recorded before it is retracted. */
#define LIMIT_SLACK 1024
/* How far a completion's request is looked for, in signalled requests. */
#define SEARCH_LIMIT 4096

/* Never written to. */
static struct queue_extra no_extra;

void queue_init(struct queue *queue, enum ev_queue kind)
{
	queue->extra = &no_extra;
	queue->kind = kind;
	queue->limit = DEFAULT_LIMIT;
}

void queue_size(struct queue *queue, uint32_t max_wr)
{
	if (max_wr && max_wr < 1U << 22)
		queue->limit = 2 * max_wr + LIMIT_SLACK;
}

void queue_free(struct queue *queue)
{
	fifo_clear(&queue->requests);
	if (queue->extra == &no_extra)
		return;
	fifo_clear(&queue->extra->overtaken);
	fifo_clear(&queue->extra->sges);
	free(queue->extra);
	queue->extra = &no_extra;
}

struct queue_extra *queue_extra(struct model *model, struct queue *queue)
{
	struct queue_extra *extra = queue->extra;

	if (extra == &no_extra && (extra = checked(model, calloc(1, sizeof(*extra)))))
		queue->extra = extra;
	return extra;
}

void queue_retire(struct device *device, struct qp *qp, struct queue *queue,
		  const struct model_request *request, enum model_outcome outcome, int64_t time)
{
	struct qp *owner = queue->kind == EV_QUEUE_SEND || queue->kind == EV_QUEUE_RECV ? qp : NULL;

	if (owner) {
		bool send = queue->kind == EV_QUEUE_SEND;
		struct model_counts *counts = send ? &qp->pub.sends : &qp->pub.recvs;

		counts->depth = queue_depth(queue);
		counts->posted -= outcome == MODEL_RETRACTED;
		if (send && request->send_flags & IBV_SEND_SIGNALED && qp->send_cq)
			qp->send_cq->due--;
		if (outcome == MODEL_IMPLIED)
			send_succeeded(qp, request, time);
	}
	model_tell_retired(
		device->model,
		&(struct model_retired){ .qp = owner ? &owner->pub : NULL,
					 .device = &device->pub,
					 .request = request,
					 .queue = queue->kind,
					 .outcome = outcome,
					 .bytes = outcome == MODEL_IMPLIED ? request->length : 0,
					 .time = time,
					 .latency = -1 });
}

static void abandon(struct device *device, struct qp *qp, struct queue *queue, struct fifo *fifo,
		    int64_t time)
{
	if (fifo->count)
		queue->anchored = 0;
	while (fifo->count)
		queue_retire(device, qp, queue, request_pop(fifo), MODEL_ABANDONED, time);
}

void queue_abandon(struct device *device, struct qp *qp, struct queue *queue, int64_t time)
{
	if (queue->unlisted)
		queue->anchored = 0;
	queue->unlisted = 0;
	abandon(device, qp, queue, &queue->extra->overtaken, time);
	abandon(device, qp, queue, &queue->requests, time);
	queue_free(queue);
	if (qp && queue == &qp->rq)
		qp->pub.recvs.depth = 0;
}

/* Whether a successful request of this queue has a completion. */
static ALWAYS_INLINE bool completes(const struct qp *qp, const struct queue *queue,
				    const struct model_request *request)
{
	return queue->kind != EV_QUEUE_SEND || request->send_flags & IBV_SEND_SIGNALED ||
	       (!qp->pub.described && !qp->signals);
}

/* The place of the oldest request that fits, or the fifo's count. `qp` is NULL to take any. */
static ALWAYS_INLINE uint32_t find(const struct qp *qp, const struct queue *queue,
				   const struct fifo *fifo, uint32_t from, uint64_t wr_id)
{
	for (uint32_t i = from, passed = 0; i < fifo->count && passed < SEARCH_LIMIT; i++) {
		const struct model_request *request = request_at(fifo, i);

		if (qp && !completes(qp, queue, request))
			continue;
		if (request->wr_id == wr_id)
			return i;
		passed += !!qp;
	}
	return fifo->count;
}

bool queue_holds(const struct queue *queue, uint64_t wr_id)
{
	return find(NULL, queue, &queue->requests, 0, wr_id) < queue->requests.count ||
	       find(NULL, queue, &queue->extra->overtaken, 0, wr_id) <
		       queue->extra->overtaken.count;
}

/* Whether wr_ids seem to tell the queue's requests apart. */
static bool ids_vary(const struct qp *qp, const struct queue *queue, uint64_t wr_id)
{
	const struct fifo *fifo = &queue->requests;

	if (queue->last_completion)
		return queue->last_wr_id != wr_id;
	for (uint32_t i = 0; i < fifo->count; i++)
		if (request_at(fifo, i)->wr_id != wr_id &&
		    (!qp || completes(qp, queue, request_at(fifo, i))))
			return true;
	return false;
}

/*
 * With such wr_ids, the only request that fits shows where the queue stands. One from before a gap
 * does not: it may have completed, and its wr_id been used again. Returns the place of the best
 * fit.
 */
static NOINLINE uint32_t try_anchor(const struct qp *qp, struct queue *queue, uint32_t index,
				    int64_t gap_end, const struct event *event)
{
	const struct fifo *fifo = &queue->requests;
	uint64_t wr_id = event->as.completion.wr_id;
	uint32_t next;

	if (!ids_vary(qp, queue, wr_id))
		return index;
	next = find(qp, queue, fifo, index + 1, wr_id);
	if (next < fifo->count && request_at(fifo, index)->posted <= gap_end &&
	    request_at(fifo, next)->posted > gap_end) {
		index = next;
		next = find(qp, queue, fifo, index + 1, wr_id);
	}
	if (next == fifo->count && request_at(fifo, index)->posted > gap_end)
		queue->anchored = event->time;
	return index;
}

/* A request is passed by the completion of a later one. */
static void pass(struct device *device, struct qp *qp, struct queue *queue, bool was_anchored,
		 const struct event *event)
{
	const struct model_request *request = request_pop(&queue->requests);
	bool ordered = queue->kind == EV_QUEUE_SEND && !qp->unordered;
	bool flush = event->as.completion.status == IBV_WC_WR_FLUSH_ERR;
	struct model_request *aside;

	/* Another thread, or another QP of an SRQ, may yet record its completion. */
	if (was_anchored && device->process->pub.host->records[EV_COMPLETION] &&
	    (queue->kind != EV_QUEUE_SEND || request->send_flags & IBV_SEND_SIGNALED)) {
		struct queue_extra *extra = queue_extra(device->model, queue);

		aside = extra ? checked(device->model,
					fifo_push(&extra->overtaken, sizeof(*aside))) :
				NULL;
		if (aside)
			*aside = *request;
		return;
	}
	queue_retire(device, qp, queue, request,
		     ordered && !flush && !qp->failure_seen ? MODEL_IMPLIED : MODEL_ABANDONED,
		     event->time);
}

bool queue_match(struct device *device, struct qp *qp, struct queue *queue,
		 const struct event *event, struct model_request *request)
{
	const struct ev_completion *e = &event->as.completion;
	const struct qp *only_signalled = e->status == IBV_WC_SUCCESS ? qp : NULL;
	bool anchored = queue_is_anchored(queue, device->process);
	uint32_t index;

	if (unlikely(queue->extra->overtaken.count)) {
		if (!anchored)
			abandon(device, qp, queue, &queue->extra->overtaken, event->time);
		index = find(NULL, queue, &queue->extra->overtaken, 0, e->wr_id);
		if (index < queue->extra->overtaken.count) {
			*request = *request_at(&queue->extra->overtaken, index);
			fifo_remove(&queue->extra->overtaken, index, sizeof(*request));
			return true;
		}
	}
	index = find(only_signalled, queue, &queue->requests, 0, e->wr_id);
	if (index == queue->requests.count) {
		queue->anchored = queue->counted_from = 0;
		return false;
	}
	if (!anchored)
		index = try_anchor(only_signalled, queue, index, device->process->losses.any.end,
				   event);
	for (; index; index--)
		pass(device, qp, queue, anchored, event);
	*request = *request_pop(&queue->requests);
	return true;
}
