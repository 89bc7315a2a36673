// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Connections sort the processes into groups. A job may be several groups: its ranks may talk by
 * datagram, or the rank that joined two groups may be missing from the trace. So a group is added
 * to the latest job of its world size, unless that job already has one of the group's ranks.
 */
#include "analyze/model/jobs.h"

/* A process as a member of a disjoint set. All but `process` and `next` count only at a root. */
struct job_group {
	const struct process *process;
	struct job_group *parent; /* NULL at a root */
	struct job_group *next, *last; /* the set's members, which begin with the root */
	uint32_t job; /* its index plus one */
};

static struct job_group *root_of(struct job_group *group)
{
	for (; group->parent; group = group->parent)
		if (group->parent->parent)
			group->parent = group->parent->parent;
	return group;
}

/* The root is the process that appeared first. */
static void unite(struct job_group *one, struct job_group *other)
{
	struct job_group *a = root_of(one), *b = root_of(other);
	struct job_group *first = a < b ? a : b, *second = a < b ? b : a;

	if (first == second)
		return;
	second->parent = first;
	first->last->next = second;
	first->last = second->last;
}

/* Without a world size, only a loose end shows that a group is part of something larger. */
static bool may_be_part(const struct job_group *root)
{
	bool loose = root->process->pub.world_size;

	for (const struct job_group *member = root; member; member = member->next) {
		if (member->process->pub.rank < 0)
			return false;
		array_for_each(&member->process->qps, qp)
			loose |= qp_peer_is_unseen(*qp) || (*qp)->datagram || (*qp)->unordered;
	}
	return loose;
}

static struct map_key rank_key(const struct job_group *job, const struct job_group *member)
{
	return MAP_KEY((uintptr_t)job, member->process->pub.rank);
}

/* `latest` holds a root for each world size, and `taken` the ranks of each such root. */
static bool join_by_rank(struct job_group *root, struct map *latest, struct map *taken)
{
	struct map_key size = MAP_KEY(0, root->process->pub.world_size);
	struct job_group *job = map_get(latest, size) ?: root;

	for (const struct job_group *member = root; member; member = member->next)
		if (map_get(taken, rank_key(job, member)))
			job = root;
	for (const struct job_group *member = root; member; member = member->next)
		if (!map_put(taken, rank_key(job, member), job))
			return false;
	unite(job, root);
	return map_put(latest, size, job);
}

static bool form_groups(struct job_group *groups, const struct model *model)
{
	struct map latest = {}, taken = {};
	bool done = true;

	array_for_each(&model->processes, process) {
		struct job_group *group = &groups[(*process)->pub.index];

		*group = (struct job_group){ .process = *process, .last = group };
	}
	array_for_each(&model->qps, qp)
		if ((*qp)->peer)
			unite(&groups[(*qp)->process->pub.index],
			      &groups[(*qp)->peer->process->pub.index]);
	array_for_each(&model->processes, process) {
		struct job_group *group = &groups[(*process)->pub.index];

		if (done && group->process && !group->parent && (*process)->qps.count &&
		    may_be_part(group))
			done = join_by_rank(group, &latest, &taken);
	}
	map_clear(&latest, NULL);
	map_clear(&taken, NULL);
	return done;
}

static int by_rank(const void *left, const void *right)
{
	const struct model_process *a = &(*(const struct process *const *)left)->pub;
	const struct model_process *b = &(*(const struct process *const *)right)->pub;

	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

static void note_missing(struct model_job *job, int64_t from, int64_t to)
{
	if (from >= to)
		return;
	if (!job->missing_ranks)
		job->missing_rank = (int32_t)from;
	job->missing_ranks += to - from;
}

static void describe_job(struct model_job *job, struct job_place *places)
{
	size_t distinct = 0;
	int64_t next = 0;

	qsort(job->members.items, job->members.count, sizeof(*job->members.items), by_rank);
	job->missing_rank = -1;
	array_for_each(&job->members, member) {
		const struct model_process *process = &(*member)->pub;

		places[process->index] = (struct job_place){ job, member - job->members.items };
		if (process->rank < next)
			continue;
		note_missing(job, next, process->rank);
		next = (int64_t)process->rank + 1;
		distinct++;
		job->world_size = process->world_size;
	}
	note_missing(job, next, job->world_size);
	job->ranked = distinct > 1 && job->members.items[job->members.count / 2]->pub.rank >= 0;
}

static bool add_member(struct model_jobs *jobs, struct job_group *group)
{
	struct job_group *root = root_of(group);
	const struct process **member;

	if (!root->job) {
		if (!array_add(&jobs->all))
			return false;
		root->job = jobs->all.count;
		jobs->all.items[root->job - 1].index = root->job - 1;
	}
	member = array_add(&jobs->all.items[root->job - 1].members);
	if (member)
		*member = group->process;
	return member;
}

bool jobs_find(struct model_jobs *jobs, const struct model *model)
{
	struct job_group *groups = calloc(model->process_count + 1, sizeof(*groups));
	bool done;

	*jobs = (struct model_jobs){ .places = calloc(model->process_count + 1,
						      sizeof(*jobs->places)) };
	done = groups && jobs->places && form_groups(groups, model);
	array_for_each(&model->processes, process)
		if (done && (*process)->qps.count)
			done = add_member(jobs, &groups[(*process)->pub.index]);
	free(groups);
	if (!done) {
		jobs_clear(jobs);
		return false;
	}
	array_for_each(&jobs->all, job)
		describe_job(job, jobs->places);
	return true;
}

void jobs_clear(struct model_jobs *jobs)
{
	array_for_each(&jobs->all, job)
		free(job->members.items);
	free(jobs->all.items);
	free(jobs->places);
	*jobs = (struct model_jobs){};
}
