/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Between quick.c and the general handlers, to which it leaves whatever is unusual. */
#pragma once

#include "trace/core/handlers.h"
#include "trace/core/record.h"

/* Replaces some of the handlers, if `wants` allows the quick paths. */
void quick_handlers(struct data_handlers *handlers, unsigned int wants);

/*
 * These record and count the requests from `rest` on, and then pass the whole call on. Here
 * and below, `stamp` is 0 if none has been taken.
 */
int record_sends(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
		 post_send_fn real, const struct ibv_send_wr *rest, uint64_t stamp);
int record_qp_receives(struct ibv_qp *queue, struct ibv_recv_wr *list, struct ibv_recv_wr **bad,
		       post_recv_fn real, const struct ibv_recv_wr *rest, uint64_t stamp);
int record_srq_receives(struct ibv_srq *queue, struct ibv_recv_wr *list, struct ibv_recv_wr **bad,
			post_srq_recv_fn real, const struct ibv_recv_wr *rest, uint64_t stamp);
int record_wq_receives(struct ibv_wq *queue, struct ibv_recv_wr *list, struct ibv_recv_wr **bad,
		       post_wq_recv_fn real, const struct ibv_recv_wr *rest, uint64_t stamp);

/* After a call that failed. They return `ret`. */
COLD int send_refused(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
		      int ret, bool recorded);
COLD int qp_refused(struct ibv_qp *queue, struct ibv_recv_wr *list, struct ibv_recv_wr **bad,
		    int ret, bool recorded);
COLD int srq_refused(struct ibv_srq *queue, struct ibv_recv_wr *list, struct ibv_recv_wr **bad,
		     int ret, bool recorded);

/* Records and counts the result of a poll, but for the first `done`, and returns `count`. */
int record_completions(struct ibv_cq *cq, const struct ibv_wc *wc, int count, int done,
		       uint64_t stamp);

/* A provider leaves the fields that do not apply as they were, with anything in them. */
static ALWAYS_INLINE bool has_byte_len(unsigned int opcode)
{
	return opcode & IBV_WC_RECV ||
	       opcode - IBV_WC_RDMA_READ <= IBV_WC_FETCH_ADD - IBV_WC_RDMA_READ;
}
