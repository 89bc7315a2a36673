// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The parent's side of the reader. It starts a decoder for each pass, and gives the frames that
 * come back to the visitor.
 *
 * libbabeltrace2 may abort or crash on a damaged trace. Before each call of it, the decoder notes
 * in shared memory what the call is about. If the decoder then dies, the reader marks that call in
 * the catalog and starts another decoder. That one treats the marked call as damage, and drops as
 * many events and gaps as the visitor has had, so the visitor sees one unbroken pass.
 *
 * That decoder merges the traces itself if they are few. Otherwise they go into the spool before
 * the first pass (spool.h), and it merges event files, as it does for digests.
 */
#include "analyze/reader/reader_private.h"

#include <sys/param.h>

#include "analyze/reader/parts.h"
#include "analyze/reader/totals.h"
#include "util/clock.h"

#define PROGRESS_NS (100 * NS_PER_MS)

enum pass_status {
	CONTINUE,
	STOPPED, /* by the visitor */
	ENDED,
	FAILED, /* in the decoder, so a new one may get past it */
	GIVEN_UP, /* a new decoder would not mend it */
};

struct reader_pass {
	struct reader *reader;
	const struct reader_visitor *visitor;
	struct error *error;
	int stop; /* what the visitor returned */
};

static bool merges_event_files(const struct reader *reader)
{
	return reader->spools || reader->digests.inputs.count;
}

static int start_decoder(struct reader *reader, unsigned int classes, struct error *error)
{
	static const struct catalog no_traces;
	struct decoder_job job = {
		.catalog = &reader->catalog,
		.url = reader->path_count ? NULL : reader->name,
		.sources = &reader->sources,
		.classes = classes,
		.skip = reader->totals.events + reader->gaps,
	};

	if (merges_event_files(reader)) {
		job.catalog = &no_traces;
		job.context = &reader->context;
		job.spooled = &reader->spool.inputs;
		job.digests = &reader->digests.inputs;
	}
	return child_start(&reader->decoder, &job, decoder_main, error);
}

static int fill_spool(struct reader *reader, unsigned int classes, struct error *error)
{
	const struct spool_request request = { &reader->catalog, &reader->context, &reader->notices,
					       &reader->options, classes };

	if (!reader->spools || reader->spool.classes == classes)
		return 0;
	spool_clear(&reader->spool);
	return spool_fill(&reader->spool, &request, error);
}

static COLD int visit_early_gaps(struct reader *reader, const struct reader_visitor *visitor)
{
	int stop = 0;

	for (size_t i = 0; visitor->gap && !stop && i < reader->early_gaps.count; i++)
		stop = visitor->gap(visitor->data, &reader->early_gaps.items[i]);
	reader->early_gaps.count = 0;
	return stop;
}

static ALWAYS_INLINE int visit_event(struct reader *reader, const struct reader_visitor *visitor,
				     struct frame *frame)
{
	struct reader_totals *totals = &reader->totals;
	struct event *event = &frame->event;

	event->source = reader->sources.list.items[frame->index];
	if (unlikely(!totals->events++)) {
		int stop;

		totals->first_time = event->time;
		stop = visit_early_gaps(reader, visitor);
		if (stop)
			return stop;
	}
	totals->last_time = event->time;
	totals->by_type[event->type]++;
	return visitor->event ? visitor->event(visitor->data, event) : 0;
}

static enum pass_status give_up(struct reader_pass *pass, const char *reason)
{
	error_set(pass->error, "%s", reason);
	return GIVEN_UP;
}

static enum pass_status take_gap(struct reader_pass *pass, struct event_gap *gap)
{
	const struct reader_visitor *visitor = pass->visitor;
	struct reader *reader = pass->reader;

	gap->host = reader_host_name(reader, gap->host_index);
	reader->gaps++;
	totals_count_gap(&reader->totals, gap);
	if (!reader->totals.events) {
		struct event_gap *kept = array_add(&reader->early_gaps);

		if (!kept)
			return give_up(pass, "out of memory");
		*kept = *gap;
	} else if (visitor->gap) {
		pass->stop = visitor->gap(visitor->data, gap);
	}
	return pass->stop ? STOPPED : CONTINUE;
}

