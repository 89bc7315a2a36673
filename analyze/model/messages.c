// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Pairs each send with the receive that it meets. On a reliable connection the nth message meets
 * the nth receive, if both ends were seen from their start. Others may be dropped on the way, so
 * they are paired by sender and length.
 */
#include "analyze/model/addresses.h"
#include "analyze/model/private.h"

#define SEARCH_LIMIT 256
/* A receive that is posted this soon after a send may still have been in time. */
#define FLIGHT_NS (20 * (int64_t)NS_PER_US)
/* In a work request, it stands for the QP's own Q_Key. */
#define QKEY_OWN 0x80000000U

int64_t rnr_timer_ns(uint8_t code)
{
	/* From 2 on, 20 us, then by turns one and a half times as long and twice as long. */
	unsigned int n = code & 31 ? code & 31 : 32;

	return n == 1 ? 10000 : (int64_t)(n & 1 ? 15000 : 10000) << n / 2;
}

static ALWAYS_INLINE struct model_message *inbound_at(const struct qp *qp, uint32_t index)
{
	return ring_at(&qp->inbound, index, sizeof(struct model_message));
}

static ALWAYS_INLINE struct model_message *inbound_pop(struct qp *qp)
{
	qp->inbound_first++;
	return ring_pop(&qp->inbound, sizeof(struct model_message));
}

static ALWAYS_INLINE struct model_message message_of(const struct qp *from,
						     const struct model_request *request)
{
	return (struct model_message){ .from = &from->pub,
				       .id = request->id,
				       .posted = request->posted,
				       .wr_id = request->wr_id,
				       .length = request->length,
				       .opcode = request->opcode };
}

static ALWAYS_INLINE void deliver(struct qp *to, const struct qp *from,
				  const struct model_request *request, uint32_t limit)
{
	struct model_message *message;

	while (unlikely(to->inbound.count >= limit))
		inbound_pop(to);
	message = checked(to->device->model, ring_push(&to->inbound, sizeof(*message)));
	if (likely(message))
		*message = message_of(from, request);
}

static ALWAYS_INLINE const struct queue *receives_of(const struct qp *qp)
{
	return qp->srq ? &qp->srq->queue : &qp->rq;
}

static ALWAYS_INLINE bool in_step(const struct qp *from, const struct qp *to)
{
	return queue_is_counted(&from->sq, from->process) && queue_is_counted(&to->rq, to->process);
}

static uint32_t header_of(const struct qp *qp)
{
	return qp->datagram ? GRH_SIZE : 0;
}

static bool overfills(uint32_t length, const struct qp *qp, const struct model_request *receive)
{
	return (uint64_t)length + header_of(qp) > receive->length;
}

/* Within the error of two hosts' clocks, a receive can seem to fail before its send is posted. */
static COLD void meet_failed_receive(const struct qp *to, const struct qp *from,
				     const struct model_request *request)
{
	struct incident *incident = to->failure;
	const struct suspect *receive = incident_receive(incident);
	int64_t doubt = clock_doubt(from->process, to->process);

	if (!receive || doubt <= 0 || request->posted > incident->event.time + doubt ||
	    !overfills(request->length, to, &receive->request) ||
	    (incident->message.from && overfills(incident->message.length, to, &receive->request)))
		return;
	incident->message = message_of(from, request);
	incident->message_sure = in_step(from, to);
}

static void send_unreliable(struct qp *to, const struct qp *from,
			    const struct model_request *request)
{
	if (unlikely(to->failure))
		meet_failed_receive(to, from, request);
	if (to->pub.ended)
		return;
	if (!to->inbound.count)
		to->inbound_unsure = false;
	if (queue_depth(receives_of(to)) <= to->inbound.count || !in_step(from, to))
		to->inbound_unsure = true;
	deliver(to, from, request, queue_depth(receives_of(to)) + SEARCH_LIMIT);
}

static COLD void note_qkey(struct qp *qp, const struct qp *target,
			   const struct model_request *request, uint32_t qkey)
{
	if (qp_note(qp) && !qp->oddities->bad_qkey.id) {
		qp->oddities->bad_qkey = *request;
		qp->oddities->qkey_target = target;
		qp->oddities->qkey = qkey;
		qp->oddities->target_qkey = target->pub.attr.qkey;
	}
}

static void send_datagram(struct qp *qp, const struct model_request *request,
			  const struct ev_post_send *post)
{
	struct ah *ah = map_get(&qp->device->ahs, MAP_KEY(0, post->ah));
	uint32_t qkey = post->remote_qkey & QKEY_OWN ? qp->pub.attr.qkey : post->remote_qkey;
	uint32_t generation = qp->device->model->generation;

	if (!ah || !qp->pub.described)
		return;
	if (!qp->target_qp_num) {
		qp->target_qp_num = post->remote_qpn;
		qp->target_av = ah->av;
	} else if (qp->target_qp_num != post->remote_qpn || qp->target_av.dlid != ah->av.dlid ||
		   !gid_equal(&qp->target_av.dgid, &ah->av.dgid)) {
		qp->many_targets = true;
	}
	if (ah->qp_num != post->remote_qpn || ah->generation != generation) {
		ah->qp_num = post->remote_qpn;
		ah->generation = generation;
		ah->target = peers_target(qp, &ah->av, post->remote_qpn);
	}
	if (!ah->target)
		return;
	if (qp_has(ah->target, IBV_QP_QKEY) && qkey != ah->target->pub.attr.qkey)
		note_qkey(qp, ah->target, request, qkey);
	else
		send_unreliable(ah->target, qp, request);
}

