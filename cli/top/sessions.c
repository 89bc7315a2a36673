// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/top/sessions.h"

#include <errno.h>
#include <lttng/lttng.h>
#include <stdio.h>

#include "analyze/reader/graph.h"
#include "record/recorder.h"
#include "util/clock.h"

/* A dump can be missed while the viewer is still taking up the streams. */
#define DUMP_GAP_NS (2 * NS_PER_S)
#define MOST_DUMPS 10
#define SCHEME "net://"
#define LIVE_MS 200

/* The places in `fds` before the feeds'. */
enum {
	FD_OTHER,
	FD_POLLER,
	FD_RECORDER,
	FD_FEEDS
};

static int parse_url(struct live_sessions *sessions, const char *url, struct error *error)
{
	const char *scheme = strstr(url, "://"), *host = scheme ? scheme + strlen("://") : url;
	int length = strcspn(host, "/");
	const char *path = host + length, *port = memchr(host, ':', length);

	if ((scheme && strncmp(url, SCHEME, strlen(SCHEME)) != 0) || !length ||
	    strlen(url) >= sizeof(sessions->relay) - strlen(SCHEME) ||
	    (path[0] && path[1] && (strncmp(path, "/host/", 6) != 0 || !strchr(path + 6, '/'))))
		return error_set(error, "'%s' is not net://RELAY[:PORT][/host/HOST/SESSION]", url);
	if (port && memchr(port + 1, ':', path - port - 1))
		return error_set(
			error,
			"'%s' has two ports; give only the relay's port for viewers (lttng-relayd --live-port, 5344 by default)",
			url);
	snprintf(sessions->relay, sizeof(sessions->relay), SCHEME "%.*s", length, host);
	if (path[0] && path[1])
		snprintf(sessions->only, sizeof(sessions->only), "%s%s", sessions->relay, path);
	return 0;
}

static int start_recording(struct live_sessions *sessions, const struct sessions_request *request,
			   struct error *error)
{
	const struct recorder_options options = {
		.scope = request->pid_count ? RECORD_PIDS : RECORD_ALL,
		.pids = request->pids,
		.pid_count = request->pid_count,
		.detail = DETAIL_PACKED,
		.own_relay = true,
		.live_ms = LIVE_MS,
		.quiet = true,
	};

	sessions->recorder = recorder_start(&options, error);
	return sessions->recorder ?
		       parse_url(sessions, recorder_info(sessions->recorder)->live_url, error) :
		       -1;
}

int sessions_open(struct live_sessions *sessions, const struct sessions_request *request,
		  struct error *error)
{
	struct error ignored;

	*sessions = (struct live_sessions){ .interval_ns = request->interval_ns };
	if (!(request->url ? parse_url(sessions, request->url, error) :
			     start_recording(sessions, request, error)) &&
	    !relay_poller_start(&sessions->poller, sessions->relay, error))
		return 0;
	if (sessions->recorder)
		recorder_finish(sessions->recorder, -1, &ignored);
	return -1;
}

int sessions_close(struct live_sessions *sessions, struct error *error)
{
	subprocess_stop(&sessions->poller, SIGKILL);
	array_for_each(&sessions->feeds, feed)
		feed_close(*feed);
	free(sessions->feeds.items);
	free(sessions->fds.items);
	return sessions->recorder ? recorder_finish(sessions->recorder, -1, error) : 0;
}

static int join(struct live_sessions *sessions, const char *url, struct error *error)
{
	struct feed *feed, **place;

	if (sessions->only[0] && strcmp(url, sessions->only) != 0)
		return 0;
	sessions->listed = true;
	array_for_each(&sessions->feeds, joined)
		if (!strcmp((*joined)->url, url))
			return 0;
	feed = feed_open(url, sessions->interval_ns, error);
	if (!feed)
		return -1;
	place = array_add(&sessions->feeds);
	if (!place) {
		feed_close(feed);
		return error_set(error, "out of memory");
	}
	*place = feed;
	return 0;
}

static int end_list(struct live_sessions *sessions, struct error *error)
{
	/* A relay daemon hides such sessions from a viewer that is too old for them. */
	const char *hint =
		graph_reads_ctf2() ?
			"" :
			" (one in CTF 2 takes babeltrace 2.1, or `lttng create --trace-format=ctf-1.8`)";
	bool listed = sessions->listed;

	sessions->listed = false;
	sessions->answered = true;
	if (listed || sessions->feeds.count)
		return 0;
	if (!sessions->only[0])
		error_set(&sessions->status, "waiting for a live session at %s%s", sessions->relay,
			  hint);
	else if (sessions->joined)
		sessions->over = true;
	else
		return error_set(error, "there is no live session %s%s", sessions->only, hint);
	return 0;
}

