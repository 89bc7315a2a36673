/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What changed between two runs. All text may hold other people's names, and is not yet escaped. */
#pragma once

#include "analyze/diff/summary.h"

enum {
	BEFORE,
	AFTER,
	SIDES
};

/* The processes of each run that stand for each other. One side may have none. */
struct counterparts {
	struct run_work work[SIDES];
	int32_t rank; /* -1 unless they were matched by it */
	struct phrase name; /* "rank 5", "ib_send_bw" */
	const char *role; /* "receiver"; empty unless it tells them from others of that name */
};

enum change_kind {
	CHANGE_FINDING,
	CHANGE_BOTTLENECK,
	CHANGE_RATE,
	CHANGE_LATENCY,
	CHANGE_SIZE,
	CHANGE_DEPTH,
	CHANGE_CALL,
	CHANGE_STAGE,
	CHANGE_COUNT, /* of processes or QPs */
	CHANGE_SETTING,
};

enum verdict {
	VERDICT_CHANGED,
	VERDICT_BETTER,
	VERDICT_WORSE,
	VERDICT_CLEARLY_WORSE,
};

enum change_unit {
	UNIT_NONE, /* the values are text */
	UNIT_COUNT,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_PER_S,
	UNIT_BYTES_PER_S,
};

#define CHANGE_CAUSES 3

struct run_change {
	enum change_kind kind;
	enum verdict verdict;
	const char *name; /* for scripts: "path_mtu", "bad-rkey" */
	enum change_unit unit;
	double figures[SIDES]; /* of several counterparts, those of the middle one */
	struct phrase values[SIDES]; /* in words */
	struct phrase words; /* what changed: "path MTU" */
	char *summary; /* all of it in one line, but for who */
	double effect; /* what the order goes by */
	struct relevance relevance; /* as a cause of others */
	bool about_memory; /* it is a finding on how the program treats its memory */
	bool varies; /* it is like others whatever its values */
	ARRAY(const struct counterparts *) whose; /* none if it is about the whole run */
	struct phrase who;
	const struct run_change *causes[CHANGE_CAUSES]; /* the likeliest first; then NULLs */
};

struct run_diff {
	const struct run_summary *runs; /* SIDES of them */
	ARRAY(struct counterparts) counterparts;
	ARRAY(struct run_change) changes; /* the largest effect first */
	ARRAY(struct phrase) notes; /* what could not be compared, in sentences */
	bool clearly_worse;
	bool out_of_memory;
};

/* It points into the runs. Returns 0, or -1 when out of memory; either way, clear it afterwards. */
int run_diff_make(struct run_diff *diff, const struct run_summary runs[SIDES]);
void run_diff_clear(struct run_diff *diff);
