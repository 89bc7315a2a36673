// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "rig.h"

const char *device;
int gid_index, rank, patience_s;
bool fixed;

static char last_words[96];

void nap(int ms)
{
	poll(NULL, 0, ms);
}

static void give_up(int sig)
{
	(void)sig;
	(void)!write(1, last_words, strlen(last_words));
	raise(SIGKILL);
}

void watch(const char *what)
{
	snprintf(last_words, sizeof(last_words), "rank %d: hangs in %s\n", rank, what);
	signal(SIGALRM, give_up);
	alarm(rank ? patience_s + patience_s / 2 : patience_s);
}

bool trade(struct end *e, void *data, ssize_t size)
{
	return send(e->sock, data, size, MSG_NOSIGNAL) == size &&
	       recv(e->sock, data, size, MSG_WAITALL) == size;
}

void meet(struct end *e)
{
	trade(e, &(char){ 0 }, 1);
}

char *map_filled(void *at, size_t size, int fill)
{
	char *p = mmap(at, size, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED_NOREPLACE : 0), -1, 0);

	must(p != MAP_FAILED);
	return memset(p, fill, size);
}

/* Requests */

struct ibv_sge piece(struct end *e, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)e->buf + offset, length, e->mr->lkey };
}

void post_receives(struct end *e, int count)
{
	for (int i = 0; i < count; i++) {
		struct ibv_sge sge = piece(e, i * MSG, MSG);
		struct ibv_recv_wr wr = { ++e->next_id, NULL, &sge, 1 }, *bad;

		must(!(e->srq ? ibv_post_srq_recv(e->srq, &wr, &bad) :
				ibv_post_recv(e->qp, &wr, &bad)));
	}
}

void post(struct end *e, enum ibv_wr_opcode opcode, struct ibv_sge sge)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = ++e->next_id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { e->peer.addr, e->peer.rkey },
	};

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = e->peer.rkey;
	}
	errno = ibv_post_send(e->qp, &wr, &bad);
	if (errno) {
		say("ibv_post_send: %m");
		exit(1);
	}
}

bool reap(struct ibv_cq *cq, int count)
{
	struct ibv_wc wc = { 0 };

	watch("its polling loop");
	while (count && !wc.status) {
		if (ibv_poll_cq(cq, 1, &wc) == 1)
			count--;
		else
			nap(1);
	}
	alarm(0);
	if (wc.status)
		say("status %d, %s", wc.status, ibv_wc_status_str(wc.status));
	return !wc.status;
}

bool transfer(struct end *e, enum ibv_wr_opcode opcode, uint32_t length)
{
	post(e, opcode, piece(e, 0, length));
	return reap(e->send_cq, 1);
}

struct ibv_cq *sleep_on_channel(struct end *e)
{
	struct ibv_cq *cq;
	void *context;

	watch("ibv_get_cq_event");
	must(!ibv_get_cq_event(e->channel, &cq, &context));
	alarm(0);
	return cq;
}

void read_async_events(struct end *e)
{
	struct pollfd fd = { e->ctx->async_fd, POLLIN, 0 };
	struct ibv_async_event event;

	while (poll(&fd, 1, 200) > 0 && !ibv_get_async_event(e->ctx, &event)) {
		say("event: %s", ibv_event_type_str(event.event_type));
		ibv_ack_async_event(&event);
	}
}

/* Setting up and tearing down */

struct ibv_qp_init_attr make_objects(struct end *e)
{
	struct ibv_srq_init_attr srq = { .attr = { DEPTH, 1, 0 } };

	must(e->pd = ibv_alloc_pd(e->ctx));
	must(e->channel = ibv_create_comp_channel(e->ctx));
	must(e->send_cq = ibv_create_cq(e->ctx, 2 * DEPTH, NULL, e->channel, 0));
	must(e->recv_cq = ibv_create_cq(e->ctx, 2 * DEPTH, NULL, e->channel, 0));
	must(!e->shared_receives || (e->srq = ibv_create_srq(e->pd, &srq)));
	e->buf = map_filled(NULL, e->size, 'a');
	must(e->mr = ibv_reg_mr(e->pd, e->buf, e->size, ACCESS));
	return (struct ibv_qp_init_attr){
		.send_cq = e->send_cq,
		.recv_cq = e->recv_cq,
		.srq = e->srq,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.qp_type = e->type,
	};
}

bool connect_qp(struct end *e)
{
	struct ibv_qp_attr a = { .qp_state = IBV_QPS_RESET };
	bool rc = e->type == IBV_QPT_RC;
	int err;

	must(e->qp->state == IBV_QPS_RESET || !ibv_modify_qp(e->qp, &a, IBV_QP_STATE));
	a = (struct ibv_qp_attr){
		.qp_state = IBV_QPS_INIT, .port_num = 1,
		.qp_access_flags = rc ? ACCESS : IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = IBV_MTU_4096, .dest_qp_num = e->peer.qpn,
		.max_dest_rd_atomic = 4, .max_rd_atomic = 4, .min_rnr_timer = 18,
		.timeout = e->timeout, .retry_cnt = e->retries, .rnr_retry = e->rnr_retries,
		.ah_attr = {
			.is_global = 1, .port_num = 1, .dlid = e->peer.lid,
			.grh = { .dgid = e->peer.gid, .sgid_index = gid_index, .hop_limit = 1 },
		},
	};
	must(!ibv_modify_qp(e->qp, &a,
			    IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	a.qp_state = IBV_QPS_RTR;
	err = ibv_modify_qp(e->qp, &a,
			    IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				    IBV_QP_RQ_PSN |
				    (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0));
	if (err)
		say("ibv_modify_qp to RTR: %s", strerror(err));
	a.qp_state = IBV_QPS_RTS;
	must(err ||
	     !ibv_modify_qp(e->qp, &a,
			    IBV_QP_STATE | IBV_QP_SQ_PSN |
				    (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
						     IBV_QP_MAX_QP_RD_ATOMIC :
					  0)));
	meet(e);
	return !err;
}

void start(struct end *e, int receives)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_qp_init_attr init;
	struct ibv_port_attr port;

	for (int i = 0; list && list[i]; i++)
		if (!strcmp(ibv_get_device_name(list[i]), device))
			e->ctx = ibv_open_device(list[i]);
	must(e->ctx);
	ibv_free_device_list(list);
	init = make_objects(e);
	must(e->qp = ibv_create_qp(e->pd, &init));
	must(!ibv_query_port(e->ctx, 1, &port));
	e->peer = (struct card){ .addr = (uintptr_t)e->buf,
				 .rkey = e->mr->rkey,
				 .qpn = e->qp->qp_num,
				 .lid = port.lid };
	must(!ibv_query_gid(e->ctx, 1, gid_index, &e->peer.gid));
	must(trade(e, &e->peer, sizeof(e->peer)));
	must(connect_qp(e));
	post_receives(e, e->client ? 0 : receives);
	meet(e);
}

void finish(struct end *e)
{
	int err;

	meet(e);
	must(!ibv_destroy_qp(e->qp));
	must(!e->srq || !ibv_destroy_srq(e->srq));
	watch("ibv_destroy_cq");
	must(!ibv_destroy_cq(e->send_cq) && !ibv_destroy_cq(e->recv_cq));
	alarm(0);
	must(!ibv_destroy_comp_channel(e->channel) && !ibv_dereg_mr(e->mr));
	err = ibv_dealloc_pd(e->pd);
	if (err)
		say("ibv_dealloc_pd: %s", strerror(err));
	ibv_close_device(e->ctx);
}
