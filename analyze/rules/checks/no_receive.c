// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * no-receive: a message met no receive, and no status says so.
 *
 * On a reliable connection the sender then waits for ever, or on rxe runs out of transport retries.
 * An unreliable message is just dropped. That shows as a message which found the receives used up
 * when it was posted, and as fewer messages received than sent.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "analyze/rules/jobs/cases.h"
#include "analyze/rules/stalls.h"

/* After this long, a message is no longer on its way or waiting for the next poll. */
#define SETTLED_NS (100 * (int64_t)NS_PER_MS)
/* Less than one message in this many is what a protocol that sends again is made for. */
#define RARE_DROP 100
/* Or one in this many of a long exchange that ended well, as a receiver that lacks a CPU loses. */
#define BORNE_DROP 4
#define LONG_EXCHANGE 100

/* A failed send's note. */
struct met_nothing {
	bool so; /* every receive of the peer was taken by earlier messages */
	bool refilled; /* but the peer had posted some since this send */
};

/* A receiver's note: the unreliable messages for which no receive seemed left. */
struct shortage {
	struct model_message first;
	bool was_empty; /* at the first, no receive at all was outstanding */
	bool reported; /* the device said that it dropped one for this reason */
	int64_t last;
};

static const struct met_nothing met_something;
static const struct shortage no_shortage;

static void note_failed_send(const struct hook_args *on)
{
	const struct incident *incident = on->incident;
	const struct qp *qp = on->qp, *peer = qp->peer;
	const struct model_request *send;
	struct met_nothing *note;

	if (!peer || !qp_is_reliable(qp) || !incident->suspects.count || peer->pub.ended ||
	    peer->failure_seen || !messages_are_known(qp, peer))
		return;
	send = &incident->suspects.items[0].request;
	if (!opcode_needs_receive(send->opcode) ||
	    send->message < peer->messages_received + queue_depth(qp_receives(peer)))
		return;
	note = note_write(on, incident, &met_something);
	if (note)
		*note = (struct met_nothing){ true, qp_receives(peer)->refilled > send->posted };
}

static void note_shortage(const struct hook_args *on)
{
	struct shortage *shortage = note_write(on, on->target, &no_shortage);

	if (!shortage)
		return;
	if (!shortage->first.from) {
		shortage->first = message_of(on->qp, on->request);
		shortage->was_empty = !queue_depth(qp_receives(on->target));
	}
	shortage->last = on->request->posted;
}

static void note_drop(const struct hook_args *on)
{
	const struct ev_refusal *e = &on->event->as.packet_dropped;

	if (strcmp(e->reason, "no-receive") != 0)
		return;
	array_for_each(&on->process->devices, device) {
		const struct qp *qp = qp_numbered(*device, e->qp_num);
		struct shortage *shortage = qp ? note_write(on, qp, &no_shortage) : NULL;

		if (shortage)
			shortage->reported = true;
	}
}

static void blame_receiver(struct diagnosis *d, const struct qp *receiver)
{
	say_receives(d, receiver);
	finding_blame_qp(d, receiver);
	if (receiver->srq)
		finding_advise(d, "Post a receive to the SRQ again for each one that completes.");
	else if (receives_discarded(receiver))
		finding_advise(d,
			       "Post the receives again after each move to RESET, once the QP is "
			       "in INIT.");
	else
		finding_advise(d, "Post receives before the sender may send.");
}

/* An adapter that can be reached answers with RNR NAKs, so there this status has another cause. */
static bool presume(struct diagnosis *d, const struct incident *incident)
{
	const struct met_nothing *met = note_read(incident, &met_something);

	if (!incident_is(incident, IBV_WC_RETRY_EXC_ERR) || !met->so ||
	    strcmp(incident->device->pub.provider, "rxe") != 0 || peer_last_sign(incident))
		return false;
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	finding_say(d, "The peer, %s, had no receive for this message.",
		    phrase_qp(incident->peer).text);
	blame_receiver(d, incident->peer);
	finding_say(d,
		    "On rxe such a send can run out of transport retries, whatever rnr_retry is.");
	if (!incident->successes && !incident->peer->pub.sends.completed)
		finding_doubt(d, "nothing shows that the two ends ever reached each other");
	else if (met->refilled)
		finding_doubt(d, "the peer posted receives meanwhile, which other messages took");
	doubt_request(d, incident);
	return true;
}

