/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Asks a live context about its ports. These change errno, and need no lock. */
#pragma once

#include "trace/core/registry.h"

/* Each returns whether the device answered; an unused GID entry counts as no answer. */
bool ports_query(const struct tracked_context *context, uint8_t port, struct ev_port *result);
bool ports_query_gid(const struct tracked_context *context, uint8_t port, uint32_t index,
		     struct ev_gid *result);

/* Our end of the path that a QP's attributes name. */
struct ev_local ports_local_end(struct tracked_context *context, const struct ev_qp_attr *attr);
/* The same under the core's lock. It records nothing by the way. */
struct ev_local ports_local_end_locked(struct tracked_context *context,
				       const struct ev_qp_attr *attr);