void message_send(struct qp *qp, const struct model_request *request,
		  const struct ev_post_send *post)
{
	struct qp *peer = qp->peer;

	qp->messages_sent++;
	if (post->ah) {
		send_datagram(qp, request, post);
	} else if (peer && !qp_is_reliable(qp)) {
		send_unreliable(peer, qp, request);
	} else if (peer && !peer->pub.ended && in_step(qp, peer) &&
		   request->message >= peer->messages_received) {
		if (request->message != peer->inbound_first + peer->inbound.count) {
			peer->inbound.count = 0;
			peer->inbound_first = request->message;
		}
		deliver(peer, qp, request, qp->sq.limit + receives_of(peer)->limit);
	}
}

void message_retract(struct qp *qp, const struct model_request *request)
{
	struct qp *to = qp->peer;

	qp->messages_sent--;
	if (!to && qp->target_qp_num)
		to = peers_target(qp, &qp->target_av, qp->target_qp_num);
	if (to && to->inbound.count && inbound_at(to, to->inbound.count - 1)->id == request->id)
		to->inbound.count--;
}

/* The message had no receive when it could have arrived, and came a whole RNR timer later. */
static NOINLINE void weigh_stall(struct qp *qp, const struct model_message *message,
				 const struct model_request *receive, int64_t time)
{
	int64_t due = message->posted > qp->last_receive ? message->posted : qp->last_receive;
	int64_t doubt = clock_doubt(qp->process, qp->peer->process);
	struct stall *stall;

	if (doubt < 0 || receive->posted - due <= FLIGHT_NS + doubt ||
	    !qp_has(qp, IBV_QP_MIN_RNR_TIMER) ||
	    time - due < rnr_timer_ns(qp->pub.attr.min_rnr_timer) / 10 * 9 || !qp_note(qp->peer))
		return;
	stall = &qp->peer->oddities->stall;
	stall->count++;
	stall->total += time - due;
	if (time - due > stall->took) {
		stall->message = *message;
		stall->late = receive->posted - due;
		stall->took = time - due;
	}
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

		if (!has_length(message, e->byte_len, header_of(qp)) ||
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
	if (unlikely(!in_step(qp->peer, qp)))
		return NULL;
	if (receive && unlikely(receive->posted > message->posted))
		weigh_stall(qp, message, receive, event->time);
	return message;
}

/* Whatever was dropped or came late, only this message can have been too long for the receive. */
static bool is_only_misfit(const struct qp *qp, uint32_t index, const struct model_request *receive)
{
	for (uint32_t i = 0; i < qp->inbound.count; i++)
		if (overfills(inbound_at(qp, i)->length, qp, receive) != (i == index))
			return false;
	return in_step(qp_of(inbound_at(qp, index)->from), qp);
}

static void explain_receive(struct incident *incident, const struct model_request *receive)
{
	const struct qp *qp = incident->qp;
	uint32_t index = 0;

	if (!qp->inbound.count)
		return;
	if (qp_is_reliable(qp)) {
		if (!qp->peer || qp->inbound_first != qp->messages_received ||
		    !in_step(qp->peer, qp))
			return;
	} else if (qp->inbound_unsure) {
		/* Any may be the one: take one that would not fit, or else the longest. */
		for (uint32_t i = 0; i < qp->inbound.count; i++) {
			if (receive && overfills(inbound_at(qp, index)->length, qp, receive))
				break;
			if (inbound_at(qp, i)->length > inbound_at(qp, index)->length)
				index = i;
		}
	}
	incident->message = *inbound_at(qp, index);
	incident->message_sure = qp_is_reliable(qp) || !qp->inbound_unsure ||
				 (receive && is_only_misfit(qp, index, receive));
}

static void explain_send(struct incident *incident, const struct model_request *send)
{
	const struct qp *qp = incident->qp, *peer = qp->peer;
	uint64_t place = peer ? send->message - peer->messages_received : 0;

	if (peer && !peer->srq && !peer->failure_seen && qp_is_reliable(qp) && in_step(qp, peer) &&
	    place < peer->rq.requests.count)
		incident->receive = *request_at(&peer->rq.requests, place);
}

void message_explain(struct incident *incident)
{
	const struct suspect *receive = incident_receive(incident);
	const struct model_request *send = NULL;

	array_for_each(&incident->suspects, suspect)
		if (!send && opcode_needs_receive(suspect->request.opcode))
			send = &suspect->request;
	if (receive || incident->queue != EV_QUEUE_SEND)
		explain_receive(incident, receive ? &receive->request : NULL);
	if (send)
		explain_send(incident, send);
}
