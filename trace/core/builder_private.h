/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What builder.c and builder_end.c share. */
#pragma once

#include "abi/data_ops.h"
#include "trace/core/record.h"

void builder_end_handlers(struct data_handlers *handlers, bool requests);

static ALWAYS_INLINE void reset(struct wr_builder *builder)
{
	builder->batch.count = 0;
	builder->batch.recorded = 0;
	builder->batch.counted = (struct sends_counted){};
	builder->state &= -ARMING_STEP;
}

static ALWAYS_INLINE struct tracked_qp *owner_of(struct queue_counts *counts)
{
	return (struct tracked_qp *)((char *)counts - offsetof(struct tracked_qp, counts));
}

/* Only a QP that we know has these handlers. */
static ALWAYS_INLINE struct tracked_qp *find(const struct ibv_qp_ex *verbs)
{
	const struct shortcut *slot = COUNT_SLOT(counts_by_address, (uintptr_t)verbs);
	struct queue_counts *counts = shortcut_counts(slot);

	if (!shortcut_has(slot, (uintptr_t)verbs)) {
		struct tracked_qp *qp = table_get_known(&registry_table, (uintptr_t)verbs);

		counts = &qp->counts;
	}
	return owner_of(counts);
}

/* Relaxed: `armed` rose before the pointers were swapped, a system call or more ago. */
static ALWAYS_INLINE uint32_t last_arming(const struct wr_builder *builder)
{
	return atomic_load_explicit(&builder->armed, memory_order_relaxed);
}

/* The provider's lock makes these counts one thread's, as it does the builder. */
static ALWAYS_INLINE void count_request(struct tracked_qp *qp, size_t kind)
{
	SLOT_INCREMENT(*(uint64_t *)&qp->counts.sends[kind]);
}

/* Adds the pending request to the batch. `earlier` says whether that has any yet. */
static ALWAYS_INLINE void note_request(struct tracked_qp *qp, size_t kind, bool earlier)
{
	struct wr_batch *batch = &qp->builder.batch;

	count_request(qp, kind);
	batch->counted.of_kind[kind]++;
	batch->count++;
	if (!earlier || unlikely(record_exceeds_caps(qp, &qp->builder.wr) &&
				 !record_exceeds_caps(qp, &batch->suspect)))
		batch->suspect = qp->builder.wr;
}

/* Notes the pending request, and records it if that is wanted. */
void builder_finish_request(struct tracked_qp *qp);

/* Finds the QP, and finishes its pending request. One from an earlier arming is dropped. */
static ALWAYS_INLINE struct tracked_qp *find_finished(const struct ibv_qp_ex *verbs)
{
	struct tracked_qp *qp = find(verbs);
	const uint32_t armed = last_arming(&qp->builder);

	if (unlikely(qp->builder.state - armed >= ARMING_STEP)) {
		reset(&qp->builder);
		qp->builder.state = armed;
	} else if (qp->builder.state & BUILDING) {
		builder_finish_request(qp);
	}
	return qp;
}
