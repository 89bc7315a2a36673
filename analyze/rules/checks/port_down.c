// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * port-down: the port at either end was not active.
 *
 * There are three signs: the port's state when the QP was connected, its state right after the QP's
 * first error, and IBV_EVENT_PORT_ERR. That event is recorded when a program reads it, which may be
 * after the error, and it counts for every process of the host that uses the port.
 */
#include "analyze/rules/checks/port_down.h"

#include <sys/param.h>

#include "analyze/rules/stalls.h"

#define OUTAGES_KEPT 16
/* How late a program that waits for asynchronous events may read one. */
#define READ_LATE_NS ((int64_t)NS_PER_S)

struct outage {
	const char *device;
	uint8_t port;
	int64_t down;
	int64_t up; /* 0 if it was not seen to come back */
};

/* A process's note: the latest outages that it heard of. */
struct outages {
	struct outage ring[OUTAGES_KEPT];
	uint32_t count;
};

/* That the port of `qp` was down, by an event or a query or both. */
struct port_fault {
	const struct qp *qp; /* NULL if it was not */
	const struct outage *outage; /* may be NULL */
	const struct process *reader; /* of that event */
	uint8_t state; /* as queried; 0 if it was active or is not known */
	bool from_start; /* that was when the QP was set up */
};

static const struct outages no_outages;

static bool is_outage_of(const struct outage *outage, const char *device, uint8_t port)
{
	return outage->down && outage->port == port && !strcmp(outage->device, device);
}

static void note_event(const struct hook_args *on)
{
	const struct ev_async_event *e = &on->event->as.async_event;
	const char *device = on->event->source->device;
	struct outages *outages;

	if (e->event_type != IBV_EVENT_PORT_ERR && e->event_type != IBV_EVENT_PORT_ACTIVE)
		return;
	outages = note_write(on, on->process, &no_outages);
	if (!outages)
		return;
	if (e->event_type == IBV_EVENT_PORT_ERR) {
		outages->ring[outages->count++ % OUTAGES_KEPT] =
			(struct outage){ device, e->port, on->event->time };
		return;
	}
	for (int i = 0; i < OUTAGES_KEPT; i++)
		if (is_outage_of(&outages->ring[i], device, e->port) && !outages->ring[i].up)
			outages->ring[i].up = on->event->time;
}

/* Finds the earliest outage of the QP's port that overlaps a span of time. */
static void find_outage(struct port_fault *fault, const struct qp *qp, int64_t begin, int64_t end)
{
	map_for_each(&qp->process->host->processes, entry) {
		const struct process *process = entry->value;
		const struct outages *outages = note_read(process, &no_outages);

		for (uint32_t i = 0; i < MIN(outages->count, OUTAGES_KEPT); i++) {
			const struct outage *outage = &outages->ring[i];

			if (!is_outage_of(outage, qp->device->pub.name, qp->pub.attr.port_num) ||
			    outage->down > end || (outage->up ?: outage->down) < begin ||
			    (fault->outage && fault->outage->down <= outage->down))
				continue;
			fault->outage = outage;
			fault->reader = process;
		}
	}
}

static uint8_t inactive(uint8_t state)
{
	return state == IBV_PORT_ACTIVE || state == IBV_PORT_ACTIVE_DEFER ? 0 : state;
}

/* `begin` is the last time that the connection is known to have worked, or 0. */
static struct port_fault port_fault_of(const struct qp *qp, int64_t begin, int64_t end)
{
	const struct ev_local *after = &qp_path_after_error(qp)->local;
	struct port_fault fault = { .state = inactive(after->port_state) };

	if (!begin && !after->port_state)
		fault.state = inactive(qp->pub.local.port_state);
	fault.from_start = fault.state && !begin && inactive(qp->pub.local.port_state);
	find_outage(&fault, qp, begin ?: qp->pub.first_time, fault.state ? INT64_MAX : end);
	/* An active port after the error fits only an outage that was over by then. */
	if (fault.outage && after->port_state == IBV_PORT_ACTIVE && !fault.outage->up &&
	    fault.outage->down > end - READ_LATE_NS)
		fault.outage = NULL;
	if (fault.state || fault.outage)
		fault.qp = qp;
	return fault;
}

