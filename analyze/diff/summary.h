/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * All that a comparison needs of one run. It points into neither the model nor the reader, so only
 * one model is in memory at a time. Its size follows the processes, and not the QPs.
 */
#pragma once

#include "analyze/analysis.h"
#include "analyze/diff/pace.h"
#include "analyze/diff/settings.h"

/* What a process did on its busiest connection. */
enum role {
	ROLE_PASSIVE,
	ROLE_SENDER,
	ROLE_RECEIVER,
	ROLE_FIRST, /* both ends sent, and this one began */
	ROLE_SECOND,
	ROLE_BOTH, /* it is not known which began */
	ROLES,
};

/* What one process did, or the sum over several. */
struct run_work {
	size_t processes;
	size_t qps;
	bool sends; /* else the paces and sizes are those of receives */
	bool has_peers; /* in the trace */
	bool contention_known;
	struct run_pace paces[PACE_SOURCES];
	double sized; /* this many requests carried these bytes */
	double bytes;
	uint32_t largest; /* send, in bytes */
	uint32_t depth; /* the most sends in flight on a QP; 0 if not known */
	double in_flight; /* and at most in all */
	struct histogram latency;
	struct settings settings;
};

struct run_process {
	int32_t rank;
	char program[EV_STRING_SIZE];
	enum role role;
	struct run_work work;
};

/* All findings of one kind, or all bottlenecks. */
struct run_remark {
	char *name; /* the rule, or the kind of bottleneck */
	char *variety; /* tells apart the errors of one rule */
	char *text; /* the first one's place and summary */
	bool bottleneck;
	bool about_memory; /* as in struct finding */
	bool asleep; /* as in struct bottleneck */
	enum severity severity;
	int32_t rank; /* of the first; -1 if it has none */
	size_t count;
	double share; /* of the run, that the costliest bottleneck took */
};

struct run_build {
	char *name; /* of a program or a library, without a version at its end */
	char *version;
};

enum run_detail {
	RUN_DETAIL_CONTROL,
	RUN_DETAIL_PACKED,
	RUN_DETAIL_FULL,
};

struct run_timed {
	struct stats_timed timed;
	bool stage;
};

/* Zeroed memory is an empty one. */
struct run_summary {
	uint64_t events;
	int64_t start;
	int64_t duration;
	enum run_detail detail; /* the lowest of its hosts */
	bool complete; /* as reader_is_complete() says */
	bool lost; /* some events were counted as lost */
	bool overwritten; /* it lacks its beginning */
	size_t separate_runs; /* more than 1 if unrelated ones were put together */
	size_t qps;
	uint64_t requests; /* the sends and completions that are known of */
	double contention; /* the largest share of any job */
	ARRAY(struct run_process) processes;
	struct map texts; /* of their settings */
	ARRAY(struct run_remark) remarks;
	ARRAY(struct run_timed) timed;
	ARRAY(struct run_build) builds;
};

/* Reads the whole trace. Returns 0 or -1; either way, clear the summary afterwards. */
int run_summarise(struct run_summary *run, struct reader *reader,
		  void (*progress)(void *data, double fraction), struct error *error);
void run_summary_clear(struct run_summary *run);

/* "control", "packed" or "full". */
const char *run_detail_name(enum run_detail detail);

/* The findings, bottlenecks and builds. Returns false when out of memory. */
bool run_add_remarks(struct run_summary *run, const struct analysis *analysis);
