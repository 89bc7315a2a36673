// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/shm/rig.h"

#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/clock.h"

#define PATIENCE_MS 60000

void rig_abort(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s (errno: %s)\n", file, line, what, strerror(errno));
	abort();
}

struct ibv_context *open_device(void)
{
	const char *name = getenv("DEVICE") ?: "shm0";
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context;
	int i = 0;

	must(list);
	while (list[i] && strcmp(ibv_get_device_name(list[i]), name) != 0)
		i++;
	must(list[i]);
	context = ibv_open_device(list[i]);
	ibv_free_device_list(list);
	return context;
}

struct host host_open(size_t size)
{
	struct host host = { .context = open_device() };
	int gid_index = atoi(getenv("GID_INDEX") ?: "0");
	struct ibv_port_attr port;

	must(host.context && !ibv_query_port(host.context, 1, &port));
	host.address = (struct ibv_ah_attr){
		.dlid = port.lid,
		.port_num = 1,
		.is_global = 1,
		.grh = { .sgid_index = gid_index, .hop_limit = 1 },
	};
	must(!ibv_query_gid(host.context, 1, gid_index, &host.address.grh.dgid));
	host.pd = ibv_alloc_pd(host.context);
	host.memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	must(host.pd && host.memory != MAP_FAILED);
	host.mr = ibv_reg_mr(host.pd, host.memory, size, ACCESS_ALL);
	must(host.mr);
	return host;
}

void host_close(struct host *host)
{
	size_t size = host->mr->length;

	must(!ibv_dereg_mr(host->mr) && !ibv_dealloc_pd(host->pd));
	must(!ibv_close_device(host->context));
	munmap(host->memory, size);
}

static bool has_thread(const char *name)
{
	bool found = false;
	glob_t files;

	must(!glob("/proc/self/task/*/comm", 0, NULL, &files));
	for (size_t i = 0; !found && i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "r");
		char text[16];

		if (!file)
			continue;
		found = fscanf(file, "%15s", text) == 1 && !strcmp(text, name);
		fclose(file);
	}
	globfree(&files);
	return found;
}

void await_device_thread(void)
{
	for (int ms = 0; !has_thread("shm0"); ms++) {
		must(ms < PATIENCE_MS);
		usleep(1000);
	}
}

struct ibv_qp_init_attr_ex qp_plan(const struct host *host, enum ibv_qp_type type,
				   struct ibv_cq *cq, uint32_t depth)
{
	must(cq);
	return (struct ibv_qp_init_attr_ex){
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { depth, depth, 4, 4, 64 },
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = host->pd,
	};
}

struct ibv_qp *qp_new(const struct host *host, enum ibv_qp_type type, uint32_t depth)
{
	struct ibv_cq *cq = ibv_create_cq(host->context, 2 * depth, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex plan = qp_plan(host, type, cq, depth);
	struct ibv_qp *qp = ibv_create_qp_ex(host->context, &plan);

	must(qp);
	return qp;
}

void qp_free(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp->send_cq;

	must(!ibv_destroy_qp(qp) && !ibv_destroy_cq(cq));
}

struct card qp_card(const struct host *host, const struct ibv_qp *qp)
{
	return (struct card){ host->address, (uintptr_t)host->memory, qp->qp_num, host->mr->rkey };
}

enum ibv_qp_state qp_state(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(!ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

int qp_set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	return ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE);
}

struct ibv_qp_attr qp_attrs(const struct card *peer)
{
	return (struct ibv_qp_attr){
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = ACCESS_ALL,
		.ah_attr = peer->address,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num,
		/* Near the end, so that every test goes round it. */
		.rq_psn = 0xfffffd,
		.sq_psn = 0xfffffd,
		.max_dest_rd_atomic = 4,
		.max_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = getenv("DEVICE") ? 20 : 8,
		.retry_cnt = 3,
		.rnr_retry = 7,
	};
}

/* From the tables in ibv_modify_qp(3). */
int qp_required(enum ibv_qp_type type, enum ibv_qp_state state)
{
	bool ud = type == IBV_QPT_UD, rc = type == IBV_QPT_RC;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR)
		return (ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
		       (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	return IBV_QP_SQ_PSN | (rc ? IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
						IBV_QP_TIMEOUT :
				     0);
}

void qp_raise_to(struct ibv_qp *qp, struct ibv_qp_attr attr, enum ibv_qp_state state)
{
	for (attr.qp_state = qp->state + 1; attr.qp_state <= state; attr.qp_state++)
		must(!ibv_modify_qp(qp, &attr,
				    IBV_QP_STATE | qp_required(qp->qp_type, attr.qp_state)));
}

void qp_connect(struct ibv_qp *qp, struct card peer)
{
	qp_raise_to(qp, qp_attrs(&peer), IBV_QPS_RTS);
}

struct request request(const struct host *host, enum ibv_wr_opcode opcode, size_t local,
		       uint32_t length, const struct card *peer, size_t remote)
{
	struct request r = {
		.wr = { .wr_id = local, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED },
		.sge = { (uintptr_t)host->memory + local, length, host->mr->lkey },
	};

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		r.wr.wr.atomic.remote_addr = peer->memory + remote;
		r.wr.wr.atomic.rkey = peer->rkey;
		r.wr.wr.atomic.compare_add = 1;
	} else if (peer) {
		r.wr.wr.rdma.remote_addr = peer->memory + remote;
		r.wr.wr.rdma.rkey = peer->rkey;
	}
	return r;
}

int post(struct ibv_qp *qp, struct request r)
{
	struct ibv_send_wr *bad = NULL;
	int ret;

	r.wr.sg_list = &r.sge;
	r.wr.num_sge = 1;
	ret = ibv_post_send(qp, &r.wr, &bad);
	must(bad == (ret ? &r.wr : NULL));
	return ret;
}

int post_receive(struct ibv_qp *qp, const struct host *host, size_t offset, uint32_t length)
{
	struct ibv_sge sge = { (uintptr_t)host->memory + offset, length, host->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = offset, .sg_list = &sge, .num_sge = 1 }, *bad = NULL;
	int ret = qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad);

	must(bad == (ret ? &wr : NULL));
	return ret;
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	const unsigned int spins = 2000;
	uint64_t deadline = 0;
	struct ibv_wc wc;
	int count;

	for (unsigned int polls = 0; !(count = ibv_poll_cq(cq, 1, &wc)); polls++) {
		if (polls < spins)
			continue;
		deadline = deadline ?: clock_now_ns() + PATIENCE_MS * NS_PER_MS;
		must(clock_now_ns() < deadline);
		usleep(50);
	}
	must(count == 1);
	return wc;
}

bool readable(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1,
		    milliseconds < 0 ? PATIENCE_MS : milliseconds) == 1;
}

struct ibv_async_event next_event(struct ibv_context *context)
{
	struct ibv_async_event event;

	must(readable(context->async_fd, -1) && !ibv_get_async_event(context, &event));
	ibv_ack_async_event(&event);
	return event;
}

void tell(int fd, const void *data, size_t size)
{
	must(send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size);
}

void hear(int fd, void *data, size_t size)
{
	must(recv(fd, data, size, MSG_WAITALL) == (ssize_t)size);
}

/* SplitMix64 */
uint64_t random_next(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

void random_fill(uint8_t *memory, size_t size, uint64_t seed)
{
	for (size_t at = 0; at < size; at += sizeof(seed)) {
		uint64_t word = random_next(&seed);

		memcpy(memory + at, &word, size - at < sizeof(word) ? size - at : sizeof(word));
	}
}
