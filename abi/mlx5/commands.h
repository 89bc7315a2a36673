/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The commands that a program sends to mlx5's firmware through DevX, as pure functions on their
 * input and output. The layouts are the firmware's. Bytes beyond the given size read as 0.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/verbs.h>

struct mlx5_bytes {
	const uint8_t *data;
	size_t size;
};

enum mlx5_command_kind {
	MLX5_COMMAND_OTHER,
	MLX5_COMMAND_CREATE_KEY,
	MLX5_COMMAND_CREATE_CQ,
	MLX5_COMMAND_CREATE_SRQ, /* an RMP or an XRQ */
	MLX5_COMMAND_CREATE_QP,
	MLX5_COMMAND_CREATE_DCT,
	MLX5_COMMAND_MODIFY_QP,
	MLX5_COMMAND_QUERY_QP,
};

struct mlx5_command {
	enum mlx5_command_kind kind;
	const char *name; /* such as "CREATE_QP"; empty if it is not known */
	uint16_t opcode, modifier;
	uint32_t number; /* of the QP that is modified, or of the object that was made */
	uint8_t status; /* 0 unless the firmware refused */
	uint32_t syndrome;
};

/* No function here reads further into a command. */
#define MLX5_COMMAND_MOST 0x110U

/* It needs only so many bytes of each. */
#define MLX5_COMMAND_HEADER 16U
struct mlx5_command mlx5_decode_command(struct mlx5_bytes in, struct mlx5_bytes out);

/* Whether it takes a QP to the error state or resets it. */
bool mlx5_stops_qp(const struct mlx5_command *command);

/* Such as "bad parameter"; empty if it is not known. */
const char *mlx5_status_text(uint8_t status);

/* A place in memory that the program has registered with DevX as a "umem". */
struct mlx5_place {
	uint32_t umem;
	uint64_t offset;
};

struct mlx5_new_key {
	uint64_t start, length;
	uint32_t pdn;
	uint32_t key;
	uint32_t access; /* enum ibv_access_flags */
	bool unset; /* a work request will give it its range and access */
};

struct mlx5_new_cq {
	struct mlx5_place ring;
	uint32_t entries, entry_size;
	bool collapsed; /* every completion overwrites the first entry */
};

struct mlx5_new_srq {
	struct mlx5_place doorbell;
	uint32_t pdn, entries, max_sge;
	bool matches_tags;
};

/* `qp_type` is IBV_QPT_DRIVER for either end of DC, and 0 for one that verbs has no name for. */
struct mlx5_new_qp {
	struct mlx5_place send_ring, doorbell;
	uint32_t pdn, send_cqn, recv_cqn, srqn;
	uint32_t send_blocks, recv_entries, max_recv_sge;
	uint8_t qp_type;
	bool has_srq, has_doorbell;
};

/* `index` is the command's `number`. */
struct mlx5_new_key mlx5_decode_new_key(struct mlx5_bytes in, uint32_t index);
struct mlx5_new_cq mlx5_decode_new_cq(struct mlx5_bytes in);
struct mlx5_new_srq mlx5_decode_new_srq(struct mlx5_bytes in);
/* Also for a DC target. */
struct mlx5_new_qp mlx5_decode_new_qp(struct mlx5_bytes in);

/*
 * Turns MLX5_COMMAND_MODIFY_QP into the arguments of the ibv_modify_qp() that does the same, and
 * returns the mask, which is 0 if it changes nothing that verbs has a name for.
 *
 * `access` is the QP's so far, of which a command may change a part. On Ethernet
 * every address has a GID, though the command does not say so.
 */
int mlx5_decode_modify(struct mlx5_bytes in, uint8_t qp_type, unsigned int access, bool ethernet,
		       struct ibv_qp_attr *attr);

/* The port that such a command names, or 0. */
uint8_t mlx5_modify_port(struct mlx5_bytes in);
