// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The decoder's work on traces in files: reads each stream by itself, and merges them by time. */
#include <stdio.h>
#include <sys/resource.h>

#include "analyze/reader/decoder.h"
#include "analyze/reader/fields.h"
#include "analyze/reader/streams.h"

#define PATIENCE_NS (2 * NS_PER_S)
#define PROGRESS_STEP 0.002
/* So that a damaged length cannot make libbabeltrace2 take all the machine's memory. */
#define MEMORY_LIMIT (2ULL << 30)
#define MEMORY_PER_TRACE (64ULL << 20)

enum cursor_state {
	CURSOR_NEW, /* nothing is read yet */
	CURSOR_EVENT,
	CURSOR_GAP,
	CURSOR_LAST_GAP,
	CURSOR_DONE,
};

/* A stream, and the next thing in it. */
struct cursor {
	const struct catalog_trace *trace;
	const struct catalog_stream *stream;
	struct origin origin;
	bt_message_iterator *iterator;
	bt_message_array_const messages;
	uint64_t count;
	uint64_t next;
	uint64_t reads;
	uint64_t cycles; /* of the latest event or packet boundary */
	bool repeating; /* this packet overlaps the one before it */

	enum cursor_state state;
	int64_t time;
	const bt_message *message;
	const struct plan *plan;
	struct event_gap gap;
};

struct merge {
	struct decoder *decoder;
	struct cursor *cursors;
	size_t count;
	heap_t heap;
	int64_t end; /* of all the traces */
	double bytes;
	double bytes_done;
	double reported;
};

static int64_t time_of(const struct cursor *cursor, uint64_t cycles)
{
	return trace_clock_time(&cursor->origin.clock, cycles);
}

static void set_gap(struct cursor *cursor, enum cursor_state state, enum gap_cause cause,
		    uint64_t begin, int64_t end)
{
	cursor->state = state;
	cursor->time = time_of(cursor, begin);
	cursor->gap = (struct event_gap){ cursor->time, end > cursor->time ? end : cursor->time,
					  .host_index = cursor->origin.host_index, .cause = cause,
					  .lower_bound = true };
}

static void end_stream(struct merge *merge, struct cursor *cursor)
{
	cursor->state = CURSOR_DONE;
	if (cursor->stream->cut)
		set_gap(cursor, CURSOR_LAST_GAP, GAP_DAMAGED, cursor->cycles, merge->end);
}

static void give_up(struct merge *merge, struct cursor *cursor)
{
	struct error notice;

	bt_current_thread_clear_error();
	/* A packet that is cut short is known to end in the middle of an event. */
	if (cursor->stream->partial_of) {
		end_stream(merge, cursor);
		return;
	}
	error_set(&notice, "%s is damaged; it was read up to the damage",
		  streams_path_at(cursor->stream, cursor->cycles));
	channel_send_text(merge->decoder->job->channel, FRAME_NOTICE, READER_DAMAGED, notice.text);
	set_gap(cursor, CURSOR_LAST_GAP, GAP_DAMAGED, cursor->cycles,
		time_of(cursor, cursor->stream->end));
}

static void set_culprit(const struct merge *merge, const struct catalog_trace *trace,
			const struct cursor *cursor)
{
	const struct decoder_job *job = merge->decoder->job;

	job->channel->memory->culprit = (struct channel_culprit){
		.active = true,
		.trace = trace - job->catalog->traces.items,
		.stream = cursor ? (size_t)(cursor->stream - trace->streams.items) : SIZE_MAX,
		.read = cursor ? cursor->reads : 0,
	};
}

static void clear_culprit(const struct merge *merge)
{
	merge->decoder->job->channel->memory->culprit.active = false;
}

/* Gets more messages, or sets the cursor's last state and returns false. */
static bool refill(struct merge *merge, struct cursor *cursor)
{
	bt_message_iterator_next_status status = BT_MESSAGE_ITERATOR_NEXT_STATUS_ERROR;

	if (++cursor->reads != cursor->stream->fatal_read) {
		set_culprit(merge, cursor->trace, cursor);
		status = bt_message_iterator_next(cursor->iterator, &cursor->messages,
						  &cursor->count);
		clear_culprit(merge);
	}
	cursor->next = 0;
	if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
		end_stream(merge, cursor);
	else if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		give_up(merge, cursor);
	return status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK;
}

