// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Runs the rules in their rounds, and folds what follows from a finding under it. */
#include "analyze/rules/diagnosis.h"

#include "analyze/model/runs.h"
#include "analyze/rules/jobs/cases.h"
#include "analyze/stats/stats.h"

#include "analyze/rules/callers.h"

#define RULE(name) extern const struct rule name##_rule;
#include "analyze/rules/list.h"
#undef RULE

static const struct rule *const rules[] = {
#define RULE(name) &name##_rule,
#include "analyze/rules/list.h"
#undef RULE
};

_Static_assert(ARRAY_SIZE(rules) <= 64, "each rule has a bit in `covering_rules`");

void rules_attach(struct model *model)
{
	activity_attach(model);
	runs_attach(model);
	qp_notes_attach(model);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		for (int hook = 0; hook < HOOKS; hook++)
			if (rules[i]->hooks[hook])
				model_add_hook(model, hook, rules[i]->hooks[hook]);
}

void rules_carry(struct carrier *carrier)
{
	carrier->block(carrier, "activity", activity_carry);
	carrier->block(carrier, "rnr-naks", qp_notes_carry);
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (rules[i]->carry)
			carrier->block(carrier, rules[i]->name, rules[i]->carry);
}

static const struct rule *run(struct diagnosis *d, size_t index)
{
	d->rule_bit = 1ULL << index;
	return d->rule = d->rules[index];
}

const struct stats *diagnosis_stats(const struct diagnosis *d)
{
	return d->stats;
}

const struct model_jobs *diagnosis_jobs(const struct diagnosis *d)
{
	return &d->jobs;
}

const struct job_case *diagnosis_case(struct diagnosis *d, const struct model_job *job)
{
	if (!d->cases && !d->failed)
		d->cases = job_cases_judge(d->model, &d->jobs);
	d->failed |= !d->cases;
	return d->cases ? &d->cases[job->index] : NULL;
}

struct phrase phrase_moment(const struct diagnosis *d, int64_t time)
{
	int64_t start = d->stats ? d->stats->read->first_time :
				   d->model->processes.items[0]->pub.first_time;

	return phrase("%.2f s", time > start ? (double)(time - start) / NS_PER_S : 0);
}

bool diagnosis_allocated(struct diagnosis *d, const void *memory)
{
	d->failed |= !memory;
	return memory;
}

void diagnosis_remember(struct diagnosis *d, const void *object)
{
	d->failed |= !map_put(&d->remembered, MAP_KEY((uintptr_t)d->rule, (uintptr_t)object), d);
}

bool diagnosis_recall(const struct diagnosis *d, const void *object)
{
	return map_get(&d->remembered, MAP_KEY((uintptr_t)d->rule, (uintptr_t)object));
}

bool diagnosis_has_covered(const struct diagnosis *d, const struct qp *qp)
{
	return qp && d->covering_rules[qp->pub.index] & d->rule_bit;
}

static struct draft *cause_of(const struct diagnosis *d, const struct qp *qp)
{
	return qp ? d->by_qp[qp->pub.index] : NULL;
}

/* Whether the finding is of a kind that stops a QP, as a refused post or an error on SRD does not.
 */
static bool is_fatal(const struct draft *cause)
{
	const struct incident *incident = cause ? cause->incident : NULL;

	if (incident && incident->event.type == EV_COMPLETION && incident->qp)
		return !qp_is_srd(incident->qp);
	return cause && (!incident || incident->event.type != EV_POST_FAILED);
}

/* The finding at the peer that accounts for a failure here, or NULL. */
static struct draft *remote_cause(const struct diagnosis *d, const struct incident *incident)
{
	const struct qp *peer = incident->qp ? qp_partner(incident->qp) : NULL;
	struct draft *cause = cause_of(d, peer);
	enum ev_type type = incident->event.type;

	if (!is_fatal(cause) || (type != EV_COMPLETION && type != EV_ASYNC_EVENT))
		return NULL;
	/* A send that fails locally is this end's own doing. */
	if (type == EV_COMPLETION && incident->queue == EV_QUEUE_SEND && incident->suspects.count &&
	    status_is_local(incident_status(incident)))
		return NULL;
	return cause;
}

static bool follows_from_finding(struct diagnosis *d, const struct incident *incident)
{
	const struct qp *qp = incident->qp;
	struct draft *cause = remote_cause(d, incident);

	if (incident->event.type == EV_INJECTED)
		return false;
	if (is_fatal(cause_of(d, qp)))
		return true;
	if (cause)
		d->by_qp[qp->pub.index] = cause;
	return cause;
}

/* Both ends of a connection may fail for the one reason that a rule has already given. */
static bool has_spoken(const struct diagnosis *d, const struct qp *qp)
{
	return diagnosis_has_covered(d, qp) || diagnosis_has_covered(d, qp_partner(qp));
}

