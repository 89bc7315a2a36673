/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* On which NUMA nodes a recorded process may run, and to which the devices are attached. */
#pragma once

#include "record/recording.h"

/* Writes a placement for each device, if the process's nodes have changed or with `all`. */
void placement_write(struct recording *recording, struct watched *process, bool all);