/* These return 1 if the message gave the cursor its next state, 0 if it is of no use, or -1. */

static int look_at_event(struct merge *merge, struct cursor *cursor, const bt_message *message)
{
	uint64_t cycles = bt_clock_snapshot_get_value(
		bt_message_event_borrow_default_clock_snapshot_const(message));

	if (unlikely(cursor->repeating && cycles <= cursor->cycles))
		return 0;
	if (unlikely(cycles < cursor->cycles || cycles > cursor->trace->end + NS_PER_S)) {
		give_up(merge, cursor);
		return 1;
	}
	cursor->repeating = false;
	cursor->cycles = cycles;
	cursor->plan = decoder_plan(merge->decoder, message);
	if (unlikely(!cursor->plan))
		return -1;
	if (cursor->plan->type == EV_TYPES && !cursor->plan->gap) {
		merge->decoder->foreign++;
		return 0;
	}
	cursor->state = CURSOR_EVENT;
	cursor->time = time_of(cursor, cycles);
	return 1;
}

static int look_at_packet(struct merge *merge, struct cursor *cursor, const bt_message *message)
{
	uint64_t cycles = bt_clock_snapshot_get_value(
		bt_message_packet_beginning_borrow_default_clock_snapshot_const(message));
	double fraction = merge->bytes_done / merge->bytes;

	cursor->repeating = cycles < cursor->cycles;
	if (!cursor->repeating)
		cursor->cycles = cycles;
	merge->bytes_done += (double)cursor->stream->bytes / cursor->stream->packets;
	if (fraction < merge->reported + PROGRESS_STEP && !merge->decoder->job->channel->broken)
		return 0;
	merge->reported = fraction;
	return decoder_send_progress(merge->decoder, fraction, merge->decoder->delivery.time);
}

static int look_at_loss(struct cursor *cursor, const bt_message *message)
{
	/* The count in a cut packet goes on from that of a stream that is read apart. */
	if (cursor->stream->partial_of ||
	    !decoder_read_loss(&cursor->origin, message, &cursor->gap))
		return 0;
	array_for_each(&cursor->stream->files, file)
		if (cursor->gap.cause == GAP_OVERWRITTEN && (file->damaged || file->truncated))
			cursor->gap.cause = GAP_DAMAGED;
	cursor->state = CURSOR_GAP;
	cursor->time = cursor->gap.begin;
	return 1;
}

static int look_at(struct merge *merge, struct cursor *cursor, const bt_message *message)
{
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return look_at_event(merge, cursor, message);
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return look_at_packet(merge, cursor, message);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return look_at_loss(cursor, message);
	default:
		return 0;
	}
}

static int advance(struct merge *merge, struct cursor *cursor)
{
	int found = 0;

	while (!found) {
		bt_message_put_ref(cursor->message);
		cursor->message = NULL;
		if (cursor->next == cursor->count && !refill(merge, cursor))
			return 0;
		cursor->message = cursor->messages[cursor->next++];
		found = look_at(merge, cursor, cursor->message);
	}
	return found < 0 ? -1 : 0;
}

/* Hands on the cursor's next thing, and finds the one after it. */
static int step(struct merge *merge, struct cursor *cursor)
{
	struct decoder *decoder = merge->decoder;

	if (likely(cursor->state == CURSOR_EVENT)) {
		int result = decoder_take_event(decoder, &cursor->origin, cursor->message,
						cursor->plan, cursor->time);

		if (unlikely(result > 0))
			give_up(merge, cursor);
		if (unlikely(result))
			return result < 0 ? -1 : 0;
	} else if (cursor->state != CURSOR_NEW &&
		   ledger_loss(&decoder->ledger, cursor->gap,
			       cursor->stream ? cursor->stream->classes : READER_ALL)) {
		return decoder_out_of_memory(decoder);
	}
	if (cursor->state != CURSOR_LAST_GAP)
		return advance(merge, cursor);
	cursor->state = CURSOR_DONE;
	return 0;
}

