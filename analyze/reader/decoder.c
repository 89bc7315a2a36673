// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/decoder.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analyze/reader/fields.h"
#include "analyze/reader/reader.h"
#include "format/events/unpacker.h"
#include "util/text.h"

int decoder_out_of_memory(struct decoder *decoder)
{
	return error_set(&decoder->error, "out of memory");
}

int decoder_new_graph(struct decoder *decoder)
{
	decoder->graph = bt_graph_create(bt_get_maximal_mip_version());
	return decoder->graph ? 0 : decoder_out_of_memory(decoder);
}

const bt_component_source *decoder_add_source(struct decoder *decoder, const char *kind,
					      const char *input, bt_value *params)
{
	const bt_component_class_source *class =
		bt_plugin_borrow_source_component_class_by_name_const(decoder->plugin, kind);
	const bt_component_source *source;
	bt_value *inputs;

	if (!class) {
		error_set(&decoder->error, "libbabeltrace2 has no source.ctf.%s", kind);
		return NULL;
	}
	if (!params || bt_value_map_insert_empty_array_entry(params, "inputs", &inputs) ||
	    bt_value_array_append_string_element(inputs, input) ||
	    bt_graph_add_source_component(decoder->graph, class, input, params,
					  BT_LOGGING_LEVEL_NONE, &source)) {
		graph_error(&decoder->error);
		return NULL;
	}
	return source;
}

static bt_graph_simple_sink_component_initialize_func_status
keep_iterator(bt_message_iterator *iterator, void *place)
{
	*(bt_message_iterator **)place = iterator;
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_INITIALIZE_FUNC_STATUS_OK;
}

