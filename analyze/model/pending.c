// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <sys/param.h>

#include "analyze/model/private.h"

/* The tracer repeats a call_pending within this time, and twice that leaves it room. */
#define REPEAT_NS (10 * (int64_t)NS_PER_S)

static struct pending_call *find(const struct process *process, uint32_t serial)
{
	array_for_each(&process->pending_calls, pending)
		if (pending->call.serial == serial)
			return pending;
	return NULL;
}

void pending_take(struct device *device, const struct event *event)
{
	const struct ev_call_pending *call = &event->as.call_pending;
	struct process *process = device->process;
	struct pending_call *pending;

	if (event->type == EV_CALL_PENDING) {
		pending = find(process, call->serial) ?:
				  checked(device->model, array_add(&process->pending_calls));
		if (pending)
			*pending = (struct pending_call){
				*call, device,
				call_begin(event, &(struct ev_call){ call->waited_ns }), event->time
			};
	} else if (event->type == EV_CALL_RESUMED) {
		pending = find(process, event->as.call_resumed.serial);
		if (pending)
			*pending = process->pending_calls.items[--process->pending_calls.count];
	}
}

int64_t pending_call_lasted(const struct process *process, const struct pending_call *pending)
{
	if (!process->pub.host->records[EV_CALL_RESUMED] ||
	    process->last_time - pending->last_seen > 2 * REPEAT_NS)
		return -1;
	return MAX(process->pub.ended, process->last_time) - pending->began;
}
