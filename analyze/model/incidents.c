// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Keeps what the rules need to know about each failure. Only the first of a kind on an object is
 * kept, so that a storm of errors takes no more memory than one.
 */
#include "analyze/model/private.h"

#define SUSPECT_LIMIT 256
/* After this many incidents, each keeps a single suspect. */
#define DETAILED_INCIDENTS 1024
#define SMALL_PAGE 4096
#define LARGE_PAGE 65536

static struct incident *incident_add(struct device *device, struct qp *qp,
				     const struct event *event)
{
	struct model *model = device->model;
	struct incident *incident = checked(model, calloc(1, sizeof(*incident)));

	if (!incident || !model_append(model, &model->incidents, incident)) {
		free(incident);
		return NULL;
	}
	/* The reader need not have filled in more than this event's own fields. */
	memcpy(&incident->event, event, offsetof(struct event, as) + ev_infos[event->type].size);
	incident->device = device;
	incident->qp = qp;
	incident->index = model->incidents.count - 1;
	incident->last_time = event->time;
	incident->state = qp ? qp->state : IBV_QPS_UNKNOWN;
	return incident;
}

static void repeat(struct incident *incident, const struct event *event)
{
	incident->repeats++;
	incident->last_time = event->time;
	incident->recovered = 0;
}

/* Returns the incident if it is the first of its kind on the device, else NULL. */
static struct incident *incident_once(struct device *device, struct qp *qp,
				      const struct event *event, uint32_t kind, uint64_t object)
{
	struct map_key key = MAP_KEY((uint64_t)event->type << 32 | kind, object);
	struct incident *incident = map_get(&device->incidents, key);

	if (incident) {
		repeat(incident, event);
		return NULL;
	}
	incident = incident_add(device, qp, event);
	return incident && model_put(device->model, &device->incidents, key, incident) ? incident :
											 NULL;
}

bool incident_is_injected(struct process *process, int32_t ret, uint8_t status)
{
	if (!process->injecting || (status ? status != process->injection.status :
					     abs(ret) != abs(process->injection.ret)))
		return false;
	process->injecting = false;
	return true;
}

static struct sge *copy_sges(struct model *model, const struct queue *queue,
			     const struct model_request *request)
{
	struct sge *sges = checked(model, calloc(request->num_sge, sizeof(*sges)));
	uint32_t count = 0;

	for (uint32_t i = 0; sges && i < queue_sges(queue)->count && count < request->num_sge;
	     i++) {
		const struct sge *sge = fifo_at(queue_sges(queue), i, sizeof(*sge));

		if (sge->request != request->id)
			continue;
		sges[count++] = *sge;
		regions_watch(model, sge->lkey);
	}
	if (count == request->num_sge)
		return sges;
	free(sges);
	return NULL;
}

static void add_suspect(struct incident *incident, const struct queue *queue,
			const struct model_request *request)
{
	struct model *model = incident->device->model;
	struct suspect *suspect = checked(model, array_add(&incident->suspects));

	if (!suspect)
		return;
	suspect->request = *request;
	suspect->queue = queue->kind;
	if (request->num_sge > 1)
		suspect->sges = copy_sges(model, queue, request);
	regions_watch(model, request->lkey);
	if (queue->kind == EV_QUEUE_SEND)
		regions_watch(model, request->rkey);
}

/*
 * An unsignalled request that fails has a completion too. So on an anchored queue the failed one is
 * any with that wr_id up to the first that is signalled.
 */
static void add_suspects(struct incident *incident, const struct queue *queue)
{
	const struct fifo *fifos[] = { queue_overtaken(queue), &queue->requests };
	const struct process *process = incident->device->process;
	bool in_order =
		queue_is_anchored(queue, process) && process->pub.host->records[EV_COMPLETION];
	size_t limit = incident->suspects.count +
		       (incident->index < DETAILED_INCIDENTS ? SUSPECT_LIMIT : 1);

	for (size_t r = 0; r < ARRAY_SIZE(fifos); r++) {
		for (uint32_t i = 0; i < fifos[r]->count; i++) {
			const struct model_request *request = request_at(fifos[r], i);

			if (request->wr_id != incident->event.as.completion.wr_id)
				continue;
			if (incident->suspects.count == limit) {
				incident->sure = false;
				return;
			}
			add_suspect(incident, queue, request);
			if (in_order && (queue->kind != EV_QUEUE_SEND ||
					 request->send_flags & IBV_SEND_SIGNALED))
				return;
		}
	}
}

static void find_destination(struct incident *incident)
{
	const struct suspect *send = incident->suspects.items;

	if (!send || send->queue != EV_QUEUE_SEND ||
	    !(incident->qp->datagram || qp_is_srd(incident->qp)))
		return;
	map_for_each(&incident->device->ahs, entry) {
		const struct ah *ah = entry->value;

		if (ah->number != send->request.destination.ah)
			continue;
		incident->remote_av = ah->av;
		incident->remote_qp_num = send->request.destination.qp_num;
	}
}

