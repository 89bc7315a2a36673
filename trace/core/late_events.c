// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/late_events.h"

#include "util/clock.h"

enum {
	FREE,
	BUSY,
	READY
};

static bool take(struct late_event *event, int state)
{
	return event->state == state && atomic_compare_exchange_strong(&event->state, &state, BUSY);
}

bool late_events_add(struct late_event *table, size_t size, const struct tracked_device *device,
		     enum ev_type type, const union late_fields *fields)
{
	for (struct late_event *event = table; event < table + size; event++) {
		if (!take(event, FREE))
			continue;
		event->type = type;
		event->time = clock_now_ns();
		event->device = device;
		event->fields = *fields;
		event->state = READY;
		return true;
	}
	return false;
}

static void write_event(struct late_event *event)
{
	const struct sink *sink = device_sink(event->device);
	const uint64_t late_ns = clock_now_ns() - event->time;

	if (event->type == EV_MR_UNMAPPED)
		event->fields.mr_unmapped.late_ns = late_ns;
	else if (event->type == EV_CHILD_CALL)
		event->fields.child_call.late_ns = late_ns;
	else
		event->fields.child_lost_page.late_ns = late_ns;
	if (sink)
		sink->emit(event->type, event->device->name, &event->fields, 0, NULL);
}

void late_events_flush(struct late_event *table, size_t size)
{
	for (struct late_event *event = table; event < table + size; event++) {
		if (take(event, READY)) {
			write_event(event);
			event->state = FREE;
		}
	}
}

void late_events_forget(struct late_event *table, size_t size)
{
	for (size_t i = 0; i < size; i++)
		table[i].state = FREE;
}