static void visit_progress(struct reader *reader, const struct reader_visitor *visitor,
			   const struct frame *frame)
{
	uint64_t now = clock_now_ns();

	reader->attached = true;
	reader->time = frame->progress.time;
	reader->totals.covered = frame->progress.covered;
	if (!visitor->progress || !reader->path_count ||
	    (frame->progress.fraction < 1 && now - reader->progress_reported < PROGRESS_NS))
		return;
	reader->progress_reported = now;
	visitor->progress(visitor->data, frame->progress.fraction);
}

/* Sources and hosts get the decoder's indices, as both sides add them in one order. */
static bool add_host_or_source(struct sources *sources, const struct frame *frame)
{
	const char *provider;

	if (frame->kind == FRAME_HOST)
		return sources_host(sources, frame->text) >= 0;
	provider = sources_name(sources, frame->source.provider);
	return provider &&
	       sources_get(sources, &(struct event_source){ .provider = provider,
							    .device = frame->source.device,
							    .pid = frame->source.pid,
							    .pid_ns = frame->source.pid_ns,
							    .host_index = frame->index });
}

static enum pass_status take_other_frame(struct reader_pass *pass, struct frame *frame)
{
	struct reader *reader = pass->reader;

	switch (frame->kind) {
	case FRAME_GAP:
		return take_gap(pass, &frame->gap);
	case FRAME_HOST:
	case FRAME_SOURCE:
		return add_host_or_source(&reader->sources, frame) ? CONTINUE :
								     give_up(pass, "out of memory");
	case FRAME_RECORDS:
		for (int type = 0; type < EV_TYPES; type++)
			reader->sources.hosts.items[frame->index].records[type] |=
				frame->records[type];
		return CONTINUE;
	case FRAME_NOTICE:
		notices_add(&reader->notices, frame->index, "%s", frame->text);
		return CONTINUE;
	case FRAME_PROGRESS:
		visit_progress(reader, pass->visitor, frame);
		return CONTINUE;
	case FRAME_END:
		pass->stop = visit_early_gaps(reader, pass->visitor);
		return pass->stop ? STOPPED : ENDED;
	default:
		error_set(pass->error, "%s", frame->text);
		return FAILED;
	}
}

/* Takes the next block, if there is one. */
static enum pass_status take_block(struct reader_pass *pass, bool wait)
{
	struct reader *reader = pass->reader;
	struct frame_queue *queue = &reader->decoder.queue;
	enum pass_status status = CONTINUE;

	if (frame_queue_receive(queue, wait) < 0)
		return child_explain_death(&reader->decoder, pass->error) ? FAILED : GIVEN_UP;
	for (char *at = queue->at, *end = queue->end; at != end && !status;) {
		struct frame *frame = (struct frame *)at;

		frame_queue_prefetch(at);
		at += frame->size;
		if (unlikely(frame->kind != FRAME_EVENT))
			status = take_other_frame(pass, frame);
		else if (unlikely(pass->stop = visit_event(reader, pass->visitor, frame)))
			status = STOPPED;
	}
	return status;
}

static void note_if_empty(struct reader *reader)
{
	if (reader->totals.events || reader->notices.incomplete)
		return;
	notices_add(&reader->notices, READER_NO_VERBS_EVENTS,
		    "%s%s no verbs events; `ibvtrace doctor` tells why a program is not traced",
		    reader->name, reader->path_count > 1 ? " and the other traces have" : " has");
}

int reader_run(struct reader *reader, unsigned int classes, const struct reader_visitor *visitor,
	       struct error *error)
{
	struct reader_pass pass = { reader, visitor, error };
	enum pass_status status;
	bool again;

	reader->totals = (struct reader_totals){};
	reader->gaps = reader->early_gaps.count = 0;
	if (fill_spool(reader, classes, error))
		return -1;
	do {
		if (start_decoder(reader, classes, error))
			return -1;
		while ((status = take_block(&pass, true)) == CONTINUE)
			;
		again = status == FAILED &&
			child_skip_failed_call(&reader->decoder, &reader->catalog, &reader->notices,
					       error);
		child_stop(&reader->decoder);
	} while (again);
	if (status == ENDED && classes == READER_ALL) {
		/* With no event, there is no process or time that these counts could be about. */
		if (reader->totals.events)
			totals_add(&reader->totals, &reader->digests.omitted);
		note_if_empty(reader);
	}
	return status == FAILED || status == GIVEN_UP ? -1 : pass.stop;
}

