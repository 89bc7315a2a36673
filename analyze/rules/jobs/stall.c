// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A job has stalled when all its traffic has ceased and some process still waits. A chain of waits
 * can start only at a process that does not wait itself, so those are the suspects.
 *
 * An idle server waits too, and its clients do not. So a suspect is accused only if a waiting
 * process has a demand on it, or if those that wait outnumber those that do not.
 */
#include "analyze/rules/jobs/private.h"

/* How late a time may be noted, and how long a process that polls may go unscheduled. */
#define ROUND_NS (100 * (int64_t)NS_PER_MS)
#define POLL_GAP_NS (500 * (int64_t)NS_PER_MS)

/* Traffic that the job's end set off, such as a farewell, does not undo the stall before it. */
static bool resumed_after(const struct wait_node *node, int64_t cutoff)
{
	return node->resumed && node->resumed >= cutoff - ROUND_NS && node->paused < cutoff;
}

static int64_t moved_by(const struct wait_node *node, int64_t cutoff)
{
	return resumed_after(node, cutoff) ? node->paused : node->moved;
}

/* A message would have woken a process that really slept on its CQ. */
static int64_t waited_until(const struct wait_node *node, int64_t cutoff)
{
	if (resumed_after(node, cutoff))
		return node->waited_in_pause ? cutoff : 0;
	return MIN(cutoff,
		   node->sleeps && node->demand != DEMAND_UNTAKEN ? node->watched : node->polled);
}

static enum wait_role role_of(const struct wait_node *node, int64_t since, int64_t cutoff)
{
	int64_t limit = MIN(cutoff, node->horizon), until = waited_until(node, cutoff);

	if (node->ended && node->ended < cutoff)
		return ROLE_ENDED;
	if (!node->watched || (!node->ended && node->horizon - since < STALL_NS / 2))
		return ROLE_UNSEEN;
	if (node->stopped || node->ticks || until <= since)
		return ROLE_ABSENT;
	/* One that has given up was still kept waiting. */
	return limit - until <= POLL_GAP_NS || until - since >= STALL_NS ? ROLE_WAITING :
									   ROLE_ABSENT;
}

static void note_demands(struct wait_graph *graph, struct wait_verdict *verdict)
{
	for_each_flow(graph, link, side) {
		struct wait_node *from = &graph->nodes[link->ends[side]];
		struct wait_node *to = &graph->nodes[link->ends[!side]];
		enum wait_demand demand = link_demand(link, side);

		to->linked = true;
		if (from->role != ROLE_WAITING)
			continue;
		to->near_waiter = true;
		verdict->counted |= link->counted;
		if (!demand)
			continue;
		verdict->demanded = true;
		to->demand = MAX(to->demand, demand);
		if (from->waits_for == NO_NODE || to->role != ROLE_WAITING)
			from->waits_for = link->ends[!side];
	}
}

void stall_survey(struct wait_graph *graph, int64_t cutoff, struct wait_verdict *verdict)
{
	verdict->still_since = verdict->waited = verdict->waiting = 0;
	verdict->demanded = verdict->counted = false;
	for_each_node(graph, node) {
		verdict->still_since = MAX(verdict->still_since, moved_by(node, cutoff));
		node->demand = DEMAND_NONE;
	}
	for_each_flow(graph, link, side)
		if (link->flows[side].untaken)
			graph->nodes[link->ends[!side]].demand = DEMAND_UNTAKEN;
	for_each_node(graph, node) {
		node->role = role_of(node, verdict->still_since, cutoff);
		if (node->role == ROLE_WAITING) {
			verdict->waiting++;
			verdict->waited = MAX(verdict->waited,
					      waited_until(node, cutoff) - verdict->still_since);
		}
		node->demand = DEMAND_NONE;
		node->waits_for = NO_NODE;
		node->near_waiter = false;
	}
	note_demands(graph, verdict);
}

/* One that never took part, or that packed up and left, is missed only if it is asked for. */
static bool is_suspect(const struct wait_node *node)
{
	if (node->role == ROLE_WAITING || (node->linked && !node->near_waiter))
		return false;
	if (node->stopped)
		return true;
	return node->demand || node_ended_badly(node) ? !node->never_worked || node->demand :
							!node->never_worked && !node->tore_down;
}

static int suspicion(const struct wait_node *node, int64_t since)
{
	bool recent = MAX(node->moved, node->polled) >= since - SURVIVAL_NS;
	bool finished = node->role == ROLE_ENDED && !node->status;
	bool halted = node->stopped || (node->role == ROLE_ENDED && !finished);

	return 32 * !!node->demand + 16 * halted + 8 * (node->demand == DEMAND_UNTAKEN) +
	       4 * (recent || node->role == ROLE_UNSEEN) + 2 * !finished +
	       (node->role != ROLE_UNSEEN);
}

