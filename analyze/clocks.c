// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each fact of the form "this on one host came before that on another" bounds the difference of
 * their clocks. The hosts are then placed one by one, the most tightly bound first.
 *
 * If no fixed offsets satisfy all the facts, the clocks drift. The same facts then bound the
 * differences of their rates (drift.h), and the hosts are placed by rate in the same way. The
 * offsets are found again with the drift taken out.
 */
#include "analyze/clocks.h"

#include <malloc.h>
#include <sys/param.h>

#include "analyze/clocks_private.h"

/*
 * The hosts are placed after FIRST_CHECK events, and again each time that the count doubles. The
 * pass ends early once all are placed within GOOD_ENOUGH, or at all after PATIENCE events.
 */
#define FIRST_CHECK (1U << 16)
#define GOOD_ENOUGH (100 * (int64_t)NS_PER_US)
#define PATIENCE (1U << 22)
/*
 * It never ends with more than this of the trace to come, but mutes most connections instead.
 * Clocks may drift so much meanwhile.
 */
#define MOST_UNREAD_NS (10 * (int64_t)NS_PER_S)
#define USUAL_DRIFT 100e-6
/* No working clock drifts more. While hosts are placed by rate, a rate of 1 is RATE_UNIT. */
#define MOST_DRIFT 1e-3
#define RATE_UNIT 1e12

static int64_t solve(struct estimate *estimate)
{
	clocks_gather_bounds(estimate);
	return clocks_place_hosts(estimate);
}

/* The least rate of `to` against `from`, in RATE_UNITs. */
static int64_t least_rate(const struct estimate *estimate, const struct bound *bound)
{
	const struct bound *back = map_get(&estimate->bounds, MAP_KEY(bound->to, bound->from));
	double span = clocks_host_span(estimate, MIN(bound->from, bound->to)),
	       most = MOST_DRIFT * span;
	double least = -most, growth = 0;

	if (back && drift_least_growth(bound->points, back->points, &growth) && growth < most)
		least = MAX(least, growth);
	if (drift_trend(bound->points, &growth) && growth < most)
		least = MAX(least, growth - DRIFT_TOLERANCE_NS);
	if (back && drift_trend(back->points, &growth) && -growth < most)
		least = MAX(least, -growth - DRIFT_TOLERANCE_NS);
	return least > -most ? (int64_t)(least / span * RATE_UNIT) : -UNBOUNDED;
}

static void solve_anew(struct estimate *estimate)
{
	map_clear(&estimate->bounds, free);
	solve(estimate);
}

static void follow_drift(struct estimate *estimate)
{
	int64_t contradiction = estimate->contradiction;

	map_clear(&estimate->bounds, free);
	estimate->timing_bounds = true;
	clocks_gather_bounds(estimate);
	estimate->timing_bounds = false;
	map_for_each(&estimate->bounds, entry) {
		struct bound *bound = entry->value;

		bound->least = bound->presumed = least_rate(estimate, bound);
	}
	clocks_place_hosts(estimate);
	for (uint32_t i = 0; i < estimate->hosts; i++)
		estimate->clocks[i].drift = (double)estimate->corrections[i].offset / RATE_UNIT;
	solve_anew(estimate);
	if (estimate->contradiction < contradiction)
		return;
	/* Drift is not the cause. */
	for (uint32_t i = 0; i < estimate->hosts; i++)
		estimate->clocks[i].drift = 0;
	solve_anew(estimate);
}

/* Returns whether the pass can end. */
static COLD bool check(struct estimate *estimate, const struct event *event)
{
	int64_t unread = reader_host_end(estimate->reader, event->source->host_index) - event->time;
	bool impatient = estimate->events >= PATIENCE, settled;
	int64_t worst;

	if (estimate->muting || (unread > MOST_UNREAD_NS && !estimate->may_mute))
		return false;
	worst = solve(estimate);
	settled = worst >= 0 && (impatient || (worst <= GOOD_ENOUGH && estimate->samples.count));
	if (settled && unread <= MOST_UNREAD_NS) {
		estimate->unread = MAX(unread, 0);
		return true;
	}
	if (estimate->may_mute && (settled || impatient))
		clocks_mute(estimate, settled);
	return false;
}

static int on_event(void *data, const struct event *event)
{
	struct estimate *estimate = data;
	struct host_clock *clock = &estimate->clocks[event->source->host_index];
	enum muting muting = estimate->muting ? clocks_muting_of(estimate, event) : MUTING_NONE;
	uint64_t events;

	if (muting == MUTING_REDUNDANT)
		clock->muted = event->time;
	if (muting)
		return 0;
	if (model_add_event(estimate->model, event))
		return 1;
	if (unlikely(!clock->start))
		clock->start = event->time;
	events = ++estimate->events;
	return events >= FIRST_CHECK && !(events & (events - 1)) && check(estimate, event);
}

