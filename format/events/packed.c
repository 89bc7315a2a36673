// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Escaping takes the zeros out of a batch at a fixed price of one byte in 240. The bytes are cut
 * into blocks, and a byte is put in front of each. That byte gives the place in the block of the
 * first zero, each zero is replaced by the place of the next, and the last has NO_MORE.
 *
 * A zero costs time, and records are full of them. So every byte is first XORed with MASK, a value
 * that records seldom hold.
 */
#include "format/events/packed.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#define MASK 0xf6
#define NO_MORE 0xff

#define LANES 4
#define MULTIPLIER 0x9e3779b97f4a7c15ULL

static ALWAYS_INLINE void copy_masked(uint8_t *to, const uint8_t *from, size_t size)
{
	uint8_t __attribute__((vector_size(16))) many;
	size_t done = 0;

#pragma GCC unroll 15
	for (; done + sizeof(many) <= size; done += sizeof(many)) {
		memcpy(&many, from + done, sizeof(many));
		many ^= MASK;
		memcpy(to + done, &many, sizeof(many));
	}
	for (; done < size; done++)
		to[done] = from[done] ^ MASK;
}

size_t packed_escape(uint8_t *escaped, const uint8_t *bytes, size_t size)
{
	const size_t span = PACKED_BLOCK_BYTES + 1;
	uint8_t *end = escaped, *zero = escaped, *link = escaped;

	for (; size >= PACKED_BLOCK_BYTES; size -= PACKED_BLOCK_BYTES) {
		*end = NO_MORE;
		copy_masked(end + 1, bytes, PACKED_BLOCK_BYTES);
		bytes += PACKED_BLOCK_BYTES;
		end += span;
	}
	if (size) {
		*end = NO_MORE;
		copy_masked(end + 1, bytes, size);
		end += size + 1;
	}
	while ((zero = memchr(zero, 0, end - zero))) {
		size_t place = (zero - escaped) % span;

		link = MAX(link, zero - place);
		*link = place;
		link = zero++;
		*link = NO_MORE;
	}
	return end - escaped;
}

size_t packed_unescape(uint8_t *bytes, const uint8_t *escaped, size_t size)
{
	uint8_t *end = bytes;

	while (size) {
		size_t length = MIN(size - 1, PACKED_BLOCK_BYTES);

		if (likely(length == PACKED_BLOCK_BYTES))
			copy_masked(end, escaped + 1, PACKED_BLOCK_BYTES);
		else
			copy_masked(end, escaped + 1, length);
		for (size_t place = 0; escaped[place] != NO_MORE; place = escaped[place]) {
			if (escaped[place] <= place || escaped[place] > length)
				return 0;
			end[escaped[place] - 1] = MASK;
		}
		end += length;
		escaped += length + 1;
		size -= length + 1;
	}
	return end - bytes;
}

/* It can be undone given either argument, so a change to one word always changes the check. */
static ALWAYS_INLINE uint64_t mix(uint64_t sum, uint64_t word)
{
	sum = (sum ^ word) * MULTIPLIER;
	return sum << 32 | sum >> 32;
}

static ALWAYS_INLINE void mix_row(uint64_t lanes[LANES], const uint8_t *row)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < LANES; i++) {
		uint64_t word;

		memcpy(&word, row + i * sizeof(word), sizeof(word));
		lanes[i] = mix(lanes[i], le64toh(word));
	}
}

/* In lanes, so that no multiplication waits for the one before it. */
static uint64_t mix_bytes(uint64_t sum, const uint8_t *bytes, size_t size)
{
	uint64_t lanes[LANES] = {};
	uint8_t last[sizeof(lanes)] = {};

	sum = mix(sum, size);
	for (; size >= sizeof(last); size -= sizeof(last), bytes += sizeof(last))
		mix_row(lanes, bytes);
	mix_row(lanes, memcpy(last, bytes, size));
#pragma GCC unroll 4
	for (size_t i = 0; i < LANES; i++)
		sum = mix(sum, lanes[i]);
	return sum;
}

uint64_t packed_check(const struct ev_batch *batch, uint32_t pid, uint32_t pid_ns,
		      const char *device)
{
	const uint64_t fields[] = {
		pid,	       pid_ns,		batch->first,  batch->counter0,
		batch->clock0, batch->counter1, batch->clock1, batch->tid,
		batch->count,  batch->nesting,	batch->skip,   batch->slots,
	};
	uint64_t sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		sum = mix(sum, fields[i]);
	sum = mix_bytes(sum, (const uint8_t *)device, strlen(device));
	return mix_bytes(sum, batch->deltas.data, batch->deltas.size);
}
