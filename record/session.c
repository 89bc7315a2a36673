// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <lttng/lttng.h>

#include "util/clock.h"
#include "util/text.h"

_Static_assert(IBV_WC_WR_FLUSH_ERR == 5, "as in the filters");

/* What a relay daemon of our own keeps of each stream, for a viewer that falls behind. */
#define LIVE_FILE_BYTES (32ULL << 20)
#define LIVE_FILES 4
/* So that little is lost if the daemon is killed along with the job. */
#define FLUSH_US 1000000
#define DRAIN_WAIT_S 300

static const char *const channel_names[CHANNELS] = { "data", "control", "state" };

/* liblttng-ctl gives its codes with either sign, and 0 or LTTNG_OK for success. */
static int check(int code, const char *what, struct error *error)
{
	if (!code || code == LTTNG_OK)
		return 0;
	if (abs(code) == LTTNG_ERR_NO_SESSIOND)
		return error_set(error, "cannot %s: the LTTng session daemon has gone", what);
	if (abs(code) == LTTNG_ERR_SESS_NOT_FOUND)
		return error_set(error, "cannot %s: its LTTng session was destroyed", what);
	return error_set(error, "cannot %s: %s", what, lttng_strerror(-abs(code)));
}

struct event_pattern session_pattern(enum ev_type type)
{
	struct event_pattern pattern;

	snprintf(pattern.text, sizeof(pattern.text), "%s*:%s",
		 ev_infos[type].class == EV_CLASS_PACKED ? EV_PACKED_PREFIX : EV_PROVIDER_PREFIX,
		 ev_infos[type].name);
	return pattern;
}

static struct lttng_session_descriptor *describe(const struct session *session)
{
	if (session->options->ring)
		return lttng_session_descriptor_snapshot_create(session->name);
	if (!session->url)
		return lttng_session_descriptor_local_create(session->name, session->folder);
	return lttng_session_descriptor_live_network_create(
		session->name, session->url, NULL, (session->options->live_ms ?: 1000) * 1000ULL);
}

static bool is_per_process(const struct session *session)
{
	return session->kind == SESSION_PROCESSES && !LTTNG_UNBLOCKS;
}

int session_create(struct session *session, struct error *error)
{
	struct lttng_domain domain = {
		.type = LTTNG_DOMAIN_UST,
		.buf_type = is_per_process(session) ? LTTNG_BUFFER_PER_PID : LTTNG_BUFFER_PER_UID,
	};
	struct lttng_session_descriptor *descriptor = describe(session);
	int code;

	if (!descriptor)
		return error_set(error, "LTTng cannot record to %s",
				 session->url ?: session->folder);
#ifdef HAVE_LTTNG_2_15
	/* The default is CTF 2, which babeltrace2 reads only from 2.1 on. */
	lttng_session_descriptor_set_trace_format(descriptor, LTTNG_TRACE_FORMAT_CTF_1_8);
#endif
	code = lttng_create_session_ext(descriptor);
	lttng_session_descriptor_destroy(descriptor);
	if (check(code, "create an LTTng session", error))
		return -1;
	session->handle = lttng_create_handle(session->name, &domain);
	if (session->handle)
		return 0;
	lttng_destroy_session(session->name);
	return error_set(error, "out of memory");
}

static int add_channel(struct session *session, enum channel which, struct error *error)
{
	const struct buffer_shape *buffer = &session->plan[which];
	struct lttng_channel *channel = lttng_channel_create(&session->handle->domain);
	int code;

	if (!channel)
		return error_set(error, "out of memory");
	text_copy(channel->name, sizeof(channel->name), channel_names[which]);
	channel->enabled = 1;
	channel->attr.overwrite = session->options->ring;
	channel->attr.subbuf_size = buffer->packet_bytes;
	channel->attr.num_subbuf = buffer->packets;
	channel->attr.read_timer_interval = buffer->read_timer_us;
	if (session_fills_disk(session))
		channel->attr.switch_timer_interval = FLUSH_US;
	if (session->options->own_relay) {
		channel->attr.tracefile_size = LIVE_FILE_BYTES;
		channel->attr.tracefile_count = LIVE_FILES;
	}
	lttng_channel_set_monitor_timer_interval(channel, 0);
	code = lttng_enable_channel(session->handle, channel);
	lttng_channel_destroy(channel);
	if (!check(code, "set up the recording", error))
		return 0;
	return session->url ? error_wrap(error, "%s", session->url) : -1;
}

