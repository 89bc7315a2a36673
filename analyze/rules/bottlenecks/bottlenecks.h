/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What makes a run slow although nothing is wrong with it. A bottleneck is not a finding. All text
 * may hold other people's names, and is not yet escaped.
 */
#pragma once

#include "analyze/rules/phrases.h"
#include "analyze/stats/stats.h"

#define MOST_BOTTLENECKS 32
#define BOTTLENECK_SENTENCES 8

/*
 * Meant to be shown as
 *
 *	bottleneck  KIND  HOST pid PID DEVICE QP QP_NUM, SUMMARY
 *	  each line of EVIDENCE
 *	  ADVICE
 */
struct bottleneck {
	const char *kind;
	const struct model_process *process; /* of several, the one that it costs most */
	const struct model_device *device; /* these two may be NULL */
	const struct model_qp *qp;
	int64_t cost; /* in ns, as is `run` */
	int64_t run; /* the time of which the cost is a share */
	bool upper_bound; /* the cost includes time that no change may save */
	bool asleep; /* the cost has no time in which the process ran, or waited for a CPU */
	uint32_t similar; /* other processes that it stands for; its evidence says so too */
	struct phrase place; /* in the program; empty if that is not known */
	struct phrase summary;
	struct phrase evidence[BOTTLENECK_SENTENCES];
	size_t evidence_count;
	struct phrase advice;
};

/* The costliest first. Zeroed memory is an empty list. */
struct bottlenecks {
	struct bottleneck *items;
	size_t count;
};

/* Of what the finished statistics select. Returns 0 or -1. */
int bottlenecks_find(struct bottlenecks *found, const struct stats *stats, struct error *error);

void bottlenecks_clear(struct bottlenecks *found);
