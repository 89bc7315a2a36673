// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* peer-gone: the other end of a connection was torn down, failed or died. */
#include <sys/wait.h>

#include "analyze/rules/jobs/wording.h"
#include "analyze/rules/stalls.h"
#include "util/process.h"

/* A peer may close its end before the recorder has noticed a death. */
#define NOTICING_NS (500 * (int64_t)NS_PER_MS)

static struct phrase departure_of(const struct qp *peer, int64_t time)
{
	if (time == peer->pub.ended && !peer->destroyed)
		return phrase("The peer's process (%s, QP %u) %s",
			      phrase_process(peer->process).text, peer->pub.qp_num,
			      phrase_end(peer->process).text);
	return phrase("The peer, %s, %s", phrase_qp(peer).text,
		      time == peer->pub.ended		 ? "was destroyed or reset" :
		      time == peer->entered[IBV_QPS_ERR] ? "was moved to ERR by its program" :
							   "failed");
}

/* The recorder of a loaded host notices an end late. */
static bool presume_gone_unnoticed(struct diagnosis *d, const struct incident *incident)
{
	int64_t sign = peer_last_sign(incident);
	const struct qp *peer = incident->peer;

	if (!sign || !peer->process->pub.ended || !peer->process->unconfirmed.end)
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d, "%s. Its last sign of life came %s before this error.",
		    departure_of(peer, peer->pub.ended).text,
		    phrase_span(incident->event.time - sign).text);
	finding_blame_qp(d, peer);
	follow_departure(d, peer, peer->pub.ended);
	finding_doubt(d, "its end was noticed only after the error");
	finding_advise(d, "Find out why the peer stopped.");
	return true;
}

static bool presume_gone(struct diagnosis *d, const struct incident *incident)
{
	int64_t time, ahead, doubt;
	const struct qp *peer;

	if (!incident_fits_departure(incident))
		return false;
	time = peer_departure(incident);
	if (!time)
		return presume_gone_unnoticed(d, incident);
	peer = incident->peer;
	doubt = clock_doubt(incident->qp->process, peer->process);
	ahead = incident_began(incident) - time;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d, "%s %s %s %s.", departure_of(peer, time).text, phrase_span(ahead).text,
		    ahead >= 0 ? "before" : "after",
		    incident->suspects.count && !incident->qp->pub.direct ? "this was posted" :
									    "this error");
	finding_blame_qp(d, peer);
	follow_departure(d, peer, time);
	if (peer->destroyed && peer->process->pub.ended &&
	    peer->process->pub.ended < incident->event.time)
		finding_say(d, "Its process then %s.", phrase_end(peer->process).text);
	if (doubt < 0 || time + doubt > incident->event.time)
		finding_doubt(
			d, "the two hosts' clocks are not known well enough to order the events");
	else if (-ahead > retry_budget(incident->qp) / 2 && retry_budget(incident->qp) &&
		 time - incident->last_success > retry_budget(incident->qp) / 2)
		finding_doubt(d, "the request had already gone unanswered for a while");
	finding_advise(d,
		       "Find out why the peer stopped. If it had finished, let the two ends agree "
		       "on that before either tears down.");
	return true;
}

/* Whether it was killed, or exited with a failure. */
static bool ended_badly(const struct model_process *process)
{
	return process->ended && process->exit_status > 0;
}

/* Whether a message or a send of the QP had been left lying for long by then. */
static bool had_stalled(const struct qp *qp, int64_t time)
{
	const struct unreceived *left = qp_unreceived(qp);

	return qp_stuck_send(qp) || (left->messages && time - left->oldest.posted >= LONG_WAIT_NS);
}

/*
 * An end that only waits to receive is told nothing when its peer goes. It is taken to have waited
 * if it kept receives posted for long, while nothing else in its process succeeded.
 */
