// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/cursor.h"

#include <errno.h>
#include <sys/param.h>

#include "analyze/reader/fields.h"
#include "analyze/reader/reader.h"
#include "analyze/reader/shortage.h"
#include "analyze/reader/streams.h"

#define PROGRESS_STEP 0.002
/* Going on after libbabeltrace2 has given up takes a copy of the rest of the file. */
#define MOST_REOPENINGS 32

#define READ_OK BT_MESSAGE_ITERATOR_NEXT_STATUS_OK
#define READ_NO_MEMORY BT_MESSAGE_ITERATOR_NEXT_STATUS_MEMORY_ERROR
#define READ_END BT_MESSAGE_ITERATOR_NEXT_STATUS_END

void cursor_set_gap(struct cursor *cursor, enum cursor_state state, enum gap_cause cause,
		    uint64_t cycles, int64_t end)
{
	cursor->state = state;
	cursor->time = cursor_time(cursor, cycles);
	cursor->gap = (struct event_gap){ cursor->time, end > cursor->time ? end : cursor->time,
					  .host_index = cursor->origin.host_index, .cause = cause,
					  .lower_bound = true };
}

static volatile struct library_call *begin_call(const struct cursor *cursor, bool whole_trace)
{
	const struct decoder_job *job = cursor->all->decoder->job;

	job->queue->memory->call = (struct library_call){
		.active = true,
		.trace = cursor->trace->number,
		.stream = whole_trace ? SIZE_MAX :
					(size_t)(cursor->stream - cursor->trace->streams.items),
		.read = cursor->reads,
	};
	return &job->queue->memory->call;
}

/* The library's message names the temporary folder, which differs from run to run. */
static int name_real_folder(struct error *error, const char *temporary, const char *real)
{
	struct error old = *error;
	char *found = strstr(old.text, temporary);

	if (!found)
		return -1;
	*found = '\0';
	return error_set(error, "%s%s%s", old.text, real, found + strlen(temporary));
}

int cursors_connect(struct cursor *cursors, size_t count)
{
	struct decoder *decoder = cursors->all->decoder;
	volatile struct library_call *call;
	const bt_component_source *source;
	char folder[PATH_MAX];

	if (tempdir_add_trace(decoder->job->tempdir, cursors->trace, cursors->all->folders++,
			      folder, &decoder->error))
		return -1;
	for (size_t i = 0; i < count; i++)
		if (tempdir_add_stream(folder, cursors[i].stream, i,
				       cursors[i].packet ? cursors[i].packet->begin : 0,
				       &decoder->error))
			return -1;
	if (shortage_check(&cursors->trace->metadata, &decoder->error))
		return -1;
	/* After a failure `active` stays set, so the reader starts again without this trace. */
	call = begin_call(cursors, true);
	source = decoder_add_source(decoder, "fs", folder, bt_value_map_create());
	if (!source)
		return name_real_folder(&decoder->error, folder, cursors->trace->path);
	if (bt_component_source_get_output_port_count(source) != count)
		return error_set(&decoder->error, "its streams do not agree with its metadata");
	call->active = false;
	for (size_t i = 0; i < count; i++)
		if (decoder_add_port(decoder, source, i, &cursors[i].iterator))
			return -1;
	return 0;
}

/*
 * A damaged length can use up all memory in one read. So a decoder that runs short dies, as it does
 * when the library aborts. The next one comes to the same point, and looks whether there was room.
 */
static void read_messages(struct cursor *cursor)
{
	volatile struct library_call *call;

	cursor->reads++;
	cursor->next = cursor->count = 0;
	cursor->status = BT_MESSAGE_ITERATOR_NEXT_STATUS_ERROR;
	array_for_each(&cursor->stream->fatal_reads, fatal) {
		if (*fatal == cursor->reads) {
			cursor->all->out_of_resources |=
				shortage_check(NULL, &cursor->all->decoder->error) < 0;
			return;
		}
	}
	call = begin_call(cursor, false);
	errno = 0;
	cursor->status =
		bt_message_iterator_next(cursor->iterator, &cursor->messages, &cursor->count);
	if (unlikely(cursor->status != READ_OK)) {
		if (cursor->status == READ_NO_MEMORY ||
		    (cursor->status != READ_END && is_shortage(errno)))
			abort();
		cursor->count = 0;
		bt_current_thread_clear_error();
	}
	call->active = false;
}

/* The next message, which stays the next; NULL at the end or after an error. */
static const bt_message *peek(struct cursor *cursor)
{
	if (cursor->next == cursor->count && cursor->status == READ_OK)
		read_messages(cursor);
	return cursor->next < cursor->count ? cursor->messages[cursor->next] : NULL;
}

static void send_damage_notice(const struct cursor *cursor)
{
	struct error notice;

	error_set(&notice, STREAMS_DAMAGED, streams_path_at(cursor->stream, cursor->cycles));
	frame_queue_send_text(cursor->all->decoder->job->queue, FRAME_NOTICE, READER_DAMAGED,
			      notice.text);
}

