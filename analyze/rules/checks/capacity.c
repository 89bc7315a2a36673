// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* wr-over-cap and sq-full: a post against what its queue was granted. */
#include <errno.h>

#include "analyze/model/activity.h"
#include "analyze/rules/rule.h"

#define ADVICE_SIGNAL \
	"Signal at least one send in every %u, and poll its completion before posting more."

/* The queue that refused a post. Its sizes are 0 if they are not known. */
struct room {
	const char *name;
	uint32_t max_wr;
	uint32_t max_sge;
};

/* A refused post's note: what the queue held at the time. */
struct backlog {
	uint32_t depth;
	uint32_t unsignalled; /* sends since the last signalled one */
	bool sure;
	bool refilled; /* a receive queue that has taken more than it holds */
};

/* A QP's note: the first send beyond the queue's size in a run of unsignalled ones. */
static const struct model_request no_excess_send;
/* A QP's note: the length of the longest such run. */
static const uint32_t no_run;
static const struct backlog no_backlog;

static void note_backlog(const struct hook_args *on)
{
	const struct incident *incident = on->incident;
	const struct process *process = incident->device->process;
	struct backlog *backlog = note_write(on, incident, &no_backlog);
	bool send = incident->queue == EV_QUEUE_SEND;
	const struct queue *queue;

	if (!backlog)
		return;
	if (on->qp) {
		queue = send ? &on->qp->sq : &on->qp->rq;
		backlog->unsignalled = on->qp->unsignalled;
		backlog->refilled = !send && on->qp->pub.recvs.completed;
	} else {
		queue = &incident->shared->queue;
		backlog->refilled = incident->shared->posted > incident->shared->max_wr;
	}
	backlog->depth = queue_depth(queue);
	backlog->sure = queue_is_anchored(queue, process) &&
			process_records(process, EV_COMPLETION) &&
			process_records(process, send ? EV_POST_SEND : EV_POST_RECV);
}

/* A run counts only if no signalled send can be missing from it. */
static void note_run(const struct hook_args *on)
{
	const struct qp *qp = on->qp;
	uint32_t *longest;

	if (request_at(&qp->sq.requests, 0)->posted <= qp->process->losses.any.end)
		return;
	note_first_request(on, &no_excess_send);
	longest = note_write(on, qp, &no_run);
	if (longest && qp->unsignalled > *longest)
		*longest = qp->unsignalled;
}

static void forget_excess_send(const struct hook_args *on)
{
	note_retraction(on, &no_excess_send);
}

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
			blame_caller(d, incident);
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
	blame_caller(d, incident);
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

/* Some libraries, such as libfabric's rxm, top up a receive queue without counting. */
static bool is_spare_receive(const struct incident *incident, const struct backlog *backlog,
			     const struct room *room)
{
	const struct process *process = incident->device->process;
	const struct qp_activity *activity;

	if (backlog->sure)
		return backlog->refilled && backlog->depth >= room->max_wr &&
		       process->last_progress > incident->last_time;
	if (incident->queue != EV_QUEUE_RECV || !incident->qp)
		return false;
	/* With no single requests on record, the counts must show that it went on working. */
	activity = qp_activity(incident->qp);
	return activity->counts.recv_completions > room->max_wr &&
	       (!process->pub.exit_status ||
		activity->time - (int64_t)activity->counts.still_ns - incident->last_time >=
			PAUSE_NS);
}

static void tell_spare_receive(struct diagnosis *d, const struct incident *incident,
			       const struct room *room, bool sure)
{
	if (diagnosis_recall(d, incident->device->process))
		return;
	diagnosis_remember(d, incident->device->process);
	if (incident->qp)
		finding_of_qp(d, SEVERITY_INFO, incident->qp, incident->event.time,
			      "a spare receive was refused");
	else
		finding_of_incident(d, SEVERITY_INFO, incident, NULL);
	if (sure) {
		finding_say(d,
			    "The %s had been refilled, and held all the %u requests that it was "
			    "granted.",
			    room->name, room->max_wr);
		finding_say(d, "The program went on, and later requests succeeded.");
	} else {
		finding_say(
			d,
			"The %s was granted %u requests. The program refilled it and went on, "
			"for %s in all.",
			room->name, room->max_wr,
			phrase_count(qp_activity(incident->qp)->counts.recv_completions, "message")
				.text);
		finding_doubt(d, "the trace does not show all that was outstanding");
	}
	finding_advise(d, "Nothing needs doing if the program takes the refused buffer back.");
}

static bool explain_full(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_post_failed *e = incident_refusal(incident);
	const struct qp *qp = incident->qp;
	const struct backlog *backlog = note_read(incident, &no_backlog);
	struct room room;
	bool full;

	if (!e || !means_full(e->ret))
		return false;
	room = room_of(incident);
	full = room.max_wr && (uint64_t)backlog->depth + e->batch > room.max_wr;
	if (!full && backlog->sure && room.max_wr)
		return false;
	if (room.max_wr && is_spare_receive(incident, backlog, &room)) {
		tell_spare_receive(d, incident, &room, backlog->sure);
		return true;
	}
	finding_of_incident(d, is_back_pressure(incident) ? SEVERITY_WARNING : SEVERITY_ERROR,
			    incident, NULL);
	blame_caller(d, incident);
	if (full && backlog->depth)
		finding_say(d, "The %s was granted %u requests, and %u were outstanding.",
			    room.name, room.max_wr, backlog->depth);
	else if (room.max_wr)
		finding_say(d, "The %s was granted %u requests, and this call held %u.", room.name,
			    room.max_wr, e->batch);
	if (!full)
		finding_doubt(d, "the trace does not show all that was outstanding");
	finding_advise(d, "Count what is outstanding and poll before posting more, or ask for a "
			  "deeper queue.");
	if (qp && e->queue == EV_QUEUE_SEND && !qp->signal_all) {
		if (backlog->depth && backlog->unsignalled >= backlog->depth)
			say_unsignalled(d, qp, backlog->depth);
		else if (!backlog->depth && !(e->wr.send_flags & IBV_SEND_SIGNALED))
			finding_say(d,
				    "The refused request is not signalled. If none is, no slot is "
				    "ever freed.");
	}
	say_retries(d, incident);
	return true;
}

static void inspect_full(struct diagnosis *d, const struct qp *qp)
{
	const struct model_request *excess = note_read(qp, &no_excess_send);

	if (!excess->id || qp->signal_all)
		return;
	finding_of_qp(d, SEVERITY_WARNING, qp, excess->posted, "%s: posted to a full send queue",
		      phrase_request(excess).text);
	finding_say(d,
		    "The send queue was granted %u requests. This device took more; others refuse "
		    "them.",
		    qp->pub.info.cap.max_send_wr);
	say_unsignalled(d, qp, *note_read(qp, &no_run));
	finding_blame_qp(d, qp);
}

const struct rule wr_over_cap_rule = {
	.name = "wr-over-cap",
	.explain = explain_over_cap,
};

const struct rule sq_full_rule = {
	.name = "sq-full",
	.hooks[ON_REFUSED_POST] = note_backlog,
	.hooks[ON_SEND_OVER_QUEUE] = note_run,
	.hooks[ON_SEND_RETRACTED] = forget_excess_send,
	.explain = explain_full,
	.inspect = inspect_full,
};
