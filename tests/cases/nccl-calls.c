// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * nccl-calls - the verbs calls of a healthy pair of NCCL ranks, in one process
 *
 *	nccl-calls probe	a rank that uses no adapter makes only the dma-buf probes
 *	nccl-calls traffic	and then a FIFO of credits, receives with no SGE, writes with
 *				immediate data, and loopback QPs for flushing, one of them idle
 */
#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define ROUNDS 2000
#define SLOTS 256
#define BUFFER_SIZE (1 << 20)
#define FIFO_AT 4096
#define SOURCE_AT 65536
#define TARGET_AT (1 << 19)

#define must(x) ((x) ? (void)0 : error(1, errno, "line %d: %s", __LINE__, #x))

static struct ibv_context *context;
static struct ibv_port_attr port;
static struct ibv_pd *pd;
static struct ibv_mr *mr;

static struct ibv_qp *make_qp(struct ibv_cq *cq, uint32_t sends, uint32_t recvs, int access)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = IBV_QPT_RC,
		.cap = { sends, recvs, 1, 1, 0 },
	};
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = access };
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	must(qp &&
	     !ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	return qp;
}

static void connect_to(struct ibv_qp *qp, const struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = port.active_mtu,
		.dest_qp_num = peer->qp_num,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 12,
		.ah_attr = { .dlid = port.lid, .port_num = 1 },
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.max_rd_atomic = 1,
	};

	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	must(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC));
}

static void await(struct ibv_cq *cq, int count)
{
	struct ibv_wc wc;

	while (count) {
		int got = ibv_poll_cq(cq, 1, &wc);

		must(!got || (got == 1 && !wc.status));
		count -= got;
	}
}

static void post(struct ibv_qp *qp, int slot, enum ibv_wr_opcode opcode, unsigned int flags,
		 uint32_t length, size_t remote)
{
	struct ibv_sge sge = { (uintptr_t)mr->addr + SOURCE_AT, length, mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = slot,
		.sg_list = &sge,
		.num_sge = !!length,
		.opcode = opcode,
		.send_flags = flags,
		.wr.rdma = { length ? (uintptr_t)mr->addr + remote : 0, length ? mr->rkey : 0 },
	};

	must(!ibv_post_send(qp, &wr, &bad));
}

static void run_round(struct ibv_qp *sender, struct ibv_qp *receiver, struct ibv_qp *flush,
		      int round)
{
	int slot = round % SLOTS;
	struct ibv_recv_wr *bad;

	must(!ibv_post_recv(receiver, &(struct ibv_recv_wr){ .wr_id = slot }, &bad));
	post(receiver, 0, IBV_WR_RDMA_WRITE, slot ? 0 : IBV_SEND_SIGNALED, 64, FIFO_AT + 64 * slot);
	if (round % 3)
		post(sender, slot, IBV_WR_RDMA_WRITE, 0, 32768, TARGET_AT);
	post(sender, slot, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_SEND_SIGNALED, round % 3 ? 0 : 1024,
	     TARGET_AT);
	await(sender->send_cq, 1);
	await(receiver->recv_cq, 1 + !slot);
	post(flush, SLOTS + slot, IBV_WR_RDMA_READ, IBV_SEND_SIGNALED, 1, TARGET_AT);
	await(flush->send_cq, 1);
}

static void run_traffic(void)
{
	const int reads = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ;
	struct ibv_cq *send_cq = ibv_create_cq(context, 2 * SLOTS, NULL, NULL, 0);
	struct ibv_cq *recv_cq = ibv_create_cq(context, 3 * SLOTS, NULL, NULL, 0);
	void *buffer = aligned_alloc(4096, BUFFER_SIZE);
	struct ibv_qp *sender, *receiver, *flush, *idle;

	mr = ibv_reg_mr_iova2(pd, buffer, BUFFER_SIZE, (uintptr_t)buffer,
			      reads | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_RELAXED_ORDERING);
	must(mr && send_cq && recv_cq);
	sender = make_qp(send_cq, 2 * SLOTS, 0, IBV_ACCESS_REMOTE_WRITE);
	receiver = make_qp(recv_cq, SLOTS, SLOTS, IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ);
	flush = make_qp(recv_cq, SLOTS, 0, reads);
	idle = make_qp(recv_cq, SLOTS, 0, reads);
	connect_to(receiver, sender);
	connect_to(flush, flush);
	connect_to(idle, idle);
	connect_to(sender, receiver);
	for (int round = 0; round < ROUNDS; round++)
		run_round(sender, receiver, flush, round);
	/* The rank computes, with unsignalled writes still in its queue. */
	usleep(1200000);
	must(!ibv_destroy_qp(sender) && !ibv_destroy_qp(receiver) && !ibv_destroy_qp(flush) &&
	     !ibv_destroy_qp(idle));
}

int main(int argc, char **argv)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	must(argc == 2 && list && *list);
	context = ibv_open_device(*list);
	must(context && !ibv_query_port(context, 1, &port));
	pd = ibv_alloc_pd(context);
	/* NCCL's probe, and UCX's. */
	must(pd && !ibv_reg_dmabuf_mr(pd, 0, 0, 0, -1, 0));
	must(!ibv_reg_dmabuf_mr(pd, 0, getpagesize(), 0, -1, IBV_ACCESS_LOCAL_WRITE));
	if (!strcmp(argv[1], "traffic"))
		run_traffic();
	return 0;
}
