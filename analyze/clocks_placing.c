// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Places the hosts within their bounds one by one, the most tightly bound first. */
#include <sys/param.h>

#include "analyze/clocks_private.h"

#define SPREAD_STEPS (1U << 25)
#define NO_HOST UINT32_MAX

/* A bound, in the lists of both its hosts. */
struct edge {
	const struct bound *bound;
	int64_t least;
	const struct edge *next[2]; /* of its `from`, and of its `to` */
};

struct placer {
	struct estimate *estimate;
	struct edge *edges;
	const struct edge **first_edges; /* by host */
	/* A tournament. Its leaves are the hosts, from `leaves` on, and node 1 has the winner. */
	uint32_t *tightest;
	size_t leaves;
	uint64_t steps;
};

/* A presumption counts unless it contradicts the bound from the other side. */
static int64_t least_of(const struct estimate *estimate, const struct bound *bound)
{
	const struct bound *back = map_get(&estimate->bounds, MAP_KEY(bound->to, bound->from));

	return back && bound->presumed + back->presumed > 0 && bound->least > -UNBOUNDED ?
		       bound->least :
		       bound->presumed;
}

/* Leaves the clock alone if nothing contradicts it. */
static struct clock_correction choose(const struct placing *placing)
{
	int64_t low = placing->low, high = placing->high, offset;
	bool closed = low > -UNBOUNDED && high < UNBOUNDED;

	if (low <= 0 && high >= 0)
		offset = 0;
	else if (closed)
		offset = low + (high - low) / 2;
	else
		offset = low > 0 ? low : high;
	if (!closed || placing->inherited < 0)
		return (struct clock_correction){ offset, -1 };
	low = llabs(offset - low);
	high = llabs(high - offset);
	return (struct clock_correction){ offset, placing->inherited + (low > high ? low : high) };
}

static void inherit(struct placing *placing, int64_t error)
{
	if (placing->inherited >= 0 && (error < 0 || error > placing->inherited))
		placing->inherited = error;
}

static uint32_t tighter(const struct estimate *estimate, uint32_t one, uint32_t other)
{
	const struct placing *a, *b;

	if (one == NO_HOST || other == NO_HOST)
		return MIN(one, other);
	a = &estimate->placings[one];
	b = &estimate->placings[other];
	return b->high - b->low < a->high - a->low ? other : one;
}

/* After the host's placing has changed. */
static void rerank(struct placer *placer, uint32_t host)
{
	uint32_t *tightest = placer->tightest;
	size_t node = placer->leaves + host;

	tightest[node] = placer->estimate->placings[host].placed ? NO_HOST : host;
	while (node /= 2)
		tightest[node] =
			tighter(placer->estimate, tightest[2 * node], tightest[2 * node + 1]);
}

static const struct edge *next_edge(const struct edge *edge, uint32_t host)
{
	return edge->next[edge->bound->from != host];
}

static void place(struct placer *placer, uint32_t host, struct clock_correction correction)
{
	struct estimate *estimate = placer->estimate;

	estimate->corrections[host] = correction;
	estimate->placings[host].placed = true;
	rerank(placer, host);
	for (const struct edge *edge = placer->first_edges[host]; edge;
	     edge = next_edge(edge, host)) {
		const struct bound *bound = edge->bound;
		struct placing *to = &estimate->placings[bound->to];
		struct placing *from = &estimate->placings[bound->from];

		if (bound->from == host && correction.offset + edge->least > to->low) {
			to->low = correction.offset + edge->least;
			inherit(to, correction.error);
			rerank(placer, bound->to);
		} else if (bound->to == host && correction.offset - edge->least < from->high) {
			from->high = correction.offset - edge->least;
			inherit(from, correction.error);
			rerank(placer, bound->from);
		}
	}
}

/*
 * Carries the bounds on through hosts that are not placed yet. Where messages go one way round a
 * ring, a host is bound closely from its other side only by the whole way round.
 */
