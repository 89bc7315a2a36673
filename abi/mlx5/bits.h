/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The adapter's structures are big-endian, with fields counted in bits from the first byte's top.
 */
#pragma once

#include <stdint.h>

/* A field of 64 bits must begin at a whole byte. */
static inline uint64_t mlx5_bits(const uint8_t *bytes, unsigned int offset, unsigned int width)
{
	unsigned int end = offset + width;
	uint64_t value = 0;

	for (unsigned int i = offset / 8; i < (end + 7) / 8; i++)
		value = value << 8 | bytes[i];
	return value >> (-end % 8) & UINT64_MAX >> (64 - width);
}
