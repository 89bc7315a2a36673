// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/cpu_times.h"

#include <sys/param.h>
#include <time.h>

#include "util/clock.h"
#include "util/cpu_time.h"

#define LEAST_PERIOD (40 * NS_PER_MS)
/* With many processes, the looks take at most one part in this many of a CPU. */
#define CPU_PARTS 100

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
		struct event_writer_message message = { EV_PROCESS_CPU };
		struct cpu_time time;
		uint64_t ms;

		if (!cpu_time_read(process->pid, &time))
			continue;
		ms = howmany(time.running_ns + time.queued_ns, NS_PER_MS);
		if (ms == process->cpu_ms)
			continue;
		process->cpu_ms = ms;
		message.event.process_cpu =
			(struct ev_process_cpu){ time.running_ns, time.queued_ns, time.ended_ns,
						 process->own_pid, process->pid_ns };
		helpers_write(&recording->helpers, &message);
	}
	return clock_now_ns() + MAX(LEAST_PERIOD, CPU_PARTS * (own_cpu_ns() - start));
}
