/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files that judge a wait-for graph ask of each other. */
#pragma once

#include <sys/param.h>

#include "analyze/rules/jobs/graph.h"

/* No shorter wait is taken for a hang. */
#define STALL_NS ((int64_t)NS_PER_S)
/* A job that works on for this long after a process has gone could do without it. */
#define SURVIVAL_NS (5 * (int64_t)NS_PER_S)

#define for_each_node(graph, node)                                                                 \
	for (struct wait_node *node = (graph)->nodes; node < (graph)->nodes + (graph)->node_count; \
	     node++)

/* Visits each link twice, as `side` is each of its ends in turn. */
#define for_each_flow(graph, link, side)                                  \
	for (const struct wait_link *link = (graph)->links;               \
	     link && link < (graph)->links + (graph)->link_count; link++) \
		for (int side = 0; side < 2; side++)

static inline uint32_t node_index(const struct wait_graph *graph, const struct wait_node *node)
{
	return node - graph->nodes;
}

/* Whether the job has waited clearly longer than in an earlier pause. */
static inline bool outlasts(const struct wait_verdict *verdict, int64_t pause)
{
	return verdict->waited >= pause + pause / 2;
}

/* links.c */
/* How many answers ends[side] awaits, where the two ends take turns; else 0. */
int64_t link_lead(const struct wait_link *link, int side);
/* Whether they take turns, and neither awaits an answer. */
bool link_is_level(const struct wait_link *link);

/* stall.c */
/* Gives each node its role and demands as they were at `cutoff`, and fills in the figures. */
void stall_survey(struct wait_graph *graph, int64_t cutoff, struct wait_verdict *verdict);
/* After that: sets the outcome and the root, if the job had stalled. */
void stall_judge(struct wait_graph *graph, struct wait_verdict *verdict);
void stall_mark_direct(struct wait_graph *graph, uint32_t root);

/* deadlock.c */
void deadlock_judge(struct wait_graph *graph, struct wait_verdict *verdict);
