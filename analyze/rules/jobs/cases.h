/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Each job of the model as a wait-for graph, with its verdict. hang and rank-died put it in words.
 */
#pragma once

#include "analyze/model/activity.h"
#include "analyze/rules/jobs/graph.h"
#include "analyze/rules/rule.h"

/*
 * Node N is the job's member N. One more node may follow, which stands for all the processes that
 * are not in the trace.
 */
struct job_case {
	const struct model_job *job;
	struct wait_graph graph;
	struct wait_verdict verdict;
	ARRAY(struct wait_link) links;
	int64_t *shifts; /* by node: what was added to its host's times */
	bool clocks_guessed; /* the hosts were aligned by their last traffic */
};

/* By the job's index; NULL when out of memory. */
struct job_case *job_cases_judge(const struct model *model, const struct model_jobs *jobs);
void job_cases_free(struct job_case *cases, size_t count);

/* The case of a job, which is judged when one is first asked for. NULL when out of memory. */
const struct job_case *diagnosis_case(struct diagnosis *d, const struct model_job *job);

/* What became of the process's job. */
enum wait_outcome job_outcome(struct diagnosis *d, const struct process *process);

/* Whether the process has stopped taking part, and its job hangs for that reason. */
bool process_hangs_job(struct diagnosis *d, const struct process *process);

/* NULL for the node that stands for those not in the trace, and for NO_NODE. */
static inline const struct process *case_process(const struct job_case *c, uint32_t node)
{
	return node < c->job->members.count ? c->job->members.items[node] : NULL;
}

/* Whether the incident only follows from the death, hang or cutting off of the job. */
bool case_accounts_for(const struct job_case *c, const struct model_jobs *jobs,
		       const struct incident *incident);
