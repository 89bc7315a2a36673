// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/digest/digest.h"

#include "analyze/digest/figures.h"
#include "analyze/digest/flows.h"
#include "analyze/digest/notes.h"
#include "analyze/digest/thinning.h"
#include "analyze/stats/stats.h"

/* A process keeps one sample for so many events of the detail, but no fewer than the default. */
#define SAMPLE_PART 4

/* The statistics of one thinned process. */
struct process_figures {
	struct stats *stats;
	struct model_observer observer;
};

struct digestion {
	struct reader *reader;
	const struct digest_options *options;
	double passes_done;
	struct plan plan;
	struct thinning thinning;
	struct flows flows;
	struct process_figures *figures; /* by the process's index */
};

/* NULL for a process that is kept whole, which the report will follow by itself. */
static const struct model_observer *observer_of(struct digestion *d,
						const struct model_process *process)
{
	static const struct filter everything;
	const struct process_plan *plan = plan_of(&d->plan, (const struct process *)process);
	struct process_figures *own = plan && plan->thinned ? &d->figures[process->index] : NULL;

	if (own && !own->stats) {
		own->stats = stats_create(&everything, reader_totals(d->reader), false);
		own->observer = stats_observer(own->stats);
		d->thinning.failed |= !own->stats;
	}
	return own && own->stats ? &own->observer : NULL;
}

static void on_posted(void *data, const struct model_process *process, const struct model_qp *qp,
		      const struct model_request *request)
{
	struct digestion *d = data;
	const struct model_observer *figures = observer_of(d, process);

	if (!figures)
		return;
	figures->posted(figures->data, process, qp, request);
	flows_add_post(&d->flows, process, qp, request);
}

static void on_retired(void *data, const struct model_retired *retired)
{
	struct digestion *d = data;
	const struct model_observer *figures = observer_of(d, retired->device->process);

	if (!figures)
		return;
	figures->retired(figures->data, retired);
	flows_add_retired(&d->flows, retired);
	thinning_add_retired(&d->thinning, retired);
}

static void on_model_event(void *data, const struct event *event,
			   const struct model_process *process, const struct model_qp *qp)
{
	struct digestion *d = data;
	const struct process *subject = process ? (const struct process *)process :
						  subjects_of(d->thinning.model, event).process;
	const struct model_observer *figures = subject ? observer_of(d, &subject->pub) : NULL;

	if (figures)
		figures->event(figures->data, event, process, qp);
}

static int on_event(void *data, const struct event *event)
{
	struct digestion *d = data;

	return d->passes_done ? !thinning_add_event(&d->thinning, event) :
				plan_add_event(&d->plan, event);
}

static int on_gap(void *data, const struct event_gap *gap)
{
	struct digestion *d = data;

	return d->passes_done ? !thinning_add_gap(&d->thinning, gap) : plan_add_gap(&d->plan, gap);
}

static void on_progress(void *data, double fraction)
{
	const struct digestion *d = data;

	if (d->options->progress)
		d->options->progress(NULL, (d->passes_done + fraction) / 2);
}

static void put_origin(const struct digestion *d, struct bytes *out)
{
	bool thinned = false;

	array_for_each(&d->thinning.model->processes, process)
		thinned |= (*process)->thinned;
	bytes_put_number(out, thinned);
	bytes_put_text(out, d->options->host);
	bytes_put_number(out, d->options->trace_count);
	for (size_t i = 0; i < d->options->trace_count; i++)
		bytes_put_text(out, d->options->traces[i]);
}

static void put_identity(const struct process *process, struct bytes *out)
{
	bytes_put_number(out, process->pub.host->index);
	bytes_put_number(out, process->pub.pid_ns);
	bytes_put_number(out, process->pub.pid);
	bytes_put_number(out, process->start_ticks);
	bytes_put_signed(out, process->pub.first_time);
	bytes_put_signed(out, process->last_time);
	bytes_put_number(out, process->qps.count);
}