/* Of equals, the first to stop. */
static struct wait_node *chief_suspect(struct wait_graph *graph, struct wait_verdict *verdict)
{
	struct wait_node *chief = NULL;
	int highest = -1;

	verdict->suspects = 0;
	for_each_node(graph, node) {
		int score = is_suspect(node) ? suspicion(node, verdict->still_since) : -1;

		if (score > highest || (chief && score == highest && node->moved < chief->moved)) {
			chief = node;
			highest = score;
		}
	}
	for_each_node(graph, node)
		verdict->suspects += chief && is_suspect(node) && !node->demand == !chief->demand &&
				     (node->stopped || !chief->stopped) &&
				     (node->role != ROLE_ENDED || chief->role == ROLE_ENDED);
	return chief;
}

/* Its own longest absence, or one that two processes have had, as when they take turns at a task.
 */
static int64_t usual_absence(const struct wait_graph *graph, const struct wait_node *root)
{
	int64_t longest = 0, second = 0;

	for_each_node(graph, node) {
		second = MAX(second, MIN(longest, node->longest_absence));
		longest = MAX(longest, node->longest_absence);
	}
	return MAX(second, root->longest_absence);
}

static bool waited_long(const struct wait_node *root, const struct wait_verdict *verdict)
{
	/* It may be starting up, computing, or short of a CPU. */
	int64_t least = root->never_worked ? SURVIVAL_NS : root->running ? 2 * STALL_NS : STALL_NS;

	if (root->role == ROLE_ENDED)
		return verdict->still_since + verdict->waited - root->ended >= STALL_NS;
	/* No pause of its own accord looks like that. */
	if (root->stopped)
		return true;
	return verdict->waited >= least && outlasts(verdict, root->recurring_absence);
}

/* If all who were concerned then ended well, the wait was part of an orderly end. */
static bool ended_in_order(const struct wait_graph *graph, const struct wait_node *root)
{
	if (root->role != ROLE_UNSEEN && (!root->ended || node_ended_badly(root)))
		return false;
	for_each_node(graph, node)
		if (node->role == ROLE_WAITING && (!node->ended || node_ended_badly(node)))
			return false;
	return true;
}

static bool is_missed(const struct wait_graph *graph, const struct wait_node *root,
		      struct wait_verdict *verdict)
{
	uint32_t peers = 0, demanded = 0;

	for_each_node(graph, node) {
		if (node->role != ROLE_ABSENT && node->role != root->role)
			continue;
		peers += is_suspect(node) && (node->role != ROLE_ENDED || !node->tore_down);
		demanded += node->demand != DEMAND_NONE;
	}
	if (verdict->waiting >= 2 && verdict->waiting >= peers + !root->demand) {
		verdict->weak = !graph->ranked && !verdict->demanded && !root->stopped;
		return !verdict->weak || root->role == ROLE_ABSENT ||
		       (root->role == ROLE_ENDED && root->status);
	}
	if (root->role == ROLE_UNSEEN)
		return false;
	if (root->stopped && graph->ranked)
		return true;
	/* A demand on every client is only how this server's exchanges end. */
	if (!root->demand || (demanded > 1 && 2 * demanded > peers))
		return false;
	if (root->role == ROLE_ENDED)
		return root->status || (graph->ranked && !root->tore_down);
	verdict->weak = !graph->ranked && root->demand != DEMAND_UNTAKEN && !root->stopped;
	return true;
}

void stall_mark_direct(struct wait_graph *graph, uint32_t root)
{
	for_each_flow(graph, link, side) {
		struct wait_node *node = &graph->nodes[link->ends[side]];

		if (link->ends[!side] != root || node->role != ROLE_WAITING)
			continue;
		node->direct = link_demand(link, side) || node->waits_for == NO_NODE;
		if (link_demand(link, side))
			node->waits_for = root;
	}
}

/* Those that have finished, or never began, leave the rest free to wait for each other. */
static bool only_waiters_remain(const struct wait_graph *graph)
{
	for_each_node(graph, node)
		if (node->role == ROLE_UNSEEN || (node->role == ROLE_ABSENT && !node->never_worked))
			return false;
	return true;
}

void stall_judge(struct wait_graph *graph, struct wait_verdict *verdict)
{
	struct wait_node *root;

	if (verdict->waited < STALL_NS)
		return;
	root = chief_suspect(graph, verdict);
	if (!root) {
		if (only_waiters_remain(graph))
			deadlock_judge(graph, verdict);
		return;
	}
	verdict->usual_pause = usual_absence(graph, root);
	if (!waited_long(root, verdict) || ended_in_order(graph, root) ||
	    !is_missed(graph, root, verdict))
		return;
	verdict->weak |= root->role != ROLE_ENDED && !root->stopped &&
			 !outlasts(verdict, verdict->usual_pause);
	verdict->outcome = root->role == ROLE_ENDED ? JOB_RANK_DIED : JOB_HANGS;
	verdict->root = node_index(graph, root);
}
