// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * For how long completions may have lain in a CQ before they were polled.
 *
 * A long stretch that ends in a completion is a wait. It counts only if it held something up:
 *
 *  - The process took the completions of sends, and posted another before its next wait. Either it
 *    had none left in flight on that QP, which so ran dry, or it took as many as after the wait
 *    before, so that the polls set the pace.
 *  - It received a message, and then sent one or had no receive to spare. Only the time since that
 *    message was posted counts.
 *
 * A completion can have lain only since the last empty poll. Those have no events, but each round
 * of progress gives their number, and so the time between two of them.
 *
 * Where requests are not recorded, a round stands for its waits. It does so if it finds a QP with
 * as many sends in flight as the round before, and whole batches of that size have completed.
 */
#include "analyze/model/activity.h"
#include "analyze/stats/time_use_private.h"

/* With more empty polls than this for each wait, the process was waiting for the device. */
#define MOST_TURNS 8

static void add_wait(struct poll_wait *sum, const struct poll_wait *wait)
{
	sum->length += wait->length;
	sum->lay += wait->lay;
	sum->count += wait->count;
}

static void close_wait(struct time_use *use)
{
	struct late_polls *late = &use->late;
	uint64_t batch = use->send_completions - late->completed_before;

	if (!late->open.count)
		return;
	if (late->answered && (!late->open_is_send || late->drained || batch == late->last_batch)) {
		add_wait(late->open_is_unmatched ? &late->round_unmatched : &late->round,
			 &late->open);
		if (!late->open_is_unmatched)
			late->longest = MAX(late->longest, late->open.lay);
		late->qp = late->open_qp;
	}
	late->last_batch = batch;
	late->open.count = 0;
}

/* While a digest is made, no receive is matched to its send. The report makes up for that. */
static bool is_matched_later(const struct model_retired *retired)
{
	const struct qp *qp = qp_of(retired->qp);

	return qp && retired->queue != EV_QUEUE_SEND && qp->device->model->joins_no_peers &&
	       qp_is_reliable(qp);
}

void time_use_add_wait(struct time_use *use, const struct model_retired *retired, int64_t length)
{
	const struct qp *qp = retired->qp ? qp_of(retired->qp) : NULL;
	bool send = retired->queue == EV_QUEUE_SEND;
	struct late_polls *late = &use->late;
	const struct cq *cq;
	int64_t posted;

	close_wait(use);
	if (!qp || retired->status != IBV_WC_SUCCESS || qp->process->losses.any.end > use->last)
		return;
	cq = send ? qp->send_cq : qp->recv_cq;
	posted = send ? retired->request->posted : retired->message ? retired->message->posted : 0;
	/* Whoever arms a CQ is woken by it. */
	if (!cq || cq->armed)
		return;
	use->window.waits += length;
	late->open_is_unmatched = is_matched_later(retired);
	if (!posted && !late->open_is_unmatched)
		return;
	late->open = (struct poll_wait){ length, MAX(MIN(length, retired->time - posted), 0), 1 };
	late->open_qp = qp_key(&qp->pub);
	late->open_is_send = send;
	late->completed_before = use->send_completions;
	late->drained = false;
	late->answered = !send && qp->inbound.count >= MAX(queue_depth(qp_receives(qp)), 1);
}

void time_use_add_message(struct time_use *use, const struct model_retired *retired)
{
	struct poll_wait *open = &use->late.open;

	if (retired->message)
		open->lay = MAX(MIN(open->length, retired->time - retired->message->posted), 0);
	else if (is_matched_later(retired))
		use->late.open_is_unmatched = true;
	else
		return;
	use->late.open_is_send = false;
}

static uint64_t in_flight(const struct ev_qp_progress *counts)
{
	return counts->signaled - counts->send_completions;
}

void time_waits_take_qp(struct time_use *use, const struct qp *qp, const struct ev_qp_progress *now)
{
	const struct ev_qp_progress *old = &qp_activity(qp)->counts;
	uint64_t completed = now->send_completions - old->send_completions, batch = in_flight(now);

	if (qp->pub.process->host->records[EV_COMPLETION] || !now->from_start || now->errors ||
	    !qp->send_cq || qp->send_cq->info.has_channel || !batch || batch > UINT32_MAX ||
	    (old->sends && batch != in_flight(old)) || completed % batch ||
	    completed / batch <= use->late.counted_waits)
		return;
	use->late.counted_waits = completed / batch;
	use->late.open_qp = qp_key(&qp->pub);
}

static void count_round_as_waits(struct time_use *use, const struct process *process, int64_t time)
{
	struct late_polls *late = &use->late;
	int64_t length = time_use_add(use, &process->pub, TIME_OTHER, time);

	if (late->counted_waits && length > 0) {
		late->round = (struct poll_wait){ length, length, late->counted_waits };
		late->longest = MAX(late->longest, (int64_t)(length / late->counted_waits));
		late->qp = late->open_qp;
		late->from_counts = true;
		use->window.waits += length;
	}
	late->counted_waits = 0;
}

/* Adds the round's waits to the sums, as far as so many empty polls allow. Returns their number. */
static uint64_t sum_round(struct late_polls *late, uint64_t empty)
{
	struct poll_wait *round = &late->round, *unmatched = &late->round_unmatched;
	uint64_t count = round->count + unmatched->count;
	/* A loop over several CQs makes several empty polls each time. */
	uint64_t turns = MAX(empty / MAX(late->most_polled_cqs, 1), count);

	if (turns < MOST_TURNS * count) {
		int64_t most = (int64_t)((double)(round->length + unmatched->length) *
					 (double)count / (double)turns);

		round->lay = MIN(round->lay, most);
		unmatched->lay = MIN(unmatched->lay, most - round->lay);
		add_wait(&late->sum, round);
		add_wait(&late->unmatched, unmatched);
		late->empty_polls += empty;
	}
	*round = *unmatched = (struct poll_wait){};
	return count;
}

void time_waits_take_round(struct time_use *use, const struct process *process,
			   const struct event *event)
{
	uint64_t total = event->as.progress.empty_polls, empty;
	struct late_polls *late = &use->late;

	if (!late->round_time)
		late->empty_before = late->empty_seen = total;
	use->empty_polls += total - MIN(late->empty_seen, total);
	late->empty_seen = total;
	empty = total - MIN(late->empty_before, total);
	late->most_polled_cqs = MAX(late->most_polled_cqs, late->polled_cqs);
	late->polled_cqs = 0;
	if (!process->pub.host->records[EV_COMPLETION])
		count_round_as_waits(use, process, event->time);
	/* Otherwise the latest wait may yet turn out to have held something up. */
	if (late->answered)
		close_wait(use);
	/* In the middle of a wait, its empty polls are left for the round in which it ends. */
	if (sum_round(late, empty) || use->last != late->round_last)
		late->empty_before = total;
	late->round_last = use->last;
	late->round_time = event->time;
}
