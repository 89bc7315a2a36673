// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * straggler: one process keeps the others waiting.
 *
 * In any job someone is last, so being waited for is not enough. The suspect must also take longer
 * over its own work, step after step. Steps are not recorded, but spells are: the own time from one
 * send or late poll to the next (analyze/stats/waits.h). So for each n, the suspect's nth longest
 * spell is set against the others' spells. A pause, a slow start or a few lost time slices make too
 * few long spells to count.
 *
 * straggler_roles.c tells whether longer spells are the suspect's job. straggler_sampled.c judges
 * jobs whose queues were only sampled.
 */
#include "analyze/rules/checks/straggler.h"

/* How many of the ranks that caused most waiting are looked at. */
#define SUSPECTS 4
/* What it must lose: in all, and as a part of the time for which it was slow. */
#define LEAST_LOSS_NS (100 * (int64_t)NS_PER_MS)
#define LEAST_LOSS_PART 0.1
/* Waits that are estimated from digests must pass that part by so much. */
#define ESTIMATE_MARGIN 1.5
/* A rank that shares a CPU can lose so much in each step. Less counts only if it goes on long. */
#define TIME_SLICE_NS (8 * (int64_t)NS_PER_MS)
#define MANY_STEPS 200

/* How long the others waited for one rank. */
struct harm {
	size_t waiters;
	size_t direct;
	int64_t sum;
};

static const struct process *process_of(const struct rank_time *time)
{
	return (const struct process *)time->process;
}

/* The number of steps for which the suspect's loss against the others is greatest. */
static struct slowness find_slowness(const struct team *team, const struct member *suspect)
{
	struct slowness best = {}, slow = { suspect };

	for (int i = SPELL_BUCKETS - 1; i >= 0; i--) {
		const struct spell_bucket *bucket = &suspect->time->spells[i];
		size_t count;

		if (!bucket->count)
			continue;
		slow.steps += bucket->count;
		slow.least = (int64_t)(bucket->sum / bucket->count);
		if (slow.steps < LEAST_STEPS ||
		    slow.least * (int64_t)slow.steps < MAX(LEAST_LOSS_NS, best.loss))
			continue;
		count = others_spells(team, &slow, false);
		/* Up to a quarter of them may be slow too. */
		slow.usual = team->values[count - 1 - count / 4];
		slow.loss = (slow.least - slow.usual) * (int64_t)slow.steps;
		if (slow.loss > best.loss && is_slower(slow.least, slow.usual))
			best = slow;
	}
	return best;
}

/* The run of periods in which its spells were mostly long. One pause counts as one step. */
static void find_stretch(struct slowness *slow)
{
	const struct rank_time *time = slow->suspect->time;
	double border = (double)(slow->least + slow->usual) / 2, run = 0, best = 0;
	double sum = 0, quick = 0;
	int begin = 0, first = 0, last = SPELL_PERIODS - 1;

	for (int i = 0; i < SPELL_PERIODS; i++) {
		const struct spell_period *period = &time->periods[i];
		double length = period->sum ? period->squares / period->sum : 0;
		double steps = period->sum / MAX(length, border);

		if (run <= 0) {
			run = 0;
			begin = i;
		}
		run += length >= border ? steps : -steps;
		if (run > best) {
			best = run;
			first = begin;
			last = i;
		}
	}
	for (int i = 0; i < first; i++) {
		const struct spell_period *period = &time->periods[i];

		if (period->squares < border * period->sum) {
			quick += period->squares;
			sum += period->sum;
		}
	}
	slow->begin = time->first;
	slow->end = MIN(time->first + ((int64_t)(last + 1) << time->period_shift), time->last);
	/* A spell is counted where it ends. */
	if (sum > 0 && sum * sum / quick >= LEAST_STEPS &&
	    (int64_t)first << time->period_shift > LEAST_STEPS / 2 * slow->least) {
		slow->begin += ((int64_t)first << time->period_shift) - slow->least / 2;
		slow->earlier = (int64_t)(quick / sum);
	}
}

/* Samples can miss whole periods. A stretch that cannot hold the slow steps then means nothing. */
static void doubt_sampled_stretch(struct slowness *slow)
{
	const struct rank_time *time = slow->suspect->time;

	if (slow->end - slow->begin >= slow->least * (int64_t)slow->steps)
		return;
	slow->begin = time->first;
	slow->end = time->last;
	slow->earlier = 0;
}

