// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The lock, and the thread that does what the kernel does unasked: it takes requests and replies
 * from peers, notices their deaths, and runs timers. It starts with the first socket.
 */
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>

#include "providers/shm/cm/cm.h"
#include "util/clock.h"

/* epoll gives one of these in the high half of its data, and a handle or descriptor in the low. */
enum source {
	SOURCE_TIMER,
	SOURCE_SOCKET,
	SOURCE_KERNEL
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holder_cancel_state;
static int epoll = -1, timer = -1;
static uint64_t next_deadline = UINT64_MAX;

static void close_descriptors(void)
{
	if (epoll >= 0)
		close(epoll);
	if (timer >= 0)
		close(timer);
	epoll = timer = -1;
	next_deadline = UINT64_MAX;
}

/* A child that kept the sockets open would hide its parent's death from the peers. */
static void disown_in_child(void)
{
	close_descriptors();
	cm_ids_forked();
	cm_channels_forked();
	cm_ports_forked();
	cm_unlock();
}

static void watch_forks(void)
{
	pthread_atfork(cm_lock, cm_unlock, disown_in_child);
}

void cm_lock(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&lock);
	holder_cancel_state = state;
}

void cm_unlock(void)
{
	int state = holder_cancel_state;

	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(state, NULL);
}

static void wake_by(uint64_t deadline)
{
	struct itimerspec when = { .it_value = { deadline / NS_PER_S, deadline % NS_PER_S } };

	if (deadline >= next_deadline)
		return;
	next_deadline = deadline;
	timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL);
}

void cm_set_deadline(struct cm_id *id, uint64_t ns)
{
	id->deadline = clock_now_ns() + ns;
	wake_by(id->deadline);
}

static void run_timers(void)
{
	uint64_t now = clock_now_ns();
	struct cm_id *id;

	next_deadline = UINT64_MAX;
	LIST_FOREACH(id, &cm_ids, entry)
	{
		if (id->deadline > now) {
			wake_by(id->deadline);
		} else if (id->deadline) {
			id->deadline = 0;
			cm_expire(id);
		}
	}
}

/* The ID or channel may have gone since epoll named it. */
static void handle(enum source source, uint32_t number)
{
	struct cm_channel *channel;
	struct cm_id *id;

	if (source == SOURCE_TIMER)
		run_timers();
	else if (source == SOURCE_SOCKET && (id = cm_id_find(number)))
		cm_receive(id);
	else if (source == SOURCE_KERNEL && (channel = cm_channel_find(number)))
		cm_channel_update(channel);
}

static void *run(void *unused)
{
	struct epoll_event event;
	int count;

	prctl(PR_SET_NAME, SHM_CM_THREAD);
	while ((count = epoll_wait(epoll, &event, 1, -1)) > 0 || errno == EINTR) {
		if (count <= 0)
			continue;
		cm_lock();
		handle(event.data.u64 >> 32, (uint32_t)event.data.u64);
		cm_unlock();
	}
	return NULL;
}

static int add(int fd, enum source source, uint32_t number)
{
	struct epoll_event event = { EPOLLIN | EPOLLET,
				     { .u64 = (uint64_t)source << 32 | number } };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) ? errno : 0;
}

int cm_start_thread(void)
{
	pthread_t thread;
	int ret;

	if (epoll >= 0)
		return 0;
	epoll = epoll_create1(EPOLL_CLOEXEC);
	timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	ret = epoll < 0 || timer < 0 ? errno : add(timer, SOURCE_TIMER, 0);
	if (!ret)
		ret = start_signal_free_thread(&thread, run, NULL);
	if (ret)
		close_descriptors();
	else
		pthread_detach(thread);
	return ret;
}

int cm_watch_socket(struct cm_id *id, int socket)
{
	int ret = cm_start_thread() ?: add(socket, SOURCE_SOCKET, id->handle);

	if (ret)
		close(socket);
	else
		id->socket = socket;
	return ret;
}

int cm_watch_kernel(struct cm_channel *channel)
{
	return cm_start_thread() ?: add(channel->kernel, SOURCE_KERNEL, channel->fd);
}

void cm_unwatch(int fd)
{
	epoll_ctl(epoll, EPOLL_CTL_DEL, fd, NULL);
}

void cm_close_socket(struct cm_id *id)
{
	if (id->socket < 0)
		return;
	cm_unwatch(id->socket);
	close(id->socket);
	id->socket = -1;
}
