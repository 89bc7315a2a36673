/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What a rule is, and how it states a finding. While the trace is read, a rule's hooks may keep
 * notes (see analyze/model/hooks.h). The rules judge once the model is finished, as what explains a
 * failure may be recorded after it. They do so in four rounds, and in each in the order of list.h.
 *
 * A file in checks/ defines `const struct rule NAME_rule`, and list.h has the line RULE(NAME).
 */
#pragma once

#include "analyze/model/addresses.h"
#include "analyze/model/carrier.h"
#include "analyze/model/jobs.h"
#include "analyze/rules/evidence.h"
#include "analyze/rules/findings.h"
#include "analyze/rules/phrases.h"
#include "analyze/rules/qp_notes.h"
#include "util/units.h"

struct diagnosis;
struct stats;

/* Any function may be NULL. Those that take an incident return whether they dealt with it. */
struct rule {
	const char *name;
	/* It is not about the program, so it comes last among findings of its severity. */
	bool about_trace;
	/* It is about how the program treats its memory, which no path, port or queue bears on. */
	bool about_memory;
	hook_function *hooks[HOOKS];
	/*
	 * A digest keeps only the first and the last request by which a note is written. Notes that
	 * sum over more, or over running totals, get through it by this.
	 */
	carry_function *carry;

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
 * Each of the next four begins a finding of the running rule. The first error about a QP
 * accounts for that QP: its later failures, and its peer's, are folded under the finding.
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
/* For a summary that itself names the process, as phrase_rank() does. `process` may be NULL. */
void finding_of_job(struct diagnosis *d, enum severity severity, const struct process *process,
		    int64_t time, const char *summary, ...) PRINTF(5);
/* Takes up again the first error between two times that the process saw or caused, if there is one.
 */
bool finding_resume(struct diagnosis *d, const struct process *process, int64_t since,
		    int64_t until);

/* These add to the finding that was begun last. */
void finding_say(struct diagnosis *d, const char *sentence, ...) PRINTF(2);
/* Says that it is about a wait, which began at the finding's time and lasted so many ns. */
void finding_lasts(struct diagnosis *d, int64_t span);
/* Marks it as only likely. `reason` is a clause, with no capital or full stop. */
void finding_doubt(struct diagnosis *d, const char *reason, ...) PRINTF(2);
void finding_advise(struct diagnosis *d, const char *advice, ...) PRINTF(2);
/* Names the process at fault. Without this call, or with a NULL `qp`, the finding blames no one. */
void finding_blame(struct diagnosis *d, const struct process *process);
void finding_blame_qp(struct diagnosis *d, const struct qp *qp);
void finding_blame_unseen(struct diagnosis *d, int32_t rank);
/* Names the event that it follows from. A `time` of 0, for one that was not seen, names none. */
void finding_follows(struct diagnosis *d, const struct process *process, enum ev_type event,
		     int64_t time);
/* The same for the registration of a region, or its release. */
void finding_follows_region(struct diagnosis *d, const struct process *process,
			    const struct region *region, bool released);
/* The same for an incident, which may be NULL, and for any finding that is made of it. */
void finding_follows_incident(struct diagnosis *d, const struct incident *incident);
/* Makes it account for what happens to another QP as well. */
void finding_covers(struct diagnosis *d, const struct qp *qp);

/* Whether an error finding already accounts for the QP. */
bool diagnosis_has_cause(const struct diagnosis *d, const struct qp *qp);

/*
 * The finished statistics, or NULL where none are gathered, as in an export. They cover only what
 * the report's filter selects.
 */
const struct stats *diagnosis_stats(const struct diagnosis *d);

/* The model's jobs. */
const struct model_jobs *diagnosis_jobs(const struct diagnosis *d);

/* A time as the report gives it, from the trace's start: "12.41 s". */
struct phrase phrase_moment(const struct diagnosis *d, int64_t time);

/* Whether an allocation succeeded. If it did not, the diagnosis fails. */
bool diagnosis_allocated(struct diagnosis *d, const void *memory);

/* Marks an object as dealt with by the running rule. */
void diagnosis_remember(struct diagnosis *d, const void *object);
bool diagnosis_recall(const struct diagnosis *d, const void *object);
/* Whether a finding of the running rule covers the QP, which may be NULL. */
bool diagnosis_has_covered(const struct diagnosis *d, const struct qp *qp);

/* Gives a new model the rules' hooks. */
void rules_attach(struct model *model);

/* Saves or loads all the notes of the carrier's process that have a carry_function. */
void rules_carry(struct carrier *carrier);

/* Runs every rule on that model once it is finished. `stats` may be NULL. Returns 0 or -1. */
int diagnose(const struct model *model, const struct stats *stats, struct findings *findings,
	     struct error *error);
