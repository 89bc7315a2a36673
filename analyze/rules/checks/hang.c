// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* hang: a job's traffic stopped while some of it waited. jobs/stall.c finds for whom. */
#include <sys/param.h>

#include "analyze/rules/jobs/wording.h"

/* How many of a deadlock's processes are shown with those that wait for them. */
#define SHOWN_WAITS 4
#define SHOWN_IN_CYCLE 8
/* A sleep or a write to disk that has lasted less may well be a healthy one. */
#define LONG_PAUSE_NS (60 * (int64_t)NS_PER_S)

/* An error that stopped the traffic, or a send that `stuck` can say more about, has its finding. */
static bool is_explained(const struct diagnosis *d, const struct job_case *c)
{
	bool pair = !c->job->ranked && c->job->members.count == 2;

	for (uint32_t i = 0; i < c->job->members.count; i++) {
		int64_t since = case_time(c, i, c->verdict.still_since) - 2 * PAUSE_NS;

		array_for_each(&case_process(c, i)->qps, slot) {
			const struct qp *qp = *slot;

			if (diagnosis_has_cause(d, qp) &&
			    (!qp->pub.ended || qp->pub.ended >= since) &&
			    (!qp->failure || qp->failure->event.time >= since))
				return true;
			if (pair && c->graph.nodes[i].role == ROLE_WAITING &&
			    qp_unfinished(qp)->count && qp_unfinished(qp)->sure)
				return true;
		}
	}
	return false;
}

/* Whether the recording holds none of the job's traffic. */
static bool began_hung(const struct job_case *c)
{
	array_for_each(&c->job->members, member)
		if (process_activity(*member)->worked)
			return false;
	return true;
}

static struct phrase phrase_when(const struct diagnosis *d, const struct job_case *c, int64_t time)
{
	return began_hung(c) ? phrase("before the recording began") :
			       phrase("at %s", phrase_moment(d, time).text);
}

static struct phrase phrase_places(const struct thread_summary *threads)
{
	struct phrase text = phrase("%s", threads->places[0]);

	for (int i = 1; i < WAIT_PLACES && threads->places[i][0]; i++)
		text = phrase("%s%s%s", text.text,
			      i + 1 < WAIT_PLACES && threads->places[i + 1][0] ? ", " : " and ",
			      threads->places[i]);
	return text;
}

static bool fell_silent(const struct wait_node *node)
{
	return MIN(node->ended ?: INT64_MAX, node->horizon) - node->watched > PAUSE_NS / 2;
}

/* Whether some process drives its queues itself, so that only its threads show if it polls. */
static bool polls_are_guessed(const struct job_case *c)
{
	array_for_each(&c->job->members, member)
		if (process_activity(*member)->sampled)
			return true;
	return false;
}

static const char *inactivity_of(const struct wait_node *node, const struct process *root)
{
	if (process_activity(root)->sampled)
		return "Sampling shows no traffic since.";
	if (node->ticks)
		return "It has polled only as rarely as a library's timer does since.";
	return node->polled - node->moved > PAUSE_NS / 2 ? "It has not posted since." :
							   "It has not polled or posted since.";
}

static void say_state(struct diagnosis *d, const struct wait_node *node, const struct process *root)
{
	const struct thread_summary *threads = &process_activity(root)->threads;
	const char *is = root->pub.ended ? "was" : "is";
	const char *when = root->pub.ended ? "until the job was ended" : "when the recording ended";

	if (node->stopped)
		finding_say(d, "It %s alive, but stopped by a signal or a debugger.", is);
	else if (fell_silent(node))
		finding_say(d,
			    "The tracer's thread in it fell silent too, so the whole process was "
			    "stopped%s.",
			    root->pub.ended ? "" : " or killed");
	else if (threads->running)
		finding_say(d, "It %s alive, and %s %s running %s.", is,
			    phrase_count(threads->running, "thread").text,
			    threads->running == 1 ? "was" : "were", when);
	else if (threads->places[0][0])
		finding_say(d, "It %s alive, and its %s in %s %s.", is,
			    threads->count == 1 ? "thread was" : "threads were",
			    phrase_places(threads).text, when);
	else
		finding_say(d, "It was still alive %s later.",
			    phrase_span(node->watched - node->moved).text);
}

static void say_untaken(struct diagnosis *d, const struct job_case *c)
{
	struct node_set senders = {};
	uint64_t untaken = 0;

	array_for_each(&c->links, link) {
		int side = link->ends[0] == c->verdict.root;

		if (link->ends[!side] != c->verdict.root || !link->flows[side].untaken)
			continue;
		untaken += link->flows[side].untaken;
		node_set_add(&senders, link->ends[side]);
	}
	if (untaken)
		finding_say(d, "It has yet to poll %s from %s.",
			    phrase_count(untaken, "message").text, phrase_nodes(c, &senders).text);
}

