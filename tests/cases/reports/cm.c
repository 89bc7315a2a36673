// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Connections of rdma_cm that do not come about. */
#include <arpa/inet.h>

#include <rdma/rdma_cma.h>

#include "rig.h"

static struct sockaddr *cm_address(void)
{
	static struct sockaddr_in in = { .sin_family = AF_INET };

	in.sin_port = htons(20000 + getppid() % 10000);
	inet_pton(AF_INET, getenv("RXE_IP") ?: "127.0.0.1", &in.sin_addr);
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

static struct rdma_cm_id *cm_listen(void)
{
	struct rdma_cm_id *listener = cm_open();

	must(!rdma_bind_addr(listener, cm_address()) && !rdma_listen(listener, 1));
	return listener;
}

/* Accepts a request, and takes one message. */
static void cm_welcome(struct end *e, struct rdma_cm_id *id)
{
	cm_make_qp(e, id);
	post_receives(e, 1);
	must(!rdma_accept(id, &(struct rdma_conn_param){ .rnr_retry_count = 7 }));
	rdma_ack_cm_event(cm_next(id));
	reap(e->recv_cq, 1);
}

/* A server that lets no client read from it. It takes one message. */
static void cm_serve(struct end *e)
{
	struct rdma_cm_id *listener = cm_listen(), *id;
	struct rdma_cm_event *event;
	bool wants_reads;

	meet(e);
	event = cm_next(listener);
	id = event->id;
	wants_reads = event->param.conn.responder_resources;
	rdma_ack_cm_event(event);
	if (wants_reads) {
		must(!rdma_reject(id, "no reads", 8));
	} else {
		cm_welcome(e, id);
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

/* The server drops a request by destroying its ID, and the client uses the synchronous calls. */
static void cm_dropped(struct end *e)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	if (e->client) {
		meet(e);
		must(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) &&
		     !rdma_resolve_addr(id, NULL, cm_address(), 2000) &&
		     !rdma_resolve_route(id, 2000));
		cm_make_qp(e, id);
		cm_hang_up(e, id, !rdma_connect(id, NULL));
		return;
	}
	id = cm_listen();
	meet(e);
	event = cm_next(id);
	id = event->id;
	rdma_ack_cm_event(event);
	if (fixed)
		cm_welcome(e, id);
	else
		rdma_destroy_id(id);
	meet(e);
}

/* The client calls before the server listens. With FIXED=1 it then tries again. */
static void cm_too_early(struct end *e)
{
	struct rdma_cm_id *id;

	if (!e->client) {
		meet(e);
		if (fixed) {
			cm_serve(e);
		} else {
			cm_listen();
			meet(e);
		}
		return;
	}
	id = cm_open();
	rdma_ack_cm_event(cm_dial(e, id, 0));
	meet(e);
	meet(e);
	if (fixed) {
		rdma_ack_cm_event(cm_dial(e, id = cm_open(), 0));
		cm_hang_up(e, id, true);
	}
}

/* The server keeps a connection request's event, which is its listener's. */
static void cm_request_unacked(struct end *e)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	if (e->client) {
		meet(e);
		rdma_ack_cm_event(cm_dial(e, id = cm_open(), 0));
		cm_hang_up(e, id, true);
		return;
	}
	id = cm_listen();
	meet(e);
	event = cm_next(id);
	cm_welcome(e, event->id);
	if (fixed)
		rdma_ack_cm_event(event);
	meet(e);
	watch("rdma_destroy_id");
	rdma_destroy_id(id);
}

const struct scenario cm_scenarios[] = {
	{ "cm-rejected", cm_rejected },
	{ "cm-unacked", cm_unacked, HANGS },
	{ "cm-dropped", cm_dropped },
	{ "cm-too-early", cm_too_early },
	{ "cm-request-unacked", cm_request_unacked, HANGS },
	{ NULL },
};
