/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared by tallies.c, which compares the counts, and tallies_ends.c, which judges the rest. */
#pragma once

#include "analyze/reader/tallies.h"

struct tally_host {
	uint32_t index;
	unsigned int recordings; /* that the recorder has begun and not ended */
	bool marked; /* the recorder has begun any */
	bool own_marks; /* in a trace that is not borrowed (parts.h) */
	bool requests; /* every process is to record its work requests */
	int64_t last_time;
};

struct tally_trace {
	struct tally_host *host;
	struct trace_ends ends;
	bool has_tallies;
	bool per_process;
	bool unread[EV_COUNTERS]; /* this pass leaves out some stream with such events */
	struct tally_process *first_process;
	int64_t last_event;
	int64_t unreadable_until; /* the end of what is overwritten or damaged */
	uint64_t discarded; /* by LTTng's count, and what has been added to that */
	uint64_t refused; /* by the tallies' */
};

struct tally_process {
	struct tally_process *next;
	struct tally_host *host;
	struct tally_count *counts;
	uint32_t pid;
	/* The recorder may know the namespace where the process does not, or the other way. */
	uint32_t pid_ns;
	uint32_t marked_ns;
	bool marked;

	/* Since its last end, or its recording's. */
	int64_t expected; /* the time of process_begin */
	int64_t alive; /* and of process_alive */
	const struct tally_trace *expected_in;
	int64_t last_tally;
	bool from_start;
	bool stopped;
};

/* What one provider of one process has in one trace. */
struct tally_count {
	struct tally_count *next;
	struct tally_process *process;
	struct tally_trace *trace;
	const char *provider;
	int64_t first_event;
	int64_t last_tally; /* 0 if there is none */
	int64_t due; /* the next one */
	bool closed; /* its end has been seen, or judged */
	bool compared; /* in every tally, from the first that the process wrote */
	bool covered; /* compared, and up to its end */

	/* The current series */
	int64_t opened; /* 0 if that was not seen */
	uint16_t series;
	uint64_t seen[EV_COUNTERS];
	uint64_t missing[EV_COUNTERS];
	uint64_t refused[EV_COUNTERS];
	uint64_t dropped;
};

/* Each of these sets `failed` when out of memory, and those that find then return NULL. */

/* tallies.c */
struct tally_trace *tallies_find_trace(struct tallies *tallies, const struct catalog_trace *trace,
				       uint32_t host_index);
struct tally_process *tallies_find_process(struct tallies *tallies, struct tally_host *host,
					   uint32_t pid, uint32_t pid_ns, bool from_mark);
/* The gap needs only its times, cause, count and `data_only`. */
void tallies_add_gap(struct tallies *tallies, const struct tally_process *process,
		     struct event_gap gap);

/* tallies_ends.c */
/* Before a tally with the reason START or JOIN is taken in. */
void tallies_take_start(struct tallies *tallies, struct tally_count *count,
			const struct event *event);
/* Returns whether the host's event is to be passed on. */
bool tallies_take_mark(struct tallies *tallies, const struct tally_trace *trace,
		       struct event *event);
