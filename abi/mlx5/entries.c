// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/mlx5/entries.h"

#include <infiniband/mlx5dv.h>

#include "abi/mlx5/bits.h"
#include "util/macros.h"

#define COMPRESSED_FORMAT 3

enum {
	TAKES_RECEIVE = 1,
	HAS_REMOTE = 2,
	HAS_OPERANDS = 4,
	HAS_DATA = 8,
	SEND = TAKES_RECEIVE | HAS_DATA,
	RDMA = HAS_REMOTE | HAS_DATA,
};

static const struct operation {
	uint8_t adapter_opcode, opcode, traits;
} operations[] = {
	{ MLX5_OPCODE_SEND, IBV_WR_SEND, SEND },
	{ MLX5_OPCODE_SEND_IMM, IBV_WR_SEND_WITH_IMM, SEND },
	{ MLX5_OPCODE_SEND_INVAL, IBV_WR_SEND_WITH_INV, SEND },
	{ MLX5_OPCODE_RDMA_WRITE, IBV_WR_RDMA_WRITE, RDMA },
	{ MLX5_OPCODE_RDMA_WRITE_IMM, IBV_WR_RDMA_WRITE_WITH_IMM, RDMA | TAKES_RECEIVE },
	{ MLX5_OPCODE_RDMA_READ, IBV_WR_RDMA_READ, RDMA },
	{ MLX5_OPCODE_ATOMIC_CS, IBV_WR_ATOMIC_CMP_AND_SWP, RDMA | HAS_OPERANDS },
	{ MLX5_OPCODE_ATOMIC_FA, IBV_WR_ATOMIC_FETCH_AND_ADD, RDMA | HAS_OPERANDS },
	/* Their operands vary in size, so their data is not looked for. */
	{ MLX5_OPCODE_ATOMIC_MASKED_CS, IBV_WR_ATOMIC_CMP_AND_SWP, HAS_REMOTE },
	{ MLX5_OPCODE_ATOMIC_MASKED_FA, IBV_WR_ATOMIC_FETCH_AND_ADD, HAS_REMOTE },
	{ MLX5_OPCODE_LOCAL_INVAL, IBV_WR_LOCAL_INV, 0 },
	{ MLX5_OPCODE_TSO, IBV_WR_TSO, TAKES_RECEIVE },
};

static struct operation operation_of(uint8_t adapter_opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
		if (operations[i].adapter_opcode == adapter_opcode)
			return operations[i];
	return (struct operation){ adapter_opcode, MLX5_NOT_VERBS, 0 };
}

uint16_t mlx5_decode_doorbell(const uint8_t bytes[MLX5_DOORBELL_SIZE])
{
	return mlx5_bits(bytes, 16, 16);
}

struct mlx5_control mlx5_decode_control(const uint8_t bytes[MLX5_CONTROL_SIZE])
{
	const struct operation operation = operation_of(bytes[3]);
	uint8_t segments = mlx5_bits(bytes, 58, 6), flags = bytes[11];

	return (struct mlx5_control){
		.qp_num = mlx5_bits(bytes, 32, 24),
		.index = mlx5_bits(bytes, 8, 16),
		.segments = segments,
		.blocks = (segments * MLX5_SEGMENT + MLX5_BLOCK - 1) / MLX5_BLOCK,
		.adapter_opcode = bytes[3],
		.modifier = bytes[0],
		.opcode = operation.opcode,
		.send_flags = (flags & MLX5_WQE_CTRL_CQ_UPDATE ? IBV_SEND_SIGNALED : 0) |
			      (flags & MLX5_WQE_CTRL_SOLICITED ? IBV_SEND_SOLICITED : 0) |
			      (flags & MLX5_WQE_CTRL_FENCE ? IBV_SEND_FENCE : 0),
		.takes_receive = operation.traits & TAKES_RECEIVE,
	};
}

struct mlx5_address mlx5_decode_address(const uint8_t bytes[MLX5_SEGMENT])
{
	bool has_gid = mlx5_bits(bytes, 64, 1);

	return (struct mlx5_address){
		.qp_num = mlx5_bits(bytes, 72, 24),
		.qkey = mlx5_bits(bytes, 0, 32),
		.lid = mlx5_bits(bytes, 112, 16),
		.segments = has_gid ? sizeof(struct mlx5_wqe_av) / MLX5_SEGMENT : 1,
	};
}

