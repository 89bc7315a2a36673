// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Counts the requests of a send queue. Its doorbell counts 64-byte blocks, modulo 65,536, and a
 * request takes one or more. So the count is exact only if each request's first segment is read,
 * which gives its size and so the place of the next. That needs the ring not to have been lapped
 * since the last look. If it has, the blocks that are gone are taken to have held requests like
 * those just after them, and the count is an estimate from then on.
 *
 * Only places that are known to begin a request are read, since the others may hold payload. These
 * are a doorbell's value, a completion's index, and the end of a request that has been read.
 */
#include <sys/param.h>

#include "trace/core/sampling_private.h"

#define COUNTER_RANGE 65536U
#define MOST_BLOCKS 16U /* of one request */
/* An estimate rests on so many requests at most. */
#define SIZED_REQUESTS 4U
/* So many blocks may go uncounted until the size of some request has been read. */
#define UNSIZED_BLOCKS (16 * COUNTER_RANGE)
/* What is outstanding is looked for once a queue has been still for this long. */
#define STILL_NS (20 * NS_PER_MS)

static void note_move(struct direct *qp, uint64_t now)
{
	struct qp_sampling *sampling = &qp->qp.sampling;

	sampling->sends.moved_at = now;
	sampling->sends.examined = false;
	sampling->sample.outstanding = EV_UNKNOWN;
	sampling->sample.signaled = 0;
	sampling->sample.waiting_ns = 0;
	sampling->sample.oldest = (struct ev_post_send){};
	note_news(qp);
}

void sampling_note_completed(struct direct *qp, uint16_t index, uint32_t skips, uint64_t now)
{
	struct send_sampling *sends = &qp->qp.sampling.sends;
	bool began_at_zero = sends->rung == (uint16_t)sends->rung_blocks;

	if (sends->recent_count || began_at_zero)
		sends->completed_blocks += (uint16_t)(index - sends->recent[0]);
	for (int i = RECENT_COMPLETIONS - 1; i; i--)
		sends->recent[i] = sends->recent[i - 1];
	sends->recent[0] = index;
	sends->recent_count = MIN(sends->recent_count + 1, RECENT_COMPLETIONS);
	sends->completions_known = true;
	sends->skips = skips;
	note_move(qp, now);
}

static void count(struct direct *qp, unsigned int kind, uint64_t requests)
{
	direct_qp(qp)->counts.sends[kind] += requests;
	qp->counted.sends += requests;
	qp->qp.sampling.sample.sends += requests;
}

static bool read_control(const struct ring_look *look, struct direct *qp, uint16_t index)
{
	struct send_sampling *sends = &qp->qp.sampling.sends;
	struct mlx5_control control;

	if (!mlx5_read_control(look->pid, &qp->qp.ring, index, &control))
		return false;
	sends->sizes_vary |= sends->last_read.blocks && sends->last_read.blocks != control.blocks;
	sends->last_read = control;
	return true;
}

/* Passes over all unread blocks but the last `kept`, which begin with a request. */
static void estimate(const struct ring_look *look, struct direct *qp, uint16_t kept)
{
	struct send_sampling *sends = &qp->qp.sampling.sends;
	uint64_t gone = sends->unread_blocks - kept + sends->spare_blocks, guess;
	uint32_t requests = 0, blocks = 0;

	while (requests < SIZED_REQUESTS && blocks < kept &&
	       read_control(look, qp, sends->rung - kept + blocks)) {
		requests++;
		blocks += sends->last_read.blocks;
	}
	if (!requests) {
		requests = 1;
		blocks = sends->last_read.blocks ?: 1;
	}
	guess = gone * requests / blocks;
	if (!sends->last_read.blocks && !sends->examined && gone < UNSIZED_BLOCKS)
		guess = 0;
	count(qp, sends->last_read.takes_receive ? SEND_TWO_SIDED : 0, guess);
	sends->spare_blocks = gone - guess * blocks / requests;
	sends->unread_blocks = kept;
	doubt_count(qp, &qp->qp.sampling.sample.sends_accuracy, EV_ACCURACY_ESTIMATE);
}

/* How far back in the ring the earliest request begins that a recent completion names. */
static uint16_t blocks_with_known_start(const struct direct *qp)
{
	const struct send_sampling *sends = &qp->qp.sampling.sends;
	uint16_t most = 0;

	for (uint32_t i = 0; i < sends->recent_count; i++) {
		uint16_t back = sends->rung - sends->recent[i];

		if (back <= qp->qp.ring.blocks)
			most = MAX(most, back);
	}
	return most;
}

/*
 * No more than a ring's worth can await completion. If more seems to, and the CQ has nothing new
 * to account for that, the doorbell's memory has been freed and used for something else.
 */
static bool makes_sense(const struct ring_look *look, const struct direct *qp, uint16_t rung)
{
	uint16_t uncompleted = rung - qp->qp.sampling.sends.recent[0];

	return !qp_completions_are_known(qp) || uncompleted <= 2 * qp->qp.ring.blocks ||
	       sampling_cq_has_moved(look, sampled_cq(qp, EV_QUEUE_SEND));
}

