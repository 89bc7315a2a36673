// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* rnr-exhausted and rnr-stall: a send that found no receive posted. */
#include <inttypes.h>
#include <sys/param.h>

#include "analyze/rules/checks/fabric.h"
#include "analyze/rules/stalls.h"

/* Stalls that add up to less than this, and than a hundredth of the QP's life, are only noted. */
#define NOTABLE_NS (10 * (int64_t)NS_PER_MS)
/* A latency alone points at a timer only if scheduling would hardly give it by chance. */
#define DISTINCT_NS (10 * (int64_t)NS_PER_MS)
#define DISTINCT_ALONE_NS (40 * (int64_t)NS_PER_MS)
/* A receive that is posted this soon after a send may still have been in time. */
#define FLIGHT_NS (20 * (int64_t)NS_PER_US)

_Static_assert(SLOW_SEND_NS <= DISTINCT_NS - DISTINCT_NS / 20, "latency_fits() would miss sends");

/* A sender's note: the longest that a send of it waited for its receive to be posted. */
struct rnr_stall {
	struct model_message message;
	int64_t late; /* how long after the send could have arrived the receive was posted */
	int64_t refilled; /* when that was */
	int64_t took;
	uint64_t count; /* these two are of all the QP's stalls */
	int64_t total;
};

/* A sender's note: the slowest of its sends that needed a receive. */
struct slowest_send {
	struct model_request request;
	int64_t took;
	bool peer_refilled; /* meanwhile the peer posted a receive to an empty queue */
};

static const struct rnr_stall no_stall;
static const struct slowest_send no_slow_send;

/* The time that an encoded min_rnr_timer stands for. */
static int64_t rnr_timer_ns(uint8_t code)
{
	/* From 2 on, 20 us, then by turns one and a half times as long and twice as long. */
	unsigned int n = code & 31 ? code & 31 : 32;

	return n == 1 ? 10000 : (int64_t)(n & 1 ? 15000 : 10000) << n / 2;
}

/* A message stalled if it had no receive when it could have arrived, and came an RNR timer later.
 */
static void note_stall(const struct hook_args *on)
{
	const struct qp *receiver = on->qp, *sender = receiver->peer;
	int64_t due = MAX(on->message->posted, receiver->last_receive);
	int64_t late = on->request->posted - due, took = on->time - due;
	int64_t doubt = clock_doubt(receiver->process, sender->process);
	struct rnr_stall *stall;

	if (doubt < 0 || late <= FLIGHT_NS + doubt || !qp_has(receiver, IBV_QP_MIN_RNR_TIMER) ||
	    took < rnr_timer_ns(receiver->pub.attr.min_rnr_timer) / 10 * 9)
		return;
	stall = note_write(on, sender, &no_stall);
	if (!stall)
		return;
	stall->count++;
	stall->total += took;
	if (took > stall->took) {
		stall->message = *on->message;
		stall->late = late;
		stall->refilled = on->request->posted;
		stall->took = took;
	}
}

static void note_slow_send(const struct hook_args *on)
{
	const struct model_request *send = on->request;
	const struct qp *peer = on->qp->peer;
	struct slowest_send *slowest;

	if (!opcode_needs_receive(send->opcode))
		return;
	slowest = note_write(on, on->qp, &no_slow_send);
	if (slowest && on->time - send->posted > slowest->took)
		*slowest =
			(struct slowest_send){ *send, on->time - send->posted,
					       peer && qp_receives(peer)->refilled > send->posted };
}

/*
 * EFA's libraries keep rnr_retry low, and send a refused message again themselves. So it is a fault
 * only if the destination then took nothing for long, or if the program gave up at the first.
 */
static bool is_routine(const struct incident *incident)
{
	const struct qp *qp = incident->qp;

	if (!qp_is_srd(qp))
		return false;
	if (!qp->rnr_since || !process_records(qp->process, EV_COMPLETION) ||
	    loss_overlaps(&qp->process->losses.any, qp->rnr_since, INT64_MAX))
		return true;
	return qp_last_seen(qp) - qp->rnr_since < LONG_WAIT_NS &&
	       (!qp->pub.ended || qp->rnr_since != incident->event.time);
}

