// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* stuck: sends that were outstanding for long when their QP, or the trace, ended. */
#include "analyze/rules/stalls.h"

enum blocker {
	BLOCKER_UNKNOWN,
	BLOCKER_NOT_POLLED,
	BLOCKER_NO_RECEIVE,
	BLOCKER_PEER_GONE,
};

static enum blocker blocker_of(const struct qp *qp)
{
	const struct model_request *oldest = &qp_unfinished(qp)->oldest;
	const struct qp *peer = qp_partner(qp);

	if (!peer || !qp_is_reliable(qp))
		return BLOCKER_UNKNOWN;
	if (opcode_needs_receive(oldest->opcode) && messages_in_step(qp, peer) &&
	    peer->messages_received > oldest->message)
		return BLOCKER_NOT_POLLED;
	if (qp_lacks_receive(qp))
		return BLOCKER_NO_RECEIVE;
	if (peer->pub.ended && !clock_doubt(qp->process, peer->process) &&
	    peer->pub.ended < oldest->posted)
		return BLOCKER_PEER_GONE;
	return qp_rnr_naks(qp)->count ? BLOCKER_NO_RECEIVE : BLOCKER_UNKNOWN;
}

static void tell_blocker(struct diagnosis *d, const struct qp *qp, enum blocker blocker)
{
	const struct qp *peer = qp->peer;

	switch (blocker) {
	case BLOCKER_NOT_POLLED:
		finding_say(d,
			    "The peer, %s, received it, so its completion was likely not polled.",
			    phrase_qp(peer).text);
		finding_blame_qp(d, qp);
		finding_advise(d, "Poll the send CQ, or arm it before waiting for its events.");
		return;
	case BLOCKER_NO_RECEIVE:
		finding_say(
			d,
			"It waits for the peer, %s, which has no receive posted; rnr_retry is %u%s.",
			phrase_qp(peer).text, qp->pub.attr.rnr_retry,
			qp->pub.attr.rnr_retry == 7 ? ", without limit" : "");
		if (qp_unfinished(peer)->count && blocker_of(peer) == BLOCKER_NO_RECEIVE) {
			finding_say(d, "The peer waits for a receive here in turn: a deadlock.");
			finding_covers(d, peer);
		} else {
			finding_blame_qp(d, peer);
		}
		finding_advise(d, "Post receives before waiting for sends to complete.");
		return;
	case BLOCKER_PEER_GONE:
		finding_say(d, "It waits for the peer, %s, which ended %s before %s.",
			    phrase_qp(peer).text,
			    phrase_span(qp_unfinished(qp)->oldest.posted - peer->pub.ended).text,
			    qp->pub.direct ? "the queue last moved" : "it was posted");
		finding_blame_qp(d, peer);
		follow_departure(d, peer, peer->pub.ended);
		break;
	default:
		finding_say(
			d,
			qp->pub.direct ?
				"It waits for %s: sampling found that the adapter has written no "
				"completion for it." :
				"It waits for %s, or the program has stopped polling: empty polls are "
				"not recorded.",
			peer ? phrase_qp(peer).text : "a peer that is not in the trace");
	}
	if (qp_has(qp, IBV_QP_TIMEOUT) && !qp->pub.attr.timeout)
		finding_say(d, "This QP's timeout is 0, so it never gives up.");
	finding_advise(d, peer ? "Look at what each process is doing, with a debugger." :
				 "Record the other end too, and give both traces to report.");
}

static void survey(struct diagnosis *d, const struct model *model)
{
	static const enum severity severities[] = {
		[BLOCKER_UNKNOWN] = SEVERITY_WARNING,
		[BLOCKER_NOT_POLLED] = SEVERITY_INFO,
		[BLOCKER_NO_RECEIVE] = SEVERITY_ERROR,
		[BLOCKER_PEER_GONE] = SEVERITY_ERROR,
	};

	array_for_each(&model->qps, slot) {
		const struct qp *qp = *slot;
		const struct unfinished *sends = qp_unfinished(qp);

		if (!qp_stuck_send(qp) || diagnosis_has_cause(d, qp))
			continue;
		finding_of_qp(d, severities[blocker_of(qp)], qp, sends->oldest.posted,
			      "%s: still outstanding after %s", phrase_request(&sends->oldest).text,
			      phrase_span(qp_working_until(qp) - sends->oldest.posted).text);
		finding_lasts(d, qp_working_until(qp) - sends->oldest.posted);
		tell_blocker(d, qp, blocker_of(qp));
		if (sends->count > 1)
			finding_say(d, "%s waited behind it.",
				    phrase_count(sends->count - 1, "more signalled send").text);
	}
}

const struct rule stuck_rule = {
	.name = "stuck",
	.survey = survey,
};