static int take_relay_message(struct live_sessions *sessions, struct error *error)
{
	struct relay_message message;

	if (!relay_poller_read(&sessions->poller, &message))
		return error_set(error, "%s did not answer as a relay daemon does",
				 sessions->relay);
	if (message.kind == RELAY_SESSION)
		return join(sessions, message.detail.text, error);
	if (message.kind == RELAY_LIST_END)
		return end_list(sessions, error);
	error_set(&sessions->status, "cannot reach the relay daemon at %s: %s", sessions->relay,
		  message.detail.text);
	if (sessions->answered && !sessions->recorder)
		return 0;
	*error = sessions->status;
	return -1;
}

static void ask_for_dump(struct live_sessions *sessions)
{
	if (sessions->recorder)
		lttng_regenerate_statedump(recorder_info(sessions->recorder)->session);
	sessions->dumped_at = clock_now_ns();
	sessions->dumps++;
}

/* Returns 1 if the feed is of no more use. */
static int read_feed(struct live_sessions *sessions, struct feed *feed, struct error *error)
{
	bool was_attached = reader_attached(feed->reader);
	int result = feed_poll(feed, error);

	if (!was_attached && reader_attached(feed->reader)) {
		sessions->joined = true;
		sessions->status.text[0] = '\0';
		/* A viewer gets nothing from before it came, so not the first dump either. */
		ask_for_dump(sessions);
	} else if (feed->nameless && clock_now_ns() > sessions->dumped_at + DUMP_GAP_NS &&
		   sessions->dumps < MOST_DUMPS) {
		ask_for_dump(sessions);
	}
	if (result < 0)
		sessions->status = *error;
	if (result < 0 && sessions->only[0] && !sessions->joined)
		return -1;
	if (result > 0 && sessions->only[0])
		sessions->over = true;
	return result && !sessions->over;
}

static int watch(struct live_sessions *sessions, int fd)
{
	struct pollfd *added = array_add(&sessions->fds);

	if (added)
		*added = (struct pollfd){ fd, POLLIN };
	return added ? 0 : -1;
}

static int list_fds(struct live_sessions *sessions, int other)
{
	sessions->fds.count = 0;
	if (watch(sessions, other) || watch(sessions, sessions->poller.socket) ||
	    watch(sessions, sessions->recorder ? recorder_fd(sessions->recorder) : -1))
		return -1;
	array_for_each(&sessions->feeds, feed)
		if (watch(sessions, reader_fd((*feed)->reader)))
			return -1;
	return 0;
}

bool sessions_have_figures(const struct live_sessions *sessions)
{
	array_for_each(&sessions->feeds, feed)
		if (!(*feed)->rows.items)
			return false;
	return sessions->feeds.count || sessions->status.text[0];
}

size_t sessions_processes_shown(const struct live_sessions *sessions)
{
	size_t count = 0;

	array_for_each(&sessions->feeds, feed)
		count += (*feed)->processes - (*feed)->nameless;
	return count;
}

size_t sessions_processes_expected(const struct live_sessions *sessions)
{
	return sessions->recorder ? recorder_info(sessions->recorder)->processes : 0;
}

int sessions_wait(struct live_sessions *sessions, struct pollfd *other, uint64_t timeout_ns,
		  struct error *error)
{
	const struct pollfd *fds;

	if (list_fds(sessions, other->fd))
		return error_set(error, "out of memory");
	fds = sessions->fds.items;
	if (poll(sessions->fds.items, sessions->fds.count,
		 (timeout_ns + NS_PER_MS - 1) / NS_PER_MS) < 0 &&
	    errno != EINTR)
		return error_errno(error, "cannot wait for events");
	other->revents = fds[FD_OTHER].revents;
	sessions->over |= !!fds[FD_RECORDER].revents;
	if (sessions->over)
		return 0;
	for (size_t i = sessions->feeds.count; i--;) {
		struct feed **feed = &sessions->feeds.items[i];
		int result = fds[FD_FEEDS + i].revents ? read_feed(sessions, *feed, error) : 0;

		if (result < 0)
			return -1;
		if (result) {
			feed_close(*feed);
			*feed = sessions->feeds.items[--sessions->feeds.count];
		}
	}
	return fds[FD_POLLER].revents ? take_relay_message(sessions, error) : 0;
}
