/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a dump goes. */
#pragma once

#include "trace/profile/ibprof/layout.h"

/* Appends to IBPROF_DUMP_FILE. Without one, or if that fails, it writes to standard error. */
void deliver_dump(const struct dump *dump, const char *text, size_t size);
