// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* wr-over-cap and sq-full: a post against what its queue was granted. */
#include <errno.h>

#include "analyze/rules/rule.h"

#define ADVICE_SIGNAL \
	"Signal at least one send in every %u, and poll its completion before posting more."

/* The queue that refused a post. Its sizes are 0 if they are not known. */
struct room {
	const char *name;
	uint32_t max_wr;
	uint32_t max_sge;
};

static struct room room_of(const struct incident *incident)
{
	const struct shared_queue *shared = incident->shared;
	const struct ev_caps *cap;

	if (shared)
		return (struct room){ incident->queue == EV_QUEUE_SRQ ? "SRQ" : "WQ",
				      shared->max_wr, shared->max_sge };
	cap = &incident->qp->pub.info.cap;
	if (incident->queue == EV_QUEUE_SEND)
		return (struct room){ "send queue", cap->max_send_wr, cap->max_send_sge };
	return (struct room){ "receive queue", cap->max_recv_wr, cap->max_recv_sge };
}

static bool explain_over_cap(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_post_failed *e = incident_refusal(incident);
	const struct qp *qp = incident->qp;
	struct room room;

	if (!e || (qp ? !qp->pub.described : !incident->shared->max_wr))
		return false;
	room = room_of(incident);
	if (qp && e->queue == EV_QUEUE_SEND && e->wr.send_flags & IBV_SEND_INLINE) {
		if (e->wr.length > qp->pub.info.cap.max_inline_data) {
			finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
			finding_say(d,
				    "It has %u bytes of inline data, but the QP was granted %u "
				    "(max_inline_data).",
				    e->wr.length, qp->pub.info.cap.max_inline_data);
			finding_advise(d, "Send it without IBV_SEND_INLINE, or ask for more "
					  "max_inline_data.");
			return true;
		}
	}
	if (e->wr.num_sge <= room.max_sge)
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d, "It has %s, but the %s was granted %u.",
		    phrase_count(e->wr.num_sge, "SGE").text, room.name, room.max_sge);
	finding_advise(d, "Use fewer SGEs in a request, or ask for more when creating the queue.");
	return true;
}

static bool means_full(int32_t ret)
{
	return ret == ENOMEM || ret == -ENOMEM || ret == ENOSPC || ret == -ENOSPC ||
	       ret == EAGAIN || ret == -EAGAIN;
}

/* Many programs post until they are refused, poll, and go on. */
static bool is_back_pressure(const struct incident *incident)
{
	const struct qp *qp = incident->qp;

	if (incident->queue != EV_QUEUE_SEND)
		return true;
	if (process_records(qp->process, EV_POST_SEND) &&
	    process_records(qp->process, EV_COMPLETION))
		return qp->last_success_posted > incident->last_time;
	return incident->repeats ||
	       (incident->event.as.post_failed.wr.send_flags | qp->signal_all) & IBV_SEND_SIGNALED;
}

static void say_unsignalled(struct diagnosis *d, const struct qp *qp, uint32_t count)
{
	finding_say(d,
		    "Nothing was signalled %s: %s in a row had no IBV_SEND_SIGNALED, and a slot is "
		    "freed only by polling a later completion.",
		    qp->signals || !qp->pub.created ? "since the last completion" :
						      "on this QP, ever",
		    phrase_count(count, "send").text);
	finding_advise(d, ADVICE_SIGNAL, (qp->pub.info.cap.max_send_wr + 1) / 2);
}

static bool explain_full(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_post_failed *e = incident_refusal(incident);
	const struct qp *qp = incident->qp;
	struct room room;
	bool full;

	if (!e || !means_full(e->ret))
		return false;
	room = room_of(incident);
	full = room.max_wr && (uint64_t)incident->depth + e->batch > room.max_wr;
	if (!full && incident->depth_sure && room.max_wr)
		return false;
	finding_of_incident(d, is_back_pressure(incident) ? SEVERITY_WARNING : SEVERITY_ERROR,
			    incident, NULL);
	if (full && incident->depth)
		finding_say(d, "The %s was granted %u requests, and %u were outstanding.",
			    room.name, room.max_wr, incident->depth);
	else if (room.max_wr)
		finding_say(d, "The %s was granted %u requests, and this call held %u.", room.name,
			    room.max_wr, e->batch);
	if (!full)
		finding_doubt(d, "the trace does not show all that was outstanding");
	finding_advise(d, "Count what is outstanding and poll before posting more, or ask for a "
			  "deeper queue.");
	if (qp && e->queue == EV_QUEUE_SEND && !qp->signal_all) {
		if (incident->depth && incident->unsignalled >= incident->depth)
			say_unsignalled(d, qp, incident->depth);
		else if (!incident->depth && !(e->wr.send_flags & IBV_SEND_SIGNALED))
			finding_say(d,
				    "The refused request is not signalled. If none is, no slot is "
				    "ever freed.");
	}
	say_retries(d, incident);
	return true;
}

static void inspect_full(struct diagnosis *d, const struct qp *qp)
{
	const struct oddities *odd = qp_oddities(qp);

	if (!odd->unsignalled.id || qp->signal_all)
		return;
	finding_of_qp(d, SEVERITY_WARNING, qp, odd->unsignalled.posted,
		      "%s: posted to a full send queue", phrase_request(&odd->unsignalled).text);
	finding_say(d,
		    "The send queue was granted %u requests. This device took more; others refuse "
		    "them.",
		    qp->pub.info.cap.max_send_wr);
	say_unsignalled(d, qp, odd->longest_run);
}

const struct rule capacity_rules[] = {
	{ "wr-over-cap", 15, .explain = explain_over_cap },
	{ "sq-full", 45, .explain = explain_full, .inspect = inspect_full },
	{},
};
