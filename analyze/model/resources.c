// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* CQs, SRQs, WQs and AHs. One that is destroyed is freed, unless something points at it. */
#include "analyze/model/private.h"

static struct cq *cq_of(struct device *device, uint32_t number)
{
	struct cq *cq =
		checked(device->model, map_obtain(&device->cqs, MAP_KEY(0, number), sizeof(*cq)));

	if (cq)
		cq->info.cq = number;
	return cq;
}

struct cq *cq_use(struct device *device, uint32_t number)
{
	struct cq *cq = number ? cq_of(device, number) : NULL;

	if (cq)
		cq->used = true;
	return cq;
}

void cqs_take_signal(struct device *device, const struct event *event)
{
	bool arming = event->type == EV_REQ_NOTIFY_CQ;
	uint32_t number = arming ? event->as.req_notify_cq.cq : event->as.cq_event.cq;
	struct cq *cq = map_get(&device->cqs, MAP_KEY(0, number));

	if (!cq)
		return;
	if (!arming) {
		cq->notified = event->time;
		return;
	}
	/* A request for all completions outranks one for solicited ones that is made beside it. */
	cq->solicited_only = event->as.req_notify_cq.solicited_only &&
			     (cq->solicited_only || cq->armed <= cq->notified);
	cq->armed = event->time;
	cq->rearmed |= cq->notified != 0;
}

static void describe_cq(struct device *device, const struct ev_cq *info)
{
	struct cq *cq = cq_of(device, info->cq);

	if (cq)
		cq->info = *info;
}

static void destroy_cq(struct device *device, uint32_t number)
{
	const struct cq *cq = map_get(&device->cqs, MAP_KEY(0, number));

	if (cq && !cq->used)
		free(map_remove(&device->cqs, MAP_KEY(0, number)));
}

struct shared_queue *shared_queue_of(struct device *device, uint32_t srq, uint32_t wq)
{
	struct shared_queue *shared =
		checked(device->model, map_obtain(&device->shared_queues,
						  MAP_KEY(srq, srq ? 0 : wq), sizeof(*shared)));

	if (shared && !shared->queue.limit) {
		shared->number = srq ? srq : wq;
		queue_init(&shared->queue, srq ? EV_QUEUE_SRQ : EV_QUEUE_WQ);
	}
	return shared;
}

/* `created` is 0 for one that was there before. */
static void size_shared(struct shared_queue *shared, uint32_t max_wr, uint32_t max_sge,
			int64_t created)
{
	shared->max_wr = max_wr;
	shared->max_sge = max_sge;
	queue_size(&shared->queue, max_wr);
	if (created)
		shared->queue.anchored = shared->queue.counted_from = created;
}

static void describe_srq(struct device *device, const struct ev_srq *info, int64_t created)
{
	struct shared_queue *shared = shared_queue_of(device, info->srq, 0);
	struct cq *cq = info->srq_type == IBV_SRQT_XRC ? cq_use(device, info->cq) : NULL;

	if (!shared)
		return;
	shared->pd = info->pd;
	size_shared(shared, info->max_wr, info->max_sge, created);
	if (cq) {
		cq->xrc_srq = shared;
		shared->used = true;
	}
}

static void describe_wq(struct device *device, const struct ev_wq *info, int64_t created)
{
	struct shared_queue *shared = shared_queue_of(device, 0, info->wq);

	if (!shared)
		return;
	shared->pd = info->pd;
	shared->used = true;
	size_shared(shared, info->max_wr, info->max_sge, created);
	model_put(device->model, &device->wqs, MAP_KEY(0, info->wq_num), shared);
}

static void shared_queue_abandon(struct device *device, struct shared_queue *shared, int64_t time)
{
	if (queue_depth(&shared->queue))
		shared->left = queue_depth(&shared->queue);
	queue_abandon(device, NULL, &shared->queue, time);
}

void shared_queues_abandon(struct process *process, int64_t time)
{
	array_for_each(&process->devices, device)
		map_for_each(&(*device)->shared_queues, entry)
			shared_queue_abandon(*device, entry->value, time);
}

static void destroy_shared(struct device *device, struct map_key key, int64_t time)
{
	struct shared_queue *shared = map_get(&device->shared_queues, key);

	if (!shared)
		return;
	shared_queue_abandon(device, shared, time);
	shared->destroyed = true;
	if (!shared->used)
		free(map_remove(&device->shared_queues, key));
}

static void describe_ah(struct device *device, const struct ev_ah *info)
{
	struct ah *ah =
		checked(device->model, map_obtain(&device->ahs, MAP_KEY(0, info->ah), sizeof(*ah)));

	if (ah)
		*ah = (struct ah){ .av = info->av,
				   .number = ah->number ?: ++device->ahs_seen,
				   .pd = info->pd };
}

void resources_take(struct device *device, const struct event *event)
{
	const union ev_any *e = &event->as;
	const struct ev_call *call = event_call(event);

	if (call && call->ret)
		return;
	switch (event->type) {
	case EV_CREATE_CQ:
	case EV_RESIZE_CQ:
		describe_cq(device, &e->create_cq.cq);
		break;
	case EV_STATE_CQ:
		describe_cq(device, &e->state_cq);
		break;
	case EV_DESTROY_CQ:
		destroy_cq(device, e->destroy_cq.cq.cq);
		break;
	case EV_CREATE_SRQ:
		describe_srq(device, &e->create_srq.srq, event->time);
		break;
	case EV_MODIFY_SRQ:
		describe_srq(device, &e->modify_srq.srq, 0);
		break;
	case EV_STATE_SRQ:
		describe_srq(device, &e->state_srq, 0);
		break;
	case EV_DESTROY_SRQ:
		destroy_shared(device, MAP_KEY(e->destroy_srq.srq.srq, 0), event->time);
		break;
	case EV_CREATE_WQ:
		describe_wq(device, &e->create_wq.wq, event->time);
		break;
	case EV_STATE_WQ:
		describe_wq(device, &e->state_wq, 0);
		break;
	case EV_DESTROY_WQ:
		map_remove(&device->wqs, MAP_KEY(0, e->destroy_wq.wq.wq_num));
		destroy_shared(device, MAP_KEY(0, e->destroy_wq.wq.wq), event->time);
		break;
	case EV_CREATE_AH:
		describe_ah(device, &e->create_ah.ah);
		break;
	case EV_STATE_AH:
		describe_ah(device, &e->state_ah);
		break;
	case EV_DESTROY_AH:
		free(map_remove(&device->ahs, MAP_KEY(0, e->destroy_ah.ah.ah)));
		break;
	default:
		break;
	}
}

static void free_shared(void *value)
{
	struct shared_queue *shared = value;

	queue_free(&shared->queue);
	free(shared);
}

static void free_cq(void *cq)
{
	notes_clear(&((struct cq *)cq)->notes);
	free(cq);
}

void resources_free(struct device *device)
{
	map_clear(&device->cqs, free_cq);
	map_clear(&device->shared_queues, free_shared);
	map_clear(&device->wqs, NULL);
	map_clear(&device->ahs, free);
}
