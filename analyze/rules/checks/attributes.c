// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* psn-mismatch and qkey-mismatch: numbers on which the two ends must agree. */
#include "analyze/rules/stalls.h"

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
	if ((!incident_is(incident, IBV_WC_RETRY_EXC_ERR) &&
	     !incident_is(incident, IBV_WC_BAD_RESP_ERR)) ||
	    !psns_differ(incident->qp) || incident->qp->peer->pub.recvs.completed)
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	tell_psns(d, incident->qp);
	return true;
}

static void inspect_psn(struct diagnosis *d, const struct qp *qp)
{
	bool stalled;

	/* A direction that is never used does no harm. */
	if (!psns_differ(qp) ||
	    (!qp->pub.sends.posted && model_qp_posts_known(&qp->pub, EV_QUEUE_SEND)))
		return;
	stalled = qp_is_stalled(qp) && !qp->peer->pub.recvs.completed;
	finding_of_qp(d, stalled ? SEVERITY_ERROR : SEVERITY_WARNING, qp,
		      qp->first_post ? qp->first_post : qp->pub.first_time,
		      "the two ends' PSNs disagree");
	tell_psns(d, qp);
	if (stalled)
		say_stall(d, qp);
}

/* A QP's first datagram whose Q_Key was not its target's. */
struct wrong_qkey {
	struct model_request request;
	const struct qp *target;
	uint32_t qkey;
	uint32_t target_qkey;
};

static const struct wrong_qkey no_wrong_qkey;

static void note_qkey(const struct hook_args *on)
{
	struct wrong_qkey *wrong = note_write(on, on->qp, &no_wrong_qkey);

	if (wrong && !wrong->target)
		*wrong = (struct wrong_qkey){ *on->request, on->target, on->qkey,
					      on->target->pub.attr.qkey };
}

static void inspect_qkey(struct diagnosis *d, const struct qp *qp)
{
	const struct wrong_qkey *wrong = note_read(qp, &no_wrong_qkey);
	const struct qp *target = wrong->target;
	bool passed;

	if (!target)
		return;
	passed = target->pub.recvs.completed >= qp->messages_sent;
	finding_of_qp(d, passed ? SEVERITY_WARNING : SEVERITY_ERROR, qp, wrong->request.posted,
		      "%s: wrong Q_Key", phrase_request(&wrong->request).text);
	finding_blame_qp(d, qp);
	finding_say(d, "It carried Q_Key 0x%x, but its target, %s, has Q_Key 0x%x.", wrong->qkey,
		    phrase_qp(target).text, wrong->target_qkey);
	finding_say(d, "Such a datagram is dropped with no error at either end.");
	finding_advise(d, "Set remote_qkey to the Q_Key that the target QP was given in INIT.");
}

const struct rule psn_mismatch_rule = {
	.name = "psn-mismatch",
	.explain = explain_psn,
	.inspect = inspect_psn,
};

const struct rule qkey_mismatch_rule = {
	.name = "qkey-mismatch",
	.hooks[ON_WRONG_QKEY] = note_qkey,
	.inspect = inspect_qkey,
};
