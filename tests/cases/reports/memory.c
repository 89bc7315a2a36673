// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Mistakes in the life of memory, and with fork(). */
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "rig.h"

/* The server maps new memory at the old address, and keeps the old MR. */
static void remapped(struct end *e)
{
	struct card card;

	start(e, 0);
	if (!e->client) {
		must(!munmap(e->buf, e->size));
		map_filled(e->buf, e->size, 'b');
		if (fixed)
			must(!ibv_dereg_mr(e->mr) &&
			     (e->mr = ibv_reg_mr(e->pd, e->buf, e->size, ACCESS)));
	}
	card.rkey = e->mr->rkey;
	must(trade(e, &card.rkey, sizeof(card.rkey)));
	e->peer.rkey = card.rkey;
	if (e->client && transfer(e, IBV_WR_RDMA_READ, MSG) && e->buf[0] != 'b')
		say("success, but read '%c' where the server has 'b'", e->buf[0]);
	finish(e);
}

/* A send buffer is filled again while its send still waits for a receive. */
static void reused_in_flight(struct end *e)
{
	start(e, 0);
	for (int i = 0; e->client && i < 2; i++) {
		memset(e->buf + (fixed ? i * MSG : 0), '1' + i, MSG);
		post(e, IBV_WR_SEND, piece(e, fixed ? i * MSG : 0, MSG));
	}
	meet(e);
	post_receives(e, e->client ? 0 : 2);
	if (reap(e->client ? e->send_cq : e->recv_cq, 2) && !e->client && e->buf[0] != '1')
		say("success, but got messages %c and %c", e->buf[0], e->buf[MSG]);
	finish(e);
}

/* The device is set up first, and the work is then done by a forked child. */
static void forked_worker(struct end *e)
{
	pid_t child = 0;

	start(e, 1);
	if (e->client && !fixed && (child = fork())) {
		waitpid(child, NULL, 0);
		return;
	}
	if (e->client) {
		memset(e->buf, 'b', MSG);
		transfer(e, IBV_WR_SEND, MSG);
	} else if (reap(e->recv_cq, 1) && e->buf[0] != 'b') {
		say("success, but got '%c' where 'b' was sent", e->buf[0]);
	}
	finish(e);
}

/* Each request registers a buffer, and none is deregistered. */
static void mr_leak(struct end *e)
{
	const size_t size = 64 << 10;

	must(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 4 << 20, 4 << 20 }));
	must(geteuid() || !setuid(65534));
	start(e, 0);
	for (int i = 0; e->client && i < 100; i++) {
		char *p = map_filled(NULL, size, i);
		struct ibv_mr *mr = ibv_reg_mr(e->pd, p, size, 0);

		if (!mr) {
			say("ibv_reg_mr, request %d: %m", i);
			exit(1);
		}
		post(e, IBV_WR_RDMA_WRITE, (struct ibv_sge){ (uintptr_t)p, MSG, mr->lkey });
		reap(e->send_cq, 1);
		must(!fixed || !ibv_dereg_mr(mr));
	}
	finish(e);
}

/* MRs are cached by address, and malloc() gives the address of a freed buffer out again. */
static void cached_after_free(struct end *e)
{
	const size_t size = 256 << 10;
	struct ibv_mr *mr = NULL;

	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	start(e, 0);
	for (int i = 0; e->client && i < 2; i++) {
		char *buffer = malloc(size);

		must(buffer);
		memset(buffer, '1' + i, size);
		if (mr && (fixed || mr->addr != buffer)) {
			must(fixed && !ibv_dereg_mr(mr));
			mr = NULL;
		}
		must(mr || (mr = ibv_reg_mr(e->pd, buffer, size, 0)));
		post(e, IBV_WR_RDMA_WRITE, (struct ibv_sge){ (uintptr_t)buffer, MSG, mr->lkey });
		reap(e->send_cq, 1);
		free(buffer);
	}
	must(!mr || !ibv_dereg_mr(mr));
	finish(e);
}

/* The end of a long write's buffer is cleared as soon as the write is posted. */
static void cleared_after_post(struct end *e)
{
	start(e, 0);
	if (e->client) {
		post(e, IBV_WR_RDMA_WRITE, piece(e, 0, e->size));
		if (!fixed)
			e->buf[e->size - 1] = 0;
		reap(e->send_cq, 1);
		e->buf[e->size - 1] = 0;
	}
	finish(e);
}

/* A child is left to wait for the completion of its parent's request. */
static void forked_poller(struct end *e)
{
	struct ibv_wc wc;
	pid_t child;

	start(e, 0);
	if (e->client) {
		must(transfer(e, IBV_WR_RDMA_WRITE, MSG) && (child = fork()) >= 0);
		if (!child)
			_exit(!fixed && ibv_poll_cq(e->send_cq, 1, &wc));
		waitpid(child, NULL, 0);
	}
	finish(e);
}

/* One buffer is registered again for each request, which goes on using the first MR. */
static void registered_again(struct end *e)
{
	e->size = 256 << 10;
	must(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 4 << 20, 4 << 20 }));
	must(geteuid() || !setuid(65534));
	start(e, 0);
	for (int i = 0; e->client && i < 20; i++) {
		struct ibv_mr *mr = ibv_reg_mr(e->pd, e->buf, e->size, 0);

		if (!mr) {
			say("ibv_reg_mr, request %d: %m", i);
			exit(1);
		}
		transfer(e, IBV_WR_RDMA_WRITE, MSG);
		must(!fixed || !ibv_dereg_mr(mr));
	}
	finish(e);
}

const struct scenario memory_scenarios[] = {
	{ "remapped", remapped, 0 },
	{ "reused-in-flight", reused_in_flight, CHECK_BUFFERS },
	{ "forked-worker", forked_worker, HANGS },
	{ "mr-leak", mr_leak, 0 },
	{ "cached-after-free", cached_after_free, 0 },
	{ "cleared-after-post", cleared_after_post, CHECK_BUFFERS },
	{ "forked-poller", forked_poller, 0 },
	{ "registered-again", registered_again, 0 },
	{ NULL },
};
