/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The state that the rounds and the wording of findings share. */
#pragma once

#include "analyze/rules/rule.h"

/* A finding while it is being made. */
struct draft {
	struct finding finding; /* first, so that freeing it frees the draft */
	const struct rule *rule;
	const struct incident *incident; /* may be NULL */
	size_t serial;
};

struct case_file {
	struct draft *cause;
	uint64_t rules; /* a bit for each that has spoken of this QP */
};

struct diagnosis {
	const struct model *model;
	const struct rule *rule; /* the running one */
	uint64_t rule_bit;
	struct draft *draft; /* the latest, or NULL after a failure */
	ARRAY(struct draft *) drafts;
	struct case_file *files; /* by QP index */
	struct map notes;
	bool failed;
};

void finding_free(struct finding *finding);

/* Sorts the drafts, folds those that repeat, and moves the rest to `findings`. */
void findings_publish(struct diagnosis *d, struct findings *findings);
