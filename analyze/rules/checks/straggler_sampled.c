// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A straggler among processes that drive their queues themselves. All that is known is in which
 * rounds of progress each sent, and on which QPs messages arrived. The order within a round is not.
 *
 * The adapter completes a receive whether or not the program polls. So a straggler shows as a hold:
 * well after its last send, every peer that it hears from has sent again, and still it sends
 * nothing for several rounds. A process that waits lacks a message from at least one peer. Steps
 * that are too short for this give no holds, and so no finding.
 *
 * In time alone, a process that waits for answers and then works looks just the same. Counts do not
 * tell the two apart, as libraries add messages of their own. So only one process may hold, however
 * briefly, and one with a single peer is left out unless the job is a ring.
 */
#include "analyze/rules/checks/straggler.h"

/* Rounds are 100 ms apart. A message is new if it is seen two rounds after the last send. */
#define NEW_NS (150 * (int64_t)NS_PER_MS)
#define LEAST_HOLD_NS (250 * (int64_t)NS_PER_MS)
/* Holds must fill one part in so many of its time. */
#define HELD_PART 10
/* A peer counts as one that it hears from for so many steps after a message. */
#define RECENT_STEPS 4

/* A step ends with a send that follows a long silence. */
struct pace {
	uint64_t sends;
	bool blind; /* some of its traffic cannot be followed */
	bool sending; /* in this round */
	int64_t first_send;
	int64_t last_send;
	int64_t last_arrival;
	int64_t ready; /* since when it has had a new message from every peer; else 0 */
	uint64_t steps;
	uint32_t heard[RECENT_STEPS]; /* QPs, by the step of their latest message */
	uint32_t renewed; /* QPs with a new message */
	uint32_t sources; /* QPs with LEAST_STEPS messages or more */
	uint64_t holds;
	uint64_t any_holds; /* brief ones too */
	int64_t held;
	int64_t first_hold;
};

struct qp_pace {
	uint64_t sends;
	uint64_t arrivals;
	uint64_t heard_in; /* the step of its latest message */
	int64_t renewed;
};

static const struct pace no_pace;
static const struct qp_pace no_qp_pace;

static void take_arrival(struct pace *pace, struct qp_pace *qp, int64_t time)
{
	pace->last_arrival = time;
	if (qp->arrivals && pace->steps - qp->heard_in < RECENT_STEPS)
		pace->heard[qp->heard_in % RECENT_STEPS]--;
	qp->heard_in = pace->steps;
	pace->heard[qp->heard_in % RECENT_STEPS]++;
	if (time - pace->last_send >= NEW_NS && qp->renewed <= pace->last_send) {
		qp->renewed = time;
		pace->renewed++;
	}
}

void straggler_take_sample(const struct hook_args *on)
{
	const struct ev_qp_sample *sample = &on->event->as.qp_sample;
	struct qp_pace *qp;
	struct pace *pace;

	/* Beside connections, datagrams only manage those. */
	if (!on->qp || on->qp->pub.info.qp_type == IBV_QPT_UD)
		return;
	qp = note_write(on, on->qp, &no_qp_pace);
	pace = note_write(on, on->process, &no_pace);
	if (!qp || !pace)
		return;
	/* Sends that are only estimated may be counted late. */
	pace->blind |=
		sample->sends_accuracy != EV_ACCURACY_EXACT || !sample->arrivals_accuracy ||
		(on->qp->pub.info.qp_type != IBV_QPT_RC && (sample->sends || sample->arrivals));
	if (sample->sends > qp->sends) {
		pace->sends += sample->sends - qp->sends;
		pace->sending = true;
	}
	if (sample->arrivals > qp->arrivals) {
		pace->sources += qp->arrivals < LEAST_STEPS && sample->arrivals >= LEAST_STEPS;
		take_arrival(pace, qp, on->event->time);
	}
	qp->sends = sample->sends;
	qp->arrivals = sample->arrivals;
}

static void take_send(struct pace *pace, int64_t time)
{
	pace->any_holds += pace->ready != 0;
	if (pace->ready && time - pace->ready >= LEAST_HOLD_NS) {
		pace->holds++;
		pace->held += time - pace->ready;
		pace->first_hold = pace->first_hold ?: pace->ready;
	}
	if (time - pace->last_send >= LEAST_HOLD_NS)
		pace->heard[++pace->steps % RECENT_STEPS] = 0;
	pace->first_send = pace->first_send ?: time;
	pace->last_send = time;
	pace->ready = pace->renewed = 0;
	pace->sending = false;
}

