/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How an event file stores the fields of one type of event.
 *
 * A file describes each type that it uses, by the names and kinds of its fields. A layout is such a
 * description, matched with this build's struct. An event is stored as its difference from the
 * previous one of its type: a bit for each field, which is set if the field changed, and then what
 * changed. So each side keeps that previous event.
 */
#pragma once

#include "analyze/event.h"
#include "analyze/reader/bytes.h"
#include "util/map.h"

#define EVENT_FILE_MAGIC "\x89IBVTRC\n"
#define EVENT_FILE_MAGIC_SIZE 8
/* It rises only when an older release would misread a file. */
#define EVENT_FILE_VERSION 1
#define EVENT_FILE_HEADER_SIZE (EVENT_FILE_MAGIC_SIZE + 1)
/* The directory's size, and the magic again. */
#define EVENT_FILE_TRAILER_SIZE (sizeof(uint64_t) + EVENT_FILE_MAGIC_SIZE)
/* Before compression. */
#define EVENT_FILE_MOST_PER_BLOCK (128U << 10)

/* Besides the types of events. */
#define LAYOUT_GAP EV_TYPES
#define LAYOUT_UNKNOWN (EV_TYPES + 1)

/* A gap is stored as an event of this struct. */
struct stored_gap {
	uint64_t late_ns; /* from its beginning to its place among the events */
	uint64_t duration_ns;
	uint64_t count;
	uint32_t pid;
	uint32_t pid_ns;
	uint8_t lower_bound;
	uint8_t data_only;
	uint8_t open_ended;
	char cause[EV_STRING_SIZE];
};

struct layout_field {
	uint16_t offset;
	uint8_t size; /* 0 if this build lacks the field */
	uint8_t kind;
	bool is_signed;
};

struct event_layout {
	unsigned int type;
	size_t size; /* of the struct */
	size_t most; /* bytes that an event of this build's can take */
	const void *description;
	size_t description_size;
	size_t count;
	struct layout_field fields[];
};

/* Appends this build's description of a type of event, or of LAYOUT_GAP. */
void layout_describe(unsigned int type, struct bytes *description);

/*
 * The layout for a description, which is worked out only if `known` lacks it. Returns NULL with
 * errno ENOMEM, or EINVAL for a damaged one. map_clear() with free() releases them.
 */
const struct event_layout *layout_find(struct map *known, const void *description, size_t size);

/* Writes up to `most` bytes and returns their end. `previous` becomes a copy of `fields`. */
uint8_t *layout_encode(const struct event_layout *layout, const void *fields, void *previous,
		       uint8_t *at);
/* Turns the previous event into the next. */
void layout_decode(const struct event_layout *layout, struct bytes_cursor *from, void *fields);

/* `time` is the gap's place among the events. The second leaves out the host. */
void layout_store_gap(const struct event_gap *gap, int64_t time, struct stored_gap *stored);
struct event_gap layout_load_gap(const struct stored_gap *stored, int64_t time);

const char *layout_cause_name(enum gap_cause cause);
/* A cause that this build does not know counts as GAP_MISSING. */
enum gap_cause layout_cause_named(const char *name);
