// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Compares the rates, latencies, sizes and counts of counterparts, and the runs' control calls. A
 * figure has changed only if it differs as measured, and also at the ends of its bounds that lie
 * nearest each other (pace.c).
 */
#include "analyze/diff/private.h"
#include "util/clock.h"

/* By what factor a figure must differ. */
struct threshold {
	double measured;
	double at_least;
};

static const struct threshold rate_changes = { 1.4, 1.25 }, rate_is_clear = { 1.7, 1.3 };
static const struct threshold latency_changes = { 2, 1.5 }, latency_is_clear = { 3, 2 };
static const struct threshold tail_changes = { 5, 4 }, duration_changes = { 3, 2 };

#define SIZE_FACTOR 1.25
/* Acknowledgements come and go with timing, and move the mean although no payload has changed. */
#define MIX_FACTOR 3
/* Where a setting that bears on speed has changed, noise is given no more blame than this. */
#define MOST_NOISE_FACTOR 5
#define COUNT_FACTOR 1.5
#define LEAST_SAMPLES 20
#define LEAST_TAIL_SAMPLES 1000
/* Caches and the placing of threads change a time by this much from run to run. */
#define JITTER_NS 2000.0
/* Two ends that come to share a CPU each wait for the other's turn. */
#define TURN_NS (50.0 * NS_PER_US)
/* An interrupt, or a page fault in a virtual machine, may take this long. */
#define TAIL_JITTER_NS (200.0 * NS_PER_US)
/* The most that a higher level of detail adds to a request's time. */
#define RECORDING_NS 2000.0
/* Calls whose time changed by less of the run than this are not worth a line. */
#define LEAST_CALL_SHARE 0.05

/* A time, and what it might have been but for chance. */
struct bounded {
	double value;
	double low;
	double high;
};

static bool exceeds(const struct bounded *one, const struct bounded *other,
		    struct threshold threshold)
{
	return one->value >= threshold.measured * other->value &&
	       one->low >= threshold.at_least * other->high && one->value > 0;
}

/* A longer time is worse. VERDICT_CHANGED stands for no change. */
static enum verdict judge_times(const struct bounded times[SIDES], struct threshold changes,
				const struct threshold *clear)
{
	if (clear && exceeds(&times[AFTER], &times[BEFORE], *clear))
		return VERDICT_CLEARLY_WORSE;
	if (exceeds(&times[AFTER], &times[BEFORE], changes))
		return VERDICT_WORSE;
	return exceeds(&times[BEFORE], &times[AFTER], changes) ? VERDICT_BETTER : VERDICT_CHANGED;
}

/* What is known while one pair of counterparts is compared. */
struct pair_figures {
	struct run_diff *diff;
	const struct counterparts *whose;
	const struct run_work *work; /* SIDES of them */
	const struct run_pace *paces[SIDES]; /* from the best source that both have; or NULLs */
	double sizes[SIDES]; /* 0 unless both are known */
	double weight; /* their share of all requests */
	bool shared_out; /* more processes do the work, and together they are no slower */
	bool resized;
	bool reconfigured; /* in a way that bears on speed */
	enum verdict rate;
};

static void add_figure(const struct pair_figures *c, struct run_change change, const char *words,
		       double before, double after)
{
	change.words = phrase("%s", words);
	change.figures[BEFORE] = before;
	change.figures[AFTER] = after;
	change.effect *= c->weight * (1 - 1 / factor_between(before, after));
	change_add(c->diff, c->whose, &change);
}

static double recording_cost(const struct run_diff *diff, int side)
{
	return diff->runs[side].detail > diff->runs[!side].detail ? RECORDING_NS : 0;
}

/* Judges the time for each byte, or with no `sizes` for each request. */
static enum verdict add_rate(const struct pair_figures *c, const double *sizes, bool decides)
{
	struct run_change change = { CHANGE_RATE, .name = sizes ? "bandwidth" : "message_rate",
				     .unit = sizes ? UNIT_BYTES_PER_S : UNIT_PER_S,
				     .effect = decides ? 1 : 0.4 };
	struct bounded times[SIDES];
	enum verdict verdict;

	for (int side = 0; side < SIDES; side++) {
		const struct run_pace *pace = c->paces[side];
		double amount = pace->requests * (sizes ? sizes[side] : 1);
		double shortest = pace->shortest - pace->requests * recording_cost(c->diff, side);

		if (c->reconfigured)
			shortest = MAX(shortest, pace->longest / MOST_NOISE_FACTOR);
		else if (c->work[side].in_flight)
			shortest -= pace->requests / c->work[side].in_flight * JITTER_NS / 2;
		times[side] = (struct bounded){ pace->span / amount, shortest / amount,
						pace->longest / amount };
	}
	verdict = judge_times(times, rate_changes, &rate_is_clear);
	if (decides && !(c->shared_out && verdict >= VERDICT_WORSE))
		change.verdict = verdict;
	if (verdict)
		add_figure(c, change, sizes ? "bandwidth" : "message rate",
			   NS_PER_S / times[BEFORE].value, NS_PER_S / times[AFTER].value);
	return verdict;
}

