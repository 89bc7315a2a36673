// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A QP's life: its description, its states and its end. */
#include "analyze/model/private.h"

static const char no_address[] = "";

struct qp *qp_add(struct device *device, uint32_t qp_num, int64_t time)
{
	struct model *model = device->model;
	struct qp *qp = checked(model, calloc(1, sizeof(*qp)));

	if (!qp || !model_append(model, &model->qps, qp)) {
		free(qp);
		return NULL;
	}
	qp->pub = (struct model_qp){ .device = &device->pub,
				     .process = &device->process->pub,
				     .index = model->qp_count++,
				     .qp_num = qp_num,
				     .local_address = no_address,
				     .remote_address = no_address,
				     .first_time = time };
	qp->device = device;
	qp->process = device->process;
	qp->state = IBV_QPS_UNKNOWN;
	directory_add_qp(model, qp);
	samples_init(qp);
	queue_init(&qp->sq, EV_QUEUE_SEND);
	queue_init(&qp->rq, EV_QUEUE_RECV);
	return model_append(model, &qp->process->qps, qp) && !model->failed ? qp : NULL;
}

/* The two share one block. */
static void free_addresses(struct qp *qp)
{
	if (qp->pub.local_address != no_address)
		free((char *)qp->pub.local_address);
}

void qp_set_addresses(struct qp *qp, const char *local, const char *remote)
{
	size_t local_size = strlen(local) + 1, remote_size = strlen(remote) + 1;
	char *both = checked(qp->device->model, malloc(local_size + remote_size));

	if (!both)
		return;
	free_addresses(qp);
	qp->pub.local_address = memcpy(both, local, local_size);
	qp->pub.remote_address = memcpy(both + local_size, remote, remote_size);
}

void qp_free(struct qp *qp)
{
	free_addresses(qp);
	free(qp->target_av);
	samples_free(qp);
	queue_free(&qp->sq);
	queue_free(&qp->rq);
	fifo_clear(&qp->inbound);
	histogram_clear(&qp->pub.latency);
	notes_clear(&qp->notes);
	free(qp);
}

void qp_abandon(struct qp *qp, int64_t time)
{
	CALL_QP_HOOKS(qp, ON_QP_ABANDON);
	if (!qp->left_waiting) {
		qp->receives_left = queue_depth(qp_receives(qp));
		qp->left_waiting = qp->receives_left || qp->inbound.count;
	}
	queue_abandon(qp->device, qp, &qp->sq, time);
	queue_abandon(qp->device, qp, &qp->rq, time);
	fifo_clear(&qp->inbound);
}

static void end(struct qp *qp, int64_t time)
{
	if (!qp->pub.ended)
		qp->pub.ended = time;
	qp->destroyed = true;
	qp->device->model->generation++;
}

/* Requests that were seen before the description are put right. */
static void describe(struct qp *qp, const struct ev_qp *info)
{
	struct model_counts *recvs = &qp->pub.recvs;

	qp->pub.info = *info;
	qp->pub.described = true;
	qp->send_cq = cq_use(qp->device, info->send_cq);
	qp->recv_cq = cq_use(qp->device, info->recv_cq);
	qp->signal_all = info->sq_sig_all ? IBV_SEND_SIGNALED : 0;
	qp->unordered = info->qp_type == IBV_QPT_DRIVER;
	qp->datagram = info->qp_type == IBV_QPT_UD;
	queue_size(&qp->sq, info->cap.max_send_wr);
	queue_size(&qp->rq, info->cap.max_recv_wr);
	for (uint32_t i = 0; i < qp->sq.requests.count; i++) {
		struct model_request *request = request_at(&qp->sq.requests, i);

		request->send_flags |= qp->signal_all;
		if (qp->send_cq && request->send_flags & IBV_SEND_SIGNALED)
			qp->send_cq->due++;
	}
	if (qp->send_cq && qp->sq.last_completion > qp->send_cq->last_completion)
		qp->send_cq->last_completion = qp->sq.last_completion;
	if (qp->datagram && recvs->bytes >= recvs->completed * GRH_SIZE)
		recvs->bytes -= recvs->completed * GRH_SIZE;
	qp->srq = info->srq ? shared_queue_of(qp->device, info->srq, 0) : NULL;
	if (qp->srq) {
		qp->srq->used = true;
		recvs->posted = recvs->completed + recvs->errors;
	}
	CALL_QP_HOOKS(qp, ON_QP_DESCRIBED);
}

static void anchor(struct queue *queue, int64_t time)
{
	if (!queue_depth(queue) && !queue->last_completion)
		queue->anchored = queue->counted_from = time;
}

