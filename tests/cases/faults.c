// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * faults - commit exactly one verbs mistake between two processes
 *
 *	faults DEVICE GID_INDEX SCENARIO
 *	FAULT=SCENARIO faults DEVICE GID_INDEX -
 *	faults --list
 *
 * The parent is the client and the child the server. Each prints one line,
 * the server first, with whichever of these fields apply:
 *
 *	post=, modify=, reg=	a call that failed, followed by errno=
 *	bad=			position of bad_wr in the list that was posted
 *	to=			the state that modify= was asked for
 *	posted=, depth=, cqe=	WRs accepted; size of the SQ; size of the CQ
 *	pending=		signalled WRs that never completed
 *	ms=			how long the client waited
 *	ok=			number of successful completions
 *	wc=			status of every other completion, in order
 *	vendor=			last non-zero vendor_err
 *	async=			enum ibv_event_type of every event, in order
 *	state=			enum ibv_qp_state at the end
 *	setup=			the run is void: this step should have worked
 *
 * With FAULT_BLIND set, neither side reads asynchronous events or queries its
 * QP, as in most applications. Nothing handed to libibverbs depends on the
 * scenario's name. FAULT_STUCK is for a run in which completions will never
 * come, and shortens the wait for them. The exit status is 0 unless the
 * arguments are wrong.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

#define PORT 1
#define QKEY 0x1234
#define BUF_SIZE 16384
#define AUX_SIZE 4096
#define MSG_SIZE 256
#define SQ_DEPTH 16
#define RQ_DEPTH 32
#define MAX_LIST 256
#define WARM_UP 3 /* good sends before the mistake */
#define FOLLOWERS 3 /* good WRs queued behind the bad one */
#define DUE_MS 20000 /* for completions that are due */
#define STUCK_MS 1500 /* for those that should never come */
#define QUIET_MS 100 /* for completions that may not be */
#define DEADLINE_S 45
#define NOBODY 65534

#define ACCESS_ALL                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct region {
	uint64_t addr;
	uint32_t rkey;
};

/* What each side tells the other over the socket pair. */
struct card {
	union ibv_gid gid;
	uint32_t qpn;
	uint32_t psn;
	uint16_t lid;
	struct region buf;
	struct region aux;
};

/* A work request together with its only scatter/gather element. */
struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct side {
	bool client;
	pid_t child;
	const char *device;
	int gid_index;
	int wait_ms;

	/* Correct by default; a scenario spoils one before it connects. */
	enum ibv_qp_type type;
	enum ibv_mtu mtu;
	int aux_access;
	int cq_size;
	int receives;
	uint32_t recv_size;
	uint8_t rnr_retry;
	uint8_t rnr_timer;
	uint8_t rd_atomic;

	struct ibv_context *ctx;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_ah *ah;
	struct ibv_mr *buf;
	struct ibv_mr *aux;
	struct ibv_qp_cap cap;
	struct card self;
	struct card peer;

	uint64_t next_id;
	unsigned int ok;
	unsigned int failed;
	uint8_t status[MAX_LIST];
	uint32_t vendor_err;
};

/* The line of output; global so that the deadline can still print it. */
static char line[1024];
static volatile sig_atomic_t line_len;

static void __attribute__((format(printf, 1, 2))) say(const char *fmt, ...)
{
	int room = sizeof(line) - line_len;
	va_list ap;
	int n;

	va_start(ap, fmt);
	n = vsnprintf(line + line_len, room, fmt, ap);
	va_end(ap);
	line_len += n < room ? n : room - 1;
}

static void print_line(void)
{
	line[line_len] = '\n';
	if (write(STDOUT_FILENO, line, line_len + 1) < 0)
		_exit(0);
}

static void on_deadline(int sig)
{
	static const char text[] = " setup=deadline";

	(void)sig;
	if (line_len + sizeof(text) < sizeof(line)) {
		memcpy(line + line_len, text, sizeof(text));
		line_len += sizeof(text) - 1;
	}
	print_line();
	_exit(0);
}

static int peer_socket = -1;

/* Even in a void run, the server has gone by the time that the client has. */
static void must(bool worked, const char *step)
{
	if (worked)
		return;
	say(" setup=%s errno=%d", step, errno);
	close(peer_socket);
	wait(NULL);
	print_line();
	exit(0);
}

