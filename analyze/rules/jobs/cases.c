// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Fills in each job's wait-for graph from the finished model. */
#include "analyze/rules/jobs/cases.h"

#include <sys/param.h>

/* A process notices and writes a change within this time. */
#define ROUND_SLACK_NS (200 * (int64_t)NS_PER_MS)
#define GOOD_CLOCK_NS (100 * (int64_t)NS_PER_MS)
/* A job that works for longer after a signal was only warned by it. */
#define SHUTDOWN_NS (5 * (int64_t)NS_PER_S)
/* From a launcher's SIGCONT to the end of the ranks. mpirun waits a second before each signal. */
#define LAST_RUN_NS (3 * (int64_t)NS_PER_S)

/* A timer polls this many times less often than a loop. */
#define LOOP_RATIO 20

struct case_builder {
	const struct model *model;
	const struct model_jobs *jobs;
	struct job_case *c;
	struct map link_places; /* by both nodes: the link's index plus one */
	bool failed;
};

static int64_t horizon_of(const struct process *process)
{
	return process->pub.ended ?: process->pub.host->last_time;
}

/* Whether its counts were written after its last request, which a sudden stop prevents. */
static bool counts_are_final(const struct process *process)
{
	const struct process_activity *activity = process_activity(process);

	return activity->last_round && !activity->threads.stopped &&
	       (activity->exited || activity->last_round > activity->moved);
}

/* Rounds that cease show that it stopped, unless they were lost or it is seen to work on. */
static int64_t watched_until(const struct process *process)
{
	const struct process_activity *activity = process_activity(process);
	int64_t until = activity->next_round + ROUND_SLACK_NS, horizon = horizon_of(process);

	if (!activity->last_round)
		return 0;
	if (horizon - until > PAUSE_NS &&
	    (process->losses.any.end > until || process->last_progress > until))
		return 0;
	return MIN(until, horizon);
}

/* Some libraries arm their CQs and poll them all the same. In such a job, arming is no sleep. */
static bool arms_and_polls(const struct model_job *job)
{
	size_t count = 0;

	array_for_each(&job->members, member)
		count += process_activity(*member)->armed && process_activity(*member)->polling;
	return count && 2 * count >= job->members.count - 1;
}

/* A program that arms a CQ may sleep on its channel in poll(), which no event shows. */
static bool sleeps_on_cq(const struct process_activity *activity, bool arming_counts)
{
	return activity->asleep || (arming_counts && activity->armed && !activity->polling &&
				    may_wait_on_file(activity));
}

/* The rounds give a time late, and the requests give it exactly. */
static int64_t last_traffic(const struct process *process, bool watched)
{
	int64_t moved = process_activity(process)->moved, exact = process->last_progress;

	if (!watched || (process->pub.ended && !counts_are_final(process)))
		return MAX(moved, exact);
	if (process_records(process, EV_COMPLETION) && exact <= moved &&
	    moved - exact < ROUND_SLACK_NS)
		return exact;
	return moved;
}

/* A launcher continues a stopped rank in order to end it. The job's end begins with that. */
static void rewind_to_stop(struct wait_node *node, const struct process_stop *stop)
{
	if (!stop->continued || stop->continued - stop->noticed < PAUSE_NS / 2 || !node->ended ||
	    node->ended < stop->noticed || node->ended - stop->continued > LAST_RUN_NS ||
	    (!node->status && !node->told_to_end))
		return;
	node->stopped = node->told_to_end = true;
	node->running = false;
	node->ended = MIN(node->ended, stop->continued);
	node->moved = node->polled = stop->moved;
	node->paused = node->resumed = 0;
}

static struct wait_node node_of(const struct process *process, bool arming_counts)
{
	const struct process_activity *activity = process_activity(process);
	int64_t watched = watched_until(process);
	int32_t status = process->pub.exit_status;
	struct wait_node node = {
		.moved = last_traffic(process, watched),
		.polled = activity->polling ? watched : activity->polled,
		.watched = watched,
		.horizon = horizon_of(process),
		.last_sign = MAX(process->last_time, activity->last_round),
		.ended = process->pub.ended,
		.status = status == STATUS_UNKNOWN && activity->exited ? 0 : status,
		.host = process->pub.host->index,
		.tore_down = true,
		.sleeps = sleeps_on_cq(activity, arming_counts),
		.stopped = activity->threads.stopped,
		.running = activity->threads.running,
		.never_worked = watched && !activity->worked && counts_are_final(process),
		.longest_pause = activity->pauses.first,
		.recurring_pause = activity->pauses.second,
		.longest_absence = activity->absences.first,
		.recurring_absence = activity->absences.second,
		.paused = activity->last_pause.begin,
		.resumed = activity->last_pause.end,
		.waited_in_pause = activity->last_pause.waited,
	};

