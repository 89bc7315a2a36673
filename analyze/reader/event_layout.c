// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/event_layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyze/reader/metadata.h"
#include "util/text.h"

/* These values are in the files. */
enum field_kind {
	KIND_NONE, /* pads the fields to whole bytes of bits */
	KIND_NUMBER = 'n', /* stored as the signed difference */
	KIND_TEXT = 't',
	KIND_ADDRESS = 'a',
};

static const char *const cause_names[GAP_CAUSES] = {
	[GAP_DISCARDED] = "discarded", [GAP_OVERWRITTEN] = "overwritten", [GAP_DAMAGED] = "damaged",
	[GAP_MISSING] = "missing",     [GAP_UNCONFIRMED] = "unconfirmed", [GAP_SILENT] = "silent",
};

/* clang-format off */
#define GAP_FIELD(type, name) { #name, EV_FIELD_##type, offsetof(struct stored_gap, name) }
static const struct ev_field stored_gap_fields[] = {
	GAP_FIELD(U64, late_ns), GAP_FIELD(U64, duration_ns), GAP_FIELD(U64, count),
	GAP_FIELD(U32, pid), GAP_FIELD(U32, pid_ns), GAP_FIELD(U8, lower_bound),
	GAP_FIELD(U8, data_only), GAP_FIELD(U8, open_ended), GAP_FIELD(STRING, cause),
};
/* clang-format on */

static int list_fields(unsigned int type, struct ev_field fields[EV_MAX_FIELDS])
{
	if (type != LAYOUT_GAP)
		return type == LAYOUT_UNKNOWN ? 0 : ev_fields(type, fields);
	memcpy(fields, stored_gap_fields, sizeof(stored_gap_fields));
	return ARRAY_SIZE(stored_gap_fields);
}

static enum field_kind kind_of(enum ev_field_type type)
{
	if (type == EV_FIELD_STRING)
		return KIND_TEXT;
	if (type == EV_FIELD_GID)
		return KIND_ADDRESS;
	return type == EV_FIELD_BLOB ? KIND_NONE : KIND_NUMBER;
}

void layout_describe(unsigned int type, struct bytes *description)
{
	struct ev_field fields[EV_MAX_FIELDS];
	int count = list_fields(type, fields), stored = 0;

	for (int i = 0; i < count; i++)
		stored += kind_of(fields[i].type) != KIND_NONE;
	bytes_put_text(description, type == LAYOUT_GAP ? METADATA_GAP_EVENT : ev_infos[type].name);
	bytes_put_number(description, stored);
	for (int i = 0; i < count; i++) {
		if (kind_of(fields[i].type) == KIND_NONE)
			continue;
		bytes_put_text(description, fields[i].name);
		bytes_put_number(description, kind_of(fields[i].type));
	}
}

static unsigned int type_named(const char *name)
{
	enum ev_type type = ev_type_named(name);

	if (!strcmp(name, METADATA_GAP_EVENT))
		return LAYOUT_GAP;
	/* A reader never delivers the last two. */
	if (type == EV_TYPES || ev_infos[type].class == EV_CLASS_PACKED ||
	    type == EV_COMPLETION_ERROR)
		return LAYOUT_UNKNOWN;
	return type;
}

static void match_fields(struct event_layout *layout, struct bytes_cursor *from)
{
	struct ev_field ours[EV_MAX_FIELDS];
	int count = list_fields(layout->type, ours);

	for (size_t i = 0; i < layout->count; i++) {
		const char *name = bytes_get_text(from);
		uint64_t kind = bytes_get_number(from);
		struct layout_field *field = &layout->fields[i];

		from->failed |= kind != KIND_NUMBER && kind != KIND_TEXT && kind != KIND_ADDRESS;
		field->kind = kind;
		for (const struct ev_field *our = ours; our < ours + count; our++) {
			if (kind_of(our->type) != kind || strcmp(our->name, name) != 0)
				continue;
			field->offset = our->offset;
			field->size = ev_field_size(our->type);
			field->is_signed = our->type == EV_FIELD_S32 || our->type == EV_FIELD_XS32;
		}
		layout->most += 1 + MAX(field->size, BYTES_MOST_PER_NUMBER);
	}
}

static struct event_layout *resolve(const void *description, size_t size)
{
	struct bytes_cursor from = { description, (const uint8_t *)description + size };
	unsigned int type = type_named(bytes_get_text(&from));
	size_t count = bytes_get_count(&from), padded = roundup(count, 8);
	struct event_layout *layout =
		calloc(1, sizeof(*layout) + padded * sizeof(*layout->fields) + size);

	if (!layout)
		return NULL;
	layout->type = type;
	if (type != LAYOUT_UNKNOWN)
		layout->size = type == LAYOUT_GAP ? sizeof(struct stored_gap) : ev_infos[type].size;
	layout->description = memcpy(layout->fields + padded, description, size);
	layout->description_size = size;
	layout->count = count;
	match_fields(layout, &from);
	if (!from.failed)
		return layout;
	free(layout);
	errno = EINVAL;
	return NULL;
}

const struct event_layout *layout_find(struct map *known, const void *description, size_t size)
{
	struct bytes_cursor from = { description, (const uint8_t *)description + size };
	struct map_key key = MAP_KEY(map_hash_text(bytes_get_text(&from)) + size, 0);
	struct event_layout *layout;

	for (; (layout = map_get(known, key)); key.low++)
		if (layout->description_size == size &&
		    !memcmp(layout->description, description, size))
			return layout;
	layout = resolve(description, size);
	if (!layout || map_put(known, key, layout))
		return layout;
	free(layout);
	errno = ENOMEM;
	return NULL;
}

