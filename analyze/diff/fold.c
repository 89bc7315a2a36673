// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Makes one change of the like changes of many counterparts, and puts each change into words. */
#include <stdio.h>

#include "analyze/diff/private.h"
#include "util/units.h"

/* Figures are alike if their ratios are within this factor. */
#define LIKE_FACTOR 1.5
#define MOST_NAMES 4

static double ratio_of(const struct run_change *change)
{
	return (change->figures[AFTER] + 1e-9) / (change->figures[BEFORE] + 1e-9);
}

/* Those that differ in this are never alike. */
static int compare_subjects(const struct run_change *a, const struct run_change *b)
{
	int order = (int)a->kind - (int)b->kind;

	order = order ?: strcmp(a->words.text, b->words.text);
	order = order ?: (int)a->verdict - (int)b->verdict;
	order = order ?: (ratio_of(a) > 1) - (ratio_of(b) > 1);
	for (int side = 0; side < SIDES && !a->varies; side++)
		order = order ?: strcmp(a->values[side].text, b->values[side].text);
	return order;
}

static int by_subject(const void *left, const void *right)
{
	const struct run_change *a = left, *b = right;

	return compare_subjects(a, b) ?: (ratio_of(a) > ratio_of(b)) - (ratio_of(a) < ratio_of(b));
}

static bool are_alike(const struct run_change *first, const struct run_change *other)
{
	return first->whose.count && other->whose.count && !compare_subjects(first, other) &&
	       ratio_of(other) <= LIKE_FACTOR * ratio_of(first);
}

static int by_rank(const void *left, const void *right)
{
	const struct counterparts *a = *(void *const *)left, *b = *(void *const *)right;

	return ((a->rank > b->rank) - (a->rank < b->rank)) ?: strcmp(a->name.text, b->name.text);
}

/* "ranks 0-3, 7", or "server, client". */
static struct phrase name_whose(const struct run_change *change)
{
	const struct counterparts *const *whose = change->whose.items;
	size_t count = change->whose.count, next = 0;
	struct phrase who = {};
	bool ranks = count > 1 && whose[0]->rank >= 0 && whose[0]->rank != whose[count - 1]->rank;

	for (int names = 0; next < count && names < MOST_NAMES; names++) {
		const struct counterparts *first = whose[next++];
		int32_t last = first->rank;

		while (ranks && next < count && whose[next]->rank - last <= 1)
			last = whose[next++]->rank;
		who = phrase("%s%s%.80s", who.text,
			     names ? ", " :
			     ranks ? "ranks " :
				     "",
			     !ranks		 ? first->name.text :
			     last == first->rank ? phrase("%d", last).text :
						   phrase("%d-%d", first->rank, last).text);
	}
	return next < count ? phrase("%s and %zu more", who.text, count - next) : who;
}

static struct phrase figure_text(enum change_unit unit, double figure)
{
	uint64_t whole = (uint64_t)MIN(figure + 0.5, 0x1p63);

	switch (unit) {
	case UNIT_NS:
		return phrase("%s", format_ns(whole).text);
	case UNIT_BYTES:
		return phrase("%s", format_bytes(whole).text);
	case UNIT_BYTES_PER_S:
		return phrase("%s/s", format_bytes(whole).text);
	case UNIT_PER_S:
		return phrase("%s/s", format_count(figure).text);
	default:
		return phrase("%.*f", figure != (double)whole, figure);
	}
}

static struct phrase factor_text(const struct run_change *change)
{
	double factor = factor_between(change->figures[BEFORE], change->figures[AFTER]);

	if (change->unit <= UNIT_COUNT || !change->figures[BEFORE] || !change->figures[AFTER])
		return phrase("%s", change->varies && change->whose.count > 1 ?
					    " (for one of them)" :
					    "");
	return phrase(" (%.*f times %s)",
		      factor<10, factor, ratio_of(change)> 1 ? "higher" : "lower");
}

static void put_into_words(struct run_diff *diff, struct run_change *change)
{
	if (change->whose.count)
		qsort(change->whose.items, change->whose.count, sizeof(void *), by_rank);
	change->who = name_whose(change);
	for (int side = 0; side < SIDES && change->unit; side++)
		change->values[side] = figure_text(change->unit, change->figures[side]);
	if (change->summary)
		return;
	if (asprintf(&change->summary, "%s %s -> %s%s", change->words.text,
		     change->values[BEFORE].text, change->values[AFTER].text,
		     factor_text(change).text) < 0) {
		change->summary = NULL;
		diff->out_of_memory = true;
	}
}

/* The middle one stands for all. */
static struct run_change fold(struct run_diff *diff, struct run_change *first,
			      struct run_change *end)
{
	struct run_change *middle = first + (end - first - 1) / 2;

	for (struct run_change *other = first; other < end; other++) {
		const struct counterparts **slot =
			other == middle ? NULL : array_add(&middle->whose);

		if (other == middle)
			continue;
		if (slot)
			*slot = other->whose.items[0];
		diff->out_of_memory |= !slot;
		middle->effect += other->effect;
		free(other->whose.items);
	}
	return *middle;
}

void fold_changes(struct run_diff *diff)
{
	struct run_change *all = diff->changes.items, *end;
	size_t kept = 0;

	if (!all)
		return;
	end = all + diff->changes.count;
	qsort(all, diff->changes.count, sizeof(*all), by_subject);
	for (struct run_change *first = all, *next; first < end; first = next) {
		for (next = first + 1; next < end && are_alike(first, next);)
			next++;
		all[kept] = fold(diff, first, next);
		put_into_words(diff, &all[kept++]);
	}
	diff->changes.count = kept;
}
