// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/bytes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

uint8_t *bytes_reserve(struct bytes *bytes, size_t size)
{
	size_t larger;
	uint8_t *data;

	if (likely(bytes->data && size <= bytes->capacity - bytes->size))
		return bytes->data + bytes->size;
	larger = MAX(bytes->size + size, MAX(bytes->capacity + bytes->capacity / 2, 64));
	data = size < SIZE_MAX / 2 ? realloc(bytes->data, larger) : NULL;
	if (!data) {
		bytes->failed = true;
		return NULL;
	}
	bytes->data = data;
	bytes->capacity = larger;
	return data + bytes->size;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
	uint8_t *at = size ? bytes_reserve(bytes, size) : NULL;

	if (!at)
		return;
	memcpy(at, data, size);
	bytes->size += size;
}

void bytes_put_number(struct bytes *bytes, uint64_t number)
{
	uint8_t *at = bytes_reserve(bytes, BYTES_MOST_PER_NUMBER);

	if (at)
		bytes->size = bytes_encode(at, number) - bytes->data;
}

void bytes_put_signed(struct bytes *bytes, int64_t number)
{
	bytes_put_number(bytes, bytes_fold(number));
}

void bytes_put_text(struct bytes *bytes, const char *text)
{
	bytes_put(bytes, text, strlen(text) + 1);
}

struct bytes_cursor bytes_read(const struct bytes *bytes)
{
	const uint8_t *data = bytes->data ?: (const uint8_t *)"";

	return (struct bytes_cursor){ data, data + bytes->size };
}

const void *bytes_get(struct bytes_cursor *cursor, uint64_t size)
{
	if (size > (uint64_t)(cursor->end - cursor->at)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

const char *bytes_get_text(struct bytes_cursor *cursor)
{
	size_t left = cursor->end - cursor->at;

	return bytes_get(cursor, left ? strnlen((const char *)cursor->at, left) + 1 : 1) ?: "";
}

size_t bytes_get_count(struct bytes_cursor *cursor)
{
	uint64_t count = bytes_get_number(cursor);

	if (count <= (uint64_t)(cursor->end - cursor->at))
		return count;
	cursor->failed = true;
	return 0;
}