/* Where the sizes are known the bytes decide: larger messages at the same bandwidth are no loss. */
static void compare_rates(struct pair_figures *c)
{
	bool sized = c->sizes[BEFORE];

	/* What they received, their peers sent. */
	if (!c->paces[BEFORE] ||
	    (!c->work[AFTER].sends && c->work[BEFORE].has_peers && c->work[AFTER].has_peers))
		return;
	c->rate = add_rate(c, sized ? c->sizes : NULL, true);
	if (c->resized)
		add_rate(c, NULL, false);
}

/* How far waits for a CPU can have raised a percentile: each delays all that is in flight. */
static double latency_allowance(const struct pair_figures *c, int side, double percent)
{
	const struct run_work *work = &c->work[side];
	const struct run_pace *pace = &work->paces[PACE_BY_REQUESTS];
	double above = (double)work->latency.count * (100 - percent) / 100;

	if (!pace->requests)
		pace = &work->paces[PACE_BY_COUNTS];
	if (!pace->requests)
		return (double)work->latency.max;
	/* Of unsignalled sends, only a share has a latency. */
	return (pace->span - pace->shortest) / above *
		       MAX(work->in_flight * (double)work->latency.count / MAX(work->sized, 1), 1) +
	       recording_cost(c->diff, side) * work->in_flight +
	       (work->contention_known ? 0 : TURN_NS);
}

/* Around a percentile, between two others. */
static struct bounded percentile_of(const struct histogram *times, double low, double percent,
				    double high, double jitter)
{
	return (struct bounded){ (double)histogram_percentile(times, percent),
				 (double)histogram_percentile(times, low),
				 (double)histogram_percentile(times, high) + jitter };
}

static void compare_latencies(const struct pair_figures *c)
{
	uint64_t samples = MIN(c->work[BEFORE].latency.count, c->work[AFTER].latency.count);
	/* Larger messages and deeper queues take longer by design. */
	bool decides = !c->resized && c->rate != VERDICT_BETTER && !c->shared_out &&
		       c->work[AFTER].in_flight < COUNT_FACTOR * c->work[BEFORE].in_flight + 1;
	struct run_change change = { CHANGE_LATENCY, .name = "latency_p50", .unit = UNIT_NS,
				     .effect = 0.8 };
	struct bounded medians[SIDES], tails[SIDES];
	enum verdict verdict;

	if (samples < LEAST_SAMPLES)
		return;
	for (int side = 0; side < SIDES; side++) {
		const struct histogram *latency = &c->work[side].latency;

		medians[side] = percentile_of(latency, 25, 50, 75, JITTER_NS / 4);
		medians[side].low = MIN(medians[side].low,
					medians[side].value - latency_allowance(c, side, 50));
		tails[side] = percentile_of(latency, 98, 99, 99.5, TAIL_JITTER_NS);
		tails[side].low -= latency_allowance(c, side, 98);
	}
	verdict = judge_times(medians, latency_changes, &latency_is_clear);
	if (verdict) {
		/* A shorter queue is quicker to pass, which is no gain if less gets through. */
		if (verdict == VERDICT_BETTER ? !c->resized && c->rate < VERDICT_WORSE : decides)
			change.verdict = verdict;
		add_figure(c, change, "median latency", medians[BEFORE].value,
			   medians[AFTER].value);
		return;
	}
	verdict = samples < LEAST_TAIL_SAMPLES ? 0 : judge_times(tails, tail_changes, NULL);
	change.name = "latency_p99";
	change.verdict = decides ? verdict : VERDICT_CHANGED;
	change.effect = 0.3;
	if (verdict)
		add_figure(c, change, "p99 latency", tails[BEFORE].value, tails[AFTER].value);
}

