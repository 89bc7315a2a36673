// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* rank-died: a process of a job ended while others still needed it. jobs/graph.c finds which. */
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "analyze/model/runs.h"
#include "analyze/rules/jobs/wording.h"

/* The order of ends that are closer than this is chance. */
#define LEAST_HEAD_START_NS (2 * (int64_t)NS_PER_MS)

/* The finding itself is made later, when it is known whether an error led to the death. */
static bool presume(struct diagnosis *d, const struct incident *incident)
{
	const struct model_jobs *jobs = diagnosis_jobs(d);
	const struct job_case *c;

	if (!incident->qp)
		return false;
	c = diagnosis_case(d, jobs->places[incident->qp->process->pub.index].job);
	return c && case_accounts_for(c, jobs, incident);
}

static void say_waiters(struct diagnosis *d, const struct job_case *c)
{
	const struct wait_verdict *verdict = &c->verdict;
	struct phrase direct = phrase_direct_waiters(c);

	if (verdict->waited >= PAUSE_NS)
		finding_say(d, "Traffic stopped, and %s went on waiting for %s.%s%s",
			    phrase_others(c, verdict->waiting).text,
			    phrase_span(verdict->waited).text, direct.text[0] ? " " : "",
			    direct.text);
}

static void say_consequences(struct diagnosis *d, const struct job_case *c)
{
	say_waiters(d, c);
	fold_errors(d, c);
	say_other_ends(d, c);
}

