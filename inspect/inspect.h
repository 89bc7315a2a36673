/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Looks at live processes twice, a moment apart. It only reads them. */
#pragma once

#include <sys/types.h>

#include "format/inspection.h"
#include "util/error.h"

/* Told of each process that is left out, and of a kernel that cannot be asked. */
typedef void inspect_notice(const struct error *why);

/*
 * Adds those processes, or with a `count` of 0 all that use verbs. It takes a little over
 * INSPECTION_STILL_NS, unless all is in motion. Returns 0, or -1 when out of memory.
 */
int inspect_processes(struct inspection *inspection, const pid_t *pids, size_t count,
		      inspect_notice *notice, struct error *error);
