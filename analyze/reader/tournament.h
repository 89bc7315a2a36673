/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A tree of losers, for merging a fixed number of sorted runs. When the winner gets a new time, it
 * plays once at each level on its way up. A heap compares twice at each level, and with hundreds of
 * interleaved runs its branches cannot be foreseen; here there are none.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "util/macros.h"

/* The time of a run that has ended. */
#define TOURNAMENT_OVER INT64_MAX

struct contestant {
	int64_t time;
	uint64_t run; /* the lower wins between equal times */
};

/* nodes[0] is the winner. Run i starts at nodes[count + i]. free() the nodes when done. */
struct tournament {
	struct contestant *nodes;
	size_t count;
};

static ALWAYS_INLINE bool tournament_beats(struct contestant one, struct contestant other)
{
	return (one.time < other.time) | ((one.time == other.time) & (one.run < other.run));
}

/* Returns the winner below a node, and leaves the losers in the tree. */
static inline struct contestant tournament_play(struct tournament *tournament, size_t node)
{
	struct contestant left, right;

	if (node >= tournament->count)
		return tournament->nodes[node];
	left = tournament_play(tournament, 2 * node);
	right = tournament_play(tournament, 2 * node + 1);
	tournament->nodes[node] = tournament_beats(left, right) ? right : left;
	return tournament_beats(left, right) ? left : right;
}

/* Makes room for `count` runs. Returns false when out of memory. */
static inline bool tournament_create(struct tournament *tournament, size_t count)
{
	*tournament =
		(struct tournament){ calloc(2 * count + 1, sizeof(struct contestant)), count };
	return tournament->nodes;
}

/* Each run gets its first time, and then the tournament is started. */
static inline void tournament_enter(struct tournament *tournament, size_t run, int64_t time)
{
	tournament->nodes[tournament->count + run] = (struct contestant){ time, run };
}

static inline void tournament_start(struct tournament *tournament)
{
	tournament->nodes[0] = tournament->count ? tournament_play(tournament, 1) :
						   (struct contestant){ TOURNAMENT_OVER };
}

/* Gives the winner its next time. */
static ALWAYS_INLINE void tournament_update(struct tournament *tournament, int64_t time)
{
	struct contestant *nodes = tournament->nodes, rising = { time, nodes[0].run };

	for (size_t node = (tournament->count + rising.run) / 2; node; node /= 2) {
		struct contestant loser = nodes[node];
		int64_t swap = -(int64_t)tournament_beats(loser, rising);
		int64_t times = (loser.time ^ rising.time) & swap;
		uint64_t runs = (loser.run ^ rising.run) & swap;

		nodes[node] = (struct contestant){ loser.time ^ times, loser.run ^ runs };
		rising = (struct contestant){ rising.time ^ times, rising.run ^ runs };
	}
	nodes[0] = rising;
}
