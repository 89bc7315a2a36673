/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* An event as the reader hands it to the model, the statistics and the writers. */
#pragma once

#include "format/events/events.h"

/* Where an event comes from. The reader keeps one of each for as long as it lives. */
struct event_source {
	const char *host; /* one pointer for each name, as are `provider` and `device` */
	const char *provider; /* "rxe" of ibv_rxe or ibvpack_rxe; "host" for ibv_host */
	const char *device; /* empty in an event about the whole process */
	uint32_t pid;
	uint32_t host_index; /* these two count from 0 in order of appearance */
	uint32_t index;
	uint32_t pid_ns; /* tells apart containers' processes with one PID; 0 outside them */
};

struct event {
	int64_t time; /* ns since the epoch, after the host's clock correction */
	const struct event_source *source;
	enum ev_type type; /* never EV_BATCH, which arrives expanded */
	union ev_any as;
};

enum gap_cause {
	GAP_DISCARDED, /* the recording's buffers were full */
	GAP_OVERWRITTEN, /* older than what a snapshot's ring, or the chunks given, still hold */
	GAP_DAMAGED, /* in a part of the trace that cannot be read */
	GAP_MISSING, /* neither in the trace nor counted by LTTng as lost */
	GAP_UNCONFIRMED, /* no tally covers this time, as when a process is killed */
	GAP_SILENT, /* a process's tallies cease; it may only have been stopped */
	GAP_CAUSES
};

/*
 * Something is missing from a host's events between two times. Gaps may overlap, but no loss is in
 * the count of two: a gap with a count of 0 may only mark the time of losses that others count.
 */
struct event_gap {
	int64_t begin;
	int64_t end;
	const char *host;
	uint32_t host_index;
	uint32_t pid; /* 0 if it may be any process's */
	uint64_t count; /* events or packed records, not batches */
	enum gap_cause cause;
	bool lower_bound; /* more than `count` may be missing */
	bool data_only; /* no control or state event is among them */
	bool open_ended; /* it lasts to the end of all that is read with it */
	uint32_t pid_ns;
};

/* With these causes, a gap with no `pid` stands only for processes that the trace does not show. */
static inline bool gap_is_from_tallies(const struct event_gap *gap)
{
	return gap->cause >= GAP_MISSING;
}
