// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Ports that change under a working connection. */
#include "rig.h"

/* The address comes back at another GID index, and the old index is used to reconnect. */
static void gid_moved(struct end *e)
{
	union ibv_gid gid;

	start(e, 0);
	if (e->client) {
		transfer(e, IBV_WR_RDMA_WRITE, MSG);
		must(!system("ip addr del $RXE_IP/24 dev $RXE_NETDEV && sleep 0.3 && "
			     "ip addr add $RXE_IP/24 dev $RXE_NETDEV && sleep 0.3"));
	}
	meet(e);
	read_async_events(e);
	for (int i = 0; fixed && i < 8; i++)
		if (!ibv_query_gid(e->ctx, 1, i, &gid) && !memcmp(&gid, &e->peer.gid, sizeof(gid)))
			gid_index = i;
	if (connect_qp(e) && e->client)
		transfer(e, IBV_WR_RDMA_WRITE, MSG);
	finish(e);
}

/* The port goes down under a working connection. */
static void link_down(struct end *e)
{
	start(e, 0);
	if (e->client) {
		transfer(e, IBV_WR_RDMA_WRITE, MSG);
		must(fixed || !system("ip link set $RXE_NETDEV down"));
		read_async_events(e);
		transfer(e, IBV_WR_RDMA_WRITE, MSG);
	}
	finish(e);
}

/* The same, in a program that reads no asynchronous events. */
static void link_down_unheard(struct end *e)
{
	start(e, 1);
	if (e->client) {
		transfer(e, IBV_WR_RDMA_READ, MSG);
		must(fixed || !system("ip link set $RXE_NETDEV down"));
		transfer(e, IBV_WR_SEND, MSG);
	}
	finish(e);
}

const struct scenario ports_scenarios[] = {
	{ "gid-moved", gid_moved, NEEDS_VM | OWN_PORT },
	{ "link-down", link_down, NEEDS_VM | OWN_PORT },
	{ "link-down-unheard", link_down_unheard, NEEDS_VM | OWN_PORT },
	{ NULL },
};