static void mark_created(struct qp *qp, int64_t time)
{
	qp->pub.created = time;
	if (qp->state == IBV_QPS_UNKNOWN)
		qp->state = IBV_QPS_RESET;
	anchor(&qp->sq, time);
	anchor(&qp->rq, time);
}

/* The QP that a control event names. An earlier one with its number has ended unseen. */
static struct qp *qp_named(struct device *device, uint32_t serial, uint32_t qp_num, int64_t time)
{
	struct qp *qp = qp_numbered(device, qp_num);

	if (qp && (qp->pub.info.qp == serial || (!qp->pub.info.qp && !qp->destroyed))) {
		qp->pub.info.qp = serial;
		return qp;
	}
	if (qp && !qp->destroyed) {
		end(qp, time);
		qp_abandon(qp, time);
	}
	qp = qp_add(device, qp_num, time);
	if (qp)
		qp->pub.info.qp = serial;
	return qp;
}

static struct qp *take_create(struct device *device, const struct event *event)
{
	const struct ev_create_qp *e = &event->as.create_qp;
	struct qp *qp = qp_named(device, e->qp.qp, e->qp.qp_num, event->time);

	/* Serial numbers begin again after an exec. */
	if (qp && (qp->pub.created || qp->destroyed)) {
		end(qp, event->time);
		qp = qp_add(device, e->qp.qp_num, event->time);
	}
	if (!qp)
		return NULL;
	if (!qp->pub.described)
		describe(qp, &e->qp);
	mark_created(qp, call_begin(event, &e->call));
	return qp;
}

#define ATTRIBUTE(mask, member)                                                                    \
	{                                                                                          \
		mask, offsetof(struct ev_qp_attr, member), offsetof(struct model_qp_attr, member), \
			sizeof(((struct ev_qp_attr *)0)->member)                                   \
	}

