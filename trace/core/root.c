// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What `ibvtrace inspect` looks for; see format/tracer_root.h. */
#include "format/tracer_root.h"
#include "trace/core/direct.h"
#include "trace/core/lifecycle.h"

#define PLACE(name, type, owner, member)                    \
	[TRACER_##name] = { offsetof(struct owner, member), \
			    sizeof(((struct owner *)NULL)->member) },

/* It is not constant, since only writable data is searched. */
struct tracer_root tracer_root = {
	.magic = TRACER_ROOT_MAGIC,
	.self = &tracer_root,
	.contexts = &registry_contexts,
	.generation = &lifecycle_generation,
	.fields = { TRACER_FIELDS(PLACE) },
};
