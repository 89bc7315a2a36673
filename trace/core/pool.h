/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The core's memory. It stays off the program's heap, which after ibv_fork_init() can have holes
 * in a child. Call these under the core's lock.
 */
#pragma once

#include <stddef.h>

#define POOL_MAX_SIZE 16384

/* Zeroed, and in cache lines of its own. NULL when out of memory or above POOL_MAX_SIZE. */
void *pool_alloc(size_t size);
void pool_free(void *memory, size_t size);
