// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* mtu-mismatch and mtu-over-port: the path MTU against the peer's and the port's. */
#include "analyze/rules/stalls.h"

static uint32_t path_mtu(const struct qp *qp)
{
	return qp_has(qp, IBV_QP_PATH_MTU) ? mtu_bytes(qp->pub.attr.path_mtu) : 0;
}

/* The smaller of the two ends' MTUs if they differ, else 0. */
static uint32_t smaller_mtu(const struct qp *qp)
{
	uint32_t ours = path_mtu(qp), theirs = qp_partner(qp) ? path_mtu(qp->peer) : 0;

	if (!ours || !theirs || ours == theirs)
		return 0;
	return ours < theirs ? ours : theirs;
}

/*
 * Whether a packet of more than `size` can have ended a request so. Silence has many causes, and
 * size is none of them where longer requests have got through.
 */
static bool is_size_failure(const struct incident *incident, uint32_t size)
{
	return incident_is(incident, IBV_WC_REM_INV_REQ_ERR) ||
	       incident_is(incident, IBV_WC_BAD_RESP_ERR) ||
	       incident_is(incident, IBV_WC_LOC_LEN_ERR) ||
	       (incident_is(incident, IBV_WC_RETRY_EXC_ERR) && !peer_departure(incident) &&
		incident->qp->longest_success <= size);
}

static const struct suspect *send_longer_than(const struct incident *incident, uint32_t size)
{
	array_for_each(&incident->suspects, suspect)
		if (suspect->queue == EV_QUEUE_SEND && suspect->request.length > size)
			return suspect;
	return NULL;
}

/* Begins a finding if the failed request was longer than `size`, or is not known. */
static bool accuse_size(struct diagnosis *d, const struct incident *incident, uint32_t size)
{
	const struct suspect *suspect = send_longer_than(incident, size);

	if (!is_size_failure(incident, size) || incident->queue != EV_QUEUE_SEND ||
	    (!suspect && incident->suspects.count))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, suspect);
	return true;
}

static void say_length(struct diagnosis *d, const struct incident *incident, uint32_t size)
{
	const struct suspect *suspect = send_longer_than(incident, size);

	if (suspect)
		finding_say(d, "The request, of %u bytes, does not fit one packet of %u.",
			    suspect->request.length, size);
	doubt_request(d, incident);
}

/* Whether the QP's traffic stopped, with no error, at a request of more than `size`. */
static bool size_stalls(const struct qp *qp, uint32_t size)
{
	const struct model_request *send = qp_stuck_send(qp);

	if (!qp_is_stalled(qp))
		return false;
	if (send)
		return send->length > size && qp->longest_success <= size;
	return !qp_is_reliable(qp) && qp_unreceived(qp->peer)->longest > size;
}

static void tell_mismatch(struct diagnosis *d, const struct qp *qp)
{
	finding_say(d, "This QP's path MTU is %u, but that of the peer, %s, is %u.", path_mtu(qp),
		    phrase_qp(qp->peer).text, path_mtu(qp->peer));
	finding_advise(
		d, "Give both ends the same path_mtu: the smaller of their ports' active MTUs.");
}

static bool explain_mismatch(struct diagnosis *d, const struct incident *incident)
{
	uint32_t size = incident->qp ? smaller_mtu(incident->qp) : 0;

	if (!size || !accuse_size(d, incident, size))
		return false;
	tell_mismatch(d, incident->qp);
	say_length(d, incident, size);
	return true;
}

static void inspect_mismatch(struct diagnosis *d, const struct qp *qp)
{
	uint32_t size = smaller_mtu(qp);
	const struct qp *stalled;

	if (!size || size == path_mtu(qp))
		return;
	stalled = size_stalls(qp, size) ? qp : size_stalls(qp->peer, size) ? qp->peer : NULL;
	finding_of_qp(d, stalled ? SEVERITY_ERROR : SEVERITY_WARNING, stalled ?: qp,
		      qp_connected_at(qp), "the two ends' path MTUs disagree");
	tell_mismatch(d, stalled ?: qp);
	if (stalled)
		say_stall(d, stalled);
	else
		finding_say(
			d,
			"No request is known to have failed for it, but one of more than %u bytes may.",
			size);
}

/* The port's active MTU if the QP's packets may be larger, else 0. */
static uint32_t exceeded_port_mtu(const struct qp *qp)
{
	uint32_t port = mtu_bytes(qp_port_mtu(qp));

	return port && (qp->datagram ? qp->longest_send : path_mtu(qp)) > port ? port : 0;
}

static void tell_over_port(struct diagnosis *d, const struct qp *qp, uint32_t size, uint32_t port)
{
	finding_say(d, "%s %u, but the port's active MTU is %u.",
		    qp->datagram ? "The datagram's length is" : "The path MTU is", size, port);
	finding_advise(
		d, "%s at most the active_mtu of ibv_query_port(), or raise the interface's MTU.",
		qp->datagram ? "Keep a datagram to" : "Set path_mtu to");
}

static bool explain_refused(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_post_failed *post = incident_refusal(incident);
	const struct ev_modify_qp *modify = incident_modify(incident);
	const struct qp *qp = incident->qp;
	uint32_t port = mtu_bytes(qp_port_mtu(qp)), size = 0;

	if (modify && modify->attr.attr_mask & IBV_QP_PATH_MTU)
		size = mtu_bytes(modify->attr.path_mtu);
	else if (post && qp->datagram && post->queue == EV_QUEUE_SEND)
		size = post->wr.length;
	if (!port || size <= port)
		return false;
	finding_of_incident(d, call_severity(incident), incident, NULL);
	tell_over_port(d, qp, size, port);
	blame_caller(d, incident);
	say_retries(d, incident);
	return true;
}

static bool explain_over_port(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp;
	uint32_t port = qp ? exceeded_port_mtu(qp) : 0;

	if (qp && incident->event.type != EV_COMPLETION)
		return explain_refused(d, incident);
	/* A packet that is too large is dropped or refused; the peer never gets to object. */
	if (!port || status_is_remote(incident_status(incident)) || !accuse_size(d, incident, port))
		return false;
	tell_over_port(d, qp, qp->datagram ? qp->longest_send : path_mtu(qp), port);
	finding_blame_qp(d, qp);
	say_length(d, incident, port);
	return true;
}

static void inspect_over_port(struct diagnosis *d, const struct qp *qp)
{
	uint32_t port = exceeded_port_mtu(qp);

	if (!port)
		return;
	finding_of_qp(d, size_stalls(qp, port) ? SEVERITY_ERROR : SEVERITY_WARNING, qp,
		      qp_connected_at(qp), "packets may be too large for the port");
	tell_over_port(d, qp, qp->datagram ? qp->longest_send : path_mtu(qp), port);
	finding_blame_qp(d, qp);
	if (size_stalls(qp, port))
		say_stall(d, qp);
	else
		finding_say(
			d,
			"No request is known to have failed for it, but packets that large may be "
			"dropped.");
}

const struct rule mtu_mismatch_rule = {
	.name = "mtu-mismatch",
	.explain = explain_mismatch,
	.inspect = inspect_mismatch,
};

const struct rule mtu_over_port_rule = {
	.name = "mtu-over-port",
	.explain = explain_over_port,
	.inspect = inspect_over_port,
};
