/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The words that hang and rank-died share. However large the job, each is a line or less. */
#pragma once

#include "analyze/rules/jobs/cases.h"

#define NAMED_NODES 5

/* Some of a job's processes, of which the first few are kept. Zeroed memory is an empty set. */
struct node_set {
	uint32_t count;
	uint32_t first[NAMED_NODES];
};

void node_set_add(struct node_set *set, uint32_t node);

/* rank 5 (node2 pid 90), or "a process that is not in the trace". */
struct phrase phrase_node(const struct job_case *c, uint32_t node);
/* "rank 4", "ranks 4 and 6", "ranks 1, 2, 3, 4 and 59 more"; PIDs where there are no ranks. */
struct phrase phrase_nodes(const struct job_case *c, const struct node_set *set);
/* "all 63 other ranks", "5 of the 63 other ranks", "its peer". */
struct phrase phrase_others(const struct job_case *c, uint32_t count);
struct phrase phrase_capital(struct phrase text);
/* "was killed by signal 9 (SIGKILL)", "exited with status 1". */
struct phrase phrase_end(const struct process *process);

/* A time of the graph, by the clock of that node's host. */
int64_t case_time(const struct job_case *c, uint32_t node, int64_t time);

/* "Ranks 4 and 6 wait for it directly; the rest wait through them." Empty if none does. */
struct phrase phrase_direct_waiters(const struct job_case *c);

/* These add to the latest finding. */
void blame_root(struct diagnosis *d, const struct job_case *c);
/* "Ranks 2 and 3 do not VERB either", of those besides the root that do not wait. */
void say_absentees(struct diagnosis *d, const struct job_case *c, const char *verb);
/* Makes it account for the job's QPs, and says which errors it stands for. */
void fold_errors(struct diagnosis *d, const struct job_case *c);
/* How the others ended, if badly. */
void say_other_ends(struct diagnosis *d, const struct job_case *c);
