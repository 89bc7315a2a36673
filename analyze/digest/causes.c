// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * With no order of events to follow, a chain of waits is followed by its sums. A process that is
 * waited for, and itself waits less than half as long as its waiter, is the cause. One that waits
 * about as long passes the blame to the process that it waits for most. Where all in a loop wait
 * alike, the one that waits least is charged only with the difference.
 */
#include "analyze/digest/estimate.h"
#include "analyze/stats/waits_private.h"

struct chain_link {
	const struct wait_pair *longest; /* its longest wait */
	struct rank_time *root; /* where the blame that it passes on ends; NULL for the network */
	size_t walk; /* the first that reached it, from 1 */
};

static int64_t held_up(const struct rank_time *rank)
{
	return rank->waiting + rank->transit;
}

static bool is_cause(const struct rank_time *peer, const struct rank_time *waiter)
{
	return !peer->process || held_up(peer) < waiter->waiting / 2;
}

/* The process to which it passes the blame; NULL if the chain ends there, with its `root` set. */
static struct rank_time *step(struct chain_link *links, struct rank_time *rank)
{
	struct chain_link *link = &links[rank->process->index];

	if (!link->longest || rank->transit > rank->waiting)
		link->root = rank->transit > rank->own ? NULL : rank;
	else if (is_cause(link->longest->peer, rank))
		link->root = link->longest->peer;
	else
		return link->longest->peer;
	return NULL;
}

static struct rank_time *least_in_loop(struct chain_link *links, struct rank_time *start)
{
	struct rank_time *least = start;

	for (struct rank_time *at = step(links, start); at && at != start; at = step(links, at))
		if (held_up(at) < held_up(least))
			least = at;
	return least;
}

static void find_root(struct chain_link *links, struct rank_time *start, size_t walk)
{
	struct rank_time *at = start, *last = start, *root;

	for (; at && !links[at->process->index].walk; at = step(links, last = at))
		links[at->process->index].walk = walk;
	if (at && links[at->process->index].walk == walk)
		root = least_in_loop(links, at);
	else
		root = links[(at ?: last)->process->index].root;
	for (at = start; at && links[at->process->index].walk == walk;) {
		struct chain_link *link = &links[at->process->index];

		at = step(links, at);
		link->root = root;
		link->walk = SIZE_MAX;
	}
}

static void charge(struct waits *waits, const struct chain_link *links, struct wait_pair *pair)
{
	struct rank_time *rank = pair->rank, *origin = pair->peer;
	int64_t amount = pair->direct;

	if (!is_cause(origin, rank)) {
		origin = links[origin->process->index].root;
		if (!origin || held_up(origin) >= held_up(rank))
			return;
		if (!is_cause(origin, rank))
			amount -= (int64_t)((double)amount * (double)held_up(origin) /
					    (double)held_up(rank));
	}
	if (origin == rank)
		return;
	origin->caused += amount;
	pair = origin == pair->peer ? pair : obtain_pair(waits, rank, origin);
	if (pair)
		pair->caused += amount;
}

void waits_trace_causes(struct waits *waits)
{
	struct chain_link *links = checked(waits, calloc(waits->ranks.count + 1, sizeof(*links)));
	/* Charging adds pairs, so the map cannot be walked meanwhile. */
	struct wait_pair **pairs = checked(waits, calloc(waits->pairs.count + 1, sizeof(void *)));
	size_t count = 0;

	map_for_each(&waits->pairs, entry) {
		struct wait_pair *pair = entry->value;
		struct chain_link *link;

		if (!links || !pairs || !pair->direct || pair->peer == pair->rank)
			continue;
		pairs[count++] = pair;
		link = &links[pair->rank->process->index];
		if (!link->longest || pair->direct > link->longest->direct)
			link->longest = pair;
	}
	for (size_t i = 0; count && i < waits->ranks.count; i++)
		if (waits->ranks.items[i] && !links[i].walk)
			find_root(links, waits->ranks.items[i], i + 1);
	for (size_t i = 0; i < count; i++)
		charge(waits, links, pairs[i]);
	array_for_each(&waits->ranks, rank)
		if (*rank)
			(*rank)->caused_unsure = MIN((*rank)->caused_unsure, (*rank)->caused);
	free(links);
	free(pairs);
}
