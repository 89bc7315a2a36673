/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The part of messages.c that every message on a reliable connection passes. */
#pragma once

#include "analyze/model/private.h"

void message_send_unreliable(struct qp *to, const struct qp *from,
			     const struct model_request *request);
const struct model_message *message_receive_unreliable(struct qp *qp, const struct event *event);

static ALWAYS_INLINE struct model_message *inbound_pop(struct qp *qp)
{
	qp->inbound_first++;
	return fifo_pop(&qp->inbound, sizeof(struct model_message));
}

static ALWAYS_INLINE void inbound_push(struct qp *to, const struct qp *from,
				       const struct model_request *request, uint32_t limit)
{
	struct model_message *message;

	while (unlikely(to->inbound.count >= limit))
		inbound_pop(to);
	message = fifo_push(&to->inbound, sizeof(*message));
	if (likely(message))
		*message = message_of(from, request);
	else
		to->device->model->failed = true;
}

static ALWAYS_INLINE void message_send(struct qp *qp, const struct model_request *request)
{
	struct qp *peer = qp->peer;

	qp->messages_sent++;
	if (peer && !qp_is_reliable(qp)) {
		message_send_unreliable(peer, qp, request);
	} else if (peer && !peer->pub.ended && messages_in_step(qp, peer) &&
		   request->message >= peer->messages_received) {
		if (unlikely(request->message != peer->inbound_first + peer->inbound.count)) {
			peer->inbound.count = 0;
			peer->inbound_first = request->message;
		}
		inbound_push(peer, qp, request, qp->sq.limit + qp_receives(peer)->limit);
	}
}

static ALWAYS_INLINE bool message_has_length(const struct model_message *message, uint32_t byte_len,
					     uint32_t header)
{
	return byte_len == message->length + header || byte_len == EV_UNKNOWN ||
	       message->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* The send that a successful receive met, if that is sure. It is valid until the next post. */
static ALWAYS_INLINE const struct model_message *
message_receive(struct qp *qp, const struct model_request *receive, const struct event *event)
{
	uint64_t number = qp->messages_received++;
	const struct model_message *message;

	if (!qp_is_reliable(qp))
		return message_receive_unreliable(qp, event);
	while (unlikely(qp->inbound_first < number) && qp->inbound.count)
		inbound_pop(qp);
	if (!qp->inbound.count || qp->inbound_first != number || !qp->peer)
		return NULL;
	message = inbound_pop(qp);
	if (unlikely(!message_has_length(message, event->as.completion.byte_len, 0)))
		qp->rq.counted_from = 0;
	if (unlikely(!messages_in_step(qp->peer, qp)))
		return NULL;
	if (receive && unlikely(receive->posted > message->posted) && !qp->process->thinned &&
	    !qp->peer->process->thinned)
		CALL_QP_HOOKS(qp, ON_LATE_RECEIVE, .request = receive, .message = message,
			      .time = event->time);
	return message;
}
