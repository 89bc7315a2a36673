/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Counts the events that LTTng discarded from one stream.
 *
 * Each packet carries the stream's total so far. Before lttng-ust 2.15, the thread that finishes a
 * packet last writes the total as it saw it, which can be 0, stale, or newer than the next
 * packet's. No value is above the true total, so only a rise over the highest so far is a new loss.
 */
#pragma once

#include "analyze/event.h"
#include "analyze/reader/packets.h"

/* Zeroed memory is a stream's beginning. */
struct discards {
	uint64_t highest;
	uint64_t latest;
};

/*
 * Takes a stream's next packet; `late` if it is the first that is left of more. Returns whether
 * events may be missing since the previous one, and then sets the gap's count and lower_bound.
 */
bool discards_in_packet(struct discards *discards, const struct packet *packet, bool late,
			bool last, struct event_gap *gap);

/*
 * The same from libbabeltrace2's count in `gap`, which is the difference between two packets'
 * totals. Of the first packet's it tells only that it is not 0, which `gap` has as at least 1.
 * `may_have_fallen` if the total may have run backwards since the last call, unreported.
 */
bool discards_in_message(struct discards *discards, bool may_have_fallen, struct event_gap *gap);