static void compare_shape(const struct pair_figures *c)
{
	const struct run_work *before = &c->work[BEFORE], *after = &c->work[AFTER];
	double qps[SIDES] = { (double)before->qps / (double)before->processes,
			      (double)after->qps / (double)after->processes };

	if (c->resized && (after->sends || !after->has_peers))
		add_figure(c,
			   (struct run_change){ CHANGE_SIZE, .name = "mean_size",
						.unit = UNIT_BYTES, .effect = 0.5,
						.relevance = { 3, 2, .memory = true } },
			   "mean message size", c->sizes[BEFORE], c->sizes[AFTER]);
	/* The depth that is reached depends on timing, so it is given only to explain a rate. */
	if (c->rate && before->depth && after->depth &&
	    factor_between(before->depth, after->depth) >= 2)
		add_figure(c,
			   (struct run_change){ CHANGE_DEPTH, .name = "max_depth",
						.unit = UNIT_COUNT, .effect = 0.2,
						.relevance = { 2, 0 } },
			   "most sends in flight", before->depth, after->depth);
	if (factor_between(qps[BEFORE], qps[AFTER]) >= COUNT_FACTOR && (before->qps || after->qps))
		add_figure(c,
			   (struct run_change){ CHANGE_COUNT, .name = "qps", .unit = UNIT_COUNT,
						.effect = 0.1, .relevance = { 2, 1 } },
			   "QPs in a process", qps[BEFORE], qps[AFTER]);
}

static const struct run_pace *best_pace(const struct run_work *work)
{
	return &work->paces[work->paces[PACE_BY_REQUESTS].requests ? PACE_BY_REQUESTS :
								     PACE_BY_COUNTS];
}

static void choose_figures(struct pair_figures *c)
{
	const struct run_work *before = &c->work[BEFORE], *after = &c->work[AFTER];

	if (before->sends != after->sends)
		return;
	for (int source = PACE_SOURCES - 1; source >= 0; source--) {
		if (before->paces[source].requests && after->paces[source].requests) {
			c->paces[BEFORE] = &before->paces[source];
			c->paces[AFTER] = &after->paces[source];
		}
	}
	/* Both count sends alike, but the counts take a receive's completion for any other. */
	if (!c->paces[BEFORE] && after->sends && best_pace(before)->requests &&
	    best_pace(after)->requests) {
		c->paces[BEFORE] = best_pace(before);
		c->paces[AFTER] = best_pace(after);
	}
	if (!before->bytes || !after->bytes)
		return;
	for (int side = 0; side < SIDES; side++)
		c->sizes[side] = c->work[side].bytes / c->work[side].sized;
	c->resized =
		factor_between(c->sizes[BEFORE], c->sizes[AFTER]) >=
		(before->largest && before->largest == after->largest ? MIX_FACTOR : SIZE_FACTOR);
}

static bool is_reconfigured(const struct pair_figures *c)
{
	for (int setting = 0; setting < SETTINGS; setting++)
		if (setting_infos[setting].relevance.speed == MOST_RELEVANT &&
		    setting_differs(&c->work[BEFORE].settings.of[setting],
				    &c->work[AFTER].settings.of[setting]))
			return true;
	return c->resized;
}

struct run_totals {
	double requests;
	double rate; /* the sum of the processes' own */
	double senders;
};

static struct run_totals totals_of(const struct run_diff *diff, int side)
{
	bool sized = MIN(diff->runs[BEFORE].detail, diff->runs[AFTER].detail) > RUN_DETAIL_CONTROL;
	struct run_totals totals = {};

	array_for_each(&diff->runs[side].processes, process) {
		const struct run_work *work = &process->work;
		const struct run_pace *pace = best_pace(work);

		if (!pace->requests || (!work->sends && work->has_peers))
			continue;
		totals.requests += pace->requests;
		totals.rate += pace->requests / pace->span *
			       (sized && work->bytes ? work->bytes / work->sized : 1);
		totals.senders++;
	}
	return totals;
}

/* No request at all has no rate, and is the worst of them. */
static void compare_standstill(struct run_diff *diff)
{
	const struct run_summary *runs = diff->runs;
	int idle = runs[AFTER].requests ? BEFORE : AFTER;
	struct pair_figures c = { diff, .weight = 1 };

	if (runs[idle].requests || runs[!idle].requests < LEAST_SAMPLES || !runs[idle].complete ||
	    runs[idle].lost || runs[idle].detail < runs[!idle].detail)
		return;
	add_figure(&c,
		   (struct run_change){ CHANGE_RATE,
					idle == AFTER ? VERDICT_CLEARLY_WORSE : VERDICT_BETTER,
					"requests", UNIT_COUNT, .effect = 1 },
		   "sends and receives", (double)runs[BEFORE].requests,
		   (double)runs[AFTER].requests);
}