static bool explain(struct diagnosis *d, const struct incident *incident)
{
	bool shared = incident_status(incident) == IBV_WC_RETRY_EXC_ERR && incident->qp;

	for (size_t i = 0; i < d->rule_count; i++)
		if (run(d, i)->explain && !(shared && has_spoken(d, incident->qp)) &&
		    d->rule->explain(d, incident))
			return true;
	return false;
}

static void presume(struct diagnosis *d, const struct incident *incident)
{
	if (follows_from_finding(d, incident))
		return;
	for (size_t i = 0; i < d->rule_count; i++)
		if (run(d, i)->presume && d->rule->presume(d, incident))
			return;
}

/* How much an incident tells: a failed request more than an event, and that more than a flush. */
static int vagueness(const struct incident *incident)
{
	if (incident_status(incident) == IBV_WC_WR_FLUSH_ERR)
		return 2;
	return incident->event.type == EV_ASYNC_EVENT || incident->event.type == EV_POLL_FAILED ||
	       incident->event.type == EV_POST_FAILED;
}

static void tell_consequences(struct diagnosis *d, const struct qp *qp)
{
	uint64_t flushes = qp->pub.sends.flushed + qp->pub.recvs.flushed;
	const struct finding *finding;

	d->draft = cause_of(d, qp);
	if (!is_fatal(d->draft) || !d->draft->finding.qp)
		return;
	finding = &d->draft->finding;
	if (finding->qp == &qp->pub) {
		if (qp->failure && qp->failure != d->draft->incident)
			finding_say(d, "It then saw %s.", phrase_incident(qp->failure, NULL).text);
		if (flushes && (!qp->flush || qp->flush != d->draft->incident))
			finding_say(d, "%s follow%s from it.",
				    phrase_count(flushes, "later flush error").text,
				    flushes == 1 ? "s" : "");
	} else if (finding->qp == qp->pub.peer && qp->failure) {
		finding_say(d, "At the peer, %s saw %s, and %s.", phrase_qp(qp).text,
			    phrase_incident(qp->failure, NULL).text,
			    phrase_count(flushes, "flush error").text);
	} else if (finding->qp == qp->pub.peer && qp->flush) {
		finding_say(d, "At the peer, %s failed with it and saw %s.", phrase_qp(qp).text,
			    phrase_count(flushes, "flush error").text);
	}
}

static void run_rounds(struct diagnosis *d, bool *explained)
{
	const struct model *model = d->model;

	array_for_each(&model->incidents, incident)
		explained[(*incident)->index] = explain(d, *incident);
	for (size_t i = 0; i < d->rule_count; i++)
		if (run(d, i)->inspect)
			array_for_each(&model->qps, qp)
				if (!has_spoken(d, *qp))
					d->rule->inspect(d, *qp);
	for (int level = 0; level <= 2; level++)
		array_for_each(&model->incidents, incident)
			if (!explained[(*incident)->index] && vagueness(*incident) == level)
				presume(d, *incident);
	for (size_t i = 0; i < d->rule_count; i++)
		if (run(d, i)->survey)
			d->rule->survey(d, model);
	array_for_each(&d->drafts, draft) {
		d->draft = *draft;
		if (d->draft->incident)
			say_incident_caller(d, d->draft->incident);
	}
	/* A finding's own QP first. */
	for (int own = 1; own >= 0; own--)
		array_for_each(&model->qps, qp)
			if (cause_of(d, *qp) &&
			    (cause_of(d, *qp)->finding.qp == &(*qp)->pub) == own)
				tell_consequences(d, *qp);
}

int diagnose(const struct model *model, const struct stats *stats, struct findings *findings,
	     struct error *error)
{
	return diagnose_with(rules, ARRAY_SIZE(rules), model, stats, findings, error);
}

int diagnose_with(const struct rule *const *list, size_t count, const struct model *model,
		  const struct stats *stats, struct findings *findings, struct error *error)
{
	struct diagnosis d = { .rules = list, .rule_count = count, .model = model, .stats = stats };
	bool *explained = calloc(model->incidents.count + 1, sizeof(*explained));

	d.by_qp = calloc(model->qp_count + 1, sizeof(*d.by_qp));
	d.covering_rules = calloc(model->qp_count + 1, sizeof(*d.covering_rules));
	d.by_incident = calloc(model->incidents.count + 1, sizeof(*d.by_incident));
	d.failed = !explained || !d.by_qp || !d.covering_rules || !d.by_incident ||
		   !jobs_find(&d.jobs, model);
	if (!d.failed)
		run_rounds(&d, explained);
	findings_publish(&d, findings);
	job_cases_free(d.cases, d.jobs.all.count);
	jobs_clear(&d.jobs);
	free(explained);
	free(d.by_qp);
	free(d.covering_rules);
	free(d.by_incident);
	map_clear(&d.remembered, NULL);
	free(d.drafts.items);
	if (!d.failed)
		return 0;
	findings_clear(findings);
	return error_set(error, "out of memory");
}
