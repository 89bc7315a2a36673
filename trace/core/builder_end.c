// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Handlers for the calls that end an ibv_wr_*() batch; builder.c has the others. watch_complete()
 * is used while only failures and counts are wanted.
 *
 * The provider does not say which request made a batch fail. The event shows the first that exceeds
 * the QP's capacities, or else the first of all.
 *
 * The provider holds its QP lock from wr_start() to wr_complete() or wr_abort(), and that lock also
 * protects the builder. So the handlers below finish with the builder before they pass the call on.
 */
#include "trace/core/builder_private.h"

/* What is needed to report a refusal, by when the builder may be another thread's. */
struct kept_batch {
	struct wr_batch batch;
	struct ibv_qp_ex *verbs;
};

static COLD void uncount(struct tracked_qp *qp, const struct wr_batch *batch)
{
	for (int kind = 0; kind < SEND_KINDS; kind++)
		qp->counts.sends[kind] -= batch->counted.of_kind[kind];
}

static COLD int batch_refused(const struct kept_batch *kept, int ret)
{
	const struct wr_batch *batch = &kept->batch;
	struct tracked_qp *qp = find(kept->verbs);
	struct ev_post_failed event = {
		.wr = batch->count ? batch->suspect :
				     (struct ev_post_send){ .opcode = EV_NO_OPCODE },
		.ret = record_cause(ret),
		.batch = batch->count,
		.index = batch->count == 1 ? 0 : EV_UNKNOWN,
		.retracted = batch->recorded,
	};

	uncount(qp, batch);
	event.wr.qp_num = kept->verbs->qp_base.qp_num;
	record_fault(qp->object.device, EV_POST_FAILED, &event);
	return ret;
}

/* Of the batch, only `suspect` has been filled in. */
static COLD int only_refused(struct kept_batch *kept, int ret, uint32_t recorded)
{
	const struct ev_post_send wr = kept->batch.suspect;

	kept->batch = (struct wr_batch){ .suspect = wr, .count = 1, .recorded = recorded };
	kept->batch.counted.of_kind[send_kind(wr.opcode, wr.send_flags)] = 1;
	return batch_refused(kept, ret);
}

/* Passes on a batch whose requests have all been noted. */
static ALWAYS_INLINE int complete_batch(struct ibv_qp_ex *verbs, wr_complete_fn real,
					struct wr_builder *builder)
{
	struct kept_batch kept;
	int ret;

	kept.verbs = verbs;
	kept.batch = builder->batch;
	reset(builder);
	ret = real(verbs);
	return likely(!ret) ? ret : batch_refused(&kept, ret);
}

static NOINLINE int complete_any(struct ibv_qp_ex *verbs, wr_complete_fn real)
{
	return complete_batch(verbs, real, &find_finished(verbs)->builder);
}

/* The send_kind() of a request that is pending and is the first; else SEND_KINDS or more. */
static ALWAYS_INLINE uint32_t kind_of_only(const struct wr_builder *builder, uint32_t armed)
{
	return builder->state - armed - BUILDING_FIRST;
}

/* Passes on a batch that is just the pending request. */
static ALWAYS_INLINE int complete_only(struct ibv_qp_ex *verbs, wr_complete_fn real,
				       struct tracked_qp *qp, uint32_t armed, uint32_t recorded)
{
	struct kept_batch kept;
	int ret;

	count_request(qp, kind_of_only(&qp->builder, armed));
	qp->builder.state = armed;
	kept.verbs = verbs;
	kept.batch.suspect = qp->builder.wr;
	ret = real(verbs);
	return likely(!ret) ? ret : only_refused(&kept, ret, recorded);
}

static int record_complete(struct ibv_qp_ex *verbs, wr_complete_fn real)
{
	struct tracked_qp *qp = find(verbs);
	struct wr_builder *builder = &qp->builder;
	const uint32_t armed = last_arming(builder);
	struct packed_ring *ring;

	if (unlikely(kind_of_only(builder, armed) >= SEND_KINDS || builder->wr.num_sge > 1 ||
		     builder->wr.ah || builder->wr.remote_qkey))
		return complete_any(verbs, real);
	ring = record_quick_ring(qp->object.device);
	if (unlikely(!ring))
		return complete_any(verbs, real);
	builder->wr.qp_num = verbs->qp_base.qp_num;
	RING_PUT(ring, send, cpu_counter(), &builder->wr);
	return complete_only(verbs, real, qp, armed, 1);
}

static NOINLINE int watch_batch(struct ibv_qp_ex *verbs, wr_complete_fn real,
				struct queue_counts *counts, size_t last_kind)
{
	note_request(owner_of(counts), last_kind, true);
	return complete_batch(verbs, real, &owner_of(counts)->builder);
}

static int watch_complete(struct ibv_qp_ex *verbs, wr_complete_fn real)
{
	struct tracked_qp *qp = find(verbs);
	const uint32_t armed = last_arming(&qp->builder);
	const uint32_t kind = kind_of_only(&qp->builder, armed);

	if (likely(kind < SEND_KINDS))
		return complete_only(verbs, real, qp, armed, 0);
	if (likely(kind < 2 * SEND_KINDS))
		return watch_batch(verbs, real, &qp->counts, kind - SEND_KINDS);
	return complete_any(verbs, real);
}

static void on_abort(struct ibv_qp_ex *verbs, wr_abort_fn real)
{
	struct tracked_qp *qp = find_finished(verbs);

	record_fault(qp->object.device, EV_POST_ABORT,
		     &(struct ev_post_abort){ verbs->qp_base.qp_num, qp->builder.batch.recorded });
	uncount(qp, &qp->builder.batch);
	reset(&qp->builder);
	real(verbs);
}

void builder_end_handlers(struct data_handlers *handlers, bool requests)
{
	handlers->wr_complete = requests ? record_complete : watch_complete;
	handlers->wr_abort = on_abort;
}
