/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The tracing layer's handlers. Without `requests`, only failures are wanted, and a call that
 * works must cost next to nothing. All keep errno.
 */
#pragma once

#include <stdbool.h>

#include "abi/data_ops.h"

void post_handlers(struct data_handlers *handlers, bool requests);
void poll_handlers(struct data_handlers *handlers, bool requests);
void builder_handlers(struct data_handlers *handlers, bool requests);
