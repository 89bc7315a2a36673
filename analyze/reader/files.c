// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Decodes traces in files. Each wanted stream has a cursor, and a heap picks the cursor whose next
 * event is earliest. A trace is opened only when the merge reaches its beginning, and is closed at
 * its end, so that many short traces do not need memory and descriptors all at once.
 */
#include <sys/param.h>

#include "analyze/reader/cursor.h"
#include "analyze/reader/shortage.h"
#include "analyze/reader/streams.h"

#define MAX_DELAY_NS (2 * NS_PER_S)

/* One trace's cursors. It takes memory and descriptors only from its beginning to its end. */
struct merged_trace {
	/* Opens the trace at its beginning, and then tells of any streams that are lost. */
	struct cursor *opener;
	struct cursor *cursors;
	size_t count;
	size_t running; /* of those cursors */
	bt_graph *graph;
};

struct merge {
	struct cursors all;
	struct merged_trace *traces; /* in the catalog's order */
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
		.state = stream ? CURSOR_NEW : CURSOR_UNOPENED,
		.all = &merge->all,
		.trace = trace,
		.stream = stream,
		.origin = { trace->host_index, catalog_clock(trace, sources), trace },
		.cycles = stream ? stream->begin : trace->begin,
	};
	cursor->time = cursor_time(cursor, cursor->cycles);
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

static int schedule(struct merge *merge, struct cursor *cursor)
{
	if (heap_push(&merge->heap,
		      (struct heap_entry){ cursor->time, cursor - merge->cursors, cursor }))
		return decoder_out_of_memory(merge->all.decoder);
	return 0;
}

/* An unreadable trace counts here too, so that a decoder that replaces another keeps its order. */
static int add_trace(struct merge *merge, struct merged_trace *merged,
		     const struct catalog_trace *trace)
{
	struct decoder *decoder = merge->all.decoder;
	unsigned int classes = classes_to_read(trace, decoder->job->classes);

	if (!trace->end)
		return 0;
	merged->opener = add_cursor(merge, trace, NULL);
	merged->cursors = merged->opener + 1;
	array_for_each(&trace->streams, stream) {
		struct cursor *cursor;

		if (!stream->packets || !(stream->classes & classes) || streams_is_idle(stream))
			continue;
		cursor = add_cursor(merge, trace, stream);
		if (stream->late)
			cursor_set_gap(cursor, CURSOR_GAP, why_late(stream), trace->begin,
				       cursor->time);
		if (stream->classes & READER_CLASS(PACKED))
			decoder->window.max_delay = MAX_DELAY_NS;
		merge->all.bytes += stream->bytes;
		merged->count++;
	}
	return schedule(merge, merged->opener);
}

/* The opener is not in the heap. */
static int open_trace(struct merge *merge, struct merged_trace *merged)
{
	const struct catalog_trace *trace = merged->opener->trace;
	struct decoder *decoder = merge->all.decoder;

	if (merged->count && !trace->unreadable) {
		if (decoder_new_graph(decoder) || cursors_connect(merged->cursors, merged->count) ||
		    decoder_start(decoder))
			return -1;
		merged->graph = decoder->graph;
		for (; merged->running < merged->count; merged->running++)
			if (schedule(merge, &merged->cursors[merged->running]))
				return -1;
	}
	if (!trace->lost_stream && !trace->unreadable)
		return 0;
	cursor_set_gap(merged->opener, CURSOR_LAST_GAP, GAP_DAMAGED, trace->begin,
		       cursor_time(merged->opener, trace->end));
	return schedule(merge, merged->opener);
}

static void close_trace(struct merge *merge, struct merged_trace *merged)
{
	/* The library may crash over freeing what has failed, so that stays until exit. */
	for (size_t i = 0; i < merged->count; i++)
		if (!cursor_ended_well(&merged->cursors[i]))
			return;
	cursors_release(merged->cursors);
	BT_GRAPH_PUT_REF_AND_RESET(merged->graph);
}

/* The streams that are open once this trace's are. */
static size_t streams_open_with(const struct merge *merge, const struct merged_trace *merged)
{
	size_t count = 0;

	for (size_t i = 0; i < merge->all.decoder->job->catalog->traces.count; i++) {
		const struct cursor *other = merge->traces[i].opener;

		if (other && other->time <= merged->opener->time &&
		    cursor_time(other, other->trace->end) >= merged->opener->time)
			count += merge->traces[i].count;
	}
	return count;
}

/* libbabeltrace2 keeps each stream's file open. */
static int check_file_limit(struct merge *merge)
{
	struct decoder *decoder = merge->all.decoder;
	size_t room = shortage_most_files(), most = 0;

	if (merge->count <= room)
		return 0;
	for (size_t i = 0; i < decoder->job->catalog->traces.count; i++)
		if (merge->traces[i].opener)
			most = MAX(most, streams_open_with(merge, &merge->traces[i]));
	if (most <= room)
		return 0;
	return error_set(
		&decoder->error,
		"reading these traces takes up to %zu open files, and the limit leaves room for %zu; "
		"raise `ulimit -Hn`, or name fewer traces",
		most, room);
}

static int step(struct merge *merge, struct cursor *cursor)
{
	const struct catalog *catalog = merge->all.decoder->job->catalog;
	bool opening = cursor->state == CURSOR_UNOPENED;
	struct merged_trace *merged;

	if (likely(!opening)) {
		if (cursor_step(cursor))
			return -1;
		if (likely(cursor->state != CURSOR_DONE)) {
			heap_update(&merge->heap, cursor->time);
			return 0;
		}
	}
	heap_pop(&merge->heap);
	merged = &merge->traces[cursor->trace - catalog->traces.items];
	if (opening)
		return open_trace(merge, merged);
	if (cursor->stream && !--merged->running)
		close_trace(merge, merged);
	return 0;
}

static int merge_streams(struct merge *merge)
{
	const struct catalog *catalog = merge->all.decoder->job->catalog;

	for (size_t i = 0; i < catalog->traces.count; i++)
		if (add_trace(merge, &merge->traces[i], &catalog->traces.items[i]))
			return -1;
	if (check_file_limit(merge))
		return -1;
	while (merge->heap.count)
		if (step(merge, merge->heap.items[0].run))
			return -1;
	return 0;
}

int decode_files(struct decoder *decoder)
{
	const struct catalog *catalog = decoder->job->catalog;
	struct merge merge = { { decoder, sources_end(decoder->job->sources) } };
	size_t most = 1;
	int result;

	shortage_limit_memory(catalog->traces.count);
	array_for_each(&catalog->traces, trace)
		most += trace->streams.count + 1;
	merge.traces = calloc(catalog->traces.count + 1, sizeof(*merge.traces));
	merge.cursors = calloc(most, sizeof(*merge.cursors));
	result = merge.traces && merge.cursors ? merge_streams(&merge) :
						 decoder_out_of_memory(decoder);
	free(merge.traces);
	free(merge.cursors);
	free(merge.heap.items);
	return result;
}
