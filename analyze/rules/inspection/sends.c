// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* stuck: sends that were outstanding at both looks. */
#include "analyze/rules/inspection/rules.h"

static bool is_stuck(const struct diagnosis *d, const struct qp *qp)
{
	return seen_qp_is_stuck(qp_seen(qp)) && watched_long(qp->process) &&
	       qp->state != IBV_QPS_ERR && !qp_seen(qp)->error.status &&
	       !diagnosis_has_cause(d, qp);
}

static bool lacks_receive(const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);
	const struct qp *peer = qp_partner(qp);

	if (!seen_qp_is_stuck(seen) || !qp_is_reliable(qp))
		return false;
	if (!peer)
		return seen->rnr_naks && seen->rnr_naks != EV_UNKNOWN;
	return seen->has_oldest && seen->needs_receive && !qp_seen(peer)->recvs &&
	       qp_seen(peer)->recvs_still && peer->state >= IBV_QPS_RTR &&
	       peer->state != IBV_QPS_ERR;
}

static void begin_stuck(struct diagnosis *d, enum severity severity, const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);
	struct phrase oldest = {};

	if (seen->has_oldest)
		oldest = phrase(", the oldest %s%s, %s",
				seen->oldest_is_first ? "" : "signalled one ",
				phrase_seen_send(&seen->oldest, seen->has_wr_ids).text,
				phrase_count(seen->oldest.length, "byte").text);
	finding_of_qp(d, severity, qp, ORDER_STUCK, "%s outstanding%s",
		      phrase_count(seen->sends, "send").text, oldest.text);
}

static void survey_no_receive(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, slot) {
		const struct qp *qp = *slot, *peer = qp_partner(qp);
		struct phrase limit = {};

		if (!is_stuck(d, qp) || !lacks_receive(qp))
			continue;
		begin_stuck(d, SEVERITY_ERROR, qp);
		if (qp_has(qp, IBV_QP_RNR_RETRY))
			limit = phrase(", and rnr_retry is %u%s", qp->pub.attr.rnr_retry,
				       qp->pub.attr.rnr_retry == 7 ? ", so this waits for ever" :
								     "");
		finding_say(d, "The peer, %s, has no receive posted%s.",
			    peer ? phrase_qp(peer).text : "which was not inspected", limit.text);
		if (peer && peer != qp && lacks_receive(peer)) {
			finding_say(d, "The peer waits for a receive here in turn: a deadlock.");
			finding_covers(d, peer);
		} else if (peer) {
			finding_say(d, "Its process is %s.",
				    phrase_activity(process_seen(peer->process)).text);
			finding_blame_qp(d, peer);
		}
		finding_advise(d, "Post receives before waiting for sends to complete.");
	}
}

static void tell_stuck(struct diagnosis *d, const struct qp *qp)
{
	const struct qp *peer = qp->peer;
	bool deaf = peer && (peer->state < IBV_QPS_RTR || peer->state == IBV_QPS_ERR);
	bool endless = qp_has(qp, IBV_QP_TIMEOUT) && !qp->pub.attr.timeout;

	begin_stuck(d, deaf && endless ? SEVERITY_ERROR : SEVERITY_WARNING, qp);
	finding_say(d, "The adapter has finished none of them in %s.",
		    phrase_span((int64_t)process_seen(qp->process)->span_ns).text);
	if (peer)
		finding_say(d, "The peer, %s, is in %s, and its process is %s.",
			    phrase_qp(peer).text, qp_state_text(peer->state),
			    phrase_activity(process_seen(peer->process)).text);
	else if (qp_has(qp, IBV_QP_AV))
		finding_say(d, "The peer, QP %u at %s, was not inspected.",
			    qp->pub.attr.dest_qp_num, phrase_av(&qp->pub.attr.av).text);
	if (!peer && qp_seen(qp)->needs_receive)
		finding_say(d, "Such a send waits for as long as its peer has no receive posted.");
	if (endless)
		finding_say(d, "This QP's timeout is 0, so it never gives up.");
	if (deaf)
		finding_blame_qp(d, peer);
	finding_advise(
		d, peer ? "Look at the peer with a debugger, and at the path with ibvtrace ports." :
			  "Inspect the other end too, with --save, and give inspect both files.");
}

static void survey_stuck(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, qp)
		if (is_stuck(d, *qp))
			tell_stuck(d, *qp);
}

const struct rule seen_no_receive_rule = { "stuck", .survey = survey_no_receive };
const struct rule seen_stuck_rule = { "stuck", .survey = survey_stuck };
