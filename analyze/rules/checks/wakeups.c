// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * missed-wakeup: a program waits for an event of a CQ that will raise none.
 *
 * A CQ raises one event, for the first completion that arrives after it was armed. A trace shows a
 * completion only when it is polled, so the rule infers those that sit in the CQ from the other
 * end: a message whose send succeeded, or a send whose message was received. If they sat there for
 * long, the order of the last arming, event and poll tells which mistake was made.
 *
 * Many programs sleep in poll() on the channel's descriptor, which no event shows. So a thread
 * that is seen to sleep in ibv_get_cq_event() is only further evidence.
 */
#include <sys/param.h>

#include "analyze/rules/jobs/cases.h"
#include "analyze/rules/stalls.h"

enum mistake {
	MISTAKE_NONE,
	MISTAKE_ARMED_LATE,
	MISTAKE_NOT_DRAINED,
	MISTAKE_SOLICITED_ONLY,
	MISTAKE_NOT_REARMED,
	MISTAKE_NEVER_ARMED,
};

/* The completions of one QP that its CQ held at the end. */
struct unpolled {
	const struct qp *qp;
	const struct cq *cq;
	const struct qp *sender; /* NULL if they are of its own sends */
	struct model_request oldest; /* the send behind the first */
	int64_t newest_posted;
	int64_t arrived_by; /* 0 if they are not known to have arrived */
	int64_t doubt; /* between the clock of those times and this end's */
	uint32_t count;
};

/* A CQ's note. */
struct channel_sleep {
	int64_t seen; /* when a thread was asleep on its channel; 0 if none is */
};

static const struct channel_sleep no_sleeper;

static void note_sleeper(const struct hook_args *on)
{
	const struct ev_cq_progress *e = &on->event->as.cq_progress;

	array_for_each(&on->process->devices, device) {
		const struct cq *cq = map_get(&(*device)->cqs, MAP_KEY(0, e->cq));
		struct channel_sleep *sleeper;

		if (!cq || (!e->sleepers && !note_read(cq, &no_sleeper)->seen))
			continue;
		sleeper = cq->used ? note_write(on, cq, &no_sleeper) : NULL;
		if (sleeper)
			sleeper->seen = e->sleepers ? on->event->time : 0;
	}
}

static bool is_armed(const struct cq *cq)
{
	return cq->armed > cq->notified;
}

/* Whether a thread was left in ibv_get_cq_event() on the CQ's channel. */
static bool has_sleeper(const struct cq *cq)
{
	return note_read(cq, &no_sleeper)->seen > cq->notified;
}

static bool find_receives(struct unpolled *u, const struct qp *qp)
{
	const struct unreceived *left = qp_unreceived(qp);
	const struct qp *sender = qp_of(left->oldest.from);

	if (!left->messages || !qp->receives_left || qp->failure_seen || sender->failure_seen ||
	    !messages_are_known(sender, qp) || qp_is_srd(qp))
		return false;
	*u = (struct unpolled){
		.qp = qp,
		.cq = qp->recv_cq,
		.sender = sender,
		.oldest = { .posted = left->oldest.posted,
			    .wr_id = left->oldest.wr_id,
			    .opcode = left->oldest.opcode },
		.newest_posted = left->newest.posted,
		.doubt = clock_doubt(sender->process, qp->process),
		.count = MIN(left->messages, qp->receives_left),
	};
	if (qp_is_reliable(qp) && sender->messages_acked > qp->messages_received)
		u->arrived_by = sender->last_success;
	return u->doubt >= 0;
}