static struct port_fault either_port_fault(const struct qp *qp, const struct qp *peer,
					   int64_t begin, int64_t end)
{
	struct port_fault fault = port_fault_of(qp, begin, end + READ_LATE_NS);

	if (fault.qp || !peer || clock_doubt(qp->process, peer->process) < 0)
		return fault;
	return port_fault_of(peer, begin, end + READ_LATE_NS);
}

static const char *state_text(uint8_t state)
{
	return ev_label(EV_FIELD_PORT_STATE, state) ?: "an unknown state";
}

static void advise(struct diagnosis *d, const struct process *process, uint8_t state)
{
	if (state == IBV_PORT_INIT || state == IBV_PORT_ARMED)
		finding_advise(d, "The link is up, but no subnet manager has made the port active: "
				  "check that one runs (sminfo).");
	else
		finding_advise(d,
			       "Check the cable, the switch port and the network interface of %s "
			       "(ibvtrace ports); its kernel log tells when the link went.",
			       process->pub.host_name);
}

/* Its IBV_EVENT_PORT_ERR then needs no finding of its own. */
static void remember_port(struct diagnosis *d, const struct port *port)
{
	if (port)
		diagnosis_remember(d, port);
}

static void tell_fault(struct diagnosis *d, const struct port_fault *fault,
		       const struct qp *subject, int64_t time)
{
	const struct qp *qp = fault->qp;
	const struct outage *outage = fault->outage;
	struct phrase port = phrase("Port %u of %s", qp->pub.attr.port_num, qp->device->pub.name);

	if (qp != subject)
		port = phrase("%s at the peer, %s,", port.text, phrase_qp(qp).text);
	if (fault->from_start)
		finding_say(d, "%s was not active when the QP was set up: it was in %s.", port.text,
			    state_text(fault->state));
	else if (fault->state)
		finding_say(d, "%s went down first: right after the error it was in %s.", port.text,
			    state_text(fault->state));
	else
		finding_say(d, "%s went down first.", port.text);
	if (outage) {
		finding_say(d, "IBV_EVENT_PORT_ERR was read (%s) %s %s this%s.",
			    phrase_process(fault->reader).text,
			    phrase_span(time - outage->down).text,
			    outage->down <= time ? "before" : "after",
			    outage->up ? phrase(", and IBV_EVENT_PORT_ACTIVE %s later",
						phrase_span(outage->up - outage->down).text)
						 .text :
					 "");
		finding_follows(d, fault->reader, EV_ASYNC_EVENT, outage->down);
	}
	advise(d, qp->process, fault->state);
	remember_port(d, qp_port(qp));
}

static struct port_fault fault_behind(const struct incident *incident)
{
	struct port_fault fault = {};
	int64_t left;

	if (!incident_fits_dead_path(incident))
		return fault;
	fault = either_port_fault(
		incident->qp, incident_is_unanswered(incident) ? incident->peer : NULL,
		incident->successes ? incident->last_success : incident->qp->last_success,
		incident->event.time);
	left = peer_departure(incident);
	/* The peer had gone while the port still worked. */
	if (left && fault.outage && left + READ_LATE_NS < fault.outage->down)
		fault.qp = NULL;
	return fault;
}

static bool share_device(const struct device *a, const struct device *b)
{
	return a->process->host == b->process->host && !strcmp(a->pub.name, b->pub.name);
}

bool cover_calls(struct diagnosis *d, const struct incident *first,
		 bool (*same_cause)(const struct incident *first, const struct incident *later))
{
	const struct process *other = NULL;
	uint32_t count = 0;

	array_for_each(&first->device->model->incidents, slot) {
		const struct incident *later = *slot;

		if (later->index <= first->index || !share_device(first->device, later->device) ||
		    call_severity(later) != call_severity(first) || !same_cause(first, later))
			continue;
		diagnosis_remember(d, later);
		if (later->qp)
			finding_covers(d, later->qp);
		if (!other && later->device->process != first->device->process)
			other = later->device->process;
		count++;
	}
	if (count)
		finding_say(d, "%s on this host failed for the same reason%s.",
			    phrase_count(count, "other call").text,
			    other ? phrase(", %sin %s", count > 1 ? "such as one " : "",
					   phrase_rank(other).text)
					    .text :
				    "");
	return other;
}

