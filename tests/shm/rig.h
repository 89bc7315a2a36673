/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the tests of shm0 build on. They use only the public verbs; a step that fails aborts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#define QKEY 0x1234
#define ACCESS_ALL                                                                   \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

/* Unlike cmocka's assertions, this also serves in children and threads. */
#define must(condition) ((condition) ? (void)0 : rig_abort(__FILE__, __LINE__, #condition))
void rig_abort(const char *file, int line, const char *what) __attribute__((noreturn));

/* An open device with a PD and one registered buffer of zeros. */
struct host {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	uint8_t *memory;
	struct ibv_ah_attr address;
};

/* What a peer must know of a QP and its host. */
struct card {
	struct ibv_ah_attr address;
	uint64_t memory;
	uint32_t qp_num, rkey;
};

/* $DEVICE and $GID_INDEX, or shm0 and 0. */
struct ibv_context *open_device(void);
struct host host_open(size_t size);
void host_close(struct host *host);
/* While shm0's thread starts, a sanitizer maps memory and holds locks that fork() would copy. */
void await_device_thread(void);

/* Four SGEs, 64 inline bytes, and one CQ for both queues. */
struct ibv_qp_init_attr_ex qp_plan(const struct host *host, enum ibv_qp_type type,
				   struct ibv_cq *cq, uint32_t depth);
/* With a CQ of its own, which qp_free() destroys. */
struct ibv_qp *qp_new(const struct host *host, enum ibv_qp_type type, uint32_t depth);
void qp_free(struct ibv_qp *qp);
struct card qp_card(const struct host *host, const struct ibv_qp *qp);
enum ibv_qp_state qp_state(struct ibv_qp *qp);
int qp_set_state(struct ibv_qp *qp, enum ibv_qp_state state);

/* Attributes that work, for a test to spoil; and those that a step to `state` requires. */
struct ibv_qp_attr qp_attrs(const struct card *peer);
int qp_required(enum ibv_qp_type type, enum ibv_qp_state state);
/* Steps on from the present state. */
void qp_raise_to(struct ibv_qp *qp, struct ibv_qp_attr attr, enum ibv_qp_state state);
void qp_connect(struct ibv_qp *qp, struct card peer);

/* A signalled request with one SGE, whose wr_id is `local`. Both offsets are into the buffers. */
struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sge;
};

struct request request(const struct host *host, enum ibv_wr_opcode opcode, size_t local,
		       uint32_t length, const struct card *peer, size_t remote);
int post(struct ibv_qp *qp, struct request request);
int post_receive(struct ibv_qp *qp, const struct host *host, size_t offset, uint32_t length);

/* These wait for a minute at most. The event is acknowledged. */
struct ibv_wc next_completion(struct ibv_cq *cq);
struct ibv_async_event next_event(struct ibv_context *context);
bool readable(int fd, int milliseconds);

/* Over a stream socket. */
void tell(int fd, const void *data, size_t size);
void hear(int fd, void *data, size_t size);

uint64_t random_next(uint64_t *state);
void random_fill(uint8_t *memory, size_t size, uint64_t seed);
