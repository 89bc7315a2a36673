/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Programs that go past verbs on mlx5: DevX's commands, and queues that the program drives itself.
 * See definitions.h. What DevX makes has the ordinary events, with the origin DEVX.
 *
 * Such queues have no event for each request. The tracer's thread looks at them now and then. They
 * hold no wr_id, so that field has the request's index in its queue.
 */
#pragma once

/* clang-format off */

/*
 * `status` and `syndrome` are the firmware's, and 0 if the kernel refused the command or did not
 * pass on the answer. `qp_num` is that of a QP which was to be modified. A `query` changes no object.
 */
#define EV_LAYOUT_devx_refused(F, G) \
	F(X32, opcode) F(X32, op_mod) F(X32, syndrome) F(U32, qp_num) F(X8, status) F(U8, query) \
	G(call, call, "") F(STRING, command) F(STRING, status_text)

/*
 * Comes before the qp_progress of such a QP. The counts run from its last reset, or from when a
 * recording first wanted them. Of the `sends`, `sends_read` were read one by one, and the rest are
 * estimated from the space that they took. `arrivals` are the receives that succeeded, and
 * `successes` all the completions without an error that were read.
 *
 * `outstanding` sends have no completion in the CQ; it is EV_UNKNOWN while the queue moves. Of
 * these, `signaled` will give one, and the first of those is `oldest`. The queue has not moved for
 * `waiting_ns`. `errors_seen` is 1 if no failure of a send can have been missed. `by_verbs` is 1
 * if the program took the rings only to look at them, and uses verbs after all.
 */
#define EV_LAYOUT_qp_sample(F, G) \
	F(U64, sends) F(U64, sends_read) F(U64, recvs) F(U64, arrivals) F(U64, successes) \
	F(U64, waiting_ns) F(U32, qp) F(U32, qp_num) F(U32, outstanding) F(U32, signaled) \
	F(ACCURACY, sends_accuracy) F(ACCURACY, recvs_accuracy) F(ACCURACY, arrivals_accuracy) \
	F(U8, errors_seen) F(U8, by_verbs) G(post_send, oldest, "oldest_")

/*
 * Comes before each completion_error of such a QP. `found` is 1 if the request's fields were read,
 * as they are for a QP's first failure on its send queue. `successes` completions came before it,
 * and it had not yet failed `late_ns` ago.
 */
#define EV_LAYOUT_sampled_failure(F, G) \
	G(post_send, wr, "") F(U64, successes) F(U64, late_ns) F(QUEUE, queue) F(U8, found)

#define EV_DIRECT_LAYOUTS(X) X(devx_refused) X(qp_sample) X(sampled_failure)

#define EV_DIRECT_EVENTS(X) \
	X(DEVX_REFUSED, devx_refused, devx_refused, CONTROL) \
	X(QP_SAMPLE, qp_sample, qp_sample, PROGRESS) \
	X(SAMPLED_FAILURE, sampled_failure, sampled_failure, FAULT)

/* clang-format on */
