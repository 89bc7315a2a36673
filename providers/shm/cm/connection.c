// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The handshake of the InfiniBand CM, over one Unix socket for each connection:
 *
 *	REQ ->, <- REP, RTU ->		connect; a REJ may answer the first two
 *	DREQ ->, <- DREP		disconnect, from either end
 *	REQ ->, <- REP or REJ		for UD, which only looks up the peer's QP (SIDR)
 *
 * When an ID is destroyed or its process dies, the kernel's CM sends a last REJ, DREQ or DREP for
 * it. Here the socket just closes, and the survivor takes that for the message that would have
 * come.
 */
#include "providers/shm/cm/cm.h"
#include "util/clock.h"

/* Each message has a field of fixed size for private data, and the receiver gets all of it. */
#define REQ_DATA 56
#define REP_DATA 196
#define REJ_DATA 148
#define SIDR_REQ_DATA CM_MAX_REQUEST_DATA
#define SIDR_REP_DATA 136

#define REJ_INVALID_SERVICE_ID 8
#define REJ_CONSUMER_DEFINED 28
#define REJ_VENDOR_OPTION_NOT_SUPPORTED 35
#define SIDR_UNSUPPORTED 1
#define SIDR_REJECT 2

#define MAX_RETRIES 7
/* The kernel sends a message 16 times, and waits 4.3 s for each answer. */
#define ANSWER_NS (16 * (4096ULL << 20))
/*
 * How long a request looks for a listener. On a fabric, resolving takes long enough that programs
 * such as perftest get away with calling listen and connect at the same moment. Here the two may
 * even have to share a CPU.
 */
#define DELIVERY_NS (100 * NS_PER_MS)
#define DELIVERY_TRIES 20
/* Before another try, when a listener has no descriptor or no room left for a request. */
#define BUSY_NS (100 * NS_PER_MS)
/*
 * How late a connection hears that its peer has gone. libfabric then drops the completions that it
 * has not polled. Here two ends may share a CPU, so one may not have run since the last message.
 */
#define HANG_UP_NS (50 * NS_PER_MS)

enum message_type {
	REQ,
	REP,
	RTU,
	REJ,
	DREQ,
	DREP,
	HANG_UP
};

struct cm_message {
	uint8_t type, reason, qp_type;
	union cm_address source, destination;
	struct cm_end end;
	uint8_t data[REP_DATA];
};

