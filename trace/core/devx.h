/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The two ways in which a program goes past verbs on mlx5. Call these without the core's lock. */
#pragma once

#include "abi/mlx5/devx.h"
#include "trace/core/control.h"

/* For each context of mlx5's. `libibverbs` is an address in that library. */
void devx_watch(struct ibv_context *verbs, const void *libibverbs);

/* `libmlx5` is an address in that library. */
void init_obj_watch(const void *libmlx5);

/* For devx.c: keeps and records what a command has made or changed. */
void devx_succeeded(const struct call *call, const struct devx_ioctl *devx);

/* It may be a QP that verbs has made. NULL if it is not known. */
struct tracked_qp *devx_qp_numbered(const struct call *call, uint32_t qp_num);
