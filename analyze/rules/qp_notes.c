// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/qp_notes.h"

#include "analyze/rules/stalls.h"

static const struct unfinished none_unfinished;
static const struct rnr_naks no_naks;
static const struct path_after_error no_path;

static void note_unfinished_in(const struct hook_args *on, const struct fifo *fifo)
{
	const struct qp *qp = on->qp;

	for (uint32_t i = 0; i < fifo->count; i++) {
		const struct model_request *request = request_at(fifo, i);
		struct unfinished *note;

		if (!(request->send_flags & IBV_SEND_SIGNALED))
			continue;
		note = note_write(on, qp, &none_unfinished);
		if (!note)
			return;
		if (!note->count++)
			note->oldest = *request;
		note->overtaken += fifo == queue_overtaken(&qp->sq);
		/* A backlog that was not seen can only hide requests; a gap can also leave some. */
		note->sure =
			queue_is_anchored(&qp->sq, qp->process) || !qp->process->losses.any.end;
	}
}

/* Only a wait that a sample has vouched for: the process may have been stopped since. */
static void note_sampled_wait(const struct hook_args *on)
{
	const struct model_qp *qp = &on->qp->pub;
	const struct ev_qp_sample *e = qp->sample;
	struct unfinished *note;

	if (!qp->direct || !e->signaled || e->waiting_ns < (uint64_t)LONG_WAIT_NS ||
	    e->waiting_ns > INT64_MAX / 2)
		return;
	note = note_write(on, on->qp, &none_unfinished);
	if (!note)
		return;
	note->count = e->signaled;
	note->oldest = sampled_request(&e->oldest, qp->sampled_at - (int64_t)e->waiting_ns);
	note->sure = on->qp->process->losses.control.end < qp->sampled_at;
}

static void note_unfinished(const struct hook_args *on)
{
	note_sampled_wait(on);
	note_unfinished_in(on, queue_overtaken(&on->qp->sq));
	note_unfinished_in(on, &on->qp->sq.requests);
}

static void note_path(const struct hook_args *on)
{
	struct path_after_error *path = on->qp ? note_write(on, on->qp, &no_path) : NULL;

	if (path)
		*path = (struct path_after_error){ on->event->as.qp_path.local, true };
}

static void note_rnr_nak(const struct hook_args *on)
{
	struct rnr_naks *naks = on->qp ? note_write(on, on->qp, &no_naks) : NULL;

	if (!naks)
		return;
	if (!naks->count++)
		naks->first = on->event->time;
	naks->delay += on->event->as.rnr_nak.delay_ns;
}

void qp_notes_attach(struct model *model)
{
	model_add_hook(model, ON_QP_ABANDON, note_unfinished);
	model_add_hook(model, ON_EVENT + EV_QP_PATH, note_path);
	model_add_hook(model, ON_EVENT + EV_RNR_NAK, note_rnr_nak);
	stalls_attach(model);
}

void qp_notes_carry(struct carrier *carrier, const struct process *process)
{
	array_for_each(&process->qps, qp) {
		struct rnr_naks *naks = carry_note(carrier, *qp, &no_naks);

		if (naks) {
			CARRY(carrier, naks->count);
			CARRY(carrier, naks->delay);
		}
	}
}

const struct unfinished *qp_unfinished(const struct qp *qp)
{
	return note_read(qp, &none_unfinished);
}

const struct rnr_naks *qp_rnr_naks(const struct qp *qp)
{
	return note_read(qp, &no_naks);
}

const struct path_after_error *qp_path_after_error(const struct qp *qp)
{
	return note_read(qp, &no_path);
}

static void keep_request(const struct hook_args *on, const struct model_request *blank,
			 const struct model_request *request)
{
	struct model_request *note = note_write(on, on->qp, blank);

	if (note)
		*note = *request;
}

void note_first_request(const struct hook_args *on, const struct model_request *blank)
{
	if (!note_read(on->qp, blank)->id)
		keep_request(on, blank, on->request);
}

void note_retraction(const struct hook_args *on, const struct model_request *blank)
{
	if (note_read(on->qp, blank)->id == on->request->id)
		keep_request(on, blank, blank);
}
