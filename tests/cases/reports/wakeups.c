// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Threads that sleep on a completion channel, and are never woken. */
#include <poll.h>

#include "rig.h"

/* A message lands between the last empty poll and the arming of the CQ. */
static void cq_late_arm(struct end *e)
{
	struct ibv_wc wc;

	start(e, 4);
	for (int i = 0; i < 4; i++) {
		bool race = i == 3;

		if (!e->client) {
			must(!ibv_poll_cq(e->recv_cq, 1, &wc));
			must(race || !ibv_req_notify_cq(e->recv_cq, 0));
		}
		meet(e);
		if (e->client)
			transfer(e, IBV_WR_SEND, MSG);
		meet(e);
		if (e->client)
			continue;
		must(!race || !ibv_req_notify_cq(e->recv_cq, 0));
		if (!race || !fixed)
			ibv_ack_cq_events(sleep_on_channel(e), 1);
		reap(e->recv_cq, 1);
	}
	finish(e);
}

/* As an event loop does. */
static void sleep_on_descriptor(struct end *e)
{
	watch("poll");
	must(poll(&(struct pollfd){ e->channel->fd, POLLIN, 0 }, 1, -1) == 1);
	ibv_ack_cq_events(sleep_on_channel(e), 1);
}

/* Two messages raise one event, and the server takes one completion for each event. */
static void cq_not_drained(struct end *e)
{
	start(e, 2);
	must(e->client || !ibv_req_notify_cq(e->recv_cq, 0));
	meet(e);
	for (int i = 0; e->client && i < 2; i++)
		transfer(e, IBV_WR_SEND, MSG);
	meet(e);
	for (int i = 0; !e->client && i < (fixed ? 1 : 2); i++) {
		sleep_on_descriptor(e);
		must(!ibv_req_notify_cq(e->recv_cq, 0));
		reap(e->recv_cq, fixed ? 2 : 1);
	}
	finish(e);
}

/* The server arms its CQ once, and expects an event for every message. */
static void cq_not_rearmed(struct end *e)
{
	start(e, 2);
	for (int i = 0; i < 2; i++) {
		must(e->client || (i && !fixed) || !ibv_req_notify_cq(e->recv_cq, 0));
		meet(e);
		if (e->client) {
			transfer(e, IBV_WR_SEND, MSG);
		} else {
			ibv_ack_cq_events(sleep_on_channel(e), 1);
			reap(e->recv_cq, 1);
		}
	}
	finish(e);
}

const struct scenario wakeups_scenarios[] = {
	{ "cq-late-arm", cq_late_arm, HANGS },
	{ "cq-not-drained", cq_not_drained, HANGS },
	{ "cq-not-rearmed", cq_not_rearmed, HANGS },
	{ NULL },
};