static bt_graph_simple_sink_component_consume_func_status
consume_nothing(bt_message_iterator *iterator, void *place)
{
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

/* We call each stream's iterator ourselves. Behind a muxer, one's failure would end them all. */
int decoder_add_port(struct decoder *decoder, const bt_component_source *source, uint64_t port,
		     bt_message_iterator **iterator)
{
	const bt_component_sink *sink;
	char name[32];

	snprintf(name, sizeof(name), "%p", (void *)iterator);
	if (bt_graph_add_simple_sink_component(decoder->graph, name, keep_iterator, consume_nothing,
					       NULL, iterator, &sink) ||
	    bt_graph_connect_ports(
		    decoder->graph,
		    bt_component_source_borrow_output_port_by_index_const(source, port),
		    bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL))
		return graph_error(&decoder->error);
	return 0;
}

int decoder_start(struct decoder *decoder)
{
	return bt_graph_run_once(decoder->graph) < 0 ? graph_error(&decoder->error) : 0;
}

const struct field_map *decoder_field_map(struct decoder *decoder, const bt_message *message)
{
	const bt_event_class *class =
		bt_event_borrow_class_const(bt_message_event_borrow_event_const(message));
	struct map_key key = MAP_KEY(0, (uintptr_t) class);
	struct field_map *map = map_get(&decoder->field_maps, key);

	if (likely(map))
		return map;
	map = field_map_create(class, decoder->job->sources);
	if (!map || !map_put(&decoder->field_maps, key, map)) {
		free(map);
		decoder_out_of_memory(decoder);
		return NULL;
	}
	/* The reference keeps the address, which is the key, from being used again. */
	bt_event_class_get_ref(class);
	return map;
}

void decoder_send_hosts(struct decoder *decoder)
{
	const struct sources *sources = decoder->job->sources;

	while (decoder->hosts_sent < sources->hosts.count)
		frame_queue_send_text(decoder->job->queue, FRAME_HOST, 0,
				      sources->hosts.items[decoder->hosts_sent++].name);
}

static void send_source(struct decoder *decoder, const struct event_source *source)
{
	struct frame *frame = frame_queue_reserve(decoder->job->queue);

	frame->source.pid = source->pid;
	frame->source.pid_ns = source->pid_ns;
	text_copy(frame->source.provider, sizeof(frame->source.provider), source->provider);
	text_copy(frame->source.device, sizeof(frame->source.device), source->device);
	frame_queue_commit(decoder->job->queue, FRAME_SOURCE, source->host_index,
			   sizeof(frame->source));
	decoder->sources_sent++;
}

const struct event_source *decoder_source(struct decoder *decoder, const struct event_source *like)
{
	const struct event_source *source = sources_get(decoder->job->sources, like);

	if (unlikely(!source))
		decoder_out_of_memory(decoder);
	else if (unlikely(source->index == decoder->sources_sent))
		send_source(decoder, source);
	return source;
}

static int take_gap(struct decoder *decoder, const struct origin *origin, const bt_field *payload,
		    const struct field_map *map, int64_t time)
{
	struct event_gap gap;

	field_map_read_gap(map, payload, time, &gap);
	gap.host_index = origin->host_index;
	return window_add_gap(&decoder->window, NULL, &gap) ? decoder_out_of_memory(decoder) : 0;
}

/* None of its fields can be believed, so its records are counted as a discarded batch's are. */
static int lose_batch(struct decoder *decoder, const struct origin *origin, int64_t time)
{
	struct event_gap gap = { time, time, .host_index = origin->host_index, .count = 1,
				 .cause = GAP_DAMAGED };

	return decoder_take_loss(decoder, origin, gap, READER_CLASS(PACKED)) ?: DECODER_BAD_BATCH;
}

int decoder_take_event(struct decoder *decoder, const struct origin *origin,
		       const bt_message *message, const struct field_map *map, int64_t time)
{
	const bt_field *payload =
		bt_event_borrow_payload_field_const(bt_message_event_borrow_event_const(message));
	struct event_source like = { .provider = map->provider, .host_index = origin->host_index };
	struct event event;

	if (unlikely(time < 0))
		return 1;
	if (unlikely(map->gap))
		return take_gap(decoder, origin, payload, map, time);
	event.time = time;
	event.type = map->type;
	field_map_read_event(map, payload, &event.as, &like);
	if (event.type == EV_BATCH &&
	    !unpacker_is_intact(&event.as.batch, like.pid, like.pid_ns, like.device))
		return lose_batch(decoder, origin, time);
	if (unlikely(like.pid > DECODER_PID_LIMIT || strlen(like.device) >= DECODER_DEVICE_SIZE ||
		     (!like.pid && ev_infos[event.type].class != EV_CLASS_HOST)))
		return 1;
	if (unlikely(event.type == EV_STATE_PROCESS && event.as.state_process.format > EV_FORMAT))
		return error_set(
			&decoder->error,
			"the trace is in format %u, and this ibvtrace reads up to format %d; use a newer ibvtrace",
			event.as.state_process.format, EV_FORMAT);

	event.source = decoder_source(decoder, &like);
	if (unlikely(!event.source))
		return -1;
	if (unlikely(tallies_event(&decoder->tallies, origin->trace, &event,
				   trace_clock_offset_at(&origin->clock, time))))
		return decoder_out_of_memory(decoder);
	return 0;
}

int decoder_take_batch(struct decoder *decoder, const struct origin *origin,
		       const struct event_source *source, const struct ev_batch *batch,
		       int64_t time)
{
	struct event event = { time, source, EV_BATCH, .as.batch = *batch };

	if (source && time >= 0 &&
	    tallies_event(&decoder->tallies, origin->trace, &event,
			  trace_clock_offset_at(&origin->clock, time)))
		return decoder_out_of_memory(decoder);
	return 0;
}

int decoder_take_loss(struct decoder *decoder, const struct origin *origin, struct event_gap gap,
		      unsigned int classes)
{
	return tallies_loss(&decoder->tallies, origin->trace, gap, classes) ?
		       decoder_out_of_memory(decoder) :
		       0;
}

static void set_times(struct event_gap *gap, const struct origin *origin,
		      const bt_clock_snapshot *begin, const bt_clock_snapshot *end)
{
	gap->begin = trace_clock_time(&origin->clock, bt_clock_snapshot_get_value(begin));
	gap->end = trace_clock_time(&origin->clock, bt_clock_snapshot_get_value(end));
}

bool decoder_read_loss(const struct origin *origin, const bt_message *message,
		       struct event_gap *gap)
{
	uint64_t count = 0;

	*gap = (struct event_gap){ .host_index = origin->host_index, .lower_bound = true };
	if (bt_message_get_type(message) == BT_MESSAGE_TYPE_DISCARDED_EVENTS) {
		gap->lower_bound = bt_message_discarded_events_get_count(message, &count) !=
				   BT_PROPERTY_AVAILABILITY_AVAILABLE;
		gap->count = count = gap->lower_bound ? 1 : count;
		set_times(gap, origin,
			  bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(
				  message),
			  bt_message_discarded_events_borrow_end_default_clock_snapshot_const(
				  message));
	} else {
		/* In discard mode LTTng drops events, never packets. */
		gap->cause = GAP_OVERWRITTEN;
		bt_message_discarded_packets_get_count(message, &count);
		set_times(
			gap, origin,
			bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
				message),
			bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(
				message));
	}
	/* A counter that ran backwards is a repeated packet's. */
	return count < INT64_MAX && gap->begin >= 0 && gap->begin <= gap->end;
}

