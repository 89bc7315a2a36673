/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a kind of bottleneck is, and how it states one. Each kind has a file that defines
 * `const struct bottleneck_kind NAME_kind`, and is listed in bottlenecks.c.
 *
 * A kind first only measures, for every process. Words are slow to find, so it is asked for them
 * only for the few bottlenecks that are left once like ones have been folded.
 */
#pragma once

#include <inttypes.h>

#include "analyze/rules/bottlenecks/bottlenecks.h"
#include "analyze/rules/evidence.h"
#include "analyze/rules/port_rate.h"
#include "util/units.h"

struct bottleneck_search {
	const struct stats *stats;
	const struct bottleneck_kind *kind; /* the running one */
	ARRAY(struct measured_cost) candidates;
	bool failed;
};

/* A process that the statistics select. */
struct timed_process {
	const struct process *process;
	const struct time_use *use;
};

/* A candidate for a bottleneck. */
struct measured_cost {
	struct timed_process subject;
	const struct qp *qp; /* may be NULL */
	int64_t cost;
	uint64_t likeness; /* a kind's candidates from one program are folded if they share it */
	int64_t figures[3]; /* for the kind's own use */

	/* bottlenecks.c sets these. */
	const struct bottleneck_kind *kind;
	size_t serial;
};

struct bottleneck_kind {
	const char *name;
	/* A cost is real from this percentage of the process's run. */
	int least_percent;
	/* One of these two is set. Both pass what they find to candidate_add(). */
	void (*measure)(struct bottleneck_search *search, const struct timed_process *subject);
	void (*survey)(struct bottleneck_search *search);
	/* `b` already has its owner, cost and run. */
	void (*describe)(struct bottleneck *b, const struct measured_cost *c);
};

/* Drops it unless the cost is real, even without `chance`: the part that one mishap may explain. */
void candidate_add(struct bottleneck_search *search, struct measured_cost candidate,
		   int64_t chance);

/* `use` is NULL if the process has no event in the selected time. */
struct timed_process subject_of(const struct stats *stats, const struct model_process *process);

/* By its qp_key(); NULL if the model does not have it. */
const struct qp *subject_qp(const struct timed_process *subject, uint64_t key);

/* How many RDMA reads, writes and atomics its recorded peers aimed at it, itself apart. */
uint64_t subject_one_sided_arrivals(const struct timed_process *subject);

/* The caller with the most time. */
const struct caller_time *top_caller(const struct call_pattern *pattern);

/* "620 ms (96% of its run)", after "up to" where it is an upper bound. */
struct phrase phrase_cost(const struct bottleneck *b);

/* These add a sentence to the evidence. */
void bottleneck_say(struct bottleneck *b, struct phrase sentence);
/* "`lead` in CALLER.", if that is known. It becomes the place. */
void bottleneck_place(struct bottleneck *b, const struct measured_cost *c, struct phrase lead,
		      uint64_t caller, uint32_t tid);
/* Posts and polls have no caller, so this says where the candidate's QP was made. */
void bottleneck_place_qp(struct bottleneck *b, const struct measured_cost *c);
