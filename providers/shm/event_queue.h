/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A descriptor that gives events in the kernel's format, for libibverbs' own ibv_get_cq_event()
 * and ibv_get_async_event() to read. Callers hold the engine's lock.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <rdma/ib_user_verbs.h>

struct event_queue {
	int fd, writer;
	size_t size; /* of an event; a completion event is the start of an asynchronous one */
	/* What the descriptor has no room for yet. */
	struct ib_uverbs_async_event_desc *backlog;
	size_t count, capacity;
};

/* Returns 0 or an error number. */
int event_queue_open(struct event_queue *queue, size_t size);
/* Leaves `fd` for libibverbs to close. */
void event_queue_close(struct event_queue *queue);

/* Returns how many events it added: 1, or 0 for want of memory. */
unsigned int event_queue_add(struct event_queue *queue, const void *object, uint32_t type);
/* Call it when an event has been read. */
void event_queue_refill(struct event_queue *queue);
/* Takes back an object's unread events, and returns how many there were. */
unsigned int event_queue_withdraw(struct event_queue *queue, const void *object);
