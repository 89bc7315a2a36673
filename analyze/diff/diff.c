// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Compares findings and settings, orders the changes, and seeks the causes of the worse ones. */
#include <stdio.h>

#include "analyze/diff/private.h"

/* A figure's effect is from 0 to 1. These place the other changes among them. */
#define ERROR_EFFECT 100.0
#define WARNING_EFFECT 0.5
#define SETTING_EFFECT 1e-7
#define INFO_EFFECT 1e-9
/* A cheaper bottleneck may come and go between like runs. */
#define LEAST_BOTTLENECK_SHARE 0.3
/* No load puts a process to sleep for so much of its run. */
#define SURE_SLEEP_SHARE 0.5
#define NOTABLE_CONTENTION 0.25

static const char *const side_names[SIDES] = { "BEFORE", "AFTER" };

void change_add(struct run_diff *diff, const struct counterparts *whose,
		const struct run_change *change)
{
	struct run_change *added = array_add(&diff->changes);
	const struct counterparts **slot = NULL;

	if (added)
		*added = *change;
	else
		free(change->summary);
	if (added && whose && (slot = array_add(&added->whose)))
		*slot = whose;
	diff->out_of_memory |= !added || (whose && !slot);
}

void run_diff_note(struct run_diff *diff, struct phrase note)
{
	struct phrase *added = array_add(&diff->notes);

	if (added)
		*added = note;
	diff->out_of_memory |= !added;
}

static const struct run_remark *find_remark(const struct run_summary *run,
					    const struct run_remark *like)
{
	array_for_each(&run->remarks, remark)
		if (remark->bottleneck == like->bottleneck && remark->severity == like->severity &&
		    !strcmp(remark->name, like->name) && !strcmp(remark->variety, like->variety))
			return remark;
	return NULL;
}

static size_t count_errors(const struct run_summary *run)
{
	size_t count = 0;

	array_for_each(&run->remarks, remark)
		if (!remark->bottleneck && remark->severity == SEVERITY_ERROR)
			count += remark->count;
	return count;
}

/* With less detail, one failure may come under another rule. */
static bool errors_may_be_renamed(const struct run_diff *diff)
{
	const struct run_summary *runs = diff->runs;

	return runs[BEFORE].detail != runs[AFTER].detail && count_errors(&runs[AFTER]) &&
	       count_errors(&runs[BEFORE]) >= count_errors(&runs[AFTER]);
}

/* `side` is the run that has the remark, or has more of it. */
static void add_remark(struct run_diff *diff, const struct run_remark *remark, int side,
		       size_t other, const char *how)
{
	static const double effects[] = { ERROR_EFFECT, WARNING_EFFECT, INFO_EFFECT };
	const struct run_summary *lacking = &diff->runs[!side];
	bool error = !remark->bottleneck && remark->severity == SEVERITY_ERROR;
	struct run_change change = { remark->bottleneck ? CHANGE_BOTTLENECK : CHANGE_FINDING,
				     side == AFTER ? VERDICT_WORSE : VERDICT_BETTER, remark->name,
				     UNIT_COUNT,
				     .effect = remark->bottleneck ? remark->share / 2 :
								    effects[remark->severity] };

	/* Only errors are seen whatever the level of detail. */
	if (!error && lacking->detail == RUN_DETAIL_CONTROL &&
	    diff->runs[side].detail > lacking->detail)
		return;
	change.about_memory = remark->about_memory;
	change.figures[side] = (double)remark->count;
	change.figures[!side] = (double)other;
	change.words =
		phrase("%s %s", remark->bottleneck ? "bottleneck" : severity_name(remark->severity),
		       remark->name);
	if (other == remark->count || (error && errors_may_be_renamed(diff)) ||
	    (!remark->bottleneck && remark->severity == SEVERITY_INFO))
		change.verdict = VERDICT_CHANGED;
	else if (error && side == AFTER)
		change.verdict = VERDICT_CLEARLY_WORSE;
	if (change.verdict == VERDICT_WORSE)
		change.relevance.speed = 2;
	if (side == BEFORE)
		change.effect /= 2;
	if (asprintf(&change.summary, "%s %s: %s", change.words.text, how, remark->text) < 0)
		diff->out_of_memory = true;
	else
		change_add(diff, NULL, &change);
}

/* Waits for a CPU can bring a bottleneck about, so then it counts only if a figure changed too. */
static bool is_noise(const struct run_diff *diff, const struct run_remark *remark, int side)
{
	bool figures = diff->changes.count && diff->changes.items[0].kind > CHANGE_BOTTLENECK;

	if (!remark->bottleneck || (remark->asleep && remark->share >= SURE_SLEEP_SHARE))
		return false;
	return remark->share < LEAST_BOTTLENECK_SHARE ||
	       (!figures && diff->runs[side].contention >= NOTABLE_CONTENTION);
}

