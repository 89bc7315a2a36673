/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The two halves of a QP's protocol. Callers hold the engine's lock. */
#pragma once

#include "providers/shm/objects.h"

#define PSN_MASK 0xffffffU
#define GRH_SIZE 40U

static inline uint32_t mtu_bytes(unsigned int mtu)
{
	return 128U << mtu;
}

/* The PSN after a message: it takes one for each packet that it would be on a real link. */
static inline uint32_t psn_after(uint32_t psn, uint32_t length, unsigned int mtu)
{
	return (psn + (length ? ((length - 1) >> (7 + mtu)) + 1 : 1)) & PSN_MASK;
}

static inline bool op_is_atomic(unsigned int op)
{
	return op == IBV_WR_ATOMIC_CMP_AND_SWP || op == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static inline bool op_fetches(unsigned int op)
{
	return op == IBV_WR_RDMA_READ || op_is_atomic(op);
}

static inline bool op_is_send(unsigned int op)
{
	return op == IBV_WR_SEND || op == IBV_WR_SEND_WITH_IMM;
}

static inline bool op_takes_receive(unsigned int op)
{
	return op_is_send(op) || op == IBV_WR_RDMA_WRITE_WITH_IMM;
}

/* transmit.c: sends what the QP's state, its limits and the lane's room allow. */
void requester_transmit(struct qp *qp);
/* Gives the QPs that wait for room on the link a turn. */
void requester_resume(struct link *link);
/* Brings PortXmitWait up to date. */
void requester_count_wait(struct link *link);
void requester_unblock(struct qp *qp);

/* requester.c: completes the oldest request. */
void requester_complete(struct qp *qp, enum ibv_wc_status status);
/* Completes it with an error, which stops the QP. */
void requester_fail(struct qp *qp, enum ibv_wc_status status);
/* Forgets all that is under way, so that the oldest request is the next to be sent. */
void requester_rewind(struct qp *qp);
/* The oldest request will get no answer. */
void requester_await_timeout(struct qp *qp);
/* Raises IBV_EVENT_SQ_DRAINED if it is due. */
void requester_check_drained(struct qp *qp);
void requester_acknowledge(struct link *link, uint32_t position);
void requester_take_response(struct link *link, struct packet *packet);
void requester_link_lost(struct link *link);
void requester_run_timers(struct engine *engine, uint64_t now);

/* responder.c: returns false if the request must wait for room to respond. */
bool responder_take_request(struct link *link, struct packet *packet);
/* Completes every receive that the QP holds as flushed. */
void responder_flush(struct qp *qp);
