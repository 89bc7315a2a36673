// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Processes that end while others still need them. */
#include <signal.h>

#include "rig.h"

/* Over UC, the server is killed and the client waits for its answer. */
static void uc_peer_killed(struct end *e)
{
	e->type = IBV_QPT_UC;
	start(e, 4);
	post_receives(e, e->client ? 4 : 0);
	for (int i = 0; i < 4; i++) {
		if (!e->client && i == 3 && !fixed)
			raise(SIGKILL);
		meet(e);
		if (!e->client)
			reap(e->recv_cq, 1);
		transfer(e, IBV_WR_SEND, MSG);
		if (e->client)
			reap(e->recv_cq, 1);
	}
	finish(e);
}

/* In a ring of four, rank 2 crashes. Each other rank exits at its first error. */
static void rank_crashes(struct end *ends)
{
	start(&ends[rank % 2], 0);
	start(&ends[!(rank % 2)], 0);
	for (int i = 0; i < (fixed ? 10 : 500); i++) {
		if (rank == 2 && i == 5 && !fixed)
			raise(SIGSEGV);
		if (!transfer(&ends[0], IBV_WR_RDMA_WRITE, MSG))
			exit(1);
		nap(20);
	}
	finish(&ends[rank % 2]);
	finish(&ends[!(rank % 2)]);
}

const struct scenario deaths_scenarios[] = {
	{ "uc-peer-killed", uc_peer_killed, HANGS },
	{ "rank-crashes", rank_crashes, RING_OF_FOUR },
	{ NULL },
};
