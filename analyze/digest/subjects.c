// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/digest/subjects.h"

#include "analyze/clocks.h"
#include "analyze/model/history.h"
#include "analyze/model/private.h"
#include "analyze/rules/rule.h"

enum keeping keeping_of(const struct event *event)
{
	const struct ev_call *call = event_call(event);

	if (ev_infos[event->type].class == EV_CLASS_DATA)
		return KEEP_REQUEST;
	if (call && call->ret && ev_infos[event->type].class != EV_CLASS_CM)
		return KEEP_REPEAT;
	switch (event->type) {
	case EV_POST_FAILED:
	case EV_POST_ABORT:
	case EV_POLL_FAILED:
	case EV_INJECTED:
	case EV_STAGE:
	case EV_RNR_NAK:
	case EV_RETRY:
	case EV_PACKET_DROPPED:
	case EV_REQUEST_REJECTED:
	case EV_MODIFY_SRQ:
	case EV_BIND_MW:
	case EV_CALL_PENDING:
		return KEEP_REPEAT;
	case EV_ASYNC_EVENT:
		return event->as.async_event.event_type == IBV_EVENT_SRQ_LIMIT_REACHED ?
			       KEEP_REPEAT :
			       KEEP_ALWAYS;
	case EV_TALLY:
	case EV_PROGRESS:
	case EV_CQ_PROGRESS:
	case EV_SRQ_PROGRESS:
	case EV_QP_SAMPLE:
	case EV_PROCESS_STATE:
	case EV_PROCESS_CPU:
		return KEEP_LATEST;
	case EV_REG_MR:
	case EV_DEREG_MR:
	case EV_MR_UNMAPPED:
	case EV_CREATE_AH:
	case EV_DESTROY_AH:
		return KEEP_CHURN;
	case EV_QP_PROGRESS:
	case EV_THREAD_STATE:
		return KEEP_NEVER;
	default:
		return KEEP_ALWAYS;
	}
}

/* 0 if it names none. */
static uint32_t qp_num_of(const struct event *event)
{
	const union ev_any *e = &event->as;

	switch (event->type) {
	case EV_POST_SEND:
		return e->post_send.qp_num;
	case EV_POST_RECV:
		return e->post_recv.srq || e->post_recv.wq ? 0 : e->post_recv.qp_num;
	case EV_POST_SGE:
		return e->post_sge.queue <= EV_QUEUE_RECV ? e->post_sge.qp_num : 0;
	case EV_COMPLETION:
		return e->completion.qp_num;
	case EV_POST_FAILED:
		return e->post_failed.srq || e->post_failed.wq ? 0 : e->post_failed.wr.qp_num;
	case EV_POST_ABORT:
		return e->post_abort.qp_num;
	case EV_CREATE_QP:
	case EV_STATE_QP:
		return e->state_qp.qp.qp_num;
	case EV_MODIFY_QP:
		return e->modify_qp.qp_num;
	case EV_DESTROY_QP:
		return e->destroy_qp.qp_num;
	case EV_QP_SAMPLE:
		return e->qp_sample.qp_num;
	case EV_SAMPLED_FAILURE:
		return e->sampled_failure.wr.qp_num;
	default:
		return 0;
	}
}

uint32_t repeat_key(const struct event *event)
{
	const union ev_any *e = &event->as;

	switch (event->type) {
	case EV_RNR_NAK:
	case EV_RETRY:
		return e->retry.qp_num;
	case EV_PACKET_DROPPED:
	case EV_REQUEST_REJECTED:
		return e->packet_dropped.qp_num ^ (uint32_t)map_hash_text(e->packet_dropped.reason);
	case EV_MODIFY_SRQ:
		return e->modify_srq.srq.srq;
	case EV_BIND_MW:
		return e->bind_mw.mw;
	case EV_CALL_PENDING:
		return e->call_pending.serial;
	case EV_CQ_PROGRESS:
		return e->cq_progress.cq;
	case EV_SRQ_PROGRESS:
		return e->srq_progress.srq;
	case EV_REQ_NOTIFY_CQ:
		return e->req_notify_cq.cq << 1 | !!e->req_notify_cq.solicited_only;
	case EV_CQ_EVENT:
		return e->cq_event.cq;
	default:
		return qp_num_of(event);
	}
}

bool event_moves_queues(const struct event *event)
{
	switch (event->type) {
	case EV_POST_SEND:
	case EV_POST_RECV:
	case EV_COMPLETION:
	case EV_POST_FAILED:
	case EV_POST_ABORT:
	case EV_QP_SAMPLE:
		return true;
	default:
		return false;
	}
}

static struct shared_queue *find_shared(const struct device *device, uint32_t srq, uint32_t wq)
{
	return srq || wq ? map_get(&device->shared_queues, MAP_KEY(srq, srq ? 0 : wq)) : NULL;
}

static struct shared_queue *shared_of(const struct subjects *of, const struct event *event)
{
	const union ev_any *e = &event->as;

	switch (event->type) {
	case EV_POST_RECV:
		return find_shared(of->device, e->post_recv.srq, e->post_recv.wq);
	case EV_POST_FAILED:
		return find_shared(of->device, e->post_failed.srq, e->post_failed.wq);
	case EV_COMPLETION:
		if (!of->qp)
			return map_get(&of->device->wqs, MAP_KEY(0, e->completion.qp_num));
		return e->completion.opcode & IBV_WC_RECV ? of->qp->srq : NULL;
	default:
		return NULL;
	}
}

static uint32_t field_at(const struct event *event, uint16_t offset)
{
	uint32_t value;

	memcpy(&value, (const char *)&event->as + offset, sizeof(value));
	return value;
}

/* The recorder's events all name a process by the same two fields. */
static struct process *named_process(const struct model *model, const struct event *event)
{
	static struct {
		bool looked, found;
		uint16_t pid, pid_ns;
	} places[EV_TYPES];
	__typeof__(*places) *place = &places[event->type];
	uint32_t host = event->source->host_index;

	if (!place->looked) {
		struct ev_field fields[EV_MAX_FIELDS];

		for (int i = ev_fields(event->type, fields); i--;) {
			if (!strcmp(fields[i].name, "process"))
				place->pid = fields[i].offset;
			if (!strcmp(fields[i].name, "process_ns")) {
				place->pid_ns = fields[i].offset;
				place->found = true;
			}
		}
		place->looked = true;
	}
	if (!place->found || host >= model->hosts.count)
		return NULL;
	return map_get(&model->hosts.items[host]->processes,
		       MAP_KEY(field_at(event, place->pid_ns), field_at(event, place->pid)));
}

struct subjects subjects_of(const struct model *model, const struct event *event)
{
	uint32_t source = event->source->index, qp_num = qp_num_of(event);
	struct subjects of = {};

	if (ev_infos[event->type].class == EV_CLASS_HOST)
		return (struct subjects){ named_process(model, event) };
	of.device = source < model->sources.count ? model->sources.items[source] : NULL;
	if (!of.device)
		return of;
	of.process = of.device->process;
	of.qp = qp_num ? qp_numbered(of.device, qp_num) : NULL;
	of.shared = shared_of(&of, event);
	return of;
}

struct model *lone_model_create(const struct model_observer *observer, const struct reader *reader)
{
	struct model *model = model_create(observer);

	if (!model || !model_describe_hosts(model, reader)) {
		model_destroy(model);
		return NULL;
	}
	model->joins_no_peers = true;
	rules_attach(model);
	history_attach(model);
	return model;
}