static long now_ms(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

static void sleep_ms(int ms)
{
	poll(NULL, 0, ms);
}

static void swap_with_peer(const void *out, void *in, ssize_t len)
{
	errno = 0;
	must(send(peer_socket, out, len, MSG_NOSIGNAL) == len &&
		     recv(peer_socket, in, len, MSG_WAITALL) == len,
	     "peer");
}

static void barrier(void)
{
	char token = 0;

	swap_with_peer(&token, &token, 1);
}

/* Completions */

/* Polls until count completions came, or none came for patience_ms. */
static void reap(struct side *s, int count, int patience_ms)
{
	long limit = now_ms() + patience_ms;
	struct ibv_wc wc;
	bool late = false;
	int n;

	while (count) {
		n = ibv_poll_cq(s->cq, 1, &wc);
		if (n < 0) {
			say(" poll=%d", n);
			return;
		}
		if (!n) {
			/* The last poll comes after the limit, however long we were off the CPU. */
			if (late)
				return;
			late = now_ms() > limit;
			sleep_ms(1);
			continue;
		}
		if (wc.status == IBV_WC_SUCCESS) {
			s->ok++;
		} else if (s->failed < ARRAY_SIZE(s->status)) {
			s->status[s->failed++] = wc.status;
			if (wc.vendor_err)
				s->vendor_err = wc.vendor_err;
		}
		limit = now_ms() + patience_ms;
		late = false;
		count--;
	}
}

/* Work requests */

static void post_receives(struct side *s, int count)
{
	struct ibv_sge sge = {
		.addr = (uintptr_t)s->buf->addr,
		.length = s->recv_size,
		.lkey = s->buf->lkey,
	};
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	while (count--) {
		wr.wr_id = ++s->next_id;
		must(!ibv_post_recv(s->qp, &wr, &bad), "post_recv");
	}
}

static void aim(struct request *r, struct region target)
{
	if (r->wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		r->wr.wr.atomic.remote_addr = target.addr;
		r->wr.wr.atomic.rkey = target.rkey;
		r->wr.wr.atomic.compare_add = 1;
	} else {
		r->wr.wr.rdma.remote_addr = target.addr;
		r->wr.wr.rdma.rkey = target.rkey;
	}
}

/* A correct, signalled request between the two main buffers. */
static struct request request(struct side *s, enum ibv_wr_opcode opcode, uint32_t length)
{
	struct request r = {
		.wr = {
			.opcode = opcode,
			.num_sge = 1,
			.send_flags = IBV_SEND_SIGNALED,
		},
		.sge = {
			.addr = (uintptr_t)s->buf->addr,
			.length = length,
			.lkey = s->buf->lkey,
		},
	};

	if (s->type == IBV_QPT_UD) {
		r.wr.wr.ud.ah = s->ah;
		r.wr.wr.ud.remote_qpn = s->peer.qpn;
		r.wr.wr.ud.remote_qkey = QKEY;
	} else if (opcode != IBV_WR_SEND) {
		aim(&r, s->peer.buf);
	}
	return r;
}

/* Posts the requests in one call and returns how many were accepted. */
static int post(struct side *s, struct request *list, int count)
{
	struct ibv_send_wr *bad = NULL;
	int i, ret;

	for (i = 0; i < count; i++) {
		list[i].wr.wr_id = ++s->next_id;
		list[i].wr.sg_list = &list[i].sge;
		list[i].wr.next = i + 1 < count ? &list[i + 1].wr : NULL;
	}
	errno = 0;
	ret = ibv_post_send(s->qp, &list[0].wr, &bad);
	if (!ret)
		return count;

	say(" post=%d errno=%d", ret, errno);
	for (i = 0; i < count; i++) {
		if (bad == &list[i].wr) {
			say(" bad=%d", i);
			return i;
		}
	}
	say(" bad=null");
	return 0;
}

static int post_copies(struct side *s, struct request r, int count)
{
	struct request list[MAX_LIST];
	int i;

	must(count > 0 && count <= MAX_LIST, "list");
	for (i = 0; i < count; i++)
		list[i] = r;
	return post(s, list, count);
}

static void transfer(struct side *s, struct request r)
{
	reap(s, post(s, &r, 1), s->wait_ms);
}

/* The client posts r with good sends behind it, and waits for them all. */
static void commit(struct side *s, struct request r)
{
	struct request list[1 + FOLLOWERS] = { r };
	unsigned int due = s->ok + s->failed;
	int i, posted;

	if (!s->client)
		return;
	for (i = 1; i <= FOLLOWERS; i++)
		list[i] = request(s, IBV_WR_SEND, MSG_SIZE / 2);
	posted = post(s, list, ARRAY_SIZE(list));
	reap(s, posted, s->rd_atomic ? s->wait_ms : STUCK_MS);
	due += posted;
	if (due > s->ok + s->failed)
		say(" pending=%u", due - s->ok - s->failed);
}

/* Connecting */

static struct ibv_mr *new_mr(struct ibv_pd *pd, size_t size, int access)
{
	void *memory = aligned_alloc(4096, size);

	must(memory, "alloc");
	memset(memory, 0, size);
	errno = 0;
	return ibv_reg_mr(pd, memory, size, access);
}

static void free_mr(struct ibv_mr *mr)
{
	void *memory = mr->addr;

	must(!ibv_dereg_mr(mr), "dereg_mr");
	free(memory);
}

static void open_device(struct side *s)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	int i;

	must(list, "get_device_list");
	errno = ENODEV;
	for (i = 0; list[i] && !s->ctx; i++)
		if (!strcmp(ibv_get_device_name(list[i]), s->device))
			s->ctx = ibv_open_device(list[i]);
	must(s->ctx, "open_device");
	ibv_free_device_list(list);
}

