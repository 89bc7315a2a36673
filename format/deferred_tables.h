/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The tables in which the tracer keeps MRs and AHs while nobody records (trace/core/deferred.c).
 * `ibvtrace inspect` reads them from outside, and finds them as it does tracer_root.h. An ev_*
 * struct may grow. Any other change needs a new magic number.
 *
 * A table is a series of levels, each four times as large as the one before. A level is an array of
 * keys and then an array of as many entries.
 */
#pragma once

#include <stdatomic.h>

#include "format/events/events.h"

#define DEFERRED_ROOT_MAGIC 0x3172666564766269ULL /* "ibvdefr1" */
#define DEFERRED_LEVELS 9

/* A key is one of the first two, or else a verbs object's address plus any of the flags. */
enum {
	DEFERRED_FREE = 0,
	DEFERRED_FILLING = 1,

	DEFERRED_DYING = 2, /* the provider may be freeing the object */
	DEFERRED_HELD = 4, /* it is being moved to the registry */
	DEFERRED_FLAGS = 7
};

struct deferred_entry {
	_Atomic(uintptr_t) *key;
	_Atomic(struct tracked_context *) context;
	/* Once it is HELD: the next that is to be moved, and then what it has become. */
	union {
		struct deferred_entry *next;
		struct tracked_object *moved;
	};
	uint32_t id;
	uint8_t kind;
	union {
		struct ev_mr mr;
		struct ev_ah ah;
	};
};

struct deferred_table {
	_Atomic(_Atomic(uintptr_t) *) levels[DEFERRED_LEVELS]; /* NULL from the first unused one */
};

struct deferred_root {
	uint64_t magic;
	const struct deferred_root *self;
	uint64_t entry_size;
	struct deferred_table mrs, ahs;
};

#define DEFERRED_SLOTS(level) ((size_t)128 << 2 * (level))
