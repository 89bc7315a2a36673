/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What two looks at one process say, from its memory and from the kernel together. */
#pragma once

#include "format/inspection.h"
#include "inspect/look.h"
#include "inspect/netlink.h"

/* `memory` is empty without the right to read it. */
struct look_sources {
	const struct look *memory;
	const struct kernel_look *kernel;
};

/* Adds the objects to a process whose `pid` is set. Returns false when out of memory. */
bool compare_looks(struct seen_process *process, const struct look_sources *first,
		   const struct look_sources *last);

/* Then adds the attributes that only a query of each QP gives. */
void query_attributes(struct seen_process *process, const struct look_sources *last);
