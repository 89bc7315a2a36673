// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/process.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/pid_ns.h"
#include "util/proc_stat.h"
#include "util/text.h"

/* PIDFD_GET_INFO of Linux 6.15, which older headers lack. */
struct exit_info {
	uint64_t mask;
	uint32_t identity[13];
	int32_t exit_code;
};
#define EXIT_INFO_GET _IOWR(0xFF, 11, struct exit_info)
#define EXIT_INFO_STATUS 8

/* Room for a line of /proc/PID/maps. */
#define LINE_SIZE (PATH_MAX + 128)

struct proc_path {
	char text[64];
};

static struct proc_path proc_path(pid_t pid, const char *file)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, file);
	return path;
}

/* A main thread that left before the others is a zombie too. */
static bool has_ended(const struct proc_stat *stat)
{
	return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

uint64_t process_start_ticks(pid_t pid)
{
	struct process_info info;

	process_inspect(pid, &info);
	return info.start_ticks;
}

bool process_await_end(pid_t pid, unsigned int ms)
{
	uint64_t ticks = process_start_ticks(pid);

	for (unsigned int waited = 0; ticks && process_start_ticks(pid) == ticks; waited += 2) {
		if (waited >= ms)
			return false;
		usleep(2000);
	}
	return true;
}

/* To those who may not inspect a process, its exit code reads as 0. */
static bool may_inspect(pid_t pid)
{
	char target[64];

	return readlink(proc_path(pid, "ns/user").text, target, sizeof(target)) > 0;
}

/* /proc knows until the parent has reaped it, and the pidfd from then on. */
int process_status(pid_t pid, int pidfd)
{
	struct exit_info info = { .mask = EXIT_INFO_STATUS };
	struct proc_stat stat;

	if (proc_stat_read(proc_path(pid, "stat").text, &stat) && has_ended(&stat) &&
	    (stat.exit_code || may_inspect(pid)))
		return stat.exit_code;
	if (pidfd >= 0 && !ioctl(pidfd, EXIT_INFO_GET, &info) && (info.mask & EXIT_INFO_STATUS))
		return info.exit_code;
	return -1;
}

/* 1 if a line of the file has `text`, and is then in `line`; 0 if none has; -1 if we may not look.
 */
static int find_line(pid_t pid, const char *name, const char *text, char line[LINE_SIZE])
{
	FILE *file = fopen(proc_path(pid, name).text, "re");
	bool found = false;

	if (!file)
		return -1;
	while (!found && fgets(line, LINE_SIZE, file))
		found = strstr(line, text);
	fclose(file);
	return found;
}

/* The last number on a line of /proc/PID/status, or else `pid`. */
static pid_t status_pid(pid_t pid, const char *label)
{
	char line[LINE_SIZE];

	if (find_line(pid, "status", label, line) <= 0)
		return pid;
	return atoi(strrchr(line, '\t')) ?: pid;
}

pid_t process_own_pid(pid_t pid)
{
	return status_pid(pid, "NSpid:\t");
}

uint32_t process_pid_ns(pid_t pid)
{
	return pid_ns_at(proc_path(pid, "ns/pid").text);
}

pid_t process_of_thread(pid_t thread)
{
	return status_pid(thread, "Tgid:\t");
}

int process_has_mapped(pid_t pid, const char *name)
{
	char line[LINE_SIZE];

	return find_line(pid, "maps", name, line);
}

bool process_has_open(pid_t pid, const char *name)
{
	DIR *fds = opendir(proc_path(pid, "fd").text);
	const struct dirent *entry;
	char target[PATH_MAX];
	bool found = false;

	while (fds && !found && (entry = readdir(fds))) {
		ssize_t length = readlinkat(dirfd(fds), entry->d_name, target, sizeof(target));

		found = length > 0 && memmem(target, length, name, strlen(name));
	}
	if (fds)
		closedir(fds);
	return found;
}

bool process_inspect(pid_t pid, struct process_info *info)
{
	struct proc_stat stat;

	*info = (struct process_info){ .pid = pid };
	if (!proc_stat_read(proc_path(pid, "stat").text, &stat) || has_ended(&stat))
		return false;
	info->parent = stat.parent;
	info->start_ticks = stat.start_ticks ?: 1;
	info->stopped = stat.state == 'T' || stat.state == 't';
	info->main_ended = stat.state == 'Z';
	text_copy(info->name, sizeof(info->name), stat.name);
	return true;
}

static void move_children(process_list *from, pid_t parent, process_list *to)
{
	struct process_info *added;

	array_for_each(from, info) {
		if (info->parent == parent && (added = array_add(to))) {
			*added = *info;
			info->parent = -1;
		}
	}
}

process_list process_list_all(void)
{
	process_list all = {};
	struct process_info info, *added;
	const struct dirent *entry;
	DIR *proc = opendir("/proc");

	while (proc && (entry = readdir(proc)))
		if (atoi(entry->d_name) > 0 && process_inspect(atoi(entry->d_name), &info) &&
		    (added = array_add(&all)))
			*added = info;
	if (proc)
		closedir(proc);
	return all;
}

process_list process_descendants(pid_t parent, bool deep)
{
	process_list all = process_list_all(), found = {};

	move_children(&all, parent, &found);
	for (size_t i = 0; deep && i < found.count; i++)
		move_children(&all, found.items[i].pid, &found);
	free(all.items);
	return found;
}
