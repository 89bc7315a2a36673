// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/standstill.h"

#include <sys/param.h>

#include "record/watch.h"

/* For an alert that is late, and until the next look at a stopped process. */
#define LATE NS_PER_S
#define NEXT_LOOK (3 * NS_PER_S)

void standstill_alert(struct standstill *still, const struct alert *alert, uint64_t now)
{
	uint64_t length = MIN(alert->value * NS_PER_MS, now);

	/* An alert may be read late, as during a snapshot. That must not make a stall seem new. */
	if (!still->since || alert->stall != still->stall || now - length < still->since)
		still->since = now - length;
	still->stall = alert->stall;
	still->confirmed_at = still->since + length;
	still->holds_until = now + alert->next_ms * NS_PER_MS + LATE;
	still->waits = alert->waits;
}

void standstill_stopped(struct standstill *still, uint64_t now)
{
	if (now > still->holds_until)
		still->since = now;
	still->confirmed_at = now;
	still->holds_until = now + NEXT_LOOK;
	still->waits = false;
}

uint64_t standstill_length(const struct standstill *still, uint64_t now)
{
	return now <= still->holds_until ? still->confirmed_at - still->since : 0;
}

pid_t standstill_take_stall(struct process_watch *watch, uint64_t length, bool together,
			    uint64_t now)
{
	pid_t waiter = 0;

	array_for_each(&watch->processes, process) {
		const struct standstill *still = &process->still;

		if (standstill_length(still, now) < length) {
			if (together)
				return 0;
		} else if (!waiter && still->waits &&
			   still->since + length / 2 > still->snapshot_at) {
			waiter = process->own_pid;
		}
	}
	array_for_each(&watch->processes, process)
		if (waiter && standstill_length(&process->still, now))
			process->still.snapshot_at = now;
	return waiter;
}
