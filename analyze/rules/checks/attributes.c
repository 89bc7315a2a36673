// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* psn-mismatch and qkey-mismatch: numbers on which the two ends must agree. */
#include "analyze/rules/rule.h"

#define PSN_HALF 0x800000U

static bool psns_differ(const struct qp *qp)
{
	const struct qp *peer = qp_partner(qp);

	/* An unreliable connection takes up the PSN of each message's first packet. */
	return peer && qp_is_reliable(qp) && qp_has(qp, IBV_QP_SQ_PSN) &&
	       qp_has(peer, IBV_QP_RQ_PSN) &&
	       psn_of(qp->pub.attr.sq_psn) != psn_of(peer->pub.attr.rq_psn);
}

static void tell_psns(struct diagnosis *d, const struct qp *qp)
{
	uint32_t ours = psn_of(qp->pub.attr.sq_psn), theirs = psn_of(qp->peer->pub.attr.rq_psn);
	uint32_t ahead = psn_of(ours - theirs);

	finding_say(
		d,
		"This QP starts at sq_psn %u (0x%x), but the peer, %s, expects rq_psn %u (0x%x).",
		ours, ours, phrase_qp(qp->peer).text, theirs, theirs);
	if (ahead < PSN_HALF)
		finding_say(d, "Being %u ahead, its packets look out of sequence.", ahead);
	else
		finding_say(d,
			    "Being %u behind, its packets look like duplicates, which are not "
			    "delivered even if they are acknowledged.",
			    psn_of(-ahead));
	finding_advise(d, "Give each end's rq_psn the value of the other end's sq_psn.");
}

static bool explain_psn(struct diagnosis *d, const struct incident *incident)
{
	if (!incident_is(incident, IBV_WC_RETRY_EXC_ERR) || !psns_differ(incident->qp) ||
	    incident->qp->peer->pub.recvs.completed)
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	tell_psns(d, incident->qp);
	return true;
}

static void inspect_psn(struct diagnosis *d, const struct qp *qp)
{
	/* A direction that is never used does no harm. */
	if (!psns_differ(qp) ||
	    (!qp->pub.sends.posted && model_qp_posts_known(&qp->pub, EV_QUEUE_SEND)))
		return;
	finding_of_qp(d, SEVERITY_WARNING, qp, qp->first_post ? qp->first_post : qp->pub.first_time,
		      "the two ends' PSNs disagree");
	tell_psns(d, qp);
}

static void inspect_qkey(struct diagnosis *d, const struct qp *qp)
{
	const struct oddities *odd = qp_oddities(qp);
	const struct qp *target = odd->qkey_target;
	bool passed;

	if (!target)
		return;
	passed = target->pub.recvs.completed >= qp->messages_sent;
	finding_of_qp(d, passed ? SEVERITY_WARNING : SEVERITY_ERROR, qp, odd->bad_qkey.posted,
		      "%s: wrong Q_Key", phrase_request(&odd->bad_qkey).text);
	finding_say(d, "It carried Q_Key 0x%x, but its target, %s, has Q_Key 0x%x.", odd->qkey,
		    phrase_qp(target).text, odd->target_qkey);
	finding_say(d, "Such a datagram is dropped with no error at either end.");
	finding_advise(d, "Set remote_qkey to the Q_Key that the target QP was given in INIT.");
}

const struct rule attributes_rules[] = {
	{ "psn-mismatch", 12, .explain = explain_psn, .inspect = inspect_psn },
	{ "qkey-mismatch", 12, .inspect = inspect_qkey },
	{},
};
