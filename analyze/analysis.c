// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/analysis.h"

#include "analyze/clocks.h"
#include "analyze/digest/replay.h"
#include "analyze/rules/rule.h"

#define ANALYSING "Analysing"

struct analysis_pass {
	struct model *model;
	const struct analysis_options *options;
};

static int on_event(void *data, const struct event *event)
{
	return model_add_event(((struct analysis_pass *)data)->model, event);
}

static int on_gap(void *data, const struct event_gap *gap)
{
	return model_add_gap(((struct analysis_pass *)data)->model, gap);
}

static void on_progress(void *data, double fraction)
{
	const struct analysis_options *options = ((struct analysis_pass *)data)->options;

	if (options->progress)
		options->progress(options->progress_data, fraction);
}

static int correct_clocks(struct model *model, struct reader *reader, struct error *error)
{
	uint32_t hosts = reader_host_count(reader);
	struct clock_correction *corrections = calloc(hosts + 1, sizeof(*corrections));
	int status = corrections ? clocks_correct(reader, corrections, error) :
				   error_set(error, "out of memory");

	for (uint32_t i = 0; corrections && !status && i < hosts; i++) {
		struct model_host *host = model_host(model, i, reader_host_name(reader, i));

		host->clock_offset = corrections[i].offset;
		host->clock_drift = corrections[i].drift;
		host->clock_error = corrections[i].error;
	}
	free(corrections);
	return status;
}

/* In a large job, these steps take as long as reading its digests. */
static int conclude(struct analysis *analysis, struct replay *replay, struct error *error)
{
	const struct reader_options *options = reader_options(replay->reader);
	struct model *model = analysis->model;
	struct stats *stats = replay->stats;

	reader_options_progress(options, ANALYSING, 0);
	if (replay_restore(replay, model, &analysis->digests, error))
		return -1;
	reader_options_progress(options, ANALYSING, 0.1);
	if (model_finish(model, error))
		return -1;
	reader_options_progress(options, ANALYSING, 0.2);
	if (replay_join(replay, model, error))
		return -1;
	reader_options_progress(options, ANALYSING, 0.4);
	replay_estimate(replay);
	replay_clear(replay);
	reader_options_progress(options, ANALYSING, 0.6);
	if (replay_add_qp_figures(replay, model, error) ||
	    (stats && stats_finish(stats, model, error)))
		return -1;
	reader_options_progress(options, ANALYSING, 0.7);
	if (diagnose(model, stats, &analysis->findings, error))
		return -1;
	reader_options_progress(options, ANALYSING, 0.9);
	return stats ? bottlenecks_find(&analysis->bottlenecks, stats, error) : 0;
}

static int analyse(struct analysis *analysis, struct replay *replay,
		   const struct analysis_options *options, struct error *error)
{
	struct reader *reader = replay->reader;
	struct analysis_pass pass = { analysis->model, options };
	const struct reader_visitor visitor = { on_event, on_gap, on_progress, &pass };
	int status;

	if (!pass.model || !model_describe_hosts(pass.model, reader))
		return error_set(error, "out of memory");
	rules_attach(pass.model);
	if (options->attach)
		options->attach(pass.model);
	if (correct_clocks(pass.model, reader, error))
		return -1;
	status = reader_run(reader, READER_ALL, &visitor, error);
	if (status)
		return status < 0 ? -1 : error_set(error, "out of memory");
	for (uint32_t i = 0; i < reader_host_count(reader); i++) {
		struct model_host *host = model_host(pass.model, i, reader_host_name(reader, i));

		/* A program that hangs makes no event to show for how long. */
		if (reader_host_end(reader, i) > host->last_time)
			host->last_time = reader_host_end(reader, i);
	}
	return conclude(analysis, replay, error);
}

int analysis_run(struct analysis *analysis, struct reader *reader,
		 const struct analysis_options *options, struct error *error)
{
	struct replay replay = { reader, options->stats };
	struct model_observer observer;
	int status;

	if (options->stats)
		replay.observer = stats_observer(options->stats);
	else if (options->observer)
		replay.observer = *options->observer;
	observer = replay_observer(&replay);
	*analysis = (struct analysis){ .model = model_create(&observer) };
	status = analyse(analysis, &replay, options, error);
	replay_clear(&replay);
	if (status)
		analysis_clear(analysis);
	return status;
}

void analysis_clear(struct analysis *analysis)
{
	findings_clear(&analysis->findings);
	bottlenecks_clear(&analysis->bottlenecks);
	origins_clear(&analysis->digests);
	model_destroy(analysis->model);
	analysis->model = NULL;
}
