// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What each completion means for its QP. */
#include <sys/param.h>

#include "analyze/model/messages.h"

/* How many of a process's QPs are tried for a completion that does not name its own. */
#define SEARCH_LIMIT 1024

/* The request that a completion is for, and whether that is sure. */
struct match {
	struct model_request request;
	bool sure;
};

static ALWAYS_INLINE void note_completion(struct queue *queue, const struct event *event)
{
	queue->last_wr_id = event->as.completion.wr_id;
	queue->last_completion = event->time;
}

static void match(struct match *match, struct device *device, struct qp *qp, struct queue *queue,
		  const struct event *event)
{
	if (!queue_match(device, qp, queue, event, &match->request))
		match->request = (struct model_request){ .wr_id = event->as.completion.wr_id,
							 .opcode = EV_NO_OPCODE };
	match->sure = queue_is_anchored(queue, device->process);
	note_completion(queue, event);
}

/* Whether its oldest request is surely the next to complete. */
static ALWAYS_INLINE bool is_in_order(const struct queue *queue, const struct process *process)
{
	return queue_is_anchored(queue, process) && queue->requests.count &&
	       !queue_overtaken(queue)->count;
}

/* Member by member: a copy of a struct that has just been written stalls the CPU. */
static ALWAYS_INLINE void retire_by(struct model_retired *retired,
				    const struct model_request *request, bool sure,
				    const struct device *device, const struct qp *qp,
				    const struct queue *queue, const struct event *event)
{
	retired->qp = qp ? &qp->pub : NULL;
	retired->device = &device->pub;
	retired->request = request;
	retired->queue = queue->kind;
	retired->outcome = MODEL_COMPLETED;
	retired->status = event->as.completion.status;
	retired->unsized = false;
	retired->bytes = 0;
	retired->time = event->time;
	retired->latency = sure ? MAX(event->time - request->posted, 0) : -1;
	retired->message = NULL;
}

/* Whether its success shows that the destination which had no receive has one again. */
static bool ends_rnr(const struct qp *qp, const struct model_request *request)
{
	if (!request->id || !qp->rnr_destination.qp_num)
		return true;
	return opcode_needs_receive(request->opcode) &&
	       !memcmp(&request->destination, &qp->rnr_destination, sizeof(qp->rnr_destination));
}

static ALWAYS_INLINE void count_success(struct qp *qp, const struct model_request *request,
					int64_t time)
{
	struct qp *peer = qp->peer;

	if (unlikely(!qp->pub.sends.completed++))
		qp->first_success = time;
	qp->pub.sends.bytes += request->length;
	qp->last_success = qp->process->last_progress = time;
	if (unlikely(qp->rnr_since) && ends_rnr(qp, request))
		qp->rnr_since = 0;
	if (unlikely(!request->id))
		return;
	qp->last_success_posted = request->posted;
	if (unlikely(request->length > qp->longest_success))
		qp->longest_success = request->length;
	qp->opcodes_succeeded |= opcode_bit(request->opcode);
	if (opcode_needs_receive(request->opcode) && qp_is_reliable(qp)) {
		qp->messages_acked = request->message + 1;
		if (peer && peer->recv_cq &&
		    unlikely(qp->messages_acked >
			     peer->messages_received + peer->recv_cq->info.cqe) &&
		    !peer->rq.stale)
			CALL_QP_HOOKS(qp, ON_MESSAGES_OVER_CQ, .target = peer);
	}
}

void send_succeeded(struct qp *qp, const struct model_request *request, int64_t time)
{
	count_success(qp, request, time);
}

static ALWAYS_INLINE void leave_cq(struct cq *cq, const struct model_request *request, int64_t time)
{
	if (!cq)
		return;
	cq->last_completion = time;
	if (!(request->send_flags & IBV_SEND_SIGNALED))
		return;
	cq->due--;
	cq->completed++;
}

