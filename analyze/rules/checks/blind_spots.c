// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* unseen-data-path and lost-events: what the trace cannot show. */
#include <inttypes.h>

#include "analyze/rules/rule.h"

#define ADVISE_VERBS \
	"To see each request of UCX, choose its verbs transports: UCX_TLS=rc_verbs,ud_verbs."

static bool shows_nothing(const struct qp *qp)
{
	const struct model_qp *pub = &qp->pub;

	return !pub->sends.posted && !pub->recvs.posted && !pub->sends.completed &&
	       !pub->recvs.completed && !qp->failure_seen;
}

/* The target of reads and writes has nothing to show, and that is no blind spot. */
static bool is_unseen(struct diagnosis *d, const struct qp *qp)
{
	if (!qp_reached(qp, IBV_QPS_RTS) || qp->pub.direct || !shows_nothing(qp) ||
	    diagnosis_has_cause(d, qp) || (qp->srq && qp->srq->posted))
		return false;
	return qp_is_bypassed(qp) || !qp->peer ||
	       (shows_nothing(qp->peer) && !diagnosis_has_cause(d, qp->peer));
}

static uint32_t type_bit(const struct qp *qp)
{
	return 1U << (qp->pub.info.qp_type & 31);
}

/* A program that posts to some of its QPs through verbs only left the others of that type idle. */
static uint32_t types_in_use(const struct process *process)
{
	uint32_t types = 0;

	array_for_each(&process->qps, qp)
		if (!shows_nothing(*qp))
			types |= type_bit(*qp);
	return types;
}

static void survey_process(struct diagnosis *d, const struct process *process)
{
	uint32_t used = types_in_use(process);
	const struct qp *first = NULL;
	uint64_t count = 0;

	array_for_each(&process->qps, qp) {
		if (!is_unseen(d, *qp) || (used & type_bit(*qp) && !qp_is_bypassed(*qp)))
			continue;
		count++;
		if (!first || (qp_is_bypassed(*qp) && !qp_is_bypassed(first)))
			first = *qp;
	}
	if (!first)
		return;
	finding_of_qp(d, qp_is_bypassed(first) ? SEVERITY_WARNING : SEVERITY_INFO, first,
		      first->pub.first_time,
		      "connected, but no request or completion was recorded");
	if (count > 1)
		finding_say(d, "The same holds for %s of this process.",
			    phrase_count(count - 1, "other QP").text);
	if (first->pub.info.origin == EV_ORIGIN_ADOPTED)
		finding_say(d, "It was made by a provider's own call, whose users often drive the "
			       "adapter's queues themselves.");
	else if (qp_is_bypassed(first))
		finding_say(
			d,
			"Its peer's sends succeeded, so it did post receives, past the verbs calls.");
	else
		finding_say(
			d,
			"It was idle or only the target of reads and writes, or its program drives "
			"the adapter's queues itself.");
	finding_say(d, "The lack of errors here is no sign of health.");
	finding_advise(d, ADVISE_VERBS);
}

/* The QPs whose queues a process drives itself, be they sampled or not. */
static void survey_direct(struct diagnosis *d, const struct process *process, bool sampled)
{
	const struct qp *first = NULL;
	uint64_t count = 0;
	bool lapped = false;

	array_for_each(&process->qps, qp) {
		const struct model_qp *pub = &(*qp)->pub;

		if (!pub->direct || !qp_reached(*qp, IBV_QPS_RTS) ||
		    (sampled ? !pub->sample->sends_accuracy || shows_nothing(*qp) :
			       pub->sample->sends_accuracy))
			continue;
		count++;
		first = first ?: *qp;
		lapped |= pub->sample->sends_accuracy == EV_ACCURACY_ESTIMATE;
	}
	if (!first)
		return;
	finding_of_qp(d, sampled ? SEVERITY_INFO : SEVERITY_WARNING, first, first->pub.first_time,
		      "the program drives its queues itself, and they were %s",
		      sampled ? "only sampled" : "not sampled");
	if (count > 1)
		finding_say(d, "The same holds for %s of this process.",
			    phrase_count(count - 1, "other QP").text);
	if (sampled)
		finding_say(d, "Sizes, latencies and polls are not known%s.",
			    lapped ? ", and some counts are estimates" : "");
	else
		finding_say(d, "%s. The lack of errors here is no sign of health.",
			    first->pub.sampled_at ?
				    "Their memory could not be read; it may be a GPU's" :
				    "The trace has no qp_sample event for them");
	finding_advise(d, ADVISE_VERBS);
}

static void survey_unseen(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->processes, process) {
		survey_direct(d, *process, false);
		survey_direct(d, *process, true);
	}
	array_for_each(&model->processes, process)
		if (process_records(*process, EV_POST_SEND) &&
		    process_records(*process, EV_POST_RECV) &&
		    process_records(*process, EV_COMPLETION) && !(*process)->losses.any.end &&
		    !(*process)->unconfirmed.end && !(*process)->silent.end)
			survey_process(d, *process);
}

static void survey_lost(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->hosts, slot) {
		const struct host *host = *slot;
		const struct loss *lost = &host->total;

		if (!lost->end)
			continue;
		if (lost->count)
			finding_of_host(d, SEVERITY_WARNING, host, NULL, lost->begin, "%s%s lost",
					lost->lower_bound ? "at least " : "",
					phrase_count(lost->count, "event").text);
		else
			finding_of_host(d, SEVERITY_WARNING, host, NULL, lost->begin,
					"events were lost");
		finding_say(
			d,
			"They fall within a span of %s. Counts and bytes are lower bounds, and a "
			"queue has no latencies until distinct wr_ids show where it stands.",
			phrase_span(lost->end - lost->begin).text);
		finding_say(d, host->lost_control ?
				       "Control calls and errors may be among them, so a cause may "
				       "have been missed." :
				       "No control call is among them.");
		finding_advise(
			d,
			"Record with larger --buffers, to a faster disk, or with --detail packed "
			"or control.");
	}
}

const struct rule lost_events_rule = {
	.name = "lost-events",
	.about_trace = true,
	.survey = survey_lost,
};

const struct rule unseen_data_path_rule = {
	.name = "unseen-data-path",
	.about_trace = true,
	.survey = survey_unseen,
};
