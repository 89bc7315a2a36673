/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What libibverbs and librdmacm are known to do inside their public functions. These habits hold in
 * rdma-core 44 to 65. Where one does not, the import is not found or a check fails, and less is
 * recorded.
 *
 * - Before its first command, librdmacm calls ibv_get_device_list(), which calls nl_socket_alloc()
 *   each time, and then ibv_get_device_index(). These are the cues to look for it.
 * - librdmacm passes each command to the kernel in one call of write().
 * - rdma_destroy_event_channel() calls close(), and the kernel then destroys the IDs that are left.
 * - rdma_destroy_id() and rdma_migrate_id() then wait in pthread_cond_wait() until the ID's events
 *   are acknowledged. library_cm_acknowledged() checks that a wait is that one.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The beginnings of their SONAMEs. */
#define LIBRARY_VERBS "libibverbs"
#define LIBRARY_CM "librdmacm"

/*
 * Makes the first such library call `replacement` for `symbol`, and keeps it loaded. What it called
 * until now is first stored in `*real`, which must be NULL: of several threads, only one succeeds.
 * Returns an address inside the library, or NULL if nothing was changed.
 */
const void *library_redirect(const char *library, const char *symbol, void *replacement,
			     _Atomic(void *) *real);

/*
 * For a wait of librdmacm's, with `mutex` held: how many events of the ID that the kernel knows as
 * `handle` have been acknowledged. Returns -1 if the wait is not for that ID.
 */
int library_cm_acknowledged(const pthread_cond_t *cond, const pthread_mutex_t *mutex,
			    uint32_t handle);