static ALWAYS_INLINE uint64_t load(const struct layout_field *field, const void *at)
{
	if (field->size == sizeof(uint32_t))
		return field->is_signed ? (uint64_t) * (const int32_t *)at : *(const uint32_t *)at;
	if (field->size == sizeof(uint64_t))
		return *(const uint64_t *)at;
	return field->size == sizeof(uint8_t) ? *(const uint8_t *)at : *(const uint16_t *)at;
}

/* Returns `at` if the field has not changed. */
static NOINLINE uint8_t *encode_bytes(const struct layout_field *field, const char *now,
				      const char *before, uint8_t *at)
{
	if (field->kind == KIND_ADDRESS)
		return memcmp(now, before, field->size) ? mempcpy(at, now, field->size) : at;
	if (!strncmp(now, before, field->size))
		return at;
	at = mempcpy(at, now, strnlen(now, field->size - 1));
	*at++ = '\0';
	return at;
}

uint8_t *layout_encode(const struct event_layout *layout, const void *fields, void *previous,
		       uint8_t *at)
{
	for (size_t first = 0; first < layout->count; first += 8) {
		const struct layout_field *field = &layout->fields[first];
		const struct layout_field *end = field + MIN(layout->count - first, 8);
		unsigned int changed = 0;
		uint8_t *bits = at++;

		for (unsigned int bit = 1; field < end; field++, bit <<= 1) {
			const char *now = (const char *)fields + field->offset;
			const char *before = (const char *)previous + field->offset;
			uint64_t difference;

			if (unlikely(field->kind != KIND_NUMBER)) {
				uint8_t *start = at;

				at = encode_bytes(field, now, before, at);
				changed |= at == start ? 0 : bit;
			} else if ((difference = load(field, now) - load(field, before))) {
				at = bytes_encode(at, bytes_fold((int64_t)difference));
				changed |= bit;
			}
		}
		*bits = changed;
	}
	memcpy(previous, fields, layout->size);
	return at;
}

/* A field that is narrower here than in the file keeps the low bits. */
static ALWAYS_INLINE void add(void *to, size_t size, uint64_t difference)
{
	if (size == sizeof(uint64_t))
		*(uint64_t *)to += difference;
	else if (size == sizeof(uint32_t))
		*(uint32_t *)to += difference;
	else if (size == sizeof(uint8_t))
		*(uint8_t *)to += difference;
	else if (size)
		*(uint16_t *)to += difference;
}

static NOINLINE void decode_bytes(const struct layout_field *field, struct bytes_cursor *from,
				  char *to)
{
	if (field->kind == KIND_TEXT) {
		const char *text = bytes_get_text(from);

		memset(to, 0, field->size);
		if (field->size)
			text_copy(to, field->size, text);
	} else if (field->kind == KIND_ADDRESS) {
		const void *address = bytes_get(from, sizeof(struct ev_address));

		if (address)
			memcpy(to, address, field->size);
	} else {
		from->failed = true;
	}
}

void layout_decode(const struct event_layout *layout, struct bytes_cursor *from, void *fields)
{
	for (size_t first = 0; first < layout->count; first += 8) {
		if (unlikely(from->at == from->end)) {
			from->failed = true;
			return;
		}
		for (unsigned int changed = *from->at++; changed; changed &= changed - 1) {
			const struct layout_field *field =
				&layout->fields[first + __builtin_ctz(changed)];
			char *to = (char *)fields + field->offset;

			if (likely(field->kind == KIND_NUMBER))
				add(to, field->size, bytes_get_signed(from));
			else
				decode_bytes(field, from, to);
		}
	}
}

void layout_store_gap(const struct event_gap *gap, int64_t time, struct stored_gap *stored)
{
	*stored = (struct stored_gap){
		.late_ns = (uint64_t)time - gap->begin,
		.duration_ns = (uint64_t)gap->end - gap->begin,
		.count = gap->count,
		.pid = gap->pid,
		.pid_ns = gap->pid_ns,
		.lower_bound = gap->lower_bound,
		.data_only = gap->data_only,
		.open_ended = gap->open_ended,
	};
	text_copy(stored->cause, sizeof(stored->cause), cause_names[gap->cause]);
}

struct event_gap layout_load_gap(const struct stored_gap *stored, int64_t time)
{
	int64_t begin = (int64_t)(time - stored->late_ns);
	int64_t end = (int64_t)(begin + stored->duration_ns);

	return (struct event_gap){
		.begin = MAX(begin, 0),
		.end = MAX(end, MAX(begin, 0)),
		.count = stored->count,
		.pid = stored->pid,
		.pid_ns = stored->pid_ns,
		.cause = layout_cause_named(stored->cause),
		.lower_bound = stored->lower_bound,
		.data_only = stored->data_only,
		.open_ended = stored->open_ended,
	};
}

const char *layout_cause_name(enum gap_cause cause)
{
	return cause_names[cause];
}

enum gap_cause layout_cause_named(const char *name)
{
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		if (!strcmp(name, cause_names[cause]))
			return cause;
	return GAP_MISSING;
}