/* All that a completion tells of a request whose post was not seen. */
static COLD void guess_request(struct qp *qp, struct model_request *request,
			       const struct ev_completion *e)
{
	static const uint8_t opcodes[] = {
		[IBV_WC_SEND] = IBV_WR_SEND,
		[IBV_WC_RDMA_WRITE] = IBV_WR_RDMA_WRITE,
		[IBV_WC_RDMA_READ] = IBV_WR_RDMA_READ,
		[IBV_WC_COMP_SWAP] = IBV_WR_ATOMIC_CMP_AND_SWP,
		[IBV_WC_FETCH_ADD] = IBV_WR_ATOMIC_FETCH_AND_ADD,
		[IBV_WC_BIND_MW] = IBV_WR_BIND_MW,
		[IBV_WC_LOCAL_INV] = IBV_WR_LOCAL_INV,
		[IBV_WC_TSO] = IBV_WR_TSO,
	};

	if (e->opcode < ARRAY_SIZE(opcodes))
		request->opcode = opcodes[e->opcode];
	qp->unsignalled = 0;
	qp->signals |= qp->pub.described;
}

static ALWAYS_INLINE void retire_send(struct qp *qp, const struct model_request *request, bool sure,
				      const struct event *event)
{
	struct model_retired retired;

	retire_by(&retired, request, sure, qp->device, qp, &qp->sq, event);
	retired.bytes = request->length;
	qp->pub.sends.depth = queue_depth(&qp->sq);
	count_success(qp, request, event->time);
	leave_cq(qp->send_cq, request, event->time);
	if (sure && histogram_add(&qp->pub.latency, retired.latency))
		qp->device->model->failed = true;
	/* With an unseen backlog a latency can only be too short; after a gap, also too long. */
	if (unlikely(event->time - request->posted >= SLOW_SEND_NS) && request->id &&
	    (sure || !qp->process->losses.any.end))
		CALL_QP_HOOKS(qp, ON_SLOW_SEND, .request = request, .time = event->time);
	model_tell_retired(qp->device->model, &retired);
}

static NOINLINE void complete_any_send(struct qp *qp, const struct event *event)
{
	struct match found;

	match(&found, qp->device, qp, &qp->sq, event);
	if (!found.request.id)
		guess_request(qp, &found.request, &event->as.completion);
	retire_send(qp, &found.request, found.sure, event);
}

/*
 * If the completion is for the oldest signalled send, retires the unsignalled ones before that, as
 * queue_match() would, only faster.
 */
static NOINLINE bool pass_unsignalled(struct qp *qp, const struct event *event)
{
	struct fifo *requests = &qp->sq.requests;
	struct model_retired retired = { .qp = &qp->pub,
					 .device = &qp->device->pub,
					 .queue = EV_QUEUE_SEND,
					 .outcome = MODEL_IMPLIED,
					 .time = event->time,
					 .latency = -1 };
	uint32_t count = 1;

	while (count < requests->count &&
	       !(request_at(requests, count)->send_flags & IBV_SEND_SIGNALED))
		count++;
	if (count == requests->count ||
	    request_at(requests, count)->wr_id != event->as.completion.wr_id || qp->unordered ||
	    qp->failure_seen || !(qp->pub.described || qp->signals))
		return false;
	for (; count; count--) {
		retired.request = request_pop(requests);
		retired.bytes = retired.request->length;
		qp->pub.sends.depth = requests->count;
		count_success(qp, retired.request, event->time);
		model_tell_retired(qp->device->model, &retired);
	}
	return true;
}

static ALWAYS_INLINE void complete_send(struct qp *qp, const struct event *event)
{
	struct fifo *requests = &qp->sq.requests;

	if (likely(is_in_order(&qp->sq, qp->process) &&
		   (request_at(requests, 0)->send_flags & IBV_SEND_SIGNALED ?
			    request_at(requests, 0)->wr_id == event->as.completion.wr_id :
			    pass_unsignalled(qp, event)))) {
		note_completion(&qp->sq, event);
		retire_send(qp, request_pop(requests), true, event);
		fifo_trim(requests, qp->device->model->qps.count);
	} else {
		complete_any_send(qp, event);
	}
}

static ALWAYS_INLINE struct queue *receive_queue(struct qp *qp, const struct ev_completion *e)
{
	if (unlikely(qp->pub.info.qp_type == IBV_QPT_XRC_RECV || !qp->pub.described)) {
		const struct cq *cq = map_get(&qp->device->cqs, MAP_KEY(0, e->cq));

		if (cq && cq->xrc_srq)
			qp->srq = cq->xrc_srq;
	}
	return qp->srq ? &qp->srq->queue : &qp->rq;
}

