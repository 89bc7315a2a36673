// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/cpu_times.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "inspect/threads.h"
#include "util/clock.h"

#define LEAST_PERIOD (40 * NS_PER_MS)
/* With many processes, the looks take at most one part in this many of a CPU. */
#define CPU_PARTS 100

struct cpu_look {
	pid_t pid;
	struct ev_process_cpu times;
};

static void add_thread(void *data, const struct ev_thread_state *thread)
{
	struct cpu_look *look = data;
	char path[64], line[96], *rest;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/task/%u/schedstat", look->pid, thread->tid);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(line, sizeof(line), file)) {
		look->times.running_ns += strtoull(line, &rest, 10);
		look->times.queued_ns += strtoull(rest, NULL, 10);
	}
	fclose(file);
}

static uint64_t own_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

uint64_t cpu_times_write(struct recording *recording)
{
	uint64_t start = own_cpu_ns();

	array_for_each(&recording->watch.processes, process) {
		struct cpu_look look = {
			process->pid, { .process = process->own_pid, .process_ns = process->pid_ns }
		};
		uint64_t ms;

		threads_visit(process->pid, 0, add_thread, &look);
		ms = howmany(look.times.running_ns + look.times.queued_ns, NS_PER_MS);
		/* A kernel that does not keep these times gives zeros. */
		if (!ms || ms == process->cpu_ms)
			continue;
		process->cpu_ms = ms;
		helpers_write(&recording->helpers,
			      &(struct event_writer_message){ EV_PROCESS_CPU,
							      .event.process_cpu = look.times });
	}
	return clock_now_ns() + MAX(LEAST_PERIOD, CPU_PARTS * (own_cpu_ns() - start));
}
