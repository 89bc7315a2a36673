// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Pairs each send with the receive that it meets. On a reliable connection the nth message meets
 * the nth receive, if both ends were seen from their start. Others may be dropped on the way, so
 * they are paired by sender and length. Hosts' clocks are never quite aligned, so such a receive
 * may come before its send in the trace.
 */
#include "analyze/model/messages.h"

#include <sys/param.h>

#include "analyze/model/addresses.h"

#define SEARCH_LIMIT 256
/* What drift may add to the known error of two clocks. */
#define UNFOLLOWED_DRIFT_NS (10 * (int64_t)NS_PER_MS)
/* In a work request, it stands for the QP's own Q_Key. */
#define QKEY_OWN 0x80000000U

/* The latest receives on a device that met no send. */
struct early_receives {
	struct early_receive {
		int64_t time; /* 0 if the place is free */
		uint32_t qp_num;
		uint32_t src_qp;
		uint32_t byte_len;
	} items[32];
	uint32_t next;
};

static bool message_fits(const struct qp *qp, const struct model_message *message, uint32_t src_qp,
			 uint32_t byte_len)
{
	return message_has_length(message, byte_len, qp_header_size(qp)) &&
	       (qp->peer || src_qp == EV_UNKNOWN || src_qp == message->from->qp_num);
}

static void keep_early_receive(struct qp *qp, const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;
	struct early_receives *early = qp->device->early;

	if (!early)
		early = qp->device->early = checked(qp->device->model, calloc(1, sizeof(*early)));
	if (early)
		early->items[early->next++ % ARRAY_SIZE(early->items)] =
			(struct early_receive){ event->time, e->qp_num, e->src_qp, e->byte_len };
}

static bool take_early_receive(struct qp *to, const struct qp *from,
			       const struct model_request *request)
{
	const struct model_message message = message_of(from, request);
	int64_t lead = MAX(clock_doubt(from->process, to->process), 0) + UNFOLLOWED_DRIFT_NS;

	if (from->process->pub.host == to->process->pub.host)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(to->device->early->items); i++) {
		struct early_receive *early = &to->device->early->items[i];

		if (early->time && early->qp_num == to->pub.qp_num &&
		    request->posted - early->time <= lead &&
		    message_fits(to, &message, early->src_qp, early->byte_len)) {
			early->time = 0;
			return true;
		}
	}
	return false;
}

void message_send_unreliable(struct qp *to, const struct qp *from,
			     const struct model_request *request)
{
	if (unlikely(to->failure))
		CALL_QP_HOOKS(from, ON_SEND_TO_FAILED_QP, .request = request, .target = to);
	if (to->pub.ended)
		return;
	if (!to->inbound.count)
		to->inbound_unsure = false;
	/* A digest has the count of those that a thinned process sent. */
	to->messages_addressed += !from->process->thinned;
	if (to->device->early && take_early_receive(to, from, request))
		return;
	if (qp_receives_are_stale(to)) {
		to->inbound_unsure = true;
		return;
	}
	if (queue_depth(qp_receives(to)) <= to->inbound.count) {
		to->inbound_unsure = true;
		CALL_QP_HOOKS(from, ON_SEND_WITHOUT_RECEIVE, .request = request, .target = to);
	} else if (!messages_in_step(from, to)) {
		to->inbound_unsure = true;
	}
	inbound_push(to, from, request, queue_depth(qp_receives(to)) + SEARCH_LIMIT);
}

void datagram_send(struct qp *qp, struct model_request *request, const struct ev_post_send *post)
{
	struct ah *ah = map_get(&qp->device->ahs, MAP_KEY(0, post->ah));
	uint32_t qkey = post->remote_qkey & QKEY_OWN ? qp->pub.attr.qkey : post->remote_qkey;
	uint32_t generation = qp->device->model->generation;

	request->destination = (struct model_destination){ ah ? ah->number : 0, post->remote_qpn };
	qp->device->recent_ah = ah;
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
		message_send_unreliable(ah->target, qp, request);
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
	to->messages_addressed -= !qp_is_reliable(qp) && !qp->process->thinned;
}

static const struct model_message *find_message(struct qp *qp, const struct event *event)
{
	const struct ev_completion *e = &event->as.completion;

	for (uint32_t i = 0; i < qp->inbound.count && i < SEARCH_LIMIT; i++) {
		struct model_message *message = inbound_at(qp, i), found = *message;

		if (!message_fits(qp, message, e->src_qp, e->byte_len))
			continue;
		/* Moved to the front, it stays readable once it is taken out. */
		for (; i; i--)
			*inbound_at(qp, i) = *inbound_at(qp, i - 1);
		*inbound_at(qp, 0) = found;
		message = inbound_pop(qp);
		return qp->inbound_unsure || qp->unordered ? NULL : message;
	}
	keep_early_receive(qp, event);
	return NULL;
}

static void note_source(struct qp *qp, uint32_t qp_num)
{
	if (qp_num == EV_UNKNOWN)
		return;
	qp->many_sources |= qp->source_qp_num && qp->source_qp_num != qp_num;
	qp->source_qp_num = qp_num;
}

const struct model_message *message_receive_unreliable(struct qp *qp, const struct event *event)
{
	if (qp->datagram)
		note_source(qp, event->as.completion.src_qp);
	return find_message(qp, event);
}
