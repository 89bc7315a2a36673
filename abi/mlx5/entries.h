/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The entries of mlx5's queues, as pure functions on bytes that the caller has copied.
 *
 * A send queue is a ring of 64-byte blocks. A request (WQE) takes one or more, and is made of
 * 16-byte segments: control, then what its transport and opcode need, then its data. A completion
 * (CQE) has 64 bytes, which in a CQ of 128-byte entries are the second half of each. Both may hold
 * payload, so each function says which bytes it needs, and those never do.
 *
 * These layouts are the adapter's, and <infiniband/mlx5dv.h> publishes them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#define MLX5_BLOCK 64U
#define MLX5_SEGMENT 16U
/* In `opcode`, for what verbs has no name for, such as a NOP. */
#define MLX5_NOT_VERBS UINT8_MAX

/* A QP's doorbell record is two counters: of receives, and then of send blocks. An SRQ has one. */
#define MLX5_DOORBELL_SIZE 4U
#define MLX5_SEND_DOORBELL 4U
uint16_t mlx5_decode_doorbell(const uint8_t bytes[MLX5_DOORBELL_SIZE]);

struct mlx5_control {
	uint32_t qp_num;
	uint16_t index; /* the doorbell counter's value for its first block */
	uint8_t segments, blocks;
	uint8_t adapter_opcode, modifier;
	uint8_t opcode; /* enum ibv_wr_opcode */
	uint8_t send_flags; /* enum ibv_send_flags, but never IBV_SEND_INLINE */
	bool takes_receive; /* at the peer */
};

/* From a request's first bytes, which stop short of its immediate data. */
#define MLX5_CONTROL_SIZE 12U
struct mlx5_control mlx5_decode_control(const uint8_t bytes[MLX5_CONTROL_SIZE]);

/* Whether it is request `index` of that QP, and not an older or newer one or the middle of one. */
static inline bool mlx5_control_is(const struct mlx5_control *control, uint32_t qp_num,
				   uint16_t index)
{
	return control->blocks && control->qp_num == qp_num && control->index == index;
}

/* Whether a request on a QP of this type has an address vector as its second segment. */
static inline bool mlx5_has_address(uint8_t qp_type)
{
	return qp_type == IBV_QPT_UD || qp_type == IBV_QPT_DRIVER;
}

struct mlx5_address {
	uint32_t qp_num, qkey;
	uint16_t lid;
	uint8_t segments;
};

struct mlx5_address mlx5_decode_address(const uint8_t bytes[MLX5_SEGMENT]);

/* Where a request's parts are, in segments from its start; 0 if it has none, or none is known. */
struct mlx5_parts {
	uint8_t remote, data;
};

/* `address_segments` is 0 unless mlx5_has_address(). */
struct mlx5_parts mlx5_request_parts(const struct mlx5_control *control, uint8_t qp_type,
				     uint8_t address_segments);

/* A remote address and its rkey, with no length; or a local buffer and its lkey. */
struct ibv_sge mlx5_decode_remote(const uint8_t bytes[MLX5_SEGMENT]);
struct ibv_sge mlx5_decode_buffer(const uint8_t bytes[MLX5_SEGMENT]);

/*
 * From a data segment's first bytes: if payload follows them, gives its length and returns how many
 * segments it takes. Returns 0 if the segment is for mlx5_decode_buffer().
 */
#define MLX5_INLINE_HEADER_SIZE 4U
uint32_t mlx5_decode_inline(const uint8_t bytes[MLX5_INLINE_HEADER_SIZE], uint32_t *length);

enum mlx5_completion_kind {
	MLX5_COMPLETES_NOTHING_YET, /* the adapter has never written it */
	MLX5_COMPLETES_SEND,
	MLX5_COMPLETES_RECV,
	MLX5_COMPLETES_MANY, /* compressed: it and the entries after it are in another format */
	MLX5_COMPLETES_OTHER,
};

struct mlx5_completion {
	enum mlx5_completion_kind kind;
	bool odd_lap; /* the owner bit: it was written in the ring's second, fourth... lap */
	uint8_t status; /* enum ibv_wc_status */
	uint8_t vendor_err;
	uint16_t index; /* of its request, which for a send also completes all before it */
	uint32_t qp_num;
};

/* From the last bytes of an entry of either size. */
#define MLX5_COMPLETION_TAIL 16U
struct mlx5_completion mlx5_decode_completion(const uint8_t tail[MLX5_COMPLETION_TAIL]);
