// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A program to be looked into, on the first device. It prints "ready", and ends at SIGTERM.
 *
 *   subject stuck [QPS [MIB]]  has the faults that common.sh expects, QPS idle QPs more, and MIB
 *                              of other resident memory, half of it in small blocks
 *   subject thread             is stuck in the same way, in a second thread
 *   subject passing            has objects that it destroys at SIGUSR1, and then prints "gone"
 *   subject busy               sends checked messages, and makes and destroys objects
 */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/mock/pair.h"

#define GHOSTS 40
#define DEPTH 16

static struct rig rig;
static volatile sig_atomic_t stopping, prompted;
static void *volatile ballast;

static void take_signal(int signal)
{
	*(signal == SIGTERM ? &stopping : &prompted) = true;
}

static void announce(void)
{
	puts("ready");
	fflush(stdout);
}

static void post_send(struct ibv_qp *qp, uint64_t wr_id, enum ibv_wr_opcode opcode,
		      unsigned int flags)
{
	struct ibv_sge sges[] = { rig_sge(&rig, 0, 150), rig_sge(&rig, 1000, 50) };
	struct ibv_send_wr *bad, wr = { .wr_id = wr_id,
					.sg_list = sges,
					.num_sge = 2,
					.opcode = opcode,
					.send_flags = flags,
					.wr.rdma = { (uintptr_t)rig.buffer, 0xbad00 } };

	MUST(!ibv_post_send(qp, &wr, &bad));
}

static void post_recv(struct ibv_qp *qp, uint64_t wr_id)
{
	struct ibv_sge sge = rig_sge(&rig, 2000, 300);
	struct ibv_recv_wr *bad, wr = { .wr_id = wr_id, .sg_list = &sge, .num_sge = 1 };

	MUST(!(qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad)));
}

static void await_success(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		usleep(100);
	MUST(count == 1 && wc.status == IBV_WC_SUCCESS);
}

/* Returns the sender. Enough messages have passed that every ring has wrapped. */
static struct ibv_qp *used_pair(const char *name, struct ibv_srq *srq, struct ibv_qp **receiver)
{
	struct ibv_cq *cq = rig_cq(&rig, DEPTH, -1);
	struct ibv_qp_init_attr_ex attr = rig_qp_attr(&rig, IBV_QPT_RC, cq, DEPTH, 0);
	struct ibv_qp *from = rig_qp(&rig, IBV_QPT_RC, cq, DEPTH, 0), *to;

	attr.srq = srq;
	MUST(to = ibv_create_qp_ex(rig.context, &attr));
	rig_connect(&rig, from, to->qp_num);
	rig_connect(&rig, to, from->qp_num);
	for (int i = 0; i < 9 * DEPTH + 3; i++) {
		post_recv(to, 1);
		post_send(from, 2, IBV_WR_SEND, IBV_SEND_SIGNALED);
		await_success(cq);
		await_success(cq);
	}
	printf("%s=%u %s_peer=%u\n", name, from->qp_num, name, to->qp_num);
	*receiver = to;
	return from;
}

/* Freed in this order, most of them merge with a free neighbour and stay whole in memory. */
static void leave_ghosts(void (*meanwhile)(void))
{
	struct ibv_cq *cqs[GHOSTS];
	struct ibv_qp *qps[GHOSTS];
	struct ibv_mr *mrs[GHOSTS];

	for (int i = 0; i < GHOSTS; i++) {
		cqs[i] = rig_cq(&rig, DEPTH, -1);
		qps[i] = rig_qp(&rig, IBV_QPT_RC, cqs[i], DEPTH, 0);
		MUST(mrs[i] = ibv_reg_mr(rig.pd, rig.buffer, 666, 0));
	}
	if (meanwhile)
		meanwhile();
	for (int i = 0; i < GHOSTS; i++)
		MUST(!ibv_destroy_qp(qps[i]) && !ibv_destroy_cq(cqs[i]) && !ibv_dereg_mr(mrs[i]));
}

static void take_memory(size_t bytes)
{
	for (size_t taken = 0; taken < bytes / 2; taken += 4000)
		MUST(ballast = memset(malloc(4000), 1, 4000));
	MUST(ballast = memset(malloc(bytes / 2 + 1), 1, bytes / 2));
}

static void be_stuck(long idle_qps)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = DEPTH, .max_sge = 1 } };
	struct ibv_srq *srq = ibv_create_srq(rig.pd, &attr);
	struct ibv_qp *from, *to;

	/* One message arrives and is not polled, and three find no receive. */
	from = used_pair("waiting", NULL, &to);
	post_recv(from, 0xb1);
	post_recv(from, 0xb2);
	post_recv(to, 0xb3);
	for (int id = 0xa1; id <= 0xa4; id++)
		post_send(from, id, IBV_WR_SEND, id == 0xa3 ? 0 : IBV_SEND_SIGNALED);

	from = used_pair("failed", NULL, &to);
	post_send(from, 0xe1, IBV_WR_RDMA_WRITE, IBV_SEND_SIGNALED);

	MUST(srq);
	from = used_pair("sharing", srq, &to);
	for (int id = 0xc1; id <= 0xc3; id++)
		post_recv(to, id);
	post_send(from, 0xd1, IBV_WR_SEND, IBV_SEND_SIGNALED);

	while (idle_qps--)
		rig_qp(&rig, IBV_QPT_RC, from->send_cq, 1, 0);
	leave_ghosts(NULL);
	announce();
	while (!stopping)
		usleep(20000);
}

static void *be_stuck_in_thread(void *argument)
{
	rig_open(&rig, NULL);
	be_stuck(0);
	return NULL;
}

static void await_signal(void)
{
	announce();
	while (!prompted)
		usleep(20000);
}

static void be_passing(void)
{
	leave_ghosts(await_signal);
	puts("gone");
	fflush(stdout);
	while (!stopping)
		usleep(20000);
}

static void be_busy(void)
{
	struct pair pair, passing;

	pair_open(&pair, &rig, &(struct pair_style){ .size = 64 });
	announce();
	while (!stopping) {
		pair_open(&passing, &rig, &pair.style);
		for (int i = 0; i < 500 && !stopping; i++)
			pair_message(i % 10 ? &pair : &passing);
		pair_close(&passing);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	MUST(argc > 1);
	/* A look must leave it untouched. */
	ballast = mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGTERM, take_signal);
	signal(SIGUSR1, take_signal);
	/* Under Yama, a sibling may not otherwise read us. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	/* First, so that the verbs objects come after it in the heap. */
	take_memory(argc > 3 ? strtoul(argv[3], NULL, 0) << 20 : 0);
	if (!strcmp(argv[1], "thread")) {
		MUST(!pthread_create(&thread, NULL, be_stuck_in_thread, NULL));
		_exit(pthread_join(thread, NULL));
	}
	rig_open(&rig, NULL);
	if (!strcmp(argv[1], "busy"))
		be_busy();
	else if (!strcmp(argv[1], "passing"))
		be_passing();
	else
		be_stuck(argc > 2 ? strtol(argv[2], NULL, 0) : 0);
	_exit(0);
}