static void advise(struct diagnosis *d, const struct process *dead)
{
	int status = dead->pub.exit_status;

	if (!status)
		finding_advise(d,
			       "Find out why it left early. If it had finished, let all agree on "
			       "that before any exits.");
	else if (status != STATUS_UNKNOWN && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		finding_advise(d,
			       "Find out who killed it: look for the out-of-memory killer in the "
			       "kernel's log on %s.",
			       dead->pub.host_name);
	else
		finding_advise(d, "Find out why it ended, from its own output or its core dump.");
}

/* It ended because of an error that has a finding already, so the rest follows from that. */
static bool add_to_earlier_error(struct diagnosis *d, const struct job_case *c,
				 const struct process *dead)
{
	int64_t moved = case_time(c, c->verdict.root, c->graph.nodes[c->verdict.root].moved);

	if (!finding_resume(d, dead, moved - 2 * PAUSE_NS, dead->pub.ended))
		return false;
	finding_say(d, "Then %s %s.", phrase_rank(dead).text, phrase_end(dead).text);
	say_consequences(d, c);
	return true;
}

/* Whether all ranks went on to a good end, and the first had left in good order. */
static bool all_finished(const struct job_case *c)
{
	for (uint32_t i = 0; i < c->job->members.count; i++) {
		const struct wait_node *node = &c->graph.nodes[i];

		if (!node->ended || node_ended_badly(node))
			return false;
	}
	return !c->job->missing_ranks && c->graph.nodes[c->verdict.root].tore_down;
}

/*
 * A library flushes a connection with an empty write before it closes it, and may find that the
 * peer has closed already. That costs time, but nothing is lost.
 */
static enum severity severity_of_failure(const struct qp *qp)
{
	const struct incident *failure = qp->failure;

	if (!failure->sure || !failure->suspects.count)
		return SEVERITY_WARNING;
	array_for_each(&failure->suspects, suspect)
		if (suspect->request.length || suspect->request.opcode != IBV_WR_RDMA_WRITE)
			return SEVERITY_ERROR;
	return qp->pub.sends.errors > 1 ? SEVERITY_WARNING : SEVERITY_INFO;
}

static enum severity severity_of_death(struct diagnosis *d, const struct job_case *c)
{
	enum severity worst = SEVERITY_INFO;

	if (!c->graph.nodes[c->verdict.root].needed || !all_finished(c))
		return c->verdict.weak ? SEVERITY_WARNING : SEVERITY_ERROR;
	array_for_each(&c->job->members, member)
		array_for_each(&(*member)->qps, qp)
			if (case_accounts_for(c, diagnosis_jobs(d), (*qp)->failure))
				worst = MIN(worst, severity_of_failure(*qp));
	return worst;
}

static void report_race_to_close(struct diagnosis *d, const struct job_case *c,
				 const struct process *first)
{
	int64_t last = 0;

	for (uint32_t i = 0; i < c->job->members.count; i++)
		last = MAX(last, c->graph.nodes[i].ended);
	finding_of_job(d, SEVERITY_INFO, first, first->pub.ended,
		       "%s finished at %s, while others were still flushing their connections",
		       phrase_rank(first).text, phrase_moment(d, first->pub.ended).text);
	fold_errors(d, c);
	finding_say(d, "They were writes of no data. All exited with status 0, the last %s later.",
		    phrase_span(last - c->graph.nodes[c->verdict.root].ended).text);
	finding_advise(d, "To save that time, let all ranks finish flushing before any destroys "
			  "its QPs.");
}

static void report_death(struct diagnosis *d, const struct job_case *c, const struct process *dead)
{
	const struct wait_verdict *verdict = &c->verdict;
	const struct wait_node *node = &c->graph.nodes[verdict->root];
	enum severity severity = severity_of_death(d, c);
	int64_t time = dead->pub.ended;

	if (severity == SEVERITY_INFO) {
		report_race_to_close(d, c, dead);
		return;
	}
	finding_of_job(d, severity, dead, time, "%s %s at %s, while %s still needed it",
		       phrase_rank(dead).text, phrase_end(dead).text, phrase_moment(d, time).text,
		       c->job->members.count == 2 ? "its peer" : "others");
	finding_blame(d, dead);
	finding_follows(d, dead,
			dead->pub.exit_status == STATUS_UNKNOWN && !node->status ? EV_PROCESS_EXIT :
										   EV_PROCESS_END,
			time);
	if (node->watched && !node->sleeps && node->ended - node->moved >= PAUSE_NS &&
	    node->ended - node->polled >= PAUSE_NS)
		finding_say(d, "Its last traffic came %s before that.",
			    phrase_span(node->ended - node->moved).text);
	finding_say(d, node->tore_down ? "It had destroyed its QPs first." :
					 "It was not seen to destroy its QPs.");
	if (verdict->companions)
		finding_say(d, "At that moment, %s ended in the same way.",
			    phrase_others(c, verdict->companions).text);
	say_consequences(d, c);
	if (!node->needed && !node->demand && !node->status)
		finding_doubt(d, "no request shows that the others wait for this one");
	else if (verdict->suspects > 1)
		finding_doubt(d, "others had stopped taking part too");
	else if (c->clocks_guessed && !node->needed && verdict->waited < PAUSE_NS)
		finding_doubt(d, "the hosts' clocks are not known well enough to order the ends");
	advise(d, dead);
}

static void report_disappearance(struct diagnosis *d, const struct job_case *c)
{
	const struct process *gone = case_process(c, c->verdict.root);
	int64_t time = gone ? case_time(c, c->verdict.root, c->graph.nodes[c->verdict.root].moved) :
			      case_time(c, 0, c->verdict.still_since);

	finding_of_job(d, SEVERITY_ERROR, gone, time,
		       "%s stopped answering while others still needed it",
		       phrase_node(c, c->verdict.root).text);
	blame_root(d, c);
	say_consequences(d, c);
	finding_doubt(d, "its end is not on record, and a failed link would look the same");
	finding_advise(d, "Find out whether it and its host were still running.");
}

/* Some launchers kill all ranks within milliseconds of the first that dies, and then exit. */
static bool first_may_have_died(const struct job_case *c)
{
	const struct process *first = case_process(c, c->verdict.first_end);
	int64_t launcher_end;
	int32_t status;

	if (c->verdict.head_start < LEAST_HEAD_START_NS || c->clocks_guessed)
		return false;
	array_for_each(&c->job->members, other)
		if ((*other)->pub.ended && *other != first &&
		    (*other)->pub.ended - first->pub.ended < clock_doubt(first, *other))
			return false;
	launcher_end = process_command_end(first, &status);
	return !launcher_end || (launcher_end > first->pub.ended && !signal_in_status(status));
}

static void report_first_of_all(struct diagnosis *d, const struct job_case *c)
{
	const struct process *first = case_process(c, c->verdict.first_end);

	finding_of_job(d, SEVERITY_INFO, first, first->pub.ended,
		       "%s %s at %s, %s before any other", phrase_rank(first).text,
		       phrase_end(first).text, phrase_moment(d, first->pub.ended).text,
		       phrase_span(c->verdict.head_start).text);
	finding_say(d, "The rest of the job was killed next. Some launchers, such as MPICH's and "
		       "Intel MPI's, do that as soon as one rank dies.");
	fold_errors(d, c);
	finding_doubt(d, "a time limit that kills the whole job can look the same");
	finding_blame(d, first);
	finding_follows(d, first, EV_PROCESS_END, first->pub.ended);
	finding_advise(d,
		       "Unless the job was ended on purpose, look for the out-of-memory killer in "
		       "the kernel's log on %s.",
		       first->pub.host_name);
}

/* Only if errors followed, which would otherwise go unexplained. */
static void report_cut_off(struct diagnosis *d, const struct job_case *c)
{
	const struct process *first = case_process(c, c->verdict.first_end);
	bool errors = false;

	array_for_each(&c->job->members, member)
		array_for_each(&(*member)->qps, qp)
			errors |= case_accounts_for(c, diagnosis_jobs(d),
						    (*qp)->failure ?: (*qp)->flush);
	if (!errors)
		return;
	finding_of_job(d, SEVERITY_INFO, NULL, first->pub.ended,
		       "the whole job was ended from outside, and some ranks outlived their peers");
	finding_say(d, "The first to end was %s.", phrase_rank(first).text);
	fold_errors(d, c);
	say_other_ends(d, c);
	finding_advise(d, "If that was its time limit, these errors mean nothing.");
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&diagnosis_jobs(d)->all, job) {
		const struct job_case *c = diagnosis_case(d, job);
		const struct process *dead;

		if (c && first_may_have_died(c))
			report_first_of_all(d, c);
		else if (c && c->verdict.outcome == JOB_CUT_OFF)
			report_cut_off(d, c);
		if (!c || c->verdict.outcome != JOB_RANK_DIED)
			continue;
		dead = case_process(c, c->verdict.root);
		if (!dead || !dead->pub.ended)
			report_disappearance(d, c);
		else if (!add_to_earlier_error(d, c, dead))
			report_death(d, c, dead);
	}
}

const struct rule rank_died_rule = {
	.name = "rank-died",
	.presume = presume,
	.survey = survey,
};
