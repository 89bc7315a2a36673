/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An LTTng session with our channels and events. Calls block for as long as the daemon does. */
#pragma once

#include "format/events/events.h"
#include "record/buffers.h"

/* LTTng filters for completion_error. */
#define FILTER_FLUSHED "status == 5"
#define FILTER_NOT_FLUSHED "status != 5"

/* Whether LTTng unblocks a per-user buffer in which a writer has died. */
#ifdef HAVE_LTTNG_2_15
#define LTTNG_UNBLOCKS true
#else
#define LTTNG_UNBLOCKS false
#endif

enum session_kind {
	SESSION_SHARED, /* every event, in buffers that a user's processes share */
	SESSION_HOST, /* only the helpers' events */
	SESSION_PROCESSES, /* all others; see sessions.h */
};

struct session {
	/* Set by the caller. */
	enum session_kind kind;
	const struct recorder_options *options;
	char name[128];
	const char *folder; /* or else */
	const char *url;
	struct buffer_shape plan[CHANNELS];
	unsigned int metadata_s; /* with per-process buffers, how often their metadata is written */
	void (*answered)(void); /* if not NULL, called as session_start() gets on */

	struct lttng_handle *handle; /* NULL until it exists */
	struct lttng_process_attr_tracker_handle *tracker; /* NULL if all is recorded */
};

static inline bool session_fills_disk(const struct session *session)
{
	return !session->options->ring && !session->url;
}

/* An LTTng pattern for one event of every provider. */
struct event_pattern {
	char text[64];
};

struct event_pattern session_pattern(enum ev_type type);

/* Each of these returns 0 or -1. */
int session_create(struct session *session, struct error *error);
int session_start(struct session *session, struct error *error);
int session_track(struct session *session, pid_t pid, struct error *error);
int session_snapshot(struct session *session, const char *name, struct error *error);

void session_untrack(struct session *session, pid_t pid);
void session_dump_state(struct session *session);

/* Stops, waits until all is written, calling any `busy` meanwhile, and sets `lost` if events were.
 */
int session_stop(struct session *session, bool *lost, void (*busy)(void), struct error *error);

/* Does nothing if it was not created. */
void session_destroy(struct session *session);
