// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * slow MODE DEVICE [COUNT]: RDMA writes between two RC QPs of one process.
 * Each mode is slow in one way, or leaks. With FIXED=1 it follows the report's advice.
 */
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE)
#define BUFFER_SIZE 65536
#define DEPTH 32
#define PAUSE_US 10000

#define MUST(condition)                     \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			exit(1);            \
		}                           \
	} while (0)

/* The report must name these, so each keeps a frame. */
#define NAMED __attribute__((noinline))

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *sender;
static struct ibv_mr *source, *target;
static bool fixed;

static NAMED struct ibv_qp *make_qp(void)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq, .recv_cq = cq, .cap = { 64, 64, 1, 1 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	MUST(qp);
	return qp;
}

static void connect_qp(struct ibv_qp *qp, uint32_t peer)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = 1,
				    .qp_access_flags = ACCESS,
				    .path_mtu = IBV_MTU_4096,
				    .dest_qp_num = peer,
				    .max_dest_rd_atomic = 1,
				    .min_rnr_timer = 12,
				    .timeout = 16,
				    .retry_cnt = 7,
				    .rnr_retry = 7,
				    .max_rd_atomic = 1 };
	struct ibv_port_attr port;
	bool roce;

	MUST(!ibv_query_port(context, 1, &port));
	roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	attr.ah_attr = (struct ibv_ah_attr){ .grh = { .sgid_index = roce, .hop_limit = 1 },
					     .dlid = port.lid,
					     .is_global = roce,
					     .port_num = 1 };
	MUST(!ibv_query_gid(context, 1, roce, &attr.ah_attr.grh.dgid));
	MUST(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	MUST(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				    IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	MUST(!ibv_modify_qp(qp, &attr,
			    IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				    IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

/* Makes `sender`, and returns its peer. */
static struct ibv_qp *connect_pair(void)
{
	struct ibv_qp *receiver = make_qp();

	sender = make_qp();
	connect_qp(sender, receiver->qp_num);
	connect_qp(receiver, sender->qp_num);
	return receiver;
}

static NAMED struct ibv_mr *register_buffer(void *buffer, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, buffer, size, ACCESS);

	MUST(mr);
	return mr;
}

static void post_write(const struct ibv_mr *from, uint32_t size)
{
	struct ibv_sge sge = { (uintptr_t)from->addr, size, from->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge,
					.num_sge = 1,
					.opcode = IBV_WR_RDMA_WRITE,
					.send_flags = IBV_SEND_SIGNALED,
					.wr.rdma = { (uintptr_t)target->addr, target->rkey } };

	MUST(!ibv_post_send(sender, &wr, &bad));
}

/* `before_poll` may be NULL. */
static void write_many(const struct ibv_mr *from, int count, uint32_t size, int depth,
		       void (*before_poll)(void))
{
	for (int posted = 0, done = 0, polled; done < count; done += polled) {
		struct ibv_wc wc[DEPTH];

		for (; posted < count && posted - done < depth; posted++)
			post_write(from, size);
		if (before_poll)
			before_poll();
		polled = ibv_poll_cq(cq, DEPTH, wc);
		MUST(polled >= 0);
		for (int i = 0; i < polled; i++)
			MUST(wc[i].status == IBV_WC_SUCCESS);
	}
}

static void good(int count)
{
	write_many(source, count, BUFFER_SIZE, DEPTH, NULL);
}

static void regeach(int count)
{
	for (int i = 0; i < count; i++) {
		struct ibv_mr *mr = fixed ? source : register_buffer(source->addr, BUFFER_SIZE);

		/* A small write, so that the copy does not outweigh the registration. */
		write_many(mr, 1, 1024, 1, NULL);
		MUST(fixed || !ibv_dereg_mr(mr));
	}
}

static void qd1(int count)
{
	write_many(source, count, 4096, fixed ? DEPTH : 1, NULL);
}

static void tiny(int count)
{
	if (fixed)
		write_many(source, count, 50 * 16, DEPTH, NULL);
	else
		write_many(source, 50 * count, 16, DEPTH, NULL);
}

static void pause_asleep(void)
{
	usleep(PAUSE_US);
}

static void sleepy(int count)
{
	write_many(source, count, BUFFER_SIZE, DEPTH, fixed ? NULL : pause_asleep);
}

static long thread_cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void compute(void)
{
	for (long begin = thread_cpu_us(); thread_cpu_us() - begin < PAUSE_US;)
		;
}

/* It polls as rarely as `sleepy`, and loses nothing by that. */
static void busy(int count)
{
	write_many(source, count, BUFFER_SIZE, DEPTH, compute);
}

static void reconnect(int count)
{
	for (int i = 0; i < count; i++) {
		struct ibv_qp *receiver = fixed ? NULL : connect_pair();

		write_many(source, 1, 1024, 1, NULL);
		MUST(fixed || (!ibv_destroy_qp(sender) && !ibv_destroy_qp(receiver)));
	}
}

static NAMED void handle_request_ok(void)
{
	MUST(!ibv_dereg_mr(ibv_reg_mr(pd, source->addr, 4096, ACCESS)));
}

static NAMED void handle_request_leaky(void)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, source->addr, 4096, ACCESS);

	MUST(mr && (!fixed || !ibv_dereg_mr(mr)));
}

static NAMED void reconnect_leaky(void)
{
	struct ibv_qp *qp = make_qp();

	MUST(!fixed || !ibv_destroy_qp(qp));
}

static void leak(int count)
{
	for (int done = 1; done <= count; done++) {
		write_many(source, 1, BUFFER_SIZE, 1, NULL);
		handle_request_ok();
		if (done % 4 == 0)
			handle_request_leaky();
		if (done % 20 == 0)
			reconnect_leaky();
		usleep(PAUSE_US);
	}
}

static void open_device(const char *name)
{
	struct ibv_device **device = ibv_get_device_list(NULL), **all = device;

	while (device && *device && strcmp(ibv_get_device_name(*device), name) != 0)
		device++;
	MUST(device && *device && (context = ibv_open_device(*device)));
	ibv_free_device_list(all);
	MUST(pd = ibv_alloc_pd(context));
	MUST(cq = ibv_create_cq(context, 256, NULL, NULL, 0));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(int count);
	} modes[] = { { "good", good }, { "regeach", regeach },	    { "qd1", qd1 },
		      { "tiny", tiny }, { "sleepy", sleepy },	    { "busy", busy },
		      { "leak", leak }, { "reconnect", reconnect }, {} };
	static char buffers[2][BUFFER_SIZE];
	const char *fix = getenv("FIXED");
	int mode = 0;

	while (argc > 2 && modes[mode].name && strcmp(modes[mode].name, argv[1]) != 0)
		mode++;
	if (argc < 3 || !modes[mode].name) {
		fputs("Usage: slow good|regeach|qd1|tiny|sleepy|busy|leak|reconnect DEVICE [COUNT]\n",
		      stderr);
		return 2;
	}
	fixed = fix && !strcmp(fix, "1");
	open_device(argv[2]);
	connect_pair();
	source = register_buffer(buffers[0], BUFFER_SIZE);
	target = register_buffer(buffers[1], BUFFER_SIZE);
	modes[mode].run(argc > 3 ? atoi(argv[3]) : 2000);
	return 0;
}
