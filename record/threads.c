// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "util/macros.h"
#include "util/proc_stat.h"
#include "util/text.h"

/* Leaves `word` empty if the file cannot be read. */
static void read_word(const char *task, const char *name, char word[EV_STRING_SIZE])
{
	char path[96];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", task, name);
	file = fopen(path, "re");
	if (!file || !fgets(word, EV_STRING_SIZE, file))
		*word = '\0';
	word[strcspn(word, " .\n")] = '\0';
	if (file)
		fclose(file);
}

/* A kernel without symbols gives no function. The system call needs the right to debug. */
static void read_wait(const char *task, char where[EV_STRING_SIZE])
{
	static const struct {
		long number;
		const char *name;
	} calls[] = {
		{ SYS_futex, "futex" },
		{ SYS_read, "read" },
		{ SYS_write, "write" },
		{ SYS_ioctl, "ioctl" },
		{ SYS_recvfrom, "recvfrom" },
		{ SYS_recvmsg, "recvmsg" },
		{ SYS_accept, "accept" },
		{ SYS_wait4, "wait4" },
		{ SYS_ppoll, "ppoll" },
		{ SYS_pselect6, "pselect6" },
		{ SYS_epoll_pwait, "epoll_pwait" },
		{ SYS_clock_nanosleep, "clock_nanosleep" },
#ifdef SYS_poll
		{ SYS_poll, "poll" },
		{ SYS_epoll_wait, "epoll_wait" },
		{ SYS_pause, "pause" },
#endif
	};
	char number[EV_STRING_SIZE], *end;
	long call;

	read_word(task, "wchan", where);
	if (*where && strcmp(where, "0") != 0)
		return;
	*where = '\0';
	read_word(task, "syscall", number);
	call = strtol(number, &end, 10);
	for (size_t i = 0; end != number && i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == call)
			text_copy(where, EV_STRING_SIZE, calls[i].name);
}

/* lttng-ust names its threads after the program, with "-ust" at the end. */
static bool is_tracers(const char *name)
{
	const char *dash = strrchr(name, '-');

	return !strcmp(name, "ibvtrace") || (dash && !strcmp(dash, "-ust"));
}

static void add_thread(struct threads_look *look, const char *task, pid_t tid,
		       const struct proc_stat *stat)
{
	bool running = stat->state == 'R', stopped = stat->state == 'T' || stat->state == 't';
	struct ev_thread_state *thread;

	look->process.running += running;
	look->process.stopped &= stopped;
	if (look->process.threads++ >= THREADS_SHOWN)
		return;
	thread = &look->threads[look->process.threads - 1];
	thread->tid = tid;
	text_copy(thread->name, sizeof(thread->name), stat->name);
	text_copy(thread->state, sizeof(thread->state),
		  running	     ? "running" :
		  stopped	     ? "stopped" :
		  stat->state == 'D' ? "blocked" :
				       "sleeping");
	if (!running && !stopped)
		read_wait(task, thread->waits_in);
}

static uint64_t add_to_digest(uint64_t digest, const char *text)
{
	do
		digest = digest * 1099511628211 + (unsigned char)*text;
	while (*text++);
	return digest;
}

bool threads_look(pid_t pid, struct threads_look *look)
{
	char task[64], path[96];
	const struct dirent *entry;
	DIR *tasks;

	*look = (struct threads_look){ .process.stopped = true };
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	while (tasks && (entry = readdir(tasks))) {
		pid_t tid = atoi(entry->d_name);
		struct proc_stat stat;

		snprintf(task, sizeof(task), "/proc/%d/task/%d", pid, tid);
		snprintf(path, sizeof(path), "%s/stat", task);
		if (tid && proc_stat_read(path, &stat) && stat.state != 'Z' && stat.state != 'X' &&
		    (tid == pid || !is_tracers(stat.name)))
			add_thread(look, task, tid, &stat);
	}
	if (tasks)
		closedir(tasks);
	look->digest = look->process.threads;
	for (size_t i = 0; i < THREADS_SHOWN; i++)
		look->digest = add_to_digest(add_to_digest(look->digest, look->threads[i].state),
					     look->threads[i].waits_in);
	look->digest |= 1ULL << 63;
	return look->process.threads;
}
