/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The threads that sleep in ibv_get_cq_event(). */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Takes the place of read() in libibverbs. */
ssize_t sleepers_read(int fd, void *buffer, size_t size);

/* Under the core's lock: finds the threads that are asleep now, and returns their number. */
uint32_t sleepers_look(uint64_t now);

/* How many of those sleep on this channel, and for how long the first has. `fd` may be -1. */
uint32_t sleepers_on(int fd, uint64_t *asleep_ns);
