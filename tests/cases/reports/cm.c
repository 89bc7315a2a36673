// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Connections of rdma_cm that do not come about. */
#include <arpa/inet.h>

#include <rdma/rdma_cma.h>

#include "rig.h"

static struct sockaddr *cm_address(void)
{
	static struct sockaddr_in in = { .sin_family = AF_INET };

	in.sin_port = htons(20000 + getppid() % 10000);
	inet_pton(AF_INET, getenv("RXE_IP"), &in.sin_addr);
	return (struct sockaddr *)&in;
}

static struct rdma_cm_id *cm_open(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	must(channel && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	return id;
}

static struct rdma_cm_event *cm_next(struct rdma_cm_id *id)
{
	struct rdma_cm_event *event;

	must(!rdma_get_cm_event(id->channel, &event));
	if (event->status)
		say("%s, status %d", rdma_event_str(event->event), event->status);
	return event;
}

static void cm_make_qp(struct end *e, struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;

	e->ctx = id->verbs;
	init = make_objects(e);
	must(!rdma_create_qp(id, e->pd, &init));
	e->qp = id->qp;
}

/* Returns the event that answers the request. */
static struct rdma_cm_event *cm_dial(struct end *e, struct rdma_cm_id *id, int reads)
{
	struct rdma_conn_param param = {
		.initiator_depth = reads,
		.retry_count = 7,
		.rnr_retry_count = 7,
	};

	must(!rdma_resolve_addr(id, NULL, cm_address(), 2000));
	rdma_ack_cm_event(cm_next(id));
	must(!rdma_resolve_route(id, 2000));
	rdma_ack_cm_event(cm_next(id));
	cm_make_qp(e, id);
	must(!rdma_connect(id, &param));
	return cm_next(id);
}

/* A server that lets no client read from it. It takes one message. */
static void cm_serve(struct end *e)
{
	struct rdma_cm_id *listener = cm_open(), *id;
	struct rdma_cm_event *event;
	bool wants_reads;

	must(!rdma_bind_addr(listener, cm_address()) && !rdma_listen(listener, 1));
	meet(e);
	event = cm_next(listener);
	id = event->id;
	wants_reads = event->param.conn.responder_resources;
	rdma_ack_cm_event(event);
	if (wants_reads) {
		must(!rdma_reject(id, "no reads", 8));
	} else {
		cm_make_qp(e, id);
		post_receives(e, 1);
		must(!rdma_accept(id, &(struct rdma_conn_param){ .rnr_retry_count = 7 }));
		rdma_ack_cm_event(cm_next(id));
		reap(e->recv_cq, 1);
	}
	meet(e);
}

static void cm_hang_up(struct end *e, struct rdma_cm_id *id, bool connected)
{
	if (connected)
		transfer(e, IBV_WR_SEND, MSG);
	rdma_destroy_qp(id);
	watch("rdma_destroy_id");
	rdma_destroy_id(id);
	alarm(0);
	meet(e);
}

/* The client asks to read from a server that refuses such clients. */
static void cm_rejected(struct end *e)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	bool connected;

	if (!e->client) {
		cm_serve(e);
		return;
	}
	meet(e);
	event = cm_dial(e, id = cm_open(), !fixed);
	connected = event->event == RDMA_CM_EVENT_ESTABLISHED;
	rdma_ack_cm_event(event);
	cm_hang_up(e, id, connected);
}

/* Nobody listens, and the error path forgets to acknowledge that event. */
static void cm_unacked(struct end *e)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	bool connected;

	if (!e->client && fixed) {
		cm_serve(e);
		return;
	}
	meet(e);
	if (!e->client) {
		meet(e);
		return;
	}
	event = cm_dial(e, id = cm_open(), 0);
	connected = event->event == RDMA_CM_EVENT_ESTABLISHED;
	if (connected)
		rdma_ack_cm_event(event);
	cm_hang_up(e, id, connected);
}

const struct scenario cm_scenarios[] = {
	{ "cm-rejected", cm_rejected, NEEDS_VM },
	{ "cm-unacked", cm_unacked, NEEDS_VM | HANGS },
	{ NULL },
};
