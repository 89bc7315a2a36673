/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What must be known of a trace before libbabeltrace2 is trusted with it: whose trace it is, how
 * its packets begin, and which channels hold which of our events.
 *
 * The library tells these only of a trace that is sound, so they are skimmed from the text: by
 * ctf1.c and ctf2.c. If the text is worded in a way that they do not know, fallback.c asks the
 * library instead.
 */
#pragma once

#include "format/events/events.h"
#include "util/array.h"
#include "util/error.h"

/* What a trace that `export` wrote has beyond LTTng's own. */
#define METADATA_GAP_EVENT "ibvtrace:gap"
#define METADATA_RECORDED "ibvtrace_recorded"

#define CTF2_SEPARATOR '\x1e'
#define UUID_TEXT_SIZE 40
#define ENV_VALUE_SIZE (EV_TYPES * 32)

enum packet_layout {
	PACKETS_UNKNOWN, /* only libbabeltrace2 can find its packets */
	PACKETS_LTTNG,
	PACKETS_BABELTRACE, /* written by sink.ctf.fs */
	PACKETS_BABELTRACE_COUNTING, /* the same, with a count of discarded events */
};

struct trace_clock {
	char uuid[UUID_TEXT_SIZE]; /* LTTng gives the ID of the host's boot; may be empty */
	uint64_t frequency;
	int64_t offset; /* ns from the epoch to the clock's 0 */
	double drift; /* what is added for each ns that the clock has run since `drift_from` */
	int64_t drift_from; /* ns from the clock's 0 */
};

struct metadata_channel {
	uint64_t id; /* of the stream class */
	unsigned int classes; /* READER_CLASS()es of our events in it */
};

struct metadata {
	uint64_t size; /* of the file, when it was read */
	uint64_t text_size; /* of the statements in it that are whole */
	bool ctf2;
	bool truncated;
	bool misquoted; /* a name in it has characters that its writer should have escaped */
	bool unfamiliar; /* it names events of ours, but the members after `layout` are not known */
	bool numbers_streams; /* packets say which of its channel's streams they are of */
	enum packet_layout layout;
	char uuid[UUID_TEXT_SIZE];
	char *host;
	bool narrow; /* a 32-bit program's, whose counts of discarded events have 4 bytes */
	bool per_process; /* the buffers were one process's own */
	uint32_t pid; /* of that process, in its own namespace; 0 if not known */
	uint64_t recording; /* the same in all traces of one `ibvtrace record`; else 0 */
	struct trace_clock clock;
	bool records[EV_TYPES];
	uint64_t last_channel; /* the highest ID of any stream class */
	ARRAY(struct metadata_channel) channels; /* only those with our events */
};

/* Returns 0, or -1 with nothing to free. errno then tells whether is_shortage(). */
int metadata_read(const char *path, struct metadata *metadata, struct error *error);
void metadata_free(struct metadata *metadata);

/*
 * Puts at `to` what libbabeltrace2 is to read of the file at `path`: a link if it is intact, else a
 * repaired copy. Returns 0 or -1.
 */
int metadata_link_or_repair(const struct metadata *metadata, const char *path, const char *to,
			    struct error *error);

/* The classes of our events in a stream class; 0 if it has none. */
unsigned int metadata_classes(const struct metadata *metadata, uint64_t id);

/*
 * The type of an event named like ibv_rxe:post_send, or EV_TYPES if it is not one that we know.
 * The provider's name is put in `provider`.
 */
enum ev_type metadata_event_type(const char *name, char provider[EV_STRING_SIZE]);

/* Marks the types in a list of names that are set apart by spaces, and no others. */
void metadata_parse_records(const char *names, bool records[EV_TYPES]);

/* Nanoseconds since the epoch. Nonsense wraps around. */
static inline int64_t trace_clock_time(const struct trace_clock *clock, uint64_t cycles)
{
	if (unlikely(clock->frequency != NS_PER_S))
		cycles = cycles / clock->frequency * NS_PER_S +
			 cycles % clock->frequency * NS_PER_S / clock->frequency;
	if (unlikely(clock->drift != 0))
		cycles += (int64_t)(clock->drift * (double)(int64_t)(cycles - clock->drift_from));
	return (int64_t)(cycles + clock->offset);
}

/* What trace_clock_time() added to the clock's ns to give `time`. */
static inline int64_t trace_clock_offset_at(const struct trace_clock *clock, int64_t time)
{
	int64_t since = (int64_t)((uint64_t)time - clock->offset - clock->drift_from);

	if (likely(clock->drift == 0))
		return clock->offset;
	return (int64_t)((uint64_t)clock->offset +
			 (int64_t)((double)since * clock->drift / (1 + clock->drift)));
}

/* The rest is for those that fill in a struct metadata. */

/* Returns 1 if the event is ours, 0 if it is not, or -1 when out of memory. */
int metadata_add_event(struct metadata *metadata, uint64_t channel, const char *name);
/* The entries of a trace's environment that are needed, besides the host's name. */
enum metadata_env {
	ENV_BIT_WIDTH,
	ENV_BUFFERING,
	ENV_RECORDED,
	ENV_SESSION,
	ENV_PID,
	ENV_ENTRIES
};

extern const char *const metadata_env_names[ENV_ENTRIES];
/* Takes an entry's value as text, after the last event. */
void metadata_set_env(struct metadata *metadata, enum metadata_env entry, const char *value);
/* A frequency of 0 is CTF's default. */
void metadata_set_clock(struct metadata *metadata, uint64_t frequency, int64_t seconds,
			uint64_t cycles);
void uuid_to_text(const uint8_t uuid[16], char text[UUID_TEXT_SIZE]);

/*
 * Each skims a text, and repairs it in place. Returns how many of our events it found, or -1 when
 * out of memory. `host` is left NULL if the text is not understood.
 */
int ctf1_skim(char *text, struct metadata *metadata);
int ctf2_skim(char *text, struct metadata *metadata);
