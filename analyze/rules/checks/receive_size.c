// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* recv-too-small: a message against the receive that it met. */
#include <inttypes.h>

#include "analyze/rules/rule.h"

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
	const struct incident *other = qp->peer ? qp->peer->failure : NULL;
	const struct suspect *send = is_turned_down(other) ? longest_send_of(other) : NULL;

	*m = (struct meeting){ .receiver = qp,
			       .sender = qp->peer,
			       .suspect = incident_receive(incident),
			       .header = qp->datagram ? GRH_SIZE : 0 };
	m->receive = m->suspect ? &m->suspect->request : NULL;
	if (incident->message.from && fills_receive(incident->message.opcode)) {
		m->sender = qp_of(incident->message.from);
		m->length = incident->message.length;
		m->length_known = true;
		m->sure = incident->message_sure && incident->sure;
	} else if (send) {
		m->length = send->request.length;
		m->length_known = true;
		m->sure = other->sure && incident->sure;
	}
	return m->suspect || incident->queue != EV_QUEUE_SEND || is_turned_down(other);
}

static bool meet_at_sender(struct meeting *m, const struct incident *incident)
{
	const struct qp *peer = incident->qp->peer;

	*m = (struct meeting){ .receiver = peer,
			       .sender = incident->qp,
			       .suspect = longest_send_of(incident),
			       .receive = incident->receive.id ? &incident->receive : NULL,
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

static struct phrase message_of(const struct meeting *m, const struct incident *incident)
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
	    (uint64_t)m.length + m.header <= m.receive->length)
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, m.suspect);
	finding_say(d, "%s met a receive of %u bytes%s%s.", message_of(&m, incident).text,
		    m.receive->length, m.receiver == incident->qp ? "" : " at ",
		    m.receiver == incident->qp ? "" : phrase_qp(m.receiver).text);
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
	if (m.length_known && m.receive && (uint64_t)m.length + m.header <= m.receive->length)
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, m.suspect);
	if (m.length_known)
		finding_say(d, "%s was turned down, as it is when the receive is shorter.",
			    message_of(&m, incident).text);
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

const struct rule receive_size_rules[] = {
	{ "recv-too-small", 25, .explain = explain, .presume = presume },
	{},
};
