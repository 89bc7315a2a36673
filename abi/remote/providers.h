/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The private structs of libibverbs, librxe and libmlx5 in another process.
 *
 * Their members move from release to release, so no offset is assumed. A few runs of members have
 * stayed together, and each is found by relations among its values that hold nowhere else. Where
 * none is found, these functions return false.
 */
#pragma once

#include "abi/mlx5/rings.h"
#include "abi/remote/memory.h"

struct remote_context {
	char device[IBV_SYSFS_NAME_MAX];
	char library[sizeof(((struct remote_mapping *)NULL)->name)]; /* its provider's file */
	int cmd_fd;
};

/* Whether this is the ibv_context of a kernel's device, with its descriptor still open. */
bool remote_read_context(struct remote *remote, uint64_t address, struct remote_context *context);

/*
 * Finds the first `count` rings of an rxe QP (receives, then sends), SRQ or CQ. A destroyed object
 * has none: its rings are unmapped, and their offsets in the device are never used again.
 */
bool rxe_find_rings(struct remote *remote, uint64_t object, uint64_t *rings, unsigned int count);

/* `slot` holds `address` - MLX5_RESOURCE_SIZE for as long as the ibv_qp or ibv_srq there lives. */
#define MLX5_RESOURCE_SIZE 8U
struct libmlx5_resource {
	uint64_t slot, address;
	bool is_qp;
};

/* Lists what is in the tables by which libmlx5 finds the QP or SRQ of a completion. */
void libmlx5_for_each_resource(struct remote *remote, uint64_t context,
			       void (*visit)(void *argument,
					     const struct libmlx5_resource *resource),
			       void *argument);

/* Of requests, `head` were posted and `tail` retired by polling. All is 0 if there is no queue. */
struct libmlx5_queue {
	uint64_t ring, wr_ids;
	uint64_t ordinals; /* at a send's first block, the `head` before it was posted */
	uint32_t entries, stride, max_post, max_sge, head, tail;
	uint32_t next_block;
};

struct libmlx5_qp {
	struct libmlx5_queue sq, rq;
	uint64_t doorbell;
};

bool libmlx5_read_qp(struct remote *remote, uint64_t address, struct libmlx5_qp *qp);

struct libmlx5_cq {
	struct mlx5_completion_ring ring;
	uint64_t doorbell;
	uint32_t consumer;
	bool taken; /* by mlx5dv_init_obj(), so the program may poll the ring itself */
};

bool libmlx5_read_cq(struct remote *remote, uint64_t address, struct libmlx5_cq *cq);

struct libmlx5_srq {
	uint64_t wr_ids, doorbell;
	uint32_t entries, max_sge;
	uint32_t in_use; /* posted, and not yet retired by polling */
	uint16_t posted;
};

bool libmlx5_read_srq(struct remote *remote, uint64_t address, struct libmlx5_srq *srq);
