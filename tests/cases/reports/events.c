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

const struct scenario events_scenarios[] = {
	{ "cq-unacked", cq_unacked, HANGS },
	{ NULL },
};
