/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A QP's attributes, from the kernel, through a copy of its process's descriptor for the device. */
#pragma once

#include <sys/types.h>

#include "format/events/events.h"

/* Returns a copy of that descriptor, or -1. It takes the right to debug, and Linux 5.6. */
int query_borrow(pid_t pid, int fd);

/*
 * Adds the peer's address, the timeouts and this end's address to a QP whose type, state and peer's
 * number are set. Returns false if the kernel refuses, or the handle is now another QP's.
 */
bool query_qp(int fd, uint32_t driver_id, uint32_t handle, const char *device,
	      struct ev_state_qp *qp);
