// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Threads that sleep on a completion channel, and are never woken. */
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

const struct scenario wakeups_scenarios[] = {
	{ "cq-late-arm", cq_late_arm, HANGS },
	{ NULL },
};
