// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/coverage.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "abi/lttng_ust/ring_buffer.h"
#include "util/log.h"

#define MOST_TOLD 8

struct covered *coverage_get(struct coverage *coverage, pid_t pid)
{
	struct process_info info;
	bool runs = process_inspect(pid, &info);
	struct covered *found;

	for (size_t i = coverage->processes.count; i--;) {
		found = &coverage->processes.items[i];
		if (found->info.pid == pid &&
		    (!runs || found->info.start_ticks == info.start_ticks))
			return found;
	}
	found = array_add(&coverage->processes);
	if (found)
		*found = (struct covered){ info, COVERAGE_NO_BUFFERS };
	return found;
}

enum coverage_state coverage_examine(pid_t pid)
{
	if (!process_has_mapped(pid, CORE_LIBRARY))
		return COVERAGE_NO_TRACER;
	if (!process_has_mapped(pid, UST_LIBRARY))
		return COVERAGE_NO_DEVICE;
	return process_has_mapped(pid, UST_BUFFER_FILE) ? COVERAGE_RECORDED : COVERAGE_NO_BUFFERS;
}

bool coverage_has_trace(const char *folder, pid_t pid)
{
	char path[PATH_MAX + 16], pattern[64];
	const struct dirent *entry = NULL;
	DIR *traces;

	snprintf(path, sizeof(path), "%s/ust/pid", folder);
	/* NAME-PID-DATE-TIME */
	snprintf(pattern, sizeof(pattern), "*-%d-%s-%s", pid, "????????", "??????");
	traces = opendir(path);
	if (!traces)
		return false;
	while ((entry = readdir(traces)) && fnmatch(pattern, entry->d_name, 0))
		;
	closedir(traces);
	return entry;
}

size_t coverage_recorded(const struct coverage *coverage)
{
	size_t count = 0;

	array_for_each(&coverage->processes, process)
		count += process->state == COVERAGE_RECORDED;
	return count;
}

void coverage_tell(const struct coverage *coverage)
{
	static const char *const problems[] = {
		[COVERAGE_NO_TRACER] = "was not recorded: it has not loaded the tracer",
		[COVERAGE_NO_DEVICE] = "was not recorded: it has opened no device that is traced",
		[COVERAGE_NO_BUFFERS] =
			"was not recorded: the LTTng session daemon gave it no buffers",
		[COVERAGE_NO_ROOM] = "was not recorded: /dev/shm had no room for its buffers",
		[COVERAGE_MISSED] = "used an RDMA device while it was not being recorded",
	};
	size_t count = 0;

	array_for_each(&coverage->processes, process) {
		const struct process_info *info = &process->info;
		char advice[128] = "";

		if (process->state == COVERAGE_RECORDED || ++count > MOST_TOLD)
			continue;
		if (process_start_ticks(info->pid) && process->state == COVERAGE_NO_TRACER)
			snprintf(advice, sizeof(advice),
				 "; see 'ibvtrace doctor --pid %d', or try 'ibvtrace inspect %d'",
				 info->pid, info->pid);
		else if (process_start_ticks(info->pid))
			snprintf(advice, sizeof(advice), "; see 'ibvtrace doctor --pid %d'",
				 info->pid);
		log_message("process %d (%s) %s%s", info->pid, *info->name ? info->name : "ended",
			    problems[process->state], advice);
	}
	if (count > MOST_TOLD)
		log_message("%zu more were not recorded, or only in part", count - MOST_TOLD);
}

void coverage_free(struct coverage *coverage)
{
	free(coverage->processes.items);
	free(coverage->unregistered.items);
}
