// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The decoder of one part. It takes events and gaps out of its queue before the queue sends them.
 */
#include <errno.h>

#include "analyze/reader/event_writer.h"
#include "analyze/reader/spool.h"

struct spool_output {
	const struct decoder_job *job;
	struct event_writer *writer;
	int failure; /* an errno value */
};

static int add_gap(const struct spool_output *output, struct event_gap *gap)
{
	/* A part with no packet has no time of its own. */
	if (!gap->end)
		gap->begin = gap->end =
			output->job->sources->hosts.items[gap->host_index].machine.end;
	return event_writer_add_gap(output->writer, gap);
}

static void close_file(struct spool_output *output)
{
	const struct catalog_trace *traces = output->job->catalog->traces.items;

	/* A part is of one host. */
	event_writer_add_host(output->writer, output->job->sources, traces->host_index);
	if (event_writer_close(output->writer))
		output->failure = errno;
}

/* Returns whether the frame is still to be sent. */
static bool take_frame(struct spool_output *output, struct frame *frame)
{
	int failed = 0;

	if (likely(frame->kind == FRAME_EVENT)) {
		frame->event.source = output->job->sources->list.items[frame->index];
		failed = event_writer_add_event(output->writer, &frame->event);
	} else if (frame->kind == FRAME_GAP) {
		failed = add_gap(output, &frame->gap);
	} else if (frame->kind != FRAME_SOURCE) {
		if (frame->kind == FRAME_END)
			close_file(output);
		return true;
	}
	if (unlikely(failed) && !output->failure)
		close_file(output);
	return false;
}

static void sift(struct frame_queue *queue, char *first, void *data)
{
	struct spool_output *output = data;
	const char *end = queue->at;
	struct error error;

	queue->at = first;
	for (char *at = first; at != end;) {
		struct frame *frame = (struct frame *)at;
		size_t size = frame->size;

		at += size;
		if (take_frame(output, frame))
			queue->at = (char *)memmove(queue->at, frame, size) + size;
	}
	if (!output->failure)
		return;
	errno = output->failure;
	error_errno(&error, SPOOL_UNWRITABLE);
	queue->at = first;
	frame_queue_send_text(queue, FRAME_FAILED, 0, error.text);
	queue->broken = true;
}

int spool_decoder_main(void *argument, int socket)
{
	struct spool_job *job = argument;
	struct sources *sources = job->decoder.sources;
	struct source_host *host =
		&sources->hosts.items[job->decoder.catalog->traces.items->host_index];
	FILE *out = fdopen(job->fd, "w");
	struct spool_output output = { &job->decoder, out ? event_writer_create(out) : NULL };

	if (!output.writer)
		return EXIT_FAILURE;
	signal(SIGXFSZ, SIG_IGN);
	event_writer_set_block_size(output.writer, job->block_size);
	host->correction = 0;
	host->drift = 0;
	job->decoder.queue->sift = sift;
	job->decoder.queue->sift_data = &output;
	return decoder_main(&job->decoder, socket);
}
