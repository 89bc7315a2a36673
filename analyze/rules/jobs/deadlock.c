// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * When every process waits, none is plainly at fault. The likeliest has taken the most messages
 * without answering, and awaits no answer itself: it waits for something outside the routine.
 */
#include "analyze/rules/jobs/private.h"

static uint32_t find_cycle(struct wait_graph *graph)
{
	for (uint32_t start = 0; start < graph->node_count; start++) {
		uint32_t at = start;

		while (at != NO_NODE && !graph->nodes[at].visit) {
			graph->nodes[at].visit = start + 1;
			at = graph->nodes[at].waits_for;
		}
		if (at != NO_NODE && graph->nodes[at].visit == start + 1)
			return at;
	}
	return NO_NODE;
}

static void count_debts(struct wait_graph *graph)
{
	for_each_flow(graph, link, side) {
		int64_t lead = link_lead(link, side);

		graph->nodes[link->ends[side]].owed -= lead;
		graph->nodes[link->ends[!side]].owed += lead;
		graph->nodes[link->ends[side]].partners +=
			link_is_level(link) || lead || link_lead(link, !side);
	}
}

static bool awaits_nothing(const struct wait_node *node)
{
	return node->role == ROLE_WAITING && node->waits_for == NO_NODE;
}

static bool spoke_last(const struct wait_link *link, int side)
{
	if (link->sized && !link_is_level(link))
		return link->flows[side].last_taken > link->flows[!side].last_taken;
	return link->flows[side].messages == link->flows[!side].messages + 1;
}

/*
 * A debtor may be held up itself: by one to which it has sent a last, unusual message, or by a
 * partner that has no other and has not begun the turn that the rest are in.
 */
static uint32_t behind_debtor(const struct wait_graph *graph, uint32_t debtor)
{
	uint32_t late = NO_NODE, late_count = 0;

	for_each_flow(graph, link, side) {
		const struct wait_node *other = &graph->nodes[link->ends[!side]];

		if (link->ends[side] != debtor || !link->counted || !awaits_nothing(other))
			continue;
		if (spoke_last(link, side))
			return link->ends[!side];
		if (link_is_level(link) && other->partners == 1 &&
		    graph->nodes[debtor].partners > 2) {
			late = link->ends[!side];
			late_count++;
		}
	}
	return late_count == 1 ? late : debtor;
}

#define MOST_DEBTORS 4

static int64_t debt_of(const struct wait_node *node)
{
	return node->role == ROLE_WAITING && node->owed > 0 ?
		       2 * node->owed + awaits_nothing(node) :
		       0;
}

/* NO_NODE unless the greatest debtors all lead to the same process. */
static uint32_t likely_root(const struct wait_graph *graph)
{
	uint32_t root = NO_NODE, debtors = 0;
	int64_t most = 1;

	for_each_node(graph, node)
		most = MAX(most, debt_of(node));
	for_each_node(graph, node) {
		uint32_t behind;

		if (debt_of(node) != most)
			continue;
		behind = behind_debtor(graph, node_index(graph, node));
		if (++debtors > MOST_DEBTORS || (root != NO_NODE && root != behind))
			return NO_NODE;
		root = behind;
	}
	return root;
}

void deadlock_judge(struct wait_graph *graph, struct wait_verdict *verdict)
{
	uint32_t cycle = find_cycle(graph);
	int64_t recurring = 0;
	bool all_poll = true, unfinished = false;

	for_each_node(graph, node) {
		if (node->role != ROLE_WAITING)
			continue;
		verdict->usual_pause = MAX(verdict->usual_pause, node->longest_pause);
		recurring = MAX(recurring, node->recurring_pause);
		all_poll &= !node->sleeps;
		unfinished |= !node->ended || node_ended_badly(node);
	}
	if (verdict->waiting < 2 || !unfinished || (!graph->ranked && cycle == NO_NODE) ||
	    !outlasts(verdict, recurring))
		return;
	/* With no demand, only the polling itself tells a deadlock from a rest. */
	if (!verdict->demanded &&
	    (!all_poll || (verdict->counted && verdict->waited < 2 * STALL_NS)))
		return;
	count_debts(graph);
	verdict->outcome = JOB_DEADLOCKED;
	verdict->weak = (!verdict->demanded && verdict->counted) ||
			!outlasts(verdict, verdict->usual_pause);
	verdict->cycle = cycle;
	verdict->root = graph->rough ? NO_NODE : likely_root(graph);
}
