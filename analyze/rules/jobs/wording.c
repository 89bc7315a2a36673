// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/jobs/wording.h"

#include <ctype.h>
#include <sys/wait.h>

/* How many ways of ending are told apart. */
#define END_KINDS 3

void node_set_add(struct node_set *set, uint32_t node)
{
	if (set->count < NAMED_NODES)
		set->first[set->count] = node;
	set->count++;
}

struct phrase phrase_node(const struct job_case *c, uint32_t node)
{
	const struct process *process = case_process(c, node);

	if (process)
		return phrase_rank(process);
	if (c->job->missing_ranks == 1)
		return phrase("rank %d (not in the trace)", c->job->missing_rank);
	return phrase("a %s that is not in the trace", c->job->ranked ? "rank" : "process");
}

struct phrase phrase_nodes(const struct job_case *c, const struct node_set *set)
{
	uint32_t named = set->count > NAMED_NODES ? NAMED_NODES - 1 : set->count;
	struct phrase list;
	bool ranks = true;

	for (uint32_t i = 0; i < named; i++) {
		if (!case_process(c, set->first[i]))
			return phrase_node(c, set->first[i]);
		ranks &= case_process(c, set->first[i])->pub.rank >= 0;
	}
	list = phrase("%s%s", ranks ? "rank" : "pid", set->count > 1 ? "s" : "");
	for (uint32_t i = 0; i < named; i++) {
		const struct model_process *process = &case_process(c, set->first[i])->pub;
		const char *joint = i + 1 == set->count ? " and" : ",";

		list = phrase("%s%s %u", list.text, i ? joint : "",
			      ranks ? (uint32_t)process->rank : process->pid);
	}
	return named < set->count ? phrase("%s and %u more", list.text, set->count - named) : list;
}

struct phrase phrase_others(const struct job_case *c, uint32_t count)
{
	uint32_t others = c->job->members.count - (case_process(c, c->verdict.root) != NULL);
	const char *noun = c->job->ranked ? "ranks" : "processes";

	if (others == 1)
		return phrase("its peer");
	if (count < others)
		return phrase("%u of the %u other %s", count, others, noun);
	return others == 2 ? phrase("both other %s", noun) :
			     phrase("all %u other %s", others, noun);
}

struct phrase phrase_capital(struct phrase text)
{
	text.text[0] = (char)toupper((unsigned char)text.text[0]);
	return text;
}

static struct phrase phrase_ending(int32_t status, bool several)
{
	const char *name;

	if (status == STATUS_UNKNOWN)
		return phrase("ended");
	if (!WIFSIGNALED(status))
		return phrase("exited with status %d", WEXITSTATUS(status));
	name = sigabbrev_np(WTERMSIG(status));
	return phrase("%s killed by signal %d%s", several ? "were" : "was", WTERMSIG(status),
		      name ? phrase(" (SIG%s)", name).text : "");
}

struct phrase phrase_end(const struct process *process)
{
	return phrase_ending(process->pub.exit_status, false);
}

int64_t case_time(const struct job_case *c, uint32_t node, int64_t time)
{
	return time - c->shifts[node];
}

struct phrase phrase_direct_waiters(const struct job_case *c)
{
	struct node_set direct = {};

	for (uint32_t i = 0; i < c->graph.node_count; i++)
		if (c->graph.nodes[i].direct)
			node_set_add(&direct, i);
	if (!direct.count || c->job->members.count == 2)
		return phrase("%s", "");
	return phrase("%s wait%s for it directly%s.", phrase_capital(phrase_nodes(c, &direct)).text,
		      direct.count == 1 ? "s" : "",
		      direct.count == c->verdict.waiting ? "" :
		      direct.count == 1			 ? "; the rest wait through that one" :
							   "; the rest wait through them");
}

void blame_root(struct diagnosis *d, const struct job_case *c)
{
	const struct process *root = case_process(c, c->verdict.root);

	if (root)
		finding_blame(d, root);
	else if (c->verdict.root != NO_NODE && c->job->missing_ranks == 1)
		finding_blame_unseen(d, c->job->missing_rank);
}

void say_absentees(struct diagnosis *d, const struct job_case *c, const char *verb)
{
	struct node_set absent = {};

	for (uint32_t i = 0; i < c->job->members.count; i++)
		if (i != c->verdict.root && c->graph.nodes[i].role == ROLE_ABSENT)
			node_set_add(&absent, i);
	if (absent.count)
		finding_say(d, "%s %s not %s either.",
			    phrase_capital(phrase_nodes(c, &absent)).text,
			    absent.count == 1 ? "does" : "do", verb);
}

void fold_errors(struct diagnosis *d, const struct job_case *c)
{
	const struct incident *first = NULL;
	struct node_set failed = {};
	uint64_t errors = 0;
	int64_t earliest = INT64_MAX;

	for (uint32_t i = 0; i < c->job->members.count; i++) {
		uint64_t before = errors;

		array_for_each(&case_process(c, i)->qps, qp) {
			const struct incident *incident = (*qp)->failure ?: (*qp)->flush;
			bool follows =
				incident && case_accounts_for(c, diagnosis_jobs(d), incident);

			if (diagnosis_has_cause(d, *qp) || (incident && !follows))
				continue;
			finding_covers(d, *qp);
			if (!follows)
				continue;
			errors += (*qp)->pub.sends.errors + (*qp)->pub.recvs.errors;
			if (incident->event.time + c->shifts[i] < earliest) {
				earliest = incident->event.time + c->shifts[i];
				first = incident;
			}
		}
		if (errors > before)
			node_set_add(&failed, i);
	}
	if (first)
		finding_say(d, "%s follow%s in %s. The first is on %s, %s.",
			    phrase_count(errors, "failed request").text, errors == 1 ? "s" : "",
			    phrase_nodes(c, &failed).text, phrase_qp(first->qp).text,
			    phrase_incident(first, NULL).text);
}

void say_other_ends(struct diagnosis *d, const struct job_case *c)
{
	struct node_set sets[END_KINDS] = {};
	int32_t statuses[END_KINDS];
	struct phrase text = {};

	for (uint32_t i = 0; i < c->job->members.count; i++) {
		const struct model_process *process = &case_process(c, i)->pub;

		if (i == c->verdict.root || !process->ended || !c->graph.nodes[i].status ||
		    (c->verdict.first_end != NO_NODE && !c->graph.nodes[i].victim &&
		     c->graph.nodes[i].ended < c->graph.nodes[c->verdict.first_end].ended))
			continue;
		for (int kind = 0; kind < END_KINDS; kind++) {
			if (sets[kind].count && statuses[kind] != process->exit_status)
				continue;
			statuses[kind] = process->exit_status;
			node_set_add(&sets[kind], i);
			break;
		}
	}
	for (int kind = 0; kind < END_KINDS && sets[kind].count; kind++)
		text = phrase("%s%s%s %s", text.text, kind ? "; " : "",
			      phrase_nodes(c, &sets[kind]).text,
			      phrase_ending(statuses[kind], sets[kind].count > 1).text);
	if (text.text[0])
		finding_say(d, "In the end, %s.", text.text);
}