static void survey_waiting(struct diagnosis *d, const struct qp *qp)
{
	const struct qp *peer = qp->peer;
	int64_t gone = peer ? peer->pub.ended : 0, waited = qp_working_until(qp) - gone;
	bool died = gone && !peer->destroyed && ended_badly(&peer->process->pub);

	if (!gone || diagnosis_has_cause(d, qp) || qp->failure_seen || qp_is_srd(qp) ||
	    qp->many_sources || !messages_are_known(peer, qp) ||
	    clock_doubt(qp->process, peer->process) < 0 || !qp->receives_left ||
	    waited < LONG_WAIT_NS ||
	    qp_working_until(qp) - qp->process->last_progress < LONG_WAIT_NS)
		return;
	if (job_outcome(d, qp->process) != JOB_SOUND)
		return;
	/* A peer that is killed because the two hang is not the cause. */
	if (had_stalled(qp, gone) || had_stalled(peer, gone) || diagnosis_has_cause(d, peer))
		return;
	/* After an orderly end of the peer, only a wait that had to be broken off is a sign. */
	if (!died && (qp_is_reliable(qp) || qp->destroyed || !ended_badly(&qp->process->pub)))
		return;
	finding_of_qp(d, died ? SEVERITY_ERROR : SEVERITY_WARNING, qp, gone,
		      "waited %s for a peer that was gone", phrase_span(waited).text);
	finding_lasts(d, waited);
	finding_say(d, "%s while this end waited, with %s posted.", departure_of(peer, gone).text,
		    phrase_count(qp->receives_left, "receive").text);
	finding_say(d, "%s reports nothing to an end that only waits to receive.",
		    model_qp_type_name(&qp->pub) ?: "The device");
	finding_blame_qp(d, peer);
	follow_departure(d, peer, gone);
	if (!died)
		finding_doubt(d, "this end may have expected nothing more");
	finding_advise(d, "Find out why the peer stopped, and give the wait a time limit or a "
			  "heartbeat.");
}

/* Whether a signal ended it that is no request to end. */
static bool crashed_or_was_killed(const struct process *process)
{
	int status = process->pub.exit_status;

	return ended_badly(&process->pub) && WIFSIGNALED(status) &&
	       !signal_asks_to_end(WTERMSIG(status)) && !process_activity(process)->told_to_end;
}

/* Whether the QP was connected when its peer's process died, and its own process lived on. */
static bool outlived(const struct qp *qp, const struct process *dead)
{
	const struct process *own = qp->process;
	int64_t doubt = clock_doubt(own, dead), end = dead->pub.ended;

	return doubt >= 0 && !qp->peer->destroyed &&
	       (!qp->pub.ended || qp->pub.ended >= end - NOTICING_NS) &&
	       own->last_time - doubt - end >= LONG_WAIT_NS;
}

/* A service may learn of a death over TCP and close the connection, so that no request fails. */
static void survey_death(struct diagnosis *d, const struct process *dead)
{
	const struct process_activity *activity = process_activity(dead);
	const struct qp *first = NULL;
	uint64_t connections = 0;
	bool mattered = false;

	if (!crashed_or_was_killed(dead) || job_outcome(d, dead) != JOB_SOUND)
		return;
	array_for_each(&dead->qps, slot) {
		const struct qp *other = qp_partner(*slot);

		if (diagnosis_has_cause(d, *slot) || (other && diagnosis_has_cause(d, other)))
			return;
		if (!other || !outlived(other, dead))
			continue;
		first = first ?: other;
		connections++;
		/* That a client goes between its requests is routine for a server. */
		mattered |= other->process != first->process || qp_unreceived(*slot)->messages;
	}
	if (!mattered)
		return;
	finding_of_job(d, SEVERITY_INFO, dead, dead->pub.ended, "%s %s at %s, with %s open",
		       phrase_rank(dead).text, phrase_end(dead).text,
		       phrase_moment(d, dead->pub.ended).text,
		       phrase_count(connections, "connection").text);
	if (activity->threads.stopped)
		finding_say(d, "A signal or a debugger had stopped it for the last %s.",
			    phrase_span(dead->pub.ended - activity->last_stop.noticed).text);
	finding_say(d, "Its peers, such as %s, lived on, and no request of theirs failed for it.",
		    phrase_qp(first).text);
	finding_blame(d, dead);
	finding_follows(d, dead, EV_PROCESS_END, dead->pub.ended);
	finding_advise(d, "If that was not meant, find out why it ended, from its own output or "
			  "the kernel's log.");
}

static void survey_gone(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, qp)
		survey_waiting(d, *qp);
	array_for_each(&model->processes, process)
		survey_death(d, *process);
}

const struct rule peer_gone_rule = {
	.name = "peer-gone",
	.presume = presume_gone,
	.survey = survey_gone,
};
