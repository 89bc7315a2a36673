// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A decoder for the spool. It takes events and gaps out of its queue before they are sent.
 */
#include <errno.h>
#include <malloc.h>

#include "analyze/reader/event_writer.h"
#include "analyze/reader/spool.h"
#include "util/clock.h"

#define PROGRESS_NS (50 * NS_PER_MS)
#define KEPT_HEAP_BYTES (32 << 20)

struct spool_output {
	const struct decoder_job *job;
	FILE *out;
	struct event_writer *writer;
	uint64_t progress_sent;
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

static bool is_progress_due(struct spool_output *output, const struct frame *frame)
{
	uint64_t now = clock_now_ns();

	if (frame->progress.fraction < 1 && now - output->progress_sent < PROGRESS_NS)
		return false;
	output->progress_sent = now;
	return true;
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
	} else if (frame->kind == FRAME_PROGRESS) {
		return is_progress_due(output, frame);
	} else if (frame->kind == FRAME_END) {
		close_file(output);
		frame->file_end = ftello(output->out);
		return true;
	} else {
		return frame->kind != FRAME_SOURCE;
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

static int decode_part(struct spool_job *job, FILE *out)
{
	struct decoder_job *decoder = &job->decoder;
	struct source_host *host =
		&decoder->sources->hosts.items[decoder->catalog->traces.items->host_index];
	struct spool_output output = { decoder, out, event_writer_create(out), clock_now_ns() };
	int result;

	if (!output.writer)
		return -1;
	event_writer_set_block_size(output.writer, job->block_size);
	host->correction = 0;
	host->drift = 0;
	decoder->queue->sift = sift;
	decoder->queue->sift_data = &output;
	result = decoder_run(decoder);
	frame_queue_flush(decoder->queue);
	event_writer_free(output.writer);
	tempdir_empty(decoder->tempdir);
	return decoder->queue->broken ? -1 : result;
}

int spool_decoder_main(void *argument, int socket)
{
	struct spool_job *job = argument;
	FILE *out = fdopen(job->fd, "w");
	int result = out ? 0 : -1;

	decoder_begin(&job->decoder, socket);
	signal(SIGXFSZ, SIG_IGN);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP_BYTES);
	for (; !result && job->decoder.catalog < job->end; job->decoder.catalog++)
		if (job->decoder.catalog->traces.count)
			result = decode_part(job, out);
	tempdir_remove(job->decoder.tempdir);
	return result ? EXIT_FAILURE : 0;
}
