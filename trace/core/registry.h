/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What we know of the live verbs objects, found by their address.
 *
 * Looking up takes no lock; all else is done under the core's. An entry is freed once its verbs
 * object is destroyed. A program may not use an object then, so no wrapper holds the entry. While
 * nobody records, most MRs and AHs are not here but in deferred.c.
 *
 * Programs do use objects after closing their context, and survive because the freed memory still
 * leads to the provider. It leads to our wrappers first, which must then pass the call on. So a
 * closed context's entry is kept apart until another is closed at that address, and for any other
 * object that has gone, table_get_known() gives a stand-in of which nothing is recorded.
 */
#pragma once

#include <pthread.h>

#include "abi/verbs_abi.h"
#include "trace/core/counts.h"
#include "trace/core/providers.h"
#include "trace/core/table.h"

/* In the order of a state dump, in which an object follows those that it refers to. */
enum object_kind {
	OBJECT_CONTEXT,
	OBJECT_PD,
	OBJECT_MR,
	OBJECT_MW,
	OBJECT_XRCD,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_WQ,
	OBJECT_AH,
	OBJECT_QP,
	OBJECT_KINDS,
};

struct tracked_object {
	struct tracked_device *device;
	uint32_t id;
	uint8_t kind;
	bool dying; /* the provider may be freeing `verbs` */
	bool extended; /* `verbs` is known to be an ibv_cq_ex or ibv_qp_ex */
	_Atomic(uint32_t) cq_events, async_events; /* that the program has read */
	void *verbs;
	struct tracked_context *context;
	struct tracked_object *next, *previous; /* in a ring with its context's sentinel */
};

struct tracked_context {
	struct tracked_object object;
	struct verbs_ops real;
	/*
	 * The lifecycle_generation in which the program last used it. Until then the provider may
	 * still be opening it, or may have failed to, and in a child it is the parent's.
	 */
	_Atomic(unsigned int) generation;
	_Atomic(pthread_t) reg_mr_failed_in; /* the thread of the latest failed registration */
	bool described;
	bool closed;
	int cmd_fd; /* only on mlx5; see devx.c */
	struct ev_device state;
	struct tracked_object members[OBJECT_KINDS];
};

/* The requests of an ibv_wr_*() batch that are complete. */
struct wr_batch {
	struct ev_post_send suspect; /* the first that exceeds the capacities, or else the first */
	struct sends_counted {
		uint32_t of_kind[SEND_KINDS];
	} counted;
	uint32_t count;
	uint32_t recorded;
};

/* While a request may get more attributes, it is the first of its batch or a later one. */
enum {
	BUILDING_FIRST = SEND_KINDS,
	BUILDING_LATER = 2 * SEND_KINDS,
	BUILDING = BUILDING_FIRST | BUILDING_LATER,
	ARMING_STEP = 4 * SEND_KINDS
};

/* The batch in progress. The provider's own locking rules make it one thread's. */
struct wr_builder {
	/* It rises by ARMING_STEP at each arming: what is older may have missed calls. */
	_Atomic(uint32_t) armed;
	/*
	 * `armed` as it was when the batch began. While `wr` is being built, BUILDING_FIRST or
	 * BUILDING_LATER is added, and its send_kind(). So one comparison finds each common case.
	 */
	uint32_t state;
	struct wr_batch batch;
	struct ev_post_send wr; /* its `qp_num` is filled in when it is recorded */
	struct ibv_sge *sges; /* room for the QP's max_send_sge, or NULL */
	uint32_t sge_room;
	uint32_t sge_count; /* only if `wr` has several */
};

/* What progress.c keeps of an object, under the lock. */
struct object_progress {
	uint32_t epoch; /* in which it was made, if it was counted then; else 0 */
	bool unwritten; /* it has changed since its last event */
	bool written;
};

struct qp_progress {
	struct object_progress common;
	uint64_t moved_at;
	struct ev_qp_progress seen;
};

struct cq_progress {
	struct object_progress common;
	atomic_bool armed; /* the data path's */
	_Atomic(int) channel_fd; /* or -1 */
	uint64_t polls_before; /* in its slot, when it was made */
	uint32_t unassigned_before; /* in its slot, at the last look */
	struct ev_cq_progress seen;
};

struct srq_progress {
	struct object_progress common;
	uint64_t recvs;
	struct queue_counts counts;
};

/*
 * Where quick.c last put a QP's records, for each of a few groups of them. Any thread may overwrite
 * these, and they are checked before use.
 */