	/* No poll of its own queues is seen, so a thread that runs is taken to poll. */
	if (activity->sampled && activity->threads.running)
		node.polled = watched;
	else if (activity->sampled && !activity->threads.count)
		node.watched = 0;
	array_for_each(&process->qps, qp) {
		node.tore_down &= (*qp)->destroyed;
		node.never_worked &= node.horizon - watched < PAUSE_NS && (*qp)->pub.created != 0;
	}
	if (activity->told_to_end && node.moved < activity->told_to_end + SHUTDOWN_NS) {
		node.told_to_end = true;
		node.ended = MIN(activity->told_to_end, node.horizon);
	}
	rewind_to_stop(&node, &activity->last_stop);
	return node;
}

static void shift_node(struct wait_node *node, int64_t shift)
{
	int64_t *times[] = { &node->moved, &node->polled, &node->watched, &node->horizon,
			     &node->ended, &node->paused, &node->resumed, &node->last_sign };

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		if (*times[i])
			*times[i] += shift;
}

static bool clocks_are_good(const struct model_job *job)
{
	array_for_each(&job->members, member) {
		int64_t doubt = clock_doubt(job->members.items[0], *member);

		if (doubt < 0 || doubt > 2 * GOOD_CLOCK_NS)
			return false;
	}
	return true;
}

/* Whatever ends a job's traffic ends it on all hosts at about the same time. */
static void align_by_last_traffic(struct case_builder *b)
{
	struct job_case *c = b->c;
	struct map latest = {};
	int64_t reference = 0;

	for (uint32_t i = 0; i < c->job->members.count; i++) {
		struct map_key host = MAP_KEY(0, case_process(c, i)->pub.host->index);
		int64_t *time = map_obtain(&latest, host, sizeof(*time));

		b->failed |= !time;
		if (time)
			*time = MAX(*time, c->graph.nodes[i].moved);
		reference = MAX(reference, c->graph.nodes[i].moved);
	}
	for (uint32_t i = 0; !b->failed && i < c->job->members.count; i++) {
		const int64_t *time =
			map_get(&latest, MAP_KEY(0, case_process(c, i)->pub.host->index));

		c->shifts[i] = *time ? reference - *time : 0;
		shift_node(&c->graph.nodes[i], c->shifts[i]);
	}
	map_clear(&latest, free);
	c->clocks_guessed = true;
}

static struct wait_link *link_between(struct case_builder *b, uint32_t one, uint32_t other)
{
	uint32_t low = MIN(one, other), high = MAX(one, other);
	uintptr_t place = (uintptr_t)map_get(&b->link_places, MAP_KEY(low, high));
	struct wait_link *link;

	if (place)
		return &b->c->links.items[place - 1];
	link = array_add(&b->c->links);
	b->failed |= !link || !map_put(&b->link_places, MAP_KEY(low, high),
				       (void *)(uintptr_t)b->c->links.count);
	if (!link)
		return NULL;
	*link = (struct wait_link){ .ends = { low, high }, .counted = true, .sized = true };
	return link;
}

/* Whether its counts cover its whole life. A QP that has none has done nothing. */
static bool is_counted(const struct qp *qp)
{
	const struct qp_activity *note = qp_activity(qp);

	if (!counts_are_final(qp->process) || qp->process->losses.control.end > note->time)
		return false;
	return note->time ? note->counts.from_start : qp->pub.created != 0;
}

/* As NCCL does: each receive comes with one write that tells the sender of it. */
static bool invites(const struct ev_qp_progress *counts)
{
	return counts->sends == counts->one_sided && counts->one_sided == counts->recvs &&
	       counts->recvs > counts->recv_completions;
}

static bool got_no_answer(const struct incident *incident)
{
	return incident && incident_fits_departure(incident);
}

/* With no end on record, a path that was watched or has failed is left to the rules about paths. */
static bool peer_may_have_died(const struct case_builder *b, const struct qp *qp)
{
	uint8_t port_state = qp_path_after_error(qp)->local.port_state;
	const struct ev_qp_progress *counts = &qp_activity(qp)->counts;

	return (qp->failure->successes || counts->send_completions || counts->recv_completions) &&
	       (!port_state || port_state == IBV_PORT_ACTIVE) && !b->model->fabric.ports.count;
}

