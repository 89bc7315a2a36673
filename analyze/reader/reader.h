/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads LTTng traces, through libbabeltrace2, into one sequence of events in time order.
 *
 * Each fact arrives once, whichever events, batches or overlapping snapshots hold it. Batches
 * arrive expanded, and a failed completion arrives as EV_COMPLETION, never EV_COMPLETION_ERROR.
 * `echo` is always 0. A post's SGEs follow it, though other threads' events may come between.
 *
 * Digests (event_file.h) are read as traces are.
 *
 * Decoding runs in child processes, so that damaged input costs only itself. See util/cleanup.h for
 * what ends those on a signal. Not thread safe.
 */
#pragma once

#include "analyze/event.h"
#include "util/error.h"

struct reader;

/* Any member may be NULL. A callback that returns other than 0 ends the pass. */
struct reader_visitor {
	/* `event` is valid during the call; its source, until the reader is closed. */
	int (*event)(void *data, const struct event *event);
	/*
	 * Comes in the order of its `begin`, if that is known in time, and always by its `end`.
	 * The totals' `first_time` is set by then, even for a gap before the first event.
	 */
	int (*gap)(void *data, const struct event_gap *gap);
	/* From 0 to 1, several times a second at most. */
	void (*progress)(void *data, double fraction);
	void *data;
};

/* A set of classes of events. */
#define READER_CLASS(class) (1U << EV_CLASS_##class)
#define READER_ALL (~0U)
/* What a pass can read without touching the streams that `ibvtrace record` fills with requests. */
#define READER_CONTROL (READER_CLASS(CONTROL) | READER_CLASS(STATE) | READER_CLASS(HOST))

struct reader_options {
	unsigned int jobs; /* the most decoders at a time; 0 for one on each CPU */
	/* For long work outside a visitor's pass, such as "Opening". It may be called very often.
	 */
	void (*progress)(const char *stage, double fraction);
	/* Folders with no readable trace are no error. Any damage is then in the notices. */
	bool may_be_empty;
};

static inline void reader_options_progress(const struct reader_options *options, const char *stage,
					   double fraction)
{
	if (options->progress)
		options->progress(stage, fraction);
}

/*
 * Finds the traces and digests in and below each path, and reads their metadata. Returns NULL if a
 * path is neither and holds none, or if none can be read.
 */
struct reader *reader_open(const char *const *paths, size_t count, struct error *error);
struct reader *reader_open_with(const char *const *paths, size_t count,
				const struct reader_options *options, struct error *error);
const struct reader_options *reader_options(const struct reader *reader);
void reader_close(struct reader *reader);

/*
 * One pass from the start, over the events of the given classes; there may be any number of passes.
 * Expanded batches are of class DATA, and failed completions come with DATA or FAULT. Returns 0, or
 * what a callback returned (make it positive), or -1 with `error` set. Damage is not an error but
 * a notice.
 */
int reader_run(struct reader *reader, unsigned int classes, const struct reader_visitor *visitor,
	       struct error *error);

/* Hosts are known as soon as the reader is open; `index` is event_source's `host_index`. */
uint32_t reader_host_count(const struct reader *reader);
const char *reader_host_name(const struct reader *reader, uint32_t index);

/*
 * When the host's recording ended, with the current correction; 0 if that is not known. A program
 * that hangs has its last event long before.
 */
int64_t reader_host_end(const struct reader *reader, uint32_t host_index);

/* In later passes, `ns` is added to the host's times before the hosts are merged. */
void reader_correct_clock(struct reader *reader, uint32_t host_index, int64_t ns);
/* So is `drift` for each ns since `from`, which is a time before any correction. */
void reader_correct_drift(struct reader *reader, uint32_t host_index, double drift, int64_t from);

/*
 * Whether the host's recording had this event enabled, even if none occurred; known as soon as the
 * reader is open. Batches count as every type of class DATA, and EV_COMPLETION_ERROR is also true
 * if all completions were recorded.
 */
bool reader_host_records(const struct reader *reader, uint32_t host_index, enum ev_type type);

/* What the latest pass has met so far. */
struct reader_totals {
	uint64_t events; /* delivered */
	uint64_t by_type[EV_TYPES];
	uint64_t lost; /* the sum of the gaps' counts, but for GAP_MISSING */
	bool lost_is_lower_bound;
	uint64_t missing; /* the sum of those */
	unsigned int causes; /* a bit for each cause that a gap has had */
	bool covered; /* tallies cover every process to its end, or the recording's */
	int64_t first_time; /* of the first and the last event delivered; 0 if there is none */
	int64_t last_time;
};

const struct reader_totals *reader_totals(const struct reader *reader);

enum reader_notice_kind {
	READER_NO_VERBS_EVENTS,
	READER_TRUNCATED,
	READER_DAMAGED,
};

struct reader_notice {
	enum reader_notice_kind kind;
	const char *text; /* a whole message that names the file; not yet escaped */
};

/* What the user should be told, each thing once. Whole after a pass over READER_ALL. */
const struct reader_notice *reader_notices(const struct reader *reader, size_t *count);

/* Whether part of the input could not be read. */
bool reader_incomplete(const struct reader *reader);

/* After a pass: whether all that is known to be absent is counted as lost or overwritten. */
bool reader_is_complete(const struct reader *reader);

/*
 * Follows the LTTng live session at a URL such as net://localhost/host/HOST/SESSION. Hosts appear
 * as they send. reader_poll() takes the place of reader_run().
 */
struct reader *reader_open_live(const char *url, struct error *error);

/* Readable when reader_poll() has something to do. */
int reader_fd(const struct reader *reader);

/*
 * Delivers some of what has arrived, without waiting. Returns 0 if more may come, 1 if the session
 * has ended, or -1 with `error` set, also when a callback refuses.
 */
int reader_poll(struct reader *reader, const struct reader_visitor *visitor, struct error *error);

/* Whether a live session is being followed: what was recorded before that is never delivered. */
bool reader_attached(const struct reader *reader);

/* The time up to which a live session has been delivered; 0 until the decoder first says. */
int64_t reader_time(const struct reader *reader);
