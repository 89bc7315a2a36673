// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * When a message arrived is not recorded. It is taken to need as long as the QP's recent signalled
 * sends did, until the first of the two ends saw them complete. A long transit counts only if
 * both ends saw it end at about the same time, and neither was working meanwhile.
 */
#include "analyze/stats/waits_private.h"

struct path_time *obtain_path(struct waits *waits, const struct qp *qp, uint8_t size_class,
			      bool one_sided)
{
	/* A pointer leaves its top 16 bits unused. */
	uint64_t from = (uintptr_t)qp->device ^ (uint64_t)(qp->pub.attr.port_num << 8) << 48;
	uint64_t to = (uintptr_t)qp->peer->device ^ (uint64_t)(size_class << 1 | one_sided) << 48 ^
		      (uint64_t)qp->peer->pub.attr.port_num << 56;
	struct path_time *path =
		checked(waits, map_obtain(&waits->paths, MAP_KEY(from, to), sizeof(*path)));

	if (path && !path->qp)
		*path = (struct path_time){ &qp->pub, &qp->peer->pub, size_class, one_sided };
	return path;
}

void confirm_transit(struct waits *waits, struct qp_time *own, const struct qp *qp,
		     const struct transit *transit, int64_t time)
{
	int64_t start = transit->start, seen = transit->seen;

	if (time - seen < (seen - start) / 2 && !was_working(own->rank, start, seen) &&
	    (transit->one_sided || !was_working(own->pair->peer, start, seen)))
		count_transit(waits, own, qp, transit);
}

int64_t path_median(const struct path_time *path)
{
	uint64_t seen = 0;
	int bucket = 0;

	while (bucket < TRANSIT_BUCKETS - 1 && 2 * (seen += path->transits[bucket]) < path->count)
		bucket++;
	return (int64_t)1 << (TRANSIT_SHIFT + bucket);
}
