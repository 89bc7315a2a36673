// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Places the hosts within their bounds one by one, the most tightly bound first. */
#include <sys/param.h>

#include "analyze/clocks_private.h"

#define SPREAD_STEPS (1U << 25)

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

static void place(struct estimate *estimate, uint32_t host, struct clock_correction correction)
{
	estimate->corrections[host] = correction;
	estimate->placings[host].placed = true;
	map_for_each(&estimate->bounds, entry) {
		const struct bound *bound = entry->value;
		struct placing *to = &estimate->placings[bound->to];
		struct placing *from = &estimate->placings[bound->from];
		int64_t least;

		if (bound->from != host && bound->to != host)
			continue;
		least = least_of(estimate, bound);
		if (bound->from == host && correction.offset + least > to->low) {
			to->low = correction.offset + least;
			inherit(to, correction.error);
		} else if (bound->to == host && correction.offset - least < from->high) {
			from->high = correction.offset - least;
			inherit(from, correction.error);
		}
	}
}

/*
 * Carries the bounds on through hosts that are not placed yet. Where messages go one way round a
 * ring, a host is bound closely from its other side only by the whole way round.
 */
static void spread_bounds(struct estimate *estimate, uint64_t *steps)
{
	bool changed = true;

	for (uint32_t sweep = 0; changed && sweep < estimate->hosts && *steps < SPREAD_STEPS;
	     sweep++) {
		changed = false;
		*steps += estimate->bounds.count;
		map_for_each(&estimate->bounds, entry) {
			const struct bound *bound = entry->value;
			struct placing *to = &estimate->placings[bound->to];
			struct placing *from = &estimate->placings[bound->from];
			int64_t least = least_of(estimate, bound);

			if (to->placed || from->placed || least == -UNBOUNDED)
				continue;
			if (llabs(from->low) < UNBOUNDED / 2 && from->low <= from->high &&
			    from->low + least > to->low) {
				to->low = from->low + least;
				changed = true;
			}
			if (llabs(to->high) < UNBOUNDED / 2 && to->low <= to->high &&
			    to->high - least < from->high) {
				from->high = to->high - least;
				changed = true;
			}
		}
	}
}

int64_t clocks_place_hosts(struct estimate *estimate)
{
	struct placing *placings = estimate->placings;
	uint64_t steps = 0;
	int64_t worst = 0;

	estimate->contradiction = 0;
	for (uint32_t i = 0; i < estimate->hosts; i++)
		placings[i] = (struct placing){ -UNBOUNDED, UNBOUNDED };
	for (uint32_t round = 0; round < estimate->hosts; round++) {
		struct clock_correction correction;
		struct placing *next = NULL;

		for (struct placing *p = placings; p < placings + estimate->hosts; p++)
			if (!p->placed && (!next || p->high - p->low < next->high - next->low))
				next = p;
		if (!next)
			break;
		correction = choose(next);
		estimate->contradiction = MAX(estimate->contradiction, next->low - next->high);
		if (correction.error < 0 && round)
			worst = -1;
		else if (worst >= 0 && correction.error > worst)
			worst = correction.error;
		/* The first of a group of hosts is the others' reference. */
		if (next->high - next->low == 2 * UNBOUNDED)
			map_for_each(&estimate->bounds, entry)
				if (((struct bound *)entry->value)->from == next - placings)
					correction.error = 0;
		place(estimate, next - placings, correction);
		if (next->high - next->low == 2 * UNBOUNDED)
			spread_bounds(estimate, &steps);
	}
	return worst;
}
