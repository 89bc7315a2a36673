/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a rule is, and how it states a finding. The rules run once the model is finished, in four
 * rounds. A file checks/NAME.c defines `const struct rule NAME_rules[]`, ended by an empty entry.
 */
#pragma once

#include "analyze/model/addresses.h"
#include "analyze/rules/evidence.h"
#include "analyze/rules/findings.h"
#include "analyze/rules/phrases.h"
#include "util/units.h"

struct diagnosis;

/* Any function may be NULL. Those that take an incident return whether they dealt with it. */
struct rule {
	const char *name;
	int order; /* within a round, the lowest is asked first */
	bool aside; /* it is about the trace, so it comes last among findings of its severity */

	/* 1. Accounts for an incident from the recorded state. */
	bool (*explain)(struct diagnosis *d, const struct incident *incident);
	/* 2. Looks for a mistake that caused no incident. Not called twice for a connection. */
	void (*inspect)(struct diagnosis *d, const struct qp *qp);
	/* 3. Accounts for an incident that nothing explains, and that follows from no finding. */
	bool (*presume)(struct diagnosis *d, const struct incident *incident);
	/* 4. Looks at the whole. */
	void (*survey)(struct diagnosis *d, const struct model *model);
};

/*
 * Each of the next three begins a finding of the running rule. An error about a QP becomes its
 * cause, under which its later failures and its peer's are folded.
 */

/* `suspect` is the request to name, or NULL for the likeliest. */
void finding_of_incident(struct diagnosis *d, enum severity severity,
			 const struct incident *incident, const struct suspect *suspect);
void finding_of_qp(struct diagnosis *d, enum severity severity, const struct qp *qp, int64_t time,
		   const char *summary, ...) PRINTF(5);
/* `process` may be NULL. */
void finding_of_host(struct diagnosis *d, enum severity severity, const struct host *host,
		     const struct process *process, int64_t time, const char *summary, ...)
	PRINTF(6);

/* These add to the finding that was begun last. */
void finding_say(struct diagnosis *d, const char *sentence, ...) PRINTF(2);
/* Marks it as only likely. `reason` is a clause, with no capital or full stop. */
void finding_doubt(struct diagnosis *d, const char *reason, ...) PRINTF(2);
void finding_advise(struct diagnosis *d, const char *advice, ...) PRINTF(2);
/* Makes it the cause of what happens to another QP as well. */
void finding_covers(struct diagnosis *d, const struct qp *qp);

/* Whether an error finding already accounts for the QP. */
bool diagnosis_has_cause(const struct diagnosis *d, const struct qp *qp);

/* A rule's own note that it has dealt with an object. */
void diagnosis_remember(struct diagnosis *d, const void *object);
bool diagnosis_recall(const struct diagnosis *d, const void *object);

/* Runs every rule on a finished model, and appends to `findings`. Returns 0 or -1. */
int diagnose(const struct model *model, struct findings *findings, struct error *error);