/* Without this timer, a process's trace cannot be read until it has ended or the session stops. */
static int time_metadata(struct session *session, struct error *error)
{
	struct lttng_channel *channel = lttng_channel_create(&session->handle->domain);
	int code;

	if (!channel)
		return error_set(error, "out of memory");
	text_copy(channel->name, sizeof(channel->name), "metadata");
	channel->attr.subbuf_size = sysconf(_SC_PAGESIZE);
	channel->attr.num_subbuf = 2;
	channel->attr.switch_timer_interval = session->metadata_s * 1000000;
	code = lttng_enable_channel(session->handle, channel);
	lttng_channel_destroy(channel);
	return check(code, "set up the recording", error);
}

/* A ring connects to its relay daemon only for a snapshot, so we test the URL beforehand. */
static int try_relay(const struct session *ring, struct error *error)
{
	struct session trial = { .options = &(struct recorder_options){}, .url = ring->url };
	int ret;

	snprintf(trial.name, sizeof(trial.name), "%.100s-trial", ring->name);
	trial.plan[CHANNEL_CONTROL] = ring->plan[CHANNEL_CONTROL];
	ret = session_create(&trial, error) ?: add_channel(&trial, CHANNEL_CONTROL, error);
	session_destroy(&trial);
	return ret;
}

/*
 * Each event is enabled by name. One rule with exclusions would be shorter, but listing such a
 * session crashes the daemon of lttng-tools 2.13.9.
 */
static int enable(struct session *session, enum ev_type type, enum channel channel,
		  const char *filter, struct error *error)
{
	struct lttng_event *event = lttng_event_create();
	int code;

	if (!event)
		return error_set(error, "out of memory");
	event->type = LTTNG_EVENT_TRACEPOINT;
	event->loglevel_type = LTTNG_EVENT_LOGLEVEL_ALL;
	event->loglevel = -1;
	text_copy(event->name, sizeof(event->name), session_pattern(type).text);
	code = lttng_enable_event_with_filter(session->handle, event, channel_names[channel],
					      filter);
	lttng_event_destroy(event);
	if (session->answered)
		session->answered();
	return check(code < 0 ? code : 0, "enable the events", error);
}

/* CHANNELS for a class that is not recorded. */
static enum channel channel_for(enum ev_class class, const struct recorder_options *options)
{
	switch (class) {
	case EV_CLASS_DATA:
		return options->detail == DETAIL_FULL ? CHANNEL_DATA : CHANNELS;
	case EV_CLASS_PACKED:
		return options->detail == DETAIL_PACKED ? CHANNEL_DATA : CHANNELS;
	case EV_CLASS_STAGE:
	case EV_CLASS_SHM:
		return options->detail != DETAIL_CONTROL ? CHANNEL_DATA : CHANNELS;
	case EV_CLASS_DIGEST:
		return CHANNELS;
	case EV_CLASS_STATE:
		return options->ring ? CHANNEL_STATE : CHANNEL_CONTROL;
	case EV_CLASS_TALLY:
	case EV_CLASS_PROGRESS:
		/* In a ring they would overwrite the control events. */
		return options->ring ? CHANNEL_DATA : CHANNEL_CONTROL;
	default:
		return CHANNEL_CONTROL;
	}
}

static int enable_event(struct session *session, enum ev_type type, struct error *error)
{
	enum channel channel = channel_for(ev_infos[type].class, session->options);

	if (channel == CHANNELS ||
	    (session->kind != SESSION_SHARED &&
	     (session->kind == SESSION_HOST) != (ev_infos[type].class == EV_CLASS_HOST)))
		return 0;
	if (type != EV_COMPLETION_ERROR || !session->options->ring)
		return enable(session, type, channel, NULL, error);
	/* In a ring, the flood of flushes must not overwrite the error that caused it. */
	if (enable(session, type, CHANNEL_CONTROL, FILTER_NOT_FLUSHED, error))
		return -1;
	return enable(session, type, CHANNEL_DATA, FILTER_FLUSHED, error);
}

static int track_nothing(struct session *session, struct error *error)
{
	if (check(lttng_session_get_tracker_handle(session->name, LTTNG_DOMAIN_UST,
						   LTTNG_PROCESS_ATTR_VIRTUAL_PROCESS_ID,
						   &session->tracker),
		  "choose the processes to record", error))
		return -1;
	if (lttng_process_attr_tracker_handle_set_tracking_policy(
		    session->tracker, LTTNG_TRACKING_POLICY_INCLUDE_SET))
		return error_set(error, "cannot choose the processes to record");
	return 0;
}

