// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * profile-bench [COUNT]: prints "NAME NANOSECONDS" for one call of each kind, on the stock
 * libmlx5 over the mock kernel. Each is the best of many short rounds, which a busy machine leaves
 * alone. With COUNT it makes that many calls of each kind instead, and prints its memory in KiB.
 */
#include <string.h>
#include <sys/param.h>

#include <ibvtrace/stage.h>

#include "tests/mock/adapter.h"
#include "tests/mock/rig.h"
#include "util/clock.h"

#define ROUNDS 3000
#define BATCH 256

static struct rig rig;
static struct ibv_cq *cq;
static struct ibv_qp *qp;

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
	uint64_t best;
} steps[] = {
	{ "two_clocks", clock_pairs },	  { "poll_idle", idle_polls },
	{ "post_send", post_sends },	  { NULL, run_adapter },
	{ "poll_send", ready_polls },	  { "post_recv", post_receives },
	{ NULL, deliver },		  { "poll_recv", ready_polls },
	{ "own_stage", own_stages },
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
	while (rounds--)
		run_round();
	if (argc > 1)
		print_memory();
	for (size_t i = 0; argc == 1 && i < ARRAY_SIZE(steps); i++)
		if (steps[i].name)
			printf("%s %.2f\n", steps[i].name, (double)steps[i].best / BATCH);
	return 0;
}
