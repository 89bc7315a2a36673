// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * hang: nothing in a job moved between the looks, while some of it waited. The wait-for graph is
 * that of a trace. Polls mostly leave no mark, so a process waits if a thread of it keeps running
 * or waking, or sleeps with a CQ armed. One that leaves its completions unpolled does not.
 */
#include <sys/param.h>

#include "analyze/model/activity.h"
#include "analyze/rules/inspection/rules.h"
#include "analyze/rules/jobs/wording.h"

/* The hosts were looked at one by one. The graph has them all begin at this time. */
#define FIRST_LOOK ((int64_t)NS_PER_S)

static const struct seen_process *seen_at(const struct job_case *c, uint32_t node)
{
	return process_seen(case_process(c, node));
}

static uint64_t neglected_completions(const struct seen_process *process)
{
	uint64_t count = 0;

	array_for_each(&process->cqs, cq)
		count += cq->neglected ? cq->unpolled : 0;
	return count;
}

/* Whether it is known to poll none of its CQs: each one holds completions, or would count polls. */
static bool polls_nothing(const struct seen_process *process)
{
	array_for_each(&process->cqs, cq)
		if (!cq->neglected && !cq->counts_polls)
			return false;
	return process->cqs.count && !process->polled;
}

static bool is_blind(const struct job_case *c)
{
	for (uint32_t i = 0; i < c->job->members.count; i++)
		if (seen_at(c, i)->limits & (SEEN_NO_RIGHT | SEEN_NO_QUEUES))
			return true;
	return false;
}

/* Whether its first thread slept throughout, and not where a completion would wake it. */
static bool first_thread_sleeps(const struct seen_process *process)
{
	const struct seen_thread *first = process->threads.items;

	if (!process->threads.count || first->switches || !strcmp(first->now.state, "running"))
		return false;
	return seen_activity(process) != ACTIVITY_AWAITS_EVENT ||
	       wait_is_off_files(first->now.waits_in);
}

/* How many of a job's processes do what. */
struct job_habits {
	uint32_t loops, ticks, asleep, first_asleep;
};

/*
 * A library's threads keep waking in a rank that has stopped taking part. But ranks run the same
 * program, so one stands out if its first thread sleeps while most others' do not.
 */
static bool stands_out(const struct job_case *c, const struct job_habits *habits,
		       const struct seen_process *process)
{
	return c->job->ranked && !process->polled && first_thread_sleeps(process) &&
	       2 * habits->first_asleep <= c->job->members.count;
}

/* One that polls nothing may spin on memory that a peer writes, so a sleeper is more suspect. */
static bool is_absent(const struct job_case *c, const struct job_habits *habits,
		      const struct seen_process *process)
{
	if (stands_out(c, habits, process))
		return true;
	if (seen_activity(process) == ACTIVITY_AWAITS_EVENT)
		return neglected_completions(process);
	return !habits->asleep && polls_nothing(process);
}

static void fill_nodes(struct job_case *c)
{
	uint32_t members = c->job->members.count;
	struct job_habits habits = {};
	int64_t end = INT64_MAX;

	for (uint32_t i = 0; i < members; i++) {
		enum seen_activity activity = seen_activity(seen_at(c, i));

		end = MIN(end, FIRST_LOOK + (int64_t)seen_at(c, i)->span_ns);
		habits.asleep += activity <= ACTIVITY_ASLEEP;
		habits.loops += activity == ACTIVITY_LOOPS;
		habits.ticks += activity == ACTIVITY_TICKS;
		habits.first_asleep += first_thread_sleeps(seen_at(c, i));
	}
	for (uint32_t i = 0; i < members; i++) {
		const struct seen_process *seen = seen_at(c, i);
		enum seen_activity activity = seen_activity(seen);
		bool waits = !is_absent(c, &habits, seen);

		c->graph.nodes[i] = (struct wait_node){
			.moved = seen->moved ? end : FIRST_LOOK,
			.polled = waits && activity >= ACTIVITY_TICKS ? end : 0,
			.watched = end,
			.horizon = end,
			.last_sign = end,
			.sleeps = waits && activity == ACTIVITY_AWAITS_EVENT,
			.ticks =
				waits && activity == ACTIVITY_TICKS && habits.loops >= habits.ticks,
			.stopped = activity == ACTIVITY_STOPPED,
		};
	}
}

