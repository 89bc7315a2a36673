// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Messages that meet no receive. */
#include "rig.h"

/* The server does not give used buffers back to its SRQ. */
static void srq_dry(struct end *e)
{
	e->shared_receives = !e->client;
	start(e, 8);
	for (int i = 0; i < 12; i++) {
		if (e->client) {
			transfer(e, IBV_WR_SEND, MSG);
		} else {
			reap(e->recv_cq, 1);
			post_receives(e, fixed);
		}
	}
	finish(e);
}

const struct scenario receives_scenarios[] = {
	{ "srq-dry", srq_dry, HANGS },
	{ NULL },
};
