/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The rules as they judge an inspection. They have the names of those in checks/, but other
 * evidence: not what happened, only what stood still between two looks.
 */
#pragma once

#include "analyze/model/seen.h"
#include "analyze/rules/rule.h"

extern const struct rule seen_bad_rkey_rule, seen_bad_lkey_rule, seen_rnr_exhausted_rule,
	seen_completion_error_rule, seen_cq_overrun_rule, seen_no_receive_rule, seen_hang_rule,
	seen_stuck_rule;

/* Runs them on a finished model that model_add_inspection() has filled. Returns 0 or -1. */
int diagnose_inspection(const struct model *model, struct findings *findings, struct error *error);

/* How a process spent the time between the looks, the most wakeful last. */
enum seen_activity {
	ACTIVITY_STOPPED,
	ACTIVITY_ASLEEP,
	ACTIVITY_AWAITS_EVENT, /* on a completion channel */
	ACTIVITY_TICKS, /* it wakes as often as a timer, or a slow loop, would */
	ACTIVITY_LOOPS, /* it polls, sleeps between its polls, or computes */
};

enum seen_activity seen_activity(const struct seen_process *process);

/* "stopped", "asleep in do_wait", "running", "wakes 950 times/s". */
struct phrase phrase_activity(const struct seen_process *process);

/* "SEND wr_id 0x2a"; or with its index, where there is no wr_id. */
struct phrase phrase_seen_send(const struct ev_post_send *send, bool has_wr_id);

static inline bool watched_long(const struct process *process)
{
	return process_seen(process)->span_ns >= INSPECTION_STILL_NS;
}

/* Findings are ordered by time, which here stands for how near the cause each kind is. */
enum seen_order {
	ORDER_FAILURE = 1,
	ORDER_HANG,
	ORDER_STUCK,
	ORDER_SEQUEL
};
