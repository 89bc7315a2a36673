/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Numbers and text in a form that is the same on every CPU. A number takes seven bits to a byte,
 * lowest first, with the top bit set in all bytes but the last. A signed one is first folded so
 * that 0, -1, 1, -2 become 0, 1, 2, 3. Text ends with a 0.
 *
 * Both directions remember a failure, so a caller checks `failed` once, at the end.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/macros.h"

#define BYTES_MOST_PER_NUMBER 10

/* Grows as it is written. Zeroed memory is an empty one; free() its `data` when done. */
struct bytes {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed; /* out of memory */
};

/* Room for `size` more bytes, which the caller then adds to `size`; or NULL. */
uint8_t *bytes_reserve(struct bytes *bytes, size_t size);
void bytes_put(struct bytes *bytes, const void *data, size_t size);
void bytes_put_number(struct bytes *bytes, uint64_t number);
void bytes_put_signed(struct bytes *bytes, int64_t number);
void bytes_put_text(struct bytes *bytes, const char *text);

/* Never reads past `end`. What is not there reads as 0 or "", and sets `failed`. */
struct bytes_cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

struct bytes_cursor bytes_read(const struct bytes *bytes);
/* The next `size` bytes in place, or NULL. */
const void *bytes_get(struct bytes_cursor *cursor, uint64_t size);
/* The text is in place too. */
const char *bytes_get_text(struct bytes_cursor *cursor);
/* A number of items that follow. Each takes a byte at least, so it is safe to allocate by. */
size_t bytes_get_count(struct bytes_cursor *cursor);

static ALWAYS_INLINE uint64_t bytes_fold(int64_t number)
{
	return (uint64_t)number << 1 ^ -(uint64_t)(number < 0);
}

/* Writes into reserved room, and returns the end. */
static ALWAYS_INLINE uint8_t *bytes_encode(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = number | 0x80;
	*at++ = number;
	return at;
}

static ALWAYS_INLINE uint64_t bytes_get_number(struct bytes_cursor *cursor)
{
	uint64_t number = 0;

	if (likely(cursor->at < cursor->end && *cursor->at < 0x80))
		return *cursor->at++;
	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	cursor->failed = true;
	return 0;
}

static ALWAYS_INLINE int64_t bytes_get_signed(struct bytes_cursor *cursor)
{
	uint64_t folded = bytes_get_number(cursor);

	return (int64_t)(folded >> 1 ^ -(folded & 1));
}
