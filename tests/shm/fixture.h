/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For cmocka tests within one process: two hosts, and a QP on each. */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "tests/shm/rig.h"
#include "util/macros.h"

#define MEMORY_SIZE (1U << 20)
#define DEPTH 8
#define GRH_SIZE 40

/* The tests send from `a` to `b`. */
static struct side {
	struct host host;
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	struct card card;
} a, b;

static inline void adopt_qp(struct side *side, struct ibv_qp *qp)
{
	assert_non_null(qp);
	if (side->qp)
		qp_free(side->qp);
	side->qp = qp;
	side->cq = qp->send_cq;
	side->card = qp_card(&side->host, qp);
}

static inline void make_pair(enum ibv_qp_type type)
{
	adopt_qp(&a, qp_new(&a.host, type, DEPTH));
	adopt_qp(&b, qp_new(&b.host, type, DEPTH));
}

static inline void join_pair(void)
{
	qp_connect(a.qp, b.card);
	qp_connect(b.qp, a.card);
}

static inline void connect_pair(enum ibv_qp_type type)
{
	make_pair(type);
	join_pair();
}

/* At offset 0 of both buffers. */
static inline struct request simple(enum ibv_wr_opcode opcode, uint32_t length)
{
	return request(&a.host, opcode, 0, length, &b.card, 0);
}

static inline struct request datagram(struct ibv_ah *ah, uint32_t length)
{
	struct request r = request(&a.host, IBV_WR_SEND, 0, length, NULL, 0);

	r.wr.wr.ud.ah = ah;
	r.wr.wr.ud.remote_qpn = b.card.qp_num;
	r.wr.wr.ud.remote_qkey = QKEY;
	return r;
}

#define assert_completes(side, expected) \
	assert_int_equal(next_completion((side).cq).status, expected)
#define assert_ok(call) assert_int_equal(call, 0)
#define assert_refused(call, error)             \
	do {                                    \
		errno = 0;                      \
		assert_null(call);              \
		assert_int_equal(errno, error); \
	} while (0)

/* A control call comes after all that has arrived. */
static inline void assert_quiet(const struct side *side)
{
	struct ibv_wc wc;

	qp_state(side->qp);
	assert_int_equal(ibv_poll_cq(side->cq, 1, &wc), 0);
}

static inline int open_hosts(void **state)
{
	a = (struct side){ .host = host_open(MEMORY_SIZE) };
	await_device_thread();
	b = (struct side){ .host = host_open(MEMORY_SIZE) };
	random_fill(a.host.memory, MEMORY_SIZE, 1);
	return 0;
}

static inline int close_hosts(void **state)
{
	if (a.qp)
		qp_free(a.qp);
	if (b.qp)
		qp_free(b.qp);
	host_close(&a.host);
	host_close(&b.host);
	return 0;
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, open_hosts, close_hosts)