int session_start(struct session *session, struct error *error)
{
	const struct recorder_options *options = session->options;

	if (options->ring && session->url && try_relay(session, error))
		return -1;
	for (enum channel channel = 0; channel < CHANNELS; channel++)
		if (session->plan[channel].packets && add_channel(session, channel, error))
			return -1;
	if (is_per_process(session) && session_fills_disk(session) && time_metadata(session, error))
		return -1;
	for (enum ev_type type = 0; type < EV_TYPES; type++)
		if (enable_event(session, type, error))
			return -1;
	if (options->scope != RECORD_ALL && track_nothing(session, error))
		return -1;
	return check(lttng_start_tracing(session->name), "start the recording", error);
}

int session_track(struct session *session, pid_t pid, struct error *error)
{
	enum lttng_process_attr_tracker_handle_status status;

	if (!session->tracker)
		return 0;
	status =
		lttng_process_attr_virtual_process_id_tracker_handle_add_pid(session->tracker, pid);
	if (status < LTTNG_PROCESS_ATTR_TRACKER_HANDLE_STATUS_OK)
		return error_set(error, "the LTTng session daemon did not take process %d", pid);
	return 0;
}

void session_untrack(struct session *session, pid_t pid)
{
	if (session->tracker)
		lttng_process_attr_virtual_process_id_tracker_handle_remove_pid(session->tracker,
										pid);
}

void session_dump_state(struct session *session)
{
	lttng_regenerate_statedump(session->name);
}

int session_snapshot(struct session *session, const char *name, struct error *error)
{
	struct lttng_snapshot_output *output = lttng_snapshot_output_create();
	int code = output ? lttng_snapshot_output_set_name(name, output) : -LTTNG_ERR_NOMEM;

	if (!code)
		code = session->url ? lttng_snapshot_output_set_network_url(session->url, output) :
				      lttng_snapshot_output_set_local_path(session->folder, output);
	if (!code)
		code = lttng_snapshot_record(session->name, output, 0);
	lttng_snapshot_output_destroy(output);
	return check(code < 0 ? code : 0, "write a snapshot", error);
}

/* Only whether, as the count is wrong: the daemon adds 2^63 for each packet that lost none. */
static bool has_lost_events(struct session *session)
{
	struct lttng_channel *channels = NULL;
	int count = lttng_list_channels(session->handle, &channels);
	uint64_t events = 0;

	for (int i = 0; i < count && !events; i++)
		lttng_channel_get_discarded_event_count(&channels[i], &events);
	free(channels);
	return events;
}

int session_stop(struct session *session, bool *lost, void (*busy)(void), struct error *error)
{
	uint64_t start = clock_now_ns(), told = start;
	int code = lttng_stop_tracing_no_wait(session->name);

	if (code != -LTTNG_ERR_TRACE_ALREADY_STOPPED && check(code, "finish the trace", error))
		return -1;
	if (session->options->ring || session->options->own_relay)
		return 0;
	while ((code = lttng_data_pending(session->name)) > 0) {
		uint64_t now = clock_now_ns();

		if (now - start > DRAIN_WAIT_S * NS_PER_S)
			return error_set(error, "the end of the trace was not written within %d s",
					 DRAIN_WAIT_S);
		if (busy && now - told > NS_PER_S) {
			busy();
			told = now;
		}
		usleep(5000);
	}
	*lost |= has_lost_events(session);
	return check(code, "finish the trace", error);
}

void session_destroy(struct session *session)
{
	struct lttng_destruction_handle *destruction = NULL;

	if (!session->handle)
		return;
	/*
	 * After session_stop() the trace is whole, and the daemon's tidying up takes half a second
	 * more. That matters only if a relay daemon is about to go.
	 */
	if (lttng_destroy_session_ext(session->name, &destruction) == LTTNG_OK &&
	    session->options->own_relay)
		lttng_destruction_handle_wait_for_completion(destruction, 20000);
	lttng_destruction_handle_destroy(destruction);
	lttng_process_attr_tracker_handle_destroy(session->tracker);
	lttng_destroy_handle(session->handle);
	session->tracker = NULL;
	session->handle = NULL;
}
