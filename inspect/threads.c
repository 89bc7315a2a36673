// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/threads.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "format/shm_port.h"
#include "util/cpu_time.h"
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

static const char *state_text(char letter)
{
	if (letter == 'R')
		return "running";
	if (letter == 'T' || letter == 't')
		return "stopped";
	return letter == 'D' ? "blocked" : "sleeping";
}

/* shm0's threads stand for an adapter, and wake by themselves. */
static bool is_programs(const char *name)
{
	return !thread_is_tracers(name) && strcmp(name, SHM_DEVICE_NAME) != 0 &&
	       strcmp(name, SHM_CM_THREAD) != 0;
}

void threads_visit(pid_t pid, size_t with_waits, thread_visitor *visit, void *data)
{
	char task[64], path[96];
	const struct dirent *entry;
	size_t count = 0;
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	while (tasks && (entry = readdir(tasks))) {
		pid_t tid = atoi(entry->d_name);
		struct ev_thread_state thread = { .tid = tid };
		struct proc_stat stat;

		snprintf(task, sizeof(task), "/proc/%d/task/%d", pid, tid);
		snprintf(path, sizeof(path), "%s/stat", task);
		if (!tid || !proc_stat_read(path, &stat) || strchr("ZX", stat.state) ||
		    (tid != pid && !is_programs(stat.name)))
			continue;
		text_copy(thread.name, sizeof(thread.name), stat.name);
		text_copy(thread.state, sizeof(thread.state), state_text(stat.state));
		if (count++ < with_waits && !strchr("RTt", stat.state))
			read_wait(task, thread.waits_in);
		visit(data, &thread);
	}
	if (tasks)
		closedir(tasks);
}

uint64_t thread_switches(pid_t pid, pid_t tid)
{
	static const char key[] = "ctxt_switches:";
	char path[64], line[256];
	uint64_t sum = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/status", pid, tid);
	file = fopen(path, "re");
	while (file && fgets(line, sizeof(line), file))
		if (strstr(line, key))
			sum += strtoull(strstr(line, key) + strlen(key), NULL, 10);
	if (file)
		fclose(file);
	return sum;
}

static void add_thread(void *data, const struct ev_thread_state *thread)
{
	struct threads_look *look = data;

	look->process.running += !strcmp(thread->state, "running");
	look->process.stopped &= !strcmp(thread->state, "stopped");
	if (look->process.threads < THREADS_SHOWN)
		look->threads[look->process.threads] = *thread;
	look->process.threads++;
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
	*look = (struct threads_look){ .process.stopped = true };
	threads_visit(pid, THREADS_SHOWN, add_thread, look);
	look->digest = look->process.threads;
	for (size_t i = 0; i < THREADS_SHOWN; i++)
		look->digest = add_to_digest(add_to_digest(look->digest, look->threads[i].state),
					     look->threads[i].waits_in);
	look->digest |= 1ULL << 63;
	return look->process.threads;
}
