// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * In libbabeltrace2 a sink pulls its messages from a source, while our caller pushes events. So
 * each host has a graph of its own, whose source only hands over what has been queued for it. To
 * write an event, we queue its messages and run that graph until the sink has taken them.
 */
#include "render/export/ctf_writer.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "analyze/reader/graph.h"
#include "analyze/reader/metadata.h"
#include "render/export/ctf_classes.h"
#include "util/map.h"

/* The sink keeps a whole packet in memory. */
#define PACKET_BYTES (1 << 20)
/* More than the metadata of any one event takes. */
#define CLASS_METADATA_BYTES (16 << 10)
#define FOLDER_NAME_MAX 64

struct ctf_host {
	const char *name;
	const char *folder; /* the writer's */
	const bool *records; /* until the graph has started */
	bt_graph *graph;
	bt_self_message_iterator *iterator;
	bt_stream *stream;
	bt_packet *packet; /* NULL before the first event */
	size_t packet_bytes;
	int64_t time;
	struct map classes;
	/* Queued for the sink. At most: the end of one packet, the next one's start, and an event.
	 */
	const bt_message *messages[3];
	uint64_t message_count;
	bool ended;
};

struct ctf_writer {
	char *folder;
	const bt_plugin *plugin;
	bt_component_class_source *source_class;
	ARRAY(struct ctf_host *) hosts;
	struct ctf_writer *next_abandoned;
};

static bool describe_trace(bt_trace *trace, const struct ctf_host *host)
{
	char recorded[EV_TYPES * 32] = "", *end = recorded;

	for (int type = 0; type < EV_TYPES; type++)
		if (host->records[type])
			end += sprintf(end, "%s%s", end == recorded ? "" : " ",
				       ev_infos[type].name);
	return !bt_trace_set_environment_entry_string(trace, "hostname", host->name) &&
	       !bt_trace_set_environment_entry_string(trace, "domain", "ust") &&
	       !bt_trace_set_environment_entry_string(trace, "tracer_name", "ibvtrace") &&
	       !bt_trace_set_environment_entry_string(trace, METADATA_RECORDED, recorded);
}

static bt_stream *create_stream(bt_self_component *self, const struct ctf_host *host)
{
	bt_trace_class *trace_class = bt_trace_class_create(self);
	bt_clock_class *clock = bt_clock_class_create(self);
	bt_stream_class *class = trace_class ? bt_stream_class_create(trace_class) : NULL;
	bt_trace *trace = class && clock ? bt_trace_create(trace_class) : NULL;
	bt_stream *stream = NULL;

	if (trace && describe_trace(trace, host) && !bt_clock_class_set_name(clock, "realtime") &&
	    !bt_stream_class_set_default_clock_class(class, clock)) {
		bt_stream_class_set_supports_packets(class, BT_TRUE, BT_TRUE, BT_TRUE);
		stream = bt_stream_create(class, trace);
	}
	bt_trace_put_ref(trace);
	bt_stream_class_put_ref(class);
	bt_clock_class_put_ref(clock);
	bt_trace_class_put_ref(trace_class);
	return stream;
}

