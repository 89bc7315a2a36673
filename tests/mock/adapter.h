/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The test's side of the mock kernel: it plays the adapter. The stock libmlx5 or libefa builds real
 * work requests in plain memory, and these calls read them and write real CQEs. No payload moves.
 *
 * Linking to libmock-kernel.so, or preloading it, is all that a program needs to see the device
 * mlx5_0. MOCK_DEVICE=efa gives efa_0 instead, and MOCK_DEVICE=both gives the two.
 *
 * Nothing here takes a lock. Calls that complete on the same CQ, or take receives from the same
 * queue, must not overlap; give each thread its own queues.
 */
#pragma once

#include <stdbool.h>

#include <infiniband/verbs.h>

/* Of every MR that is imported. */
#define MOCK_IMPORTED_LENGTH 700

#pragma GCC visibility push(default)

/*
 * Executes the sends that were posted to `qp`, as far as its CQ has room, and counts them. A send
 * to a QP of this process consumes a receive there, if one is posted. Once the QP is in error,
 * its sends and receives are flushed.
 */
int mock_run(struct ibv_qp *qp);

/* Completes the oldest receive of a QP, its SRQ or a WQ. Returns false if none is posted. */
bool mock_receive(struct ibv_qp *qp, uint32_t byte_len, uint32_t src_qp);
bool mock_receive_wq(struct ibv_wq *wq, uint32_t byte_len);

/*
 * The QP's next send fails so, which puts it in error. EFA's `vendor_err` is its own status, so
 * there the argument is ignored.
 */
void mock_fail(struct ibv_qp *qp, enum ibv_wc_status status, uint8_t vendor_err);

/* Writes a CQE for a QP that does not exist, which makes the next poll fail. */
void mock_corrupt(struct ibv_cq *cq);

/* Makes the CQ's completion channel readable. */
void mock_cq_event(struct ibv_cq *cq);

/* `element` is the handle of a QP, CQ, SRQ or WQ, or for other events the port's number. */
void mock_async_event(struct ibv_context *context, enum ibv_event_type type, uint32_t element);

/* The next IB_USER_VERBS_CMD_* or IB_USER_VERBS_EX_CMD_* of that number fails with `error`. */
void mock_refuse(unsigned int command, int error);

/* What the port reports from now on. It starts active, with LID 1. */
void mock_set_port(enum ibv_port_state state, uint16_t lid);

#pragma GCC visibility pop
