/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * How `ibvtrace inspect` finds the tracer's registry in another process. As in shm_root.h, one
 * variable says where each field lies. The reader leaves the registry alone unless every field has
 * the size that it expects, so an ev_* struct may grow. Any other change needs a new magic number.
 *
 * The contexts form a ring, and so do each context's members of one kind. A ring begins and ends at
 * a sentinel.
 */
#pragma once

#include "abi/mlx5/rings.h"
#include "format/events/events.h"

#define TRACER_ROOT_MAGIC 0x31746f6f72766269ULL /* "ibvroot1" */

/* clang-format off */

/* X(NAME, the reader's type, struct, member). The rings' sentinels are given by their `next`. */
#define TRACER_FIELDS(X) \
	X(NEXT, uint64_t, tracked_object, next) \
	X(VERBS, uint64_t, tracked_object, verbs) \
	X(DYING, bool, tracked_object, dying) \
	X(OWNER, uint64_t, tracked_object, context) \
	X(GENERATION, uint32_t, tracked_context, generation) \
	X(MRS, uint64_t, tracked_context, members[OBJECT_MR].next) \
	X(CQS, uint64_t, tracked_context, members[OBJECT_CQ].next) \
	X(QPS, uint64_t, tracked_context, members[OBJECT_QP].next) \
	X(MR, struct ev_mr, tracked_resource, mr) \
	X(CQ, struct ev_cq, tracked_resource, cq) \
	X(QP, struct ev_state_qp, tracked_qp, state) \
	/* An object of DevX has `verbs` pointing to the stand-in. */ \
	X(STAND_IN, struct ibv_qp, direct, stand_in.qp) \
	X(DOORBELL, uint64_t, direct, doorbell) \
	X(CQ_RING, struct mlx5_completion_ring, direct, cq.ring) \
	X(SEND_RING, uint64_t, direct, qp.ring.address) \
	X(SEND_BLOCKS, uint32_t, direct, qp.ring.blocks)

#define TRACER_FIELD_CONSTANT(name, type, owner, member) TRACER_##name,
enum tracer_field { TRACER_FIELDS(TRACER_FIELD_CONSTANT) TRACER_FIELD_COUNT };

/* clang-format on */

struct tracer_root {
	uint64_t magic;
	const struct tracer_root *self;
	const void *contexts;
	/* A context of another generation is a parent's, or has not been used yet. */
	const _Atomic(unsigned int) *generation;
	struct tracer_place {
		uint32_t offset, size;
	} fields[TRACER_FIELD_COUNT];
};
