// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/discards.h"

static bool take_total(struct discards *discards, uint64_t total, bool last, struct event_gap *gap)
{
	bool was_behind = discards->latest < discards->highest;

	/* Only damage gives so high a total. */
	discards->latest = total < INT64_MAX ? total : 0;
	gap->count = discards->latest > discards->highest ? total - discards->highest : 0;
	discards->highest += gap->count;
	/* A later packet makes up for one that is behind; nothing does for the last. */
	gap->lower_bound = last && total != discards->highest;
	return gap->count || was_behind || total != discards->highest;
}

bool discards_in_packet(struct discards *discards, const struct packet *packet, bool late,
			bool last, struct event_gap *gap)
{
	if (!take_total(discards, packet->discarded, last, gap))
		return false;
	/* Most of its total may be of the time before it. */
	if (late) {
		gap->count = 1;
		gap->lower_bound = true;
	}
	return true;
}

bool discards_in_message(struct discards *discards, bool may_have_fallen, struct event_gap *gap)
{
	bool unsure = may_have_fallen && discards->latest;
	bool uncounted = gap->lower_bound;
	bool lost = take_total(discards, (unsure ? 0 : discards->latest) + gap->count, true, gap);

	gap->lower_bound |= unsure || uncounted;
	return lost || unsure;
}
