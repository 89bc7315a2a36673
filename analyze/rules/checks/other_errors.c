// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* completion-error: any other first error, decoded. And injected: a failure that was asked for. */
#include <inttypes.h>

#include "analyze/rules/efa.h"
#include "analyze/rules/rule.h"

static void tell_request(struct diagnosis *d, const struct incident *incident)
{
	const struct model_request *request = &incident->suspects.items[0].request;

	if (request->send_flags & REQUEST_SAMPLED)
		finding_say(d, "The request had %u bytes in %s.", request->length,
			    phrase_count(request->num_sge, "SGE").text);
	else
		finding_say(d, "The request had %u bytes in %s, and was posted %s earlier.",
			    request->length, phrase_count(request->num_sge, "SGE").text,
			    phrase_span(incident->event.time - request->posted).text);
}

static const char *candidates_for(uint8_t status)
{
	switch (status) {
	case IBV_WC_LOC_LEN_ERR:
		return "a message longer than the port or the receive allows";
	case IBV_WC_LOC_QP_OP_ERR:
		return "a malformed request or an opcode that the QP does not support; on rxe, also a "
		       "bad lkey or a receive that is too small";
	case IBV_WC_REM_INV_REQ_ERR:
		return "an operation that the peer's qp_access_flags do not allow, a receive that is "
		       "too small, differing path MTUs, or too many reads under way";
	case IBV_WC_REM_OP_ERR:
		return "a fault at the peer, such as a receive that is too small or has a bad lkey";
	case IBV_WC_LOC_ACCESS_ERR:
		return "a write with immediate data from the peer that broke an MR's protection";
	case IBV_WC_MW_BIND_ERR:
		return "an MR without IBV_ACCESS_MW_BIND, or a range or PD that does not fit it";
	default:
		return NULL;
	}
}

static void tell_completion(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_completion *e = &incident->event.as.completion;
	const char *label = ev_label(EV_FIELD_WC_STATUS, e->status);

	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d, "The status is %s (%u), and the trace holds no better cause.",
		    label ? label : "unknown", e->status);
	if (candidates_for(e->status) && !efa_error_text(incident))
		finding_say(d, "The likely causes are %s.", candidates_for(e->status));
	if (efa_error_advice(incident))
		finding_advise(d, "%s", efa_error_advice(incident));
	else if (incident->sure && (incident->peer || !status_is_remote(e->status)))
		finding_advise(d, "Look in the kernel log%s.",
			       e->vendor_err && !efa_error_text(incident) ?
				       ", and ask the adapter's maker what vendor_err means" :
				       " of both hosts");
	else
		advise_recording(d, incident);
	if (incident->suspects.count)
		tell_request(d, incident);
}

/* The QP went into the error state, and none of its own requests failed. */
static void tell_flush(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp;
	int64_t moved = qp->entered[IBV_QPS_ERR];
	bool sure = qp_states_are_seen(qp) && !qp->process->losses.any.end && qp->pub.created;

	/* The program's own call may be recorded after the flush that another thread polled. */
	if (qp->failure || (moved && moved <= incident->event.time) ||
	    (!moved && qp_reached(qp, IBV_QPS_ERR)) ||
	    (qp->destroyed && qp->pub.ended <= incident->event.time))
		return;
	/* That thread may be held up before its event, and nothing failed at the peer either. */
	if (moved && moved - incident->event.time < (int64_t)NS_PER_S && qp->peer &&
	    !qp->peer->failure && !qp->fatal && !qp->peer->process->losses.any.end)
		return;
	/* On iWARP this is how every disconnection looks. */
	if (qp->device->pub.limits.transport == IBV_TRANSPORT_IWARP)
		return;
	if (loss_overlaps(&qp->process->losses.control, qp->pub.created, qp_last_seen(qp))) {
		finding_of_incident(d, SEVERITY_INFO, incident, NULL);
		finding_say(d, "Events were lost that may hold the reason: a failed request, or "
			       "the program's own move of this QP to ERR.");
		advise_recording(d, incident);
		return;
	}
	finding_of_incident(d, qp_states_are_seen(qp) ? SEVERITY_ERROR : SEVERITY_WARNING, incident,
			    NULL);
	finding_say(d,
		    "%s flushed, though the trace shows neither a failed request of this QP nor a "
		    "call that moved it to ERR.",
		    phrase_count(qp->pub.sends.flushed + qp->pub.recvs.flushed, "request").text);
	finding_say(
		d, "The likely cause is a request from the peer that this end turned down, such as "
		   "one with a bad rkey.");
	if (!sure)
		finding_doubt(d, "part of the QP's life is not in the trace");
	if (qp->peer)
		finding_advise(d, "Have the program read its asynchronous events, which tell why.");
	else
		advise_recording(d, incident);
}

static void tell_event(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_async_event *e = &incident->event.as.async_event;
	bool passing = e->event_type == IBV_EVENT_PATH_MIG_ERR;

	finding_of_incident(d, passing ? SEVERITY_WARNING : SEVERITY_ERROR, incident, NULL);
	finding_advise(d, "Look in the kernel log.");
	if (e->event_type == IBV_EVENT_QP_ACCESS_ERR || e->event_type == IBV_EVENT_QP_REQ_ERR) {
		finding_say(d, "This end turned down a request from its peer, likely for %s.",
			    e->event_type == IBV_EVENT_QP_ACCESS_ERR ?
				    "a bad rkey, range or access flag" :
				    "its opcode, length or alignment");
		advise_recording(d, incident);
	} else {
		finding_say(d, "The device reported it, and the trace holds no better cause.");
	}
	if (e->event_type == IBV_EVENT_DEVICE_FATAL)
		array_for_each(&incident->device->process->qps, qp)
			if ((*qp)->device == incident->device)
				finding_covers(d, *qp);
	say_retries(d, incident);
}

static bool presume_error(struct diagnosis *d, const struct incident *incident)
{
	if (incident_is(incident, IBV_WC_WR_FLUSH_ERR)) {
		tell_flush(d, incident);
	} else if (incident->event.type == EV_COMPLETION) {
		tell_completion(d, incident);
	} else if (incident->event.type == EV_ASYNC_EVENT) {
		tell_event(d, incident);
	} else if (incident->event.type == EV_POLL_FAILED) {
		finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
		finding_say(
			d,
			"The likely causes are an overrun of the CQ and a failure of the device.");
		say_retries(d, incident);
		advise_recording(d, incident);
	}
	return true;
}

static bool explain_injected(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_injected *e = &incident->event.as.injected;
	const char *status = ev_label(EV_FIELD_WC_STATUS, e->status);

	if (incident->event.type != EV_INJECTED)
		return false;
	finding_of_incident(d, SEVERITY_WARNING, incident, NULL);
	if (e->status)
		finding_say(d,
			    "The completion of wr_id 0x%" PRIx64
			    " was given the injected status %s.",
			    e->wr_id, status ? status : "of no name");
	else
		finding_say(d, "Call number %" PRIu64 " was given the injected result %s.", e->nth,
			    phrase_errno(e->ret).text);
	say_retries(d, incident);
	finding_advise(d, "The device reported no such failure. What follows shows how the program "
			  "copes with one.");
	return true;
}

const struct rule injected_rule = {
	.name = "injected",
	.explain = explain_injected,
};

const struct rule completion_error_rule = {
	.name = "completion-error",
	.presume = presume_error,
};