static bool failed_by_departure(const struct case_builder *b, const struct qp *qp, uint32_t own,
				uint32_t other)
{
	const struct wait_node *peer = &b->c->graph.nodes[other];
	int64_t time, doubt;

	if (!got_no_answer(qp->failure))
		return false;
	if (!qp->peer)
		return peer_may_have_died(b, qp);
	time = qp->failure->event.time + b->c->shifts[own];
	if (!peer->ended)
		return (peer->horizon < time || peer_last_sign(qp->failure)) &&
		       peer_may_have_died(b, qp);
	doubt = b->c->clocks_guessed ? 0 : clock_doubt(qp->process, qp->peer->process);
	return peer->ended <= time + MAX(doubt, 0) ||
	       (peer_last_sign(qp->failure) && qp->peer->process->unconfirmed.end);
}

/* Adds what the QP sent. What it received is added by its peer, if that is in the trace. */
static void add_flow(struct wait_link *link, int side, const struct qp *qp)
{
	const struct ev_qp_progress *counts = &qp_activity(qp)->counts;
	const struct qp *peer = qp_partner(qp);
	uint64_t taken = peer ? qp_activity(peer)->counts.recv_completions : 0;
	uint64_t sent = counts->sends - counts->one_sided;
	bool own = is_counted(qp), theirs = peer && is_counted(peer);
	struct wait_flow *flow = &link->flows[side];

	link->counted &= own || theirs;
	link->sized &= own && theirs && model_qp_completions_known(&peer->pub) &&
		       queue_is_counted(&peer->sq, peer->process);
	flow->messages += own ? sent : taken;
	flow->bytes += peer ? peer->pub.recvs.bytes : 0;
	flow->last_taken = MAX(flow->last_taken, peer ? peer->last_receive : 0);
	flow->invites |= own && !qp->destroyed && invites(counts);
	if (own && theirs && qp_is_reliable(qp) && !qp->destroyed && sent > taken &&
	    !peer->pub.direct)
		flow->untaken += sent - taken;
	if (!peer)
		link->flows[!side].messages += counts->recv_completions;
}

static void add_qp(struct case_builder *b, uint32_t own, const struct qp *qp)
{
	struct job_case *c = b->c;
	uint32_t other = qp->peer ? b->jobs->places[qp->peer->process->pub.index].member :
				    c->job->members.count;
	struct wait_link *link;

	if (qp->datagram || other == own || (!qp->peer && !qp_peer_is_unseen(qp)) ||
	    (!qp->peer && qp->destroyed && !qp->failure))
		return;
	if (!qp->peer)
		c->graph.node_count = other + 1;
	link = link_between(b, own, other);
	if (!link)
		return;
	add_flow(link, own > other, qp);
	link->flows[own > other].failed |= failed_by_departure(b, qp, own, other);
}

/* A job whose requests go past the verbs calls may be busy although nothing is counted. */
static void forget_if_bypassed(struct job_case *c)
{
	bool bypassed = false;

	array_for_each(&c->job->members, member)
		array_for_each(&(*member)->qps, qp)
			bypassed |= qp_is_bypassed(*qp) && !(*qp)->pub.sample->sends_accuracy &&
				    !qp_activity(*qp)->counts.sends &&
				    !qp_activity(*qp)->counts.recvs;
	for (uint32_t i = 0; bypassed && i < c->graph.node_count; i++)
		c->graph.nodes[i].watched = 0;
}

/* UCX polls its datagram CQ from a timer, even in a rank whose own threads have stopped. */
static void find_ticking(struct job_case *c)
{
	double slowest = TIMER_RATE;
	size_t loops = 0;

	array_for_each(&c->job->members, member)
		if (process_activity(*member)->poll_rate > 0)
			slowest = MIN(slowest, process_activity(*member)->poll_rate);
	array_for_each(&c->job->members, member)
		loops += process_activity(*member)->poll_rate >
			 MAX(LOOP_RATIO * slowest, TIMER_RATE);
	for (uint32_t i = 0; 2 * loops > c->job->members.count && i < c->job->members.count; i++) {
		const struct process_activity *activity = process_activity(case_process(c, i));
		struct wait_node *node = &c->graph.nodes[i];

		node->ticks = activity->poll_rate > 0 && activity->poll_rate < TIMER_RATE &&
			      activity->poll_rate < 2 * slowest && !activity->threads.running &&
			      activity->threads.count > 1 && !activity->asleep &&
			      node->watched - node->polled < PAUSE_NS;
	}
}

