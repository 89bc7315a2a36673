// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * recv-too-small: a message against the receive that it met. When a request fails, the rule notes
 * what was at the other end just then. Later it puts that together with the other end's own
 * failure.
 */
#include <inttypes.h>

#include "analyze/rules/efa.h"
#include "analyze/rules/rule.h"

/* A failed completion's note: what its request met at the other end. */
struct counterpart {
	struct model_message message; /* of a receive; `from` is NULL if that is not known */
	bool message_sure;
	struct model_request receive; /* of a send; `id` is 0 if that is not known */
};

static const struct counterpart no_counterpart;

/* Whether a message of that length is too long for a receive of the QP. */
static bool overfills(uint32_t length, const struct qp *qp, const struct model_request *receive)
{
	return (uint64_t)length + qp_header_size(qp) > receive->length;
}

/* Whatever was dropped or came late, only this message can have been too long for the receive. */
static bool is_only_misfit(const struct qp *qp, uint32_t index, const struct model_request *receive)
{
	for (uint32_t i = 0; i < qp->inbound.count; i++)
		if (overfills(inbound_at(qp, i)->length, qp, receive) != (i == index))
			return false;
	return messages_in_step(qp_of(inbound_at(qp, index)->from), qp);
}

static void find_message(struct counterpart *met, const struct qp *qp,
			 const struct model_request *receive)
{
	uint32_t index = 0;

	if (!qp->inbound.count)
		return;
	if (qp_is_reliable(qp)) {
		if (!qp->peer || qp->inbound_first != qp->messages_received ||
		    !messages_in_step(qp->peer, qp))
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
	met->message = *inbound_at(qp, index);
	met->message_sure = qp_is_reliable(qp) || !qp->inbound_unsure ||
			    (receive && is_only_misfit(qp, index, receive));
}

static void find_receive(struct counterpart *met, const struct qp *qp,
			 const struct model_request *send)
{
	const struct qp *peer = qp->peer;
	uint64_t place = peer ? send->message - peer->messages_received : 0;

	if (peer && !peer->srq && !peer->failure_seen && qp_is_reliable(qp) &&
	    messages_in_step(qp, peer) && !peer->rq.stale && place < peer->rq.requests.count &&
	    (!peer->rq.unlisted ||
	     request_at(&peer->rq.requests, place)->send_flags & REQUEST_HELD))
		met->receive = *request_at(&peer->rq.requests, place);
}

static void note_counterpart(const struct hook_args *on)
{
	const struct incident *incident = on->incident;
	const struct suspect *receive = incident_receive(incident);
	struct counterpart *met = note_write(on, incident, &no_counterpart);

	if (!met)
		return;
	if (receive || incident->queue != EV_QUEUE_SEND)
		find_message(met, on->qp, receive ? &receive->request : NULL);
	array_for_each(&incident->suspects, suspect) {
		if (opcode_needs_receive(suspect->request.opcode)) {
			find_receive(met, on->qp, &suspect->request);
			break;
		}
	}
}

/* Within the error of two hosts' clocks, a receive can seem to fail before its send is posted. */
static void note_late_message(const struct hook_args *on)
{
	const struct qp *from = on->qp, *to = on->target;
	const struct suspect *receive = incident_receive(to->failure);
	struct counterpart *met = note_write(on, to->failure, &no_counterpart);
	int64_t doubt = clock_doubt(from->process, to->process);

	if (!met || !receive || doubt <= 0 ||
	    on->request->posted > to->failure->event.time + doubt ||
	    !overfills(on->request->length, to, &receive->request) ||
	    (met->message.from && overfills(met->message.length, to, &receive->request)))
		return;
	met->message = message_of(from, on->request);
	met->message_sure = messages_in_step(from, to);
}

/* What is known of the two, from the failures at either end. */
struct meeting {
	const struct qp *receiver; /* either may be NULL */
	const struct qp *sender;
	const struct suspect *suspect; /* the incident's own request */
	const struct model_request *receive; /* NULL if not known */
	bool length_known;
	uint32_t length;
	uint32_t header;
	bool sure;
};

static bool is_short_status(uint8_t status)
{
	return status == IBV_WC_LOC_LEN_ERR || status == IBV_WC_LOC_QP_OP_ERR;
}

static bool is_turned_down(const struct incident *incident)
{
	if (incident && efa_error(incident))
		return efa_error(incident) == EFA_RECEIVE_TOO_SHORT;
	return incident && (incident_is(incident, IBV_WC_REM_INV_REQ_ERR) ||
			    incident_is(incident, IBV_WC_REM_OP_ERR));
}

static bool fills_receive(uint8_t opcode)
{
	return opcode_needs_receive(opcode) && opcode != IBV_WR_RDMA_WRITE_WITH_IMM;
}

static const struct suspect *longest_send_of(const struct incident *incident)
{
	const struct suspect *longest = NULL;

	array_for_each(&incident->suspects, suspect)
		if (fills_receive(suspect->request.opcode) &&
		    (!longest || suspect->request.length > longest->request.length))
			longest = suspect;
	return longest;
}

static bool meet_at_receiver(struct meeting *m, const struct incident *incident)
{
	const struct qp *qp = incident->qp;
	const struct counterpart *met = note_read(incident, &no_counterpart);
	const struct incident *other = qp->peer ? qp->peer->failure : NULL;
	const struct suspect *send = is_turned_down(other) ? longest_send_of(other) : NULL;

	*m = (struct meeting){ .receiver = qp,
			       .sender = qp->peer,
			       .suspect = incident_receive(incident),
			       .header = qp_header_size(qp) };
	m->receive = m->suspect ? &m->suspect->request : NULL;
	if (met->message.from && fills_receive(met->message.opcode)) {
		m->sender = qp_of(met->message.from);
		m->length = met->message.length;
		m->length_known = true;
		m->sure = met->message_sure && incident->sure;
	} else if (send) {
		m->length = send->request.length;
		m->length_known = true;
		m->sure = other->sure && incident->sure;
	}
	return m->suspect || incident->queue != EV_QUEUE_SEND || is_turned_down(other);
}

static bool meet_at_sender(struct meeting *m, const struct incident *incident)
{
	const struct counterpart *met = note_read(incident, &no_counterpart);
	const struct qp *peer = incident->peer;

	*m = (struct meeting){ .receiver = peer,
			       .sender = incident->qp,
			       .suspect = longest_send_of(incident),
			       .receive = met->receive.id ? &met->receive : NULL,
			       .sure = incident->sure && incident->suspects.count == 1 };
	m->length_known = m->suspect;
	m->length = m->suspect ? m->suspect->request.length : 0;
	if (!peer || !peer->failure)
		return m->suspect;
	/* The receiver saw its own error. If that tells both sizes, the finding is made there. */
	m->receive = NULL;
	return m->suspect && is_short_status(incident_status(peer->failure)) &&
	       !incident_receive(peer->failure);
}

static bool meet(struct meeting *m, const struct incident *incident)
{
	if (incident->qp && is_short_status(incident_status(incident)))
		return meet_at_receiver(m, incident);
	return is_turned_down(incident) && meet_at_sender(m, incident);
}

static struct phrase phrase_message(const struct meeting *m, const struct incident *incident)
{
	struct phrase size = m->header ?
				     phrase("%u + %u bytes, with its GRH,", m->length, m->header) :
				     phrase("%u bytes", m->length);

	if (m->sender && m->sender != incident->qp)
		return phrase("A message of %s from %s", size.text, phrase_qp(m->sender).text);
	return phrase("A message of %s", size.text);
}

static void advise_size(struct diagnosis *d, const struct meeting *m)
{
	if (m->length_known)
		finding_advise(
			d, "Post receives of at least %" PRIu64 " bytes%s, or send less at a time.",
			(uint64_t)m->length + m->header,
			m->header ? " (a UD receive needs 40 more than the payload)" : "");
	else
		finding_advise(d,
			       "Post receives as long as the longest message%s. To see both sizes, "
			       "record both ends' requests from before they connect.",
			       m->header ? ", plus 40 bytes for the GRH" : "");
}

static bool explain(struct diagnosis *d, const struct incident *incident)
{
	struct meeting m;

	if (!meet(&m, incident) || !m.receive || !m.length_known ||
	    !overfills(m.length, m.receiver, m.receive))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, m.suspect);
	finding_say(d, "%s met a receive of %u bytes%s%s.", phrase_message(&m, incident).text,
		    m.receive->length, m.receiver == incident->qp ? "" : " at ",
		    m.receiver == incident->qp ? "" : phrase_qp(m.receiver).text);
	finding_blame_qp(d, m.receiver);
	finding_follows(d, m.receiver->process, EV_POST_RECV, m.receive->posted);
	if (!m.sure)
		finding_doubt(d, "the trace does not show for sure which send met which receive");
	advise_size(d, &m);
	return true;
}

