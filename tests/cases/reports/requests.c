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
	{ "atomic-misaligned", atomic_misaligned, 0 },
	{ "ack-timeout", ack_timeout, 0 },
	{ NULL },
};
