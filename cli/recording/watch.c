// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/recording/watch.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "cli/recording/process.h"

int watch_init(struct watch *watch, struct error *error)
{
	*watch = (struct watch){ .fd = epoll_create1(EPOLL_CLOEXEC) };
	return watch->fd < 0 ? error_errno(error, "cannot watch processes") : 0;
}

void watch_free(struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->processes[i].pidfd >= 0)
			close(watch->processes[i].pidfd);
	free(watch->processes);
	close(watch->fd);
}

static struct watched *find(const struct watch *watch, pid_t pid)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->processes[i].pid == pid)
			return &watch->processes[i];
	return NULL;
}

bool watch_add(struct watch *watch, pid_t pid, pid_t own_pid)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = pid };
	struct watched process = { pid, own_pid, process_start_ticks(pid) }, *grown;

	if (!process.start_ticks || find(watch, pid))
		return false;
	grown = reallocarray(watch->processes, watch->count + 1, sizeof(*grown));
	if (!grown)
		return false;
	process.pidfd = process_open(pid);
	if (process.pidfd < 0 || epoll_ctl(watch->fd, EPOLL_CTL_ADD, process.pidfd, &event))
		watch->must_poll = true;
	watch->processes = grown;
	watch->processes[watch->count++] = process;
	watch->ever++;
	return true;
}

static void add_if_traceable(struct watch *watch, pid_t pid)
{
	/* A preloaded core is in any program, but lttng-ust comes only with a device. */
	if (pid > 0 && !find(watch, pid) && process_has_mapped(pid, CORE_LIBRARY) > 0 &&
	    process_has_mapped(pid, "/liblttng-ust.so") > 0)
		watch_add(watch, pid, process_own_pid(pid));
}

void watch_discover(struct watch *watch, pid_t hint)
{
	const struct dirent *entry;
	const struct watched *found;
	DIR *all;

	/* A member of the tracing group records processes that it may not look into. */
	if (hint && process_has_mapped(hint, CORE_LIBRARY) < 0)
		watch_add(watch, hint, process_own_pid(hint));
	add_if_traceable(watch, hint);
	found = find(watch, hint);
	if (found && found->own_pid == hint)
		return;
	all = opendir("/proc");
	if (!all)
		return;
	while ((entry = readdir(all)))
		add_if_traceable(watch, atoi(entry->d_name));
	closedir(all);
}

bool watch_has(const struct watch *watch, pid_t own_pid)
{
	for (size_t i = 0; i < watch->count; i++)
		if (watch->processes[i].own_pid == own_pid)
			return true;
	return false;
}

static struct watched *find_ended(const struct watch *watch)
{
	struct epoll_event event;

	if (epoll_wait(watch->fd, &event, 1, 0) == 1)
		return find(watch, (pid_t)event.data.u32);
	for (size_t i = 0; watch->must_poll && i < watch->count; i++)
		if (process_start_ticks(watch->processes[i].pid) != watch->processes[i].start_ticks)
			return &watch->processes[i];
	return NULL;
}

bool watch_take_ended(struct watch *watch, struct watched *ended, int *status)
{
	struct watched *process = find_ended(watch);

	if (!process)
		return false;
	*ended = *process;
	*process = watch->processes[--watch->count];
	*status = process_status(ended->pid, ended->pidfd);
	if (ended->pidfd >= 0)
		close(ended->pidfd);
	return true;
}