/* The port that was down when a call failed to set up a path through it; or 0. */
static uint8_t port_refused(const struct incident *incident)
{
	const struct ev_modify_qp *e = incident_modify(incident);

	if (!e || !(e->attr.attr_mask & IBV_QP_AV) || e->local.port_state != IBV_PORT_DOWN)
		return 0;
	return e->attr.av.ah_port_num;
}

static bool met_same_port(const struct incident *first, const struct incident *later)
{
	return port_refused(first) == port_refused(later);
}

static bool explain_call(struct diagnosis *d, const struct incident *incident)
{
	uint8_t port = port_refused(incident);

	if (!port)
		return false;
	remember_port(d, device_port(incident->device, port));
	if (diagnosis_recall(d, incident))
		return true;
	finding_of_incident(d, call_severity(incident), incident, NULL);
	finding_say(d, "Port %u of %s was down, so the path could not be set up.", port,
		    incident->device->pub.name);
	say_retries(d, incident);
	cover_calls(d, incident, met_same_port);
	advise(d, incident->device->process, IBV_PORT_DOWN);
	return true;
}

/* One finding stands for all the QPs of a process that lost the same port. */
static void cover_others(struct diagnosis *d, const struct incident *incident)
{
	uint32_t count = 0;

	array_for_each(&incident->qp->process->qps, slot) {
		const struct qp *qp = *slot;
		const struct incident *other = qp->failure ?: qp->flush;

		if (!other || diagnosis_has_cause(d, qp) || qp->device != incident->device ||
		    qp->pub.attr.port_num != incident->qp->pub.attr.port_num ||
		    fault_behind(other).qp != qp)
			continue;
		finding_covers(d, qp);
		count++;
	}
	if (count)
		finding_say(d, "%s of this process failed with it.",
			    phrase_count(count, "other QP").text);
}

static bool explain(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *peer = incident->qp ? qp_partner(incident->qp) : NULL;
	struct port_fault fault;

	if (incident_modify(incident))
		return explain_call(d, incident);
	fault = fault_behind(incident);
	if (!fault.qp)
		return false;
	if (diagnosis_has_covered(d, incident->qp))
		return true;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	tell_fault(d, &fault, incident->qp, incident->event.time);
	if (!fault.state && fault.outage->down > incident->event.time)
		finding_doubt(d, "the event was read only after the error");
	if (fault.qp == incident->qp)
		cover_others(d, incident);
	if (peer && peer->failure && fault_behind(peer->failure).qp) {
		finding_covers(d, peer);
		remember_port(d, qp_port(peer));
	}
	return true;
}

static void inspect(struct diagnosis *d, const struct qp *qp)
{
	const struct model_request *send = qp_stuck_send(qp);
	/* An unreliable send succeeds whether or not it arrives. */
	int64_t worked =
		qp_is_reliable(qp) || !qp->peer ? qp->last_success : qp->peer->last_receive;
	int64_t time = send ? send->posted : qp->last_success;
	struct port_fault fault;

	if (diagnosis_has_cause(d, qp) || !qp_is_stalled(qp))
		return;
	fault = either_port_fault(qp, qp->peer, worked, time);
	if (!fault.qp)
		return;
	finding_of_qp(d, SEVERITY_ERROR, qp, time, "its traffic stopped at a port that is down");
	tell_fault(d, &fault, qp, time);
	say_stall(d, qp);
}

/* The event alone, with no failure that followed from it. */
static bool presume(struct diagnosis *d, const struct incident *incident)
{
	uint8_t number = incident->event.as.async_event.port;
	const struct port *port;

	if (!incident_is_event(incident, IBV_EVENT_PORT_ERR))
		return false;
	port = device_port(incident->device, number);
	if (diagnosis_recall(d, port))
		return true;
	finding_of_incident(d, SEVERITY_WARNING, incident, NULL);
	finding_say(d, "The link of port %u went down%s.", number,
		    incident->repeats ?
			    phrase(" %s", phrase_count(incident->repeats + 1, "time").text).text :
			    "");
	advise(d, incident->device->process, IBV_PORT_DOWN);
	return true;
}

const struct rule port_down_rule = {
	.name = "port-down",
	.hooks[ON_EVENT + EV_ASYNC_EVENT] = note_event,
	.explain = explain,
	.inspect = inspect,
	.presume = presume,
};
