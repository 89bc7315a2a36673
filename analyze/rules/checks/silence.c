// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* never-reached and connection-lost: retries ran out although the two ends agree. */
#include "analyze/rules/efa.h"
#include "analyze/rules/stalls.h"

static void say_retries_spent(struct diagnosis *d, const struct qp *qp)
{
	const struct ev_local *path = &qp_path_after_error(qp)->local;
	const char *port = ev_label(EV_FIELD_PORT_STATE, path->port_state);

	if (retry_budget(qp))
		finding_say(d, "Its retries may last about %s (timeout %u, retry_cnt %u).",
			    phrase_span(retry_budget(qp)).text, qp->pub.attr.timeout,
			    qp->pub.attr.retry_cnt);
	if (path->port_state && path->port_state != IBV_PORT_ACTIVE && port)
		finding_say(d, "Right after the error, this end's port was in state %s.", port);
	if (path->lid && qp->pub.local.lid && path->lid != qp->pub.local.lid)
		finding_say(d, "This end's LID has changed from %u to %u.", qp->pub.local.lid,
			    path->lid);
}

static struct phrase destination_of(const struct qp *qp)
{
	if (qp->peer)
		return phrase_qp(qp->peer);
	if (!qp_has(qp, IBV_QP_AV))
		return phrase("the peer");
	return phrase("QP %u at %s", qp->pub.attr.dest_qp_num, phrase_av(&qp->pub.attr.av).text);
}

/* The network is not to blame while the trace does not show that the peer was there. */
static bool advise_on_unseen_peer(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *peer = incident->peer;
	int64_t sign = peer_last_sign(incident);

	if (sign)
		finding_say(
			d,
			"The peer's last sign of life came %s before the error; it may have been killed.",
			phrase_span(incident->event.time - sign).text);
	else if (peer && peer->process->missing.end &&
		 peer->process->missing.begin < incident->event.time)
		finding_doubt(d, "events of the peer are missing, and it may have stopped");
	else
		return false;
	finding_advise(d, "Find out whether the peer was still running.");
	return true;
}

/* Whether a success before the failure would be in the trace. */
static bool history_is_whole(const struct qp *qp)
{
	return process_records(qp->process, EV_COMPLETION) && qp->pub.created &&
	       !qp->process->losses.any.end;
}

static bool worked_before(const struct incident *incident)
{
	const struct qp *qp = incident->qp, *peer = qp_partner(qp);

	return incident->successes || (peer && peer->pub.sends.completed);
}

/* With no history, a connection that failed about as soon as it could has likely never worked. */
static bool failed_at_once(const struct incident *incident)
{
	const struct qp *qp = incident->qp;

	return qp->entered[IBV_QPS_RTS] && incident->event.time - qp->entered[IBV_QPS_RTS] <=
						   4 * retry_budget(qp) + (int64_t)NS_PER_S;
}

/* An SRD QP's own history is that of many peers, but EFA says whether this one ever answered. */
static void tell_srd_silence(struct diagnosis *d, const struct incident *incident)
{
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	if (incident->peer)
		finding_say(d, "There was no answer from %s.", phrase_qp(incident->peer).text);
	else if (incident->remote_qp_num)
		finding_say(d, "There was no answer from QP %u at %s, which is not in the trace.",
			    incident->remote_qp_num, phrase_av(&incident->remote_av).text);
	say_retries(d, incident);
	if (advise_on_unseen_peer(d, incident))
		return;
	if (efa_error(incident) == EFA_UNREACHABLE)
		finding_advise(
			d, "Check the address, that both instances are in one availability zone, "
			   "and that their security group allows all traffic to and from itself.");
	else if (incident->peer)
		finding_advise(d, "Check the peer's instance and its device: its kernel log, and "
				  "ibvtrace ports.");
	else
		finding_advise(d, "Find out whether the peer was still running; record it too.");
}

static bool presume_unreached(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp;

	if (incident_is_unanswered(incident) && efa_error(incident) == EFA_UNREACHABLE) {
		tell_srd_silence(d, incident);
		return true;
	}
	if (!incident_is(incident, IBV_WC_RETRY_EXC_ERR) || worked_before(incident) ||
	    qp->process->missing.end || !(history_is_whole(qp) || failed_at_once(incident)))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d, "No request is known to have reached %s.", destination_of(qp).text);
	say_retries_spent(d, qp);
	if (!history_is_whole(qp))
		finding_doubt(d, "earlier successes would not be in this trace");
	if (advise_on_unseen_peer(d, incident))
		return true;
	if (qp->peer) {
		finding_say(
			d,
			"The two ends' addresses and PSNs agree, so the network is in question.");
		finding_advise(
			d, "Check the path between the two ports: routes, VLAN and firewall (UDP "
			   "4791) on RoCE; the subnet manager and P_Keys on InfiniBand.");
		return true;
	}
	finding_say(
		d, "The peer is not in the trace. The likely causes are a wrong address, QP number "
		   "or PSN, a peer that is not in RTR, and a blocked path.");
	finding_advise(d, "Record the other end too, and give both traces to report.");
	return true;
}

static bool presume_lost(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp;

	if (incident_is_unanswered(incident) && qp_is_srd(qp)) {
		tell_srd_silence(d, incident);
		return true;
	}
	if (!incident_is(incident, IBV_WC_RETRY_EXC_ERR))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	if (incident->successes)
		finding_say(d, "The connection to %s worked for %s, the last %s before this error.",
			    destination_of(qp).text,
			    phrase_count(incident->successes, "request").text,
			    phrase_span(incident->event.time - incident->last_success).text);
	else
		finding_say(d, "There was no answer from %s.", destination_of(qp).text);
	say_retries_spent(d, qp);
	if (!worked_before(incident))
		finding_doubt(d, "the trace does not show whether the connection ever worked");
	if (!qp->peer) {
		finding_say(
			d,
			"The peer is not in the trace. The likely causes are that its process or "
			"QP ended, and a link that failed.");
		finding_advise(
			d, "Record the other end too, with --counters 1, and give both traces to "
			   "report.");
		return true;
	}
	if (advise_on_unseen_peer(d, incident))
		return true;
	if (!qp->peer->process->pub.ended && qp->peer->process->last_time < incident->event.time)
		finding_say(
			d,
			"The peer's last event came %s before the error; it may have been killed.",
			phrase_span(incident->event.time - qp->peer->process->last_time).text);
	finding_advise(d, "Check the links on the path (ibvtrace ports, ibvtrace links --diff), or "
			  "record with --counters 1.");
	return true;
}

const struct rule never_reached_rule = {
	.name = "never-reached",
	.presume = presume_unreached,
};

const struct rule connection_lost_rule = {
	.name = "connection-lost",
	.presume = presume_lost,
};