/* Whether its first thread is in a wait that ends by itself. */
static bool may_only_pause(const struct process *root)
{
	const struct thread_summary *threads = &process_activity(root)->threads;

	return threads->on_disk || strstr(threads->places[0], "nanosleep");
}

static void doubt_root(struct diagnosis *d, const struct job_case *c)
{
	const struct wait_verdict *verdict = &c->verdict;
	const struct wait_node *node = &c->graph.nodes[verdict->root];

	if (node->role == ROLE_UNSEEN)
		finding_doubt(d, "what it was doing is not on record; it may also have died");
	else if (verdict->suspects > 1)
		finding_doubt(d, "it is one of %u that could be holding up the rest",
			      verdict->suspects);
	else if (node->stopped || fell_silent(node))
		return;
	else if (node->ticks)
		finding_doubt(d, "it may itself wait, and sleep between its polls");
	else if (node->never_worked)
		finding_doubt(d, "it has had no traffic yet, and may only be slow to start");
	else if (node->running)
		finding_doubt(d, "it may be in a long computation");
	else if (verdict->waited < 3 * verdict->usual_pause)
		finding_doubt(d, "an earlier pause of %s ended by itself",
			      phrase_span(verdict->usual_pause).text);
	else if (verdict->waited < LONG_PAUSE_NS && may_only_pause(case_process(c, verdict->root)))
		finding_doubt(d, "it is in a wait that may end by itself, and has been for only %s",
			      phrase_span(verdict->waited).text);
	else if (verdict->weak || (verdict->counted && !verdict->demanded))
		finding_doubt(d, "the others may only be idle");
}

static void advise_look(struct diagnosis *d, const struct job_case *c)
{
	const struct process *root = case_process(c, c->verdict.root);
	const struct node_set named = { 1, { c->verdict.root } };

	if (c->verdict.root == NO_NODE)
		finding_advise(d, "Compare the stacks of the processes, with a debugger.");
	else if (!root)
		finding_advise(d, "Look at it with a debugger, or record it too.");
	else if (root->pub.ended)
		finding_advise(d,
			       "When it hangs again, look at %s with a debugger or with ibvtrace "
			       "inspect.",
			       phrase_nodes(c, &named).text);
	else
		finding_advise(d, "Look at %s with a debugger, or run: ibvtrace inspect %u",
			       phrase_nodes(c, &named).text, root->pub.pid);
}

static void say_sequel(struct diagnosis *d, const struct job_case *c)
{
	fold_errors(d, c);
	say_other_ends(d, c);
}

static void report_hang(struct diagnosis *d, const struct job_case *c)
{
	const struct wait_verdict *verdict = &c->verdict;
	const struct wait_node *node = &c->graph.nodes[verdict->root];
	const struct process *root = case_process(c, verdict->root);
	struct phrase others = phrase_others(c, verdict->waiting),
		      direct = phrase_direct_waiters(c);
	enum severity severity = verdict->weak ? SEVERITY_WARNING : SEVERITY_ERROR;
	const char *wait = verdict->waiting == 1 ? "waits" : "wait";
	int64_t time = case_time(c, 0, verdict->still_since);

	if (node->role == ROLE_UNSEEN) {
		finding_of_job(d, severity, root, time, "traffic stopped %s, and %s %s for %s",
			       phrase_when(d, c, time).text, others.text, wait,
			       phrase_node(c, verdict->root).text);
		finding_say(d, "They have waited for %s.%s%s", phrase_span(verdict->waited).text,
			    direct.text[0] ? " " : "", direct.text);
	} else {
		time = case_time(c, verdict->root, node->moved);
		if (finding_resume(d, root, time - 2 * PAUSE_NS, INT64_MAX)) {
			finding_say(d, "The job hangs: %s %s for %s.", others.text, wait,
				    phrase_rank(root).text);
			say_sequel(d, c);
			return;
		}
		finding_of_job(d, severity, root, time, "%s stopped %s, and %s %s for it",
			       phrase_rank(root).text, phrase_when(d, c, time).text, others.text,
			       wait);
		finding_say(d, "%s%s%s", inactivity_of(node, root), direct.text[0] ? " " : "",
			    direct.text);
		finding_say(d, "The wait has lasted %s.", phrase_span(verdict->waited).text);
		say_untaken(d, c);
		say_state(d, node, root);
	}
	finding_lasts(d, verdict->waited);
	say_absentees(d, c, "poll");
	say_sequel(d, c);
	blame_root(d, c);
	if (polls_are_guessed(c))
		finding_say(d, "Polls cannot be sampled, so a process with a running thread is "
			       "taken to wait.");
	doubt_root(d, c);
	advise_look(d, c);
}

