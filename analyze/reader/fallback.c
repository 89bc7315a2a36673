// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The child has the library read one stream file, and sends each thing that it finds as a struct
 * fact. The parent stores those in the metadata or the list of packets. The last fact says whether
 * the library accepted the file; if none comes, the library crashed.
 */
#include "analyze/reader/fallback.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/reader/decoder.h"
#include "analyze/reader/shortage.h"
#include "util/subprocess.h"
#include "util/text.h"

enum fact_kind {
	FACT_UUID,
	FACT_HOST,
	FACT_CLOCK, /* its UUID is the text */
	FACT_CHANNEL,
	FACT_EVENT, /* its channel is the number */
	FACT_ENV,
	FACT_PACKET,
	/* One of these comes last. */
	FACT_ACCEPTED,
	FACT_REFUSED,
	FACT_FAILED, /* through no fault of the trace's */
};

struct fact {
	enum fact_kind kind;
	uint64_t number; /* a channel's ID, a clock's frequency, or an enum metadata_env */
	int64_t seconds; /* a clock's offset */
	uint64_t cycles;
	struct packet packet;
	char text[ENV_VALUE_SIZE];
};

struct fallback {
	const struct catalog_trace *trace;
	const char *path;
	struct tempdir tempdir;
	int socket; /* in the child */
	/* What is asked for: one of these is NULL. */
	struct metadata *metadata;
	struct stream_file *file;
	struct packet packet; /* that the child is reading */
	bool timed; /* its `begin` is known */
};

static void send_fact(const struct fallback *fallback, struct fact fact, const char *text)
{
	text_copy(fact.text, sizeof(fact.text), text ?: "");
	/* The parent takes this signal for a lack of memory, and does not blame the trace. */
	if (TEMP_FAILURE_RETRY(send(fallback->socket, &fact, sizeof(fact), MSG_NOSIGNAL)) < 0)
		raise(SIGKILL);
}

static void send_uuid(const struct fallback *fallback, struct fact fact, bt_uuid uuid)
{
	char text[UUID_TEXT_SIZE] = "";

	if (uuid)
		uuid_to_text(uuid, text);
	send_fact(fallback, fact, text);
}

static void send_channel(const struct fallback *fallback, const bt_stream_class *class)
{
	uint64_t id = bt_stream_class_get_id(class);

	send_fact(fallback, (struct fact){ FACT_CHANNEL, id }, NULL);
	for (uint64_t i = 0; i < bt_stream_class_get_event_class_count(class); i++)
		send_fact(fallback, (struct fact){ FACT_EVENT, id },
			  bt_event_class_get_name(
				  bt_stream_class_borrow_event_class_by_index_const(class, i)));
}

static void send_entry(const struct fallback *fallback, const bt_trace *trace, const char *name,
		       struct fact fact)
{
	const bt_value *value = bt_trace_borrow_environment_entry_value_by_name_const(trace, name);
	char number[24];

	if (!value)
		return;
	if (!bt_value_is_string(value))
		snprintf(number, sizeof(number), "%" PRId64, bt_value_integer_signed_get(value));
	send_fact(fallback, fact, bt_value_is_string(value) ? bt_value_string_get(value) : number);
}

static void send_metadata(const struct fallback *fallback, const bt_stream *stream,
			  const bt_clock_class *clock)
{
	const bt_trace *trace = bt_stream_borrow_trace_const(stream);
	const bt_trace_class *class = bt_trace_borrow_class_const(trace);
	struct fact fact = { FACT_CLOCK, bt_clock_class_get_frequency(clock) };

	bt_clock_class_get_offset(clock, &fact.seconds, &fact.cycles);
	send_uuid(fallback, fact, bt_clock_class_get_uuid(clock));
	send_uuid(fallback, (struct fact){ FACT_UUID }, bt_trace_get_uuid(trace));
	for (uint64_t i = 0; i < bt_trace_class_get_stream_class_count(class); i++)
		send_channel(fallback, bt_trace_class_borrow_stream_class_by_index_const(class, i));
	send_fact(fallback, (struct fact){ FACT_HOST }, NULL);
	send_entry(fallback, trace, "hostname", (struct fact){ FACT_HOST });
	for (enum metadata_env entry = 0; entry < ENV_ENTRIES; entry++)
		send_entry(fallback, trace, metadata_env_names[entry],
			   (struct fact){ FACT_ENV, entry });
}

