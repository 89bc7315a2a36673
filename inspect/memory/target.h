/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the readers of the providers share. */
#pragma once

#include <infiniband/verbs.h>

#include "abi/remote/providers.h"
#include "format/tracer_root.h"
#include "inspect/look.h"
#include "util/map.h"

/* A queue with more outstanding sends than this does not have them read one by one. */
#define MAX_SENDS_READ 1024

enum target_kind {
	TARGET_CONTEXT,
	TARGET_PD,
	TARGET_MR,
	TARGET_CQ,
	TARGET_SRQ,
	TARGET_QP,
	TARGET_UCX_CQ,
	TARGET_UCX_QP,
	TARGET_DEVX_CQ, /* the tracer's stand-ins */
	TARGET_DEVX_QP,
	TARGET_KINDS
};

struct found_context {
	uint64_t address;
	struct look_device device;
};

/* Where the search saw an object. Each look must check that it is still there. */
struct found_object {
	enum target_kind kind;
	uint64_t address, context;
	uint64_t block, block_size; /* of the heap, that holds it; or 0 */
	bool registered; /* the tracer listed it in this look */
};

struct target {
	struct remote remote;
	uint64_t shm_root;
	struct tracer_root tracer; /* its `contexts` is NULL if there is none */
	uint64_t deferred_root; /* the tracer's, or 0 */
	struct map qp_states; /* the tracer's, by address */
	bool partial, out_of_memory;
	ARRAY(struct found_context) contexts;
	ARRAY(struct found_object) objects;
	struct map no_contexts; /* addresses that were tried in vain */
	struct map numbers; /* by kind and address */
	uint32_t last_numbers[TARGET_KINDS];
	struct map listed; /* the same keys, for what the current look has */
	struct look *look;
};

/* An object's number, which is the same in every look. It is 0 for the address 0. */
uint32_t target_number(struct target *target, enum target_kind kind, uint64_t address);

/* True only the first time that a look asks about this object. */
bool target_first_visit(struct target *target, enum target_kind kind, uint64_t address);

/* Copies an item to the end of one of the look's arrays. */
#define TARGET_ADD(target, array, item)                                      \
	do {                                                                 \
		__typeof__(item) *added = array_add(&(target)->look->array); \
		if (added)                                                   \
			*added = (item);                                     \
		else                                                         \
			(target)->out_of_memory = true;                      \
	} while (0)

/* search.c: fills in `contexts` and `objects`. */
void target_search(struct target *target);
/* Adds the context at that address if it is new. Returns NULL if there is none. */
const struct found_context *target_context(struct target *target, uint64_t address);

/* Reads a found object's first bytes. Returns false if it has been freed. */
bool target_read_object(struct target *target, const struct found_object *object, void *bytes,
			size_t size);

/* registry.c: the first two tell whether the process has a tracer, and whether that has any work.
 */
bool registry_open(struct target *target);
bool registry_has_contexts(struct target *target);
/* Adds its MRs to the look, and renews its contexts and objects in the target. */
void registry_look(struct target *target);
void registry_describe_qp(const struct target *target, uint64_t address, struct look_qp *qp);
bool registry_read_devx_cq(struct target *target, uint64_t address,
			   struct mlx5_completion_ring *ring);
bool registry_read_devx_qp(struct target *target, uint64_t address, struct libmlx5_qp *queues);

/* describe.c: what the structs of verbs.h tell, with all else unknown. */
struct look_qp describe_qp(struct target *target, uint64_t address, const struct ibv_qp *qp);
struct look_cq describe_cq(struct target *target, uint64_t address, const struct ibv_cq *cq);
struct look_srq describe_srq(struct target *target, uint64_t address, const struct ibv_srq *srq);
struct look_mr describe_mr(struct target *target, uint64_t address, const struct ibv_mr *mr);
void describe_buffers(struct ev_post_recv *recv, const struct ibv_sge *sges, uint32_t count);

/* The queue changed while it was read. */
void queue_moved(struct look_queue *queue);

/* Counts an unpolled error, and lists it if it is among the most telling. */
void cq_add_error(struct look_cq *cq, const struct look_error *error);
/* What was read of the CQ's entries does not hold. */
void cq_forget_entries(struct look_cq *cq);

/* Each adds its provider's objects to the look. */
void look_at_shm(struct target *target);
void look_at_rxe(struct target *target, uint64_t context);
void look_at_mlx5(struct target *target, uint64_t context);
/* Whether the process has shm0 open. */
bool shm_is_open(struct target *target);