/* The CQ is read before the doorbell, so no more can have completed than has been rung. */
void sampling_note_rung(const struct ring_look *look, struct direct *qp, uint16_t rung)
{
	struct send_sampling *sends = &qp->qp.sampling.sends;
	const struct direct *cq = sampled_cq(qp, EV_QUEUE_SEND);
	uint32_t skips = cq ? cq->cq.sampling.skips : 0;
	bool skipped = skips != sends->skips_when_rung;
	uint64_t blocks = (uint16_t)(rung - sends->rung);

	sends->skips_when_rung = skips;
	qp->qp.sampling.lost = blocks && !makes_sense(look, qp, rung);
	if (qp->qp.sampling.lost)
		return;
	/* What was outstanding when sampling began has completed, but is not among those rung. */
	if (sends->completed_blocks >
	    sends->rung_blocks + blocks + qp->qp.ring.blocks + MOST_BLOCKS)
		blocks += roundup(sends->completed_blocks - sends->rung_blocks - blocks,
				  COUNTER_RANGE);
	if (!blocks) {
		/* What was passed over held nothing of a QP that awaited no completion. */
		if (sends->examined && qp->qp.sampling.sample.outstanding == 0)
			sends->skips = skips;
		return;
	}
	sends->rung = rung;
	sends->rung_blocks += blocks;
	sends->unread_blocks += blocks;
	note_move(qp, look->now);
	/* Only its completions would have shown the counter going all the way round. */
	if (skipped)
		doubt_count(qp, &qp->qp.sampling.sample.sends_accuracy, EV_ACCURACY_ESTIMATE);
	if (sends->unread_blocks > qp->qp.ring.blocks)
		estimate(look, qp, blocks_with_known_start(qp));
}

bool sampling_read_request(const struct ring_look *look, const struct direct *qp, uint16_t index,
			   struct ev_post_send *wr)
{
	struct mlx5_request request;

	if (!mlx5_read_request(look->pid, &qp->qp.ring, index, &request))
		return false;
	*wr = (struct ev_post_send){
		.wr_id = index,
		.addr = request.first_buffer.addr,
		.remote_addr = request.remote.addr,
		.qp_num = qp->qp.ring.qp_num,
		.length = request.length,
		.lkey = request.first_buffer.lkey,
		.rkey = request.remote.lkey,
		.remote_qpn = request.destination.qp_num,
		.remote_qkey = qp->qp.ring.qp_type == IBV_QPT_UD ? request.destination.qkey : 0,
		.num_sge = request.buffers,
		.opcode = request.control.opcode,
		.send_flags = request.control.send_flags,
	};
	return true;
}

static void read_new_requests(const struct ring_look *look, struct direct *qp)
{
	struct send_sampling *sends = &qp->qp.sampling.sends;
	const struct mlx5_control *control = &sends->last_read;

	while (sends->unread_blocks) {
		if (!read_control(look, qp, sends->rung - sends->unread_blocks) ||
		    control->blocks > sends->unread_blocks) {
			estimate(look, qp, 0);
			return;
		}
		count(qp,
		      (control->takes_receive ? SEND_TWO_SIDED : 0) |
			      (control->send_flags & SEND_SIGNALED),
		      1);
		qp->qp.sampling.sample.sends_read++;
		sends->unread_blocks -= control->blocks;
	}
}

/* In a full ring, the last request that completed has been overwritten. */
static bool find_first_outstanding(const struct ring_look *look, struct direct *qp, uint16_t *index)
{
	const struct send_sampling *sends = &qp->qp.sampling.sends;
	bool intact = (uint16_t)(sends->rung - sends->recent[0]) <= qp->qp.ring.blocks;

	*index = 0;
	if (sends->recent_count) {
		if (intact ? !read_control(look, qp, sends->recent[0]) :
			     sends->sizes_vary || !sends->last_read.blocks)
			return false;
		*index = sends->recent[0] + sends->last_read.blocks;
	}
	return (uint16_t)(sends->rung - *index) <= qp->qp.ring.blocks;
}

static void examine(const struct ring_look *look, struct direct *qp)
{
	struct send_sampling *sends = &qp->qp.sampling.sends;
	struct ev_qp_sample *sample = &qp->qp.sampling.sample;
	uint32_t outstanding = 0, signaled = 0;
	uint16_t index, oldest = 0;

	sends->examined = true;
	if (sends->spare_blocks > sends->last_read.blocks) {
		if (!sends->last_read.blocks && sends->recent_count)
			read_control(look, qp, sends->recent[0]);
		estimate(look, qp, 0);
	}
	if (!qp_completions_are_known(qp) || !find_first_outstanding(look, qp, &index))
		return;
	for (; index != sends->rung; index += sends->last_read.blocks, outstanding++) {
		if (!read_control(look, qp, index) ||
		    sends->last_read.blocks > (uint16_t)(sends->rung - index))
			return;
		if (sends->last_read.send_flags & IBV_SEND_SIGNALED && !signaled++)
			oldest = index;
	}
	if (signaled && !sampling_read_request(look, qp, oldest, &sample->oldest))
		return;
	sample->outstanding = outstanding;
	sample->signaled = signaled;
	note_news(qp);
}

static bool is_to_examine(const struct ring_look *look, const struct send_sampling *sends)
{
	return !sends->examined && (look->last || look->now - sends->moved_at >= STILL_NS);
}

bool sampling_sends_are_due(const struct ring_look *look, const struct direct *qp)
{
	return qp->qp.sampling.sends.unread_blocks || is_to_examine(look, &qp->qp.sampling.sends);
}

void sampling_read_sends(const struct ring_look *look, struct direct *qp)
{
	if (qp->qp.sampling.sends.unread_blocks) {
		read_new_requests(look, qp);
		note_news(qp);
	}
	if (is_to_examine(look, &qp->qp.sampling.sends))
		examine(look, qp);
}