static void tell_routine(struct diagnosis *d, const struct incident *incident)
{
	finding_of_incident(d, SEVERITY_INFO, incident, NULL);
	finding_say(d,
		    "%s found no receive posted. On EFA that does not stop the QP, and libraries "
		    "send such a message again.",
		    phrase_count(incident->repeats + 1, "send").text);
	finding_advise(d,
		       "Nothing needs doing. If it is frequent, give the receivers more receives.");
}

static bool explain_exhausted(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp, *peer = incident->peer;

	if (!incident_is(incident, IBV_WC_RNR_RETRY_EXC_ERR))
		return false;
	if (is_routine(incident)) {
		tell_routine(d, incident);
		return true;
	}
	finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	if (qp_is_srd(qp) && qp->rnr_since != incident->event.time) {
		peer = NULL;
		finding_say(d,
			    "That one was got over. Later QP %u had no receive posted, and took no "
			    "message in the last %s.",
			    qp->rnr_destination.qp_num,
			    phrase_span(qp_last_seen(qp) - qp->rnr_since).text);
	} else if (peer) {
		finding_say(d, "The peer, %s, had no receive posted.", phrase_qp(peer).text);
		say_receives(d, peer);
	} else {
		finding_say(d, "The peer, which is not in the trace, had no receive posted.");
	}
	if (qp->pub.attr.rnr_retry && peer && qp_has(peer, IBV_QP_MIN_RNR_TIMER))
		finding_say(d, "With rnr_retry %u and the peer's RNR timer of %s, it had about %s.",
			    qp->pub.attr.rnr_retry,
			    phrase_timer(rnr_timer_ns(peer->pub.attr.min_rnr_timer)).text,
			    phrase_span(qp->pub.attr.rnr_retry *
					rnr_timer_ns(peer->pub.attr.min_rnr_timer))
				    .text);
	else if (qp_has(qp, IBV_QP_RNR_RETRY))
		finding_say(d, "This QP's rnr_retry is %u.", qp->pub.attr.rnr_retry);
	finding_blame_qp(d, peer);
	finding_advise(d, "Post receives before the sender may send, or set rnr_retry to 7 to wait "
			  "without limit.");
	return true;
}

static enum severity stall_severity(const struct qp *qp, int64_t total)
{
	return total >= NOTABLE_NS || total >= (qp_last_seen(qp) - qp->pub.first_time) / 100 ?
		       SEVERITY_WARNING :
		       SEVERITY_INFO;
}

static void say_timer(struct diagnosis *d, const struct qp *peer)
{
	uint8_t code = peer->pub.attr.min_rnr_timer;

	finding_say(
		d, "Each time, the sender waits out the peer's RNR timer of %s (min_rnr_timer %u).",
		phrase_timer(rnr_timer_ns(code)).text, code);
}

static void tell_stall(struct diagnosis *d, const struct qp *qp, const struct rnr_stall *stall)
{
	const struct model_request send = { .wr_id = stall->message.wr_id,
					    .opcode = stall->message.opcode };
	/* A digest has only a sample of the messages, and only their times. */
	bool sampled = send.opcode == EV_NO_OPCODE;

	finding_of_qp(d, stall_severity(qp, stall->total), qp, stall->message.posted,
		      "%s: held up for %s", sampled ? "a send" : phrase_request(&send).text,
		      phrase_span(stall->took).text);
	finding_lasts(d, stall->took);
	finding_follows(d, qp->peer->process, EV_POST_RECV, stall->refilled);
	finding_say(d, "The peer, %s, had no receive posted, and posted one %s late.",
		    phrase_qp(qp->peer).text, phrase_span(stall->late).text);
	say_timer(d, qp->peer);
	if (stall->count > 1)
		finding_say(d, "%s%" PRIu64 " sends were held up so, for %s in all.",
			    sampled ? "At least " : "", stall->count,
			    phrase_span(stall->total).text);
}

