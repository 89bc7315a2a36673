// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/top/waits.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "format/events/waiting.h"
#include "util/text.h"
#include "util/units.h"

#define SHORTEST_SHOWN (500 * NS_PER_MS)
/* A round that is this late is not coming. */
#define LATE_NS ((int64_t)(2 * NS_PER_S))

static struct map_key key_of(uint32_t host_index, uint32_t pid_ns, uint32_t pid)
{
	return MAP_KEY(host_index, (uint64_t)pid_ns << 32 | pid);
}

struct process_wait *waits_find(struct map *waits, uint32_t host_index, uint32_t pid_ns,
				uint32_t pid)
{
	return map_get(waits, key_of(host_index, pid_ns, pid));
}

static struct process_wait *obtain(struct map *waits, const struct event *event, uint32_t pid_ns,
				   uint32_t pid)
{
	uint32_t host_index = event->source->host_index;
	struct process_wait *wait =
		map_obtain(waits, key_of(host_index, pid_ns, pid), sizeof(*wait));

	if (wait) {
		wait->host = event->source->host;
		wait->pid = pid;
	}
	return wait;
}

bool waits_take(struct map *waits, const struct event *event)
{
	const union ev_any *as = &event->as;
	struct process_wait *wait;

	switch (event->type) {
	case EV_PROGRESS:
		wait = obtain(waits, event, event->source->pid_ns, event->source->pid);
		if (wait) {
			wait->progress = as->progress;
			wait->progress_at = event->time;
		}
		return wait;
	case EV_PROCESS_STATE:
		wait = obtain(waits, event, as->process_state.process_ns,
			      as->process_state.process);
		if (wait) {
			wait->stopped = as->process_state.stopped;
			wait->name[0] = '\0';
		}
		return wait;
	case EV_THREAD_STATE:
		wait = obtain(waits, event, as->thread_state.process_ns, as->thread_state.process);
		if (wait && !wait->name[0]) {
			text_copy(wait->name, sizeof(wait->name), as->thread_state.name);
			text_copy(wait->waits_in, sizeof(wait->waits_in),
				  as->thread_state.waits_in);
		}
		return wait;
	case EV_PROCESS_END:
		free(map_remove(waits, key_of(event->source->host_index, as->process_end.process_ns,
					      as->process_end.process)));
		return true;
	default:
		return true;
	}
}

void waits_describe(const struct process_wait *wait, int64_t now, char note[WAIT_NOTE_SIZE])
{
	const struct ev_progress *progress = wait ? &wait->progress : NULL;
	int64_t since = wait ? MAX(now - wait->progress_at, 0) : 0;

	note[0] = '\0';
	if (wait && wait->stopped)
		text_copy(note, WAIT_NOTE_SIZE, "stopped");
	if (!wait || wait->stopped || progress->still_ns < SHORTEST_SHOWN ||
	    since > (int64_t)(progress->next_ms * NS_PER_MS) + LATE_NS)
		return;
	if (progress->sampled)
		snprintf(note, WAIT_NOTE_SIZE, "no traffic %s",
			 format_ns(progress->still_ns + since).text);
	else if (ev_progress_waits(progress))
		snprintf(note, WAIT_NOTE_SIZE, "waiting %s",
			 format_ns(progress->still_ns + since).text);
	else
		snprintf(note, WAIT_NOTE_SIZE, "not polling %.16s%s%s",
			 format_ns(MIN(progress->still_ns, progress->unpolled_ns) + since).text,
			 wait->waits_in[0] ? " in " : "", wait->waits_in);
}