static void on_progress(void *data, double fraction)
{
	reader_options_progress(reader_options(((struct estimate *)data)->reader),
				"Aligning clocks", fraction);
}

static int on_gap(void *data, const struct event_gap *gap)
{
	return model_add_gap(((struct estimate *)data)->model, gap);
}

static void clear(struct estimate *estimate)
{
	replay_clear(&estimate->replay);
	model_destroy(estimate->model);
	map_clear(&estimate->samples, free);
	map_clear(&estimate->sampled_pairs, NULL);
	map_clear(&estimate->bounds, free);
	free(estimate->qp_mutings.items);
	free(estimate->muted_processes.items);
	free(estimate->clocks);
	free(estimate->placings);
	free(estimate->corrections);
	/* The next pass's decoder would inherit it all. */
	malloc_trim(0);
}

/* Fills in a new estimate, which is to be cleared either way. */
static int run_pass(struct estimate *estimate, struct reader *reader, bool may_mute,
		    struct error *error)
{
	const struct reader_visitor visitor = { on_event, on_gap, on_progress, estimate };
	uint32_t hosts = reader_host_count(reader);
	struct model_observer observer;

	*estimate = (struct estimate){
		.reader = reader,
		.replay = { reader,
			    .observer = { .retired = clocks_time_message, .data = estimate } },
		.hosts = hosts,
		.placings = calloc(hosts, sizeof(*estimate->placings)),
		.corrections = calloc(hosts, sizeof(*estimate->corrections)),
		.clocks = calloc(hosts, sizeof(*estimate->clocks)),
		.may_mute = may_mute,
	};
	observer = replay_observer(&estimate->replay);
	estimate->model = model_create(&observer);
	if (!estimate->model || !estimate->placings || !estimate->corrections ||
	    !estimate->clocks || !model_describe_hosts(estimate->model, reader))
		return error_set(error, "out of memory");
	if (reader_run(reader, READER_ALL, &visitor, error) < 0)
		return -1;
	return model_finish(estimate->model, error) ?:
		       replay_join(&estimate->replay, estimate->model, error);
}

/* Whether some host's muted connections went on for long after those that were followed. */
static bool followed_too_few(const struct estimate *estimate)
{
	for (const struct host_clock *clock = estimate->clocks;
	     clock < estimate->clocks + estimate->hosts; clock++)
		if (clock->muted - clock->heard > MOST_UNREAD_NS)
			return true;
	return false;
}

static int estimate_offsets(struct estimate *estimate, struct reader *reader, struct error *error)
{
	if (run_pass(estimate, reader, true, error))
		return -1;
	if (followed_too_few(estimate)) {
		clear(estimate);
		if (run_pass(estimate, reader, false, error))
			return -1;
	}
	solve(estimate);
	if (estimate->contradiction)
		follow_drift(estimate);
	for (uint32_t i = 0; i < estimate->hosts; i++) {
		struct clock_correction *correction = &estimate->corrections[i];
		int64_t unheard = MAX(estimate->unread,
				      estimate->clocks[i].muted - estimate->clocks[i].heard);

		correction->drift = estimate->clocks[i].drift;
		if (correction->error > 0)
			correction->error += (int64_t)(USUAL_DRIFT * (double)unheard);
		/* The samples of digests may be far from the moment that a rule asks about. */
		if (correction->drift && correction->error > 0 &&
		    estimate->replay.index.entries.count)
			correction->error += GOOD_ENOUGH;
	}
	return estimate->failed ? error_set(error, "out of memory") : 0;
}

bool model_describe_hosts(struct model *model, const struct reader *reader)
{
	for (uint32_t i = 0; i < reader_host_count(reader); i++) {
		struct model_host *host = model_host(model, i, reader_host_name(reader, i));

		if (!host)
			return false;
		for (int type = 0; type < EV_TYPES; type++)
			host->records[type] = reader_host_records(reader, i, type);
	}
	return true;
}

int clocks_correct(struct reader *reader, struct clock_correction *corrections, struct error *error)
{
	struct estimate estimate = { .reader = reader, .hosts = reader_host_count(reader) };
	int status;

	if (estimate.hosts < 2) {
		if (corrections && estimate.hosts)
			corrections[0] = (struct clock_correction){};
		return 0;
	}
	for (uint32_t i = 0; i < estimate.hosts; i++) {
		reader_correct_clock(reader, i, 0);
		reader_correct_drift(reader, i, 0, 0);
	}
	status = estimate_offsets(&estimate, reader, error);
	for (uint32_t i = 0; !status && i < estimate.hosts; i++) {
		reader_correct_clock(reader, i, estimate.corrections[i].offset);
		reader_correct_drift(reader, i, estimate.clocks[i].drift, estimate.clocks[i].start);
		if (corrections)
			corrections[i] = estimate.corrections[i];
	}
	clear(&estimate);
	return status;
}