/* Each QP gives a link for its own direction. */
static bool add_link(struct diagnosis *d, struct job_case *c, uint32_t own, const struct qp *qp)
{
	const struct qp *peer = qp->peer;
	struct wait_link *link;

	if (!peer || peer->process == qp->process)
		return true;
	link = array_add(&c->links);
	if (!link)
		return false;
	link->ends[0] = own;
	link->ends[1] = diagnosis_jobs(d)->places[peer->process->pub.index].member;
	/* In a job of two ranks, one that waits can only wait for the other. */
	link->flows[0].invites =
		seen_qp_is_stuck(qp_seen(qp)) || (c->job->ranked && c->graph.node_count == 2);
	return true;
}

static bool judge(struct diagnosis *d, struct job_case *c)
{
	uint32_t members = c->job->members.count;

	c->graph = (struct wait_graph){ .nodes = calloc(members + 1, sizeof(*c->graph.nodes)),
					.node_count = members + (c->job->missing_ranks > 0),
					.ranked = c->job->ranked };
	if (!c->graph.nodes)
		return false;
	fill_nodes(c);
	for (uint32_t i = 0; i < members; i++)
		array_for_each(&case_process(c, i)->qps, qp)
			if (!add_link(d, c, i, *qp))
				return false;
	c->graph.links = c->links.items;
	c->graph.link_count = c->links.count;
	c->verdict = wait_graph_judge(&c->graph);
	return true;
}

/* Whether it computes, or its first thread is in a wait that ends by itself. */
static bool may_only_pause(const struct seen_process *root)
{
	array_for_each(&root->threads, thread)
		if (thread->busy || !strcmp(thread->now.state, "blocked"))
			return true;
	return root->threads.count && strstr(root->threads.items[0].now.waits_in, "nanosleep");
}

static void say_standstill(struct diagnosis *d, const struct job_case *c)
{
	finding_say(d, "%s between two looks %s apart.",
		    is_blind(c) ? "Some queues could not be read, and nothing else moved" :
				  "No queue of the job moved",
		    phrase_span(c->verdict.waited).text);
}

static void report_root(struct diagnosis *d, const struct job_case *c, const struct process *root)
{
	const struct wait_verdict *verdict = &c->verdict;
	const struct seen_process *seen = process_seen(root);
	bool stopped = seen_is_stopped(seen);
	bool weak = !stopped && (verdict->weak || is_blind(c) || may_only_pause(seen) ||
				 c->graph.nodes[verdict->root].ticks);

	finding_of_job(d, weak ? SEVERITY_WARNING : SEVERITY_ERROR, root, ORDER_HANG,
		       "%s %s, and %s wait%s for it", phrase_rank(root).text,
		       stopped ? "is stopped" : "does not seem to poll",
		       phrase_others(c, verdict->waiting).text, verdict->waiting == 1 ? "s" : "");
	say_standstill(d, c);
	if (seen_activity(seen) > ACTIVITY_ASLEEP && first_thread_sleeps(seen))
		finding_say(
			d,
			"Its first thread is asleep%s%s, though others of its threads may not be.",
			seen->threads.items[0].now.waits_in[0] ? " in " : "",
			seen->threads.items[0].now.waits_in);
	else
		finding_say(d, "It is %s.", phrase_activity(seen).text);
	if (neglected_completions(seen))
		finding_say(d, "It has yet to poll %s.",
			    phrase_count(neglected_completions(seen), "completion").text);
	say_absentees(d, c, "seem to poll");
	finding_blame(d, root);
	if (verdict->suspects > 1)
		finding_doubt(d, "it is one of %u that could be holding up the rest",
			      verdict->suspects);
	else if (!stopped)
		finding_doubt(d, "a pause that will end looks the same, so inspect it again");
	finding_advise(d,
		       stopped ? "Let it continue, with kill -CONT %u or in its debugger." :
				 "Look at it with a debugger: gdb -p %u",
		       root->pub.pid);
	array_for_each(&c->job->members, member)
		array_for_each(&(*member)->qps, qp)
			if ((*qp)->peer && (*qp)->peer->process == root)
				finding_covers(d, *qp);
}

