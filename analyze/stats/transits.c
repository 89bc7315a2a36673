// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * When a message arrived is not recorded. It is taken to need as long as the QP's recent signalled
 * sends did, until the first of the two ends saw them complete. A long transit counts only if
 * both ends saw it end at about the same time, and neither was working meanwhile.
 */
#include "analyze/stats/waits_private.h"

static bool same_port(const struct model_qp *one, const struct model_qp *other)
{
	return one == other ||
	       (one->device == other->device && one->attr.port_num == other->attr.port_num);
}

struct path_time *obtain_path(struct waits *waits, struct wait_pair *pair, const struct qp *qp,
			      uint8_t size_class, bool one_sided)
{
	struct path_time *path, **slot;

	for (path = pair->paths; path; path = path->next)
		if (path->size_class == size_class && path->one_sided == one_sided &&
		    same_port(path->qp, &qp->pub) && same_port(path->peer, &qp->peer->pub))
			return path;
	path = checked(waits, malloc(sizeof(*path)));
	slot = path ? checked(waits, array_add(&waits->paths)) : NULL;
	if (!slot) {
		free(path);
		return NULL;
	}
	*path = (struct path_time){ &qp->pub, &qp->peer->pub, size_class, one_sided,
				    .next = pair->paths };
	return *slot = pair->paths = path;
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

	while (bucket < TRANSIT_BUCKETS - 1 &&
	       2 * (seen += counters_at(path->transits, bucket)) < path->count)
		bucket++;
	return (int64_t)1 << (TRANSIT_SHIFT + bucket);
}