static struct reader *create(const char *name, size_t path_count, struct error *error)
{
	struct reader *reader = calloc(1, sizeof(*reader));

	if (reader && (reader->name = strdup(name))) {
		reader->path_count = path_count;
		reader->context.sources = &reader->sources;
		return reader;
	}
	free(reader);
	error_set(error, "out of memory");
	return NULL;
}

struct reader *reader_open_with(const char *const *paths, size_t count,
				const struct reader_options *options, struct error *error)
{
	struct reader *reader = create(count ? paths[0] : "", count, error);

	if (!reader)
		return NULL;
	reader->options = *options;
	if (catalog_build(&reader->catalog, paths, count, options, &reader->sources,
			  &reader->notices, error) ||
	    digests_open(reader, error)) {
		reader_close(reader);
		return NULL;
	}
	reader->spools = reader->digests.inputs.count ? reader->catalog.traces.count :
							parts_are_worthwhile(&reader->catalog);
	return reader;
}

struct reader *reader_open(const char *const *paths, size_t count, struct error *error)
{
	return reader_open_with(paths, count, &(struct reader_options){}, error);
}

const struct reader_options *reader_options(const struct reader *reader)
{
	return &reader->options;
}

struct reader *reader_open_live(const char *url, struct error *error)
{
	struct reader *reader = create(url, 0, error);

	if (reader && start_decoder(reader, READER_ALL, error)) {
		reader_close(reader);
		return NULL;
	}
	return reader;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	child_stop(&reader->decoder);
	spool_clear(&reader->spool);
	digests_free(&reader->digests);
	input_context_free(&reader->context);
	catalog_free(&reader->catalog);
	sources_free(&reader->sources);
	notices_free(&reader->notices);
	free(reader->early_gaps.items);
	free(reader->name);
	free(reader);
}

int reader_fd(const struct reader *reader)
{
	return reader->decoder.queue.fd;
}

int reader_poll(struct reader *reader, const struct reader_visitor *visitor, struct error *error)
{
	struct reader_pass pass = { reader, visitor, error };

	switch (take_block(&pass, false)) {
	case CONTINUE:
		return 0;
	case ENDED:
		return 1;
	case STOPPED:
		return error_set(error, "an event could not be taken in");
	default:
		return error_wrap(error, "cannot follow %s", reader->name);
	}
}

bool reader_attached(const struct reader *reader)
{
	return reader->attached;
}

int64_t reader_time(const struct reader *reader)
{
	return MAX(reader->time, reader->totals.last_time);
}

uint32_t reader_host_count(const struct reader *reader)
{
	return reader->sources.hosts.count;
}

const char *reader_host_name(const struct reader *reader, uint32_t index)
{
	return reader->sources.hosts.items[index].name;
}

int64_t reader_host_end(const struct reader *reader, uint32_t host_index)
{
	return sources_host_end(&reader->sources.hosts.items[host_index]);
}

void reader_correct_clock(struct reader *reader, uint32_t host_index, int64_t ns)
{
	reader->sources.hosts.items[host_index].correction = ns;
}

void reader_correct_drift(struct reader *reader, uint32_t host_index, double drift, int64_t from)
{
	reader->sources.hosts.items[host_index].drift = drift;
	reader->sources.hosts.items[host_index].drift_from = from;
}

bool reader_host_records(const struct reader *reader, uint32_t host_index, enum ev_type type)
{
	const bool *records = reader->sources.hosts.items[host_index].records;

	if (type == EV_COMPLETION_ERROR && !records[type])
		type = EV_COMPLETION;
	return records[type] || (records[EV_BATCH] && ev_infos[type].class == EV_CLASS_DATA);
}

const struct reader_totals *reader_totals(const struct reader *reader)
{
	return &reader->totals;
}

const struct reader_notice *reader_notices(const struct reader *reader, size_t *count)
{
	*count = reader->notices.list.count;
	return reader->notices.list.items;
}

bool reader_incomplete(const struct reader *reader)
{
	return reader->notices.incomplete;
}

bool reader_is_complete(const struct reader *reader)
{
	/* An export of a damaged trace is sound, and has only the gaps to show for it. */
	unsigned int uncounted = 1U << GAP_DAMAGED | 1U << GAP_MISSING | 1U << GAP_UNCONFIRMED;

	return !reader_incomplete(reader) && !(reader->totals.causes & uncounted);
}
