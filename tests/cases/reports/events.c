// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Mistakes with completion channels and the events that they deliver. */
#include "rig.h"

/* Two CQs share a channel, and both events are acknowledged on the second. */
static void cq_unacked(struct end *e)
{
	struct ibv_cq *first, *second;

	start(e, 1);
	must(!ibv_req_notify_cq(e->send_cq, 0) && !ibv_req_notify_cq(e->recv_cq, 0));
	post_receives(e, e->client);
	meet(e);
	transfer(e, IBV_WR_SEND, MSG);
	reap(e->recv_cq, 1);
	first = sleep_on_channel(e);
	second = sleep_on_channel(e);
	ibv_ack_cq_events(e->client && !fixed ? second : first, 1);
	ibv_ack_cq_events(second, 1);
	finish(e);
}

/* The server reads the event that its SRQ runs low, and never acknowledges it. */
static void async_unacked(struct end *e)
{
	struct ibv_async_event event;

	e->shared_receives = true;
	start(e, 2);
	must(e->client ||
	     !ibv_modify_srq(e->srq, &(struct ibv_srq_attr){ .srq_limit = 2 }, IBV_SRQ_LIMIT));
	meet(e);
	if (e->client) {
		transfer(e, IBV_WR_SEND, MSG);
		meet(e);
		return;
	}
	reap(e->recv_cq, 1);
	must(!ibv_get_async_event(e->ctx, &event) &&
	     event.event_type == IBV_EVENT_SRQ_LIMIT_REACHED);
	if (fixed)
		ibv_ack_async_event(&event);
	meet(e);
	watch("ibv_destroy_srq");
	must(!ibv_destroy_qp(e->qp) && !ibv_destroy_srq(e->srq));
}

const struct scenario events_scenarios[] = {
	{ "cq-unacked", cq_unacked, HANGS },
	{ "async-unacked", async_unacked, HANGS },
	{ NULL },
};
