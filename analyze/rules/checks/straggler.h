/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files of the rule `straggler` share. */
#pragma once

#include <sys/param.h>

#include "analyze/rules/rule.h"
#include "analyze/stats/stats.h"

#define LEAST_RANKS 3
#define LEAST_STEPS 8
#define SLOWER 1.4
#define ADVISE_STRAGGLER \
	"Compare its share of the work, its CPU or GPU and its host's load with the others'."

struct member {
	const struct rank_time *time;
	uint32_t peers; /* that it sends to regularly */
	uint64_t busiest; /* its sends to one peer */
	uint32_t partners; /* that it both sends to and hears from, again and again */
	uint32_t clients; /* those that have to do with it, and send to one peer only */
	bool has_like_partner; /* one with as many partners */
};

struct team {
	const struct waits *waits;
	const struct model_job *job;
	struct member *members; /* those with traffic */
	size_t count;
	int64_t *values; /* room for one of each */
};

struct slowness {
	const struct member *suspect;
	uint64_t steps;
	int64_t least; /* its shortest spell in those steps */
	int64_t usual; /* what hardly any other rank exceeds */
	int64_t loss;
	int64_t begin;
	int64_t end;
	int64_t earlier; /* its spells before `begin`; 0 if it was slow from the start */
};

/* Whether a suspect's role accounts for its long spells. */
enum excuse {
	NO_EXCUSE,
	WEAK_EXCUSE,
	EXCUSED
};

static inline bool is_near(uint64_t one, uint64_t other, double factor)
{
	return (double)one <= factor * (double)other && (double)other <= factor * (double)one;
}

static inline bool is_slower(int64_t one, int64_t other)
{
	return (double)one >= SLOWER * (double)other;
}

/* straggler_roles.c */
/* Fills in what each member's traffic shows. `members` is by the process's index. */
void describe_members(const struct waits *waits, const struct model_jobs *jobs,
		      struct member *members);
uint64_t pair_sends(const struct wait_pair *pair);
/* Whether several others talk to this one alone. */
bool is_server(const struct member *member);
/*
 * Puts the others' spells in `values`, sorted, and returns how many. The suspect may have a few
 * more long spells than it has steps, so theirs are taken from the middle of so many.
 */
size_t others_spells(const struct team *team, const struct slowness *slow, bool same_role);
enum excuse find_excuse(const struct team *team, const struct slowness *slow);

/* straggler_sampled.c */
void straggler_take_sample(const struct hook_args *on);
void straggler_take_round(const struct hook_args *on);
carry_function straggler_carry;
void straggler_judge_sampled(struct diagnosis *d, const struct model_job *job);
