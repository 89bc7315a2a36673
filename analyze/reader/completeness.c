// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/completeness.h"

#include <stdio.h>
#include <stdlib.h>

#include "analyze/reader/reader.h"
#include "util/map.h"

struct checked_process {
	bool seen;
	bool missing;
	bool unconfirmed;
};

struct check {
	struct completeness *result;
	struct map processes;
};

static struct checked_process *find(struct check *check, uint32_t host, uint32_t pid_ns,
				    uint32_t pid)
{
	return map_obtain(&check->processes, MAP_KEY((uint64_t)host << 32 | pid_ns, pid),
			  sizeof(struct checked_process));
}

static int on_event(void *data, const struct event *event)
{
	const struct event_source *source = event->source;
	struct checked_process *process;

	if (ev_infos[event->type].class == EV_CLASS_HOST)
		return 0;
	process = find(data, source->host_index, source->pid_ns, source->pid);
	if (process)
		process->seen = true;
	return !process;
}

static int on_gap(void *data, const struct event_gap *gap)
{
	struct check *check = data;
	struct checked_process *process;

	if (gap->cause == GAP_DISCARDED) {
		check->result->lost_batches |= !gap->count || gap->lower_bound;
		check->result->lost_events += gap->lower_bound ? 0 : gap->count;
	}
	if (gap->cause != GAP_MISSING && gap->cause != GAP_UNCONFIRMED)
		return 0;
	if (!gap->pid) {
		check->result->cut_short = true;
		return 0;
	}
	process = find(check, gap->host_index, gap->pid_ns, gap->pid);
	if (process)
		*(gap->cause == GAP_MISSING ? &process->missing : &process->unconfirmed) = true;
	return !process;
}

static void describe(struct completeness *result, uint32_t pid)
{
	unsigned int count = result->missing ?: result->unconfirmed;
	char who[64];

	if (count == 1)
		snprintf(who, sizeof(who), "process %u", pid);
	else
		snprintf(who, sizeof(who), "%u processes, such as %u,", count, pid);
	if (result->cut_short)
		snprintf(result->text, sizeof(result->text),
			 "LTTng did not finish the trace, so events are missing");
	else if (result->missing)
		snprintf(result->text, sizeof(result->text),
			 "events of %s are missing, and LTTng did not count them as lost", who);
	else if (result->unconfirmed)
		snprintf(result->text, sizeof(result->text),
			 "the last events of %s may be missing, as after a kill or _exit()", who);
}

static void sum_up(struct check *check)
{
	struct completeness *result = check->result;
	uint32_t missing = UINT32_MAX, unconfirmed = UINT32_MAX;

	map_for_each(&check->processes, entry) {
		const struct checked_process *process = entry->value;
		uint32_t *lowest = process->missing ? &missing : &unconfirmed;

		result->processes += process->seen;
		result->missing += process->missing;
		result->unconfirmed += process->unconfirmed && !process->missing;
		if ((process->missing || process->unconfirmed) && entry->key.low < *lowest)
			*lowest = entry->key.low;
	}
	describe(result, result->missing ? missing : unconfirmed);
}

int completeness_check(const char *folder, struct completeness *result, struct error *error)
{
	struct reader *reader = reader_open(&folder, 1, error);
	struct check check = { result };
	int status;

	*result = (struct completeness){};
	if (!reader)
		return -1;
	status = reader_run(reader, READER_CONTROL | READER_CLASS(TALLY),
			    &(struct reader_visitor){ on_event, on_gap, .data = &check }, error);
	sum_up(&check);
	if (!*result->text && reader_incomplete(reader))
		snprintf(result->text, sizeof(result->text), "part of the trace cannot be read");
	map_clear(&check.processes, free);
	reader_close(reader);
	return status > 0 ? error_set(error, "out of memory") : status;
}
