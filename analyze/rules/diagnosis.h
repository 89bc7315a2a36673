/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The state that the rounds and the wording of findings share. */
#pragma once

#include "analyze/rules/rule.h"

/* A finding while it is being made. */
struct draft {
	struct finding finding; /* first, so that freeing it frees the draft */
	const struct rule *rule;
	const struct incident *incident; /* may be NULL */
	const struct incident *follows; /* may be NULL */
	size_t serial;
	bool folded; /* into a similar one, so it is not published */
};

struct diagnosis {
	const struct rule *const *rules;
	size_t rule_count;
	const struct model *model;
	const struct stats *stats;
	struct model_jobs jobs;
	struct job_case *cases; /* NULL until one is asked for */
	const struct rule *rule; /* the running one */
	uint64_t rule_bit; /* for its place among the `rules` */
	struct draft *draft; /* the latest, or NULL after a failure */
	ARRAY(struct draft *) drafts;
	struct draft **by_qp; /* by its index: the error that accounts for the QP */
	uint64_t *covering_rules; /* by the QP's index, as one finding may cover a million */
	struct draft **by_incident; /* by its index: the finding that was made of it */
	struct map remembered; /* by rule and object */
	bool failed;
};

/* diagnose() with other rules than those of list.h. */
int diagnose_with(const struct rule *const *list, size_t count, const struct model *model,
		  const struct stats *stats, struct findings *findings, struct error *error);

void finding_free(struct finding *finding);

/* Sorts the drafts, folds those that repeat, and moves the rest to `findings`. */
void findings_publish(struct diagnosis *d, struct findings *findings);