struct mlx5_parts mlx5_request_parts(const struct mlx5_control *control, uint8_t qp_type,
				     uint8_t address_segments)
{
	uint8_t traits = operation_of(control->adapter_opcode).traits;
	uint8_t next = 1 + address_segments + (qp_type == IBV_QPT_XRC_SEND);
	struct mlx5_parts parts = {};

	/* Its Ethernet segment holds the start of the packet. */
	if (qp_type == IBV_QPT_RAW_PACKET)
		return parts;
	if (traits & HAS_REMOTE && next < control->segments)
		parts.remote = next++;
	if (traits & HAS_OPERANDS)
		next++;
	if (traits & HAS_DATA && next < control->segments)
		parts.data = next;
	return parts;
}

struct ibv_sge mlx5_decode_remote(const uint8_t bytes[MLX5_SEGMENT])
{
	return (struct ibv_sge){ .addr = mlx5_bits(bytes, 0, 64),
				 .lkey = mlx5_bits(bytes, 64, 32) };
}

struct ibv_sge mlx5_decode_buffer(const uint8_t bytes[MLX5_SEGMENT])
{
	return (struct ibv_sge){ .addr = mlx5_bits(bytes, 64, 64),
				 .length = mlx5_bits(bytes, 1, 31),
				 .lkey = mlx5_bits(bytes, 32, 32) };
}

uint32_t mlx5_decode_inline(const uint8_t bytes[MLX5_INLINE_HEADER_SIZE], uint32_t *length)
{
	if (!mlx5_bits(bytes, 0, 1))
		return 0;
	*length = mlx5_bits(bytes, 22, 10);
	return (MLX5_INLINE_HEADER_SIZE + *length + MLX5_SEGMENT - 1) / MLX5_SEGMENT;
}

static uint8_t status_of(uint8_t syndrome)
{
	static const uint8_t statuses[UINT8_MAX + 1] = {
		[MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR] = IBV_WC_LOC_LEN_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
		[MLX5_CQE_SYNDROME_WR_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
		[MLX5_CQE_SYNDROME_MW_BIND_ERR] = IBV_WC_MW_BIND_ERR,
		[MLX5_CQE_SYNDROME_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
		[MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR] = IBV_WC_LOC_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_OP_ERR] = IBV_WC_REM_OP_ERR,
		[MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = IBV_WC_RETRY_EXC_ERR,
		[MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = IBV_WC_RNR_RETRY_EXC_ERR,
		[MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR] = IBV_WC_REM_ABORT_ERR,
	};

	return statuses[syndrome] ?: IBV_WC_GENERAL_ERR;
}

static enum mlx5_completion_kind kind_of(uint8_t opcode, uint8_t format)
{
	if (opcode == MLX5_CQE_INVALID)
		return MLX5_COMPLETES_NOTHING_YET;
	if (format == COMPRESSED_FORMAT)
		return MLX5_COMPLETES_MANY;
	if (opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR)
		return MLX5_COMPLETES_SEND;
	if (opcode <= MLX5_CQE_RESP_SEND_INV || opcode == MLX5_CQE_RESP_ERR)
		return MLX5_COMPLETES_RECV;
	return MLX5_COMPLETES_OTHER;
}

struct mlx5_completion mlx5_decode_completion(const uint8_t tail[MLX5_COMPLETION_TAIL])
{
	uint8_t opcode = mlx5_bits(tail, 120, 4);
	struct mlx5_completion completion = {
		.kind = kind_of(opcode, mlx5_bits(tail, 124, 2)),
		.odd_lap = mlx5_bits(tail, 127, 1),
		.index = mlx5_bits(tail, 96, 16),
		.qp_num = mlx5_bits(tail, 72, 24),
	};

	/* A ring may begin as zeros. */
	if (!opcode && !completion.qp_num && completion.kind == MLX5_COMPLETES_SEND)
		completion.kind = MLX5_COMPLETES_NOTHING_YET;
	if (completion.kind != MLX5_COMPLETES_MANY &&
	    (opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR)) {
		completion.vendor_err = tail[6];
		completion.status = status_of(tail[7]);
	}
	return completion;
}