static struct phrase phrase_one(const struct job_case *c, uint32_t node)
{
	return phrase_nodes(c, &(struct node_set){ 1, { node } });
}

static void say_cycle(struct diagnosis *d, const struct job_case *c)
{
	uint32_t start = c->verdict.cycle, at = start, length = 0;
	struct phrase text = phrase("%s", phrase_one(c, start).text);

	do {
		at = c->graph.nodes[at].waits_for;
		if (++length < SHOWN_IN_CYCLE || at == start)
			text = phrase("%s -> %s", text.text, phrase_one(c, at).text);
		else if (length == SHOWN_IN_CYCLE)
			text = phrase("%s -> ...", text.text);
	} while (at != start);
	finding_say(d, "%u wait for each other in a cycle: %s.", length, text.text);
}

/* Begins at the likely root, or else at the first that is waited for, and works outwards. */
static void say_waits(struct diagnosis *d, const struct job_case *c)
{
	const struct wait_graph *graph = &c->graph;
	uint32_t shown[SHOWN_WAITS], count = 0;

	if (c->verdict.root != NO_NODE)
		shown[count++] = c->verdict.root;
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t i = 0; i < graph->node_count && count < SHOWN_WAITS; i++)
			if (i != c->verdict.root && graph->nodes[i].demand &&
			    graph->nodes[i].direct == !pass)
				shown[count++] = i;
	for (uint32_t n = 0; n < count; n++) {
		struct node_set waiters = {};

		array_for_each(&c->links, link) {
			int side = link->ends[0] == shown[n];

			if (link->ends[!side] == shown[n] && link_demand(link, side))
				node_set_add(&waiters, link->ends[side]);
		}
		if (waiters.count && graph->rough)
			finding_say(d, "%s has taken more messages from %s than it has sent back.",
				    phrase_capital(phrase_one(c, shown[n])).text,
				    phrase_nodes(c, &waiters).text);
		else if (waiters.count)
			finding_say(d, "%s await%s an answer from %s.",
				    phrase_capital(phrase_nodes(c, &waiters)).text,
				    waiters.count == 1 ? "s" : "", phrase_one(c, shown[n]).text);
	}
}

static void report_deadlock(struct diagnosis *d, const struct job_case *c)
{
	const struct wait_verdict *verdict = &c->verdict;
	const struct process *root = case_process(c, verdict->root);
	int64_t time = case_time(c, root ? verdict->root : 0, verdict->still_since);

	finding_of_job(d, verdict->weak || polls_are_guessed(c) ? SEVERITY_WARNING : SEVERITY_ERROR,
		       root, time, "traffic stopped %s, and %s%u %s wait%s",
		       phrase_when(d, c, time).text,
		       verdict->waiting == c->job->members.count ? "all " : "", verdict->waiting,
		       c->job->ranked ? "ranks" : "processes",
		       root ? phrase(", likely for %s", phrase_rank(root).text).text : "");
	finding_lasts(d, verdict->waited);
	finding_say(d,
		    polls_are_guessed(c) ?
			    "Each has kept a thread running for %s, with no traffic." :
			    "Each has polled or slept on a CQ for %s, which points to a deadlock.",
		    phrase_span(verdict->waited).text);
	if (verdict->cycle != NO_NODE && !c->graph.rough)
		say_cycle(d, c);
	else
		say_waits(d, c);
	say_sequel(d, c);
	blame_root(d, c);
	if (polls_are_guessed(c))
		finding_doubt(d, "polls cannot be sampled, so they may all be computing");
	else if (root)
		finding_doubt(
			d, "%s waits too, and is named only because the others' waits lead to it",
			phrase_one(c, verdict->root).text);
	else if (c->graph.rough)
		finding_doubt(
			d,
			"it takes --detail packed, from the start, to tell the program's messages from its library's");
	else if (verdict->demanded)
		finding_doubt(d, "who waits for whom is inferred from counts of messages");
	else if (verdict->counted)
		finding_doubt(d, "none awaits an answer, so they may only be idle");
	else
		finding_doubt(d, "their last messages are not on record, so they may only be idle");
	advise_look(d, c);
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&diagnosis_jobs(d)->all, job) {
		const struct job_case *c = diagnosis_case(d, job);

		if (!c ||
		    (c->verdict.outcome != JOB_HANGS && c->verdict.outcome != JOB_DEADLOCKED) ||
		    is_explained(d, c))
			continue;
		if (c->verdict.outcome == JOB_HANGS)
			report_hang(d, c);
		else if (c->verdict.demanded || !polls_are_guessed(c))
			report_deadlock(d, c);
	}
}

const struct rule hang_rule = {
	.name = "hang",
	.survey = survey,
};
