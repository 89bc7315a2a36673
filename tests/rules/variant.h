/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Included ahead of faults.c, this makes it commit the same mistakes in another way. VARIANT holds
 * any of these words:
 *
 *	wr		sends go through ibv_wr_*
 *	srq		receives go to an SRQ
 *	late=N		before its Nth ibv_post_send(), it makes the file "paused.PID" and waits for
 *			a signal, so that a recording can begin
 *	qkey		datagrams carry a wrong Q_Key
 *	patient		rnr_retry is 7
 */
#pragma once

#include <infiniband/verbs.h>
#include <unistd.h>

struct ibv_qp *variant_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
int variant_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int variant_destroy_qp(struct ibv_qp *qp);
int variant_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int variant_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

#ifndef VARIANT_ITSELF
#define ibv_create_qp variant_create_qp
#define ibv_modify_qp variant_modify_qp
#define ibv_destroy_qp variant_destroy_qp
#define ibv_post_send variant_post_send
#define ibv_post_recv variant_post_recv
/* Many run at once, and some wait for a recording. */
#define alarm(seconds) alarm(100)
#endif