static void put_blocks(struct digestion *d, struct process *process, struct incident **incidents,
		       struct bytes *out)
{
	struct codec codec = codec_for_saving(d->thinning.model, process, out);

	codec.stats = d->figures[process->pub.index].stats;
	codec.incidents = incidents;
	process->forgot_regions = plan_of(&d->plan, process)->forgets_regions;
	notes_carry(&codec);
	figures_carry(&codec);
	out->failed |= codec.stats->out_of_memory;
	free(codec.saved.data);
}

static bool put_sections(struct digestion *d)
{
	const struct model *model = d->thinning.model;
	struct incident **incidents = incidents_by_process(model);
	struct bytes summary = {}, flows = {}, part = {};
	bool done;

	bytes_put_number(&summary, DIGEST_VERSION);
	bytes_put_number(&flows, DIGEST_VERSION);
	put_origin(d, &part);
	put_sized(&summary, &part);
	part.size = 0;
	callers_save(model, &part);
	put_sized(&summary, &part);
	array_for_each(&model->processes, slot) {
		struct process *process = *slot;
		bool thinned = process->thinned && incidents && observer_of(d, &process->pub);

		put_identity(process, &summary);
		part.size = 0;
		if (thinned)
			put_blocks(d, process, incidents, &part);
		put_sized(&summary, &part);
		if (!thinned)
			continue;
		put_identity(process, &flows);
		part.size = 0;
		flows_save(&d->flows, process, &part);
		put_sized(&flows, &part);
	}
	done = incidents && !summary.failed && !flows.failed && !d->flows.out_of_memory &&
	       !d->thinning.failed && !model->failed &&
	       !event_writer_add_section(d->thinning.writer, DIGEST_SUMMARY, &summary) &&
	       !event_writer_add_section(d->thinning.writer, DIGEST_FLOWS, &flows);
	free(incidents);
	free(summary.data);
	free(flows.data);
	free(part.data);
	return done;
}

/* Returns 0, or -1 with `error` set, or 1 if something else has failed. */
static int make_passes(struct digestion *d, struct error *error)
{
	const struct reader_visitor visitor = { on_event, on_gap, on_progress, d };
	const struct model_observer observer = { on_posted, on_retired, on_model_event, .data = d };
	int status = plan_begin(&d->plan, d->reader) ?
			     reader_run(d->reader, READER_ALL, &visitor, error) :
			     1;

	if (status || !plan_finish(&d->plan))
		return status ?: 1;
	d->passes_done++;
	d->figures = calloc(d->plan.processes.count + 1, sizeof(*d->figures));
	d->thinning.model = lone_model_create(&observer, d->reader);
	if (!d->figures || !d->thinning.model)
		return 1;
	status = reader_run(d->reader, READER_ALL, &visitor, error);
	if (!status && d->thinning.serial != d->plan.serial)
		return error_set(
			error, "the trace changed while it was read; is it still being recorded?");
	return status ?: !thinning_finish(&d->thinning) || !put_sections(d);
}

int digest_write(struct reader *reader, const struct digest_options *options, FILE *out,
		 struct error *error)
{
	struct digestion d = { reader, options, .plan.detail = options->detail,
			       .flows.most_samples =
				       MAX(options->detail / SAMPLE_PART, DEFAULT_SAMPLES) };
	int status = 1;

	d.thinning = (struct thinning){ &d.plan, .writer = event_writer_create(out) };
	if (d.thinning.writer)
		status = make_passes(&d, error);
	/* The writer knows best what has failed, if it is the one. */
	if (status >= 0 && d.thinning.writer &&
	    event_writer_finish(d.thinning.writer, reader, error))
		status = -1;
	for (size_t i = 0; d.figures && i < d.plan.processes.count; i++)
		stats_destroy(d.figures[i].stats);
	free(d.figures);
	flows_clear(&d.flows);
	event_writer_free(d.thinning.writer);
	model_destroy(d.thinning.model);
	thinning_clear(&d.thinning);
	plan_clear(&d.plan);
	return status > 0 ? error_set(error, "out of memory") : status;
}