static void extend_packet(struct fallback *fallback, const bt_clock_snapshot *snapshot)
{
	fallback->packet.end = bt_clock_snapshot_get_value(snapshot);
	if (!fallback->timed)
		fallback->packet.begin = fallback->packet.end;
	fallback->timed = true;
}

/* Packets that carry no time of their beginning are taken as one. */
static void follow_packets(struct fallback *fallback, const bt_stream_class *class,
			   const bt_message *message)
{
	bool begins = bt_stream_class_packets_have_beginning_default_clock_snapshot(class);
	bt_message_type type = bt_message_get_type(message);
	uint64_t count;

	if (type == BT_MESSAGE_TYPE_EVENT)
		extend_packet(fallback,
			      bt_message_event_borrow_default_clock_snapshot_const(message));
	if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING && begins)
		extend_packet(
			fallback,
			bt_message_packet_beginning_borrow_default_clock_snapshot_const(message));
	if (type == BT_MESSAGE_TYPE_PACKET_END &&
	    bt_stream_class_packets_have_end_default_clock_snapshot(class))
		extend_packet(fallback,
			      bt_message_packet_end_borrow_default_clock_snapshot_const(message));
	if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS &&
	    bt_message_discarded_events_get_count(message, &count) ==
		    BT_PROPERTY_AVAILABILITY_AVAILABLE)
		fallback->packet.discarded += count;
	if (fallback->timed &&
	    type == (begins ? BT_MESSAGE_TYPE_PACKET_END : BT_MESSAGE_TYPE_STREAM_END)) {
		send_fact(fallback, (struct fact){ FACT_PACKET, .packet = fallback->packet }, NULL);
		fallback->timed = false;
	}
}

static int read_stream(struct fallback *fallback, bt_message_iterator *iterator,
		       struct error *error)
{
	const bt_stream_class *class = NULL;
	bt_message_iterator_next_status status;
	bt_message_array_const messages;
	uint64_t count;

	while (!(status = bt_message_iterator_next(iterator, &messages, &count))) {
		if (!class) {
			const bt_stream *stream =
				bt_message_stream_beginning_borrow_stream_const(messages[0]);
			const bt_clock_class *clock;

			class = bt_stream_borrow_class_const(stream);
			clock = bt_stream_class_borrow_default_clock_class_const(class);
			if (!clock)
				return error_set(error, "its events have no times");
			if (fallback->metadata) {
				send_metadata(fallback, stream, clock);
				return 0;
			}
			fallback->packet.channel = bt_stream_class_get_id(class);
			fallback->packet.instance = bt_stream_get_id(stream);
		}
		for (uint64_t i = 0; i < count; i++) {
			follow_packets(fallback, class, messages[i]);
			bt_message_put_ref(messages[i]);
		}
	}
	return status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END ? 0 : graph_error(error);
}

static enum fact_kind read_with_library(struct fallback *fallback, struct decoder *decoder)
{
	const struct metadata *metadata = &fallback->trace->metadata;
	struct error *error = &decoder->error;
	const bt_component_source *source;
	char folder[PATH_MAX], link[PATH_MAX + 8];
	bt_message_iterator *iterator;

	if (tempdir_add_trace(&fallback->tempdir, fallback->trace, 0, folder, error))
		return FACT_FAILED;
	snprintf(link, sizeof(link), "%s/stream", folder);
	if (tempdir_link(fallback->path, link)) {
		error_errno(error, "cannot write %s (TMPDIR names the place)", link);
		return FACT_FAILED;
	}
	decoder->plugin = graph_ctf_plugin(error);
	if (!decoder->plugin || shortage_check(metadata, error))
		return FACT_FAILED;
	/* UUIDs can be asked for only in version 0. */
	decoder->graph = bt_graph_create(metadata->ctf2);
	source = decoder_add_source(decoder, "fs", folder, bt_value_map_create());
	if (source && !bt_component_source_get_output_port_count(source))
		error_set(error, "it has no stream");
	else if (source && !decoder_add_port(decoder, source, 0, &iterator) &&
		 !decoder_start(decoder) && !read_stream(fallback, iterator, error))
		return FACT_ACCEPTED;
	return FACT_REFUSED;
}

