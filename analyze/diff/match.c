// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Which processes of one run stand for which of the other. PIDs, QP numbers and hosts differ from
 * run to run, so processes are matched by rank and program, then what is left by rank, then by
 * program, and last by nothing. Where several share that key, they are told apart by their roles,
 * if both runs have the same roles. Those that are still alike are added up.
 */
#include <math.h>

#include "analyze/diff/private.h"

struct candidate {
	const struct run_process *process;
	int side;
	bool matched;
	int32_t rank; /* these two are the key of the present step: -1 and "" if not part of it */
	const char *program;
};

static int compare_keys(const struct candidate *a, const struct candidate *b)
{
	return ((a->rank > b->rank) - (a->rank < b->rank)) ?: strcmp(a->program, b->program);
}

static int by_key_and_role(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_keys(a, b) ?: (int)a->process->role - (int)b->process->role;
}

static void add_work(struct run_diff *diff, struct run_work *sum, const struct run_work *work)
{
	sum->contention_known =
		work->contention_known && (sum->contention_known || !sum->processes);
	sum->processes++;
	sum->qps += work->qps;
	sum->has_peers |= work->has_peers;
	settings_merge(&sum->settings, &work->settings);
	if (sum->sends && !work->sends)
		return;
	if (work->sends && !sum->sends) {
		memset(sum->paces, 0, sizeof(sum->paces));
		sum->sized = sum->bytes = 0;
		sum->sends = true;
	}
	for (int source = 0; source < PACE_SOURCES; source++) {
		sum->paces[source].requests += work->paces[source].requests;
		sum->paces[source].span += work->paces[source].span;
		sum->paces[source].shortest += work->paces[source].shortest;
		sum->paces[source].longest += work->paces[source].longest;
	}
	sum->sized += work->sized;
	sum->bytes += work->bytes;
	sum->largest = MAX(sum->largest, work->largest);
	sum->depth = MAX(sum->depth, work->depth);
	sum->in_flight = MAX(sum->in_flight, work->in_flight);
	diff->out_of_memory |= histogram_merge(&sum->latency, &work->latency) != 0;
}

static const char *const role_names[ROLES] = { "passive end",	"sender",	  "receiver",
					       "first to send", "second to send", "both ways" };

/* By AFTER's program, if it has just one. */
static struct phrase name_of(const struct candidate *first, const struct candidate *end)
{
	const char *program = NULL;

	if (first->rank >= 0)
		return phrase("rank %d", first->rank);
	for (const struct candidate *one = first; one < end; one++)
		if (one->side == AFTER)
			program = !program || !strcmp(program, one->process->program) ?
					  one->process->program :
					  "";
	program = program ?: first->process->program;
	return phrase("%s", program[0] ? program : "processes");
}

static void add_counterparts(struct run_diff *diff, struct candidate *first, struct candidate *end,
			     bool by_role)
{
	struct counterparts *added = array_add(&diff->counterparts);

	diff->out_of_memory |= !added;
	if (!added)
		return;
	added->rank = first->rank;
	added->name = name_of(first, end);
	added->role = by_role ? role_names[first->process->role] : "";
	for (struct candidate *one = first; one < end; one++) {
		add_work(diff, &added->work[one->side], &one->process->work);
		one->matched = true;
	}
}

/* Where both ends start at once, chance decides which is first. Their sizes may show a swap. */
static bool seem_swapped(const struct candidate *first, const struct candidate *end)
{
	double bytes[SIDES][ROLES] = {}, sized[SIDES][ROLES] = {}, leans[SIDES];

	for (const struct candidate *one = first; one < end; one++) {
		bytes[one->side][one->process->role] += one->process->work.bytes;
		sized[one->side][one->process->role] += one->process->work.sized;
	}
	for (int side = 0; side < SIDES; side++)
		leans[side] = log((bytes[side][ROLE_FIRST] + 1) / (sized[side][ROLE_FIRST] + 1)) -
			      log((bytes[side][ROLE_SECOND] + 1) / (sized[side][ROLE_SECOND] + 1));
	return leans[BEFORE] * leans[AFTER] < -0.01;
}

/* These have one key, and are in order of role. */
static void match_alike(struct run_diff *diff, struct candidate *first, struct candidate *end)
{
	unsigned int roles[SIDES] = {};
	bool ranked[SIDES] = {};

	for (const struct candidate *one = first; one < end; one++) {
		roles[one->side] |= 1U << one->process->role;
		ranked[one->side] |= one->process->rank >= 0;
	}
	/* A rank that one run lacks does not stand for another. */
	if (!roles[BEFORE] || !roles[AFTER] || (first->rank < 0 && ranked[BEFORE] && ranked[AFTER]))
		return;
	if (roles[BEFORE] != roles[AFTER] || __builtin_popcount(roles[AFTER]) == 1 ||
	    seem_swapped(first, end)) {
		add_counterparts(diff, first, end, false);
		return;
	}
	for (struct candidate *next = first; first < end; first = next) {
		while (next < end && next->process->role == first->process->role)
			next++;
		add_counterparts(diff, first, next, true);
	}
}

struct match_step {
	bool by_rank;
	bool by_program;
	bool alone; /* the last step: each is left with no counterpart */
};

/* Returns how many are still unmatched, which it moves to the front. */
static size_t take_step(struct run_diff *diff, struct candidate *all, size_t count,
			struct match_step step)
{
	struct candidate *end = all + count;
	size_t left = 0;

	for (struct candidate *one = all; one < end; one++) {
		one->rank = step.by_rank ? one->process->rank : -1;
		one->program = step.by_program ? one->process->program : "";
	}
	qsort(all, count, sizeof(*all), by_key_and_role);
	for (struct candidate *first = all, *next = all; first < end; first = next) {
		while (next < end && !compare_keys(first, next))
			next++;
		if (step.alone)
			add_counterparts(diff, first, next, false);
		else if (!step.by_rank || first->rank >= 0)
			match_alike(diff, first, next);
	}
	for (const struct candidate *one = all; one < end; one++)
		if (!one->matched)
			all[left++] = *one;
	return left;
}

/* As take_step(), for those with no rank. They must not be held back by a rank that is left over.
 */
static size_t match_unranked(struct run_diff *diff, struct candidate *all, size_t count)
{
	size_t ranked = 0;

	for (size_t i = 0; i < count; i++) {
		struct candidate one = all[i];

		if (one.process->rank >= 0) {
			all[i] = all[ranked];
			all[ranked++] = one;
		}
	}
	return ranked + take_step(diff, all + ranked, count - ranked,
				  (struct match_step){ .by_program = true });
}

void match_processes(struct run_diff *diff)
{
	const struct run_summary *runs = diff->runs;
	struct candidate *all = calloc(
		runs[BEFORE].processes.count + runs[AFTER].processes.count + 1, sizeof(*all));
	size_t count = 0;

	diff->out_of_memory |= !all;
	if (!all)
		return;
	for (int side = 0; side < SIDES; side++)
		array_for_each(&runs[side].processes, process)
			all[count++] = (struct candidate){ process, side };
	count = take_step(diff, all, count, (struct match_step){ true, true });
	count = take_step(diff, all, count, (struct match_step){ .by_rank = true });
	count = match_unranked(diff, all, count);
	count = take_step(diff, all, count, (struct match_step){ .by_program = true });
	count = take_step(diff, all, count, (struct match_step){});
	take_step(diff, all, count, (struct match_step){ true, true, .alone = true });
	free(all);
}
