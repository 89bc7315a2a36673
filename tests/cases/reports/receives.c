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

/* The ends connect anew, and the server counts on the receives that it posted before. */
static void recv_reset(struct end *e)
{
	start(e, 4);
	if (e->client)
		transfer(e, IBV_WR_SEND, MSG);
	else
		reap(e->recv_cq, 1);
	meet(e);
	must(connect_qp(e));
	post_receives(e, !e->client && fixed);
	if (e->client)
		transfer(e, IBV_WR_RDMA_WRITE, MSG);
	meet(e);
	if (e->client)
		transfer(e, IBV_WR_SEND, MSG);
	else
		reap(e->recv_cq, 1);
	finish(e);
}

/* Over UC, the server posts the receive for the third message only after it was sent. */
static void uc_dropped(struct end *e)
{
	e->type = IBV_QPT_UC;
	start(e, fixed ? 3 : 2);
	for (int i = 0; e->client && i < 3; i++)
		transfer(e, IBV_WR_SEND, MSG);
	meet(e);
	if (!e->client) {
		reap(e->recv_cq, 2);
		nap(1000);
		post_receives(e, 1);
		reap(e->recv_cq, 1);
	}
	finish(e);
}

const struct scenario receives_scenarios[] = {
	{ "srq-dry", srq_dry, HANGS },
	{ "recv-reset", recv_reset, HANGS },
	{ "uc-dropped", uc_dropped, HANGS },
	{ NULL },
};
