// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An event channel. Its events are in a list, and the program's descriptor is one end of a socket
 * pair that holds bytes exactly while there is an event. So poll, epoll, O_NONBLOCK, SA_RESTART and
 * thread cancellation all work on it as they do on the kernel's.
 */
#include <poll.h>
#include <stdlib.h>

#include "providers/shm/cm/cm.h"

static struct map channels; /* by `fd` */

static void close_ends(struct cm_channel *channel)
{
	if (channel->bell >= 0)
		close(channel->bell);
	if (channel->kernel >= 0)
		close(channel->kernel);
	channel->bell = channel->kernel = -1;
}

static void put(struct cm_channel *channel)
{
	if (--channel->references)
		return;
	close_ends(channel);
	free(channel);
}

struct cm_channel *cm_channel_find(int fd)
{
	return map_get(&channels, MAP_KEY(0, fd));
}

int cm_channel_open(int kernel)
{
	struct cm_channel *channel = malloc(sizeof(*channel)), *stale;
	int ends[2], ret;

	if (!channel || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		free(channel);
		if (kernel >= 0)
			close(kernel);
		return -1;
	}
	*channel = (struct cm_channel){ ends[0], ends[1], kernel, .references = 1 };
	TAILQ_INIT(&channel->events);
	/* The program has closed that one behind librdmacm's back. */
	stale = cm_channel_find(channel->fd);
	if (stale)
		cm_channel_close(stale);
	ret = kernel >= 0 ? cm_watch_kernel(channel) : 0;
	if (!ret && map_put(&channels, MAP_KEY(0, channel->fd), channel))
		return channel->fd;
	close(channel->fd);
	put(channel);
	errno = ret ?: ENOMEM;
	return -1;
}

/* A thread that waits for an event goes on waiting, as it does in the kernel. */
void cm_channel_close(struct cm_channel *channel)
{
	struct cm_id *id = LIST_FIRST(&cm_ids);

	map_remove(&channels, MAP_KEY(0, channel->fd));
	channel->fd = -1;
	while (id) {
		if (id->channel != channel) {
			id = LIST_NEXT(id, entry);
			continue;
		}
		/* It may take others with it. */
		cm_id_free(id);
		id = LIST_FIRST(&cm_ids);
	}
	if (channel->kernel >= 0)
		cm_unwatch(channel->kernel);
	put(channel);
}

void cm_channels_forked(void)
{
	map_for_each(&channels, entry) {
		struct cm_channel *channel = entry->value;

		close_ends(channel);
		channel->inherited = true;
		channel->references = 1;
	}
}

/* Each event rings, for those who wait for edges. A socket that is full is readable already. */
static void ring(struct cm_channel *channel)
{
	send(channel->bell, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void cm_channel_update(struct cm_channel *channel)
{
	struct pollfd kernel = { channel->kernel, POLLIN };
	char bytes[512];

	if (channel->fd < 0 || channel->inherited)
		return;
	if (!TAILQ_EMPTY(&channel->events) || (kernel.fd >= 0 && poll(&kernel, 1, 0) > 0))
		ring(channel);
	else
		while (recv(channel->fd, bytes, sizeof(bytes), MSG_DONTWAIT) == sizeof(bytes))
			;
}

int cm_raise(struct cm_id *owner, const struct rdma_ucm_event_resp *response)
{
	struct cm_event *event;

	/* As in the kernel, a request that fails before it is accepted only makes that fail. */
	if (!owner->uid)
		return 0;
	event = malloc(sizeof(*event));
	if (!event)
		return ENOMEM;
	*event = (struct cm_event){ .owner = owner, .response = *response };
	event->response.uid = owner->uid;
	TAILQ_INSERT_TAIL(&owner->channel->events, event, entry);
	ring(owner->channel);
	return 0;
}

int cm_raise_plain(struct cm_id *id, enum cm_event_type type, int status)
{
	return cm_raise(id, &(struct rdma_ucm_event_resp){
				    .id = id->handle, .event = type, .status = status });
}

void cm_move_events(struct cm_id *id, struct cm_channel *to)
{
	struct cm_channel *from = id->channel;

	if (!from || from == to)
		return;
	for (struct cm_event *event = TAILQ_FIRST(&from->events), *next; event; event = next) {
		next = TAILQ_NEXT(event, entry);
		if (event->owner != id)
			continue;
		TAILQ_REMOVE(&from->events, event, entry);
		if (to)
			TAILQ_INSERT_TAIL(&to->events, event, entry);
		else
			free(event);
	}
	cm_channel_update(from);
	if (to)
		cm_channel_update(to);
}

static int take_event(struct cm_channel *channel, const struct cm_command *command)
{
	struct cm_event *event = TAILQ_FIRST(&channel->events);
	struct cm_id *request;

	if (!event)
		return channel->kernel >= 0 ? cm_kernel_execute(channel, command) : EAGAIN;
	TAILQ_REMOVE(&channel->events, event, entry);
	event->owner->events_reported++;
	request = cm_id_find(event->response.id);
	if (request && request->listener) {
		request->listener = NULL;
		request->channel = channel;
	}
	cm_respond(command, &event->response, sizeof(event->response));
	free(event);
	return 0;
}

static void put_when_cancelled(void *channel)
{
	cm_lock();
	put(channel);
	cm_unlock();
}

/* Without the lock. It fails with EAGAIN if the program has made the descriptor non-blocking. */
static int await_bell(struct cm_channel *channel, int fd)
{
	volatile int ret; /* the clean-up uses setjmp() */
	char byte;

	pthread_cleanup_push(put_when_cancelled, channel);
	ret = recv(fd, &byte, 1, MSG_PEEK) < 0 ? errno : 0;
	pthread_cleanup_pop(false);
	return ret;
}

int cm_get_event(struct cm_channel *channel, const struct cm_command *command)
{
	int ret, fd = channel->fd;

	channel->references++;
	for (;;) {
		ret = channel->fd < 0 ? EBADF : take_event(channel, command);
		cm_channel_update(channel);
		if (ret != EAGAIN)
			break;
		cm_unlock();
		ret = await_bell(channel, fd);
		cm_lock();
		if (ret)
			break;
	}
	put(channel);
	return ret;
}