static bool modify(struct side *s, struct ibv_qp_attr *attr, int mask)
{
	int ret;

	errno = 0;
	ret = ibv_modify_qp(s->qp, attr, IBV_QP_STATE | mask);
	if (ret)
		say(" modify=%d errno=%d to=%d", ret, errno, attr->qp_state);
	return !ret;
}

/* Creates everything, leaves the QP in INIT and swaps cards. */
static void prepare(struct side *s)
{
	struct ibv_qp_init_attr init = {
		.qp_type = s->type,
		.cap = {
			.max_send_wr = SQ_DEPTH,
			.max_recv_wr = RQ_DEPTH,
			.max_send_sge = 1,
			.max_recv_sge = 1,
			.max_inline_data = 64,
		},
	};
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = PORT,
		.qkey = QKEY,
		.qp_access_flags = ACCESS_ALL,
	};
	int mask = s->type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	struct ibv_port_attr port;

	open_device(s);
	must(!ibv_query_port(s->ctx, PORT, &port), "query_port");
	must(!ibv_query_gid(s->ctx, PORT, s->gid_index, &s->self.gid), "query_gid");
	s->pd = ibv_alloc_pd(s->ctx);
	must(s->pd, "alloc_pd");
	s->buf = new_mr(s->pd, BUF_SIZE, ACCESS_ALL);
	must(s->buf, "reg_mr");
	s->aux = new_mr(s->pd, AUX_SIZE, s->aux_access);
	must(s->aux, "reg_mr");
	s->cq = ibv_create_cq(s->ctx, s->cq_size, NULL, NULL, 0);
	must(s->cq, "create_cq");
	init.send_cq = s->cq;
	init.recv_cq = s->cq;
	s->qp = ibv_create_qp(s->pd, &init);
	must(s->qp, "create_qp");
	s->cap = init.cap;
	must(modify(s, &attr, mask | IBV_QP_PKEY_INDEX | IBV_QP_PORT), "init");
	if (!s->client)
		post_receives(s, s->receives);

	s->self.lid = port.lid;
	s->self.qpn = s->qp->qp_num;
	s->self.psn = s->client ? 0x10000 : 0x20000;
	s->self.buf = (struct region){ (uintptr_t)s->buf->addr, s->buf->rkey };
	s->self.aux = (struct region){ (uintptr_t)s->aux->addr, s->aux->rkey };
	swap_with_peer(&s->self, &s->peer, sizeof(s->peer));
}

static bool to_rtr(struct side *s)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.path_mtu = s->mtu,
		.dest_qp_num = s->peer.qpn,
		.rq_psn = s->peer.psn,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = s->rnr_timer,
		.ah_attr = {
			.is_global = 1,
			.port_num = PORT,
			.dlid = s->peer.lid,
			.grh = {
				.dgid = s->peer.gid,
				.sgid_index = s->gid_index,
				.hop_limit = 1,
			},
		},
	};

	if (s->type == IBV_QPT_UD) {
		s->ah = ibv_create_ah(s->pd, &attr.ah_attr);
		must(s->ah, "create_ah");
		return modify(s, &attr, 0);
	}
	return modify(s, &attr,
		      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			      IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
}

