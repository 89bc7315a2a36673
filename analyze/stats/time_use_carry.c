// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/stats/time_use.h"

CARRY_RESTS_ON(TIME_LONE_TURN, 6);
CARRY_RESTS_ON(TOP_CALLERS, 4);
CARRY_RESTS_ON(QP_MAKERS, 8);
CARRY_RESTS_ON(PLACED_DEVICES, 16);

static void carry_requests(struct carrier *carrier, struct request_pattern *pattern)
{
	CARRY(carrier, pattern->count);
	CARRY(carrier, pattern->bytes);
	CARRY(carrier, pattern->qp);
	CARRY(carrier, pattern->qp_lead);
}

static void carry_calls(struct carrier *carrier, struct call_pattern *pattern)
{
	CARRY(carrier, pattern->made);
	CARRY(carrier, pattern->remade);
	CARRY(carrier, pattern->destroyed);
	CARRY(carrier, pattern->longest);
	for (struct caller_time *by = pattern->callers; by < pattern->callers + TOP_CALLERS; by++) {
		CARRY(carrier, by->caller);
		CARRY(carrier, by->count);
		CARRY(carrier, by->time);
		CARRY(carrier, by->tid);
	}
}

static void carry_wait(struct carrier *carrier, struct poll_wait *wait)
{
	CARRY(carrier, wait->length);
	CARRY(carrier, wait->lay);
	CARRY(carrier, wait->count);
}

static void carry_polls(struct carrier *carrier, struct late_polls *late)
{
	carry_wait(carrier, &late->sum);
	CARRY(carrier, late->longest);
	CARRY(carrier, late->asleep);
	CARRY(carrier, late->empty_polls);
	CARRY(carrier, late->qp);
	CARRY(carrier, late->from_counts);
}

static void carry_places(struct carrier *carrier, struct time_use *use)
{
	use->maker_count = carry_at_most(carrier, use->maker_count, QP_MAKERS);
	for (struct qp_maker *maker = use->makers; maker < use->makers + use->maker_count;
	     maker++) {
		CARRY(carrier, maker->caller);
		CARRY(carrier, maker->first_qp);
		CARRY(carrier, maker->tid);
	}
	CARRY(carrier, use->cpu_nodes);
	use->placed_count = carry_at_most(carrier, use->placed_count, PLACED_DEVICES);
	for (uint32_t i = 0; i < use->placed_count; i++) {
		CARRY(carrier, use->placed[i].name_hash);
		CARRY(carrier, use->placed[i].node);
	}
}

void time_use_carry(struct carrier *carrier, struct time_use *use)
{
	CARRY_TIME(carrier, use->first);
	CARRY_TIME(carrier, use->last);
	CARRY_TIME(carrier, use->end);
	for (enum time_kind kind = 0; kind <= TIME_LONE_TURN; kind++)
		CARRY(carrier, use->spent[kind]);
	CARRY(carrier, use->sending);
	CARRY(carrier, use->send_completions);
	CARRY(carrier, use->descheduled);
	CARRY(carrier, use->empty_polls);
	CARRY(carrier, use->repeated_regions);
	CARRY(carrier, use->region_bytes);
	carry_requests(carrier, &use->stream);
	carry_requests(carrier, &use->lone);
	carry_polls(carrier, &use->late);
	carry_calls(carrier, &use->regions);
	carry_calls(carrier, &use->connections);
	carry_places(carrier, use);
	carry_wait(carrier, &use->late.unmatched);
}