void compare_figures(struct run_diff *diff)
{
	struct run_totals before = totals_of(diff, BEFORE), after = totals_of(diff, AFTER);
	bool compared = false;

	array_for_each(&diff->counterparts, whose) {
		struct pair_figures c = { diff, whose, whose->work };

		if (!whose->work[BEFORE].processes || !whose->work[AFTER].processes)
			continue;
		c.weight = MAX(best_pace(&c.work[BEFORE])->requests / MAX(before.requests, 1),
			       best_pace(&c.work[AFTER])->requests / MAX(after.requests, 1));
		c.shared_out = after.senders > before.senders &&
			       after.rate * rate_is_clear.measured > before.rate;
		choose_figures(&c);
		c.reconfigured = is_reconfigured(&c);
		compare_rates(&c);
		compare_latencies(&c);
		compare_shape(&c);
		compared |= c.paces[BEFORE] != NULL;
	}
	compare_standstill(diff);
	if (!compared && diff->runs[BEFORE].requests && diff->runs[AFTER].requests)
		run_diff_note(diff, phrase("No rate was compared: the traffic is too short, or too "
					   "little of it was recorded."));
}

/* A run that is only longer makes more calls, but as many for each request. */
static bool follows_traffic(const struct run_summary *runs, const double counts[SIDES])
{
	return runs[BEFORE].requests && runs[AFTER].requests &&
	       factor_between(counts[BEFORE] / (double)runs[BEFORE].requests,
			      counts[AFTER] / (double)runs[AFTER].requests) < COUNT_FACTOR;
}

static void compare_timed(struct run_diff *diff, const struct run_timed *const timed[SIDES])
{
	static const struct histogram never;
	const struct run_timed *either = timed[BEFORE] ?: timed[AFTER];
	const struct run_summary *runs = diff->runs;
	struct run_change change = { either->stage ? CHANGE_STAGE : CHANGE_CALL,
				     .name = either->timed.name, .unit = UNIT_COUNT, .effect = 1 };
	struct pair_figures c = { diff };
	double counts[SIDES], each[SIDES], totals[SIDES], run_time = 1;
	struct bounded medians[SIDES];
	bool whole = true;

	for (int side = 0; side < SIDES; side++) {
		const struct histogram *times =
			timed[side] ? &timed[side]->timed.durations : &never;
		double processes = (double)MAX(runs[side].processes.count, 1);

		counts[side] = (double)times->count;
		each[side] = counts[side] / processes;
		medians[side] = percentile_of(times, 25, 50, 75, JITTER_NS);
		totals[side] = each[side] * medians[side].value;
		run_time = MAX(run_time, (double)runs[side].duration);
		whole &= !runs[side].overwritten &&
			 (!either->stage ||
			  (!runs[side].lost && runs[side].detail == runs[!side].detail));
	}
	c.weight = MIN((MAX(totals[BEFORE], totals[AFTER]) - MIN(totals[BEFORE], totals[AFTER])) /
			       run_time,
		       1);
	change.relevance.speed = totals[AFTER] <= totals[BEFORE] ? 0 :
				 c.weight < LEAST_CALL_SHARE	 ? 1 :
								   3;
	if (whole && factor_between(each[BEFORE], each[AFTER]) >= 2 &&
	    factor_between(counts[BEFORE], counts[AFTER]) >= 2 && !follows_traffic(runs, counts) &&
	    MAX(each[BEFORE], each[AFTER]) - MIN(each[BEFORE], each[AFTER]) >= LEAST_SAMPLES / 2.0)
		add_figure(&c, change,
			   phrase(either->stage ? "passes through stage %s" : "calls of %s",
				  change.name)
				   .text,
			   counts[BEFORE], counts[AFTER]);
	change.unit = UNIT_NS;
	change.verdict = judge_times(medians, duration_changes, NULL);
	/* A call that sleeps must wait for a CPU afterwards. */
	if (change.verdict && MIN(counts[BEFORE], counts[AFTER]) >= LEAST_SAMPLES &&
	    c.weight >= LEAST_CALL_SHARE + runs[change.verdict == VERDICT_WORSE].contention)
		add_figure(&c, change, phrase("median time in %s", change.name).text,
			   medians[BEFORE].value, medians[AFTER].value);
}

static const struct run_timed *find_timed(const struct run_summary *run,
					  const struct run_timed *like)
{
	array_for_each(&run->timed, timed)
		if (timed->stage == like->stage && !strcmp(timed->timed.name, like->timed.name))
			return timed;
	return NULL;
}

void compare_calls(struct run_diff *diff)
{
	const struct run_summary *runs = diff->runs;

	array_for_each(&runs[BEFORE].timed, timed)
		compare_timed(diff, (const struct run_timed *[]){
					    timed, find_timed(&runs[AFTER], timed) });
	array_for_each(&runs[AFTER].timed, timed)
		if (!find_timed(&runs[BEFORE], timed))
			compare_timed(diff, (const struct run_timed *[]){ NULL, timed });
}