/* Whether the statuses alone point at a short receive. */
static bool statuses_fit(const struct meeting *m, const struct incident *incident)
{
	const struct qp *qp = incident->qp;

	if (!incident_is(incident, IBV_WC_LOC_QP_OP_ERR))
		return true;
	/* This one is rxe's status for it. */
	return (m->sender && is_turned_down(m->sender->failure)) ||
	       !strcmp(qp->device->pub.provider, "rxe");
}

static bool presume(struct diagnosis *d, const struct incident *incident)
{
	struct meeting m;

	if (!meet(&m, incident) || (m.receive && m.length_known && m.sure) ||
	    !statuses_fit(&m, incident))
		return false;
	/* Receives that are all long enough clear the receiver, even if they cannot be paired. */
	if (m.length_known && m.receive && !overfills(m.length, m.receiver, m.receive))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, m.suspect);
	if (m.length_known)
		finding_say(d, "%s was turned down, as it is when the receive is shorter.",
			    phrase_message(&m, incident).text);
	else if (m.receive)
		finding_say(d,
			    "A receive of %u bytes failed, as it does when the message is longer.",
			    m.receive->length);
	else
		finding_say(d, "A receive failed, as it does when the message is longer.");
	finding_say(d,
		    "The other candidates are a bad lkey in the receive, and differing path MTUs.");
	finding_doubt(d, "%s not in the trace",
		      m.length_known ? "the receive's post is" :
		      m.receive	     ? "the send is" :
				       "the two requests are");
	advise_size(d, &m);
	return true;
}

const struct rule recv_too_small_rule = {
	.name = "recv-too-small",
	.hooks[ON_FAILED_COMPLETION] = note_counterpart,
	.hooks[ON_SEND_TO_FAILED_QP] = note_late_message,
	.explain = explain,
	.presume = presume,
};
