// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A run's findings, bottlenecks and builds, reduced to what two runs of one program share. */
#include <stdio.h>

#include "analyze/diff/summary.h"

/* These tell of the recording, and the comparison has notes of its own for that. */
static bool is_about_recording(const struct finding *finding)
{
	return !strcmp(finding->rule, "lost-events") || !strcmp(finding->rule, "missing-events") ||
	       !strcmp(finding->rule, "unconfirmed-events");
}

/*
 * One rule may cover many errors, such as every failed call. Their summaries tell them apart, once
 * numbers, units, plurals and the request that happened to fail are left out.
 */
static struct phrase variety_of(const struct finding *finding)
{
	const char *request = strstr(finding->summary, "wr_id ");
	struct phrase variety = {};

	if (finding->severity != SEVERITY_ERROR || finding->names_place)
		return variety;
	for (const char *word = request ?: finding->summary; *word; word += strspn(word, " ,")) {
		int length = (int)strcspn(word, " ,");

		if (length > 3 && (int)strcspn(word, "0123456789") >= length)
			variety = phrase("%s %.*s", variety.text,
					 length - (word[length - 1] == 's'), word);
		word += length;
	}
	return variety;
}

/* Returns the remark of that kind, or NULL when out of memory. The first of a kind describes it. */
static struct run_remark *add_remark(struct run_summary *run, struct run_remark like,
				     const struct model_process *process, const char *summary)
{
	struct run_remark *added;

	array_for_each(&run->remarks, remark) {
		if (remark->severity == like.severity && remark->bottleneck == like.bottleneck &&
		    !strcmp(remark->name, like.name) && !strcmp(remark->variety, like.variety)) {
			remark->count += like.count;
			return remark;
		}
	}
	added = array_add(&run->remarks);
	if (!added)
		return NULL;
	*added = like;
	added->name = strdup(like.name);
	added->variety = strdup(like.variety);
	if (asprintf(&added->text, "%s%s%s",
		     process ? phrase_rank((const struct process *)process).text : "",
		     process ? ", " : "", summary) < 0)
		added->text = NULL;
	return added->name && added->variety && added->text ? added : NULL;
}

static bool add_finding(struct run_summary *run, const struct finding *finding)
{
	const struct model_process *whose = finding->culprit ?: finding->process;
	struct phrase variety = variety_of(finding);
	const struct run_remark like = { .name = (char *)finding->rule,
					 .variety = variety.text,
					 .about_memory = finding->about_memory,
					 .severity = finding->severity,
					 .rank = whose ? whose->rank : finding->unseen_culprit,
					 .count = 1 + finding->similar };

	return is_about_recording(finding) ||
	       add_remark(run, like, finding->names_place ? NULL : finding->process,
			  finding->summary);
}

static bool add_bottleneck(struct run_summary *run, const struct bottleneck *bottleneck)
{
	const struct run_remark like = {
		.name = (char *)bottleneck->kind,
		.variety = "",
		.bottleneck = true,
		.asleep = bottleneck->asleep,
		.rank = bottleneck->process ? bottleneck->process->rank : -1,
		.count = 1 + bottleneck->similar,
		.share = (double)bottleneck->cost / (double)MAX(bottleneck->run, 1),
	};

	return add_remark(run, like, bottleneck->process, bottleneck->summary.text);
}

/* libucp.so.0.0.0 is version 0.0.0 of libucp.so. */
static bool add_build(struct run_summary *run, const struct code_file *file)
{
	const char *name = strrchr(file->path, '/') ? strrchr(file->path, '/') + 1 : file->path;
	const char *suffix = strstr(name, ".so.");
	struct run_build *build = array_add(&run->builds);

	if (!build)
		return false;
	build->name = strndup(name, suffix ? (size_t)(suffix + 3 - name) : strlen(name));
	build->version = strdup(phrase("%s%sbuild %.12s", suffix ? suffix + 4 : "",
				       suffix ? " " : "", file->build_id)
					.text);
	return build->name && build->version;
}

bool run_add_remarks(struct run_summary *run, const struct analysis *analysis)
{
	bool done = true;

	for (size_t i = 0; done && i < analysis->findings.count; i++)
		done = add_finding(run, analysis->findings.items[i]);
	for (size_t i = 0; done && i < analysis->bottlenecks.count; i++)
		done = add_bottleneck(run, &analysis->bottlenecks.items[i]);
	map_for_each(&analysis->model->callers.files, entry) {
		const struct code_file *file = entry->value;

		if (done && file->path && file->build_id[0])
			done = add_build(run, file);
	}
	return done;
}