int decoder_send_progress(struct decoder *decoder, double fraction, int64_t time)
{
	struct frame_queue *queue = decoder->job->queue;
	struct frame *frame = frame_queue_reserve(queue);

	frame->progress.fraction = fraction;
	frame->progress.time = time;
	frame->progress.covered = decoder->tallies.covered;
	frame_queue_commit(queue, FRAME_PROGRESS, 0, sizeof(frame->progress));
	frame_queue_flush(queue);
	return queue->broken ? error_set(&decoder->error, "the reader has gone") : 0;
}

void decoder_silence_crashes(void)
{
	static const int fatal[] = { SIGABRT, SIGBUS, SIGSEGV };
	int null;

	if (getenv("LIBBABELTRACE2_INIT_LOG_LEVEL"))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		signal(fatal[i], SIG_DFL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	null = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
}

static void isolate(const struct decoder_job *job)
{
	/* If one of these ends the reader, the decoder lives on to remove the temporary folder. */
	static const int ignored[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGWINCH };
	struct rlimit files;

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	if (job->url)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	decoder_silence_crashes();
}

static int decode(struct decoder *decoder)
{
	if (decoder->job->context)
		return decode_event_files(decoder) ?:
			       decoder_send_progress(decoder, 1, decoder->delivery.time);
	decoder->plugin = graph_ctf_plugin(&decoder->error);
	if (!decoder->plugin || decoder_new_graph(decoder))
		return -1;
	if (decoder->job->url ? decode_live(decoder) : decode_files(decoder))
		return -1;
	if (tallies_finish(&decoder->tallies))
		return decoder_out_of_memory(decoder);
	losses_finish(&decoder->losses);
	return decoder_send_progress(decoder, 1, decoder->delivery.time);
}

void decoder_begin(const struct decoder_job *job, int socket)
{
	frame_queue_start_sending(job->queue, socket);
	isolate(job);
}

int decoder_run(const struct decoder_job *job)
{
	struct decoder decoder = {
		.job = job,
		.hosts_sent = job->sources->hosts.count,
		.sources_sent = job->sources->list.count,
		.delivery = { job->queue, job->classes, job->skip },
		.window = { &decoder.delivery },
		.losses = { &decoder.window },
		.tallies = { &decoder.losses, job->catalog, job->sources,
			     job->url ? 0 : job->classes },
	};
	int result = decode(&decoder);

	frame_queue_send_text(job->queue, result ? FRAME_FAILED : FRAME_END, 0,
			      result ? decoder.error.text : "");
	return result;
}

int decoder_main(void *argument, int socket)
{
	const struct decoder_job *job = argument;

	decoder_begin(job, socket);
	decoder_run(job);
	tempdir_remove(job->tempdir);
	frame_queue_flush(job->queue);
	return 0;
}
