// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* timeout-too-short: the retries ran out before an answer could be expected. */
#include <sys/param.h>

#include "analyze/rules/port_rate.h"
#include "analyze/rules/stalls.h"

/* Congestion or a busy host can hold an answer up for this long, with nothing broken. */
#define SHORT_BUDGET_NS (50 * (int64_t)NS_PER_MS)
/* And any network for this long. */
#define TINY_BUDGET_NS ((int64_t)NS_PER_MS)
/* An error that takes this much longer than the retries should came from a longer timeout. */
#define OVERDUE_NS (250 * (int64_t)NS_PER_MS)

static bool peer_received(const struct incident *incident, const struct model_request *send)
{
	const struct qp *peer = incident->peer;

	return peer && opcode_needs_receive(send->opcode) &&
	       messages_are_known(incident->qp, peer) && peer->messages_received > send->message;
}

static bool presume(struct diagnosis *d, const struct incident *incident)
{
	static const struct model_request unknown = { .opcode = EV_NO_OPCODE };
	const struct qp *qp = incident->qp;
	const struct model_request *send =
		incident->suspects.count ? &incident->suspects.items[0].request : &unknown;
	int64_t budget, wire, waited;
	bool too_long, delivered;

	if (!incident_is(incident, IBV_WC_RETRY_EXC_ERR) || peer_last_sign(incident))
		return false;
	budget = retry_budget(qp);
	wire = wire_time(port_gbits(qp_port(qp)), send->length);
	too_long = wire > budget / 2;
	delivered = peer_received(incident, send);
	waited = incident->event.time - MAX(incident_began(incident), incident->last_success);
	if (!budget || budget > SHORT_BUDGET_NS ||
	    !(too_long || delivered || incident->successes || budget < TINY_BUDGET_NS))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d,
		    "With timeout %u and retry_cnt %u, this QP waits only about %s for an answer.",
		    qp->pub.attr.timeout, qp->pub.attr.retry_cnt, phrase_span(budget).text);
	if (too_long)
		finding_say(d, "The request has %s, which need %s at the port's rate.",
			    format_bytes(send->length).text, phrase_span(wire).text);
	else if (send->id)
		finding_say(d, "The request has %s.", format_bytes(send->length).text);
	if (qp->longest_success && qp->longest_success < send->length)
		finding_say(d, "The longest that had succeeded had %s.",
			    format_bytes(qp->longest_success).text);
	if (delivered)
		finding_say(d, "The peer did receive it.");
	finding_blame_qp(d, qp);
	finding_follows(d, qp->process, EV_MODIFY_QP, qp->entered[IBV_QPS_RTS]);
	if (!incident->peer)
		finding_doubt(d, "the peer is not in the trace, and may have stopped");
	else if (!delivered && waited > budget + OVERDUE_NS)
		finding_doubt(d,
			      "the error was seen only after %s, so the device may use a longer "
			      "timeout",
			      phrase_span(waited).text);
	else if (!delivered && !too_long)
		finding_doubt(d, "a fault of the network would look the same");
	finding_advise(d, "Raise timeout to 14 (67 ms) or more, and retry_cnt to 7.");
	return true;
}

const struct rule timeout_too_short_rule = {
	.name = "timeout-too-short",
	.presume = presume,
};
