/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Divides a catalog into parts that can be decoded apart from each other.
 *
 * `ibvtrace record` writes a trace for each process, and one with its own marks. A process's
 * tallies are judged by those marks (tallies.h), so a recording is normally one part. A recording
 * of many processes is divided further. Its trace of marks then belongs to the first part, and the
 * others borrow it: they take from it only the marks about their own processes. Any other trace is
 * a part by itself.
 *
 * The parts depend on nothing but the traces, so neither do the results. A part goes by the number
 * of one of its traces.
 */
#pragma once

#include "analyze/reader/catalog.h"

/* Gives each trace its `part`. These return 0, or -1 when out of memory. */
int parts_divide(struct catalog *catalog);

/*
 * Fills in an array of zeroed catalogs, one for each of the whole's traces. Those that go by a
 * part's number get copies of its traces. Free only their `traces.items`.
 */
int parts_list(const struct catalog *whole, struct catalog *parts);

/* Makes one part of those that two traces are in. */
void parts_join(struct catalog *catalog, size_t trace, size_t other);

/* Whether decoding part by part takes less time, or is the only way to stay within bounds. */
bool parts_are_worthwhile(const struct catalog *catalog);

/* Rough figures for one decoder of a catalog. */
struct decoding_cost {
	uint64_t memory; /* bytes */
	uint64_t files;
	uint64_t library_ns;
	uint64_t packed_ns; /* what it takes to put packed records into the spool, and get them back
			     */
};

/* For all decoders together. */
#define DECODING_MEMORY (320ULL << 20)

struct decoding_cost parts_cost(const struct catalog *catalog);

/* In a whole catalog, nothing is borrowed and every mark is its own. */
static inline bool part_borrows(const struct catalog *part, const struct catalog_trace *trace)
{
	return part->whole && trace->part != part->part;
}

/* Whether a mark in that trace, about that process, is for this part. */
bool part_has_process(const struct catalog *part, const struct catalog_trace *marks, uint32_t pid);
