/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The tracing of rdma_cm. */
#pragma once

#include "trace/core/sink.h"

/* Has ibvt_core_hook_cm() called whenever libibverbs is asked for its devices from now on. */
void cm_watch(void);

/* Under the core's lock: writes the live IDs if `sink` is rdma_cm's, and returns how many. */
uint32_t cm_dump(const struct sink *sink, const void *session);
