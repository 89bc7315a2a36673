/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What we know of the mlx5 objects that a program handles past verbs: those that it made through
 * DevX (devx.c), and those whose rings it took with mlx5dv_init_obj() (init_obj.c). Each has an
 * entry in the registry like any other, and beside it a struct direct.
 *
 * All of this is under the core's lock, but for direct_of().
 */
#pragma once

#include "abi/mlx5/rings.h"
#include "trace/core/registry.h"

enum direct_kind {
	DIRECT_UMEM,
	DIRECT_KEY,
	DIRECT_CQ,
	DIRECT_SRQ,
	DIRECT_QP,
	DIRECT_KINDS
};

#define RECENT_COMPLETIONS 8

/* How far sampling has got in a CQ. */
struct cq_sampling {
	bool following, lost;
	uint32_t position; /* of the next entry */
	uint8_t previous[MLX5_COMPLETION_TAIL]; /* the entry before it, as it was read */
	uint32_t skips; /* how often entries were passed over */
	uint32_t tidyings; /* so many of those that were expected are surely over */
	uint64_t looked_at;
};

struct send_sampling {
	uint16_t rung; /* the doorbell's counter */
	uint64_t rung_blocks, unread_blocks;
	uint32_t spare_blocks; /* passed over, and not yet counted as requests */
	struct mlx5_control last_read;
	bool sizes_vary;

	/* From its completions. `recent` has their indexes, the latest first. */
	uint16_t recent[RECENT_COMPLETIONS];
	uint32_t recent_count;
	uint64_t completed_blocks;
	bool completions_known; /* as of `skips` of its CQ, none is later than `recent` */
	uint32_t skips, skips_when_rung;

	uint64_t moved_at;
	bool examined; /* the sample tells what is outstanding */
};

struct qp_sampling {
	bool active, lost;
	bool failing; /* this look has found a failure */
	uint16_t recvs_rung;
	uint32_t recv_skips;
	struct send_sampling sends;
	struct ev_qp_sample sample;
};

struct direct {
	struct direct *next, *previous; /* of its kind */
	enum direct_kind kind;
	struct tracked_context *context;
	struct tracked_object *object; /* NULL for a umem */
	uintptr_t handle_key, number_key; /* 0 if it has none */
	uint64_t doorbell; /* of a QP or SRQ; 0 if the CPU cannot read it */
	/* What sampling has put in the object's counts. Any more there has come through verbs. */
	struct counted {
		uint64_t sends, recvs, completions;
	} counted;
	union {
		struct {
			uint64_t address, length;
		} umem;
		struct {
			struct mlx5_completion_ring ring;
			struct cq_sampling sampling;
		} cq;
		struct {
			bool active;
			uint16_t rung;
		} srq;
		struct {
			struct mlx5_send_ring ring;
			struct qp_sampling sampling;
		} qp;
	};
	/* The registry knows a DevX object by this, in place of the struct that verbs would have.
	 */
	union {
		struct ibv_mr mr;
		struct ibv_cq cq;
		struct ibv_srq srq;
		struct ibv_qp qp;
	} stand_in;
};

extern struct direct *direct_lists[DIRECT_KINDS];

#define direct_for_each(entry, kind) \
	for (struct direct *entry = direct_lists[kind]; entry; entry = entry->next)

/* Returns NULL when out of memory. */
struct direct *direct_add(struct tracked_context *context, enum direct_kind kind);
void direct_remove(struct direct *direct);

/* From now on it goes when that entry does. Returns false when out of memory. */
bool direct_bind(struct direct *direct, struct tracked_object *object);
/* The registry calls this for each entry that goes. */
void direct_forget(const struct tracked_object *object);

/* NULL for any other object, and for NULL. */
struct direct *direct_of(const struct tracked_object *object);

/* A handle is the kernel's name for an object, and a number the adapter's. */
void direct_set_handle(struct direct *direct, uint32_t handle);
void direct_set_number(struct direct *direct, uint32_t number);
struct direct *direct_by_handle(const struct tracked_context *context, uint32_t handle);
struct direct *direct_by_number(const struct tracked_context *context, enum direct_kind kind,
				uint32_t number);

static inline struct tracked_qp *direct_qp(const struct direct *direct)
{
	return (struct tracked_qp *)direct->object;
}

static inline struct tracked_resource *direct_resource(const struct direct *direct)
{
	return (struct tracked_resource *)direct->object;
}