static ALWAYS_INLINE void count_receive(struct qp *qp)
{
	if (qp->srq)
		qp->pub.recvs.posted++;
	else
		qp->pub.recvs.depth = queue_depth(&qp->rq);
}

static ALWAYS_INLINE void retire_receive(struct qp *qp, const struct queue *queue,
					 const struct model_request *request, bool sure,
					 const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;
	struct model_retired retired;

	retire_by(&retired, request, sure, qp->device, qp, queue, event);
	retired.message = message_receive(qp, sure ? request : NULL, event);
	if (likely(e->byte_len != EV_UNKNOWN))
		retired.bytes =
			e->byte_len - (qp->datagram && e->byte_len >= GRH_SIZE ? GRH_SIZE : 0);
	else if (retired.message)
		retired.bytes = retired.message->length;
	else
		retired.unsized = true;
	count_receive(qp);
	qp->pub.recvs.completed++;
	qp->pub.recvs.bytes += retired.bytes;
	qp->last_success = qp->last_receive = qp->process->last_progress = event->time;
	model_tell_retired(qp->device->model, &retired);
}

static NOINLINE void complete_any_receive(struct qp *qp, struct queue *queue,
					  const struct event *event)
{
	struct match found;

	match(&found, qp->device, qp, queue, event);
	retire_receive(qp, queue, &found.request, found.sure, event);
}

static ALWAYS_INLINE void complete_receive(struct qp *qp, const struct event *event)
{
	struct queue *queue = receive_queue(qp, &event->as.completion);

	if (likely(is_in_order(queue, qp->process) &&
		   request_at(&queue->requests, 0)->wr_id == event->as.completion.wr_id)) {
		note_completion(queue, event);
		retire_receive(qp, queue, request_pop(&queue->requests), true, event);
		fifo_trim(&queue->requests, qp->device->model->qps.count);
		fifo_trim(&qp->inbound, qp->device->model->qps.count);
	} else {
		complete_any_receive(qp, queue, event);
	}
}

/* Only a send can end so. */
static bool is_send_status(uint8_t status)
{
	switch (status) {
	case IBV_WC_MW_BIND_ERR:
	case IBV_WC_BAD_RESP_ERR:
	case IBV_WC_REM_ACCESS_ERR:
	case IBV_WC_REM_OP_ERR:
	case IBV_WC_RETRY_EXC_ERR:
	case IBV_WC_RNR_RETRY_EXC_ERR:
	case IBV_WC_REM_INV_RD_REQ_ERR:
	case IBV_WC_RESP_TIMEOUT_ERR:
		return true;
	default:
		return false;
	}
}

/* A failed completion has no opcode. Sets `other` if it could as well be the other queue's. */
static struct queue *failed_queue(struct qp *qp, const struct ev_completion *e,
				  struct queue **other)
{
	const struct failing_request *failing = samples_failing(qp);
	const struct ev_qp *info = &qp->pub.info;
	struct queue *sq = &qp->sq, *rq = receive_queue(qp, e);
	bool sent = queue_holds(sq, e->wr_id), receiving = queue_holds(rq, e->wr_id);

	*other = NULL;
	if (failing)
		return failing->queue == EV_QUEUE_SEND ? sq : rq;
	if (info->send_cq != info->recv_cq && (e->cq == info->send_cq || e->cq == info->recv_cq))
		return e->cq == info->send_cq ? sq : rq;
	if (is_send_status(e->status))
		return sq;
	if (sent != receiving)
		return sent ? sq : rq;
	if (sent) {
		bool receive =
			e->status == IBV_WC_LOC_LEN_ERR || e->status == IBV_WC_LOC_ACCESS_ERR;

		*other = receive ? sq : rq;
		return receive ? rq : sq;
	}
	/* Its post was not seen. Sends are rarely left waiting, and receives always are. */
	if (!qp->process->pub.host->records[EV_POST_SEND] && qp->failure)
		return qp->failure->queue == EV_QUEUE_SEND ? sq : rq;
	if (e->status == IBV_WC_REM_INV_REQ_ERR)
		return sq;
	if (qp->process->pub.host->records[EV_POST_SEND] &&
	    !(queue_is_anchored(rq, qp->process) && !queue_is_anchored(sq, qp->process)))
		return rq;
	return e->status == IBV_WC_WR_FLUSH_ERR || e->status == IBV_WC_LOC_LEN_ERR ? rq : sq;
}

