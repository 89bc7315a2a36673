// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A thread's schedstat begins with the ns for which it has run, and those for which it has waited
 * on a run queue. The process's CPU clock also counts the threads that have ended. We make the
 * system calls ourselves, because libraries such as libvma replace open() and read().
 */
#include "util/cpu_time.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "util/macros.h"

/* Each takes six system calls, for which an exit must wait. */
#define MOST_THREADS 512
#define LINE_SIZE 64

struct thread_sums {
	pid_t main_thread;
	unsigned int threads;
	uint64_t all_running;
	struct cpu_time *time;
};

/* lttng-ust names its threads after the program, with "-ust" at the end. */
bool thread_is_tracers(const char *name)
{
	const char *dash = strrchr(name, '-');

	return !strcmp(name, "ibvtrace") || (dash && !strcmp(dash, "-ust"));
}

static bool read_line(long tasks, pid_t tid, const char *name, char line[LINE_SIZE])
{
	long fd, length;

	snprintf(line, LINE_SIZE, "%d/%s", tid, name);
	fd = syscall(SYS_openat, tasks, line, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = syscall(SYS_read, fd, line, LINE_SIZE - 1);
	syscall(SYS_close, fd);
	line[length > 0 ? length - 1 : 0] = '\0';
	return length > 0;
}

static void add_thread(struct thread_sums *sums, long tasks, pid_t tid)
{
	char line[LINE_SIZE], *rest;
	uint64_t running, ready;

	if (!tid || sums->threads++ >= MOST_THREADS || !read_line(tasks, tid, "schedstat", line))
		return;
	running = strtoull(line, &rest, 10);
	ready = strtoull(rest, NULL, 10);
	sums->all_running += running;
	if (tid != sums->main_thread && read_line(tasks, tid, "comm", line) &&
	    thread_is_tracers(line))
		return;
	sums->time->running_ns += running;
	sums->time->queued_ns += ready;
}

static void add_threads(struct thread_sums *sums, long tasks)
{
	struct dirent64 entries[2];
	const struct dirent64 *entry;
	long size;

	while (sums->threads <= MOST_THREADS &&
	       (size = syscall(SYS_getdents64, tasks, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size; at += entry->d_reclen) {
			entry = (const void *)((const char *)entries + at);
			add_thread(sums, tasks, atoi(entry->d_name));
		}
	}
}

bool cpu_time_read(pid_t pid, struct cpu_time *time)
{
	struct thread_sums sums = { pid ?: getpid(), .time = time };
	clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;
	char path[32] = "/proc/self/task";
	struct timespec total;
	uint64_t total_ns;
	long tasks;

	*time = (struct cpu_time){};
	/* The clock comes first, so that what runs meanwhile is not taken for an ended thread. */
	if ((pid && clock_getcpuclockid(pid, &clock)) || clock_gettime(clock, &total))
		return false;
	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (tasks < 0)
		return false;
	add_threads(&sums, tasks);
	syscall(SYS_close, tasks);
	total_ns = total.tv_sec * NS_PER_S + total.tv_nsec;
	time->ended_ns = total_ns > sums.all_running ? total_ns - sums.all_running : 0;
	return time->running_ns && sums.threads <= MOST_THREADS;
}
