// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Making, ordering and freeing findings. */
#include <stdarg.h>
#include <stdio.h>

#include "analyze/rules/diagnosis.h"
#include "analyze/rules/efa.h"

/* How many findings of one rule and severity a process may have before the rest are counted. */
#define SIMILAR_LIMIT 8

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "error", "warning", "info" };

	return names[severity];
}

void finding_free(struct finding *finding)
{
	for (size_t i = 0; i < finding->evidence_count; i++)
		free(finding->evidence[i]);
	free(finding->evidence);
	free(finding->summary);
	free(finding->advice);
	free(finding);
}

void findings_clear(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		finding_free(findings->items[i]);
	free(findings->items);
	*findings = (struct findings){};
}

static char *compose(struct diagnosis *d, const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) >= 0)
		return text;
	d->failed = true;
	return NULL;
}

#define COMPOSE(d, text, format)                        \
	do {                                            \
		va_list arguments;                      \
		va_start(arguments, format);            \
		(text) = compose(d, format, arguments); \
		va_end(arguments);                      \
	} while (0)

/* Takes over `summary`. */
static struct finding *begin(struct diagnosis *d, enum severity severity, int64_t time,
			     char *summary)
{
	struct draft *draft = summary ? calloc(1, sizeof(*draft)) : NULL;
	struct draft **slot = draft ? array_add(&d->drafts) : NULL;

	d->draft = slot ? draft : NULL;
	if (!slot) {
		d->failed = true;
		free(summary);
		free(draft);
		return NULL;
	}
	*slot = draft;
	draft->rule = d->rule;
	draft->serial = d->drafts.count;
	draft->finding = (struct finding){
		.rule = d->rule->name, .severity = severity, .time = time, .summary = summary
	};
	draft->finding.about_memory = d->rule->about_memory;
	draft->finding.unseen_culprit = -1;
	finding_advise(d, "%s", "");
	return &draft->finding;
}

void finding_covers(struct diagnosis *d, const struct qp *qp)
{
	d->covering_rules[qp->pub.index] |= d->rule_bit;
	if (d->draft && !d->by_qp[qp->pub.index] && d->draft->finding.severity == SEVERITY_ERROR)
		d->by_qp[qp->pub.index] = d->draft;
}

static void set_stretch(struct diagnosis *d, int64_t since, int64_t until)
{
	if (!d->draft || !since || until <= since)
		return;
	d->draft->finding.since = since;
	d->draft->finding.until = until;
}

void finding_lasts(struct diagnosis *d, int64_t span)
{
	if (d->draft)
		set_stretch(d, d->draft->finding.time, d->draft->finding.time + span);
}

void finding_blame(struct diagnosis *d, const struct process *process)
{
	if (d->draft)
		d->draft->finding.culprit = &process->pub;
}

void finding_blame_unseen(struct diagnosis *d, int32_t rank)
{
	if (d->draft)
		d->draft->finding.unseen_culprit = rank;
}

void finding_blame_qp(struct diagnosis *d, const struct qp *qp)
{
	if (qp)
		finding_blame(d, qp->process);
}

void finding_follows(struct diagnosis *d, const struct process *process, enum ev_type event,
		     int64_t time)
{
	if (d->draft && time)
		d->draft->finding.cause = (struct finding_cause){ &process->pub, event, time };
}

void finding_follows_region(struct diagnosis *d, const struct process *process,
			    const struct region *region, bool released)
{
	int64_t time = released ? region->released : region->registered;

	if (d->draft && time)
		d->draft->finding.cause = (struct finding_cause){
			.process = &process->pub,
			.event = released ? region->release_event : region->register_event,
			.time = time,
			.keyed = true,
			.lkey = region->window ? 0 : region->mr.lkey,
			.rkey = region->mr.rkey,
		};
}

void finding_follows_incident(struct diagnosis *d, const struct incident *incident)
{
	if (!d->draft || !incident)
		return;
	finding_follows(d, incident->device->process, incident->event.type, incident->event.time);
	d->draft->follows = incident;
}

bool diagnosis_has_cause(const struct diagnosis *d, const struct qp *qp)
{
	return d->by_qp[qp->pub.index];
}

static void locate(struct diagnosis *d, struct finding *finding, const struct device *device,
		   const struct qp *qp)
{
	if (!finding)
		return;
	finding->host = device->process->pub.host;
	finding->process = &device->process->pub;
	finding->device = device->pub.name[0] ? &device->pub : NULL;
	finding->qp = qp ? &qp->pub : NULL;
	if (qp)
		finding_covers(d, qp);
}

void finding_of_incident(struct diagnosis *d, enum severity severity,
			 const struct incident *incident, const struct suspect *suspect)
{
	char *summary = strdup(phrase_incident(incident, suspect).text);

	locate(d, begin(d, severity, incident->event.time, summary), incident->device,
	       incident->qp);
	if (d->draft)
		d->draft->incident = incident;
	d->by_incident[incident->index] = d->draft;
	if (!suspect && incident->suspects.count == 1)
		suspect = incident->suspects.items;
	/* A receive's long wait for its message is no part of the failure. */
	if (suspect && suspect->queue == EV_QUEUE_SEND)
		set_stretch(d, suspect->request.posted, incident->event.time);
	if (incident->event.type == EV_COMPLETION && incident->qp && incident->qp->pub.direct)
		finding_say(d, "Sampling found this, so times and counts are rough.");
	if (efa_error_text(incident))
		finding_say(d, "On EFA, vendor_err %u means: %s.", efa_error(incident),
			    efa_error_text(incident));
}

