/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A position in one stream of a trace in files. A cursor holds the stream's next event or gap.
 *
 * CTF has no checksums, so each event's time is checked against its packet's, which packets.c has
 * read beforehand. After an event that does not fit, or an error from libbabeltrace2, the rest of
 * the packet becomes a GAP_DAMAGED and reading goes on with the next packet. Before that, salvage.c
 * gives any batches in the rest that are intact.
 */
#pragma once

#include "analyze/reader/decoder.h"
#include "analyze/reader/discards.h"
#include "analyze/reader/salvage.h"

enum cursor_state {
	CURSOR_UNOPENED, /* stands for a trace whose streams are still to be connected */
	CURSOR_NEW, /* nothing is read yet */
	CURSOR_EVENT,
	CURSOR_SALVAGED, /* a batch, which is in `salvage` */
	CURSOR_GAP,
	CURSOR_LAST_GAP,
	CURSOR_DONE,
};

/* What the cursors of a pass share. */
struct cursors {
	struct decoder *decoder;
	int64_t end; /* of all the traces */
	double bytes;
	double bytes_done;
	double reported; /* the fraction */
	unsigned int folders; /* made so far in the temporary folder */
	unsigned int reopened;
	bool out_of_resources; /* a read failed for want of room, as the decoder's `error` says */
};

struct cursor {
	enum cursor_state state;
	int64_t time;
	const bt_message *message; /* with CURSOR_EVENT */
	const struct field_map *map;
	struct event_gap gap;

	struct cursors *all;
	const struct catalog_trace *trace;
	const struct catalog_stream *stream;
	struct origin origin;

	bt_message_iterator *iterator;
	bt_message_iterator_next_status status; /* of its latest read */
	const bt_trace_class *class; /* NULL before the stream's beginning */
	bool failed; /* an earlier iterator did */
	uint64_t reads;
	bt_message_array_const messages;
	uint64_t count;
	uint64_t next;

	const struct packet *packet; /* NULL before the first */
	uint64_t cycles; /* of the latest event or packet boundary */
	bool repeating; /* this packet overlaps the one before it */
	bool skipping; /* the rest of this packet is skipped */
	struct salvage salvage;
	struct discards discards;
	const struct packet *counted; /* the latest whose discarded events are told of */
};

static inline int64_t cursor_time(const struct cursor *cursor, uint64_t cycles)
{
	return trace_clock_time(&cursor->origin.clock, cycles);
}

/* Makes the next thing a gap, which begins at `cycles`. */
void cursor_set_gap(struct cursor *cursor, enum cursor_state state, enum gap_cause cause,
		    uint64_t cycles, int64_t end);

/* Whether it is done, and no read of its stream failed. */
bool cursor_ended_well(const struct cursor *cursor);

/* Forgets the event classes of a trace whose cursors have all ended well. */
void cursors_release(struct cursor *cursors);

/* The rest return 0, or -1 with the decoder's `error` set. */

/*
 * Adds to the decoder's graph a source for `count` cursors of one trace, and so gives them their
 * iterators at decoder_start().
 */
int cursors_connect(struct cursor *cursors, size_t count);

/* Passes on the cursor's event or gap, and finds the next. */
int cursor_step(struct cursor *cursor);