struct packing_hints {
	_Atomic(struct packed_ring *) rings[2]; /* of its sends, and of its receives */
	_Atomic(uint16_t) slots[16];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the data path has its own lines */
struct tracked_qp {
	struct tracked_object object;
	struct wr_builder builder;
	bool wrapped;
	bool failed; /* its first error since the last reset has been seen */
	struct ev_state_qp state;
	struct qp_progress progress;
	_Alignas(64) struct queue_counts counts;
	struct packing_hints hints;
	/*
	 * The interceptor's own. One thread may poll a QP's last completions while another destroys
	 * it, so a QP's entry is only ever reused for another QP, and these bytes are then left as
	 * they are.
	 */
	_Alignas(64) char interceptor_data[64];
};

/* Every other kind; only its own member of the union is allocated. */
struct tracked_resource {
	struct tracked_object object;
	union {
		struct ev_pd pd;
		struct ev_mr mr;
		struct ev_mw mw;
		struct ev_xrcd xrcd;
		struct {
			struct ev_cq cq;
			struct cq_progress cq_progress;
		};
		struct {
			struct ev_srq srq;
			struct srq_progress srq_progress;
		};
		struct ev_wq wq;
		struct ev_ah ah;
	};
};

extern HIDDEN struct table registry_table;
extern struct table registry_qp_numbers;
/* The sentinel of the ring of contexts. */
extern struct tracked_object registry_contexts;

#define registry_for_each(entry, sentinel)                                         \
	for (struct tracked_object *entry = (sentinel)->next; entry != (sentinel); \
	     entry = entry->next)

/* Returns a verbs object's tracked_context, tracked_qp or tracked_resource; or NULL. */
static ALWAYS_INLINE void *registry_find_in(struct table *objects, const void *verbs,
					    enum object_kind kind)
{
	struct tracked_object *object = table_get(objects, (uintptr_t)verbs);

	return likely(object && object->kind == kind) ? object : NULL;
}

#define registry_find(verbs, kind) registry_find_in(&registry_table, verbs, kind)

/* The key in registry_qp_numbers. QP numbers have 24 bits, and contexts lie over 16 bytes apart. */
static ALWAYS_INLINE uintptr_t registry_qp_key(const struct ibv_context *context, uint32_t qp_num)
{
	return ((uintptr_t)context << 20) + qp_num;
}

/* The counts of a queue that has no shortcut (counts.h). Never NULL. */
struct queue_counts *registry_counts_at(const void *verbs);
struct queue_counts *registry_counts_of_number(const struct ibv_context *context, uint32_t qp_num);

/* A verbs object's serial number; 0 for NULL and for one that we do not know. */
uint32_t registry_id(const void *verbs, enum object_kind kind);

/*
 * Adds a zeroed entry with the next serial number, in place of any stale one at that address. A
 * context's own `context` is NULL. Returns NULL when out of memory.
 */
void *registry_add(struct tracked_context *context, void *verbs, enum object_kind kind);

/* The same in two steps, of which the first needs no lock. */
uint32_t registry_next_id(enum object_kind kind);
void *registry_add_numbered(struct tracked_context *context, void *verbs, enum object_kind kind,
			    uint32_t id);
/* The highest serial number so far. */
uint32_t registry_last_id(enum object_kind kind);

/* Frees an entry, and with a context all of its members. */
void registry_remove(struct tracked_object *object);

/* Frees the entries of a context's members, and keeps its own for registry_context() alone. */
void registry_close_context(struct tracked_context *context);

/* The entry of a context that has our wrappers, be it open or closed. */
struct tracked_context *registry_context(const struct ibv_context *verbs);

void registry_index_qp(struct tracked_qp *qp);
/* Searches all contexts of the device, as an XRC completion may name a QP of another. */
struct tracked_qp *registry_qp_by_number(const struct tracked_device *device, uint32_t qp_num);

/* The bytes of the ordinary MRs, which are what counts against the memlock limit. */
extern _Atomic(uint64_t) registry_pinned_bytes;
uint64_t registry_pinned_by(const struct ev_mr *mr);
void registry_set_mr(struct tracked_resource *resource, const struct ev_mr *mr);
/* Unless NULL, it is told of each MR that is new or has changed; or, with a length of 0, has gone.
 */
extern void (*registry_mr_changed)(const struct tracked_resource *resource);

/*
 * In a new child of fork(): an MR that shared a page with other data, if the child lacks that page,
 * as it does after ibv_fork_init(); else NULL. Any part of the heap may then be gone. It gives the
 * MR's context too, and changes errno.
 */
const struct ev_mr *registry_lost_shared_page(const struct tracked_context **context);

/* Whether the program has used a context in this process and is not closing it. */
bool context_is_live(const struct tracked_context *context);
