// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * In a job that fails, most processes end badly, and only the first such end can be the cause. It
 * is not the cause if the job had stalled before it, as when a process gives up waiting, or if most
 * of the job ended with it, as at a time limit.
 */
#include <signal.h>
#include <sys/wait.h>

#include "analyze/rules/jobs/private.h"
#include "util/process.h"

/* Ends that are this close may have one cause. A request to end may take longer to go round. */
#define MOMENT_NS (500 * (int64_t)NS_PER_MS)
#define SHUTDOWN_SPREAD_NS (2 * (int64_t)NS_PER_S)
/* Whoever kills a whole job outright gets through one host's processes in this time. */
#define SWEEP_NS (150 * (int64_t)NS_PER_MS)

int signal_in_status(int32_t status)
{
	int passed_on = WEXITSTATUS(status) - 128;

	if (status == STATUS_UNKNOWN)
		return 0;
	if (WIFSIGNALED(status))
		return WTERMSIG(status);
	return passed_on > 0 && passed_on < NSIG ? passed_on : 0;
}

static bool was_asked_to_end(const struct wait_node *node)
{
	return node->told_to_end || signal_asks_to_end(signal_in_status(node->status));
}

static bool was_killed_outright(const struct wait_node *node)
{
	return signal_in_status(node->status) == SIGKILL && !node->told_to_end;
}

