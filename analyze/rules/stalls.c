// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/stalls.h"

#include <inttypes.h>
#include <sys/param.h>

/* How many QPs of one number are looked at for the connection before a reset. */
#define SEARCH_LIMIT 4096

static const struct unreceived none_unreceived;

static void note_unreceived(const struct hook_args *on)
{
	const struct qp *qp = on->qp;
	struct unreceived *note;

	if (!qp->inbound.count || qp->left_waiting)
		return;
	note = note_write(on, qp, &none_unreceived);
	if (!note)
		return;
	note->messages = qp->inbound.count;
	for (uint32_t i = 0; i < note->messages; i++)
		note->longest = MAX(note->longest, inbound_at(qp, i)->length);
	note->oldest = *inbound_at(qp, 0);
	note->newest = *inbound_at(qp, note->messages - 1);
}

void stalls_attach(struct model *model)
{
	model_add_hook(model, ON_QP_ABANDON, note_unreceived);
}

const struct unreceived *qp_unreceived(const struct qp *qp)
{
	return note_read(qp, &none_unreceived);
}

int64_t qp_working_until(const struct qp *qp)
{
	return qp_reached(qp, IBV_QPS_ERR) ? qp->entered[IBV_QPS_ERR] : qp_last_seen(qp);
}

bool messages_are_known(const struct qp *from, const struct qp *to)
{
	return messages_in_step(from, to) && queue_is_counted(qp_receives(to), to->process) &&
	       !qp_receives_are_stale(to) && model_qp_completions_known(&to->pub) &&
	       model_qp_posts_known(&to->pub, EV_QUEUE_RECV);
}

const struct model_request *qp_stuck_send(const struct qp *qp)
{
	const struct unfinished *sends = qp_unfinished(qp);
	int64_t since = MAX(sends->oldest.posted, qp->sq.last_completion);

	if (!sends->count || !sends->sure || qp->failure_seen ||
	    !(qp->pub.direct || process_records(qp->process, EV_COMPLETION)) ||
	    qp_working_until(qp) - since < LONG_WAIT_NS)
		return NULL;
	return &sends->oldest;
}

bool qp_lacks_receive(const struct qp *qp)
{
	const struct model_request *oldest = &qp_unfinished(qp)->oldest;
	const struct qp *peer = qp_partner(qp);
	/* The messages up to and including the oldest send, unsignalled ones too. */
	uint64_t needed = oldest->message + opcode_needs_receive(oldest->opcode);

	if (!peer || !qp_is_reliable(qp) || !messages_are_known(qp, peer) ||
	    (!peer->pub.ended && process_is_silent(peer->process, oldest->posted)))
		return false;
	return peer->srq ? peer->messages_received + peer->srq->left < needed :
			   peer->pub.recvs.posted < needed;
}

uint64_t qp_undelivered(const struct qp *qp)
{
	const struct qp *peer = qp->peer;
	/* A send that is still outstanding on a reliable connection is not lost yet. */
	uint64_t sent = qp_is_reliable(qp) ? qp->messages_acked : qp->messages_sent;

	if (!peer || !messages_are_known(qp, peer) || qp->failure_seen || peer->failure_seen ||
	    sent <= peer->messages_received || !peer->receives_left ||
	    qp_working_until(peer) -
			    MAX(peer->last_receive, MAX(qp->last_success, qp->first_post)) <
		    LONG_WAIT_NS)
		return 0;
	return sent - peer->messages_received;
}

bool qp_is_stalled(const struct qp *qp)
{
	return (qp_stuck_send(qp) && !qp_lacks_receive(qp)) || qp_undelivered(qp);
}

void say_stall(struct diagnosis *d, const struct qp *qp)
{
	const struct model_request *send = qp_stuck_send(qp);

	if (send)
		finding_say(d, "%s, of %u bytes, was still outstanding after %s.",
			    phrase_request(send).text, send->length,
			    phrase_span(qp_working_until(qp) - send->posted).text);
	else
		finding_say(d,
			    "The peer never received %" PRIu64 " of its %s, and was left waiting.",
			    qp_undelivered(qp), phrase_count(qp->messages_sent, "message").text);
}

/* The same QP before it was reset, or NULL. */
static const struct qp *before_reset(const struct qp *qp)
{
	const struct qp *other = directory_earlier(qp);

	for (int n = 0; other && n < SEARCH_LIMIT; other = directory_earlier(other), n++)
		if (other->device == qp->device)
			return other->pub.info.qp == qp->pub.info.qp ? other : NULL;
	return NULL;
}

uint32_t receives_discarded(const struct qp *qp)
{
	const struct qp *before = before_reset(qp);

	return before && !qp->srq && !qp->pub.recvs.posted ? before->receives_left : 0;
}

static void say_shared_receives(struct diagnosis *d, const struct qp *qp)
{
	const struct shared_queue *srq = qp->srq;

	if (queue_is_counted(&srq->queue, qp->process) && !srq->left)
		finding_say(d,
			    "It takes its receives from SRQ %u, which was empty: in all %" PRIu64
			    " posted, %" PRIu64 " used.",
			    srq->number, srq->posted, srq->posted);
	else
		finding_say(d, "It takes its receives from SRQ %u, which was empty.", srq->number);
}

void say_receives(struct diagnosis *d, const struct qp *qp)
{
	if (qp->pub.direct || (!model_qp_posts_known(&qp->pub, EV_QUEUE_RECV) && !qp->srq))
		return;
	if (qp->srq) {
		say_shared_receives(d, qp);
	} else if (!queue_is_counted(&qp->rq, qp->process)) {
		return;
	} else if (receives_discarded(qp)) {
		finding_say(d, "Its move to RESET discarded %s, and it posted none afterwards.",
			    phrase_count(receives_discarded(qp), "receive").text);
		finding_follows(d, qp->process, EV_MODIFY_QP, before_reset(qp)->pub.ended);
	} else if (!qp->pub.recvs.posted) {
		finding_say(d, before_reset(qp) ? "It posted none after its move to RESET." :
						  "It never posted one.");
	} else {
		finding_say(d, "In all it posted %s and received %s.",
			    phrase_count(qp->pub.recvs.posted, "receive").text,
			    phrase_count(qp->pub.recvs.completed, "message").text);
	}
}