void finding_of_qp(struct diagnosis *d, enum severity severity, const struct qp *qp, int64_t time,
		   const char *summary, ...)
{
	char *text;

	COMPOSE(d, text, summary);
	locate(d, begin(d, severity, time, text), qp->device, qp);
}

void finding_of_host(struct diagnosis *d, enum severity severity, const struct host *host,
		     const struct process *process, int64_t time, const char *summary, ...)
{
	struct finding *finding;
	char *text;

	COMPOSE(d, text, summary);
	finding = begin(d, severity, time, text);
	if (finding) {
		finding->host = host ? &host->pub : NULL;
		finding->process = process ? &process->pub : NULL;
	}
}

void finding_of_job(struct diagnosis *d, enum severity severity, const struct process *process,
		    int64_t time, const char *summary, ...)
{
	struct finding *finding;
	char *text;

	COMPOSE(d, text, summary);
	finding = begin(d, severity, time, text);
	if (finding) {
		finding->host = process ? process->pub.host : NULL;
		finding->process = process ? &process->pub : NULL;
		finding->names_place = true;
	}
}

bool finding_resume(struct diagnosis *d, const struct process *process, int64_t since,
		    int64_t until)
{
	d->draft = NULL;
	array_for_each(&d->drafts, draft) {
		const struct finding *finding = &(*draft)->finding;

		if (finding->severity == SEVERITY_ERROR && !(*draft)->rule->about_trace &&
		    finding->time >= since && finding->time <= until &&
		    (finding->process == &process->pub || finding->culprit == &process->pub) &&
		    (!d->draft || finding->time < d->draft->finding.time))
			d->draft = *draft;
	}
	return d->draft;
}

void finding_say(struct diagnosis *d, const char *sentence, ...)
{
	struct finding *finding = d->draft ? &d->draft->finding : NULL;
	char *text, **lines = NULL;

	COMPOSE(d, text, sentence);
	if (finding && text)
		lines = reallocarray(finding->evidence, finding->evidence_count + 1,
				     sizeof(*lines));
	if (!lines) {
		d->failed = true;
		free(text);
		return;
	}
	lines[finding->evidence_count++] = text;
	finding->evidence = lines;
}

void finding_doubt(struct diagnosis *d, const char *reason, ...)
{
	char *text;

	if (!d->draft || d->draft->finding.likely)
		return;
	d->draft->finding.likely = true;
	COMPOSE(d, text, reason);
	if (text)
		finding_say(d, "This is likely, not certain: %s.", text);
	free(text);
}

void finding_advise(struct diagnosis *d, const char *advice, ...)
{
	if (!d->draft)
		return;
	free(d->draft->finding.advice);
	COMPOSE(d, d->draft->finding.advice, advice);
}

static int by_importance(const void *left, const void *right)
{
	const struct draft *a = *(struct draft *const *)left, *b = *(struct draft *const *)right;

	if (a->finding.severity != b->finding.severity)
		return a->finding.severity < b->finding.severity ? -1 : 1;
	if (a->rule->about_trace != b->rule->about_trace)
		return a->rule->about_trace ? 1 : -1;
	/* Notes do not follow from each other, and most are from setting up. */
	if (a->finding.severity == SEVERITY_INFO && !a->finding.culprit != !b->finding.culprit)
		return a->finding.culprit ? -1 : 1;
	if (a->finding.time != b->finding.time)
		return a->finding.time < b->finding.time ? -1 : 1;
	return a->serial < b->serial ? -1 : 1;
}

struct similar {
	struct draft *first;
	size_t count;
};

/* Whether enough of its kind are shown already. */
static bool fold_similar(struct diagnosis *d, struct map *kinds, struct draft *draft)
{
	const struct finding *finding = &draft->finding;
	struct similar *similar;

	if (!finding->qp)
		return false;
	similar = map_obtain(
		kinds, MAP_KEY((uintptr_t)draft->rule + finding->severity, finding->process->index),
		sizeof(*similar));
	d->failed |= !similar;
	if (similar && !similar->first)
		similar->first = draft;
	if (!similar || ++similar->count <= SIMILAR_LIMIT)
		return false;
	similar->first->finding.similar++;
	return true;
}

static void link_cause(const struct diagnosis *d, struct draft *draft)
{
	const struct draft *cause = draft->follows ? d->by_incident[draft->follows->index] : NULL;

	if (cause && !cause->folded)
		draft->finding.cause.finding = &cause->finding;
}

void findings_publish(struct diagnosis *d, struct findings *findings)
{
	struct map kinds = {};

	if (!d->drafts.count)
		return;
	qsort(d->drafts.items, d->drafts.count, sizeof(*d->drafts.items), by_importance);
	findings->items = calloc(d->drafts.count, sizeof(*findings->items));
	d->failed |= !findings->items;
	array_for_each(&d->drafts, draft)
		(*draft)->folded = fold_similar(d, &kinds, *draft);
	array_for_each(&d->drafts, draft)
		link_cause(d, *draft);
	array_for_each(&d->drafts, draft) {
		if (!findings->items || (*draft)->folded)
			finding_free(&(*draft)->finding);
		else
			findings->items[findings->count++] = &(*draft)->finding;
	}
	map_for_each(&kinds, entry) {
		d->draft = ((struct similar *)entry->value)->first;
		if (d->draft->finding.similar)
			finding_say(d, "Not listed: the same finding on %s of this process.",
				    phrase_count(d->draft->finding.similar, "more QP").text);
	}
	map_clear(&kinds, free);
}
