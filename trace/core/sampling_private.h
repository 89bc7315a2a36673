/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files of sampling ask of each other. */
#pragma once

#include "trace/core/sampling.h"

struct ring_look {
	pid_t pid;
	uint64_t now;
	bool thorough; /* there is time to read each entry */
	bool last; /* and there may be no other look */
};

/* sampling_qp.c */

/* A QP that is `fresh` has only just been connected, and its counters began at 0. */
void sampling_begin_qp(const struct ring_look *look, struct direct *qp, bool fresh);
/* The counts that were read stay, but there may have been more. */
void sampling_lose_qp(struct direct *qp);
void sampling_take_doorbells(const struct ring_look *look, struct direct *qp,
			     const uint8_t *record);
bool sampling_has_sends(const struct direct *qp);
/* At the end of a look: what the state of its CQs means for a QP's sample. */
void sampling_settle(const struct ring_look *look, struct direct *qp);

/* sampling_cq.c */

/* Starts at the CQ's end. With `history`, what is there tells how far its QPs have got. */
void sampling_begin_cq(const struct ring_look *look, struct direct *cq, bool history);
void sampling_read_cq(const struct ring_look *look, struct direct *cq);
/* A QP may be about to be reset or destroyed, which moves the entries of its CQs. Needs no lock. */
void sampling_expect_tidying(void);
/* Whether sampling_read_cq() would find anything. */
bool sampling_cq_has_moved(const struct ring_look *look, const struct direct *cq);

/* sampling_sends.c */

void sampling_note_completed(struct direct *qp, uint16_t index, uint32_t skips, uint64_t now);
void sampling_note_rung(const struct ring_look *look, struct direct *qp, uint16_t rung);
/* Whether sampling_read_sends() has anything to do. */
bool sampling_sends_are_due(const struct ring_look *look, const struct direct *qp);
void sampling_read_sends(const struct ring_look *look, struct direct *qp);
bool sampling_read_request(const struct ring_look *look, const struct direct *qp, uint16_t index,
			   struct ev_post_send *wr);

/* NULL if the QP has no such CQ, or the program polls it through verbs. */
static inline struct direct *sampled_cq(const struct direct *qp, enum ev_queue queue)
{
	const struct ev_qp *info = &direct_qp(qp)->state.qp;
	const struct ibv_qp *verbs = qp->object->verbs;

	if (!(queue == EV_QUEUE_SEND ? info->send_cq : info->recv_cq))
		return NULL;
	return direct_of(
		registry_find(queue == EV_QUEUE_SEND ? verbs->send_cq : verbs->recv_cq, OBJECT_CQ));
}

static inline bool cq_is_followed(const struct direct *cq)
{
	return cq && cq->cq.sampling.following && !cq->cq.sampling.lost;
}

/* Whether the latest of its send completions is known. */
static inline bool qp_completions_are_known(const struct direct *qp)
{
	const struct direct *cq = sampled_cq(qp, EV_QUEUE_SEND);
	const struct send_sampling *sends = &qp->qp.sampling.sends;

	return cq_is_followed(cq) && sends->completions_known &&
	       sends->skips == cq->cq.sampling.skips;
}

static inline bool qp_is_polled_by_verbs(const struct direct *qp)
{
	const struct queue_counts *counts = &direct_qp(qp)->counts;

	return counts->completions[0] + counts->completions[1] + counts->errors !=
	       qp->counted.completions;
}

static inline void note_news(struct direct *qp)
{
	direct_qp(qp)->progress.common.unwritten = true;
}

/* Makes a count less certain. The QP's running totals are then no longer all that there was. */
static inline void doubt_count(struct direct *qp, uint8_t *accuracy, enum ev_accuracy now)
{
	if (*accuracy == EV_ACCURACY_UNKNOWN || *accuracy == now)
		return;
	*accuracy = now;
	direct_qp(qp)->progress.common.epoch = 0;
	note_news(qp);
}
