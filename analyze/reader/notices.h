/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The list behind reader_notices(). Zeroed memory is an empty one. */
#pragma once

#include "analyze/reader/reader.h"
#include "util/array.h"
#include "util/map.h"

struct notices {
	ARRAY(struct reader_notice) list;
	struct map texts; /* by their hashes */
	bool incomplete;
};

/* Adds nothing if the same is already there. Out of memory, only `incomplete` is kept. */
void notices_add(struct notices *notices, enum reader_notice_kind kind, const char *format, ...)
	PRINTF(3);
void notices_free(struct notices *notices);
