// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Long spells may be a process's job, as they are a server's. Only its traffic tells its role, so
 * it is set against those with like traffic, or against its own past.
 *
 * Traffic that is like no other's need not mean other work: a collective gives its root, and the
 * ranks beyond a power of two, partners of their own. So where the ranks exchange messages as
 * equals, such a process is only weakly excused, unless it has traffic to match its time.
 */
#include "analyze/rules/checks/straggler.h"

/* A peer that gets less than this part of what the busiest gets is no partner. */
#define RARE_PART 16
#define HUB_FACTOR 1.55

static int by_value(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static bool has_connections(const struct rank_time *time)
{
	return time->sends - time->datagrams >= LEAST_STEPS;
}

/* Beside connections, datagrams only set those up, and how many it takes is a matter of chance. */
static uint64_t work_sends(const struct rank_time *time, uint64_t sends, uint64_t datagrams)
{
	return has_connections(time) ? sends - datagrams : sends;
}

static uint64_t rank_sends(const struct rank_time *time)
{
	return work_sends(time, time->sends, time->datagrams);
}

uint64_t pair_sends(const struct wait_pair *pair)
{
	return work_sends(pair->rank, pair->sends, pair->datagrams);
}

static bool has_same_role(const struct member *one, const struct member *other)
{
	return one->peers == other->peers &&
	       is_near(rank_sends(one->time), rank_sends(other->time), 1.5) &&
	       is_near(one->time->bytes, other->time->bytes, 2);
}

bool is_server(const struct member *member)
{
	return member->peers > 2 && member->clients > 2;
}

static bool is_pipeline(const struct team *team)
{
	size_t ends = 0;

	for (size_t i = 0; i < team->count; i++) {
		if (team->members[i].peers > 2)
			return false;
		ends += team->members[i].peers < 2;
	}
	return ends;
}

size_t others_spells(const struct team *team, const struct slowness *slow, bool same_role)
{
	size_t count = 0;

	for (const struct member *other = team->members; other < team->members + team->count;
	     other++)
		if (other != slow->suspect && (!same_role || has_same_role(slow->suspect, other)))
			team->values[count++] = rank_nth_spell(other->time, slow->steps / 2);
	qsort(team->values, count, sizeof(*team->values), by_value);
	return count;
}

/* Partners in a star, a tree or a chain are too few for one. */
static bool has_loop(const struct team *team)
{
	size_t partners = 0;

	for (size_t i = 0; i < team->count; i++)
		partners += team->members[i].partners;
	return partners >= 2 * team->count;
}

/* Clients of several servers form loops too, but have no partner like themselves. */
static bool is_among_equals(const struct team *team)
{
	for (size_t i = 0; i < team->count; i++)
		if (team->members[i].has_like_partner)
			return has_loop(team);
	return false;
}

/* In an allreduce of three ranks, one stands in for another, and so they form no loop. */
static bool is_middle_of_three(const struct team *team, const struct member *member)
{
	return team->job->ranked && team->count == 3 && member->partners == 2;
}

/* Whether it sends far more than most others, as those near a tree's root do. */
static bool is_hub(const struct team *team, const struct member *member)
{
	size_t lesser = 0;

	for (size_t i = 0; i < team->count; i++)
		lesser += (double)team->members[i].time->bytes * HUB_FACTOR <=
			  (double)member->time->bytes;
	return 2 * lesser > team->count - 1;
}

/*
 * The root of a binomial tree has the traffic of its first child. But it waits for the others' work
 * and then does its own, while a straggler works when they do. A reduction and a broadcast may use
 * different trees, which together have loops.
 */
static bool is_root(const struct team *team, const struct slowness *slow)
{
	const struct member *suspect = slow->suspect;
	size_t count = others_spells(team, slow, false);
	int64_t work = team->values[(count - 1) / 2];
	uint32_t children = MAX(suspect->peers, suspect->partners);

	return (!has_loop(team) || is_hub(team, suspect)) &&
	       (uint64_t)1 << MIN(children, 32) >= team->count && work >= (int64_t)NS_PER_MS &&
	       suspect->time->waiting >= (int64_t)slow->steps * work / 2;
}

static int64_t messages_handled(const struct rank_time *time)
{
	return (int64_t)(time->sends + time->receives);
}

static int64_t bytes_handled(const struct rank_time *time)
{
	return (int64_t)(time->bytes + time->received_bytes);
}

/* How many times as much the suspect handles as three quarters of the others do at most. */
static double load_of(const struct team *team, const struct member *suspect,
		      int64_t (*handled)(const struct rank_time *time))
{
	size_t count = 0;

	for (size_t i = 0; i < team->count; i++)
		if (&team->members[i] != suspect)
			team->values[count++] = handled(team->members[i].time);
	qsort(team->values, count, sizeof(*team->values), by_value);
	return (double)handled(suspect->time) / (double)MAX(team->values[count - 1 - count / 4], 1);
}

static bool is_out_of_proportion(const struct team *team, const struct slowness *slow)
{
	double messages = load_of(team, slow->suspect, messages_handled);
	double bytes = load_of(team, slow->suspect, bytes_handled);

	/* One that resends datagrams to a straggler seems to work too, but for less long. */
	for (size_t i = 0; i < team->count; i++)
		if (team->members[i].time->own > slow->suspect->time->own)
			return false;
	return (double)slow->least >= SLOWER * MAX(messages, bytes) * (double)slow->usual;
}

enum excuse find_excuse(const struct team *team, const struct slowness *slow)
{
	const int64_t *values = team->values;
	size_t count = others_spells(team, slow, true), working = 0;
	bool collective = is_among_equals(team) || is_middle_of_three(team, slow->suspect);
	bool far_slower = slow->usual < slow->least / 4;

	/* It did the same work as the others, until it turned slow. */
	if (slow->earlier && is_near(slow->earlier, slow->usual, SLOWER))
		return NO_EXCUSE;
	/* Datagrams are acknowledged and resent, which hides whether a hub waited before it worked.
	 */
	if (!has_connections(slow->suspect->time) && is_hub(team, slow->suspect))
		return EXCUSED;
	if ((count && !is_slower(slow->least, values[(count - 1) / 2])) ||
	    (far_slower && is_root(team, slow)))
		return EXCUSED;
	if (!count && (far_slower || is_server(slow->suspect)))
		return collective && is_out_of_proportion(team, slow) ? WEAK_EXCUSE : EXCUSED;
	if (!is_pipeline(team) || is_among_equals(team) || slow->usual < slow->least / 8)
		return NO_EXCUSE;
	/* Stages that all differ have different work. */
	count = others_spells(team, slow, false);
	while (working < count - 1 && values[working] < slow->usual / 8)
		working++;
	return is_slower(slow->usual, values[working + (count - working) / 4]) ? EXCUSED :
										 NO_EXCUSE;
}

static void count_peers(const struct waits *waits, struct member *members)
{
	map_for_each(&waits->pairs, entry) {
		const struct wait_pair *pair = entry->value;
		struct member *member = &members[pair->rank->process->index];

		member->time = pair->rank;
		member->busiest = MAX(member->busiest, pair_sends(pair));
	}
	map_for_each(&waits->pairs, entry) {
		const struct wait_pair *pair = entry->value;
		struct member *member = &members[pair->rank->process->index];

		member->peers += pair_sends(pair) > member->busiest / 4;
	}
}

/* Only its receiver knows where a datagram went. */
static bool sends_often(const struct member *members, const struct wait_pair *pair,
			const struct wait_pair *reverse)
{
	uint64_t sends = has_connections(pair->rank) ? pair_sends(pair) : reverse->receives;

	return sends >= LEAST_STEPS &&
	       sends >= members[pair->rank->process->index].busiest / RARE_PART;
}

static bool are_partners(const struct waits *waits, const struct member *members,
			 const struct wait_pair *pair)
{
	const struct wait_pair *reverse = waits_pair(waits, pair->peer, pair->rank);

	return reverse && reverse != pair && sends_often(members, pair, reverse) &&
	       sends_often(members, reverse, pair);
}

/* Whether the pair's first process is in the second's team, and talks to one peer alone. */
static bool is_client(const struct model_jobs *jobs, const struct member *members,
		      const struct wait_pair *pair)
{
	uint32_t own = pair->rank->process->index;

	return members[own].peers == 1 && pair->rank->first && pair->peer->process &&
	       jobs->places[own].job == jobs->places[pair->peer->process->index].job;
}

void describe_members(const struct waits *waits, const struct model_jobs *jobs,
		      struct member *members)
{
	count_peers(waits, members);
	map_for_each(&waits->pairs, entry) {
		const struct wait_pair *pair = entry->value;

		members[pair->rank->process->index].partners += are_partners(waits, members, pair);
		if (is_client(jobs, members, pair))
			members[pair->peer->process->index].clients++;
	}
	map_for_each(&waits->pairs, entry) {
		const struct wait_pair *pair = entry->value;
		struct member *member = &members[pair->rank->process->index];

		if (!member->has_like_partner && are_partners(waits, members, pair))
			member->has_like_partner =
				member->partners == members[pair->peer->process->index].partners;
	}
}