/* Counts those that waited for `least` or more. A server loses nothing by waiting. */
static struct harm harm_by(const struct team *team, const struct rank_time *cause, int64_t least)
{
	struct harm harm = {};

	for (const struct member *other = team->members; other < team->members + team->count;
	     other++) {
		const struct wait_pair *pair = waits_pair(team->waits, other->time, cause);

		if (!pair || other->time == cause || pair->caused < least || is_server(other))
			continue;
		harm.waiters++;
		harm.direct += pair->direct >= pair->caused / 2;
		harm.sum += pair->caused;
	}
	return harm;
}

static void begin_finding(struct diagnosis *d, const struct team *team, const struct harm *harm,
			  const struct process *culprit, const char *name, int64_t time,
			  int64_t span)
{
	size_t others = team->count - !!culprit;
	int64_t each = MIN(harm->sum / (int64_t)harm->waiters, span);

	finding_of_job(d, SEVERITY_WARNING, culprit, time, "%s kept %s waiting for %s of %s", name,
		       harm->waiters == others ?
			       "the others" :
			       phrase("%zu of the %zu others", harm->waiters, others).text,
		       phrase_span(each).text, phrase_span(span).text);
}

static void say_cost(struct diagnosis *d, const struct harm *harm)
{
	if (harm->direct && harm->direct < harm->waiters)
		finding_say(
			d,
			"They lost %s in all: %zu waited for it directly, and %zu through others.",
			phrase_span(harm->sum).text, harm->direct, harm->waiters - harm->direct);
	else if (harm->waiters > 1)
		finding_say(d, "They lost %s in all.", phrase_span(harm->sum).text);
}

static void say_steps(struct diagnosis *d, const struct team *team, const struct slowness *slow)
{
	const struct rank_time *time = slow->suspect->time;
	size_t count = others_spells(team, slow, false), idle = 0, also = 0;
	const int64_t *values = team->values, typical = rank_nth_spell(time, slow->steps / 2);
	uint64_t steps = 0;

	for (const struct spell_bucket *b = time->spells; b < time->spells + SPELL_BUCKETS; b++)
		steps += b->count && (int64_t)(b->sum / b->count) >=
						 MAX(slow->least, typical / 4 * 3) ?
				 b->count :
				 0;
	/* The work of a rank that goes straight on to wait for a message cannot be seen. */
	while (idle < count - 1 && values[idle] < slow->usual / 8)
		idle++;
	finding_say(
		d,
		"It spent %s between receiving and sending in each of %s; the median %s spent %s.",
		phrase_span(typical).text, phrase_count(steps, "step").text,
		team->job->ranked ? "rank" : "process",
		values[(idle + count) / 2] ? phrase_span(values[(idle + count) / 2]).text :
					     "next to nothing");
	if (slow->earlier)
		finding_say(d, "It has been slow since %s; before that it spent %s.",
			    phrase_moment(d, slow->begin).text, phrase_span(slow->earlier).text);
	if (time->last - slow->end > MAX(LEAST_STEPS * slow->least, (time->last - time->first) / 8))
		finding_say(d, "It recovered at %s.", phrase_moment(d, slow->end).text);
	while (also < count && values[count - 1 - also] >= (slow->least + slow->usual) / 2)
		also++;
	if (also)
		finding_say(d, "%zu of the others %s about as slow, or slower.", also,
			    also == 1 ? "is" : "are");
}

/* One lost time slice among a digest's samples stands for many steps. */
static bool may_be_time_slices(const struct team *team, const struct slowness *slow)
{
	if (slow->least - slow->usual >= TIME_SLICE_NS)
		return false;
	return slow->steps < MANY_STEPS ||
	       (team->waits->estimated &&
		!is_slower(slow->least, (int64_t)(ESTIMATE_MARGIN * (double)slow->usual)));
}

