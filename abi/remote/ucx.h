/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * UCX's own descriptions of mlx5 rings, in another process. UCX makes its RC QPs through DevX, so
 * libmlx5 knows nothing of their rings; and it polls CQs itself and tells nobody how far it has
 * got. As in providers.h, each struct is recognised by relations among its members.
 */
#pragma once

#include "abi/mlx5/rings.h"
#include "abi/remote/memory.h"

#define UCX_LIBRARY "libuct_ib"
/* The functions below look at this many words. */
#define UCX_WORDS 24

/* An interface holds two of these: for receives, and then for sends. */
struct ucx_cq {
	struct mlx5_completion_ring ring;
	uint32_t consumer;
};

bool ucx_decode_cq(const struct remote *remote, const uint64_t *words, struct ucx_cq *cq);

/* Only a QP that DevX made. Its ring's `qp_type` is left 0. */
struct ucx_qp {
	struct mlx5_send_ring ring;
	uint64_t doorbell;
	uint64_t devx_object; /* libmlx5's, which begins with its context */
};

bool ucx_decode_qp(const struct remote *remote, const uint64_t *words, struct ucx_qp *qp);

/*
 * Only an RC QP lies in an endpoint, and an endpoint begins with the address of its interface.
 * Returns that address, given the first word of the block that holds the QP; or 0.
 */
uint64_t ucx_interface_of_endpoint(struct remote *remote, uint64_t first_word);
