// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/inspection/rules.h"

#include <sys/param.h>

#include "analyze/model/activity.h"
#include "analyze/rules/diagnosis.h"

/* A thread that wakes less often than this in a second is asleep. */
#define WAKEFUL_RATE 2

int diagnose_inspection(const struct model *model, struct findings *findings, struct error *error)
{
	static const struct rule *const rules[] = {
		&seen_cq_overrun_rule,
		&seen_bad_rkey_rule,
		&seen_bad_lkey_rule,
		&seen_rnr_exhausted_rule,
		&seen_completion_error_rule,
		&seen_no_receive_rule,
		&seen_hang_rule,
		&seen_stuck_rule,
	};

	return diagnose_with(rules, ARRAY_SIZE(rules), model, NULL, findings, error);
}

static double wake_rate(const struct seen_process *process)
{
	uint64_t most = 0;

	array_for_each(&process->threads, thread)
		most = MAX(most, thread->switches);
	return (double)most * NS_PER_S / (double)process->span_ns;
}

static bool is_busy(const struct seen_process *process)
{
	array_for_each(&process->threads, thread)
		if (thread->busy)
			return true;
	return false;
}

/* A thread that sleeps on a descriptor is taken to sleep on the channel of an armed CQ. */
static bool awaits_event(const struct seen_process *process)
{
	bool armed = false;

	array_for_each(&process->cqs, cq)
		armed |= cq->armed;
	array_for_each(&process->threads, thread)
		if (armed && thread->now.waits_in[0] && !wait_is_off_files(thread->now.waits_in))
			return true;
	return false;
}

enum seen_activity seen_activity(const struct seen_process *process)
{
	if (seen_is_stopped(process))
		return ACTIVITY_STOPPED;
	if (is_busy(process) || wake_rate(process) > TIMER_RATE)
		return ACTIVITY_LOOPS;
	if (awaits_event(process))
		return ACTIVITY_AWAITS_EVENT;
	return process->polled || wake_rate(process) >= WAKEFUL_RATE ? ACTIVITY_TICKS :
								       ACTIVITY_ASLEEP;
}

struct phrase phrase_activity(const struct seen_process *process)
{
	const char *place = process->threads.items ? process->threads.items[0].now.waits_in : "";

	switch (seen_activity(process)) {
	case ACTIVITY_STOPPED:
		return phrase("stopped by a signal or a debugger");
	case ACTIVITY_ASLEEP:
		return phrase("asleep%s%s", *place ? " in " : "", place);
	case ACTIVITY_AWAITS_EVENT:
		return phrase("asleep with an armed CQ");
	default:
		if (process->polled)
			return phrase("polling");
		return is_busy(process) ? phrase("running") :
					  phrase("waking %.0f times a second", wake_rate(process));
	}
}

struct phrase phrase_seen_send(const struct ev_post_send *send, bool has_wr_id)
{
	struct model_request request = sampled_request(send, 0);

	if (has_wr_id)
		request.send_flags &= ~REQUEST_SAMPLED;
	return phrase_request(&request);
}