/* A library that sets up its connections by datagram also greets and grants credit on them. */
static bool counts_are_rough(const struct job_case *c)
{
	bool datagrams = false, sized = true;

	array_for_each(&c->job->members.items[0]->qps, qp)
		datagrams |= (*qp)->datagram;
	array_for_each(&c->links, link)
		sized &= link->sized;
	return datagrams && !sized;
}

/* Members come in order, so no later one looks for this one's links to earlier ones. */
static void add_links(struct case_builder *b, uint32_t member)
{
	const struct process *process = case_process(b->c, member);

	array_for_each(&process->qps, qp)
		add_qp(b, member, *qp);
	array_for_each(&process->qps, qp)
		if ((*qp)->peer)
			map_remove(&b->link_places,
				   MAP_KEY(b->jobs->places[(*qp)->peer->process->pub.index].member,
					   member));
}

static void judge_job(struct case_builder *b)
{
	struct job_case *c = b->c;
	uint32_t members = c->job->members.count;
	bool arming_counts = !arms_and_polls(c->job);

	c->graph = (struct wait_graph){ .nodes = calloc(members + 1, sizeof(*c->graph.nodes)),
					.node_count = members + (c->job->missing_ranks > 0),
					.ranked = c->job->ranked };
	c->shifts = calloc(members + 1, sizeof(*c->shifts));
	b->failed |= !c->graph.nodes || !c->shifts;
	if (b->failed)
		return;
	for (uint32_t i = 0; i < members; i++)
		c->graph.nodes[i] = node_of(case_process(c, i), arming_counts);
	if (!clocks_are_good(c->job))
		align_by_last_traffic(b);
	for (uint32_t i = 0; i < members; i++)
		add_links(b, i);
	map_clear(&b->link_places, NULL);
	forget_if_bypassed(c);
	find_ticking(c);
	c->graph.rough = counts_are_rough(c);
	c->graph.links = c->links.items;
	c->graph.link_count = c->links.count;
	c->verdict = wait_graph_judge(&c->graph);
}

struct job_case *job_cases_judge(const struct model *model, const struct model_jobs *jobs)
{
	struct job_case *cases = calloc(jobs->all.count + 1, sizeof(*cases));
	struct case_builder b = { .model = model, .jobs = jobs, .failed = !cases };

	for (size_t i = 0; !b.failed && i < jobs->all.count; i++) {
		b.c = &cases[i];
		b.c->job = &jobs->all.items[i];
		if (b.c->job->members.count > 1)
			judge_job(&b);
	}
	if (!b.failed)
		return cases;
	job_cases_free(cases, jobs->all.count);
	return NULL;
}

void job_cases_free(struct job_case *cases, size_t count)
{
	for (size_t i = 0; cases && i < count; i++) {
		free(cases[i].graph.nodes);
		free(cases[i].links.items);
		free(cases[i].shifts);
	}
	free(cases);
}

/* What a QP sees when its peer goes away. */
static bool shows_departure(const struct incident *incident)
{
	return got_no_answer(incident) || incident_is(incident, IBV_WC_WR_FLUSH_ERR) ||
	       incident_is(incident, IBV_WC_REM_OP_ERR);
}

bool case_accounts_for(const struct job_case *c, const struct model_jobs *jobs,
		       const struct incident *incident)
{
	const struct wait_verdict *verdict = &c->verdict;
	uint32_t own,
		first = verdict->outcome == JOB_RANK_DIED ? verdict->root : verdict->first_end;

	if (!verdict->outcome || first == NO_NODE || !incident || !shows_departure(incident))
		return false;
	own = jobs->places[incident->qp->process->pub.index].member;
	if (own == first)
		return false;
	if (!c->graph.nodes[first].ended)
		return c->graph.nodes[own].victim;
	return c->graph.nodes[own].victim ||
	       incident->event.time + c->shifts[own] >= c->graph.nodes[first].ended;
}

enum wait_outcome job_outcome(struct diagnosis *d, const struct process *process)
{
	const struct job_case *c =
		diagnosis_case(d, diagnosis_jobs(d)->places[process->pub.index].job);

	return c ? c->verdict.outcome : JOB_SOUND;
}

bool process_hangs_job(struct diagnosis *d, const struct process *process)
{
	const struct job_case *c =
		diagnosis_case(d, diagnosis_jobs(d)->places[process->pub.index].job);

	return c && c->verdict.outcome == JOB_HANGS && case_process(c, c->verdict.root) == process;
}