static bool to_rts(struct side *s)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = s->self.psn,
		.timeout = 15, /* 134 ms */
		.retry_cnt = 3,
		.rnr_retry = s->rnr_retry,
		.max_rd_atomic = s->rd_atomic,
	};

	if (s->type == IBV_QPT_UD)
		return modify(s, &attr, IBV_QP_SQ_PSN);
	return modify(s, &attr,
		      IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			      IBV_QP_MAX_QP_RD_ATOMIC);
}

static bool connect_qp(struct side *s)
{
	bool ready = to_rtr(s) && to_rts(s);

	barrier();
	return ready;
}

/* Connects the pair and shows that it works. */
static void start(struct side *s)
{
	int i;

	prepare(s);
	must(connect_qp(s), "connect");
	for (i = 0; i < WARM_UP; i++) {
		if (s->client)
			transfer(s, request(s, IBV_WR_SEND, MSG_SIZE / 2));
		else
			reap(s, 1, s->wait_ms);
	}
	must(s->ok == WARM_UP, "warm_up");
	barrier();
}

/* Connects with whatever the scenario did to the cards, and sends. */
static void connect_and_send(struct side *s)
{
	if (connect_qp(s))
		commit(s, request(s, IBV_WR_SEND, MSG_SIZE));
}

/* Finishing */

static void report(struct side *s)
{
	struct pollfd fd = { .fd = s->ctx->async_fd, .events = POLLIN };
	struct ibv_qp_init_attr init;
	struct ibv_async_event event;
	struct ibv_qp_attr attr;
	unsigned int i;

	say(" ok=%u", s->ok);
	for (i = 0; i < s->failed; i++)
		say("%s%d", i ? "," : " wc=", s->status[i]);
	if (s->vendor_err)
		say(" vendor=%#x", s->vendor_err);
	if (getenv("FAULT_BLIND"))
		return;

	for (i = 0; i < MAX_LIST && poll(&fd, 1, 0) > 0; i++) {
		if (ibv_get_async_event(s->ctx, &event))
			break;
		say("%s%d", i ? "," : " async=", event.event_type);
		ibv_ack_async_event(&event);
	}
	if (!ibv_query_qp(s->qp, &attr, IBV_QP_STATE, &init))
		say(" state=%d", attr.qp_state);
}

static void tear_down(struct side *s)
{
	must(!ibv_destroy_qp(s->qp), "destroy_qp");
	must(!s->ah || !ibv_destroy_ah(s->ah), "destroy_ah");
	must(!ibv_destroy_cq(s->cq), "destroy_cq");
	if (s->aux)
		free_mr(s->aux);
	free_mr(s->buf);
	must(!ibv_dealloc_pd(s->pd), "dealloc_pd");
	must(!ibv_close_device(s->ctx), "close_device");
}

static void wait_for_server(struct side *s)
{
	if (s->child > 0)
		waitpid(s->child, NULL, 0);
	s->child = -1;
}

/* Scenarios. Both processes run the same function. */

static void healthy(struct side *s)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	const int sends = 16, period = 4;
	struct request r;
	int i;

	s->receives += sends;
	start(s);
	if (s->client) {
		transfer(s, request(s, IBV_WR_RDMA_WRITE, BUF_SIZE));
		transfer(s, request(s, IBV_WR_RDMA_READ, BUF_SIZE));
		transfer(s, request(s, IBV_WR_ATOMIC_FETCH_AND_ADD, 8));
		for (i = 1; i <= sends; i++) {
			r = request(s, IBV_WR_SEND, MSG_SIZE);
			if (i % period) {
				r.wr.send_flags = 0;
				post(s, &r, 1);
			} else {
				transfer(s, r);
			}
		}
	} else {
		reap(s, sends, s->wait_ms);
	}
	barrier();
	modify(s, &attr, 0);
}

/* The client uses the server's second MR correctly, once. */
static struct request touch_aux(struct side *s, enum ibv_wr_opcode opcode)
{
	struct request r = request(s, opcode, MSG_SIZE);

	aim(&r, s->peer.aux);
	if (s->client)
		transfer(s, r);
	barrier();
	return r;
}