static COLD void complete_failed(struct qp *qp, const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;
	struct queue *other, *queue = failed_queue(qp, e, &other);
	struct model_counts *counts = queue == &qp->sq ? &qp->pub.sends : &qp->pub.recvs;
	struct failing_request *failing = samples_failing(qp);
	bool injected = incident_is_injected(qp->process, 0, e->status);
	struct incident *incident = injected ? NULL : incident_completion(qp, event, queue, other);
	struct model_retired retired;
	struct match found;

	match(&found, qp->device, qp, queue, event);
	retire_by(&retired, &found.request, found.sure, qp->device, qp, queue, event);
	if (incident)
		incident_settle(incident, found.sure || failing);
	if (failing)
		failing->due = false;
	if (injected || e->status != IBV_WC_RNR_RETRY_EXC_ERR || !qp_is_srd(qp)) {
		qp->failure_seen |= !injected;
	} else if (!qp->rnr_since) {
		qp->rnr_since = event->time;
		qp->rnr_destination = found.request.destination;
	}
	counts->errors++;
	counts->flushed += e->status == IBV_WC_WR_FLUSH_ERR;
	if (queue == &qp->sq) {
		counts->depth = queue_depth(queue);
		leave_cq(qp->send_cq, &found.request, event->time);
	} else {
		count_receive(qp);
		qp->messages_received += injected;
	}
	model_tell_retired(qp->device->model, &retired);
}

static void complete_wq(struct device *device, struct shared_queue *wq, const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;
	struct model_retired retired;
	struct match found;

	match(&found, device, NULL, &wq->queue, event);
	retire_by(&retired, &found.request, found.sure, device, NULL, &wq->queue, event);
	retired.unsized = e->byte_len == EV_UNKNOWN;
	retired.bytes = retired.unsized ? 0 : e->byte_len;
	model_tell_retired(device->model, &retired);
}

/* An extended CQ may not tell the QP: it is the CQ's only one, or the first that fits. */
static struct qp *guess_qp(struct device *device, const struct ev_completion *e)
{
	const struct process *process = device->process;
	struct qp *fits = NULL, *last = NULL;
	uint32_t users = 0;

	for (size_t n = 0; n < process->qps.count && n < SEARCH_LIMIT; n++) {
		struct qp *qp = process->qps.items[process->qps.count - 1 - n];

		if (qp->device != device || qp->destroyed ||
		    (qp->pub.info.send_cq != e->cq && qp->pub.info.recv_cq != e->cq))
			continue;
		users++;
		last = qp;
		if (queue_holds(&qp->sq, e->wr_id) || queue_holds(&qp->rq, e->wr_id))
			fits = qp;
	}
	return users == 1 ? last : fits;
}

static NOINLINE struct qp *unknown_qp(struct device *device, const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;
	struct shared_queue *wq = map_get(&device->wqs, MAP_KEY(0, e->qp_num));

	if (e->qp_num == EV_UNKNOWN)
		return guess_qp(device, e);
	if (!wq)
		return qp_add(device, e->qp_num, event->time);
	complete_wq(device, wq, event);
	return NULL;
}

void completions_take(struct device *device, const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;
	struct qp *qp = qp_numbered(device, e->qp_num);

	if (unlikely(!qp))
		qp = unknown_qp(device, event);
	if (unlikely(!qp)) {
		if (e->status != IBV_WC_SUCCESS)
			incidents_take(device, NULL, event);
	} else if (unlikely(e->status != IBV_WC_SUCCESS)) {
		complete_failed(qp, event);
	} else if (e->opcode & IBV_WC_RECV &&
		   (e->opcode <= IBV_WC_RECV_RDMA_WITH_IMM || e->opcode == IBV_WC_TM_RECV ||
		    e->opcode == IBV_WC_TM_NO_TAG)) {
		complete_receive(qp, event);
	} else {
		complete_send(qp, event);
	}
}
