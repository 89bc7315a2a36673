/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An RC QP on the mock's mlx5, connected to itself, whose rings the program drives. */
#pragma once

#include <infiniband/mlx5dv.h>

#include "tests/mock/rig.h"

#define SEND_BLOCKS 256
#define CQ_ENTRIES 4096

struct queues {
	struct rig rig;
	uint32_t qp_num;
	uint8_t *sends;
	__be32 *doorbell;
	uint8_t *completions;
	uint32_t completion_size;

	/* Either the first or the others. */
	struct ibv_qp *qp;
	struct mlx5dv_devx_obj *devx_qp, *devx_cq;
	struct mlx5dv_devx_umem *umem;
	void *devx_memory;
};

/* Makes them with verbs, and takes the rings with mlx5dv_init_obj(). */
void queues_take(struct queues *queues);

/* Makes them with DevX: the CQ has entries of 128 bytes, and the QP a receive ring of its own. */
void queues_make(struct queues *queues);

/* Unmaps what queues_make() has mapped, while the QP lives on. */
void queues_unmap(struct queues *queues);

void queues_destroy_qp(struct queues *queues);