/* Those that return int give 1 if the cursor has its next state, 0 if it has none yet, or -1. */

static int skip_damaged_packet(struct cursor *cursor)
{
	if (cursor->all->out_of_resources)
		return -1;
	send_damage_notice(cursor);
	cursor->skipping = true;
	if (cursor->packet && cursor->stream->classes & READER_CLASS(PACKED))
		salvage_begin(&cursor->salvage, cursor->stream, cursor->packet, cursor->cycles);
	cursor_set_gap(
		cursor, CURSOR_GAP, GAP_DAMAGED, cursor->cycles,
		cursor_time(cursor, cursor->packet ? cursor->packet->end : cursor->stream->end));
	return 1;
}

static int end_stream(struct cursor *cursor, bool cut)
{
	cursor->state = CURSOR_DONE;
	if (!cut)
		return 1;
	cursor_set_gap(cursor, CURSOR_LAST_GAP, GAP_DAMAGED, cursor->cycles, cursor->all->end);
	cursor->gap.open_ended = true;
	return 1;
}

/* An iterator that has failed is of no more use, so a new one begins at the next packet. */
static int reopen(struct cursor *cursor)
{
	struct decoder *decoder = cursor->all->decoder;

	if (cursor->trace->metadata.layout == PACKETS_UNKNOWN)
		return end_stream(cursor, true);
	if (cursor->packet)
		cursor->packet = streams_packet_after(cursor->stream, cursor->packet->begin);
	if (!cursor->packet || cursor->all->reopened++ >= MOST_REOPENINGS)
		return end_stream(cursor, cursor->packet || cursor->stream->cut);
	cursor->status = READ_OK;
	cursor->failed = true;
	cursor->skipping = false;
	return decoder_new_graph(decoder) || cursors_connect(cursor, 1) || decoder_start(decoder) ?
		       -1 :
		       0;
}

static int end_of_messages(struct cursor *cursor)
{
	if (cursor->all->out_of_resources)
		return -1;
	/* A packet that is cut short is known to end in the middle of an event. */
	if (cursor->status == READ_END || cursor->stream->partial_of)
		return end_stream(cursor, cursor->stream->cut);
	return cursor->skipping ? reopen(cursor) : skip_damaged_packet(cursor);
}

static uint64_t event_cycles(const bt_message *message)
{
	return bt_clock_snapshot_get_value(
		bt_message_event_borrow_default_clock_snapshot_const(message));
}

static bool is_in_packet(const struct cursor *cursor, uint64_t cycles, uint64_t previous)
{
	return cycles >= previous && (cycles <= cursor->packet->end || cursor->packet->unfinished);
}

/* CTF has no checksums. Damage that begins inside an event shows only in the header of the next. */
static bool next_header_is_valid(struct cursor *cursor, uint64_t cycles)
{
	const bt_message *next = peek(cursor);

	if (unlikely(!next))
		return cursor->status == READ_END || cursor->stream->partial_of;
	return bt_message_get_type(next) != BT_MESSAGE_TYPE_EVENT ||
	       is_in_packet(cursor, event_cycles(next), cycles);
}

static int look_at_event(struct cursor *cursor)
{
	uint64_t cycles = event_cycles(cursor->message);

	if (unlikely(cursor->skipping || (cursor->repeating && cycles <= cursor->cycles)))
		return 0;
	if (unlikely(!cursor->packet || !is_in_packet(cursor, cycles, cursor->cycles) ||
		     !next_header_is_valid(cursor, cycles)))
		return skip_damaged_packet(cursor);
	cursor->repeating = false;
	cursor->cycles = cycles;
	cursor->map = decoder_field_map(cursor->all->decoder, cursor->message);
	if (unlikely(!cursor->map))
		return -1;
	if (cursor->map->type == EV_TYPES && !cursor->map->gap)
		return 0;
	cursor->state = CURSOR_EVENT;
	cursor->time = cursor_time(cursor, cycles);
	return 1;
}

/* Makes the next thing a gap if the packet's count of discarded events tells of one. */
static bool count_discards(struct cursor *cursor, const struct packet *previous)
{
	const struct packet *packet = cursor->packet;
	struct event_gap gap;

	if (!packet || cursor->stream->partial_of || packet == previous ||
	    !discards_in_packet(&cursor->discards, packet, !previous && cursor->stream->late,
				!streams_packet_after(cursor->stream, packet->begin), &gap))
		return false;
	cursor_set_gap(cursor, CURSOR_GAP, GAP_DISCARDED,
		       previous && previous->end < packet->end ? previous->end : packet->begin,
		       cursor_time(cursor, packet->end));
	cursor->gap.count = gap.count;
	cursor->gap.lower_bound = gap.lower_bound;
	return cursor->gap.begin >= 0;
}