static void tell_naks(struct diagnosis *d, const struct qp *qp, const struct rnr_naks *naks)
{
	finding_of_qp(d, stall_severity(qp, (int64_t)naks->delay), qp, naks->first,
		      "sends were held up for %s", format_ns(naks->delay).text);
	finding_lasts(d, (int64_t)naks->delay);
	finding_say(d, "The peer had no receive posted: the device reported %s.",
		    phrase_count(naks->count, "RNR NAK").text);
	if (qp->peer && qp_has(qp->peer, IBV_QP_MIN_RNR_TIMER))
		say_timer(d, qp->peer);
}

/* Where sends cannot be paired with receives, the slowest one's latency may still tell. */
static bool latency_fits(const struct qp *qp)
{
	const struct slowest_send *slowest = note_read(qp, &no_slow_send);
	const struct qp *peer = qp->peer, *timed = peer ? peer : qp;
	int64_t timer = rnr_timer_ns(timed->pub.attr.min_rnr_timer), took = slowest->took;

	if (!qp_has(timed, IBV_QP_MIN_RNR_TIMER) || !qp_is_reliable(qp) ||
	    took < timer - timer / 20)
		return false;
	if (!peer)
		return timer >= DISTINCT_ALONE_NS && took <= timer + timer / 10;
	if (messages_in_step(qp, peer) && !clock_doubt(qp->process, peer->process))
		return false;
	return timer >= DISTINCT_NS && (took + timer / 20) % timer <= timer / 3 &&
	       (slowest->peer_refilled || clock_doubt(qp->process, peer->process));
}

static void tell_latency(struct diagnosis *d, const struct qp *qp)
{
	const struct slowest_send *slowest = note_read(qp, &no_slow_send);
	const struct qp *timed = qp->peer ? qp->peer : qp;

	finding_of_qp(d, SEVERITY_WARNING, qp, slowest->request.posted, "%s: held up for %s",
		      phrase_request(&slowest->request).text, phrase_span(slowest->took).text);
	finding_lasts(d, slowest->took);
	finding_say(d,
		    "That fits %s RNR timer of %s, which a send waits out when the peer has no "
		    "receive posted.",
		    qp->peer ? "the peer's" : "this QP's own",
		    phrase_timer(rnr_timer_ns(timed->pub.attr.min_rnr_timer)).text);
	finding_doubt(d, "%s",
		      qp->peer ? "the trace does not show which receive the send met" :
				 "the peer is not in the trace, and may have another timer");
}

static void inspect_stall(struct diagnosis *d, const struct qp *qp)
{
	const struct rnr_stall *stall = note_read(qp, &no_stall);
	const struct rnr_naks *naks = qp_rnr_naks(qp);

	if (qp->failure && incident_is(qp->failure, IBV_WC_RNR_RETRY_EXC_ERR))
		return;
	if (stall->count && qp->peer && !qp->process->missing.end &&
	    !qp->peer->process->missing.end)
		tell_stall(d, qp, stall);
	else if (naks->count && !qp_unfinished(qp)->count)
		tell_naks(d, qp, naks);
	else if (latency_fits(qp))
		tell_latency(d, qp);
	else
		return;
	finding_blame_qp(d, qp->peer);
	finding_advise(d, "Keep receives posted ahead of the sender, or lower the receiver's "
			  "min_rnr_timer.");
}

const struct rule rnr_exhausted_rule = {
	.name = "rnr-exhausted",
	.explain = explain_exhausted,
};

const struct rule rnr_stall_rule = {
	.name = "rnr-stall",
	.hooks[ON_LATE_RECEIVE] = note_stall,
	.hooks[ON_SLOW_SEND] = note_slow_send,
	.inspect = inspect_stall,
	.survey = survey_ports_without_receives,
};