static void report_missing(struct diagnosis *d, const struct job_case *c)
{
	const struct model_job *job = c->job;

	finding_of_job(
		d, SEVERITY_WARNING, NULL, ORDER_SEQUEL, "%s wait%s, likely for %s",
		phrase_count(c->verdict.waiting, "rank").text, c->verdict.waiting == 1 ? "s" : "",
		job->missing_ranks == 1 ?
			phrase("rank %d, which was not inspected", job->missing_rank).text :
			phrase("one of the %u that were not inspected", job->missing_ranks).text);
	say_standstill(d, c);
	blame_root(d, c);
	finding_doubt(d, "a rank that is missing may have ended, or may be on another host");
	finding_advise(d,
		       "Run inspect --all --save on every host, and give inspect all the files.");
}

static void report_all_wait(struct diagnosis *d, const struct job_case *c)
{
	finding_of_job(d, SEVERITY_WARNING, NULL, ORDER_SEQUEL, "all %u %s seem to wait",
		       c->verdict.waiting, c->job->ranked ? "ranks" : "processes");
	say_standstill(d, c);
	finding_doubt(d, "from outside, a thread that computes may look like one that polls");
	finding_advise(d, "Inspect them again. If nothing has moved, compare their stacks.");
}

/* Whoever waits for it may not have been inspected. */
static void report_stopped(struct diagnosis *d, const struct job_case *c)
{
	for (uint32_t i = 0; i < c->job->members.count; i++) {
		const struct process *process = case_process(c, i);

		if (!c->graph.nodes[i].stopped)
			continue;
		finding_of_job(d, SEVERITY_WARNING, process, ORDER_HANG, "%s is stopped",
			       phrase_rank(process).text);
		finding_say(d, "A signal or a debugger has stopped it, so it answers no peer.");
		finding_blame(d, process);
		finding_advise(d, "Let it continue, with kill -CONT %u or in its debugger.",
			       process->pub.pid);
	}
}

static bool has_error(const struct diagnosis *d, const struct model_job *job)
{
	array_for_each(&job->members, member)
		array_for_each(&(*member)->qps, qp)
			if (diagnosis_has_cause(d, *qp))
				return true;
	return false;
}

static void report(struct diagnosis *d, const struct job_case *c)
{
	const struct process *root = case_process(c, c->verdict.root);
	bool explained = has_error(d, c->job);

	if (c->verdict.outcome == JOB_HANGS && root) {
		if (!explained || c->job->ranked || c->job->members.count > 2)
			report_root(d, c, root);
		return;
	}
	report_stopped(d, c);
	if (explained || is_blind(c))
		return;
	if (c->verdict.outcome == JOB_HANGS)
		report_missing(d, c);
	else if (c->verdict.outcome == JOB_DEADLOCKED)
		report_all_wait(d, c);
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&diagnosis_jobs(d)->all, job) {
		struct job_case c = { .job = job };

		if (diagnosis_allocated(d, judge(d, &c) ? &c : NULL))
			report(d, &c);
		free(c.graph.nodes);
		free(c.links.items);
	}
}

const struct rule seen_hang_rule = { "hang", .survey = survey };
