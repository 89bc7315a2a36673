/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * MRs and AHs whose entry into the registry is put off until someone records. Functions that do not
 * say "under the lock" may be called from any thread or signal handler, and need not return.
 */
#pragma once

#include "format/deferred_tables.h"
#include "trace/core/registry.h"

/* Under the lock, before a context is used. It makes the first room. */
void deferred_prepare(void);

/*
 * As call_add(), for an object that is to get a new serial number. Returns false if it must go into
 * the registry instead. It may change errno.
 */
bool deferred_add(struct tracked_context *context, void *verbs, enum object_kind kind, uint32_t *id,
		  const void *state, size_t size);

/* Ask this before the registry, to which the object may move at any moment. */
bool deferred_has(const void *verbs, enum object_kind kind);

/*
 * These bracket the provider's destroying of an object. The first copies its state, or returns NULL
 * if it is not here. The second returns false if it has been moved meanwhile. The caller must then
 * take the lock and call the third, which gives its entry in the registry, or NULL.
 */
struct deferred_entry *deferred_begin_destroy(const void *verbs, enum object_kind kind, void *state,
					      size_t size);
bool deferred_end_destroy(struct deferred_entry *entry, bool destroyed);
struct tracked_object *deferred_end_moved(struct deferred_entry *entry);

/* Under the lock: these move an object to the registry if it is here, or all of a context's. */
void deferred_move(const void *verbs, enum object_kind kind);
void deferred_move_context(const struct tracked_context *context);

/* Under the lock. From the first until the second, the registry has every object. */
void deferred_stop(void);
void deferred_resume(void);

/* In a new child of fork(): any live MR that passes the test, or NULL. */
const struct deferred_entry *deferred_find_mr(bool (*test)(const struct ev_mr *mr));
