/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How what was gathered from a process's events gets through a digest that leaves those events out.
 *
 * One function both saves and loads: it names each value in turn, and the carrier either writes it
 * down or replaces it. Loading comes after the last event and before model_finish(). Values are
 * known by their order, so new ones go at a block's end, where an older digest gives 0 for them, or
 * into a new block. What is loaded is input like any other, so a count or an index must be checked
 * before use.
 */
#pragma once

#include <sys/param.h>

#include "analyze/model/state.h"

struct carrier;

typedef void carry_function(struct carrier *carrier, const struct process *process);

struct carrier {
	struct model *model;
	bool loading;
	uint64_t (*number)(struct carrier *carrier, uint64_t value);
	int64_t (*time)(struct carrier *carrier, int64_t time); /* corrects the clock; 0 stays 0 */
	/* Calls `carry` for the block of that name, if there is one. Blocks do not nest. */
	void (*block)(struct carrier *carrier, const char *name, carry_function *carry);
};

/* No span of time that is loaded is longer, so that sums of a few cannot overflow. */
#define CARRY_LONGEST_NS ((int64_t)1 << 56)

static inline uint64_t carry_number(struct carrier *carrier, uint64_t value, bool is_span)
{
	int64_t carried = (int64_t)carrier->number(carrier, value);

	return is_span && carrier->loading ?
		       MAX(MIN(carried, CARRY_LONGEST_NS), -CARRY_LONGEST_NS) :
		       carried;
}

/* For an integer, a bool or a span of time, which any int64_t is taken for; for a moment. */
#define CARRY(carrier, value)                       \
	((value) = (__typeof__(value))carry_number( \
		 carrier, (uint64_t)(value),        \
		 __builtin_types_compatible_p(__typeof__(value), int64_t)))
#define CARRY_TIME(carrier, value) ((value) = (carrier)->time(carrier, value))

/*
 * Stored digests rest on this constant's value. To change it, keep the old block as it is stored,
 * and convert what it loads.
 */
#define CARRY_RESTS_ON(constant, value) \
	_Static_assert((constant) == (value), "stored digests rest on " #constant "; see carrier.h")

/* For the count of an array that has room for `most`. */
static inline size_t carry_at_most(struct carrier *carrier, size_t count, size_t most)
{
	uint64_t carried = carrier->number(carrier, count);

	return carried < most ? carried : most;
}

static inline void carry_real(struct carrier *carrier, double *value)
{
	uint64_t bits;

	/* Reversed, a round number is a small one. */
	memcpy(&bits, value, sizeof(bits));
	bits = __builtin_bswap64(carrier->number(carrier, __builtin_bswap64(bits)));
	memcpy(value, &bits, sizeof(bits));
}

static inline void carry_text(struct carrier *carrier, char *text, size_t size)
{
	size_t i = 0;

	/* It ends in 0 even if it fills its room, which may be another size when it is loaded. */
	for (char c; (c = (char)carrier->number(carrier, i < size - 1 ? (uint8_t)text[i] : 0));)
		if (i < size - 1)
			text[i++] = c;
	text[i] = 0;
}

/* The object's note, to be carried member by member; NULL if it had none. See hooks.h. */
#define carry_note(carrier, object, blank)                                                  \
	((carrier)->number(carrier, note_read(object, blank) != (blank)) ?                  \
		 note_obtain((carrier)->model, &(object)->notes, blank, sizeof(*(blank))) : \
		 NULL)
