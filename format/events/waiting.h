/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How the recorder and `top` read a `progress` event. */
#pragma once

#include "format/events/events.h"
#include "util/macros.h"

/*
 * Whether a process whose traffic stands still goes on polling, or awaits a completion's event. One
 * that drives its queues itself may always be polling.
 */
static inline bool ev_progress_waits(const struct ev_progress *progress)
{
	return progress->armed || progress->sleepers || progress->sampled ||
	       (progress->unpolled_ns < progress->still_ns / 2 &&
		progress->unpolled_ns < 2 * NS_PER_S);
}