static uint64_t packet_cycles(const struct cursor *cursor)
{
	const bt_stream *stream = bt_packet_borrow_stream_const(
		bt_message_packet_beginning_borrow_packet_const(cursor->message));

	if (!bt_stream_class_packets_have_beginning_default_clock_snapshot(
		    bt_stream_borrow_class_const(stream)))
		return cursor->cycles;
	return bt_clock_snapshot_get_value(
		bt_message_packet_beginning_borrow_default_clock_snapshot_const(cursor->message));
}

static int look_at_packet(struct cursor *cursor)
{
	struct cursors *all = cursor->all;
	const struct packet *previous = cursor->counted;
	uint64_t cycles = packet_cycles(cursor);
	double fraction = all->bytes_done / all->bytes;

	cursor->packet = streams_packet_at(cursor->stream, cycles);
	/* It was recorded after the reader was opened. */
	if (cycles >= cursor->stream->end && cursor->packet && cycles != cursor->packet->begin)
		return end_stream(cursor, false);
	cursor->skipping = false;
	cursor->repeating = cycles < cursor->cycles;
	if (!cursor->repeating)
		cursor->cycles = cycles;
	all->bytes_done += (double)cursor->stream->bytes / cursor->stream->packets;
	if (fraction >= all->reported + PROGRESS_STEP || all->decoder->job->queue->broken) {
		all->reported = fraction;
		if (decoder_send_progress(all->decoder, fraction, all->decoder->delivery.time))
			return -1;
	}
	cursor->counted = cursor->packet ?: previous;
	return count_discards(cursor, previous);
}

static int look_at_lost_packets(struct cursor *cursor)
{
	if (!decoder_read_loss(&cursor->origin, cursor->message, &cursor->gap))
		return 0;
	array_for_each(&cursor->stream->files, file)
		if (file->damaged || file->truncated)
			cursor->gap.cause = GAP_DAMAGED;
	cursor->state = CURSOR_GAP;
	cursor->time = cursor->gap.begin;
	return 1;
}

static bool look_at_salvage(struct cursor *cursor)
{
	if (!salvage_next(&cursor->salvage))
		return false;
	/* Threads may write their batches in another order than they make them ready. */
	cursor->cycles = MAX(cursor->cycles, cursor->salvage.batch.clock1);
	cursor->state = CURSOR_SALVAGED;
	cursor->time = cursor_time(cursor, cursor->cycles);
	return true;
}

static int look_at_next(struct cursor *cursor)
{
	if (unlikely(cursor->salvage.bytes) && look_at_salvage(cursor))
		return 1;
	bt_message_put_ref(cursor->message);
	cursor->message = peek(cursor);
	if (unlikely(!cursor->message))
		return end_of_messages(cursor);
	cursor->next++;
	switch (bt_message_get_type(cursor->message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return look_at_event(cursor);
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
		cursor->class = bt_trace_borrow_class_const(bt_stream_borrow_trace_const(
			bt_message_stream_beginning_borrow_stream_const(cursor->message)));
		return 0;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return look_at_packet(cursor);
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return look_at_lost_packets(cursor);
	default:
		return 0;
	}
}

bool cursor_ended_well(const struct cursor *cursor)
{
	return cursor->status == READ_END && cursor->class && !cursor->failed;
}

void cursors_release(struct cursor *cursors)
{
	struct map *field_maps = &cursors->all->decoder->field_maps;

	for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(cursors->class); i++) {
		const bt_stream_class *stream =
			bt_trace_class_borrow_stream_class_by_index_const(cursors->class, i);

		for (uint64_t j = 0; j < bt_stream_class_get_event_class_count(stream); j++) {
			const bt_event_class *event =
				bt_stream_class_borrow_event_class_by_index_const(stream, j);
			struct field_map *map =
				map_remove(field_maps, MAP_KEY(0, (uintptr_t)event));

			if (map)
				bt_event_class_put_ref(event);
			free(map);
		}
	}
}

static int pass_on(struct cursor *cursor)
{
	struct decoder *decoder = cursor->all->decoder;

	if (likely(cursor->state == CURSOR_EVENT)) {
		int result = decoder_take_event(decoder, &cursor->origin, cursor->message,
						cursor->map, cursor->time);

		if (unlikely(result == DECODER_BAD_BATCH)) {
			send_damage_notice(cursor);
			return 0;
		}
		return unlikely(result > 0) ? skip_damaged_packet(cursor) : result;
	}
	if (cursor->state == CURSOR_SALVAGED)
		return decoder_take_batch(decoder, &cursor->origin,
					  salvage_source(&cursor->salvage, decoder->job->sources,
							 cursor->origin.host_index),
					  &cursor->salvage.batch, cursor->time);
	if (cursor->state != CURSOR_NEW &&
	    decoder_take_loss(decoder, &cursor->origin, cursor->gap,
			      cursor->stream ? cursor->stream->classes : READER_ALL))
		return -1;
	return cursor->state == CURSOR_LAST_GAP ? end_stream(cursor, false) : 0;
}

int cursor_step(struct cursor *cursor)
{
	int result = pass_on(cursor);

	while (!result)
		result = look_at_next(cursor);
	return result < 0 ? -1 : 0;
}
