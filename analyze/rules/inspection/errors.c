// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Failed completions that nobody has polled, QPs in the error state, and CQs that have overrun. */
#include <inttypes.h>

#include "analyze/rules/inspection/rules.h"

static bool has_unpolled_error(const struct diagnosis *d, const struct qp *qp)
{
	return qp_seen(qp)->error.status && qp_seen(qp)->error_waited &&
	       watched_long(qp->process) && !diagnosis_has_cause(d, qp);
}

static struct phrase phrase_error(const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);
	struct phrase status = phrase_status(&seen->error);

	if (seen->has_failed)
		return phrase("%s: %s", phrase_seen_send(&seen->failed, seen->error_has_wr_id).text,
			      status.text);
	if (seen->error_has_wr_id)
		return phrase("wr_id 0x%" PRIx64 ": %s", seen->error.wr_id, status.text);
	return status;
}

static bool has_failed(const struct qp *qp)
{
	return qp->state == IBV_QPS_ERR || qp->state == IBV_QPS_SQE;
}

/* A QP that fails often takes its peer with it. */
static void cover_peer(struct diagnosis *d, const struct qp *qp)
{
	const struct qp *peer = qp_partner(qp);
	uint8_t status = peer ? qp_seen(peer)->error.status : 0;

	if (!peer || peer == qp || !has_failed(peer) || (status && status != IBV_WC_WR_FLUSH_ERR))
		return;
	finding_say(d, "The peer, %s, is in %s too.", phrase_qp(peer).text,
		    qp_state_text(peer->state));
	finding_covers(d, peer);
}

static void begin_unpolled(struct diagnosis *d, const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);

	finding_of_qp(d, SEVERITY_ERROR, qp, ORDER_FAILURE, "%s, not polled",
		      phrase_error(qp).text);
	finding_say(
		d,
		"This completion waits in CQ %u, which the program has not polled for %s or more.",
		seen->error.cq, phrase_span((int64_t)process_seen(qp->process)->span_ns).text);
	if (has_failed(qp))
		finding_say(d, "The QP is in %s.", qp_state_text(qp->state));
	cover_peer(d, qp);
	finding_advise(d, "Poll every CQ, and check the status of each completion.");
}

/* Says what the owner's MRs show of a key, as they are now. */
static void say_key(struct diagnosis *d, const struct qp *owner, const struct ev_post_send *send,
		    bool remote)
{
	const struct seen_process *process = process_seen(owner->process);
	uint32_t key = remote ? send->rkey : send->lkey;
	bool listed = false;

	array_for_each(&process->mrs, mr) {
		listed |= mr->has_keys;
		if (!mr->has_keys || mr->device != qp_seen(owner)->device ||
		    (remote ? mr->state.rkey : mr->state.lkey) != key)
			continue;
		finding_say(d,
			    "That is the key of an MR of %" PRIu64 " bytes at 0x%" PRIx64
			    ", so check the range, the PD and the access flags.",
			    mr->state.length, mr->state.addr);
		return;
	}
	if (listed && !(process->limits & SEEN_PARTIAL))
		finding_say(d, "No MR that was found in %s has that key.",
			    phrase_rank(owner->process).text);
}

static void survey_bad_rkey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, slot) {
		const struct qp *qp = *slot;
		const struct ev_post_send *send = &qp_seen(qp)->failed;

		if (!has_unpolled_error(d, qp) ||
		    qp_seen(qp)->error.status != IBV_WC_REM_ACCESS_ERR)
			continue;
		begin_unpolled(d, qp);
		if (!qp_seen(qp)->has_failed)
			continue;
		finding_say(d, "The request named %u bytes at 0x%" PRIx64 " with rkey 0x%x.",
			    send->length, send->remote_addr, send->rkey);
		if (qp->peer)
			say_key(d, qp->peer, send, true);
	}
}

