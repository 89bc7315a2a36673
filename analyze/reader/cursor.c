// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/cursor.h"

#include "analyze/reader/fields.h"
#include "analyze/reader/streams.h"

#define PROGRESS_STEP 0.002
/* Going on after libbabeltrace2 has given up takes a copy of the rest of the file. */
#define MOST_REOPENINGS 32

#define READ_OK BT_MESSAGE_ITERATOR_NEXT_STATUS_OK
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

static volatile struct conduit_culprit *accuse(const struct cursor *cursor, bool whole_trace)
{
	const struct decoder_job *job = cursor->all->decoder->job;

	job->conduit->memory->culprit = (struct conduit_culprit){
		.active = true,
		.trace = cursor->trace - job->catalog->traces.items,
		.stream = whole_trace ? SIZE_MAX :
					(size_t)(cursor->stream - cursor->trace->streams.items),
		.read = cursor->reads,
	};
	return &job->conduit->memory->culprit;
}

int cursors_connect(struct cursor *cursors, size_t count)
{
	struct decoder *decoder = cursors->all->decoder;
	volatile struct conduit_culprit *culprit;
	const bt_component_source *source;
	char folder[PATH_MAX];

	if (stage_add_trace(decoder->job->stage, cursors->trace, cursors->all->folders++, folder,
			    &decoder->error))
		return -1;
	for (size_t i = 0; i < count; i++)
		if (stage_add_stream(folder, cursors[i].stream, i,
				     cursors[i].packet ? cursors[i].packet->begin : 0,
				     &decoder->error))
			return -1;
	/* A failure leaves the trace as the culprit: the reader starts again without it. */
	culprit = accuse(cursors, true);
	source = decoder_add_source(decoder, "fs", folder, bt_value_map_create());
	if (!source)
		return -1;
	if (bt_component_source_get_output_port_count(source) != count)
		return error_set(&decoder->error, "its streams do not agree with its metadata");
	culprit->active = false;
	for (size_t i = 0; i < count; i++)
		if (decoder_add_port(decoder, source, i, &cursors[i].iterator))
			return -1;
	return 0;
}

static void read_messages(struct cursor *cursor)
{
	volatile struct conduit_culprit *culprit;

	cursor->reads++;
	cursor->next = cursor->count = 0;
	cursor->status = BT_MESSAGE_ITERATOR_NEXT_STATUS_ERROR;
	array_for_each(&cursor->stream->fatal_reads, fatal)
		if (*fatal == cursor->reads)
			return;
	culprit = accuse(cursor, false);
	cursor->status =
		bt_message_iterator_next(cursor->iterator, &cursor->messages, &cursor->count);
	culprit->active = false;
	if (unlikely(cursor->status != READ_OK)) {
		cursor->count = 0;
		bt_current_thread_clear_error();
	}
}

/* The next message, which stays the next; NULL at the end or after an error. */
static const bt_message *peek(struct cursor *cursor)
{
	if (cursor->next == cursor->count && cursor->status == READ_OK)
		read_messages(cursor);
	return cursor->next < cursor->count ? cursor->messages[cursor->next] : NULL;
}

static void tell_of_damage(const struct cursor *cursor)
{
	struct error notice;

	error_set(&notice, STREAMS_DAMAGED, streams_path_at(cursor->stream, cursor->cycles));
	conduit_send_text(cursor->all->decoder->job->conduit, FRAME_NOTICE, READER_DAMAGED,
			  notice.text);
}

/* Those that return int give 1 if the cursor has its next state, 0 if it has none yet, or -1. */

static int spoil_packet(struct cursor *cursor)
{
	tell_of_damage(cursor);
	cursor->spoilt = true;
	cursor_set_gap(
		cursor, CURSOR_GAP, GAP_DAMAGED, cursor->cycles,
		cursor_time(cursor, cursor->packet ? cursor->packet->end : cursor->stream->end));
	return 1;
}

static int end_stream(struct cursor *cursor, bool cut)
{
	cursor->state = CURSOR_DONE;
	if (cut)
		cursor_set_gap(cursor, CURSOR_LAST_GAP, GAP_DAMAGED, cursor->cycles,
			       cursor->all->end);
	return 1;
}

/* An iterator that has failed is of no more use, so a new one begins at the next packet. */
static int reopen(struct cursor *cursor)
{
	struct decoder *decoder = cursor->all->decoder;

	if (cursor->packet)
		cursor->packet = streams_packet_after(cursor->stream, cursor->packet->begin);
	if (!cursor->packet || cursor->all->reopened++ >= MOST_REOPENINGS)
		return end_stream(cursor, cursor->packet || cursor->stream->cut);
	cursor->status = READ_OK;
	cursor->spoilt = false;
	cursor->continued = true;
	return decoder_new_graph(decoder) || cursors_connect(cursor, 1) || decoder_start(decoder) ?
		       -1 :
		       0;
}

