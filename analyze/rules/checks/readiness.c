// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* not-ready: a request that was posted before its own QP, or the peer, could take it. */
#include "analyze/rules/stalls.h"

#define ADVICE_OWN "Post sends only once ibv_modify_qp() to RTS has succeeded."
#define ADVICE_PEER \
	"Have each end tell the other when it has reached RTR, and send only after that."

/* A QP's note: the first send that was accepted before RTS. */
static const struct model_request no_early_send;

static void note_early_send(const struct hook_args *on)
{
	note_first_request(on, &no_early_send);
}

static void forget_early_send(const struct hook_args *on)
{
	note_retraction(on, &no_early_send);
}

/* A QP may not be ready because the call that was to move it on had failed by `time`. */
static void blame_unready(struct diagnosis *d, const struct qp *qp, int64_t time)
{
	const struct incident *failed = qp->rejection;

	finding_blame_qp(d, qp);
	if (failed && !failed->recovered && failed->event.time <= time)
		finding_follows_incident(d, failed);
}

/* A peer that got ready in the end is not at fault: the sender did not wait for it. */
static void blame_either(struct diagnosis *d, const struct qp *qp)
{
	if (qp_reached(qp->peer, IBV_QPS_RTR))
		finding_blame_qp(d, qp);
	else
		blame_unready(d, qp->peer, INT64_MAX);
}

/* The state that the QP was in, if it had yet to reach `wanted`; else IBV_QPS_UNKNOWN. */
static uint8_t state_before(const struct qp *qp, enum ibv_qp_state wanted, int64_t time)
{
	uint8_t state = IBV_QPS_RESET;

	if (!qp_states_are_seen(qp) || (qp_reached(qp, wanted) && qp->entered[wanted] <= time))
		return IBV_QPS_UNKNOWN;
	/* One that was first seen in ERR, or with calls missing, may have been anywhere. */
	if (!qp_reached(qp, wanted) &&
	    (control_is_lost(qp->process) || process_is_silent(qp->process, time)))
		return IBV_QPS_UNKNOWN;
	for (unsigned int passed = IBV_QPS_INIT; passed < wanted; passed++)
		if (qp_reached(qp, passed) && qp->entered[passed] <= time)
			state = passed;
	return state;
}

static bool explain_refusal(struct diagnosis *d, const struct incident *incident)
{
	bool send = incident->queue == EV_QUEUE_SEND;
	enum ibv_qp_state wanted = send ? IBV_QPS_RTS : IBV_QPS_INIT;
	uint8_t state = state_before(incident->qp, wanted, incident->event.time);

	if (state == IBV_QPS_UNKNOWN || (!send && incident->state != IBV_QPS_RESET))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d, "This QP was in %s, and takes %s only from %s on.", qp_state_text(state),
		    send ? "sends" : "receives", qp_state_text(wanted));
	if (incident->qp->entered[wanted])
		finding_say(d, "It was moved to %s %s later.", qp_state_text(wanted),
			    phrase_span(incident->qp->entered[wanted] - incident->event.time).text);
	blame_unready(d, incident->qp, incident->event.time);
	finding_advise(d, send ? ADVICE_OWN : "Move the QP to INIT before posting receives.");
	return true;
}

static bool explain_silence(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp, *peer = qp->peer;
	int64_t doubt = clock_doubt(qp->process, peer->process), began = incident_began(incident);
	int64_t last_try = began + retry_budget(qp) / ((qp->pub.attr.retry_cnt & 7) + 1) *
					   (qp->pub.attr.retry_cnt & 7);
	uint8_t state;

	if (last_try > incident->event.time)
		last_try = incident->event.time;
	state = state_before(peer, IBV_QPS_RTR, doubt < 0 ? INT64_MAX : last_try + doubt);
	if (state == IBV_QPS_UNKNOWN || incident->successes)
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	if (peer->entered[IBV_QPS_RTR])
		finding_say(d, "The peer, %s, was in %s, and reached RTR only %s after this %s.",
			    phrase_qp(peer).text, qp_state_text(state),
			    phrase_span(peer->entered[IBV_QPS_RTR] - began).text,
			    qp->pub.direct ? "failed" : "was posted");
	else
		finding_say(d, "The peer, %s, was in %s, and never reached RTR.",
			    phrase_qp(peer).text, qp_state_text(state));
	finding_say(d, "Before RTR a QP drops every packet without an answer.");
	blame_either(d, qp);
	finding_advise(d, ADVICE_PEER);
	return true;
}

static bool explain(struct diagnosis *d, const struct incident *incident)
{
	if (incident->qp && incident_refusal(incident))
		return explain_refusal(d, incident);
	return incident_is(incident, IBV_WC_RETRY_EXC_ERR) && incident->qp->peer &&
	       explain_silence(d, incident);
}

static bool inspect_own(struct diagnosis *d, const struct qp *qp)
{
	const struct model_request *early = note_read(qp, &no_early_send);
	uint8_t state = state_before(qp, IBV_QPS_RTS, early->posted);
	bool passed = qp->pub.sends.completed || !model_qp_completions_known(&qp->pub);

	if (!early->id || state == IBV_QPS_UNKNOWN)
		return false;
	finding_of_qp(d, passed ? SEVERITY_WARNING : SEVERITY_ERROR, qp, early->posted,
		      "%s: posted before RTS", phrase_request(early).text);
	finding_say(d, "This QP was in %s. The provider took the request all the same%s.",
		    qp_state_text(state),
		    passed ? ", as others do not" : ", and no send ever succeeded");
	blame_unready(d, qp, early->posted);
	finding_advise(d, ADVICE_OWN);
	return true;
}

static void inspect(struct diagnosis *d, const struct qp *qp)
{
	const struct qp *peer = qp->peer;
	int64_t doubt = peer ? clock_doubt(qp->process, peer->process) : -1;
	uint8_t state;
	bool stalled;

	if (inspect_own(d, qp) || !qp->first_post || doubt < 0 || diagnosis_has_cause(d, qp))
		return;
	state = state_before(peer, IBV_QPS_RTR, qp->first_post + doubt);
	if (state == IBV_QPS_UNKNOWN)
		return;
	stalled = qp_is_stalled(qp) && (!qp_is_reliable(qp) || !qp->pub.sends.completed);
	finding_of_qp(d, stalled ? SEVERITY_ERROR : SEVERITY_WARNING, qp, qp->first_post,
		      "sent before the peer was ready");
	finding_say(d, "The peer, %s, was in %s when the first send was posted.",
		    phrase_qp(peer).text, qp_state_text(state));
	finding_say(d, qp_is_reliable(qp) ?
			       "Packets that arrive before RTR are dropped, and cost a "
			       "retry timeout." :
			       "Messages that arrive before RTR are lost.");
	if (stalled)
		say_stall(d, qp);
	blame_either(d, qp);
	finding_advise(d, ADVICE_PEER);
}

const struct rule not_ready_rule = {
	.name = "not-ready",
	.hooks[ON_SEND_BEFORE_RTS] = note_early_send,
	.hooks[ON_SEND_RETRACTED] = forget_early_send,
	.explain = explain,
	.inspect = inspect,
};
