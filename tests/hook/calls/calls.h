/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * every-call makes each verbs call that has an event, over the mock kernel, and prints the events
 * that must result. It works them out from its own arguments and the calls' results.
 */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <rdma/ib_user_verbs.h>

#include "tests/hook/steps.h"
#include "tests/mock/adapter.h"
#include "tests/mock/rig.h"

/* The call fails as the mock kernel was told, and leaves that in errno. */
#define REFUSED(command, error, failed)                      \
	do {                                                 \
		mock_refuse(IB_USER_VERBS_##command, error); \
		errno = 0;                                   \
		MUST((failed) && errno == (error));          \
	} while (0)

#define OWN_GID "fe80::200:0:0:1"
#define LOCAL_PORT \
	"lid=1 active_mtu=IBV_MTU_2048 link_layer=IBV_LINK_LAYER_INFINIBAND port_state=IBV_PORT_ACTIVE"

/* A verbs object, its serial number, and the fields by which events describe it. */
struct known {
	void *object;
	uint32_t serial;
	const char *fields;
};

struct serials {
	uint32_t pd, mr, mw, cq, srq, wq, xrcd, qp;
};

extern struct rig rig;
extern struct serials serials;

/* Opens the device into `rig`, whose PD and MR have the serial number 1. */
void open_device(void);
void close_device(void);

/* Returns whether the main thread had CAP_IPC_LOCK in a way that lifts the memlock limit. */
bool drop_ipc_lock(void);

/* An object that is to be in the state dump, which check_dump() takes. */
void expect_in_dump(const char *event, const char *fields);
void check_dump(void);

struct known make_cq(int entries, int64_t wc_flags);
void destroy_cq(struct known cq);

/* A QP in RESET. `cq` and `srq` are serial numbers. */
struct known make_qp(struct ibv_qp_init_attr_ex attr, uint32_t cq, uint32_t srq);
const char *qp_fields(const struct ibv_qp *qp, const struct ibv_qp_init_attr_ex *asked,
		      const struct ibv_qp_cap *granted, uint32_t cq);
void connect_qp(struct known qp, uint32_t peer);
void destroy_qp(struct known qp);

struct known make_mw(enum ibv_mw_type type);
void destroy_mw(struct known mw);
/* The events of an unsignalled bind to window_range(). A built one is posted after its bind_mw. */
struct ibv_mw_bind_info window_range(void);
void expect_bind(struct known mw, const struct ibv_qp *qp, uint64_t wr_id, uint32_t rkey,
		 bool built);

struct known make_ah(void);
void destroy_ah(struct known ah);

/* Polls the next completion, by the API that suits the CQ. */
void poll_one(struct known cq, const struct ibv_qp *qp, uint64_t wr_id, const char *fields);
void poll_error(struct known cq, const struct ibv_qp *qp, uint64_t wr_id, const char *fields);

/* The fields of a request with these SGEs, and the events that follow it if it has several. */
const char *sge_fields(const struct ibv_sge *list, int count);
void expect_sges(const char *owner, const struct ibv_sge *list, int count);

void call_memory(void);
void call_queues(void);
void call_posts(void);
void call_builders(void);
void call_mlx5dv(void);
void call_efa(void);
