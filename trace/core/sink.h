/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Between the core and a trace library, which exports one struct sink as SINK_SYMBOL. Every
 * function keeps errno and is thread safe unless it says otherwise.
 */
#pragma once

#include "abi/lttng_ust/tracer_ops.h"
#include "config.h"
#include "format/events/events.h"

#define SINK_SYMBOL "ibvtrace_sink"
/* For changes that lttng-ust does not announce, such as a stop, and for the tallies. */
#define SINK_POLL_MS 250

/* An upgrade can put a newer trace library beside a core that is already running. */
struct sink_version {
	char release[24];
	uint16_t event_types, format;
	uint32_t event_size;
};

/* clang-format off */
#define SINK_VERSION { IBVTRACE_VERSION, EV_TYPES, EV_FORMAT, sizeof(union ev_any) }
/* clang-format on */

/* What recordings want, in the terms that decide how the data path is wrapped. */
enum {
	WANT_CONTROL = 1 << 0,
	WANT_FAULTS = 1 << 1,
	WANT_EVENTS = 1 << 2,
	WANT_PACKED = 1 << 3,
	WANT_UPSTREAM = 1 << 4,
	WANT_STAGES = 1 << 5,
	WANT_PROGRESS = 1 << 8,
	WANT_REQUESTS = WANT_EVENTS | WANT_PACKED | WANT_UPSTREAM,
	WANT_DATA_PATH = WANT_REQUESTS | WANT_FAULTS | WANT_PROGRESS,
};

/* The other ways in which the core has recorded the same fact; they decide an event's `echo`. */
enum {
	ALSO_PACKED = 1 << 0,
	ALSO_COMPLETION = 1 << 1
};

struct sink_host {
	/* Has poll() called soon. It takes no lock, so a probe may call it under lttng-ust's. */
	void (*wake)(void);
};

struct sink_poll {
	unsigned int wants;
	bool dump;
	const void *session; /* the one recording that wants the dump, or NULL for all */
};

struct sink {
	struct sink_version version;

	/* Once, after tracer->start(), with no lock held. `library` is the provider's handle. */
	bool (*start)(const struct sink_host *host, void *library);
	/* Also writes the tallies that are due. Calls must not overlap. */
	struct sink_poll (*poll)(void);

	void (*emit)(enum ev_type type, const char *dev, const void *event, unsigned int also,
		     const void *session);
	/* Sets its `check`, which covers the PID under which it is written. */
	void (*emit_batch)(const char *dev, struct ev_batch *batch);
	void (*emit_upstream)(enum ev_type type, const char *dev, const void *event,
			      const struct ev_state_qp *qp);
	/* A packed record could not be kept. */
	void (*drop_record)(void);
	/* At exit, just before process_exit: writes the last tallies. */
	void (*finish)(void);

	/* In a child of fork(): be silent, and then speak again under the child's PID. */
	void (*pause)(void);
	void (*resume)(void);

	const struct tracer_ops *tracer;
};
