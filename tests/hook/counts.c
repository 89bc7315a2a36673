// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Seeded traffic over the mock mlx5: ibv_wr_*() batches of which some are refused or aborted, and
 * polls of any length, in runs and mixed. It prints what the trace must say of each refusal, and
 * then of each QP.
 */
#include <inttypes.h>

#include "tests/mock/adapter.h"
#include "tests/mock/rig.h"

#define QPS 3
#define ROUNDS 400
#define LONGEST_BATCH 9
#define BATCHES 3
#define TOO_LONG_FOR_INLINE 5000

static struct queue {
	struct ibv_qp *qp;
	struct queue *peer;
	struct sends {
		int all, signaled, one_sided;
	} sends;
	int recvs, completions[2], errors;
} queues[QPS];

static struct rig rig;
static struct ibv_cq *cq;
static uint64_t wr_id;

static int draw(int limit)
{
	static unsigned int seed = 1;

	return rand_r(&seed) % limit;
}

static void build(struct ibv_qp_ex *qp, bool one_sided, bool too_long, struct sends *sends)
{
	const struct ibv_sge sge = rig_sge(&rig, 0, 64);

	qp->wr_id = ++wr_id;
	qp->wr_flags = draw(8) ? IBV_SEND_SIGNALED : 0;
	if (one_sided)
		ibv_wr_rdma_write(qp, rig.mr->rkey, sge.addr);
	else
		ibv_wr_send(qp);
	if (too_long)
		ibv_wr_set_inline_data(qp, rig.buffer, TOO_LONG_FOR_INLINE);
	else
		ibv_wr_set_sge(qp, sge.lkey, sge.addr, sge.length);
	sends->all++;
	sends->signaled += qp->wr_flags != 0;
	sends->one_sided += one_sided;
}

static void post_receives(struct queue *queue, int count)
{
	struct ibv_sge sge = rig_sge(&rig, 0, 64);
	struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

	for (queue->recvs += count; count; count--)
		MUST(!ibv_post_recv(queue->qp, &wr, &bad));
}

static void post_batch(struct queue *queue)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(queue->qp);
	const int length = draw(3) ? 1 + draw(LONGEST_BATCH) : 1;
	const int faulty = draw(10) ? -1 : draw(length);
	const bool one_sided = draw(2);
	struct sends sends = queue->sends;

	ibv_wr_start(qp);
	for (int i = 0; i < length; i++)
		build(qp, one_sided, faulty >= 0 && i >= faulty, &sends);
	if (!draw(10)) {
		ibv_wr_abort(qp);
	} else if (faulty >= 0) {
		MUST(ibv_wr_complete(qp));
		printf("wr_id=0x%" PRIX64 " qp_num=%u length=%d batch=%d\n",
		       wr_id - length + 1 + faulty, queue->qp->qp_num, TOO_LONG_FOR_INLINE, length);
	} else {
		post_receives(queue->peer, one_sided ? 0 : length);
		MUST(!ibv_wr_complete(qp));
		queue->sends = sends;
		MUST(mock_run(queue->qp) == length);
	}
}

static void poll_all(int room)
{
	struct ibv_wc wc[64];
	int count;

	while ((count = ibv_poll_cq(cq, room, wc)) > 0) {
		for (int i = 0; i < count; i++) {
			struct queue *queue = queues;

			while (queue->qp->qp_num != wc[i].qp_num)
				queue++;
			if (wc[i].status)
				queue->errors++;
			else
				queue->completions[wc[i].opcode == IBV_WC_RECV]++;
		}
	}
	MUST(!count);
}

/* A run of successes, and then one of errors, in one poll. */
static void end_in_errors(struct queue *queue)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(queue->qp);

	for (int batch = 0; batch < 2; batch++) {
		ibv_wr_start(qp);
		for (int i = 0; i < LONGEST_BATCH; i++)
			build(qp, true, false, &queue->sends);
		MUST(!ibv_wr_complete(qp));
		if (batch)
			mock_fail(queue->qp, IBV_WC_REM_ACCESS_ERR, 0);
		mock_run(queue->qp);
	}
	poll_all(64);
	MUST(queue->errors == LONGEST_BATCH);
}

int main(void)
{
	rig_open(&rig, NULL);
	cq = rig_cq(&rig, 256, -1);
	for (int i = 0; i < QPS; i++) {
		queues[i].qp = rig_qp(&rig, IBV_QPT_RC, cq, 256,
				      IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE);
		/* The middle one sends to itself. */
		queues[i].peer = &queues[QPS - 1 - i];
	}
	for (int i = 0; i < QPS; i++)
		rig_connect(&rig, queues[i].qp, queues[i].peer->qp->qp_num);
	for (int round = 0; round < ROUNDS; round++) {
		for (int batch = 0; batch < BATCHES; batch++)
			post_batch(&queues[draw(QPS)]);
		poll_all(1 + draw(32));
	}
	end_in_errors(&queues[0]);
	for (const struct queue *queue = queues; queue < queues + QPS; queue++) {
		printf("sends=%d signaled=%d one_sided=%d recvs=%d send_completions=%d "
		       "recv_completions=%d errors=%d qp_num=%u\n",
		       queue->sends.all, queue->sends.signaled, queue->sends.one_sided,
		       queue->recvs, queue->completions[0], queue->completions[1], queue->errors,
		       queue->qp->qp_num);
		MUST(!ibv_destroy_qp(queue->qp));
	}
	return 0;
}
