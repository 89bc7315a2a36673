// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/mlx5/rings.h"

#include <sys/uio.h>

unsigned int mlx5_peek_each(pid_t pid, const uint64_t *addresses, unsigned int count, void *bytes,
			    size_t size)
{
	const struct iovec local = { bytes, count * size };
	struct iovec remote[MLX5_PEEK_MAX];
	ssize_t got;

	for (unsigned int i = 0; i < count; i++)
		remote[i] = (struct iovec){ (void *)(uintptr_t)addresses[i], size };
	got = count ? process_vm_readv(pid, &local, 1, remote, count, 0) : 0;
	return got < 0 ? 0 : (size_t)got / size;
}

bool mlx5_peek(pid_t pid, uint64_t address, void *bytes, size_t size)
{
	return mlx5_peek_each(pid, &address, 1, bytes, size);
}

/* A request may wrap around the ring's end, but only between segments. */
static bool read_segment(pid_t pid, const struct mlx5_send_ring *ring, uint16_t index,
			 unsigned int segment, uint8_t *bytes, size_t size)
{
	uint32_t offset = index * MLX5_BLOCK + segment * MLX5_SEGMENT;

	return ring->address && ring->blocks &&
	       mlx5_peek(pid, ring->address + offset % (ring->blocks * MLX5_BLOCK), bytes, size);
}

bool mlx5_read_control(pid_t pid, const struct mlx5_send_ring *ring, uint16_t index,
		       struct mlx5_control *control)
{
	uint8_t bytes[MLX5_CONTROL_SIZE];

	if (!read_segment(pid, ring, index, 0, bytes, sizeof(bytes)))
		return false;
	*control = mlx5_decode_control(bytes);
	return mlx5_control_is(control, ring->qp_num, index);
}

/* Inline data and buffers may be mixed: UCX puts a header inline before a buffer. */
static bool read_data(pid_t pid, const struct mlx5_send_ring *ring, unsigned int segment,
		      struct mlx5_request *request)
{
	uint16_t index = request->control.index;
	uint8_t bytes[MLX5_SEGMENT];

	while (segment < request->control.segments) {
		uint32_t length, skipped;

		if (!read_segment(pid, ring, index, segment, bytes, MLX5_INLINE_HEADER_SIZE))
			return false;
		skipped = mlx5_decode_inline(bytes, &length);
		if (!skipped) {
			if (!read_segment(pid, ring, index, segment, bytes, sizeof(bytes)))
				return false;
			length = mlx5_decode_buffer(bytes).length;
			if (!request->buffers++)
				request->first_buffer = mlx5_decode_buffer(bytes);
		}
		request->length += length;
		segment += skipped ?: 1;
	}
	if (!request->buffers)
		request->control.send_flags |= IBV_SEND_INLINE;
	return true;
}

bool mlx5_read_request(pid_t pid, const struct mlx5_send_ring *ring, uint16_t index,
		       struct mlx5_request *request)
{
	uint8_t bytes[MLX5_SEGMENT];
	struct mlx5_control again;
	struct mlx5_parts parts;

	*request = (struct mlx5_request){};
	if (!mlx5_read_control(pid, ring, index, &request->control))
		return false;
	if (mlx5_has_address(ring->qp_type) && request->control.segments > 1) {
		if (!read_segment(pid, ring, index, 1, bytes, sizeof(bytes)))
			return false;
		request->destination = mlx5_decode_address(bytes);
	}
	parts = mlx5_request_parts(&request->control, ring->qp_type, request->destination.segments);
	if (parts.remote) {
		if (!read_segment(pid, ring, index, parts.remote, bytes, sizeof(bytes)))
			return false;
		request->remote = mlx5_decode_remote(bytes);
	}
	/* A ring is overwritten in order, so the rest is sound if its start is still there. */
	return (!parts.data || read_data(pid, ring, parts.data, request)) &&
	       mlx5_read_control(pid, ring, index, &again);
}

bool mlx5_read_tails(pid_t pid, const struct mlx5_completion_ring *ring, uint32_t position,
		     unsigned int count, uint8_t tails[][MLX5_COMPLETION_TAIL])
{
	uint64_t addresses[MLX5_PEEK_MAX];

	for (unsigned int i = 0; i < count; i++) {
		uint64_t entry = (position + i) & (ring->entries - 1);

		addresses[i] =
			ring->address + (entry + 1) * ring->entry_size - MLX5_COMPLETION_TAIL;
	}
	return ring->address &&
	       mlx5_peek_each(pid, addresses, count, tails, MLX5_COMPLETION_TAIL) == count;
}

/* The entries of the current lap come first, and differ from the rest in their owner bit. */
bool mlx5_find_producer(pid_t pid, const struct mlx5_completion_ring *ring, uint32_t *position)
{
	uint8_t tail[1][MLX5_COMPLETION_TAIL];
	struct mlx5_completion entry;
	uint32_t lap, low = 0, high = ring->entries;

	if (!mlx5_read_tails(pid, ring, 0, 1, tail))
		return false;
	entry = mlx5_decode_completion(tail[0]);
	lap = entry.kind != MLX5_COMPLETES_NOTHING_YET && entry.odd_lap ? ring->entries : 0;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (!mlx5_read_tails(pid, ring, middle, 1, tail))
			return false;
		entry = mlx5_decode_completion(tail[0]);
		if (mlx5_is_at(ring, &entry, lap + middle))
			low = middle + 1;
		else
			high = middle;
	}
	*position = lap + low;
	return true;
}
