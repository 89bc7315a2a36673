// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Makes one change of the like changes of many counterparts, and puts each change into words. */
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

	int order = (a->rank > b->rank) - (a->rank < b->rank);

	return order ?: (strcmp(a->name.text, b->name.text) ?: strcmp(a->role, b->role));
}

/* Each names some from the first on, and returns where it stopped. */
static const struct counterparts **
name_ranks(struct phrase *name, const struct counterparts **first, const struct counterparts **end)
{
	const struct counterparts **next = first + 1;

	while (next < end && next[0]->rank - next[-1]->rank <= 1)
		next++;
	*name = next[-1]->rank == first[0]->rank ? phrase("%d", first[0]->rank) :
						   phrase("%d-%d", first[0]->rank, next[-1]->rank);
	return next;
}

static const struct counterparts **
name_roles(struct phrase *name, const struct counterparts **first, const struct counterparts **end)
{
	const struct counterparts **next = first + 1;
	struct phrase roles = phrase("%s", first[0]->role);

	for (; next < end && !strcmp(next[0]->name.text, first[0]->name.text); next++)
		if (strcmp(next[0]->role, next[-1]->role) != 0)
			roles = phrase("%s%s%s", roles.text, roles.text[0] ? ", " : "",
				       next[0]->role);
	*name = roles.text[0] ? phrase("%s (%s)", first[0]->name.text, roles.text) : first[0]->name;
	return next;
}

/* "ranks 0-3, 7", or "ib_send_bw (receiver, sender)". */
static struct phrase name_whose(const struct run_change *change)
{
	const struct counterparts **next = change->whose.items, **end = next + change->whose.count;
	bool ranks = next[0]->rank >= 0 && next[0]->rank != end[-1]->rank;
	struct phrase who = phrase("%s", ranks ? "ranks " : ""), name;

	for (int names = 0; next < end && names < MOST_NAMES; names++) {
		next = ranks ? name_ranks(&name, next, end) : name_roles(&name, next, end);
		who = phrase("%s%s%.80s", who.text, names ? ", " : "", name.text);
	}
	return next < end ? phrase("%s and %td more", who.text, end - next) : who;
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
	struct phrase text;

	if (change->whose.count) {
		qsort(change->whose.items, change->whose.count, sizeof(void *), by_rank);
		change->who = name_whose(change);
	}
	for (int side = 0; side < SIDES && change->unit; side++)
		change->values[side] = figure_text(change->unit, change->figures[side]);
	if (change->summary)
		return;
	if (!strcmp(change->name, "processes") && change->kind == CHANGE_COUNT &&
	    !MIN(change->figures[BEFORE], change->figures[AFTER]))
		text = phrase("only in %s", change->figures[AFTER] ? "AFTER" : "BEFORE");
	else
		text = phrase("%.80s %.128s -> %.128s%s", change->words.text,
			      change->values[BEFORE].text, change->values[AFTER].text,
			      factor_text(change).text);
	change->summary = strdup(text.text);
	diff->out_of_memory |= !change->summary;
}

/* The middle one stands for all. */
static struct run_change fold(struct run_diff *diff, struct run_change *first,
			      struct run_change *end)
{
	struct run_change *middle = first + (end - first - 1) / 2;

	for (struct run_change *other = first; other < end; other++) {
		const struct counterparts **slot;

		if (other == middle)
			continue;
		slot = array_add(&middle->whose);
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
