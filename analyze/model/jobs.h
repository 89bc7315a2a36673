/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A job is a set of processes that work together: they are connected, directly or through each
 * other, or their launcher numbered them as ranks of one job. Every process with a QP is in exactly
 * one job, which may have no other member.
 */
#pragma once

#include "analyze/model/state.h"

struct model_job {
	uint32_t index; /* dense */
	ARRAY(const struct process *) members; /* in order of rank */
	bool ranked; /* most members have ranks, and not all the same one */
	uint32_t world_size; /* how many ranks were launched; 0 if that is not known */
	uint32_t missing_ranks; /* how many are known not to be in the trace */
	int32_t missing_rank; /* the lowest of those, or -1 */
};

struct model_jobs {
	ARRAY(struct model_job) all;
	struct job_place {
		const struct model_job *job; /* NULL for a process with no QP */
		uint32_t member; /* its place in `members` */
	} * places; /* by the process's index */
};

/* After model_finish(), in time linear in the QPs. Returns false when out of memory. */
bool jobs_find(struct model_jobs *jobs, const struct model *model);
void jobs_clear(struct model_jobs *jobs);

/* Whether it is connected to a QP that is not in the trace. */
static inline bool qp_peer_is_unseen(const struct qp *qp)
{
	return !qp->peer && qp_has(qp, IBV_QP_DEST_QPN);
}