static int run_out(struct cursor *cursor)
{
	/* A packet that is cut short is known to end in the middle of an event. */
	if (cursor->status == READ_END || cursor->stream->partial_of)
		return end_stream(cursor, cursor->stream->cut);
	return cursor->spoilt ? reopen(cursor) : spoil_packet(cursor);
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
static bool is_followed_by_sense(struct cursor *cursor, uint64_t cycles)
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

	if (unlikely(cursor->spoilt || (cursor->repeating && cycles <= cursor->cycles)))
		return 0;
	if (unlikely(!cursor->packet || !is_in_packet(cursor, cycles, cursor->cycles) ||
		     !is_followed_by_sense(cursor, cycles)))
		return spoil_packet(cursor);
	cursor->repeating = false;
	cursor->cycles = cycles;
	cursor->plan = decoder_plan(cursor->all->decoder, cursor->message);
	if (unlikely(!cursor->plan))
		return -1;
	if (cursor->plan->type == EV_TYPES && !cursor->plan->gap) {
		cursor->all->decoder->foreign++;
		return 0;
	}
	cursor->state = CURSOR_EVENT;
	cursor->time = cursor_time(cursor, cycles);
	return 1;
}

static int look_at_packet(struct cursor *cursor)
{
	struct cursors *all = cursor->all;
	uint64_t cycles = bt_clock_snapshot_get_value(
		bt_message_packet_beginning_borrow_default_clock_snapshot_const(cursor->message));
	double fraction = all->bytes_done / all->bytes;

	cursor->packet = streams_packet_at(cursor->stream, cycles);
	/* It was recorded after the reader was opened. */
	if (cycles >= cursor->stream->end && cursor->packet && cycles != cursor->packet->begin)
		return end_stream(cursor, false);
	cursor->spoilt = cursor->continued = false;
	cursor->repeating = cycles < cursor->cycles;
	if (!cursor->repeating)
		cursor->cycles = cycles;
	all->bytes_done += (double)cursor->stream->bytes / cursor->stream->packets;
	if (fraction < all->reported + PROGRESS_STEP && !all->decoder->job->conduit->broken)
		return 0;
	all->reported = fraction;
	return decoder_send_progress(all->decoder, fraction, all->decoder->delivery.time);
}

static int look_at_loss(struct cursor *cursor)
{
	if (cursor->continued || !decoder_read_loss(&cursor->origin, cursor->message, &cursor->gap))
		return 0;
	/* libbabeltrace2 gives no count for a first packet, as it may not be the stream's first. */
	if (!cursor->packet && !cursor->stream->late && cursor->gap.cause == GAP_DISCARDED &&
	    cursor->stream->first_discarded < INT64_MAX) {
		cursor->gap.count = cursor->stream->first_discarded;
		cursor->gap.lower_bound = false;
	}
	array_for_each(&cursor->stream->files, file)
		if (cursor->gap.cause == GAP_OVERWRITTEN && (file->damaged || file->truncated))
			cursor->gap.cause = GAP_DAMAGED;
	cursor->state = CURSOR_GAP;
	cursor->time = cursor->gap.begin;
	return 1;
}

static int look_at_next(struct cursor *cursor)
{
	bt_message_put_ref(cursor->message);
	cursor->message = peek(cursor);
	if (unlikely(!cursor->message))
		return run_out(cursor);
	cursor->next++;
	switch (bt_message_get_type(cursor->message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return look_at_event(cursor);
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return look_at_packet(cursor);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return look_at_loss(cursor);
	default:
		return 0;
	}
}

static int hand_on(struct cursor *cursor)
{
	struct decoder *decoder = cursor->all->decoder;

	if (likely(cursor->state == CURSOR_EVENT)) {
		int result = decoder_take_event(decoder, &cursor->origin, cursor->message,
						cursor->plan, cursor->time);

		return unlikely(result > 0) ? spoil_packet(cursor) : result;
	}
	if (cursor->state != CURSOR_NEW &&
	    ledger_loss(&decoder->ledger, cursor->gap,
			cursor->stream ? cursor->stream->classes : READER_ALL))
		return decoder_out_of_memory(decoder);
	return cursor->state == CURSOR_LAST_GAP ? end_stream(cursor, false) : 0;
}

int cursor_step(struct cursor *cursor)
{
	int result = hand_on(cursor);

	while (!result)
		result = look_at_next(cursor);
	return result < 0 ? -1 : 0;
}