static void compare_remarks(struct run_diff *diff, int side)
{
	array_for_each(&diff->runs[side].remarks, remark) {
		const struct run_remark *other = find_remark(&diff->runs[!side], remark);

		if (!other && !is_noise(diff, remark, side))
			add_remark(diff, remark, side, 0, side == AFTER ? "is new" : "is gone");
		if (!other || remark->bottleneck || remark->severity != SEVERITY_ERROR)
			continue;
		if (remark->count >= 2 * other->count &&
		    remark->count * diff->runs[!side].processes.count >
			    other->count * diff->runs[side].processes.count)
			add_remark(diff, remark, side, other->count,
				   phrase("went from %zu to %zu",
					  side == AFTER ? other->count : remark->count,
					  side == AFTER ? remark->count : other->count)
					   .text);
		else if (side == AFTER && remark->count == 1 && other->count == 1 &&
			 remark->rank != other->rank && MIN(remark->rank, other->rank) >= 0)
			add_remark(diff, remark, side, 1,
				   phrase("moved from rank %d", other->rank).text);
	}
}

static void compare_settings(struct run_diff *diff, const struct counterparts *whose)
{
	const struct settings *before = &whose->work[BEFORE].settings;
	const struct settings *after = &whose->work[AFTER].settings;

	for (int setting = 0; setting < SETTINGS; setting++) {
		const struct setting_info *info = &setting_infos[setting];
		struct run_change change;

		/* Another host has other addresses, which is no news. */
		if (!setting_differs(&before->of[setting], &after->of[setting]) ||
		    (setting == SETTING_GID &&
		     setting_differs(&before->of[SETTING_HOST], &after->of[SETTING_HOST])))
			continue;
		change = (struct run_change){ CHANGE_SETTING,
					      .name = info->name,
					      .words = phrase("%s", info->words),
					      .effect = SETTING_EFFECT *
							(1 + info->relevance.speed) /
							(double)diff->counterparts.count,
					      .relevance = info->relevance,
					      .varies = info->varies };
		for (int side = 0; side < SIDES; side++)
			change.values[side] =
				setting_text(setting, &whose->work[side].settings.of[setting],
					     &diff->runs[side].texts);
		change_add(diff, whose, &change);
	}
}

static void compare_processes(struct run_diff *diff, const struct counterparts *whose)
{
	size_t before = whose->work[BEFORE].processes, after = whose->work[AFTER].processes;
	struct run_change change = { CHANGE_COUNT,
				     .name = "processes",
				     .unit = UNIT_COUNT,
				     .figures = { (double)before, (double)after },
				     .words = phrase("processes"),
				     .effect = 0.2 / (double)diff->counterparts.count,
				     .relevance = { 3, 2 } };

	if (before != after)
		change_add(diff, whose, &change);
}

/* Of the program and libraries that made verbs calls. */
static void compare_builds(struct run_diff *diff)
{
	array_for_each(&diff->runs[AFTER].builds, build) {
		struct run_change change = { CHANGE_SETTING, .name = "build",
					     .effect = SETTING_EFFECT,
					     .relevance = { 1, 1, .memory = true } };
		const struct run_build *old = NULL;
		bool same = false;

		array_for_each(&diff->runs[BEFORE].builds, other) {
			if (strcmp(other->name, build->name) != 0)
				continue;
			old = other;
			same |= !strcmp(other->version, build->version);
		}
		if (!old || same)
			continue;
		change.words = phrase("version of %s", build->name);
		change.values[BEFORE] = phrase("%s", old->version);
		change.values[AFTER] = phrase("%s", build->version);
		change_add(diff, NULL, &change);
	}
}

