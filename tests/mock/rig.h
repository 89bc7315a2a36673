/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The usual set-up of a verbs program, for test programs. It uses libibverbs alone, so it works on
 * a real device too. Any failure ends the program.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

#define MUST(condition)                                                                     \
	do {                                                                                \
		if (!(condition)) {                                                         \
			fprintf(stderr, "%s:%d: %s: %m\n", __FILE__, __LINE__, #condition); \
			exit(1);                                                            \
		}                                                                           \
	} while (0)

#define RIG_QKEY 0x1234
#define RIG_BUFFER_SIZE 65536

struct rig {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr; /* of `buffer`, with every access right */
	char *buffer;
	struct ibv_ah_attr self; /* the address of port 1 */
};

/* Opens the device of that name, or the first if it is NULL. */
void rig_open(struct rig *rig, const char *device);
void rig_close(struct rig *rig);

/*
 * fork(). A sanitizer does not lock its allocator meanwhile, so under one this first waits for the
 * other threads to sleep: a tracer's may still be starting.
 */
pid_t rig_fork(void);

/* `wc_flags` is negative for a plain CQ. */
struct ibv_cq *rig_cq(const struct rig *rig, int entries, int64_t wc_flags);

/* For a QP with two SGEs a request. With `send_ops` it is an extended one. */
struct ibv_qp_init_attr_ex rig_qp_attr(const struct rig *rig, enum ibv_qp_type type,
				       struct ibv_cq *cq, uint32_t depth, uint64_t send_ops);
struct ibv_qp *rig_qp(const struct rig *rig, enum ibv_qp_type type, struct ibv_cq *cq,
		      uint32_t depth, uint64_t send_ops);

/* One step, to INIT, RTR or RTS, or all three, towards a QP on the same port. */
void rig_step(const struct rig *rig, struct ibv_qp *qp, enum ibv_qp_state state, uint32_t peer);
void rig_connect(const struct rig *rig, struct ibv_qp *qp, uint32_t peer);

static inline struct ibv_sge rig_sge(const struct rig *rig, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)rig->buffer + offset, length, rig->mr->lkey };
}