/* A peer that simply posted too few is left to `stuck`, which also knows deadlocks. */
static void survey_sender(struct diagnosis *d, const struct qp *qp)
{
	const struct model_request *send = qp_stuck_send(qp);
	const struct qp *peer = qp->peer;

	if (!send || !qp_lacks_receive(qp) || !(peer->srq || receives_discarded(peer)) ||
	    qp_working_until(peer) < send->posted)
		return;
	finding_of_qp(d, SEVERITY_ERROR, qp, send->posted, "%s: still outstanding after %s",
		      phrase_request(send).text,
		      phrase_span(qp_working_until(qp) - send->posted).text);
	finding_lasts(d, qp_working_until(qp) - send->posted);
	finding_say(d, "It waits for the peer, %s, which has no receive posted; rnr_retry is %u%s.",
		    phrase_qp(peer).text, qp->pub.attr.rnr_retry,
		    qp->pub.attr.rnr_retry == 7 ? ", without limit" : "");
	blame_receiver(d, peer);
	finding_covers(d, peer);
}

static bool was_got_over(const struct qp *qp, const struct shortage *shortage, uint64_t lost)
{
	const struct process *sender = qp_of(shortage->first.from)->process;

	if (qp->last_receive <= shortage->last)
		return false;
	return lost * RARE_DROP < qp->messages_addressed ||
	       (qp->messages_received >= LONG_EXCHANGE &&
		lost * BORNE_DROP < qp->messages_addressed && !qp->process->pub.exit_status &&
		!sender->pub.exit_status);
}

/* Programs that use these transports may expect losses, and send again. */
static enum severity drop_severity(const struct qp *qp, const struct shortage *shortage,
				   uint64_t lost, int64_t quiet)
{
	if (qp->last_receive - shortage->last >= LONG_WAIT_NS)
		return SEVERITY_INFO;
	if (quiet >= LONG_WAIT_NS)
		return SEVERITY_ERROR;
	return was_got_over(qp, shortage, lost) ? SEVERITY_INFO : SEVERITY_WARNING;
}

static void survey_receiver(struct diagnosis *d, const struct qp *qp)
{
	const struct shortage *shortage = note_read(qp, &no_shortage);
	const struct unreceived *left = qp_unreceived(qp);
	const struct qp *sender = qp_of(shortage->first.from);
	uint64_t lost = qp->messages_addressed - qp->messages_received;
	int64_t quiet = qp_working_until(qp) - MAX(qp->last_receive, left->newest.posted);
	const struct model_request send = { .wr_id = shortage->first.wr_id,
					    .opcode = shortage->first.opcode };

	if (!sender || qp_is_srd(qp) || qp->messages_addressed <= qp->messages_received ||
	    qp->failure || !messages_are_known(sender, qp) || diagnosis_has_cause(d, sender) ||
	    shortage->first.posted > qp_working_until(qp) ||
	    (quiet < SETTLED_NS && lost <= qp->receives_left && !shortage->reported))
		return;
	finding_of_qp(d, drop_severity(qp, shortage, lost, quiet), qp, shortage->first.posted,
		      "%" PRIu64 " of %s to it never arrived", lost,
		      phrase_count(qp->messages_addressed, "message").text);
	finding_say(d, "It had no receive left when %s posted %s.", phrase_qp(sender).text,
		    phrase_request(&send).text);
	blame_receiver(d, qp);
	finding_say(d, "%s drops such a message, with no error at either end.",
		    qp->datagram ? "UD" : "UC");
	if (quiet >= LONG_WAIT_NS)
		finding_say(d, "It received nothing in its last %s.", phrase_span(quiet).text);
	if (shortage->reported || lost > qp->receives_left)
		return;
	if (clock_doubt(sender->process, qp->process))
		finding_doubt(
			d, "the two hosts' clocks are not known well enough to order the events");
	else if (!shortage->was_empty && qp_receives(qp)->refilled < shortage->first.posted)
		finding_doubt(d, "earlier messages may have been lost on the way, or not polled");
}

/* A rank that has stopped altogether posts no receives either, and `hang` says so. */
static bool is_in_hung_job(struct diagnosis *d, const struct qp *qp)
{
	return diagnosis_jobs(d)->places[qp->process->pub.index].job->members.count > 2 &&
	       job_outcome(d, qp->process) == JOB_HANGS;
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, qp) {
		if (is_in_hung_job(d, *qp))
			continue;
		if (!diagnosis_has_cause(d, *qp))
			survey_sender(d, *qp);
		if (!diagnosis_has_cause(d, *qp))
			survey_receiver(d, *qp);
	}
}

const struct rule no_receive_rule = {
	.name = "no-receive",
	.hooks[ON_FAILED_COMPLETION] = note_failed_send,
	.hooks[ON_SEND_WITHOUT_RECEIVE] = note_shortage,
	.hooks[ON_EVENT + EV_PACKET_DROPPED] = note_drop,
	.presume = presume,
	.survey = survey,
};
