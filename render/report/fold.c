// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "render/report/fold.h"

#include <ctype.h>
#include <search.h>
#include <string.h>

#include "analyze/model/state.h"

/* Like warnings differ in their evidence, so a few are shown. */
#define LISTED_WARNINGS 3

struct repeated_note {
	struct finding *first;
	size_t count;
	struct map others; /* the other processes that have it, by index */
};

/* A note about a QP is its own, unless its process is one of the many ranks of a job. */
static bool may_repeat(const struct finding *finding)
{
	if (!finding->process || !finding->device)
		return false;
	if (finding->severity == SEVERITY_WARNING)
		return finding->process->rank >= 0;
	return finding->severity == SEVERITY_INFO && !finding->culprit &&
	       (!finding->qp || finding->process->rank >= 0);
}

/* Takes a whole number as one character. */
static int next_character(const char **text)
{
	if (!isdigit((unsigned char)**text))
		return (unsigned char)*(*text)++;
	*text += strspn(*text, "0123456789");
	return '0';
}

static int compare_but_for_numbers(const char *a, const char *b)
{
	int one, other;

	do {
		one = next_character(&a);
		other = next_character(&b);
	} while (one && one == other);
	return one - other;
}

/* The evidence differs from rank to rank, and so do the ports and addresses in a QP's note. */
static int compare_notes(const void *left, const void *right)
{
	const struct finding *a = ((const struct repeated_note *)left)->first;
	const struct finding *b = ((const struct repeated_note *)right)->first;
	int order = strcmp(a->rule, b->rule) ?: (int)a->severity - (int)b->severity;

	order = order ?: strcmp(a->device->name, b->device->name);
	order = order ?: strcmp(a->advice, b->advice);
	order = order ?: !a->qp - !b->qp;
	return order ?:
		       (a->qp && a->severity == SEVERITY_INFO ? compare_but_for_numbers :
								strcmp)(a->summary, b->summary);
}

static int say_others(const struct repeated_note *note)
{
	struct finding *finding = note->first;
	size_t others = note->others.count;
	char **lines = reallocarray(finding->evidence, finding->evidence_count + 1, sizeof(*lines));

	if (!lines)
		return -1;
	finding->evidence = lines;
	if (asprintf(&lines[finding->evidence_count],
		     "Not listed: the same finding in %zu more %s; --pid or --rank shows each.",
		     others, others == 1 ? "process" : "processes") < 0)
		return -1;
	finding->evidence_count++;
	return 0;
}

/* `note` is the place for it, should it be the first of its kind. Returns 1 if it was folded. */
static int fold_note(void **kinds, struct repeated_note *note, const struct finding *finding)
{
	struct repeated_note **kind;

	/* The report owns its findings. */
	note->first = (struct finding *)finding;
	kind = tsearch(note, kinds, compare_notes);
	if (!kind)
		return -1;
	(*kind)->count++;
	if ((*kind)->first->process == finding->process ||
	    (finding->severity == SEVERITY_WARNING && (*kind)->count <= LISTED_WARNINGS))
		return 0;
	(*kind)->first->similar += 1 + finding->similar;
	return map_put(&(*kind)->others, MAP_KEY(0, finding->process->index), note) ? 1 : -1;
}

static void keep(void *unused)
{
}

int fold_repeated_notes(struct report *report)
{
	size_t count = report->findings.count, kept = 0;
	struct repeated_note *notes = calloc(count + 1, sizeof(*notes));
	bool failed = false;
	void *kinds = NULL;

	if (!notes)
		return -1;
	for (size_t i = 0; i < count; i++) {
		const struct finding *finding = report->findings.items[i];
		int folded = may_repeat(finding) ? fold_note(&kinds, &notes[i], finding) : 0;

		failed |= folded < 0;
		if (folded)
			report->by_severity[finding->severity]--;
		else
			report->findings.items[kept++] = finding;
	}
	report->findings.count = kept;
	for (size_t i = 0; i < count; i++) {
		failed |= notes[i].others.count && say_others(&notes[i]);
		map_clear(&notes[i].others, NULL);
	}
	tdestroy(kinds, keep);
	free(notes);
	return failed ? -1 : 0;
}

static bool sent_nothing(const struct model_qp *qp)
{
	return model_qp_posts_known(qp, EV_QUEUE_SEND) && !qp->sends.posted &&
	       !qp->sends.completed && !qp->sends.errors;
}

/* This shows even where no request is recorded. On iWARP the kernel readies a connected QP. */
static bool was_never_ready(const struct model_qp *pub)
{
	const struct qp *qp = qp_of(pub);

	return pub->created && !qp_reached(qp, IBV_QPS_RTR) && !pub->remote_address[0] &&
	       !qp->process->losses.control.end && !pub->sends.posted && !pub->sends.errors &&
	       !pub->recvs.completed && pub->recvs.errors == pub->recvs.flushed;
}

/* Reads and writes leave no event at their target, so a connected QP is judged by its peer too. */
static bool is_idle(const struct model_qp *qp)
{
	if (was_never_ready(qp))
		return true;
	if (!qp->described || !sent_nothing(qp) || !model_qp_completions_known(qp) ||
	    qp->recvs.completed || qp->recvs.errors > qp->recvs.flushed)
		return false;
	return qp->peer ? sent_nothing(qp->peer) : !qp->attr.dest_qp_num;
}

int find_idle_qps(struct report *report)
{
	const struct stats *stats = report->stats;
	size_t count, idle = 0;

	model_qps(report->analysis.model, &count);
	report->idle = calloc(count + 1, sizeof(*report->idle));
	if (!report->idle)
		return -1;
	array_for_each(&stats->qps, entry)
		report->idle[(*entry)->qp->index] = is_idle((*entry)->qp);
	array_for_each(&report->findings, finding) {
		const struct model_qp *qp = (*finding)->qp;

		if (qp)
			report->idle[qp->index] = false;
		if (qp && qp->peer)
			report->idle[qp->peer->index] = false;
	}
	for (size_t i = 0; i < count; i++)
		idle += report->idle[i];
	/* Not if the line would save nothing, or would stand for all that was asked for. */
	if (idle > 1 && idle < stats->qps.count && !filter_by_qp(stats->filter))
		report->idle_count = idle;
	else
		memset(report->idle, 0, count * sizeof(*report->idle));
	return 0;
}
