// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * profile-bench [COUNT]: prints "NAME NANOSECONDS" for one call of each kind, on the stock
 * libmlx5 over the mock kernel. Each is the best of many short rounds, which a busy machine leaves
 * alone. With COUNT it repeats each kind that often instead, and prints its memory in KiB.
 */
#include <string.h>
#include <sys/param.h>

#include <ibvtrace/stage.h>

#include "tests/mock/adapter.h"
#include "tests/mock/rig.h"
#include "util/clock.h"

#define ROUNDS 2000
#define BATCH 256

static struct rig rig;
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static struct ibv_cq *extended_cq;
static struct ibv_qp *extended_qp;

static void clock_pairs(void)
{
	struct timespec now;

	for (int i = 0; i < 2 * BATCH; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static void poll_each(int expected)
{
	struct ibv_wc wc;

	for (int i = 0; i < BATCH; i++)
		MUST(ibv_poll_cq(cq, 1, &wc) == expected);
}

static void idle_polls(void)
{
	poll_each(0);
}

static void ready_polls(void)
{
	poll_each(1);
}

static void post_sends(void)
{
	struct ibv_sge sge = rig_sge(&rig, 0, 64);
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED };

	for (int i = 0; i < BATCH; i++)
		MUST(!ibv_post_send(qp, &wr, &bad));
}

static void run_adapter(void)
{
	MUST(mock_run(qp) == BATCH);
}

static void post_receives(void)
{
	struct ibv_sge sge = rig_sge(&rig, 0, 64);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	for (int i = 0; i < BATCH; i++)
		MUST(!ibv_post_recv(qp, &wr, &bad));
}

static void deliver(void)
{
	for (int i = 0; i < BATCH; i++)
		MUST(mock_receive(qp, 64, 0));
}

static void wr_batches(void)
{
	struct ibv_qp_ex *builder = ibv_qp_to_qp_ex(extended_qp);

	for (int i = 0; i < BATCH; i++) {
		ibv_wr_start(builder);
		builder->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_rdma_write(builder, 0, 0);
		ibv_wr_set_sge(builder, rig.mr->lkey, (uintptr_t)rig.buffer, 64);
		MUST(!ibv_wr_complete(builder));
	}
}

static void run_extended(void)
{
	MUST(mock_run(extended_qp) == BATCH);
}

static void extended_polls(void)
{
	struct ibv_cq_ex *polled = (struct ibv_cq_ex *)extended_cq;

	for (int i = 0; i < BATCH; i++) {
		MUST(!ibv_start_poll(polled, &(struct ibv_poll_cq_attr){}));
		ibv_end_poll(polled);
	}
}

static void own_stages(void)
{
	static struct ibvtrace_stage stage = IBVTRACE_STAGE_INIT("stage");

	for (int i = 0; i < BATCH; i++)
		ibvtrace_stage_end(&stage, ibvtrace_stage_begin(&stage));
}

/* In this order, a round leaves the queues empty. A step with no name is not reported. */
static struct {
	const char *name;
	void (*run)(void);
	int calls; /* for each of the batch */
	uint64_t best;
} steps[] = {
	{ "two_clocks", clock_pairs, 1 },
	{ "poll_idle", idle_polls, 1 },
	{ "post_send", post_sends, 1 },
	{ NULL, run_adapter },
	{ "poll_send", ready_polls, 1 },
	{ "post_recv", post_receives, 1 },
	{ NULL, deliver },
	{ "poll_recv", ready_polls, 1 },
	{ "wr_call", wr_batches, 4 },
	{ NULL, run_extended },
	{ "poll_ex", extended_polls, 2 },
	{ "own_stage", own_stages, 1 },
};

static void run_round(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		uint64_t start = clock_now_ns(), ns;

		steps[i].run();
		ns = clock_now_ns() - start;
		steps[i].best = steps[i].best ? MIN(steps[i].best, ns) : ns;
	}
}

static void print_memory(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	long total = 0;
	char line[256];

	MUST(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "RssAnon:", 8) || !strncmp(line, "RssShmem:", 9))
			total += strtol(strchr(line, ':') + 1, NULL, 10);
	fclose(status);
	printf("%ld\n", total);
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) / BATCH : ROUNDS;

	rig_open(&rig, NULL);
	cq = rig_cq(&rig, 2 * BATCH, -1);
	qp = rig_qp(&rig, IBV_QPT_RC, cq, BATCH, 0);
	rig_connect(&rig, qp, qp->qp_num);
	extended_cq = rig_cq(&rig, 2 * BATCH, 0);
	extended_qp = rig_qp(&rig, IBV_QPT_RC, extended_cq, BATCH, IBV_QP_EX_WITH_RDMA_WRITE);
	rig_connect(&rig, extended_qp, extended_qp->qp_num);
	while (rounds--)
		run_round();
	if (argc > 1)
		print_memory();
	for (size_t i = 0; argc == 1 && i < ARRAY_SIZE(steps); i++)
		if (steps[i].name)
			printf("%s %.2f\n", steps[i].name,
			       (double)steps[i].best / BATCH / steps[i].calls);
	return 0;
}
