// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Keeps a QP's sample, and says how far each of its counts can be trusted. */
#include <sys/param.h>

#include "trace/core/sampling_private.h"

/* A wait is written again when it reaches this, and whenever it has doubled. */
#define LONG_WAIT_NS NS_PER_S

static bool read_doorbells(const struct ring_look *look, const struct direct *direct,
			   uint8_t record[2][MLX5_DOORBELL_SIZE])
{
	return direct->doorbell &&
	       mlx5_peek(look->pid, direct->doorbell, record, 2 * MLX5_DOORBELL_SIZE);
}

void sampling_lose_qp(struct direct *qp)
{
	struct ev_qp_sample *sample = &qp->qp.sampling.sample;

	qp->qp.sampling.lost = true;
	doubt_count(qp, &sample->sends_accuracy,
		    sample->sends ? EV_ACCURACY_ESTIMATE : EV_ACCURACY_UNKNOWN);
	doubt_count(qp, &sample->recvs_accuracy, EV_ACCURACY_UNKNOWN);
	sample->outstanding = EV_UNKNOWN;
	sample->signaled = 0;
}

void sampling_begin_qp(const struct ring_look *look, struct direct *qp, bool fresh)
{
	const struct ev_qp *info = &direct_qp(qp)->state.qp;
	struct qp_sampling *sampling = &qp->qp.sampling;
	struct ev_qp_sample *sample = &sampling->sample;
	const struct direct *send_cq = sampled_cq(qp, EV_QUEUE_SEND);
	const struct direct *recv_cq = sampled_cq(qp, EV_QUEUE_RECV);
	uint8_t accuracy = sample->qp ? EV_ACCURACY_ESTIMATE : EV_ACCURACY_EXACT;
	uint8_t record[2][MLX5_DOORBELL_SIZE] = {};
	bool readable = read_doorbells(look, qp, record);

	sampling->active = true;
	sampling->lost = false;
	sampling->recvs_rung = fresh ? 0 : mlx5_decode_doorbell(record[0]);
	sampling->recv_skips = recv_cq ? recv_cq->cq.sampling.skips : 0;
	sampling->sends = (struct send_sampling){
		.rung = fresh ? 0 : mlx5_decode_doorbell(record[1]),
		.completions_known = fresh || !send_cq || !send_cq->cq.sampling.following,
		.skips = send_cq ? send_cq->cq.sampling.skips : 0,
		.moved_at = look->now,
	};
	sampling->sends.skips_when_rung = sampling->sends.skips;
	qp->qp.ring.qp_num = info->qp_num;
	qp->qp.ring.qp_type = info->qp_type;
	sample->qp = info->qp;
	sample->qp_num = info->qp_num;
	sample->outstanding = EV_UNKNOWN;
	sample->signaled = 0;
	sample->sends_accuracy = sample->arrivals_accuracy = accuracy;
	sample->recvs_accuracy =
		info->srq || !info->cap.max_recv_wr ? EV_ACCURACY_UNKNOWN : accuracy;
	if (sampling->sends.rung)
		direct_qp(qp)->progress.common.epoch = 0;
	/* A DC target has no rings of its own. */
	if (!readable && (qp->qp.ring.blocks || info->cap.max_recv_wr))
		sampling_lose_qp(qp);
	note_news(qp);
}

static uint64_t sends_counted(const struct queue_counts *counts)
{
	uint64_t sends = 0;

	for (unsigned int kind = 0; kind < SEND_KINDS; kind++)
		sends += counts->sends[kind];
	return sends;
}

/* A program may take a QP's rings only to look at them, and go on using verbs for some or all. */
static void leave_to_verbs(struct direct *qp)
{
	const struct queue_counts *counts = &direct_qp(qp)->counts;
	struct ev_qp_sample *sample = &qp->qp.sampling.sample;
	bool by_verbs = sample->by_verbs;

	if (sends_counted(counts) != qp->counted.sends) {
		sample->sends_accuracy = EV_ACCURACY_UNKNOWN;
		sample->outstanding = EV_UNKNOWN;
		sample->sends = sample->signaled = 0;
	}
	if (counts->recvs != qp->counted.recvs)
		sample->recvs_accuracy = EV_ACCURACY_UNKNOWN;
	if (qp_is_polled_by_verbs(qp))
		sample->arrivals_accuracy = EV_ACCURACY_UNKNOWN;
	sample->by_verbs = !sample->sends && (sends_counted(counts) || qp_is_polled_by_verbs(qp));
	if (sample->by_verbs != by_verbs)
		note_news(qp);
}

bool sampling_has_sends(const struct direct *qp)
{
	return qp->qp.sampling.active && !qp->qp.sampling.lost && qp->qp.ring.blocks &&
	       qp->qp.sampling.sample.sends_accuracy != EV_ACCURACY_UNKNOWN &&
	       direct_qp(qp)->state.attr.qp_state >= IBV_QPS_RTS;
}

void sampling_take_doorbells(const struct ring_look *look, struct direct *qp, const uint8_t *record)
{
	struct qp_sampling *sampling = &qp->qp.sampling;
	uint16_t recvs = mlx5_decode_doorbell(record) - sampling->recvs_rung;

	leave_to_verbs(qp);
	if (sampling_has_sends(qp))
		sampling_note_rung(look, qp, mlx5_decode_doorbell(record + MLX5_SEND_DOORBELL));
	if (sampling->lost) {
		sampling_lose_qp(qp);
	} else if (sampling->sample.recvs_accuracy != EV_ACCURACY_UNKNOWN) {
		sampling->recvs_rung += recvs;
		sampling->sample.recvs += recvs;
		qp->counted.recvs += recvs;
		direct_qp(qp)->counts.recvs += recvs;
	}
}

void sampling_settle(const struct ring_look *look, struct direct *qp)
{
	struct qp_sampling *sampling = &qp->qp.sampling;
	struct ev_qp_sample *sample = &sampling->sample;
	const struct direct *recv_cq = sampled_cq(qp, EV_QUEUE_RECV);
	uint64_t waiting = look->now - sampling->sends.moved_at;

	if (!cq_is_followed(recv_cq) || recv_cq->cq.sampling.skips != sampling->recv_skips) {
		if (sample->arrivals_accuracy != EV_ACCURACY_UNKNOWN && recv_cq)
			doubt_count(qp, &sample->recvs_accuracy, EV_ACCURACY_ESTIMATE);
		doubt_count(qp, &sample->arrivals_accuracy, EV_ACCURACY_UNKNOWN);
	}
	sample->errors_seen = qp_completions_are_known(qp) && !qp_is_polled_by_verbs(qp);
	if (!qp_completions_are_known(qp) && sample->outstanding != EV_UNKNOWN) {
		sample->outstanding = EV_UNKNOWN;
		sample->signaled = 0;
		note_news(qp);
	}
	if (!sample->signaled)
		sample->waiting_ns = 0;
	else if (look->last || waiting >= MAX(LONG_WAIT_NS, 2 * sample->waiting_ns)) {
		sample->waiting_ns = waiting;
		note_news(qp);
	}
}