/* A QP stops at its first failure. One of SRD goes on, and has an incident for each kind. */
static struct incident *add_if_first(struct qp *qp, const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;
	bool flush = e->status == IBV_WC_WR_FLUSH_ERR;
	struct incident **first = flush ? &qp->flush : &qp->failure;

	if (!flush && qp_is_srd(qp))
		return incident_once(qp->device, qp, event, e->vendor_err << 8 | e->status,
				     (uint64_t)1 << 32 | qp->pub.index);
	if (*first) {
		repeat(*first, event);
		return NULL;
	}
	/* What follows a failure, or the program's own teardown, needs no explaining. */
	if (flush &&
	    (qp->failure || qp->state == IBV_QPS_ERR || (qp->failure_seen && qp_is_srd(qp)))) {
		if (!qp->first_flush)
			qp->first_flush = event->time;
		return NULL;
	}
	return *first = incident_add(qp->device, qp, event);
}

struct incident *incident_completion(struct qp *qp, const struct event *event,
				     const struct queue *queue, const struct queue *other)
{
	struct incident *incident = add_if_first(qp, event);

	if (!incident)
		return NULL;
	incident->queue = queue->kind;
	incident->sure = true;
	if (incident == qp->flush) {
		qp->first_flush = event->time;
		return incident;
	}
	if (samples_failing(qp) && samples_failing(qp)->found)
		add_suspect(incident, queue, &samples_failing(qp)->request);
	add_suspects(incident, queue);
	if (other)
		add_suspects(incident, other);
	find_destination(incident);
	CALL_QP_HOOKS(qp, ON_FAILED_COMPLETION, .incident = incident);
	return incident;
}

void incident_settle(struct incident *incident, bool sure)
{
	const struct qp *qp = incident->qp;

	incident->sure &= sure && incident->suspects.count;
	incident->successes = qp->pub.sends.completed + qp->pub.recvs.completed;
	if (incident->successes < samples_successes(qp))
		incident->successes = samples_successes(qp);
	incident->last_success = qp->last_success;
}

static void take_refusal(struct device *device, struct qp *qp, const struct event *event)
{
	const struct ev_post_failed *e = &event->as.post_failed;
	const struct ev_caps *cap = qp ? &qp->pub.info.cap : &(struct ev_caps){};
	struct shared_queue *shared = qp ? NULL : shared_queue_of(device, e->srq, e->wq);
	uint32_t max_sge = e->queue == EV_QUEUE_SEND ? cap->max_send_sge : cap->max_recv_sge;
	/* One error number may stand for several mistakes, each worth a finding. */
	bool oversize = e->wr.num_sge > (shared ? shared->max_sge : max_sge) ||
			(e->wr.send_flags & IBV_SEND_INLINE && e->wr.length > cap->max_inline_data);
	uint32_t kind = (uint16_t)e->ret | e->queue << 16 | oversize << 24 |
			(qp && qp->state < IBV_QPS_RTS) << 25;
	struct incident *incident;

	if (!qp && !shared)
		return;
	incident = incident_once(device, qp, event, kind, qp ? qp->pub.index : shared->number);
	if (!incident)
		return;
	if (shared) {
		shared->used = true;
		incident->shared = shared;
		incident->queue = shared->queue.kind;
	} else {
		incident->queue = e->queue == EV_QUEUE_SEND ? EV_QUEUE_SEND : EV_QUEUE_RECV;
	}
	CALL_HOOKS(device->model, ON_REFUSED_POST, .qp = qp, .incident = incident);
}

static void take_async(struct device *device, struct qp *qp, const struct event *event)
{
	const struct ev_async_event *e = &event->as.async_event;
	struct incident *incident;

	switch (e->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_PATH_MIG_ERR:
		incident = incident_once(device, qp, event, e->event_type, qp ? qp->pub.index : 0);
		if (incident && qp && e->event_type != IBV_EVENT_PATH_MIG_ERR && !qp->fatal)
			qp->fatal = incident;
		break;
	case IBV_EVENT_CQ_ERR:
		incident = incident_once(device, NULL, event, e->event_type, e->cq);
		if (incident)
			incident->cq = cq_use(device, e->cq);
		break;
	case IBV_EVENT_DEVICE_FATAL:
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_WQ_FATAL:
		incident_once(device, NULL, event, e->event_type, e->port | (e->srq | e->wq) << 8);
		break;
	default:
		break;
	}
}