static bt_component_class_initialize_method_status
start_source(bt_self_component_source *self, bt_self_component_source_configuration *configuration,
	     const bt_value *params, void *data)
{
	struct ctf_host *host = data;

	host->stream = create_stream(bt_self_component_source_as_self_component(self), host);
	if (!host->stream || bt_self_component_source_add_output_port(self, "out", host, NULL))
		return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_MEMORY_ERROR;
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_message_iterator_class_initialize_method_status
start_iterator(bt_self_message_iterator *self,
	       bt_self_message_iterator_configuration *configuration,
	       bt_self_component_port_output *port)
{
	struct ctf_host *host = bt_self_component_port_get_data(
		bt_self_component_port_output_as_self_component_port(port));

	host->iterator = self;
	bt_self_message_iterator_set_data(self, host);
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_message_iterator_class_next_method_status hand_over(bt_self_message_iterator *self,
							      bt_message_array_const messages,
							      uint64_t capacity, uint64_t *count)
{
	struct ctf_host *host = bt_self_message_iterator_get_data(self);

	if (!host->message_count)
		return host->ended ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END :
				     BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_AGAIN;
	*count = capacity < host->message_count ? capacity : host->message_count;
	host->message_count -= *count;
	memcpy(messages, host->messages, *count * sizeof(*messages));
	memmove(host->messages, host->messages + *count, host->message_count * sizeof(*messages));
	return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK;
}

static bool queue(struct ctf_host *host, const bt_message *message)
{
	if (message)
		host->messages[host->message_count++] = message;
	return message;
}

/*
 * Tries whether `bytes` would fit on the disk. The sink does not say why it cannot write a packet,
 * and does not survive a failure to write the metadata, so we find out for ourselves.
 */
static int check_room(const char *folder, size_t bytes, struct error *error)
{
	char path[PATH_MAX];
	int fd, cause;

	snprintf(path, sizeof(path), "%s/.room", folder);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	cause = fd < 0 ? errno : posix_fallocate(fd, 0, (off_t)bytes);
	if (fd >= 0) {
		close(fd);
		unlink(path);
	}
	errno = cause;
	return cause ? error_errno(error, "cannot write") : 0;
}

static int run(struct ctf_host *host, struct error *error)
{
	do {
		if (bt_graph_run_once(host->graph) < 0) {
			graph_error(error);
			check_room(host->folder, (size_t)2 * PACKET_BYTES, error);
			return -1;
		}
	} while (host->message_count);
	return 0;
}

static void free_writer(struct ctf_writer *writer)
{
	array_for_each(&writer->hosts, host) {
		map_clear(&(*host)->classes, free);
		free(*host);
	}
	bt_component_class_source_put_ref(writer->source_class);
	bt_plugin_put_ref(writer->plugin);
	free(writer->hosts.items);
	free(writer->folder);
	free(writer);
}

struct ctf_writer *ctf_writer_open(const char *folder, struct error *error)
{
	struct ctf_writer *writer = calloc(1, sizeof(*writer));
	bt_message_iterator_class *iterator = bt_message_iterator_class_create(hand_over);

	error_set(error, "out of memory");
	if (writer && iterator) {
		bt_message_iterator_class_set_initialize_method(iterator, start_iterator);
		writer->source_class = bt_component_class_source_create("events", iterator);
		writer->folder = strdup(folder);
		writer->plugin = graph_ctf_plugin(error);
	}
	bt_message_iterator_class_put_ref(iterator);
	if (writer && writer->source_class && writer->folder && writer->plugin) {
		bt_component_class_source_set_initialize_method(writer->source_class, start_source);
		return writer;
	}
	if (writer)
		free_writer(writer);
	return NULL;
}

/* The host's name as far as it is safe in a path, numbered if another host has that already. */
static void choose_folder(const struct ctf_writer *writer, const char *host, char path[PATH_MAX])
{
	char name[FOLDER_NAME_MAX];
	int length = snprintf(name, sizeof(name), "%s", *host ? host : "host");

	for (int i = 0; i < length && name[i]; i++)
		if (!isalnum((unsigned char)name[i]) && !(i && strchr(".-", name[i])))
			name[i] = '_';
	snprintf(path, PATH_MAX, "%s/%s", writer->folder, name);
	for (int number = 2; !access(path, F_OK); number++)
		snprintf(path, PATH_MAX, "%s/%s-%d", writer->folder, name, number);
}

static bool connect_graph(const struct ctf_writer *writer, struct ctf_host *host, bt_value *params)
{
	const bt_component_class_sink *class =
		bt_plugin_borrow_sink_component_class_by_name_const(writer->plugin, "fs");
	const bt_component_source *source;
	const bt_component_sink *sink;
	char path[PATH_MAX];

	choose_folder(writer, host->name, path);
	/* From babeltrace 2.1 on, the sink writes CTF 2 by default, which 2.0 cannot read. */
	if (graph_reads_ctf2() && bt_value_map_insert_string_entry(params, "ctf-version", "1"))
		return false;
	return class && !bt_value_map_insert_string_entry(params, "path", path) &&
	       !bt_value_map_insert_bool_entry(params, "assume-single-trace", BT_TRUE) &&
	       !bt_value_map_insert_bool_entry(params, "quiet", BT_TRUE) &&
	       !bt_graph_add_source_component_with_initialize_method_data(
		       host->graph, writer->source_class, "source", NULL, host,
		       BT_LOGGING_LEVEL_NONE, &source) &&
	       !bt_graph_add_sink_component(host->graph, class, "sink", params,
					    BT_LOGGING_LEVEL_NONE, &sink) &&
	       !bt_graph_connect_ports(
		       host->graph,
		       bt_component_source_borrow_output_port_by_index_const(source, 0),
		       bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);
}

int ctf_writer_add_host(struct ctf_writer *writer, const char *name, const bool records[EV_TYPES],
			struct error *error)
{
	struct ctf_host *host = calloc(1, sizeof(*host)),
			**place = host ? array_add(&writer->hosts) : NULL;
	bt_value *params;
	bool connected;

	if (!place) {
		free(host);
		return error_set(error, "out of memory");
	}
	*place = host;
	*host = (struct ctf_host){ .name = name,
				   .folder = writer->folder,
				   .records = records,
				   .graph = bt_graph_create(0) };
	params = bt_value_map_create();
	connected = params && host->graph && connect_graph(writer, host, params);
	bt_value_put_ref(params);
	if (!connected)
		return graph_error(error);
	/* The first run makes the iterator, and the second the trace's folder. */
	if (run(host, error))
		return -1;
	if (!queue(host, bt_message_stream_beginning_create(host->iterator, host->stream)))
		return graph_error(error);
	return run(host, error);
}

static bool end_packet(struct ctf_host *host)
{
	bool done = !host->packet ||
		    queue(host, bt_message_packet_end_create_with_default_clock_snapshot(
					host->iterator, host->packet, host->time));

	BT_PACKET_PUT_REF_AND_RESET(host->packet);
	return done;
}

/* Queues an event, and returns its payload for filling in; or NULL. */
static bt_field *begin_event(struct ctf_host *host, const struct ctf_class *class, int64_t time,
			     size_t size)
{
	bt_message *message;

	if (host->packet_bytes > PACKET_BYTES && !end_packet(host))
		return NULL;
	if (time > host->time)
		host->time = time;
	if (!host->packet) {
		host->packet = bt_packet_create(host->stream);
		host->packet_bytes = 0;
		if (!host->packet ||
		    !queue(host, bt_message_packet_beginning_create_with_default_clock_snapshot(
					 host->iterator, host->packet, host->time)))
			return NULL;
	}
	host->packet_bytes += size;
	message = bt_message_event_create_with_packet_and_default_clock_snapshot(
		host->iterator, class->class, host->packet, host->time);
	if (!queue(host, message))
		return NULL;
	return bt_event_borrow_payload_field(bt_message_event_borrow_event(message));
}

int ctf_writer_add_event(struct ctf_writer *writer, const struct event *event, struct error *error)
{
	const struct event_source *source = event->source;
	struct ctf_host *host = writer->hosts.items[source->host_index];
	struct ctf_class *class = map_obtain(
		&host->classes, MAP_KEY((uintptr_t)source->provider, event->type), sizeof(*class));
	size_t size = ev_infos[event->type].size +
		      (event->type == EV_BATCH ?
			       event->as.batch.records.size + event->as.batch.deltas.size :
			       0);
	bt_field *payload;

	if (!class ||
	    (!class->class && ctf_class_for_event(class, bt_stream_borrow_class(host->stream),
						  source->provider, event->type)))
		return error_set(error, "out of memory");
	payload = begin_event(host, class, event->time, size);
	if (!payload || ctf_fill_event(class, payload, event))
		return graph_error(error);
	return run(host, error);
}

int ctf_writer_add_gap(struct ctf_writer *writer, const struct event_gap *gap, struct error *error)
{
	struct ctf_host *host = writer->hosts.items[gap->host_index];
	struct ctf_class *class = map_obtain(&host->classes, MAP_KEY(0, EV_TYPES), sizeof(*class));
	bt_field *payload;

	if (!class ||
	    (!class->class && ctf_class_for_gap(class, bt_stream_borrow_class(host->stream))))
		return error_set(error, "out of memory");
	payload = begin_event(host, class, gap->begin, sizeof(*gap));
	if (!payload)
		return graph_error(error);
	ctf_fill_gap(payload, gap, host->time);
	return run(host, error);
}

void ctf_writer_pass_time(struct ctf_writer *writer, uint32_t host_index, int64_t time)
{
	struct ctf_host *host = writer->hosts.items[host_index];

	if (time > host->time)
		host->time = time;
}

static int end_trace(struct ctf_host *host, struct error *error)
{
	if (!end_packet(host) ||
	    !queue(host, bt_message_stream_end_create(host->iterator, host->stream)))
		return graph_error(error);
	host->ended = true;
	return run(host, error);
}

static int finish_host(struct ctf_host *host, struct error *error)
{
	if (end_trace(host, error) ||
	    check_room(host->folder, (host->classes.count + 1) * CLASS_METADATA_BYTES, error))
		return -1;
	BT_STREAM_PUT_REF_AND_RESET(host->stream);
	/* The sink writes the metadata now. */
	BT_GRAPH_PUT_REF_AND_RESET(host->graph);
	return 0;
}

void ctf_writer_abandon(struct ctf_writer *writer)
{
	/* libbabeltrace2 2.0 crashes if a sink that has failed is freed. Keep it until exit. */
	static struct ctf_writer *volatile abandoned;

	writer->next_abandoned = abandoned;
	abandoned = writer;
}

int ctf_writer_close(struct ctf_writer *writer, struct error *error)
{
	array_for_each(&writer->hosts, host) {
		if (finish_host(*host, error)) {
			ctf_writer_abandon(writer);
			return -1;
		}
	}
	free_writer(writer);
	return 0;
}
