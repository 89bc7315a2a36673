/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Skims a trace's metadata for what must be known before libbabeltrace2 is trusted with it: whose
 * trace it is, how its packets begin, and which channels hold which of our events.
 */
#pragma once

#include "trace/events/events.h"
#include "util/array.h"
#include "util/error.h"

/* What a trace that `export` wrote has beyond LTTng's own. */
#define METADATA_GAP_EVENT "ibvtrace:gap"
#define METADATA_RECORDED "ibvtrace_recorded"

enum packet_layout {
	PACKETS_UNKNOWN,
	PACKETS_LTTNG,
	PACKETS_BABELTRACE, /* written by sink.ctf.fs */
	PACKETS_BABELTRACE_COUNTING, /* the same, with a count of discarded events */
};

struct trace_clock {
	char uuid[40]; /* LTTng gives the ID of the host's boot; may be empty */
	uint64_t frequency;
	int64_t offset; /* ns from the epoch to the clock's 0 */
};

struct metadata_channel {
	uint64_t id; /* of the stream class */
	unsigned int classes; /* READER_CLASS()es of our events in it */
};

struct metadata {
	char *text; /* plain, cut after the last whole statement, and without the host's name */
	bool truncated;
	char uuid[40];
	char *host;
	enum packet_layout layout;
	bool narrow; /* a 32-bit program's, whose counts of discarded events have 4 bytes */
	struct trace_clock clock;
	bool records[EV_TYPES];
	uint64_t last_channel; /* the highest ID of any stream class */
	ARRAY(struct metadata_channel) channels; /* only those with our events */
};

/* Returns 0, or -1 with nothing to free. */
int metadata_read(const char *path, struct metadata *metadata, struct error *error);
void metadata_free(struct metadata *metadata);

/* The classes of our events in a stream class; 0 if it has none. */
unsigned int metadata_classes(const struct metadata *metadata, uint64_t id);

/*
 * The type of an event named like ibv_rxe:post_send, or EV_TYPES if it is not one that we know.
 * The provider's name is put in `provider`.
 */
enum ev_type metadata_event_type(const char *name, char provider[EV_STRING_SIZE]);

/* Nanoseconds since the epoch. Nonsense wraps around. */
static inline int64_t trace_clock_time(const struct trace_clock *clock, uint64_t cycles)
{
	if (unlikely(clock->frequency != NS_PER_S))
		cycles = cycles / clock->frequency * NS_PER_S +
			 cycles % clock->frequency * NS_PER_S / clock->frequency;
	return (int64_t)(cycles + clock->offset);
}