static bool crashed(const struct wait_node *node)
{
	int signal = signal_in_status(node->status);

	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

static struct wait_node *first_end(struct wait_graph *graph)
{
	struct wait_node *first = NULL;
	int64_t last_traffic = 0;

	for_each_flow(graph, link, side) {
		graph->nodes[link->ends[side]].victim |= link->flows[side].failed;
		graph->nodes[link->ends[!side]].needed |= link->flows[side].failed;
	}
	for_each_node(graph, node)
		last_traffic = MAX(last_traffic, node->moved);
	for_each_node(graph, node) {
		bool survived = node->ended < last_traffic - SURVIVAL_NS && !node->told_to_end;

		if (node->ended && !node->victim &&
		    (node->needed || (node_ended_badly(node) && !survived)) &&
		    (!first || node->ended < first->ended))
			first = node;
	}
	return first;
}

/* On a loaded host a killed process takes long to go, but shows no life meanwhile. */
static bool ended_with(const struct wait_node *node, const struct wait_node *dead)
{
	int64_t spread = was_asked_to_end(dead) ? SHUTDOWN_SPREAD_NS : MOMENT_NS;

	if (was_killed_outright(dead) && node->host == dead->host &&
	    node->last_sign - dead->ended > SWEEP_NS)
		return false;
	return node->ended && (node->ended - dead->ended <= spread ||
			       (node->ended - dead->ended <= SURVIVAL_NS &&
				node->last_sign - dead->ended <= MOMENT_NS / 2));
}

/* What became of the processes that outlived one. */
struct aftermath {
	uint32_t others;
	uint32_t at_once; /* ended in the same moment */
	uint32_t alike; /* and in the same way */
	uint32_t victims;
	uint32_t ended_badly; /* the victims apart */
	int64_t next_end;
};

static struct aftermath aftermath_of(const struct wait_graph *graph, const struct wait_node *dead)
{
	struct aftermath after = {};

	for_each_node(graph, node) {
		bool at_once = ended_with(node, dead);

		if (node == dead || !node->horizon ||
		    (node->ended && node->ended < dead->ended && !node->victim))
			continue;
		after.others++;
		after.victims += node->victim;
		if (node->ended && (!after.next_end || node->ended < after.next_end))
			after.next_end = node->ended;
		if (node->victim && !node->told_to_end)
			continue;
		after.ended_badly += node_ended_badly(node);
		after.at_once += at_once;
		after.alike += at_once && (dead->told_to_end ? node->told_to_end :
							       node->status == dead->status);
	}
	return after;
}

static bool ended_with_most(const struct wait_node *first, const struct aftermath *after)
{
	uint32_t along = was_asked_to_end(first) ? after->at_once : after->alike;

	return node_ended_badly(first) && 2 * (along + 1) > after->others + 1;
}

/* Outside a launched job, a failure at a single peer is the business of that connection. */
static bool was_needed(const struct wait_graph *graph, const struct wait_node *dead,
		       const struct aftermath *after, const struct wait_verdict *verdict)
{
	bool waited = verdict->waited >= STALL_NS &&
		      verdict->still_since + verdict->waited - dead->ended >= STALL_NS;
	uint32_t waiting = waited ? verdict->waiting : 0;

	if (dead->needed)
		return graph->ranked || after->victims + MAX(waiting, after->ended_badly) >= 2;
	if (waited && (dead->demand || waiting >= 2))
		return graph->ranked || dead->demand || !dead->tore_down;
	if (dead->tore_down)
		return false;
	return graph->ranked ? waiting || after->ended_badly || after->victims :
			       crashed(dead) && after->ended_badly >= 2;
}

/* The survivors' roles are those that they had when the first of them ended. */
static void survey_survivors(struct wait_graph *graph, const struct wait_node *dead,
			     struct wait_verdict *verdict)
{
	int64_t cutoff = INT64_MAX;

	for_each_node(graph, node)
		if (node_ended_badly(node) && !node->victim &&
		    node->ended > dead->ended + MOMENT_NS)
			cutoff = MIN(cutoff, node->ended);
	stall_survey(graph, cutoff, verdict);
}

static void judge_death(struct wait_graph *graph, struct wait_node *dead,
			const struct aftermath *after, struct wait_verdict *verdict)
{
	survey_survivors(graph, dead, verdict);
	if (!was_needed(graph, dead, after, verdict))
		return;
	verdict->outcome = JOB_RANK_DIED;
	verdict->root = node_index(graph, dead);
	verdict->suspects = 1;
	verdict->companions = node_ended_badly(dead) ? after->alike : 0;
}

/* Requests fail to a process whose end, if it has ended, is not on record. */
static bool judge_unseen_death(struct wait_graph *graph, const struct wait_node *first,
			       struct wait_verdict *verdict)
{
	if (!graph->ranked || (first && first->needed))
		return false;
	for_each_node(graph, node) {
		if (node->needed && !node->ended) {
			stall_survey(graph, INT64_MAX, verdict);
			verdict->outcome = JOB_RANK_DIED;
			verdict->root = node_index(graph, node);
			verdict->suspects = 1;
			return true;
		}
	}
	return false;
}

/* Whether a lone end is a better account than the stall that came before it. */
static bool outweighs_stall(const struct wait_graph *graph, const struct wait_node *dead,
			    const struct wait_verdict *stall)
{
	const struct wait_node *root = stall->root == NO_NODE ? NULL : &graph->nodes[stall->root];

	if (stall->outcome == JOB_RANK_DIED)
		return false;
	if (stall->outcome == JOB_HANGS && root == dead)
		return !was_asked_to_end(dead);
	/* A root that came back had only been slow. */
	return crashed(dead) || (stall->outcome == JOB_HANGS && root && root->moved > dead->ended);
}

static void judge(struct wait_graph *graph, struct wait_verdict *verdict)
{
	struct wait_node *first = first_end(graph);
	int64_t cutoff = first ? first->ended : INT64_MAX;
	struct wait_verdict death;
	struct aftermath after;

	verdict->first_end = first ? node_index(graph, first) : NO_NODE;
	if (judge_unseen_death(graph, first, verdict))
		return;
	death = *verdict;
	stall_survey(graph, cutoff, verdict);
	stall_judge(graph, verdict);
	if (!first)
		return;
	after = aftermath_of(graph, first);
	if (ended_with_most(first, &after)) {
		if (!verdict->outcome && (graph->ranked || after.others >= 2) &&
		    (was_asked_to_end(first) || signal_in_status(first->status) == SIGKILL))
			verdict->outcome = JOB_CUT_OFF;
		if (verdict->outcome == JOB_CUT_OFF && graph->ranked && was_killed_outright(first))
			verdict->head_start = MAX(after.next_end - first->ended, 0);
		return;
	}
	if (verdict->outcome && !outweighs_stall(graph, first, verdict))
		return;
	judge_death(graph, first, &after, &death);
	if (death.outcome)
		*verdict = death;
	else
		stall_survey(graph, cutoff, verdict);
}

struct wait_verdict wait_graph_judge(struct wait_graph *graph)
{
	struct wait_verdict verdict = { .root = NO_NODE, .cycle = NO_NODE };

	judge(graph, &verdict);
	if (verdict.root != NO_NODE)
		stall_mark_direct(graph, verdict.root);
	return verdict;
}