static const struct qp_attribute {
	uint32_t mask;
	uint8_t from;
	uint8_t to;
	uint8_t size;
} attributes[] = {
	ATTRIBUTE(IBV_QP_STATE, qp_state),
	ATTRIBUTE(IBV_QP_ACCESS_FLAGS, qp_access_flags),
	ATTRIBUTE(IBV_QP_PKEY_INDEX, pkey_index),
	ATTRIBUTE(IBV_QP_PORT, port_num),
	ATTRIBUTE(IBV_QP_QKEY, qkey),
	ATTRIBUTE(IBV_QP_AV, av),
	ATTRIBUTE(IBV_QP_PATH_MTU, path_mtu),
	ATTRIBUTE(IBV_QP_TIMEOUT, timeout),
	ATTRIBUTE(IBV_QP_RETRY_CNT, retry_cnt),
	ATTRIBUTE(IBV_QP_RNR_RETRY, rnr_retry),
	ATTRIBUTE(IBV_QP_RQ_PSN, rq_psn),
	ATTRIBUTE(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
	ATTRIBUTE(IBV_QP_MIN_RNR_TIMER, min_rnr_timer),
	ATTRIBUTE(IBV_QP_SQ_PSN, sq_psn),
	ATTRIBUTE(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	ATTRIBUTE(IBV_QP_DEST_QPN, dest_qp_num),
};

static void merge(struct qp *qp, const struct ev_qp_attr *attr, uint32_t mask,
		  const struct ev_local *local)
{
	if (mask & IBV_QP_DEST_QPN)
		peers_leave(qp);
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++)
		if (mask & attributes[i].mask)
			memcpy((char *)&qp->pub.attr + attributes[i].to,
			       (const char *)attr + attributes[i].from, attributes[i].size);
	if (mask & IBV_QP_AV || (mask & IBV_QP_PORT && !qp_has(qp, IBV_QP_AV)))
		qp->pub.local = *local;
	qp->pub.attr.attr_mask |= mask;
	qp->device->model->generation++;
}

/* The attributes of a QP show which states it has passed. */
static void infer_states(struct qp *qp)
{
	if (qp->state != IBV_QPS_UNKNOWN)
		qp->reached |= 1U << qp->state;
	if (qp_has(qp, IBV_QP_SQ_PSN) || qp->state == IBV_QPS_SQD || qp->state == IBV_QPS_SQE)
		qp->reached |= 1U << IBV_QPS_RTS;
	if (qp_has(qp, IBV_QP_RQ_PSN) || qp_reached(qp, IBV_QPS_RTS))
		qp->reached |= 1U << IBV_QPS_RTR;
}

/* A QP that is used again after a reset is another connection. */
static struct qp *renew(struct qp *old, int64_t time)
{
	struct qp *qp = qp_add(old->device, old->pub.qp_num, time);

	if (!qp)
		return NULL;
	qp->pub.info.qp = old->pub.info.qp;
	if (old->pub.described)
		describe(qp, &old->pub.info);
	mark_created(qp, time);
	return qp;
}

static struct qp *take_modify(struct device *device, const struct event *event)
{
	const struct ev_modify_qp *e = &event->as.modify_qp;
	struct qp *qp = qp_named(device, e->qp, e->qp_num, event->time);
	uint8_t state = e->attr.attr_mask & IBV_QP_STATE ? e->attr.qp_state : IBV_QPS_UNKNOWN;
	int64_t begin = call_begin(event, &e->call);

	if (qp && qp->destroyed && state != IBV_QPS_RESET && state != IBV_QPS_ERR)
		qp = renew(qp, begin);
	if (!qp || e->call.ret || qp->destroyed)
		return qp;
	if (state == IBV_QPS_RESET && (qp->state != IBV_QPS_RESET || qp->first_post)) {
		end(qp, begin);
		qp_abandon(qp, event->time);
		return qp;
	}
	merge(qp, &e->attr, e->attr.attr_mask, &e->local);
	if (state < IBV_QPS_UNKNOWN) {
		if (!qp->entered[state] && e->old_state != state)
			qp->entered[state] = begin;
		qp->state = state;
	}
	infer_states(qp);
	if (state == IBV_QPS_RTR || state == IBV_QPS_RTS)
		qp->process->last_progress = event->time;
	peers_join(qp);
	return qp;
}

/* A dump may be older than the events around it, so it only adds to what is known. */
static struct qp *take_state(struct device *device, const struct event *event)
{
	const struct ev_state_qp *e = &event->as.state_qp;
	struct qp *qp = qp_named(device, e->qp.qp, e->qp.qp_num, event->time);
	uint8_t state = e->attr.qp_state;

	if (!qp || (qp->destroyed && qp->pub.described))
		return qp;
	if (!qp->pub.described)
		describe(qp, &e->qp);
	merge(qp, &e->attr, e->attr.attr_mask & ~qp->pub.attr.attr_mask, &e->local);
	if (state < IBV_QPS_UNKNOWN && (qp->state == IBV_QPS_UNKNOWN || state > qp->state))
		qp->pub.attr.qp_state = qp->state = state;
	infer_states(qp);
	if (qp->state < IBV_QPS_RTS && !qp->sq.anchored)
		anchor(&qp->sq, event->time);
	if (qp->state == IBV_QPS_RESET && !qp->rq.anchored)
		anchor(&qp->rq, event->time);
	peers_join(qp);
	return qp;
}

static struct qp *take_destroy(struct device *device, const struct event *event)
{
	const struct ev_destroy_qp *e = &event->as.destroy_qp;
	struct qp *qp = qp_named(device, e->qp, e->qp_num, event->time);

	if (qp && !e->call.ret) {
		end(qp, call_begin(event, &e->call));
		qp->destroyed_by = event->time;
		qp_abandon(qp, event->time);
	}
	return qp;
}

struct qp *qps_take(struct device *device, const struct event *event)
{
	const union ev_any *e = &event->as;

	switch (event->type) {
	case EV_CREATE_QP:
		return e->create_qp.call.ret ? NULL : take_create(device, event);
	case EV_MODIFY_QP:
		return take_modify(device, event);
	case EV_STATE_QP:
		return take_state(device, event);
	case EV_DESTROY_QP:
		return take_destroy(device, event);
	case EV_QP_PROGRESS:
		return qp_named(device, e->qp_progress.qp, e->qp_progress.qp_num, event->time);
	case EV_QP_SAMPLE:
		return qp_named(device, e->qp_sample.qp, e->qp_sample.qp_num, event->time);
	case EV_SAMPLED_FAILURE:
		return qp_posted_to(device, e->sampled_failure.wr.qp_num, event->time);
	case EV_DEVX_REFUSED:
		return e->devx_refused.qp_num ? qp_numbered(device, e->devx_refused.qp_num) : NULL;
	case EV_QP_PATH:
		return qp_numbered(device, e->qp_path.qp_num);
	case EV_RNR_NAK:
		return qp_numbered(device, e->rnr_nak.qp_num);
	case EV_RETRY:
		return qp_numbered(device, e->retry.qp_num);
	case EV_ASYNC_EVENT:
		return e->async_event.qp_num ? qp_numbered(device, e->async_event.qp_num) : NULL;
	case EV_INJECTED:
		return e->injected.qp_num ? qp_numbered(device, e->injected.qp_num) : NULL;
	case EV_BIND_MW:
		return qp_numbered(device, e->bind_mw.qp_num);
	case EV_ATTACH_MCAST:
	case EV_DETACH_MCAST:
		return qp_numbered(device, e->attach_mcast.qp_num);
	default:
		return NULL;
	}
}
