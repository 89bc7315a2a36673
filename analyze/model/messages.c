// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Pairs each send with the receive that it meets. On a reliable connection the nth message meets
 * the nth receive, if both ends were seen from their start. Others may be dropped on the way, so
 * they are paired by sender and length.
 */
#include "analyze/model/addresses.h"
#include "analyze/model/private.h"

#define SEARCH_LIMIT 256
/* In a work request, it stands for the QP's own Q_Key. */
#define QKEY_OWN 0x80000000U

static ALWAYS_INLINE struct model_message *inbound_pop(struct qp *qp)
{
	qp->inbound_first++;
	return fifo_pop(&qp->inbound, sizeof(struct model_message));
}

static ALWAYS_INLINE void deliver(struct qp *to, const struct qp *from,
				  const struct model_request *request, uint32_t limit)
{
	struct model_message *message;

	while (unlikely(to->inbound.count >= limit))
		inbound_pop(to);
	message = checked(to->device->model, fifo_push(&to->inbound, sizeof(*message)));
	if (likely(message))
		*message = message_of(from, request);
}

static void send_unreliable(struct qp *to, const struct qp *from,
			    const struct model_request *request)
{
	if (unlikely(to->failure))
		CALL_QP_HOOKS(from, ON_SEND_TO_FAILED_QP, .request = request, .target = to);
	if (to->pub.ended)
		return;
	if (!to->inbound.count)
		to->inbound_unsure = false;
	to->messages_addressed++;
	if (queue_depth(qp_receives(to)) <= to->inbound.count) {
		to->inbound_unsure = true;
		CALL_QP_HOOKS(from, ON_SEND_WITHOUT_RECEIVE, .request = request, .target = to);
	} else if (!messages_in_step(from, to)) {
		to->inbound_unsure = true;
	}
	deliver(to, from, request, queue_depth(qp_receives(to)) + SEARCH_LIMIT);
}

void datagram_send(struct qp *qp, struct model_request *request, const struct ev_post_send *post)
{
	struct ah *ah = map_get(&qp->device->ahs, MAP_KEY(0, post->ah));
	uint32_t qkey = post->remote_qkey & QKEY_OWN ? qp->pub.attr.qkey : post->remote_qkey;
	uint32_t generation = qp->device->model->generation;

	request->destination = (struct model_destination){ ah ? ah->number : 0, post->remote_qpn };
	qp->messages_sent += opcode_needs_receive(request->opcode);
	if (!ah || !qp->pub.described)
		return;
	if (!qp->target_qp_num) {
		if (!qp->target_av)
			qp->target_av = checked(qp->device->model, malloc(sizeof(*qp->target_av)));
		if (!qp->target_av)
			return;
		qp->target_qp_num = post->remote_qpn;
		*qp->target_av = ah->av;
	} else if (qp->target_qp_num != post->remote_qpn || qp->target_av->dlid != ah->av.dlid ||
		   !gid_equal(&qp->target_av->dgid, &ah->av.dgid)) {
		qp->many_targets = true;
	}
	if (!opcode_needs_receive(request->opcode))
		return;
	if (ah->qp_num != post->remote_qpn || ah->generation != generation) {
		ah->qp_num = post->remote_qpn;
		ah->generation = generation;
		ah->target = peers_target(qp, &ah->av, post->remote_qpn);
	}
	if (!ah->target)
		return;
	if (qp_has(ah->target, IBV_QP_QKEY) && qkey != ah->target->pub.attr.qkey)
		CALL_QP_HOOKS(qp, ON_WRONG_QKEY, .request = request, .target = ah->target,
			      .qkey = qkey);
	else
		send_unreliable(ah->target, qp, request);
}

void message_send(struct qp *qp, const struct model_request *request)
{
	struct qp *peer = qp->peer;

	qp->messages_sent++;
	if (peer && !qp_is_reliable(qp)) {
		send_unreliable(peer, qp, request);
	} else if (peer && !peer->pub.ended && messages_in_step(qp, peer) &&
		   request->message >= peer->messages_received) {
		if (request->message != peer->inbound_first + peer->inbound.count) {
			peer->inbound.count = 0;
			peer->inbound_first = request->message;
		}
		deliver(peer, qp, request, qp->sq.limit + qp_receives(peer)->limit);
	}
}

void message_retract(struct qp *qp, const struct model_request *request)
{
	struct qp *to = qp->peer;

	qp->messages_sent--;
	if (!to && qp->target_qp_num)
		to = peers_target(qp, qp->target_av, qp->target_qp_num);
	if (!to || !to->inbound.count || inbound_at(to, to->inbound.count - 1)->id != request->id)
		return;
	to->inbound.count--;
	to->messages_addressed -= !qp_is_reliable(qp);
}

static bool has_length(const struct model_message *message, uint32_t byte_len, uint32_t header)
{
	return byte_len == EV_UNKNOWN || byte_len == message->length + header ||
	       message->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static const struct model_message *receive_unreliable(struct qp *qp, const struct ev_completion *e)
{
	for (uint32_t i = 0; i < qp->inbound.count && i < SEARCH_LIMIT; i++) {
		struct model_message *message = inbound_at(qp, i), found = *message;

		if (!has_length(message, e->byte_len, qp_header_size(qp)) ||
		    (!qp->peer && e->src_qp != EV_UNKNOWN && e->src_qp != message->from->qp_num))
			continue;
		/* Moved to the front, it stays readable once it is taken out. */
		for (; i; i--)
			*inbound_at(qp, i) = *inbound_at(qp, i - 1);
		*inbound_at(qp, 0) = found;
		message = inbound_pop(qp);
		return qp->inbound_unsure || qp->unordered ? NULL : message;
	}
	return NULL;
}

static void note_source(struct qp *qp, uint32_t qp_num)
{
	if (qp_num == EV_UNKNOWN)
		return;
	qp->many_sources |= qp->source_qp_num && qp->source_qp_num != qp_num;
	qp->source_qp_num = qp_num;
}

const struct model_message *message_receive(struct qp *qp, const struct model_request *receive,
					    const struct event *event)
{
	uint64_t number = qp->messages_received++;
	const struct model_message *message;

	if (qp->datagram)
		note_source(qp, event->as.completion.src_qp);
	if (!qp->inbound.count)
		return NULL;
	if (!qp_is_reliable(qp))
		return receive_unreliable(qp, &event->as.completion);
	while (unlikely(qp->inbound_first < number) && qp->inbound.count)
		inbound_pop(qp);
	if (!qp->inbound.count || qp->inbound_first != number || !qp->peer)
		return NULL;
	message = inbound_pop(qp);
	if (unlikely(!has_length(message, event->as.completion.byte_len, 0)))
		qp->rq.counted_from = 0;
	if (unlikely(!messages_in_step(qp->peer, qp)))
		return NULL;
	if (receive && unlikely(receive->posted > message->posted))
		CALL_QP_HOOKS(qp, ON_LATE_RECEIVE, .request = receive, .message = message,
			      .time = event->time);
	return message;
}
