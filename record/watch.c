// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/watch.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/process.h"

#define POLL_MS 20

struct watched *watch_find(const struct process_watch *watch, pid_t pid)
{
	array_for_each(&watch->processes, process)
		if (process->pid == pid)
			return process;
	return NULL;
}

static void note_end(struct process_watch *watch, struct watched *process)
{
	process->ended_ns = clock_now_ns();
	process->status = process_status(process->pid, process->pidfd);
	epoll_ctl(watch->epoll, EPOLL_CTL_DEL, process->pidfd, NULL);
	watch->on_end(watch->argument, process);
	eventfd_write(watch->fd, 1);
}

/* The caller has the lock. */
static void note_ends(struct process_watch *watch)
{
	struct epoll_event event;

	while (epoll_wait(watch->epoll, &event, 1, 0) == 1)
		note_end(watch, watch_find(watch, (pid_t)event.data.u32));
	array_for_each(&watch->processes, process)
		if (watch->must_poll && !process->ended_ns &&
		    process_start_ticks(process->pid) != process->start_ticks)
			note_end(watch, process);
}

static void *wait_for_ends(void *argument)
{
	struct process_watch *watch = argument;
	struct pollfd fds[] = { { watch->epoll, POLLIN }, { watch->wake, POLLIN } };

	while (!watch->stopping) {
		poll(fds, ARRAY_SIZE(fds), watch->must_poll ? POLL_MS : -1);
		eventfd_read(watch->wake, &(eventfd_t){ 0 });
		pthread_mutex_lock(&watch->lock);
		note_ends(watch);
		pthread_mutex_unlock(&watch->lock);
	}
	return NULL;
}

int watch_init(struct process_watch *watch,
	       void (*on_end)(void *argument, const struct watched *process), void *argument,
	       struct error *error)
{
	*watch = (struct process_watch){
		.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.on_end = on_end,
		.argument = argument,
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (watch->fd >= 0 && watch->wake >= 0 && watch->epoll >= 0) {
		errno = pthread_create(&watch->thread, NULL, wait_for_ends, watch);
		watch->has_thread = !errno;
	}
	return watch->has_thread ? 0 : error_errno(error, "cannot watch processes");
}

void watch_stop(struct process_watch *watch)
{
	if (!watch->has_thread)
		return;
	watch->stopping = true;
	eventfd_write(watch->wake, 1);
	pthread_join(watch->thread, NULL);
	watch->has_thread = false;
}

void watch_free(struct process_watch *watch)
{
	watch_stop(watch);
	array_for_each(&watch->processes, process)
		if (process->pidfd >= 0)
			close(process->pidfd);
	free(watch->processes.items);
	close(watch->fd);
	close(watch->wake);
	close(watch->epoll);
}

struct watched *watch_add(struct process_watch *watch, pid_t pid, pid_t own_pid)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = pid };
	struct watched process = { pid, own_pid, process_pid_ns(pid),
				   .start_ticks = process_start_ticks(pid) };
	struct watched *added;

	if (!process.start_ticks || watch_find(watch, pid))
		return NULL;
	pthread_mutex_lock(&watch->lock);
	added = array_add(&watch->processes);
	if (added) {
		process.pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
		if (process.pidfd < 0 ||
		    epoll_ctl(watch->epoll, EPOLL_CTL_ADD, process.pidfd, &event)) {
			watch->must_poll = true;
			eventfd_write(watch->wake, 1);
		}
		*added = process;
		watch->ever++;
	}
	pthread_mutex_unlock(&watch->lock);
	return added;
}

/* A preloaded core is in any program, but lttng-ust comes only with a device. */
static void add_if_traceable(struct process_watch *watch, pid_t pid)
{
	if (pid > 0 && !watch_find(watch, pid) && process_has_mapped(pid, CORE_LIBRARY) > 0 &&
	    process_has_mapped(pid, UST_LIBRARY) > 0)
		watch_add(watch, pid, process_own_pid(pid));
}

void watch_discover(struct process_watch *watch, pid_t hint)
{
	const struct watched *found;
	process_list all;

	/* A member of the tracing group records processes that it may not look into. */
	if (hint && process_has_mapped(hint, CORE_LIBRARY) < 0)
		watch_add(watch, hint, process_own_pid(hint));
	add_if_traceable(watch, hint);
	found = watch_find(watch, hint);
	if (found && found->own_pid == hint)
		return;
	all = process_list_all();
	array_for_each(&all, process)
		add_if_traceable(watch, process->pid);
	free(all.items);
}

bool watch_has(const struct process_watch *watch, pid_t own_pid)
{
	array_for_each(&watch->processes, process)
		if (process->own_pid == own_pid)
			return true;
	return false;
}

bool watch_take_ended(struct process_watch *watch, struct watched *ended)
{
	struct watched *first = NULL;

	pthread_mutex_lock(&watch->lock);
	note_ends(watch);
	eventfd_read(watch->fd, &(eventfd_t){ 0 });
	array_for_each(&watch->processes, process)
		if (process->ended_ns && (!first || process->ended_ns < first->ended_ns))
			first = process;
	if (first) {
		*ended = *first;
		*first = watch->processes.items[--watch->processes.count];
		if (ended->pidfd >= 0)
			close(ended->pidfd);
	}
	pthread_mutex_unlock(&watch->lock);
	return first;
}