/* If it fails the peer has gone, which we shall hear. */
static void send_message(const struct cm_id *id, const struct cm_message *message)
{
	send(id->socket, message, sizeof(*message), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void send_plain(const struct cm_id *id, enum message_type type)
{
	send_message(id, &(struct cm_message){ type });
}

static void enter(struct cm_id *id, enum cm_state state)
{
	id->state = state;
	id->deadline = 0;
	if (state == CM_TIMEWAIT || state == CM_CLOSED)
		cm_close_socket(id);
	if (state == CM_TIMEWAIT)
		cm_set_deadline(id, 4096ULL << (CM_PACKET_LIFETIME + 1));
	else if (state == CM_DREQ_SENT || (state == CM_REQ_SENT && cm_is_datagram(id)))
		cm_set_deadline(id, ANSWER_NS);
}

/* The peer's reads are our responder's work, so those two numbers change places. */
static struct rdma_ucm_event_resp event_from(const struct cm_id *id, enum cm_event_type type,
					     const struct cm_message *message, uint8_t data_size)
{
	const struct cm_end *end = &message->end;
	struct rdma_ucm_event_resp event = {
		.id = id->handle,
		.event = type,
		.status = message->reason,
		.ece = end->ece,
	};

	if (cm_is_datagram(id)) {
		if (type == CM_ESTABLISHED)
			event.param.ud = (struct rdma_ucm_ud_param){ end->qp_num, CM_QKEY,
								     cm_peer_address(id) };
		event.param.ud.private_data_len = data_size;
		memcpy(event.param.ud.private_data, message->data, data_size);
		return event;
	}
	event.param.conn = (struct rdma_ucm_conn_param){
		.qp_num = end->qp_num,
		.private_data_len = data_size,
		.srq = end->srq,
		.responder_resources = end->initiator_depth,
		.initiator_depth = end->responder_resources,
		.flow_control = end->flow_control,
		.retry_count = end->retry_count,
		.rnr_retry_count = end->rnr_retry_count,
	};
	memcpy(event.param.conn.private_data, message->data, data_size);
	return event;
}

static void report(struct cm_id *id, enum cm_event_type type, const struct cm_message *message,
		   uint8_t data_size)
{
	struct rdma_ucm_event_resp event = event_from(id, type, message, data_size);

	cm_raise(id, &event);
}

static void on_refusal(struct cm_id *id, const struct cm_message *message)
{
	enter(id, CM_CLOSED);
	if (cm_is_datagram(id))
		report(id, CM_UNREACHABLE, message, SIDR_REP_DATA);
	else
		report(id, CM_REJECTED, message, REJ_DATA);
}

static uint8_t at_most(uint8_t value, uint8_t limit)
{
	return value < limit ? value : limit;
}

static struct cm_end describe_end(const struct cm_id *id, const struct rdma_ucm_conn_param *param,
				  struct rdma_ucm_ece ece)
{
	return (struct cm_end){
		.qp_num = param->qp_num,
		.psn = id->ours.psn,
		.lid = id->ours.lid,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.retry_count = id->passive ? 0 : at_most(param->retry_count, MAX_RETRIES),
		.rnr_retry_count = at_most(param->rnr_retry_count, MAX_RETRIES),
		.timeout = id->timeout_chosen ? id->timeout : CM_PACKET_LIFETIME + 1,
		.flow_control = param->flow_control & 1,
		.srq = !!param->srq,
		.ece = ece,
	};
}

int cm_listen(struct cm_id *id)
{
	int ret = id->state == CM_IDLE ? cm_bind(id, &(union cm_address){ .v4 = { AF_INET } }) : 0;
	int socket;

	if (ret || id->state == CM_LISTENING)
		return ret;
	ret = id->state == CM_BOUND ? cm_own_port(id) : EINVAL;
	if (ret)
		return ret;
	socket = cm_listen_socket(id);
	ret = socket < 0 ? errno : cm_watch_socket(id, socket);
	if (!ret)
		id->state = CM_LISTENING;
	return ret;
}

/* Until it finds a listener, an ID in REQ_SENT has no socket. */
static int deliver_request(struct cm_id *id)
{
	struct cm_message request = { REQ, 0, id->qp_type, id->source, id->destination, id->ours };
	int socket = cm_connect_socket(id), ret = socket < 0 ? errno : cm_watch_socket(id, socket);

	if (!ret) {
		memcpy(request.data, id->request_data, sizeof(id->request_data));
		send_message(id, &request);
		enter(id, CM_REQ_SENT);
	} else if (ret == EAGAIN || (ret == ECONNREFUSED && ++id->tries < DELIVERY_TRIES)) {
		enter(id, CM_REQ_SENT);
		cm_set_deadline(id, ret == EAGAIN ? BUSY_NS : DELIVERY_NS / DELIVERY_TRIES);
	} else if (ret == ECONNREFUSED) {
		on_refusal(id, &(struct cm_message){ REJ, cm_is_datagram(id) ?
								  SIDR_UNSUPPORTED :
								  REJ_INVALID_SERVICE_ID });
	} else {
		return ret;
	}
	return 0;
}

int cm_connect(struct cm_id *id, const struct rdma_ucm_connect *command)
{
	const struct rdma_ucm_conn_param *param = &command->conn_param;

	if (!param->valid || id->state != CM_HAS_ROUTE ||
	    param->private_data_len > (cm_is_datagram(id) ? SIDR_REQ_DATA : REQ_DATA))
		return EINVAL;
	id->ours = describe_end(id, param, command->ece);
	memset(id->request_data, 0, sizeof(id->request_data));
	memcpy(id->request_data, param->private_data, param->private_data_len);
	return cm_start_thread() ?: deliver_request(id);
}

/* With no parameters it is the active end's answer to the reply. */
int cm_accept(struct cm_id *id, const struct rdma_ucm_accept *command)
{
	const struct rdma_ucm_conn_param *param = &command->conn_param;
	struct cm_message reply = { REP };

	if (id->state != (param->valid ? CM_REQ_RECEIVED : CM_REP_RECEIVED))
		return EINVAL;
	if (!param->valid) {
		send_plain(id, RTU);
		enter(id, CM_CONNECTED);
		return 0;
	}
	if (param->private_data_len > (cm_is_datagram(id) ? SIDR_REP_DATA : REP_DATA)) {
		/* The kernel rejects a request that it has failed to accept. */
		enter(id, CM_CLOSED);
		return EINVAL;
	}
	id->uid = command->uid;
	reply.end = id->ours = describe_end(id, param, command->ece);
	memcpy(reply.data, param->private_data, param->private_data_len);
	send_message(id, &reply);
	enter(id, cm_is_datagram(id) ? CM_CLOSED : CM_REP_SENT);
	return 0;
}

int cm_reject(struct cm_id *id, const struct rdma_ucm_reject *command)
{
	struct cm_message refusal = { REJ, command->reason ?: REJ_CONSUMER_DEFINED };

	if (id->state < CM_REQ_SENT || id->state > CM_REP_RECEIVED ||
	    command->private_data_len > (cm_is_datagram(id) ? SIDR_REP_DATA : REJ_DATA) ||
	    (refusal.reason != REJ_CONSUMER_DEFINED &&
	     refusal.reason != REJ_VENDOR_OPTION_NOT_SUPPORTED))
		return EINVAL;
	if (cm_is_datagram(id))
		refusal.reason = SIDR_REJECT;
	memcpy(refusal.data, command->private_data, command->private_data_len);
	send_message(id, &refusal);
	enter(id, CM_CLOSED);
	return 0;
}

static void on_disconnection(struct cm_id *id, bool by_peer)
{
	enter(id, by_peer ? CM_DREQ_RECEIVED : CM_TIMEWAIT);
	cm_raise_plain(id, CM_DISCONNECTED, 0);
}

int cm_disconnect(struct cm_id *id)
{
	if (id->state == CM_CONNECTED && id->socket < 0)
		on_disconnection(id, true);
	if (id->state == CM_CONNECTED) {
		send_plain(id, DREQ);
		enter(id, CM_DREQ_SENT);
	} else if (id->state == CM_DREQ_RECEIVED) {
		send_plain(id, DREP);
		enter(id, CM_TIMEWAIT);
	}
	return id->state < CM_REQ_SENT ? EINVAL : 0;
}

/* The program has seen data arrive before the RTU. */
int cm_notify(struct cm_id *id, uint32_t event)
{
	if (event != IBV_EVENT_COMM_EST)
		return EINVAL;
	if (id->state != CM_REP_SENT)
		return id->state == CM_CONNECTED ? EISCONN : EINVAL;
	enter(id, CM_CONNECTED);
	return cm_raise_plain(id, CM_ESTABLISHED, 0);
}

/* Returns false if the request is of no use. */
static bool on_request(struct cm_id *id, const struct cm_message *message)
{
	struct rdma_ucm_event_resp event;

	if (message->type != REQ || (message->qp_type == IBV_QPT_UD) != cm_is_datagram(id))
		return false;
	id->source = message->destination;
	id->destination = message->source;
	id->theirs = message->end;
	id->ours.responder_resources = message->end.initiator_depth;
	id->ours.initiator_depth = message->end.responder_resources;
	enter(id, CM_REQ_RECEIVED);
	event = event_from(id, CM_CONNECT_REQUEST, message,
			   cm_is_datagram(id) ? SIDR_REQ_DATA : REQ_DATA);
	return !cm_raise(id->listener, &event);
}

static void on_reply(struct cm_id *id, const struct cm_message *message)
{
	id->theirs = message->end;
	if (cm_is_datagram(id)) {
		enter(id, CM_CLOSED);
		report(id, CM_ESTABLISHED, message, SIDR_REP_DATA);
		return;
	}
	/* The passive end has the last word. */
	id->ours.responder_resources = message->end.initiator_depth;
	id->ours.initiator_depth = message->end.responder_resources;
	enter(id, CM_REP_RECEIVED);
	report(id, CM_CONNECT_RESPONSE, message, REP_DATA);
}

static void on_message(struct cm_id *id, const struct cm_message *message)
{
	enum message_type type = message->type;
	bool connecting = id->state <= CM_REP_RECEIVED;

	if (type == REP && id->state == CM_REQ_SENT) {
		on_reply(id, message);
	} else if (type == RTU && id->state == CM_REP_SENT) {
		enter(id, CM_CONNECTED);
		cm_raise_plain(id, CM_ESTABLISHED, 0);
	} else if (type == REJ && (connecting || id->state == CM_CONNECTED)) {
		on_refusal(id, message);
	} else if (type == HANG_UP && connecting) {
		on_refusal(id,
			   &(struct cm_message){ REJ, cm_is_datagram(id) ? SIDR_REJECT :
									   REJ_CONSUMER_DEFINED });
	} else if (type == HANG_UP && id->state == CM_CONNECTED) {
		cm_set_deadline(id, HANG_UP_NS);
	} else if ((type == DREQ || type == DREP || type == HANG_UP) &&
		   (id->state == CM_CONNECTED || id->state == CM_DREQ_SENT)) {
		on_disconnection(id, type == DREQ || id->state == CM_CONNECTED);
	}
	if (type == HANG_UP)
		cm_close_socket(id);
}

static void take_requests(struct cm_id *listener)
{
	int socket;

	while ((socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >=
	       0) {
		struct cm_id *id = cm_is_same_user(socket) ? cm_id_new(NULL) : NULL;

		if (!id) {
			close(socket);
			continue;
		}
		id->listener = listener;
		id->state = CM_AWAITING_REQ;
		id->port_space = listener->port_space;
		id->qp_type = listener->qp_type;
		id->tos = listener->tos;
		id->on_device = id->passive = true;
		if (cm_watch_socket(id, socket))
			cm_id_free(id);
	}
	if (errno != EAGAIN)
		cm_set_deadline(listener, BUSY_NS);
}

void cm_receive(struct cm_id *id)
{
	if (id->state == CM_LISTENING) {
		take_requests(id);
		return;
	}
	while (id->socket >= 0) {
		struct cm_message message;
		ssize_t size = recv(id->socket, &message, sizeof(message), MSG_DONTWAIT);

		if (size < 0 && errno == EAGAIN)
			return;
		/* The peer left a message of ours unread. Its own last ones are still to come. */
		if (size < 0 && errno == ECONNRESET)
			continue;
		if (size != sizeof(message))
			message = (struct cm_message){ HANG_UP };
		if (id->state != CM_AWAITING_REQ) {
			on_message(id, &message);
		} else if (!on_request(id, &message)) {
			cm_id_free(id);
			return;
		}
	}
}

void cm_expire(struct cm_id *id)
{
	if (id->state == CM_LISTENING) {
		take_requests(id);
	} else if (id->state == CM_CONNECTED) {
		on_disconnection(id, true);
	} else if (id->state == CM_DREQ_SENT) {
		enter(id, CM_TIMEWAIT);
		cm_raise_plain(id, CM_DISCONNECTED, -ETIMEDOUT);
	} else if (id->state == CM_TIMEWAIT) {
		enter(id, CM_CLOSED);
		cm_raise_plain(id, CM_TIMEWAIT_EXIT, 0);
	} else {
		int ret = id->socket < 0 ? deliver_request(id) : ETIMEDOUT;

		if (!ret)
			return;
		enter(id, CM_CLOSED);
		cm_raise_plain(id, CM_UNREACHABLE, -ret);
	}
}
