/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The two ways in which a program goes past verbs on mlx5. Call both without the core's lock. */
#pragma once

#include <infiniband/verbs.h>

/* For each context of mlx5's. `libibverbs` is an address in that library. */
void devx_watch(struct ibv_context *verbs, const void *libibverbs);

/* `libmlx5` is an address in that library. */
void init_obj_watch(const void *libmlx5);