static bool has_heard_from_all(const struct pace *pace)
{
	uint32_t peers = 0;

	for (int i = 0; i < RECENT_STEPS; i++)
		peers += pace->heard[i];
	return pace->steps && peers && pace->renewed >= peers;
}

void straggler_take_round(const struct hook_args *on)
{
	const struct ev_progress *round = &on->event->as.progress;
	struct pace *pace = round->sampled ? note_write(on, on->process, &no_pace) : NULL;

	if (!pace)
		return;
	/* A send may be among what was lost, or left for a later round. */
	if (round->behind || on->process->losses.any.end > pace->last_send)
		pace->ready = pace->renewed = 0;
	if (pace->sending)
		take_send(pace, on->event->time);
	else if (has_heard_from_all(pace))
		pace->ready = pace->last_arrival;
	else
		pace->ready = 0;
}

void straggler_carry(struct carrier *carrier, const struct process *process)
{
	struct pace *pace = carry_note(carrier, process, &no_pace);

	if (!pace)
		return;
	CARRY(carrier, pace->sends);
	CARRY(carrier, pace->blind);
	CARRY(carrier, pace->sources);
	CARRY(carrier, pace->holds);
	CARRY(carrier, pace->any_holds);
	CARRY(carrier, pace->held);
	CARRY_TIME(carrier, pace->first_send);
	CARRY_TIME(carrier, pace->last_send);
	CARRY_TIME(carrier, pace->first_hold);
}

/* The sum of the members' sources; 0 unless sampling shows each of them sending and receiving. */
static size_t count_sources(const struct diagnosis *d, const struct model_job *job)
{
	size_t sources = 0;

	array_for_each(&job->members, process) {
		const struct pace *pace = note_read(*process, &no_pace);
		const struct rank_time *time =
			waits_of(&diagnosis_stats(d)->waits, &(*process)->pub);

		if (pace->blind || !pace->sends || !pace->sources ||
		    (time && time->sends > time->datagrams))
			return 0;
		sources += pace->sources;
	}
	return sources;
}

/* The only one that holds often, or NULL. */
static const struct process *find_suspect(const struct diagnosis *d, const struct model_job *job)
{
	size_t count = job->members.count, sources = count_sources(d, job);
	const struct process *suspect = NULL;
	uint64_t most = 0, second = 0;

	/* In a star, a tree or a chain it is the job of some to hold messages. */
	if (count < LEAST_RANKS || !sources || sources == 2 * (count - 1))
		return NULL;
	array_for_each(&job->members, process) {
		const struct pace *pace = note_read(*process, &no_pace);

		if (pace->sources == 1 && sources > count)
			continue;
		second = MAX(second, MIN(most, pace->any_holds));
		if (pace->any_holds > most) {
			most = pace->any_holds;
			suspect = *process;
		}
	}
	return 4 * second < most ? suspect : NULL;
}

static bool shares_its_role(const struct model_job *job, const struct pace *pace)
{
	array_for_each(&job->members, process) {
		const struct pace *other = note_read(*process, &no_pace);

		if (other != pace && other->sources == pace->sources &&
		    is_near(other->sends, pace->sends, 1.5))
			return true;
	}
	return false;
}

void straggler_judge_sampled(struct diagnosis *d, const struct model_job *job)
{
	const struct process *suspect = find_suspect(d, job);
	const struct pace *pace = suspect ? note_read(suspect, &no_pace) : &no_pace;
	int64_t span = pace->last_send - pace->first_send;

	if (pace->holds < LEAST_STEPS || pace->held < span / HELD_PART ||
	    !shares_its_role(job, pace))
		return;
	finding_of_job(d, SEVERITY_WARNING, suspect, pace->first_hold,
		       "%s kept its peers waiting for about %s of %s", phrase_rank(suspect).text,
		       phrase_span(pace->held).text, phrase_span(span).text);
	finding_say(
		d,
		"In each of %s, messages had come from all its peers about %s before it sent again. "
		"Others with traffic like its own showed little or no such delay.",
		phrase_count(pace->holds, "step").text,
		phrase_span(pace->held / (int64_t)pace->holds).text);
	finding_doubt(d,
		      "it rests on sampling, which gives times only to about 100 ms, and does not "
		      "show whether the others worked meanwhile");
	finding_blame(d, suspect);
	finding_advise(d, ADVISE_STRAGGLER);
}
