/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads mlx5's rings in a process's memory, be it the caller's own or another's.
 *
 * All goes through process_vm_readv(), which fails where a plain read would crash or reach a
 * device: in memory that has been unmapped, or that is a GPU's. Only the bytes that entries.h asks
 * for are read. These functions change errno.
 */
#pragma once

#include <sys/types.h>

#include "abi/mlx5/entries.h"

bool mlx5_peek(pid_t pid, uint64_t address, void *bytes, size_t size);

/* Reads `size` bytes at each address, and returns how many were read before the first failure. */
#define MLX5_PEEK_MAX 64U
unsigned int mlx5_peek_each(pid_t pid, const uint64_t *addresses, unsigned int count, void *bytes,
			    size_t size);

struct mlx5_send_ring {
	uint64_t address;
	uint32_t blocks; /* a power of two */
	uint32_t qp_num;
	uint8_t qp_type;
};

/* Each returns false unless request `index` is still in the ring. */
bool mlx5_read_control(pid_t pid, const struct mlx5_send_ring *ring, uint16_t index,
		       struct mlx5_control *control);

struct mlx5_request {
	struct mlx5_control control; /* with IBV_SEND_INLINE if all of its data is inline */
	struct mlx5_address destination;
	struct ibv_sge remote, first_buffer;
	uint32_t length; /* of all its data */
	uint16_t buffers;
};

bool mlx5_read_request(pid_t pid, const struct mlx5_send_ring *ring, uint16_t index,
		       struct mlx5_request *request);

struct mlx5_completion_ring {
	uint64_t address;
	uint32_t entries; /* a power of two */
	uint32_t entry_size;
};

/* A position counts entries from the CQ's first ever. Only its remainder by two laps matters. */
static inline bool mlx5_is_at(const struct mlx5_completion_ring *ring,
			      const struct mlx5_completion *completion, uint32_t position)
{
	return completion->kind != MLX5_COMPLETES_NOTHING_YET &&
	       completion->odd_lap == !!(position & ring->entries);
}

/* Reads the tails of up to MLX5_PEEK_MAX entries. Returns whether it could read all. */
bool mlx5_read_tails(pid_t pid, const struct mlx5_completion_ring *ring, uint32_t position,
		     unsigned int count, uint8_t tails[][MLX5_COMPLETION_TAIL]);

/* Finds the position that the adapter will write next. Returns false if it cannot read. */
bool mlx5_find_producer(pid_t pid, const struct mlx5_completion_ring *ring, uint32_t *position);
