// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What `ibvtrace inspect` looks for; see format/shm_root.h. */
#include "providers/shm/objects.h"

#define MEMBER(type, member) (((struct type *)NULL)->member)
#define PLACE(name, type, member) \
	[SHM_##name] = { offsetof(struct type, member), sizeof(MEMBER(type, member)) },

struct shm_root shm_root = {
	.magic = SHM_ROOT_MAGIC,
	.self = &shm_root,
	.cqe_size = sizeof(struct cqe),
	.field_count = SHM_FIELD_COUNT,
	.fields = { SHM_FIELDS(PLACE) },
};
