// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Where each of libvma's twelve RDTSC timers goes, as stages that are chosen at run time.
 *
 *	cc libvma-stages.c -o libvma-stages $(pkg-config --cflags --libs ibvtrace-stage libibverbs)
 *	ibvtrace profile --shm --stages 'rx-*,tx-*,receivefrom-*' -- ./libvma-stages
 *
 * This is a toy socket that sends datagrams to itself through one UD queue pair. Each function
 * stands for the one of libvma's that its comment names. There, RDTSC_TAKE_START becomes
 * ibvtrace_stage_start(), RDTSC_TAKE_END becomes ibvtrace_stage_stop(), and the #ifdefs go. A stage
 * that begins and ends in one function is better off with a token, which each thread has to itself.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ibvtrace/stage.h>
#include <infiniband/verbs.h>

#define STAGE(variable, name) static struct ibvtrace_stage variable = IBVTRACE_STAGE_INIT(name)

STAGE(cqe_to_recvfrom, "rx-cqe-recvfrom");
STAGE(idle_poll, "rx-verbs-idle-poll");
STAGE(ready_poll, "rx-verbs-ready-poll");
STAGE(lwip, "rx-lwip");
STAGE(dispatch_packet, "rx-dispatch-packet");
STAGE(buffer_to_recvfrom, "rx-after-process-buffer-to-receivefrom");
STAGE(between_idle_polls, "rx-vma-tcp-idle-poll");
STAGE(ready_poll_to_lwip, "rx-ready-poll-to-lwip");
STAGE(lwip_to_recvfrom, "rx-lwip-to-receivefrom");
STAGE(sendto_to_posted, "tx-sendto-to-after-post-send");
STAGE(post_send, "tx-verbs-post-send");
STAGE(recvfrom_to_sendto, "receivefrom-to-sendto");

#define MESSAGES 1000
#define MESSAGE_SIZE 64
#define QKEY 1

static struct {
	struct ibv_cq *rx_cq, *tx_cq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	struct {
		struct ibv_grh grh;
		char rx[MESSAGE_SIZE], tx[MESSAGE_SIZE];
	} wire;
	char queued[MESSAGE_SIZE];
	bool readable;
} sock;

static void check(bool good, const char *what)
{
	if (!good) {
		fprintf(stderr, "libvma-stages: cannot %s\n", what);
		exit(1);
	}
}

/* cq_mgr::poll(). Both kinds of poll begin; the outcome says which one ends. */
static bool poll_rx(void)
{
	struct ibv_wc wc;
	uint64_t idle, ready;
	int count;

	ibvtrace_stage_stop(&between_idle_polls);
	idle = ibvtrace_stage_begin(&idle_poll);
	ready = ibvtrace_stage_begin(&ready_poll);
	count = ibv_poll_cq(sock.rx_cq, 1, &wc);
	if (!count) {
		ibvtrace_stage_end(&idle_poll, idle);
		ibvtrace_stage_start(&between_idle_polls);
		/* The last empty poll is the last moment at which the CQE was not there. */
		ibvtrace_stage_start(&cqe_to_recvfrom);
		return false;
	}
	ibvtrace_stage_end(&ready_poll, ready);
	ibvtrace_stage_start(&ready_poll_to_lwip);
	check(count == 1 && wc.status == IBV_WC_SUCCESS, "receive");
	return true;
}

/* sockinfo_tcp::rx_input_cb(), around its call into lwIP. */
static void protocol_input(void)
{
	uint64_t begun;

	ibvtrace_stage_stop(&ready_poll_to_lwip);
	begun = ibvtrace_stage_begin(&lwip);
	memcpy(sock.queued, sock.wire.rx, MESSAGE_SIZE);
	sock.readable = true;
	ibvtrace_stage_end(&lwip, begun);
	ibvtrace_stage_start(&lwip_to_recvfrom);
}

/* rfs_uc::rx_dispatch_packet(), around its call to the socket. */
static void dispatch(void)
{
	uint64_t begun = ibvtrace_stage_begin(&dispatch_packet);

	protocol_input();
	ibvtrace_stage_end(&dispatch_packet, begun);
}

