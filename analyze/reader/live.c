// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The decoder's work on a live session, whose streams src.ctf.lttng-live has already merged. */
#include <unistd.h>

#include "analyze/reader/decoder.h"
#include "analyze/reader/discards.h"
#include "analyze/reader/fields.h"
#include "util/clock.h"

#define MAX_DELAY_NS (50 * NS_PER_MS)
#define RETRY_US 50000
#define PROGRESS_NS (100 * NS_PER_MS)

struct live {
	struct decoder *decoder;
	struct map origins; /* by stream class */
	struct map losses; /* by stream */
	int64_t time;
	uint64_t progress_sent; /* when */
};

struct stream_losses {
	struct discards discards;
	int64_t end; /* of the latest packet that told of any */
};

static int describe(struct decoder *decoder, const bt_stream *stream, struct origin *origin)
{
	const bt_value *host = bt_trace_borrow_environment_entry_value_by_name_const(
		bt_stream_borrow_trace_const(stream), "hostname");
	const bt_clock_class *clock = bt_stream_class_borrow_default_clock_class_const(
		bt_stream_borrow_class_const(stream));
	int index = sources_host(decoder->job->sources,
				 host && bt_value_is_string(host) ? bt_value_string_get(host) : "");

	if (index < 0)
		return decoder_out_of_memory(decoder);
	if (!clock || bt_clock_class_cycles_to_ns_from_origin(clock, 0, &origin->clock.offset))
		return error_set(&decoder->error, "a stream has no usable clock");
	origin->host_index = index;
	origin->clock.frequency = bt_clock_class_get_frequency(clock);
	decoder_send_hosts(decoder);
	return 0;
}

static const struct origin *origin_of(struct live *live, const bt_stream *stream)
{
	const bt_stream_class *class = bt_stream_borrow_class_const(stream);
	struct origin *origin =
		map_obtain(&live->origins, MAP_KEY(0, (uintptr_t) class), sizeof(*origin));

	if (!origin) {
		decoder_out_of_memory(live->decoder);
		return NULL;
	}
	if (origin->clock.frequency)
		return origin;
	/* The reference keeps the address, which is the key, from being used again. */
	bt_stream_class_get_ref(class);
	return describe(live->decoder, stream, origin) ? NULL : origin;
}

/* Marks the types of a stream class's events, and returns their READER_CLASS()es. */
static unsigned int list_event_types(const bt_stream_class *class, bool records[EV_TYPES])
{
	unsigned int classes = 0;

	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(class); i++) {
		const char *name = bt_event_class_get_name(
			bt_stream_class_borrow_event_class_by_index_const(class, i));
		char provider[EV_STRING_SIZE];
		enum ev_type type = metadata_event_type(name ?: "", provider);

		if (type == EV_TYPES)
			continue;
		records[type] = true;
		classes |= 1U << ev_infos[type].class;
	}
	return classes;
}

static void send_records(struct live *live, const bt_stream *stream, const struct origin *origin)
{
	const bt_trace_class *trace =
		bt_trace_borrow_class_const(bt_stream_borrow_trace_const(stream));
	struct frame_queue *queue = live->decoder->job->queue;
	struct frame *frame = frame_queue_reserve(queue);

	memset(frame->records, 0, sizeof(frame->records));
	for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(trace); i++)
		list_event_types(bt_trace_class_borrow_stream_class_by_index_const(trace, i),
				 frame->records);
	frame_queue_commit(queue, FRAME_RECORDS, origin->host_index, sizeof(frame->records));
}

static int take_event(struct live *live, const bt_message *message)
{
	const bt_stream *stream =
		bt_event_borrow_stream_const(bt_message_event_borrow_event_const(message));
	const struct origin *origin = origin_of(live, stream);
	size_t field_maps = live->decoder->field_maps.count;
	const struct field_map *map = origin ? decoder_field_map(live->decoder, message) : NULL;

	if (!map)
		return -1;
	/* The metadata grows as programs start. */
	if (live->decoder->field_maps.count != field_maps)
		send_records(live, stream, origin);
	live->time = trace_clock_time(
		&origin->clock,
		bt_clock_snapshot_get_value(
			bt_message_event_borrow_default_clock_snapshot_const(message)));
	if (map->type == EV_TYPES)
		return 0;
	return decoder_take_event(live->decoder, origin, message, map, live->time) < 0 ? -1 : 0;
}

