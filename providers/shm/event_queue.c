// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "providers/shm/event_queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A socket, unlike a pipe, can be read without blocking whatever flags the program gave it. */
int event_queue_open(struct event_queue *queue, size_t size)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds))
		return errno;
	*queue = (struct event_queue){ .fd = fds[0], .writer = fds[1], .size = size };
	return 0;
}

void event_queue_close(struct event_queue *queue)
{
	close(queue->writer);
	free(queue->backlog);
}

static bool make_room(struct event_queue *queue)
{
	size_t capacity = 2 * queue->capacity + 16;
	void *larger;

	if (queue->count < queue->capacity)
		return true;
	larger = reallocarray(queue->backlog, capacity, sizeof(*queue->backlog));
	if (!larger)
		return false;
	queue->backlog = larger;
	queue->capacity = capacity;
	return true;
}

void event_queue_refill(struct event_queue *queue)
{
	int saved_errno = errno, cancel;
	size_t sent = 0;

	if (!queue->count)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	while (sent < queue->count && send(queue->writer, &queue->backlog[sent], queue->size,
					   MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
		sent++;
	pthread_setcancelstate(cancel, NULL);
	queue->count -= sent;
	memmove(queue->backlog, queue->backlog + sent, queue->count * sizeof(*queue->backlog));
	errno = saved_errno;
}

unsigned int event_queue_add(struct event_queue *queue, const void *object, uint32_t type)
{
	if (!make_room(queue))
		return 0;
	queue->backlog[queue->count++] = (struct ib_uverbs_async_event_desc){
		.element = (uintptr_t)object,
		.event_type = type,
	};
	event_queue_refill(queue);
	return 1;
}

unsigned int event_queue_withdraw(struct event_queue *queue, const void *object)
{
	struct ib_uverbs_async_event_desc event = {};
	int saved_errno = errno, cancel;
	size_t taken = 0, kept = 0, withdrawn;

	/* All go back to the front of the backlog, in their order. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	while (make_room(queue) && recv(queue->fd, &event, queue->size, MSG_DONTWAIT) > 0) {
		memmove(queue->backlog + taken + 1, queue->backlog + taken,
			(queue->count++ - taken) * sizeof(event));
		queue->backlog[taken++] = event;
	}
	pthread_setcancelstate(cancel, NULL);
	errno = saved_errno;
	for (size_t i = 0; i < queue->count; i++)
		if (queue->backlog[i].element != (uintptr_t)object)
			queue->backlog[kept++] = queue->backlog[i];
	withdrawn = queue->count - kept;
	queue->count = kept;
	event_queue_refill(queue);
	return withdrawn;
}