static struct cursor *add_cursor(struct merge *merge, const struct catalog_trace *trace,
				 const struct catalog_stream *stream)
{
	const struct sources *sources = merge->decoder->job->sources;
	struct cursor *cursor = &merge->cursors[merge->count++];

	*cursor = (struct cursor){ trace, stream, { trace->host_index, trace->metadata.clock } };
	cursor->origin.clock.offset = (uint64_t)cursor->origin.clock.offset +
				      sources->hosts.items[trace->host_index].correction;
	cursor->time = time_of(cursor, stream ? stream->begin : trace->begin);
	if (time_of(cursor, trace->end) > merge->end)
		merge->end = time_of(cursor, trace->end);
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

static int connect_trace(struct merge *merge, const struct catalog_trace *trace, const char *folder,
			 size_t first)
{
	struct decoder *decoder = merge->decoder;
	const bt_component_source *source;
	bt_value *params = bt_value_map_create();

	if (!params)
		return decoder_out_of_memory(decoder);
	/* A failure leaves the trace as the culprit: the reader starts again without it. */
	set_culprit(merge, trace, NULL);
	source = decoder_add_source(decoder, "fs", folder, params);
	if (!source)
		return -1;
	if (bt_component_source_get_output_port_count(source) != merge->count - first)
		return error_set(&decoder->error, "its streams do not agree with its metadata");
	clear_culprit(merge);
	for (size_t i = first; i < merge->count; i++)
		if (decoder_add_port(decoder, source, i - first, &merge->cursors[i].iterator))
			return -1;
	return 0;
}

static int open_trace(struct merge *merge, const struct catalog_trace *trace)
{
	struct decoder *decoder = merge->decoder;
	unsigned int classes = classes_to_read(trace, decoder->job->classes);
	size_t first = merge->count;
	char folder[PATH_MAX] = "";

	array_for_each(&trace->streams, stream) {
		struct cursor *cursor;

		if (!stream->packets || !(stream->classes & classes))
			continue;
		if ((!folder[0] &&
		     stage_add_trace(decoder->job->stage, trace, first, folder, &decoder->error)) ||
		    stage_add_stream(folder, stream, merge->count, &decoder->error))
			return -1;
		cursor = add_cursor(merge, trace, stream);
		if (stream->late)
			set_gap(cursor, CURSOR_GAP, GAP_OVERWRITTEN, trace->begin, cursor->time);
		if (stream->classes & READER_CLASS(PACKED))
			decoder->window.patience = PATIENCE_NS;
		merge->bytes += stream->bytes;
	}
	return folder[0] ? connect_trace(merge, trace, folder, first) : 0;
}

static int open_traces(struct merge *merge)
{
	const struct catalog *catalog = merge->decoder->job->catalog;

	array_for_each(&catalog->traces, trace)
		if (!trace->unreadable && open_trace(merge, trace))
			return -1;
	if (merge->count && decoder_start(merge->decoder))
		return -1;
	array_for_each(&catalog->traces, trace) {
		if ((trace->lost_stream || trace->unreadable) && trace->end) {
			struct cursor *cursor = add_cursor(merge, trace, NULL);

			set_gap(cursor, CURSOR_LAST_GAP, GAP_DAMAGED, trace->begin,
				time_of(cursor, trace->end));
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

static int merge_streams(struct merge *merge)
{
	if (open_traces(merge))
		return -1;
	for (size_t i = 0; i < merge->count; i++)
		if (heap_push(&merge->heap,
			      (struct heap_entry){ merge->cursors[i].time, i, &merge->cursors[i] }))
			return decoder_out_of_memory(merge->decoder);
	while (merge->heap.count) {
		struct cursor *cursor = merge->heap.items[0].run;

		if (step(merge, cursor))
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
	struct merge merge = { decoder };
	size_t most = 1;
	int result;

	limit_memory(catalog);
	array_for_each(&catalog->traces, trace)
		most += trace->streams.count + 1;
	merge.cursors = calloc(most, sizeof(*merge.cursors));
	result = merge.cursors ? merge_streams(&merge) : decoder_out_of_memory(decoder);
	free(merge.cursors);
	free(merge.heap.items);
	return result;
}