static void note_limits(struct run_diff *diff)
{
	const struct run_summary *runs = diff->runs;

	if (runs[BEFORE].detail != runs[AFTER].detail)
		run_diff_note(diff,
			      phrase("BEFORE was recorded with --detail %s and AFTER with %s. "
				     "A difference that recording may have caused is not reported.",
				     run_detail_name(runs[BEFORE].detail),
				     run_detail_name(runs[AFTER].detail)));
	if (MIN(runs[BEFORE].detail, runs[AFTER].detail) == RUN_DETAIL_CONTROL)
		run_diff_note(diff,
			      phrase("%s no single requests, so bandwidths, latencies and sizes "
				     "cannot be compared.",
				     runs[BEFORE].detail ? "AFTER holds" :
				     runs[AFTER].detail	 ? "BEFORE holds" :
							   "The traces hold"));
	for (int side = 0; side < SIDES; side++) {
		if (runs[side].separate_runs > 1)
			run_diff_note(diff, phrase("%s holds %zu unrelated runs, and its figures "
						   "mix them.",
						   side_names[side], runs[side].separate_runs));
		if (!runs[side].complete || runs[side].lost)
			run_diff_note(diff,
				      phrase("%s is incomplete, so it may lack findings and calls "
					     "that its run had.",
					     side_names[side]));
		if (runs[side].overwritten)
			run_diff_note(diff,
				      phrase("%s holds only the end of its run, so the numbers of "
					     "calls cannot be compared.",
					     side_names[side]));
	}
	for (int side = 0; side < SIDES; side++)
		if (runs[side].contention >= NOTABLE_CONTENTION)
			run_diff_note(diff,
				      phrase("Waits for a CPU may have taken %.0f%% of %s, so a %s "
					     "may not show.",
					     100 * runs[side].contention, side_names[side],
					     side == AFTER ? "loss of speed" : "gain in speed"));
}

static int by_effect(const void *left, const void *right)
{
	const struct run_change *a = left, *b = right;
	int order = (b->verdict == VERDICT_CLEARLY_WORSE) - (a->verdict == VERDICT_CLEARLY_WORSE);

	order = order ?: (a->effect < b->effect) - (a->effect > b->effect);
	return order ?: (strcmp(a->summary, b->summary) ?: strcmp(a->who.text, b->who.text));
}

/* `concerned` marks the counterparts of the effect. A change of theirs comes before a like one. */
static unsigned int cause_score(const struct run_diff *diff, const struct run_change *effect,
				const struct run_change *cause, const bool *concerned)
{
	unsigned int score =
		effect->kind == CHANGE_FINDING ? cause->relevance.errors : cause->relevance.speed;
	bool near = !cause->whose.count;

	if (!score || (effect->about_memory && !cause->relevance.memory))
		return 0;
	array_for_each(&cause->whose, whose)
		near |= concerned[*whose - diff->counterparts.items];
	return 2 * score + 3 * near;
}

static void find_causes(const struct run_diff *diff, struct run_change *effect, bool *concerned)
{
	unsigned int scores[CHANGE_CAUSES] = {};

	memset(concerned, !effect->whose.count, diff->counterparts.count);
	array_for_each(&effect->whose, whose)
		concerned[*whose - diff->counterparts.items] = true;
	array_for_each(&diff->changes, cause) {
		unsigned int score = cause_score(diff, effect, cause, concerned);
		int at = CHANGE_CAUSES - 1;

		if (score <= scores[at])
			continue;
		for (; at && score > scores[at - 1]; at--) {
			scores[at] = scores[at - 1];
			effect->causes[at] = effect->causes[at - 1];
		}
		scores[at] = score;
		effect->causes[at] = cause;
	}
}

static void conclude(struct run_diff *diff)
{
	bool *concerned = calloc(diff->counterparts.count + 1, sizeof(*concerned));

	diff->out_of_memory |= !concerned;
	if (diff->changes.count && !diff->out_of_memory)
		qsort(diff->changes.items, diff->changes.count, sizeof(struct run_change),
		      by_effect);
	array_for_each(&diff->changes, change) {
		diff->clearly_worse |= change->verdict == VERDICT_CLEARLY_WORSE;
		if (concerned &&
		    (change->verdict == VERDICT_CLEARLY_WORSE ||
		     (change->verdict == VERDICT_WORSE && change->kind == CHANGE_RATE)))
			find_causes(diff, change, concerned);
	}
	free(concerned);
}

int run_diff_make(struct run_diff *diff, const struct run_summary runs[SIDES])
{
	*diff = (struct run_diff){ .runs = runs };
	note_limits(diff);
	match_processes(diff);
	compare_figures(diff);
	compare_calls(diff);
	/* Whether a figure has changed by now bears on which of these are noise. */
	compare_remarks(diff, AFTER);
	compare_remarks(diff, BEFORE);
	array_for_each(&diff->counterparts, whose) {
		compare_processes(diff, whose);
		compare_settings(diff, whose);
	}
	compare_builds(diff);
	fold_changes(diff);
	conclude(diff);
	return diff->out_of_memory ? -1 : 0;
}

void run_diff_clear(struct run_diff *diff)
{
	array_for_each(&diff->counterparts, whose)
		for (int side = 0; side < SIDES; side++)
			histogram_clear(&whose->work[side].latency);
	array_for_each(&diff->changes, change) {
		free(change->whose.items);
		free(change->summary);
	}
	free(diff->counterparts.items);
	free(diff->changes.items);
	free(diff->notes.items);
	*diff = (struct run_diff){};
}