static int run_child(void *argument, int socket)
{
	struct fallback *fallback = argument;
	struct decoder decoder = {};
	enum fact_kind outcome;

	fallback->socket = socket;
	decoder_silence_crashes();
	shortage_limit_memory(1);
	outcome = read_with_library(fallback, &decoder);
	send_fact(fallback, (struct fact){ outcome }, decoder.error.text);
	return 0;
}

/* In the parent. Returns -1 when out of memory. */
static int store_fact(struct fallback *fallback, const struct fact *fact)
{
	struct metadata *metadata = fallback->metadata;
	struct packet *packet;

	if (!metadata) {
		packet = array_add(&fallback->file->packets);
		if (packet)
			*packet = fact->packet;
		return packet ? 0 : -1;
	}
	switch (fact->kind) {
	case FACT_UUID:
		text_copy(metadata->uuid, sizeof(metadata->uuid), fact->text);
		return 0;
	case FACT_HOST:
		free(metadata->host);
		metadata->host = strdup(fact->text);
		return metadata->host ? 0 : -1;
	case FACT_CLOCK:
		text_copy(metadata->clock.uuid, sizeof(metadata->clock.uuid), fact->text);
		metadata_set_clock(metadata, fact->number, fact->seconds, fact->cycles);
		return 0;
	case FACT_CHANNEL:
		metadata->last_channel = MAX(metadata->last_channel, fact->number);
		return 0;
	case FACT_EVENT:
		return metadata_add_event(metadata, fact->number, fact->text);
	case FACT_ENV:
		metadata_set_env(metadata, fact->number, fact->text);
		return 0;
	default:
		return 0;
	}
}

/* Reaps the child. Returns the kind of the last fact. */
static enum fact_kind receive_facts(struct fallback *fallback, struct subprocess *child,
				    struct error *error)
{
	struct fact fact, last = { FACT_REFUSED, .text = "libbabeltrace2 crashed over it" };
	int status;

	while (TEMP_FAILURE_RETRY(recv(child->socket, &fact, sizeof(fact), 0)) == sizeof(fact)) {
		if (fact.kind >= FACT_ACCEPTED) {
			last = fact;
		} else if (store_fact(fallback, &fact) < 0) {
			subprocess_stop(child, SIGKILL);
			last = (struct fact){ FACT_FAILED, .text = "out of memory" };
			break;
		}
	}
	status = subprocess_wait(child);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
		last = (struct fact){ FACT_FAILED, .text = DECODER_KILLED };
	error_set(error, "%s", last.text);
	return last.kind;
}

static enum fact_kind run(struct fallback *fallback, struct error *error)
{
	enum fact_kind outcome = FACT_FAILED;
	struct subprocess child;

	if (!tempdir_create(&fallback->tempdir, error) &&
	    !tempdir_start_child(&fallback->tempdir, &child, run_child, fallback, error))
		outcome = receive_facts(fallback, &child, error);
	tempdir_remove(&fallback->tempdir);
	return outcome;
}

int fallback_read_metadata(struct catalog_trace *trace, const char *path, struct error *error)
{
	enum fact_kind outcome =
		run(&(struct fallback){ trace, path, .metadata = &trace->metadata }, error);

	if (outcome == FACT_REFUSED)
		error_wrap(error, "%s is damaged and cannot be read", trace->path);
	return outcome == FACT_FAILED ? -1 : outcome == FACT_ACCEPTED;
}

int fallback_list_packets(const struct catalog_trace *trace, const char *path,
			  struct stream_file *file, struct error *error)
{
	enum fact_kind outcome = FACT_ACCEPTED;
	struct stat status;

	*file = (struct stream_file){ strdup(path), stat(path, &status) ? 0 : status.st_size };
	if (!file->path)
		return error_set(error, "out of memory");
	if (file->size)
		outcome = run(&(struct fallback){ trace, path, .file = file }, error);
	if (outcome == FACT_FAILED) {
		stream_file_free(file);
		return -1;
	}
	file->damaged = outcome == FACT_REFUSED;
	if (file->damaged)
		file->packets.count = 0;
	array_for_each(&file->packets, packet) {
		packet->size = file->size / file->packets.count;
		/* Each file is then a stream of its own. */
		if (!trace->metadata.numbers_streams)
			packet->instance = trace->streams.count;
	}
	return 0;
}
