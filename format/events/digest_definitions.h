/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Events that only a digest holds. They stand in for the requests that it leaves out. See
 * definitions.h, and analyze/model/checkpoints.c for their use.
 *
 * An `age` is how long before the event something happened, in ns and plus one; 0 is never.
 */
#pragma once

/* clang-format off */

/*
 * From here until its next checkpoint, events of this QP, SRQ or WQ are left out. With none of the
 * three, it opens a process of which any events are.
 */
#define EV_LAYOUT_omission(F, G) F(U32, qp_num) F(U32, srq) F(U32, wq)

/* Of the requests that are outstanding, `unlisted` have no held_request. */
#define EV_LAYOUT_queue_state(F, G) \
	F(U64, anchored_age) F(U64, counted_age) F(U64, completion_age) F(U64, refill_age) \
	F(X64, last_wr_id) F(U32, unlisted)

#define EV_LAYOUT_queue_counts(F, G) \
	F(U64, posted) F(U64, completed) F(U64, errors) F(U64, flushed) F(U64, bytes) F(U32, depth) \
	F(U32, max_depth)

/* What all its requests so far have made of a QP and its send CQ. It empties the QP's queues. */
#define EV_LAYOUT_qp_checkpoint(F, G) \
	G(queue_state, sq, "sq_") G(queue_state, rq, "rq_") G(queue_counts, sends, "sends_") \
	G(queue_counts, recvs, "recvs_") F(U64, messages_sent) F(U64, messages_acked) \
	F(U64, messages_received) F(U64, first_post_age) F(U64, first_success_age) \
	F(U64, success_age) F(U64, success_post_age) F(U64, receive_age) F(U64, rnr_age) \
	F(U64, cq_completed) F(U64, cq_completion_age) F(U32, cq_due) F(U32, qp_num) \
	F(U32, unsignalled) F(U32, longest_send) F(U32, longest_success) F(X32, opcodes_posted) \
	F(X32, opcodes_succeeded) F(U32, source_qp_num) F(U32, rnr_qp_num) F(U8, signals) \
	F(U8, skips_signals) F(U8, many_targets) F(U8, many_sources)

#define EV_LAYOUT_srq_checkpoint(F, G) G(queue_state, queue, "") F(U64, posted) F(U32, srq) F(U32, wq)

/*
 * A request whose post was left out. `place` is an enum ev_held_place. `message` counts the earlier
 * sends of its QP that needed a receive.
 */
#define EV_LAYOUT_held_request(F, G) \
	G(post_send, wr, "") F(U64, age) F(U64, message) F(U32, srq) F(U32, wq) F(QUEUE, queue) \
	F(U8, place)

#define EV_DIGEST_LAYOUTS(X) \
	X(omission) X(queue_state) X(queue_counts) X(qp_checkpoint) X(srq_checkpoint) X(held_request)

#define EV_DIGEST_EVENTS(X) \
	X(OMISSION, omission, omission, DIGEST) \
	X(QP_CHECKPOINT, qp_checkpoint, qp_checkpoint, DIGEST) \
	X(SRQ_CHECKPOINT, srq_checkpoint, srq_checkpoint, DIGEST) \
	X(HELD_REQUEST, held_request, held_request, DIGEST)

/* clang-format on */

enum ev_held_place {
	EV_HELD_QUEUED, /* outstanding, after those that are listed already */
	EV_HELD_OVERTAKEN, /* outstanding, though a later one has completed */
	EV_HELD_DUE, /* one of the unlisted, whose completion follows */
	EV_HELD_SENT, /* a send that has ended, whose message the peer may have yet to poll */
};