static void post_receive(void)
{
	struct ibv_sge sge = { (uintptr_t)&sock.wire, sizeof(sock.wire.grh) + MESSAGE_SIZE,
			       sock.mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	check(!ibv_post_recv(sock.qp, &wr, &bad), "post a receive");
}

/* cq_mgr::poll_and_process_element_rx(), once the buffer has been handed on. */
static void poll_and_process(void)
{
	if (!poll_rx())
		return;
	dispatch();
	ibvtrace_stage_start(&buffer_to_recvfrom);
	post_receive();
}

/* recvfrom() in sock-redirect.cpp, just before it returns. */
static void toy_recvfrom(char *message)
{
	while (!sock.readable)
		poll_and_process();
	memcpy(message, sock.queued, MESSAGE_SIZE);
	sock.readable = false;
	ibvtrace_stage_stop(&buffer_to_recvfrom);
	ibvtrace_stage_stop(&lwip_to_recvfrom);
	ibvtrace_stage_stop(&cqe_to_recvfrom);
	ibvtrace_stage_start(&recvfrom_to_sendto);
}

/* qp_mgr::send(). */
static void send_buffer(void)
{
	struct ibv_sge sge = { (uintptr_t)sock.wire.tx, MESSAGE_SIZE, sock.mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_SEND,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.ud = { sock.ah, sock.qp->qp_num, QKEY } };
	uint64_t begun = ibvtrace_stage_begin(&post_send);
	int ret = ibv_post_send(sock.qp, &wr, &bad);
	struct ibv_wc wc;

	ibvtrace_stage_end(&post_send, begun);
	ibvtrace_stage_stop(&sendto_to_posted);
	check(!ret, "post a send");
	while (!(ret = ibv_poll_cq(sock.tx_cq, 1, &wc)))
		;
	check(ret == 1 && wc.status == IBV_WC_SUCCESS, "send");
}

/* sendto() in sock-redirect.cpp, as it is entered. */
static void toy_sendto(const char *message)
{
	ibvtrace_stage_stop(&recvfrom_to_sendto);
	ibvtrace_stage_start(&sendto_to_posted);
	memcpy(sock.wire.tx, message, MESSAGE_SIZE);
	send_buffer();
}

static void start_qp(struct ibv_pd *pd)
{
	struct ibv_qp_init_attr init = { .send_cq = sock.tx_cq,
					 .recv_cq = sock.rx_cq,
					 .cap = { 1, 1, 1, 1 },
					 .qp_type = IBV_QPT_UD };
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1, .qkey = QKEY };

	check((sock.qp = ibv_create_qp(pd, &init)), "create a QP");
	check(!ibv_modify_qp(sock.qp, &attr,
			     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY),
	      "move the QP to INIT");
	attr.qp_state = IBV_QPS_RTR;
	check(!ibv_modify_qp(sock.qp, &attr, IBV_QP_STATE), "move the QP to RTR");
	attr.qp_state = IBV_QPS_RTS;
	check(!ibv_modify_qp(sock.qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN), "move the QP to RTS");
}

static void open_socket(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_ah_attr self = { .port_num = 1, .is_global = 1, .grh.hop_limit = 1 };
	struct ibv_context *context;
	struct ibv_port_attr port;
	struct ibv_pd *pd;

	check(devices && devices[0] && (context = ibv_open_device(devices[0])), "open a device");
	ibv_free_device_list(devices);
	check(!ibv_query_port(context, 1, &port) && !ibv_query_gid(context, 1, 0, &self.grh.dgid),
	      "query the port");
	self.dlid = port.lid;
	check((pd = ibv_alloc_pd(context)) && (sock.ah = ibv_create_ah(pd, &self)) &&
		      (sock.mr = ibv_reg_mr(pd, &sock.wire, sizeof(sock.wire),
					    IBV_ACCESS_LOCAL_WRITE)) &&
		      (sock.rx_cq = ibv_create_cq(context, 1, NULL, NULL, 0)) &&
		      (sock.tx_cq = ibv_create_cq(context, 1, NULL, NULL, 0)),
	      "set up the device");
	start_qp(pd);
	post_receive();
}

int main(void)
{
	char message[MESSAGE_SIZE] = "ping";

	open_socket();
	for (int i = 0; i < MESSAGES; i++) {
		/* Nothing is on its way yet, so these polls are idle. */
		poll_and_process();
		poll_and_process();
		toy_sendto(message);
		toy_recvfrom(message);
	}
	check(!strcmp(message, "ping"), "get the message back");
	return 0;
}
