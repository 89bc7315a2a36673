// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/mock/pair.h"

#include <string.h>

#define DEPTH 16

void pair_open(struct pair *pair, const struct rig *rig, const struct pair_style *style)
{
	bool datagram = !strncmp(ibv_get_device_name(rig->context->device), "efa", 3);
	enum ibv_qp_type type = datagram ? IBV_QPT_UD : IBV_QPT_RC;
	uint64_t send_ops = style->wr_api ? IBV_QP_EX_WITH_SEND : 0;
	struct ibv_ah_attr self = rig->self;

	*pair = (struct pair){ .rig = rig, .style = *style };
	pair->cq = rig_cq(rig, 4 * DEPTH, style->extended_poll ? 0 : -1);
	pair->from = rig_qp(rig, type, pair->cq, DEPTH, send_ops);
	pair->to = rig_qp(rig, type, pair->cq, DEPTH, send_ops);
	rig_connect(rig, pair->from, pair->to->qp_num);
	rig_connect(rig, pair->to, pair->from->qp_num);
	if (datagram) {
		pair->ah = ibv_create_ah(rig->pd, &self);
		MUST(pair->ah);
	}
}

void pair_close(struct pair *pair)
{
	MUST(!pair->ah || !ibv_destroy_ah(pair->ah));
	MUST(!ibv_destroy_qp(pair->from));
	MUST(!ibv_destroy_qp(pair->to));
	MUST(!ibv_destroy_cq(pair->cq));
}

static void post_send(const struct pair *pair, uint64_t wr_id, struct ibv_sge sge)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = wr_id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = { pair->ah, pair->to->qp_num, RIG_QKEY },
	};

	MUST(!ibv_post_send(pair->from, &wr, &bad));
}

static void build_send(const struct pair *pair, uint64_t wr_id, struct ibv_sge sge)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair->from);

	ibv_wr_start(qp);
	qp->wr_id = wr_id;
	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_send(qp);
	if (pair->ah)
		ibv_wr_set_ud_addr(qp, pair->ah, pair->to->qp_num, RIG_QKEY);
	ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
	MUST(!ibv_wr_complete(qp));
}

void pair_post(struct pair *pair)
{
	struct ibv_sge room = rig_sge(pair->rig, RIG_BUFFER_SIZE / 2, RIG_BUFFER_SIZE / 2);
	struct ibv_sge data = rig_sge(pair->rig, 0, pair->style.size);
	uint64_t wr_id = 2 * pair->messages++;
	struct ibv_recv_wr *bad, wr = { .wr_id = wr_id + 1, .sg_list = &room, .num_sge = 1 };

	MUST(!ibv_post_recv(pair->to, &wr, &bad));
	(pair->style.wr_api ? build_send : post_send)(pair, wr_id, data);
}

static int poll_extended(struct ibv_cq_ex *cq, struct ibv_wc *wc)
{
	int ret = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});

	if (ret)
		return ret == ENOENT ? 0 : -1;
	wc->wr_id = cq->wr_id;
	wc->status = cq->status;
	ibv_end_poll(cq);
	return 1;
}

struct ibv_wc pair_poll(struct pair *pair)
{
	struct ibv_wc wc = {};
	int count;

	do {
		if (pair->style.run)
			pair->style.run(pair->from);
		count = pair->style.extended_poll ?
				poll_extended((struct ibv_cq_ex *)pair->cq, &wc) :
				ibv_poll_cq(pair->cq, 1, &wc);
	} while (!count);
	MUST(count == 1);
	return wc;
}

void pair_message(struct pair *pair)
{
	struct ibv_wc first, second;

	pair_post(pair);
	first = pair_poll(pair);
	second = pair_poll(pair);
	MUST(!first.status && !second.status);
	MUST(first.wr_id / 2 == pair->messages - 1 && (first.wr_id ^ second.wr_id) == 1);
}