static void survey_bad_lkey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, slot) {
		const struct qp *qp = *slot;
		const struct ev_post_send *send = &qp_seen(qp)->failed;

		if (!has_unpolled_error(d, qp) || qp_seen(qp)->error.status != IBV_WC_LOC_PROT_ERR)
			continue;
		begin_unpolled(d, qp);
		finding_blame_qp(d, qp);
		if (!qp_seen(qp)->has_failed || send->num_sge != 1)
			continue;
		finding_say(d, "The request named %u bytes at 0x%" PRIx64 " with lkey 0x%x.",
			    send->length, send->addr, send->lkey);
		say_key(d, qp, send, false);
	}
}

static void survey_rnr_exhausted(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, slot) {
		const struct qp *qp = *slot;

		if (!has_unpolled_error(d, qp) ||
		    qp_seen(qp)->error.status != IBV_WC_RNR_RETRY_EXC_ERR)
			continue;
		begin_unpolled(d, qp);
		finding_say(d, "The peer%s had no receive posted.",
			    qp->peer ? phrase(", %s,", phrase_qp(qp->peer).text).text : "");
		finding_blame_qp(d, qp->peer);
	}
}

/* A program may keep a QP in ERR that it has closed itself, with its flushes. */
static void tell_state(struct diagnosis *d, const struct qp *qp)
{
	const struct seen_qp *seen = qp_seen(qp);
	bool own = seen->set_state == IBV_QPS_ERR;

	finding_of_qp(d, own ? SEVERITY_WARNING : SEVERITY_ERROR, qp,
		      own ? ORDER_SEQUEL : ORDER_FAILURE, "the QP is in %s, and sends nothing more",
		      qp_state_text(qp->state));
	if (own)
		finding_say(d, "The program has moved it there, or has queried it since.");
	else if (seen->set_state < IBV_QPS_UNKNOWN)
		finding_say(d, "The program last set it to %s, so a failure has put it there.",
			    qp_state_text(seen->set_state));
	else
		finding_doubt(d, "the program may have moved it there itself, to close it");
	if (seen->error.status && seen->error_waited)
		finding_say(d, "A completion waits in CQ %u, not polled: %s.", seen->error.cq,
			    phrase_error(qp).text);
	cover_peer(d, qp);
	finding_advise(d,
		       "Look for the first error in the program's output, or record the next run.");
}

static void survey_others(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->qps, qp)
		if (has_unpolled_error(d, *qp) && qp_seen(*qp)->error.status != IBV_WC_WR_FLUSH_ERR)
			begin_unpolled(d, *qp);
	array_for_each(&model->qps, slot) {
		const struct qp *qp = *slot;

		if (diagnosis_has_cause(d, qp) || diagnosis_has_covered(d, qp))
			continue;
		if (has_failed(qp) && qp_seen(qp)->state_still && watched_long(qp->process))
			tell_state(d, qp);
		else if (has_unpolled_error(d, qp) && qp_seen(qp)->set_state != IBV_QPS_ERR)
			begin_unpolled(d, qp);
	}
}

static void survey_overruns(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->processes, process) {
		array_for_each(&process_seen(*process)->cqs, cq) {
			if (!cq->overrun)
				continue;
			finding_of_host(d, SEVERITY_ERROR, (*process)->host, *process,
					ORDER_FAILURE, "CQ %u has overrun", cq->state.cq);
			finding_say(d, "More completions came than its %d entries hold.",
				    cq->state.cqe);
			finding_blame(d, *process);
			finding_advise(d, "Poll it more often, or make it larger.");
			array_for_each(&(*process)->qps, qp)
				if ((*qp)->pub.info.send_cq == cq->state.cq ||
				    (*qp)->pub.info.recv_cq == cq->state.cq)
					finding_covers(d, *qp);
		}
	}
}

const struct rule seen_bad_rkey_rule = { "bad-rkey", .survey = survey_bad_rkey };
const struct rule seen_bad_lkey_rule = { "bad-lkey", .survey = survey_bad_lkey };
const struct rule seen_rnr_exhausted_rule = { "rnr-exhausted", .survey = survey_rnr_exhausted };
const struct rule seen_completion_error_rule = { "completion-error", .survey = survey_others };
const struct rule seen_cq_overrun_rule = { "cq-overrun", .survey = survey_overruns };