static bool judge(struct diagnosis *d, const struct team *team, const struct member *suspect)
{
	const struct rank_time *time = suspect->time;
	struct slowness slow = find_slowness(team, suspect);
	enum excuse excuse;
	struct harm harm;

	if (slow.loss < LEAST_LOSS_NS || may_be_time_slices(team, &slow))
		return false;
	find_stretch(&slow);
	harm = harm_by(team, time, slow.loss / 4);
	if (!harm.waiters || (double)slow.loss < (team->waits->estimated ? ESTIMATE_MARGIN : 1) *
							 LEAST_LOSS_PART *
							 (double)(slow.end - slow.begin))
		return false;
	excuse = find_excuse(team, &slow);
	if (excuse == EXCUSED)
		return false;
	if (team->waits->estimated)
		doubt_sampled_stretch(&slow);
	begin_finding(d, team, &harm, process_of(time), phrase_rank(process_of(time)).text,
		      slow.begin, time->last - time->first);
	finding_lasts(d, slow.end - slow.begin);
	say_steps(d, team, &slow);
	say_cost(d, &harm);
	if (excuse == WEAK_EXCUSE)
		finding_doubt(
			d,
			"its time is out of proportion to its traffic, but no other has traffic like it, so it may have more to do");
	if (time->own_unsure > time->own / 2)
		finding_doubt(d,
			      "it may have waited for the network, as no signalled send shows when "
			      "its messages arrived");
	if (time->caused_unsure > time->caused / 8 * 7)
		finding_doubt(
			d,
			"the others send just after its RDMA writes, but no completion shows that they waited for those");
	finding_blame(d, process_of(time));
	finding_advise(d, ADVISE_STRAGGLER);
	return true;
}

static bool judge_recorded(struct diagnosis *d, const struct team *team)
{
	int64_t limit = INT64_MAX;

	for (int n = 0; n < SUSPECTS; n++) {
		const struct member *next = NULL;

		for (const struct member *m = team->members; m < team->members + team->count; m++)
			if (m->time->caused < limit &&
			    (!next || m->time->caused > next->time->caused))
				next = m;
		if (!next || next->time->caused < LEAST_LOSS_NS / 4)
			return false;
		if (judge(d, team, next))
			return true;
		limit = next->time->caused;
	}
	return false;
}

/* One rank is not in the trace. Its spells are not known, so nearly all must wait for it often. */
static void judge_unrecorded(struct diagnosis *d, const struct team *team)
{
	const struct rank_time *unrecorded = &team->waits->unrecorded, *first = team->members->time;
	int64_t span = first->last - first->first;
	/* An estimate charges it with all the waits of those that wait most for it. */
	int64_t least = span / 5 * (team->waits->estimated ? 2 : 1);
	struct harm harm = harm_by(team, unrecorded, MAX(least, LEAST_LOSS_NS));
	size_t clients = 0, often = 0;

	for (const struct member *m = team->members; m < team->members + team->count; m++) {
		const struct wait_pair *pair = waits_pair(team->waits, m->time, unrecorded);

		clients += pair && m->peers == 1 && pair_sends(pair) == m->busiest;
		often += pair && pair->long_waits >= LEAST_STEPS;
	}
	if (4 * harm.waiters < 3 * team->count || clients > 2 || !often)
		return;
	begin_finding(d, team, &harm, NULL, phrase("rank %d", team->job->missing_rank).text,
		      first->first, span);
	say_cost(d, &harm);
	finding_doubt(
		d, "it is the one rank that is not in the trace, so its path may be slow instead");
	finding_blame_unseen(d, team->job->missing_rank);
	finding_advise(d, "Give that rank's trace to report too.");
}

static void survey(struct diagnosis *d, const struct model *model)
{
	const struct stats *stats = diagnosis_stats(d);
	struct member *all = calloc(2 * (size_t)model->process_count + 1, sizeof(*all));
	struct team team = { .values = calloc(model->process_count + 1, sizeof(*team.values)) };

	if (stats && diagnosis_allocated(d, all) && diagnosis_allocated(d, team.values)) {
		team.waits = &stats->waits;
		team.members = all + model->process_count;
		describe_members(team.waits, diagnosis_jobs(d), all);
		array_for_each(&diagnosis_jobs(d)->all, job) {
			team.job = job;
			team.count = 0;
			array_for_each(&job->members, process) {
				const struct member *member = &all[(*process)->pub.index];

				if (member->time && member->time->first)
					team.members[team.count++] = *member;
			}
			if (team.count >= LEAST_RANKS && judge_recorded(d, &team))
				continue;
			if (team.count >= LEAST_RANKS - 1 && job->missing_ranks == 1)
				judge_unrecorded(d, &team);
			straggler_judge_sampled(d, job);
		}
	}
	free(all);
	free(team.values);
}

const struct rule straggler_rule = {
	.name = "straggler",
	.hooks = { [ON_EVENT + EV_QP_SAMPLE] = straggler_take_sample,
		   [ON_EVENT + EV_PROGRESS] = straggler_take_round },
	.carry = straggler_carry,
	.survey = survey,
};