/* Whether a call that succeeded did what one that failed was meant to do. */
static bool is_retry(const struct incident *failed, const struct qp *qp, const struct event *event)
{
	const union ev_any *before = &failed->event.as, *now = &event->as;

	if (failed->event.type != event->type)
		return false;
	if (event->type == EV_MODIFY_QP)
		return failed->qp == qp &&
		       before->modify_qp.attr.qp_state == now->modify_qp.attr.qp_state;
	if (event->type == EV_REG_MR)
		return now->reg_mr.mr.addr - before->reg_mr.mr.addr < before->reg_mr.mr.length ||
		       before->reg_mr.mr.addr - now->reg_mr.mr.addr < now->reg_mr.mr.length ||
		       now->reg_mr.mr.length >= before->reg_mr.mr.length;
	return true;
}

/*
 * NCCL, UCX and libfabric learn whether a device takes dma-bufs from how a registration with no
 * descriptor fails. It names at most one page, at offset and address 0.
 */
static bool is_dmabuf_probe(const struct event *event)
{
	const struct ev_mr *mr = &event->as.reg_mr.mr;

	return event->type == EV_REG_MR && mr->kind == EV_MR_DMABUF && !mr->addr && !mr->iova &&
	       (!mr->length || mr->length == SMALL_PAGE || mr->length == LARGE_PAGE);
}

static void take_call(struct device *device, struct qp *qp, const struct event *event, int32_t ret)
{
	struct process *process = device->process;
	struct incident *same = NULL;

	if (!ret) {
		if (qp && qp->rejection && is_retry(qp->rejection, qp, event))
			qp->rejection->recovered = event->time;
		array_for_each(&process->failed_calls, failed)
			if (!(*failed)->recovered && is_retry(*failed, qp, event))
				(*failed)->recovered = event->time;
		return;
	}
	if (incident_is_injected(process, ret, 0) || is_dmabuf_probe(event))
		return;
	if (qp && event->type == EV_MODIFY_QP)
		same = qp->rejection;
	else
		array_for_each(&process->failed_calls, failed)
			if ((*failed)->event.type == event->type && (*failed)->device == device &&
			    event_call(&(*failed)->event)->ret == ret)
				same = *failed;
	if (same) {
		/* One that was got over gives way to one that may not be. */
		if (same->recovered) {
			memcpy(&same->event, event,
			       offsetof(struct event, as) + ev_infos[event->type].size);
			same->qp = qp;
			same->state = qp ? qp->state : IBV_QPS_UNKNOWN;
		}
		repeat(same, event);
		return;
	}
	same = incident_add(device, qp, event);
	if (qp && event->type == EV_MODIFY_QP)
		qp->rejection = same;
	else if (same)
		(void)model_append(device->model, &process->failed_calls, same);
}

void incidents_take(struct device *device, struct qp *qp, const struct event *event)
{
	const struct ev_call *call = event_call(event);
	const union ev_any *e = &event->as;
	struct incident *incident;

	switch (event->type) {
	case EV_INJECTED:
		device->process->injecting = true;
		device->process->injection = e->injected;
		incident_once(device, qp, event, e->injected.status,
			      map_hash_text(e->injected.call));
		break;
	case EV_COMPLETION:
		if (!incident_is_injected(device->process, 0, e->completion.status) &&
		    e->completion.status != IBV_WC_WR_FLUSH_ERR)
			incident_once(device, NULL, event, e->completion.status, e->completion.cq);
		break;
	case EV_POST_FAILED:
		if (!incident_is_injected(device->process, e->post_failed.ret, 0))
			take_refusal(device, qp, event);
		break;
	case EV_POLL_FAILED:
		if (incident_is_injected(device->process, e->poll_failed.ret, 0))
			break;
		incident = incident_once(device, NULL, event, 0, e->poll_failed.cq);
		if (incident)
			incident->cq = cq_use(device, e->poll_failed.cq);
		break;
	case EV_DEVX_REFUSED:
		incident_once(device, qp, event,
			      e->devx_refused.opcode << 16 | (uint16_t)e->devx_refused.call.ret,
			      (uint64_t)e->devx_refused.syndrome << 32 |
				      (qp ? qp->pub.index + 1 : 0));
		break;
	case EV_ASYNC_EVENT:
		take_async(device, qp, event);
		break;
	default:
		if (call)
			take_call(device, qp, event, call->ret);
	}
}

void incidents_forget(struct model *model)
{
	array_for_each(&model->incidents, slot) {
		struct incident *incident = *slot;
		struct qp *qp = incident->qp;

		if (qp)
			qp->failure = qp->flush = qp->fatal = qp->rejection = NULL;
		map_clear(&incident->device->incidents, NULL);
		incident->device->process->failed_calls.count = 0;
		array_for_each(&incident->suspects, suspect)
			free(suspect->sges);
		free(incident->suspects.items);
		notes_clear(&incident->notes);
		free(incident);
	}
	free(model->incidents.items);
	memset(&model->incidents, 0, sizeof(model->incidents));
}
