// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The decoder's work on traces in files: chooses the streams, and merges them by time. */
#include <sys/resource.h>

#include "analyze/reader/cursor.h"

#define PATIENCE_NS (2 * NS_PER_S)
/* So that a damaged length cannot make libbabeltrace2 take all the machine's memory. */
#define MEMORY_LIMIT (2ULL << 30)
#define MEMORY_PER_TRACE (64ULL << 20)
/* For those that the decoder inherits, and for streams that are opened again after damage. */
#define SPARE_FILES 64

struct merge {
	struct cursors all;
	struct cursor *cursors;
	size_t count;
	heap_t heap;
};

static struct cursor *add_cursor(struct merge *merge, const struct catalog_trace *trace,
				 const struct catalog_stream *stream)
{
	const struct sources *sources = merge->all.decoder->job->sources;
	struct cursor *cursor = &merge->cursors[merge->count++];

	*cursor = (struct cursor){
		.all = &merge->all,
		.trace = trace,
		.stream = stream,
		.origin = { trace->host_index, trace->metadata.clock },
		.cycles = stream ? stream->begin : trace->begin,
		.continued = stream && stream->partial_of,
	};
	cursor->origin.clock.offset += (uint64_t)sources->hosts.items[trace->host_index].correction;
	cursor->time = cursor_time(cursor, cursor->cycles);
	if (cursor_time(cursor, trace->end) > merge->all.end)
		merge->all.end = cursor_time(cursor, trace->end);
	return cursor;
}

/* The classes whose streams must be read to give those that are wanted. */
static unsigned int classes_to_read(const struct catalog_trace *trace, unsigned int classes)
{
	if (classes & READER_CLASS(DATA) ||
	    (classes & READER_CLASS(FAULT) && !trace->metadata.records[EV_COMPLETION_ERROR]))
		return classes | READER_CLASS(DATA) | READER_CLASS(PACKED) | READER_CLASS(FAULT) |
		       READER_CONTROL;
	return classes & ~READER_CLASS(PACKED);
}

static enum gap_cause why_late(const struct catalog_stream *stream)
{
	array_for_each(&stream->files, file)
		if (file->packets.count && file->packets.items->begin == stream->begin &&
		    file->packets.items->offset)
			return GAP_DAMAGED;
	return GAP_OVERWRITTEN;
}

static int open_trace(struct merge *merge, const struct catalog_trace *trace)
{
	struct decoder *decoder = merge->all.decoder;
	unsigned int classes = classes_to_read(trace, decoder->job->classes);
	size_t first = merge->count;

	array_for_each(&trace->streams, stream) {
		struct cursor *cursor;

		if (!stream->packets || !(stream->classes & classes))
			continue;
		cursor = add_cursor(merge, trace, stream);
		if (stream->late)
			cursor_set_gap(cursor, CURSOR_GAP, why_late(stream), trace->begin,
				       cursor->time);
		if (stream->classes & READER_CLASS(PACKED))
			decoder->window.patience = PATIENCE_NS;
		merge->all.bytes += stream->bytes;
	}
	return merge->count > first ?
		       cursors_connect(merge->cursors + first, merge->count - first) :
		       0;
}

static int open_traces(struct merge *merge)
{
	const struct catalog *catalog = merge->all.decoder->job->catalog;

	array_for_each(&catalog->traces, trace)
		if (!trace->unreadable && open_trace(merge, trace))
			return -1;
	if (merge->count && decoder_start(merge->all.decoder))
		return -1;
	array_for_each(&catalog->traces, trace) {
		if ((trace->lost_stream || trace->unreadable) && trace->end) {
			struct cursor *cursor = add_cursor(merge, trace, NULL);

			cursor_set_gap(cursor, CURSOR_LAST_GAP, GAP_DAMAGED, trace->begin,
				       cursor_time(cursor, trace->end));
		}
	}
	return 0;
}

static void limit_memory(const struct catalog *catalog)
{
#ifndef SANITIZED /* a sanitizer maps terabytes */
	uint64_t bytes = MEMORY_LIMIT + catalog->traces.count * MEMORY_PER_TRACE;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_DATA, &limit) && bytes < limit.rlim_cur)
		setrlimit(RLIMIT_DATA, &(struct rlimit){ bytes, limit.rlim_max });
#endif
}

/* libbabeltrace2 keeps each stream's file open, and one that it cannot open would seem damaged. */
static int check_file_limit(struct decoder *decoder, size_t streams)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || streams + SPARE_FILES <= limit.rlim_cur)
		return 0;
	return error_set(&decoder->error,
			 "reading these traces takes up to %zu open files, and the limit is %llu; "
			 "raise `ulimit -Hn`, or name fewer traces",
			 streams + SPARE_FILES, (unsigned long long)limit.rlim_cur);
}

static int merge_streams(struct merge *merge)
{
	if (open_traces(merge))
		return -1;
	for (size_t i = 0; i < merge->count; i++)
		if (heap_push(&merge->heap,
			      (struct heap_entry){ merge->cursors[i].time, i, &merge->cursors[i] }))
			return decoder_out_of_memory(merge->all.decoder);
	while (merge->heap.count) {
		struct cursor *cursor = merge->heap.items[0].run;

		if (cursor_step(cursor))
			return -1;
		if (cursor->state == CURSOR_DONE)
			heap_pop(&merge->heap);
		else
			heap_update(&merge->heap, cursor->time);
	}
	return 0;
}

int decode_files(struct decoder *decoder)
{
	const struct catalog *catalog = decoder->job->catalog;
	struct merge merge = { { decoder } };
	size_t most = 1;
	int result;

	limit_memory(catalog);
	array_for_each(&catalog->traces, trace)
		most += trace->streams.count + 1;
	if (check_file_limit(decoder, most))
		return -1;
	merge.cursors = calloc(most, sizeof(*merge.cursors));
	result = merge.cursors ? merge_streams(&merge) : decoder_out_of_memory(decoder);
	free(merge.cursors);
	free(merge.heap.items);
	return result;
}