static bool find_sends(struct unpolled *u, const struct qp *qp)
{
	const struct model_request *send = qp_stuck_send(qp);
	const struct qp *peer = qp_partner(qp);

	if (!send)
		return false;
	*u = (struct unpolled){ .qp = qp,
				.cq = qp->send_cq,
				.oldest = *send,
				.newest_posted = send->posted,
				.count = qp_unfinished(qp)->count };
	if (!qp_is_reliable(qp))
		return !qp_is_srd(qp);
	/* With no receive to wait for, it has succeeded or failed once its retries are over. */
	if (!opcode_needs_receive(send->opcode))
		return !qp_lacks_receive(qp) && retry_budget(qp) &&
		       qp_working_until(qp) - send->posted > retry_budget(qp);
	if (!peer || !messages_are_known(qp, peer) || peer->messages_received <= send->message)
		return false;
	u->doubt = MAX(clock_doubt(qp->process, peer->process), 0);
	u->arrived_by = peer->last_receive;
	return true;
}

static int64_t last_polled(const struct unpolled *u)
{
	int64_t time = u->cq->last_completion;

	array_for_each(&u->qp->process->qps, qp)
		if ((*qp)->recv_cq == u->cq)
			time = MAX(time, (*qp)->last_receive);
	return time;
}

static bool has_armed_cq(const struct device *device)
{
	map_for_each(&device->cqs, entry)
		if (is_armed(entry->value))
			return true;
	return false;
}

static enum mistake find_mistake(const struct unpolled *u)
{
	const struct cq *cq = u->cq;
	int64_t polled = last_polled(u);

	if (qp_working_until(u->qp) -
		    MAX(MAX(cq->armed, cq->notified), MAX(polled, u->oldest.posted)) <
	    LONG_WAIT_NS)
		return MISTAKE_NONE;
	if (!is_armed(cq)) {
		/* A program may sleep for its receives, and reap its sends when it gets to them. */
		if (!u->sender && has_armed_cq(u->qp->device))
			return MISTAKE_NONE;
		if (cq->armed)
			return MISTAKE_NOT_REARMED;
		return has_sleeper(cq) && u->qp->pub.created ? MISTAKE_NEVER_ARMED : MISTAKE_NONE;
	}
	/* An event waits in the channel, so the program is busy elsewhere. */
	if (u->newest_posted - u->doubt > cq->armed && !cq->solicited_only)
		return MISTAKE_NONE;
	if (u->oldest.posted > cq->armed)
		return cq->solicited_only && u->sender ? MISTAKE_SOLICITED_ONLY : MISTAKE_NONE;
	return polled > cq->notified && cq->notified &&
			       polled > (u->arrived_by ?: u->oldest.posted) ?
		       MISTAKE_NOT_DRAINED :
		       MISTAKE_ARMED_LATE;
}

static void say_mistake(struct diagnosis *d, const struct unpolled *u, enum mistake mistake)
{
	const char *what = u->sender ? "message" : "completion";
	const struct cq *cq = u->cq;

	switch (mistake) {
	case MISTAKE_ARMED_LATE:
		finding_say(d,
			    "The %s came before the CQ was armed, and no poll followed. Arming "
			    "raises no event for what a CQ already holds.",
			    what);
		finding_advise(d,
			       "After ibv_req_notify_cq(), poll the CQ until it is empty, and only "
			       "then sleep.");
		break;
	case MISTAKE_NOT_DRAINED:
		finding_say(d,
			    "The CQ was not drained: after its last event the program polled it, "
			    "but left this %s, which came before the CQ was armed again.",
			    what);
		finding_advise(
			d, "One event may stand for many completions: after arming, poll the CQ "
			   "until it is empty.");
		break;
	case MISTAKE_SOLICITED_ONLY:
		finding_say(d, "The CQ was armed for solicited messages only, and no event came.");
		finding_advise(d, "Send with IBV_SEND_SOLICITED, or arm with solicited_only 0.");
		break;
	case MISTAKE_NOT_REARMED:
		finding_say(d, "The CQ was not armed again after its last event. Each arming gives "
			       "only one.");
		finding_advise(d, "After each event, call ibv_req_notify_cq() and then poll the CQ "
				  "until it is empty.");
		break;
	default:
		finding_say(d, "The CQ was never armed.");
		finding_advise(d, "Call ibv_req_notify_cq() before waiting for the CQ's events.");
	}
	finding_follows(d, u->qp->process, is_armed(cq) ? EV_REQ_NOTIFY_CQ : EV_CQ_EVENT,
			MAX(cq->armed, cq->notified));
}

