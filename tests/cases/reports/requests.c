// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Requests with a wrong key or address, or too little time. */
#include <arpa/inet.h>

#include "rig.h"

/* The rkey is used in the byte order of the wire. */
static void rkey_byte_order(struct end *e)
{
	start(e, 0);
	if (!fixed)
		e->peer.rkey = htonl(e->peer.rkey);
	if (e->client)
		transfer(e, IBV_WR_RDMA_READ, MSG);
	finish(e);
}

/* The target is given as an offset into the MR. */
static void offset_as_address(struct end *e)
{
	start(e, 0);
	e->peer.addr = (fixed ? e->peer.addr : 0) + PAGE;
	if (e->client)
		transfer(e, IBV_WR_RDMA_READ, MSG);
	finish(e);
}

/* The address passes through 32 bits on its way. */
static void address_truncated(struct end *e)
{
	start(e, 0);
	if (!fixed)
		e->peer.addr = (uint32_t)e->peer.addr;
	if (e->client)
		transfer(e, IBV_WR_RDMA_WRITE, MSG);
	finish(e);
}

/* A second buffer is sent with the first one's lkey. Its MR is then forgotten at teardown. */
static void other_mrs_lkey(struct end *e)
{
	struct ibv_mr *second;

	start(e, 0);
	if (e->client) {
		second = ibv_reg_mr(e->pd, map_filled(NULL, PAGE, 'b'), PAGE, ACCESS);
		must(second);
		post(e, IBV_WR_RDMA_WRITE,
		     (struct ibv_sge){ (uintptr_t)second->addr, MSG,
				       (fixed ? second : e->mr)->lkey });
		reap(e->send_cq, 1);
		must(!fixed || !ibv_dereg_mr(second));
	}
	finish(e);
}

static void atomic_misaligned(struct end *e)
{
	start(e, 0);
	e->peer.addr += fixed ? 16 : 12;
	if (e->client)
		transfer(e, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	finish(e);
}

/* A timeout of 4 ms and no retry, under load. */
static void ack_timeout(struct end *e)
{
	e->size = 4 << 20;
	if (!fixed) {
		e->timeout = 10;
		e->retries = 0;
	}
	start(e, 0);
	for (int i = 0; e->client && i < 12; i++)
		if (!transfer(e, IBV_WR_RDMA_WRITE, i < 3 ? MSG : e->size))
			break;
	finish(e);
}

const struct scenario requests_scenarios[] = {
	{ "rkey-byte-order", rkey_byte_order, 0 },
	{ "offset-as-address", offset_as_address, 0 },
	{ "address-truncated", address_truncated, 0 },
	{ "other-mrs-lkey", other_mrs_lkey, 0 },
	{ "atomic-misaligned", atomic_misaligned, 0 },
	{ "ack-timeout", ack_timeout, NEEDS_VM },
	{ NULL },
};