static void spread_bounds(struct placer *placer)
{
	struct estimate *estimate = placer->estimate;
	bool changed = true;

	for (uint32_t sweep = 0; changed && sweep < estimate->hosts && placer->steps < SPREAD_STEPS;
	     sweep++) {
		changed = false;
		placer->steps += estimate->bounds.count;
		for (size_t i = 0; i < estimate->bounds.count; i++) {
			const struct bound *bound = placer->edges[i].bound;
			struct placing *to = &estimate->placings[bound->to];
			struct placing *from = &estimate->placings[bound->from];
			int64_t least = placer->edges[i].least;

			if (to->placed || from->placed || least == -UNBOUNDED)
				continue;
			if (llabs(from->low) < UNBOUNDED / 2 && from->low <= from->high &&
			    from->low + least > to->low) {
				to->low = from->low + least;
				rerank(placer, bound->to);
				changed = true;
			}
			if (llabs(to->high) < UNBOUNDED / 2 && to->low <= to->high &&
			    to->high - least < from->high) {
				from->high = to->high - least;
				rerank(placer, bound->from);
				changed = true;
			}
		}
	}
}

static bool bounds_another(const struct placer *placer, uint32_t host)
{
	for (const struct edge *edge = placer->first_edges[host]; edge;
	     edge = next_edge(edge, host))
		if (edge->bound->from == host)
			return true;
	return false;
}

static void prepare(struct placer *placer)
{
	struct estimate *estimate = placer->estimate;
	const struct edge **first = placer->first_edges;
	struct edge *edge = placer->edges;

	map_for_each(&estimate->bounds, entry) {
		const struct bound *bound = entry->value;

		*edge = (struct edge){ bound,
				       least_of(estimate, bound),
				       { first[bound->from], first[bound->to] } };
		first[bound->from] = first[bound->to] = edge++;
	}
	for (size_t node = 0; node < 2 * placer->leaves; node++)
		placer->tightest[node] = NO_HOST;
	for (uint32_t host = 0; host < estimate->hosts; host++) {
		estimate->placings[host] = (struct placing){ -UNBOUNDED, UNBOUNDED };
		rerank(placer, host);
	}
}

static int64_t place_all(struct placer *placer)
{
	struct estimate *estimate = placer->estimate;
	int64_t worst = 0;

	for (uint32_t round = 0; round < estimate->hosts; round++) {
		uint32_t host = placer->tightest[1];
		const struct placing *next = &estimate->placings[host];
		struct clock_correction correction = choose(next);
		bool unbound = next->high - next->low == 2 * UNBOUNDED;

		estimate->contradiction = MAX(estimate->contradiction, next->low - next->high);
		if (correction.error < 0 && round)
			worst = -1;
		else if (worst >= 0 && correction.error > worst)
			worst = correction.error;
		/* The first of a group of hosts is the others' reference. */
		if (unbound && bounds_another(placer, host))
			correction.error = 0;
		place(placer, host, correction);
		if (unbound && placer->first_edges[host])
			spread_bounds(placer);
	}
	return worst;
}

int64_t clocks_place_hosts(struct estimate *estimate)
{
	struct placer placer = { estimate, .leaves = 1 };
	int64_t worst = -1;

	while (placer.leaves < estimate->hosts)
		placer.leaves *= 2;
	placer.edges = calloc(estimate->bounds.count + 1, sizeof(*placer.edges));
	placer.first_edges = calloc(placer.leaves, sizeof(*placer.first_edges));
	placer.tightest = calloc(2 * placer.leaves, sizeof(*placer.tightest));
	estimate->contradiction = 0;
	if (placer.edges && placer.first_edges && placer.tightest) {
		prepare(&placer);
		worst = place_all(&placer);
	} else {
		estimate->failed = true;
	}
	free(placer.edges);
	free(placer.first_edges);
	free(placer.tightest);
	return worst;
}
