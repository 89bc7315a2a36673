// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * troubled DEVICE [IDLE_QPS] - gets into three kinds of trouble, prints its QPs' numbers, and
 * sleeps
 *
 * The first QP sends to the second, which has no receive. The third writes with a bad rkey and
 * never polls. The fifth does the same, polls the error, and stays in ERR.
 */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "tests/mock/rig.h"

#define QPS 6
#define BAD_RKEY 0xbad

static struct rig rig;

static void post(struct ibv_qp *qp, uint64_t wr_id, enum ibv_wr_opcode opcode)
{
	struct ibv_sge sge = rig_sge(&rig, 0, 200);
	struct ibv_send_wr *bad, wr = { .wr_id = wr_id,
					.sg_list = &sge,
					.num_sge = 1,
					.opcode = opcode,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.rdma = { (uintptr_t)rig.buffer, BAD_RKEY } };

	MUST(!ibv_post_send(qp, &wr, &bad));
}

/* The mock's adapter checks no key, and works only when told to. */
static void write_badly(struct ibv_qp *qp, uint64_t wr_id)
{
	void (*fail)(struct ibv_qp *, enum ibv_wc_status, uint8_t) =
		dlsym(RTLD_DEFAULT, "mock_fail");
	int (*run)(struct ibv_qp *) = dlsym(RTLD_DEFAULT, "mock_run");

	post(qp, wr_id, IBV_WR_RDMA_WRITE);
	if (!fail || !run)
		return;
	fail(qp, IBV_WC_REM_ACCESS_ERR, 0x88);
	run(qp);
}

int main(int argc, char **argv)
{
	struct ibv_qp *qps[QPS];
	struct ibv_cq *cq, *polled;
	struct ibv_wc wc;

	MUST(argc > 1);
	rig_open(&rig, argv[1]);
	memcpy(rig.buffer, "SECRET", sizeof("SECRET"));
	cq = rig_cq(&rig, 64, -1);
	polled = rig_cq(&rig, 64, -1);
	for (int i = argc > 2 ? atoi(argv[2]) : 0; i > 0; i--)
		rig_qp(&rig, IBV_QPT_RC, cq, 1, 0);
	for (int i = 0; i < QPS; i++)
		qps[i] = rig_qp(&rig, IBV_QPT_RC, i < 4 ? cq : polled, 16, 0);
	for (int i = 0; i < QPS; i++)
		rig_connect(&rig, qps[i], qps[i ^ 1]->qp_num);
	for (uint64_t wr_id = 0xa2; wr_id < 0xa5; wr_id++)
		post(qps[0], wr_id, IBV_WR_SEND);
	write_badly(qps[2], 0xc1);
	write_badly(qps[4], 0xe1);
	while (!ibv_poll_cq(polled, 1, &wc))
		usleep(1000);
	MUST(wc.status == IBV_WC_REM_ACCESS_ERR);
	for (int i = 0; i < QPS; i++)
		printf("%u%c", qps[i]->qp_num, i + 1 < QPS ? ' ' : '\n');
	fflush(stdout);
	for (;;)
		pause();
}
