// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The peer that a process waits for may itself have been waiting. So each process remembers a few
 * recent delays, with the origin of each. If the peer's waits since its previous message make up
 * most of a wait for its next, that wait has their origin; otherwise the peer is the origin. A
 * chain of waits is thus charged to its start, at a fixed cost for each link.
 */
#include <float.h>

#include "analyze/stats/waits_private.h"

void remember_delay(struct rank_time *rank, int64_t end, struct rank_time *origin, bool work)
{
	struct delay *slot = &rank->delays[rank->latest_delay];
	double least = DBL_MAX;

	if (slot->origin == origin && slot->work == work && rank->last - slot->end < BRIEF_NS) {
		slot->end = end;
		return;
	}
	for (int i = 0; i < RECENT_DELAYS; i++) {
		struct delay *delay = &rank->delays[i];
		double worth = (double)(delay->end - delay->begin) / (double)(end - delay->begin);

		if (worth < least) {
			least = worth;
			rank->latest_delay = i;
		}
	}
	rank->delays[rank->latest_delay] = (struct delay){ rank->last, end, origin, work };
}

bool was_working(const struct rank_time *rank, int64_t begin, int64_t end)
{
	int64_t work = 0;

	for (const struct delay *delay = rank->delays; delay < rank->delays + RECENT_DELAYS;
	     delay++)
		if (delay->work)
			work += MAX(MIN(end, delay->end) - MAX(begin, delay->begin), 0);
	return work > (end - begin) / 2;
}

struct rank_time *origin_of(struct rank_time *peer, int64_t begin, int64_t end, int64_t length)
{
	struct rank_time *origin = peer;
	int64_t longest = 0, waits = 0, known = 0;

	for (const struct delay *delay = peer->delays; delay < peer->delays + RECENT_DELAYS;
	     delay++) {
		int64_t overlap = MIN(end, delay->end) - MAX(begin, delay->begin);

		known += MAX(overlap, 0);
		if (overlap <= 0 || delay->origin == peer)
			continue;
		waits += overlap;
		if (overlap > longest) {
			longest = overlap;
			origin = delay->origin;
		}
	}
	return waits > MIN(length, known) / 2 ? origin : peer;
}
