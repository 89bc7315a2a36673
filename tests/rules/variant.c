// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define VARIANT_ITSELF
#include "tests/rules/variant.h"

#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *wants(const char *word)
{
	const char *variant = getenv("VARIANT");

	return variant ? strstr(variant, word) : NULL;
}

struct ibv_qp *variant_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_srq_init_attr shared = { .attr = { init->cap.max_recv_wr, 1 } };
	struct ibv_qp_init_attr_ex extended = {
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.cap = init->cap,
		.qp_type = init->qp_type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND,
	};
	struct ibv_qp *qp;

	if (wants("srq")) {
		init->srq = extended.srq = ibv_create_srq(pd, &shared);
		if (!init->srq)
			return NULL;
	}
	if (!wants("wr"))
		return ibv_create_qp(pd, init);
	if (init->qp_type == IBV_QPT_RC)
		extended.send_ops_flags |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
					   IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
	qp = ibv_create_qp_ex(pd->context, &extended);
	init->cap = extended.cap;
	return qp;
}

int variant_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	if (wants("patient"))
		attr->rnr_retry = 7;
	return ibv_modify_qp(qp, attr, mask);
}

int variant_destroy_qp(struct ibv_qp *qp)
{
	struct ibv_srq *srq = qp->srq;
	int ret = ibv_destroy_qp(qp);

	return ret || !srq ? ret : ibv_destroy_srq(srq);
}

static void wait_for_recording(void)
{
	char name[32];
	sigset_t wake;
	FILE *file;
	int number;

	sigemptyset(&wake);
	sigaddset(&wake, SIGUSR2);
	sigprocmask(SIG_BLOCK, &wake, NULL);
	snprintf(name, sizeof(name), "paused.%d", getpid());
	file = fopen(name, "w");
	if (!file || fclose(file) || sigwait(&wake, &number))
		err(1, "%s", name);
}

static void build_request(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct ibv_sge *sge = wr->sg_list;

	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;
	if (wr->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else if (wr->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
	else if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr, 1);
	else
		ibv_wr_send(qp);
	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data(qp, (void *)(uintptr_t)sge->addr, sge->length);
	else
		ibv_wr_set_sge(qp, sge->lkey, sge->addr, sge->length);
}

int variant_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	static long calls;
	struct ibv_qp_ex *extended;

	if (wants("late=") && ++calls == strtol(wants("late=") + strlen("late="), NULL, 10))
		wait_for_recording();
	if (wants("qkey"))
		wr->wr.ud.remote_qkey++;
	if (!wants("wr"))
		return ibv_post_send(qp, wr, bad);
	extended = ibv_qp_to_qp_ex(qp);
	ibv_wr_start(extended);
	for (const struct ibv_send_wr *each = wr; each; each = each->next)
		build_request(extended, each);
	*bad = wr;
	return ibv_wr_complete(extended);
}

int variant_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	return qp->srq ? ibv_post_srq_recv(qp->srq, wr, bad) : ibv_post_recv(qp, wr, bad);
}
