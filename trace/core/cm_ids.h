/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What we know of the live rdma_cm IDs. Call all of these under the core's lock. */
#pragma once

#include "abi/ucma.h"
#include "trace/core/sink.h"

/*
 * Before the kernel gets a command, since another thread may read its outcome before the command
 * returns. Copies the ID as it was to `before`, which stays zeroed for an ID that we do not know.
 */
void cm_ids_begin(const struct ucma_command *command, struct ev_cm_id *before);

/*
 * After it. `id` holds what cm_ids_begin() gave, and gets the ID as it is now. Returns whether
 * there is anything to record.
 */
bool cm_ids_end(int channel, const struct ucma_command *command, bool failed, struct ev_cm_id *id);

/* Closing a channel destroys its IDs with no command. `sink`, which may be NULL, is told so. */
void cm_ids_close(int channel, const struct sink *sink);

uint32_t cm_ids_dump(const struct sink *sink, const void *session);
