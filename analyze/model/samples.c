// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * QPs whose queues the program drives itself. They have running totals in place of requests, and
 * the model adds to its own counts what each sample has gained on the one before.
 */
#include <sys/param.h>

#include "analyze/model/private.h"

static const struct sampled_counts unsampled;

void samples_init(struct qp *qp)
{
	qp->pub.sample = &unsampled.latest;
}

/* NULL if it has none of its own. */
static struct sampled_counts *sampling_of(const struct qp *qp)
{
	return qp->pub.sample == &unsampled.latest ? NULL : (struct sampled_counts *)qp->pub.sample;
}

struct sampled_counts *qp_sampling(struct qp *qp)
{
	struct sampled_counts *sampling =
		sampling_of(qp) ?: checked(qp->device->model, calloc(1, sizeof(*sampling)));

	if (sampling)
		qp->pub.sample = &sampling->latest;
	return sampling;
}

struct failing_request *samples_failing(const struct qp *qp)
{
	struct sampled_counts *sampling = sampling_of(qp);

	return sampling && sampling->failing.due ? &sampling->failing : NULL;
}

uint64_t samples_successes(const struct qp *qp)
{
	const struct sampled_counts *sampling = sampling_of(qp) ?: &unsampled;

	return sampling->successes - sampling->base.successes;
}

void samples_free(struct qp *qp)
{
	free(sampling_of(qp));
}

/* Nothing may be concluded from the requests that these queues seem to hold, or to lack. */
static void unanchor(struct qp *qp)
{
	qp->sq.anchored = qp->sq.counted_from = 0;
	qp->rq.anchored = qp->rq.counted_from = 0;
	if (qp->srq)
		qp->srq->queue.anchored = qp->srq->queue.counted_from = 0;
}

static void note_successes(struct qp *qp, uint64_t successes, int64_t time)
{
	if (successes <= sampling_of(qp)->successes)
		return;
	sampling_of(qp)->successes = successes;
	qp->last_success = qp->process->last_progress = time;
}

/* A completion stands for the unsignalled sends before it, so it takes a still queue to count all.
 */
static uint64_t sends_completed(const struct qp *qp, const struct ev_qp_sample *e)
{
	const struct sampled_counts *sampling = sampling_of(qp);
	uint64_t unfinished = (uint64_t)e->outstanding + qp->pub.sends.errors;

	if (e->outstanding != EV_UNKNOWN && e->sends - sampling->base.sends > unfinished)
		return e->sends - sampling->base.sends - unfinished;
	return e->successes - e->arrivals - (sampling->base.successes - sampling->base.arrivals);
}

static void take_sample(struct qp *qp, const struct event *event)
{
	const struct ev_qp_sample *e = &event->as.qp_sample, *old = qp->pub.sample;
	struct sampled_counts *sampling = sampling_of(qp);
	struct model_qp *pub = &qp->pub;

	/* What it did before the recording began is left out, as for any QP. */
	if (!pub->sampled_at && !pub->created) {
		sampling->latest = *e;
		sampling->base.sends = e->sends;
		sampling->base.arrivals = e->arrivals;
		sampling->base.successes = e->successes;
		sampling->successes = e->successes;
	}
	if (e->sends || e->recvs || e->successes)
		unanchor(qp);
	pub->direct = !e->by_verbs;
	pub->sends.posted += e->sends - old->sends;
	pub->recvs.posted += qp->srq ? e->arrivals - old->arrivals : e->recvs - old->recvs;
	pub->recvs.completed += e->arrivals - old->arrivals;
	if (pub->direct && (e->errors_seen || e->successes))
		pub->sends.completed = MAX(pub->sends.completed, sends_completed(qp, e));
	if (e->arrivals > old->arrivals)
		qp->last_receive = event->time;
	note_successes(qp, e->successes, event->time);
	sampling->latest = *e;
	pub->sampled_at = event->time;
}

struct model_request sampled_request(const struct ev_post_send *wr, int64_t time)
{
	return (struct model_request){ .id = UINT64_MAX,
				       .posted = time,
				       .wr_id = wr->wr_id,
				       .addr = wr->addr,
				       .length = wr->length,
				       .lkey = wr->lkey,
				       .num_sge = wr->num_sge,
				       .opcode = wr->opcode,
				       .send_flags = wr->send_flags | REQUEST_SAMPLED,
				       .rkey = wr->rkey,
				       .remote_addr = wr->remote_addr };
}

/* Its post has no time. What happened before it was last seen not to have failed may be the cause.
 */
static void take_failure(struct qp *qp, const struct event *event)
{
	const struct ev_sampled_failure *e = &event->as.sampled_failure;
	int64_t time = event->time - (int64_t)MIN(e->late_ns, (uint64_t)MAX(event->time - 1, 0));

	unanchor(qp);
	qp->pub.direct = true;
	sampling_of(qp)->failing =
		(struct failing_request){ sampled_request(&e->wr, time), e->queue, true, e->found };
	note_successes(qp, e->successes, time);
}

void samples_take(struct qp *qp, const struct event *event)
{
	if (!qp)
		return;
	if (event->type == EV_QP_SAMPLE) {
		if (qp_sampling(qp))
			take_sample(qp, event);
	} else if (event->type == EV_SAMPLED_FAILURE) {
		if (qp_sampling(qp))
			take_failure(qp, event);
	} else if (qp->pub.info.origin == EV_ORIGIN_DEVX) {
		qp->pub.direct = true;
		unanchor(qp);
	}
}

struct sampled_queue model_qp_sampled(const struct model_qp *qp, enum ev_queue queue)
{
	const struct ev_qp_sample *e = qp->sample;
	bool failed = qp->sends.errors || qp->recvs.errors;
	/* A process that is killed while the queue moves has had no last look. */
	bool stale = e->outstanding == EV_UNKNOWN && !failed && !qp_of(qp)->destroyed &&
		     qp_of(qp)->process->unconfirmed.end >= qp->sampled_at;
	struct sampled_queue known = { qp_of(qp)->srq ? e->arrivals_accuracy : e->recvs_accuracy,
				       e->arrivals_accuracy, failed || (e->errors_seen && !stale) };

	if (!qp->direct)
		return (struct sampled_queue){};
	if (queue == EV_QUEUE_SEND) {
		known.posted = e->sends_accuracy;
		known.completed = e->outstanding == EV_UNKNOWN ? EV_ACCURACY_UNKNOWN : known.posted;
	}
	if (stale && known.posted)
		known.posted = EV_ACCURACY_ESTIMATE;
	if (stale && known.completed)
		known.completed = EV_ACCURACY_ESTIMATE;
	return known;
}
