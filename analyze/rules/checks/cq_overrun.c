// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* cq-overrun: more completions than the CQ holds. Most programs never read the event for it. */
#include <inttypes.h>

#include "analyze/rules/rule.h"

/* A completion that is missing for less than this may only be late. */
#define PATIENCE_NS (20 * (int64_t)NS_PER_MS)
#define ADVICE "Make the CQ as large as all the queues that complete on it, or poll it sooner."

static bool is_crowded(const struct cq *cq)
{
	return cq && cq->info.cqe > 0 && cq->most_due > (uint32_t)cq->info.cqe;
}

static void say_crowd(struct diagnosis *d, const struct cq *cq)
{
	finding_say(d,
		    "%u signalled sends were outstanding at once, but CQ %u holds %d completions.",
		    cq->crowded ? cq->crowd : cq->most_due, cq->info.cq, cq->info.cqe);
}

/* Marks the CQ's QPs as accounted for. Returns how many of their sends never completed. */
static uint64_t cover(struct diagnosis *d, const struct process *process, const struct cq *cq)
{
	uint64_t missing = 0;

	array_for_each(&process->qps, qp) {
		if ((*qp)->send_cq != cq && (*qp)->recv_cq != cq)
			continue;
		finding_covers(d, *qp);
		if ((*qp)->send_cq == cq && qp_oddities(*qp)->waiting_sure)
			missing += qp_oddities(*qp)->waiting;
	}
	return missing;
}

static void conclude(struct diagnosis *d, const struct process *process, const struct cq *cq)
{
	uint64_t missing = cover(d, process, cq);

	if (missing)
		finding_say(d, "%s never came.", phrase_count(missing, "completion").text);
	finding_advise(d, ADVICE);
}

/* The QP that filled the CQ, or failing that any of its QPs, or NULL. */
static const struct qp *filler_of(const struct process *process, const struct cq *cq)
{
	const struct qp *any = NULL;

	array_for_each(&process->qps, qp) {
		if (((*qp)->send_cq == cq && qp_oddities(*qp)->waiting) ||
		    ((*qp)->recv_cq == cq && qp_oddities(*qp)->unpolled))
			return *qp;
		if (!any && ((*qp)->send_cq == cq || (*qp)->recv_cq == cq))
			any = *qp;
	}
	return any;
}

static void say_unpolled(struct diagnosis *d, const struct qp *qp)
{
	finding_say(d,
		    "%" PRIu64 " messages had arrived and were not yet polled, but CQ %u holds %d "
		    "completions.",
		    qp_oddities(qp)->unpolled, qp->recv_cq->info.cq, qp->recv_cq->info.cqe);
}

static bool explain(struct diagnosis *d, const struct incident *incident)
{
	const struct process *process = incident->device->process;
	bool event = incident_is_event(incident, IBV_EVENT_CQ_ERR);
	const struct cq *cq = incident->cq;
	const struct qp *qp = cq ? filler_of(process, cq) : NULL;
	bool unpolled = qp && qp->recv_cq == cq && qp_oddities(qp)->unpolled;

	if (!cq || !(event || is_crowded(cq) || unpolled))
		return false;
	if (qp && diagnosis_has_cause(d, qp))
		return true;
	if (qp)
		finding_of_qp(d, SEVERITY_ERROR, qp,
			      cq->crowded ? cq->crowded : incident->event.time, "CQ %u overran",
			      cq->info.cq);
	else
		finding_of_incident(d, SEVERITY_ERROR, incident, NULL);
	if (is_crowded(cq))
		say_crowd(d, cq);
	else if (unpolled)
		say_unpolled(d, qp);
	else if (cq->info.cqe)
		finding_say(d, "CQ %u holds %d completions.", cq->info.cq, cq->info.cqe);
	finding_say(d, event ? "The device reported IBV_EVENT_CQ_ERR." : "Polling it then failed.");
	if (!is_crowded(cq) && !unpolled)
		finding_doubt(d, "the trace does not show more completions due than fit");
	conclude(d, process, cq);
	return true;
}

/* The CQ gave as many as it holds and then no more, or it left some out. */
static bool sends_were_lost(const struct qp *qp)
{
	const struct oddities *odd = qp_oddities(qp);
	const struct cq *cq = qp->send_cq;

	if (!is_crowded(cq) || !odd->waiting || !odd->waiting_sure || qp->failure)
		return false;
	if (odd->skipped && !qp->unordered)
		return qp_last_seen(qp) - odd->oldest.posted >= PATIENCE_NS;
	return cq->crowded && cq->drained >= (uint32_t)cq->info.cqe &&
	       cq->drained <= cq->info.cqe + 1U &&
	       qp_last_seen(qp) - cq->last_completion >= PATIENCE_NS;
}

static bool receives_were_lost(const struct qp *qp)
{
	const struct qp *peer = qp_partner(qp);

	return qp_oddities(qp)->unpolled && peer && qp->pub.recvs.completed && !qp->failure &&
	       queue_is_counted(&peer->sq, peer->process) &&
	       queue_is_counted(&qp->rq, qp->process) &&
	       peer->messages_acked > qp->messages_received &&
	       qp_last_seen(qp) - qp->last_receive >= PATIENCE_NS;
}

static void inspect(struct diagnosis *d, const struct qp *qp)
{
	const struct cq *cq = sends_were_lost(qp) ? qp->send_cq : qp->recv_cq;

	if (!process_records(qp->process, EV_COMPLETION))
		return;
	if (sends_were_lost(qp)) {
		finding_of_qp(d, SEVERITY_ERROR, qp,
			      cq->crowded ? cq->crowded : qp_oddities(qp)->oldest.posted,
			      "CQ %u overran", cq->info.cq);
		say_crowd(d, cq);
	} else if (receives_were_lost(qp)) {
		finding_of_qp(d, SEVERITY_ERROR, qp, qp->last_receive, "CQ %u overran",
			      cq->info.cq);
		say_unpolled(d, qp);
		finding_say(
			d, "The completions of %s never came.",
			phrase_count(qp->peer->messages_acked - qp->messages_received, "receive")
				.text);
	} else {
		return;
	}
	conclude(d, qp->process, cq);
}

const struct rule cq_overrun_rules[] = {
	{ "cq-overrun", 5, .explain = explain, .inspect = inspect },
	{},
};
