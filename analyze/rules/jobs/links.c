// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * What the counts of a link say about who waits for whom. Posted receives say nothing, since most
 * programs post them ahead of need. But two ends that have sent about as many messages as each
 * other take turns, and then the one that is ahead awaits an answer.
 */
#include <math.h>

#include "analyze/rules/jobs/private.h"

/* An end may be ahead by a few messages, or in a long exchange by a window of them. */
#define SMALL_LEAD 4U
#define LARGEST_LEAD 256U

static bool take_turns(const struct wait_link *link)
{
	uint64_t fewer = MIN(link->flows[0].messages, link->flows[1].messages);
	uint64_t lead = MAX(link->flows[0].messages, link->flows[1].messages) - fewer;

	return link->counted && fewer >= 2 && lead <= MIN(MAX(SMALL_LEAD, fewer / 8), LARGEST_LEAD);
}

/* A library's short notices upset the count of messages, but hardly that of bytes. */
static int64_t signed_lead(const struct wait_link *link, int side)
{
	const struct wait_flow *out = &link->flows[side], *in = &link->flows[!side];
	int64_t lead = (int64_t)(out->messages - in->messages);
	double mean, by_size;

	if (!link->sized || out->untaken || in->untaken || !out->bytes || !in->bytes)
		return lead;
	mean = ((double)out->bytes + (double)in->bytes) /
	       ((double)out->messages + (double)in->messages);
	by_size = ((double)out->bytes - (double)in->bytes) / mean;
	if (fabs(by_size - (double)lead) > SMALL_LEAD)
		return lead;
	return (int64_t)(by_size + (by_size < 0 ? -0.5 : 0.5));
}

int64_t link_lead(const struct wait_link *link, int side)
{
	int64_t lead = take_turns(link) ? signed_lead(link, side) : 0;

	return MAX(lead, link->flows[side].invites);
}

bool link_is_level(const struct wait_link *link)
{
	return take_turns(link) && !link_demand(link, 0) && !link_demand(link, 1);
}

enum wait_demand link_demand(const struct wait_link *link, int side)
{
	if (link->flows[side].untaken)
		return DEMAND_UNTAKEN;
	return link_lead(link, side) ? DEMAND_UNANSWERED : DEMAND_NONE;
}
