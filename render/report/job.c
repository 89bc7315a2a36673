// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "render/report/job.h"

static int descending(int64_t one, int64_t other)
{
	return (one < other) - (one > other);
}

static int by_index(const struct rank_time *one, const struct rank_time *other)
{
	return descending(other->process ? (int64_t)other->process->index : -1,
			  one->process ? (int64_t)one->process->index : -1);
}

static int by_waiting_caused(const void *left, const void *right)
{
	const struct rank_time *a = ((const struct job_rank *)left)->time;
	const struct rank_time *b = ((const struct job_rank *)right)->time;

	return descending(a->caused, b->caused) ?: by_index(a, b);
}

static int by_length(const void *left, const void *right)
{
	const struct wait_pair *a = *(void *const *)left, *b = *(void *const *)right;

	return descending(MAX(a->direct, a->caused), MAX(b->direct, b->caused)) ?:
		       (by_index(a->rank, b->rank) ?: by_index(a->peer, b->peer));
}

static bool has_peers(const struct waits *waits)
{
	map_for_each(&waits->pairs, entry) {
		const struct wait_pair *pair = entry->value;

		if (pair->peer != pair->rank && pair->peer->process && pair->peer->first &&
		    pair->rank->first)
			return true;
	}
	return false;
}

static int list_waits(struct job_view *view, const struct stats *stats)
{
	map_for_each(&stats->waits.pairs, entry) {
		const struct wait_pair *pair = entry->value, **slot;

		if ((!pair->direct && !pair->caused) || pair->peer == pair->rank ||
		    !filter_has_process(stats->filter, pair->rank->process))
			continue;
		slot = array_add(&view->waits);
		if (!slot)
			return -1;
		*slot = pair;
	}
	if (view->waits.count)
		qsort(view->waits.items, view->waits.count, sizeof(void *), by_length);
	return 0;
}

int job_view_make(struct job_view *view, const struct stats *stats)
{
	size_t kept = 0;

	*view = (struct job_view){};
	/* The figures are those of whole processes, over the whole trace. */
	if (filter_by_qp(stats->filter) || stats->begin > stats->read->first_time ||
	    stats->end < stats->read->last_time || !stats->total.sends.bytes_known ||
	    !has_peers(&stats->waits))
		return 0;
	if (list_waits(view, stats))
		return -1;
	array_for_each(&stats->waits.ranks, time) {
		struct job_rank *rank = array_add(&view->ranks);

		if (!rank)
			return -1;
		rank->time = *time;
	}
	array_for_each(&view->waits, pair) {
		struct job_rank *rank = &view->ranks.items[(*pair)->rank->process->index];

		if ((*pair)->direct > (rank->longest_wait ? rank->longest_wait->direct : 0))
			rank->longest_wait = *pair;
	}
	array_for_each(&view->ranks, rank)
		if (rank->time && rank->time->first &&
		    filter_has_process(stats->filter, rank->time->process))
			view->ranks.items[kept++] = *rank;
	view->ranks.count = kept;
	qsort(view->ranks.items, kept, sizeof(*view->ranks.items), by_waiting_caused);
	return 0;
}

void job_view_clear(struct job_view *view)
{
	free(view->ranks.items);
	free(view->waits.items);
	*view = (struct job_view){};
}