static void rkey_stale(struct side *s)
{
	struct request r;

	start(s);
	r = touch_aux(s, IBV_WR_RDMA_WRITE);
	if (!s->client) {
		free_mr(s->aux);
		s->aux = NULL;
	}
	barrier();
	commit(s, r);
}

static void rkey_access(struct side *s)
{
	struct request r;

	if (!s->client)
		s->aux_access &= ~IBV_ACCESS_REMOTE_WRITE;
	start(s);
	r = touch_aux(s, IBV_WR_RDMA_READ);
	r.wr.opcode = IBV_WR_RDMA_WRITE;
	commit(s, r);
}

static void rkey_range(struct side *s)
{
	struct request r;

	start(s);
	r = touch_aux(s, IBV_WR_RDMA_WRITE);
	r.wr.wr.rdma.remote_addr += AUX_SIZE - MSG_SIZE + 8;
	commit(s, r);
}

static void atomic_access(struct side *s)
{
	struct request r;

	if (!s->client)
		s->aux_access &= ~IBV_ACCESS_REMOTE_ATOMIC;
	start(s);
	touch_aux(s, IBV_WR_RDMA_WRITE);
	r = request(s, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
	aim(&r, s->peer.aux);
	commit(s, r);
}

static void lkey_wrong_pd(struct side *s)
{
	struct request r;
	struct ibv_pd *pd;
	struct ibv_mr *mr;

	start(s);
	if (!s->client)
		return;
	pd = ibv_alloc_pd(s->ctx);
	must(pd, "alloc_pd");
	mr = new_mr(pd, AUX_SIZE, ACCESS_ALL);
	must(mr, "reg_mr");
	r = request(s, IBV_WR_SEND, MSG_SIZE);
	r.sge.addr = (uintptr_t)mr->addr;
	r.sge.lkey = mr->lkey;
	commit(s, r);
	free_mr(mr);
	must(!ibv_dealloc_pd(pd), "dealloc_pd");
}

static void lkey_range(struct side *s)
{
	struct request r;

	start(s);
	r = request(s, IBV_WR_SEND, MSG_SIZE);
	r.sge.addr += BUF_SIZE - MSG_SIZE + 8;
	commit(s, r);
}

static void recv_too_small(struct side *s)
{
	s->recv_size = MSG_SIZE;
	start(s);
	commit(s, request(s, IBV_WR_SEND, 2 * MSG_SIZE));
}

/* The payload alone would fit; behind the 40-byte GRH it does not. */
static void ud_recv_too_small(struct side *s)
{
	s->type = IBV_QPT_UD;
	s->recv_size = MSG_SIZE;
	start(s);
	commit(s, request(s, IBV_WR_SEND, MSG_SIZE));
}

static void rnr_exhausted(struct side *s)
{
	s->receives = WARM_UP;
	s->rnr_retry = 1;
	start(s);
	commit(s, request(s, IBV_WR_SEND, MSG_SIZE));
}

/* The receives are 50 ms late, which costs the sender a whole RNR timer. */
static void rnr_stall(struct side *s)
{
	const int count = 1 + FOLLOWERS;
	long begin;

	s->receives = WARM_UP;
	s->rnr_timer = 31; /* 491.52 ms */
	start(s);
	begin = now_ms();
	if (s->client)
		post_copies(s, request(s, IBV_WR_SEND, MSG_SIZE), count);
	barrier();
	if (!s->client) {
		sleep_ms(50);
		post_receives(s, count);
	}
	reap(s, count, s->wait_ms);
	if (s->client)
		say(" ms=%ld", now_ms() - begin);
}

/* The client starts after the PSN that it announced. */
static void psn_mismatch(struct side *s)
{
	prepare(s);
	if (s->client)
		s->self.psn += 1000;
	connect_and_send(s);
}

/* The client starts before it, so its packets look like duplicates. */
static void psn_behind(struct side *s)
{
	prepare(s);
	if (s->client)
		s->self.psn -= 1000;
	connect_and_send(s);
}

static void wrong_dest_qpn(struct side *s)
{
	prepare(s);
	if (s->client)
		s->peer.qpn ^= 0x8000;
	connect_and_send(s);
}

static void mtu_mismatch(struct side *s)
{
	if (s->client)
		s->mtu = IBV_MTU_4096;
	start(s);
	commit(s, request(s, IBV_WR_SEND, BUF_SIZE));
}

/* Linux 6.1's rxe checks the packet sizes of a write, but not of a send. */
static void mtu_mismatch_write(struct side *s)
{
	if (s->client)
		s->mtu = IBV_MTU_4096;
	start(s);
	commit(s, request(s, IBV_WR_RDMA_WRITE, BUF_SIZE));
}

static void peer_not_ready(struct side *s)
{
	prepare(s);
	if (s->client)
		connect_and_send(s);
	else
		barrier();
}

static void peer_gone(struct side *s)
{
	start(s);
	if (!s->client) {
		report(s);
		print_line();
		exit(0);
	}
	wait_for_server(s);
	commit(s, request(s, IBV_WR_SEND, MSG_SIZE));
}

static struct request unsignalled_write(struct side *s)
{
	struct request r = request(s, IBV_WR_RDMA_WRITE, MSG_SIZE);

	r.wr.send_flags = 0;
	return r;
}

/*
 * Never signals. rxe frees a slot without a completion, so the lists grow
 * until one alone is too long; hardware should refuse sooner.
 */
static void sq_full(struct side *s)
{
	int count = 1;

	start(s);
	while (s->client && count <= MAX_LIST &&
	       post_copies(s, unsignalled_write(s), count) == count) {
		sleep_ms(20);
		count *= 2;
	}
}

/* Never signals, and posts four queues' worth, one at a time. */
static void sq_unsignalled(struct side *s)
{
	unsigned int n = 0;

	start(s);
	if (!s->client)
		return;
	while (n < 4 * s->cap.max_send_wr && post_copies(s, unsignalled_write(s), 1)) {
		sleep_ms(1);
		n++;
	}
	say(" posted=%u depth=%u", n, s->cap.max_send_wr);
}

static void inline_too_big(struct side *s)
{
	struct request r;

	start(s);
	r = request(s, IBV_WR_SEND, s->cap.max_inline_data);
	r.wr.send_flags |= IBV_SEND_INLINE;
	if (s->client)
		transfer(s, r);
	r.sge.length++;
	commit(s, r);
}

/* Posts in RTR, then goes to RTS and sends once, as a retry would. */
static void post_before_rts(struct side *s)
{
	prepare(s);
	must(to_rtr(s), "rtr");
	barrier();
	commit(s, request(s, IBV_WR_SEND, MSG_SIZE));
	if (to_rts(s) && s->client)
		transfer(s, request(s, IBV_WR_SEND, MSG_SIZE));
}

static void cq_overrun(struct side *s)
{
	int count;

	if (s->client)
		s->cq_size = 4;
	start(s);
	if (!s->client)
		return;
	count = s->cq->cqe + FOLLOWERS;
	count = post_copies(s, request(s, IBV_WR_RDMA_WRITE, MSG_SIZE), count);
	say(" posted=%d cqe=%d", count, s->cq->cqe);
	/* Polling the CQ any sooner would prevent the overrun. This reads no event. */
	poll(&(struct pollfd){ .fd = s->ctx->async_fd, .events = POLLIN }, 1, s->wait_ms);
	sleep_ms(2 * QUIET_MS);
}

static void memlock(struct side *s)
{
	const struct rlimit limit = { 64 << 10, 64 << 10 };
	struct ibv_mr *mr;

	if (s->client)
		must(!setrlimit(RLIMIT_MEMLOCK, &limit), "setrlimit");
	/* Root has no limit. Both sides change, since shm0 joins only one user's processes. */
	must(geteuid() || !setuid(NOBODY), "setuid");
	start(s);
	if (!s->client)
		return;
	mr = new_mr(s->pd, 8 << 20, ACCESS_ALL);
	if (mr)
		free_mr(mr);
	else
		say(" reg=null errno=%d", errno);
}

static void rd_atomic(struct side *s)
{
	struct ibv_device_attr attr;

	prepare(s);
	must(!ibv_query_device(s->ctx, &attr), "query_device");
	must(attr.max_qp_init_rd_atom < UINT8_MAX, "no_limit");
	if (s->client)
		s->rd_atomic = attr.max_qp_init_rd_atom + 1;
	if (connect_qp(s))
		commit(s, request(s, IBV_WR_RDMA_READ, MSG_SIZE));
}

static void rd_atomic_zero(struct side *s)
{
	if (s->client)
		s->rd_atomic = 0;
	start(s);
	commit(s, request(s, IBV_WR_RDMA_READ, MSG_SIZE));
}

/*
 * Runs only inside 192.0.2.0/24, so that no real host is ever addressed; or on shm0, which
 * reaches no other host, and where the wrong address is a LID.
 */
static void wrong_gid(struct side *s)
{
	static const uint8_t test_net[15] = { [10] = 0xff, 0xff, 192, 0, 2 };
	bool shm = !strcmp(s->device, "shm0");

	prepare(s);
	errno = EADDRNOTAVAIL;
	must(shm || !memcmp(s->self.gid.raw, test_net, sizeof(test_net)), "test_net");
	if (s->client && shm)
		s->peer.lid ^= 0x40;
	else if (s->client)
		s->peer.gid.raw[15] ^= 0x40;
	connect_and_send(s);
}

static const struct scenario {
	const char *name;
	void (*run)(struct side *s);
} scenarios[] = {
	{ "healthy", healthy },
	{ "rkey-stale", rkey_stale },
	{ "rkey-access", rkey_access },
	{ "rkey-range", rkey_range },
	{ "atomic-access", atomic_access },
	{ "lkey-wrong-pd", lkey_wrong_pd },
	{ "lkey-range", lkey_range },
	{ "recv-too-small", recv_too_small },
	{ "ud-recv-too-small", ud_recv_too_small },
	{ "rnr-exhausted", rnr_exhausted },
	{ "rnr-stall", rnr_stall },
	{ "psn-mismatch", psn_mismatch },
	{ "psn-behind", psn_behind },
	{ "wrong-dest-qpn", wrong_dest_qpn },
	{ "mtu-mismatch", mtu_mismatch },
	{ "mtu-mismatch-write", mtu_mismatch_write },
	{ "peer-not-ready", peer_not_ready },
	{ "peer-gone", peer_gone },
	{ "sq-full", sq_full },
	{ "sq-unsignalled", sq_unsignalled },
	{ "inline-too-big", inline_too_big },
	{ "post-before-rts", post_before_rts },
	{ "cq-overrun", cq_overrun },
	{ "memlock", memlock },
	{ "rd-atomic", rd_atomic },
	{ "rd-atomic-zero", rd_atomic_zero },
	{ "wrong-gid", wrong_gid },
};

static const struct scenario *find_scenario(const char *name)
{
	size_t i;

	if (!strcmp(name, "-"))
		name = getenv("FAULT");
	for (i = 0; name && i < ARRAY_SIZE(scenarios); i++)
		if (!strcmp(name, scenarios[i].name))
			return &scenarios[i];
	return NULL;
}

int main(int argc, char **argv)
{
	struct side s = {
		.wait_ms = getenv("FAULT_STUCK") ? STUCK_MS : DUE_MS,
		.type = IBV_QPT_RC,
		.mtu = IBV_MTU_1024,
		.aux_access = ACCESS_ALL,
		.cq_size = 128,
		.receives = WARM_UP + 2 + FOLLOWERS,
		.recv_size = BUF_SIZE,
		.rnr_retry = 7,
		.rnr_timer = 12, /* 0.64 ms */
		.rd_atomic = 4,
	};
	const struct scenario *scenario;
	int socks[2];
	size_t i;

	if (argc == 2 && !strcmp(argv[1], "--list")) {
		for (i = 0; i < ARRAY_SIZE(scenarios); i++)
			puts(scenarios[i].name);
		return 0;
	}
	scenario = argc == 4 ? find_scenario(argv[3]) : NULL;
	if (!scenario || sscanf(argv[2], "%d", &s.gid_index) != 1) {
		fputs("usage: faults DEVICE GID_INDEX SCENARIO|-\n"
		      "       faults --list\n",
		      stderr);
		return 2;
	}
	s.device = argv[1];

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, socks), "socketpair");
	s.child = fork();
	must(s.child >= 0, "fork");
	s.client = s.child > 0;
	peer_socket = socks[s.client];
	close(socks[!s.client]);
	say("%s:", s.client ? "client" : "server");
	signal(SIGALRM, on_deadline);
	alarm(DEADLINE_S);

	scenario->run(&s);

	/* Neither side destroys anything until both have seen everything. */
	if (s.child >= 0)
		barrier();
	reap(&s, MAX_LIST, QUIET_MS);
	report(&s);
	if (s.child >= 0)
		barrier();
	tear_down(&s);
	wait_for_server(&s);
	print_line();
	return 0;
}