/* babeltrace 2.1 says nothing of a total that falls, as one of LTTng before 2.15 can. */
static bool hides_falls(const bt_stream *stream)
{
	const bt_value *minor = bt_trace_borrow_environment_entry_value_by_name_const(
		bt_stream_borrow_trace_const(stream), "tracer_minor");

	return graph_reads_ctf2() && minor && bt_value_is_signed_integer(minor) &&
	       bt_value_integer_signed_get(minor) < 15;
}

/* Corrects the library's count. Returns whether the gap is one, or -1 when out of memory. */
static int recount(struct live *live, const bt_stream *stream, struct event_gap *gap)
{
	struct stream_losses *losses =
		map_obtain(&live->losses, MAP_KEY(0, (uintptr_t)stream), sizeof(*losses));
	bool may_have_fallen;

	if (!losses)
		return -1;
	may_have_fallen = gap->begin != losses->end && hides_falls(stream);
	losses->end = gap->end;
	return discards_in_message(&losses->discards, may_have_fallen, gap);
}

static int take_loss(struct live *live, const bt_message *message, const bt_stream *stream)
{
	const struct origin *origin = origin_of(live, stream);
	unsigned int classes =
		list_event_types(bt_stream_borrow_class_const(stream), (bool[EV_TYPES]){});
	struct event_gap gap;
	int lost;

	if (!origin || !classes)
		return origin ? 0 : -1;
	lost = decoder_read_loss(origin, message, &gap);
	if (gap.cause == GAP_DISCARDED)
		lost = recount(live, stream, &gap);
	if (lost < 0)
		return decoder_out_of_memory(live->decoder);
	return lost ? decoder_take_loss(live->decoder, origin, gap, classes) : 0;
}

static int take(struct live *live, const bt_message *message)
{
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return take_event(live, message);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		return take_loss(live, message,
				 bt_message_discarded_events_borrow_stream_const(message));
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return take_loss(live, message,
				 bt_message_discarded_packets_borrow_stream_const(message));
	case BT_MESSAGE_TYPE_STREAM_END:
		free(map_remove(
			&live->losses,
			MAP_KEY(0, (uintptr_t)bt_message_stream_end_borrow_stream_const(message))));
		return 0;
	case BT_MESSAGE_TYPE_MESSAGE_ITERATOR_INACTIVITY:
		if (bt_clock_snapshot_get_ns_from_origin(
			    bt_message_message_iterator_inactivity_borrow_clock_snapshot_const(
				    message),
			    &live->time))
			bt_current_thread_clear_error();
		return 0;
	default:
		return 0;
	}
}

static int send_progress(struct live *live)
{
	live->progress_sent = clock_now_ns();
	window_advance(&live->decoder->window, live->time);
	return decoder_send_progress(live->decoder, 0,
				     live->time ? live->time - (int64_t)MAX_DELAY_NS : 0);
}

static int follow(struct live *live, bt_message_iterator *iterator)
{
	for (;;) {
		bt_message_array_const messages;
		uint64_t count = 0;
		bt_message_iterator_next_status status =
			bt_message_iterator_next(iterator, &messages, &count);
		bool idle = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_AGAIN;

		if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END)
			return 0;
		if (status < 0)
			return graph_error(&live->decoder->error);
		for (uint64_t i = 0; !idle && i < count; i++) {
			if (take(live, messages[i]))
				return -1;
			bt_message_put_ref(messages[i]);
		}
		if ((idle || clock_now_ns() - live->progress_sent > PROGRESS_NS) &&
		    send_progress(live))
			return -1;
		if (idle)
			usleep(RETRY_US);
	}
}

int decode_live(struct decoder *decoder)
{
	struct live live = { decoder };
	const bt_component_source *source;
	bt_value *params = bt_value_map_create();
	bt_message_iterator *iterator = NULL;
	int result;

	if (!params || bt_value_map_insert_string_entry(params, "session-not-found-action", "fail"))
		return decoder_out_of_memory(decoder);
	decoder->window.max_delay = MAX_DELAY_NS;
	source = decoder_add_source(decoder, "lttng-live", decoder->job->url, params);
	if (!source || decoder_add_port(decoder, source, 0, &iterator) || decoder_start(decoder))
		return -1;
	result = follow(&live, iterator);
	map_clear(&live.origins, free);
	map_clear(&live.losses, free);
	return result;
}