static void doubt_mistake(struct diagnosis *d, const struct unpolled *u, enum mistake mistake)
{
	bool early = mistake == MISTAKE_ARMED_LATE || mistake == MISTAKE_NOT_DRAINED;

	if (u->sender && !u->arrived_by)
		finding_doubt(d, "nothing shows that the message arrived");
	else if (!has_sleeper(u->cq) &&
		 !(early && u->arrived_by && u->arrived_by + u->doubt < u->cq->armed))
		finding_doubt(d, "the trace does not show that the program sleeps on the channel");
}

/* A process that stops between an event and the next arming leaves completions too. */
static bool hangs_elsewhere(struct diagnosis *d, const struct unpolled *u, enum mistake mistake)
{
	if (has_sleeper(u->cq) || !process_hangs_job(d, u->qp->process))
		return false;
	/* UCX always arms for solicited messages only, and polls. */
	return mistake == MISTAKE_SOLICITED_ONLY ||
	       (mistake == MISTAKE_NOT_REARMED && u->cq->rearmed) ||
	       !may_wait_on_file(process_activity(u->qp->process));
}

/* Whether the recorder saw each of its threads asleep, and none where an event could wake it. */
static bool sleeps_elsewhere(const struct unpolled *u)
{
	const struct process_activity *activity = process_activity(u->qp->process);

	return !has_sleeper(u->cq) && !activity->threads.running && !may_wait_on_file(activity);
}

static void judge(struct diagnosis *d, const struct unpolled *u)
{
	const struct qp *qp = u->qp;
	const struct cq *cq = u->cq;
	enum mistake mistake;
	bool went_on;

	if (!cq || !cq->info.has_channel || diagnosis_recall(d, cq))
		return;
	mistake = find_mistake(u);
	/* A program that goes on to tear down may not have cared for these completions. */
	went_on = (qp->destroyed || qp_reached(qp, IBV_QPS_ERR)) && !has_sleeper(cq);
	if (!mistake || (went_on && !u->sender && !is_armed(cq)))
		return;
	if (hangs_elsewhere(d, u, mistake) || (!went_on && sleeps_elsewhere(u)))
		return;
	diagnosis_remember(d, cq);
	finding_of_qp(d,
		      went_on && !(u->sender && is_armed(cq)) ? SEVERITY_WARNING : SEVERITY_ERROR,
		      qp, u->oldest.posted, "%s left in CQ %u for %s",
		      phrase_count(u->count, "completion").text, cq->info.cq,
		      phrase_span(qp_working_until(qp) - u->oldest.posted).text);
	finding_lasts(d, qp_working_until(qp) - u->oldest.posted);
	if (u->sender)
		finding_say(d, "%s from %s had a receive, whose completion was never polled.",
			    phrase_request(&u->oldest).text, phrase_qp(u->sender).text);
	else
		finding_say(d, "The completion of %s was never polled.",
			    phrase_request(&u->oldest).text);
	say_mistake(d, u, mistake);
	if (has_sleeper(cq))
		finding_say(d, "A thread sleeps in ibv_get_cq_event() on its channel.");
	finding_blame_qp(d, qp);
	doubt_mistake(d, u, mistake);
	if (qp_partner(qp))
		finding_covers(d, qp->peer);
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, slot) {
		const struct qp *qp = *slot;
		struct unpolled u;

		if (diagnosis_has_cause(d, qp) || qp->process->losses.any.end ||
		    !process_records(qp->process, EV_REQ_NOTIFY_CQ) ||
		    !process_records(qp->process, EV_CQ_EVENT))
			continue;
		if (find_receives(&u, qp))
			judge(d, &u);
		if (!diagnosis_has_cause(d, qp) && find_sends(&u, qp))
			judge(d, &u);
	}
}

const struct rule missed_wakeup_rule = {
	.name = "missed-wakeup",
	.hooks[ON_EVENT + EV_CQ_PROGRESS] = note_sleeper,
	.survey = survey,
};
