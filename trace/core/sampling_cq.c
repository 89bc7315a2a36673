// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads a CQ behind the adapter, as a second consumer that takes nothing away. How far the program
 * has polled is not known, and does not matter: an entry stays until the adapter comes round again.
 *
 * After one such lap the next entry looks as if it were not written yet. So each look first reads
 * the previous entry again. If that has changed, or there is more than we have time for, the look
 * goes on near the adapter's position, and counts a skip.
 */
#include <string.h>
#include <sys/param.h>

#include "trace/core/ports.h"
#include "trace/core/sampling_private.h"

/* How many entries a look reads if it is not thorough, and if it is. */
#define FEW_ENTRIES 4U
#define MANY_ENTRIES 4096U

static struct direct *qp_of(const struct direct *cq, uint32_t qp_num)
{
	struct tracked_object *object =
		table_get(&registry_qp_numbers, registry_qp_key(cq->context->object.verbs, qp_num));
	struct direct *qp = direct_of(object);

	return qp && qp->qp.sampling.active && !object->dying ? qp : NULL;
}

/* As poll.c does at a QP's first failure. */
static void record_path(struct direct *qp, const struct sink *sink)
{
	struct ev_state_qp *state = &direct_qp(qp)->state;
	struct ev_qp_path event = { state->qp.qp, state->qp.qp_num };

	event.local = ports_local_end_locked(qp->context, &state->attr);
	sink->emit(EV_QP_PATH, qp->object->device->name, &event, 0, NULL);
	direct_qp(qp)->failed = true;
	if (state->qp.qp_type == IBV_QPT_RC)
		state->attr.qp_state = IBV_QPS_ERR;
}

static void record_failure(const struct ring_look *look, const struct direct *cq, struct direct *qp,
			   const struct mlx5_completion *entry)
{
	const struct tracked_device *device = qp->object->device;
	const struct sink *sink = device_sink(device);
	bool send = entry->kind == MLX5_COMPLETES_SEND;
	bool flushed = entry->status == IBV_WC_WR_FLUSH_ERR;
	struct ev_sampled_failure failure = {
		.wr = { .wr_id = entry->index, .qp_num = entry->qp_num, .opcode = EV_NO_OPCODE },
		.successes = qp->qp.sampling.sample.successes,
		.late_ns = look->now - cq->cq.sampling.looked_at,
		.queue = send ? EV_QUEUE_SEND : EV_QUEUE_RECV,
	};
	const struct ev_completion completion = {
		.wr_id = entry->index,
		.qp_num = entry->qp_num,
		.vendor_err = entry->vendor_err,
		.cq = cq->object->id,
		.status = entry->status,
		.opcode = EV_NO_OPCODE,
	};

	if (!(device->provider->wants & WANT_FAULTS))
		return;
	if (send && !flushed)
		failure.found = sampling_read_request(look, qp, entry->index, &failure.wr);
	sink->emit(EV_SAMPLED_FAILURE, device->name, &failure, 0, NULL);
	sink->emit(EV_COMPLETION_ERROR, device->name, &completion, 0, NULL);
	if (!direct_qp(qp)->failed &&
	    !(flushed && direct_qp(qp)->state.attr.qp_state == IBV_QPS_ERR))
		record_path(qp, sink);
}

static void take_entry(const struct ring_look *look, struct direct *cq,
		       const struct mlx5_completion *entry, bool history)
{
	struct direct *qp = entry->kind == MLX5_COMPLETES_OTHER ? NULL : qp_of(cq, entry->qp_num);
	bool send = entry->kind == MLX5_COMPLETES_SEND;

	if (!qp)
		return;
	if (send)
		sampling_note_completed(qp, entry->index, cq->cq.sampling.skips, look->now);
	if (history) {
		qp->qp.sampling.sends.completed_blocks = 0;
		return;
	}
	if (qp_is_polled_by_verbs(qp))
		return;
	qp->counted.completions++;
	if (entry->status) {
		direct_qp(qp)->counts.errors++;
		qp->qp.sampling.failing = true;
		record_failure(look, cq, qp, entry);
		return;
	}
	direct_qp(qp)->counts.completions[!send]++;
	qp->qp.sampling.sample.successes++;
	qp->qp.sampling.sample.arrivals += !send;
}

/* Takes entries until one is not there yet. Returns whether it stopped short of `most`. */
static bool read_entries(const struct ring_look *look, struct direct *cq, uint32_t most,
			 bool history)
{
	struct cq_sampling *sampling = &cq->cq.sampling;
	uint8_t tails[MLX5_PEEK_MAX][MLX5_COMPLETION_TAIL];

	for (uint32_t batch = FEW_ENTRIES; most; batch = MIN(4 * batch, MLX5_PEEK_MAX)) {
		uint32_t count = MIN(batch, most);

		sampling->lost =
			!mlx5_read_tails(look->pid, &cq->cq.ring, sampling->position, count, tails);
		for (uint32_t i = 0; i < count; i++, most--) {
			struct mlx5_completion entry;

			if (sampling->lost)
				return true;
			entry = mlx5_decode_completion(tails[i]);
			if (!mlx5_is_at(&cq->cq.ring, &entry, sampling->position))
				return true;
			/* The program rewrites compressed entries, so we would lose our place. */
			sampling->lost = entry.kind == MLX5_COMPLETES_MANY;
			if (sampling->lost)
				return true;
			take_entry(look, cq, &entry, history);
			memcpy(sampling->previous, tails[i], sizeof(sampling->previous));
			sampling->position++;
		}
	}
	return false;
}

/* Reads the entry before `position`, and goes on from there. */
static struct mlx5_completion move_to(const struct ring_look *look, struct direct *cq,
				      uint32_t position)
{
	struct cq_sampling *sampling = &cq->cq.sampling;

	sampling->position = position;
	sampling->lost |=
		!mlx5_read_tails(look->pid, &cq->cq.ring, position - 1, 1, &sampling->previous);
	return mlx5_decode_completion(sampling->previous);
}

void sampling_begin_cq(const struct ring_look *look, struct direct *cq, bool history)
{
	struct cq_sampling *sampling = &cq->cq.sampling;
	uint32_t end = 0, count = MIN(cq->cq.ring.entries, MANY_ENTRIES);
	bool first_lap;

	*sampling = (struct cq_sampling){ true, .skips = sampling->skips, .looked_at = look->now };
	sampling->lost = !mlx5_find_producer(look->pid, &cq->cq.ring, &end);
	if (history && !sampling->lost) {
		first_lap = move_to(look, cq, 0).kind == MLX5_COMPLETES_NOTHING_YET;
		count = first_lap ? MIN(count, end) : count;
		sampling->skips += !first_lap || count < end;
		sampling->position = end - count;
		read_entries(look, cq, count, true);
	}
	if (!sampling->lost)
		move_to(look, cq, end);
}

/* A failure is followed by flushes, so a CQ that ends in an error is always read in full. */
static void catch_up(const struct ring_look *look, struct direct *cq, bool lapped)
{
	struct cq_sampling *sampling = &cq->cq.sampling;
	const uint32_t entries = cq->cq.ring.entries;
	uint32_t end, behind, count;

	sampling->lost = !mlx5_find_producer(look->pid, &cq->cq.ring, &end);
	if (sampling->lost)
		return;
	behind = (end - sampling->position) & (2 * entries - 1);
	count = move_to(look, cq, end).status || look->thorough ? MANY_ENTRIES : FEW_ENTRIES;
	count = MIN(MIN(count, behind), entries);
	/* With nothing new, the program has moved entries itself, as it does to remove a QP's. */
	if (!behind || sampling->lost)
		return;
	sampling->skips += lapped || count < behind;
	move_to(look, cq, end - count);
	if (!sampling->lost)
		read_entries(look, cq, count, false);
}

enum cq_news {
	CQ_UNREADABLE,
	CQ_STILL,
	CQ_HAS_MORE,
	CQ_LAPPED
};

static enum cq_news glance(const struct ring_look *look, const struct direct *cq)
{
	const struct ev_cq *info = &((struct tracked_resource *)cq->object)->cq;
	const struct cq_sampling *sampling = &cq->cq.sampling;
	uint8_t tails[2][MLX5_COMPLETION_TAIL];
	struct mlx5_completion next;

	/* One that has been resized lies elsewhere. Verbs counts one entry less than there are. */
	if (cq->cq.ring.entries - (uint32_t)info->cqe > 1 ||
	    !mlx5_read_tails(look->pid, &cq->cq.ring, sampling->position - 1, 2, tails))
		return CQ_UNREADABLE;
	if (memcmp(tails[0], sampling->previous, sizeof(sampling->previous)) != 0)
		return CQ_LAPPED;
	next = mlx5_decode_completion(tails[1]);
	return mlx5_is_at(&cq->cq.ring, &next, sampling->position) ? CQ_HAS_MORE : CQ_STILL;
}

bool sampling_cq_has_moved(const struct ring_look *look, const struct direct *cq)
{
	return glance(look, cq) > CQ_STILL;
}

void sampling_read_cq(const struct ring_look *look, struct direct *cq)
{
	enum cq_news news = glance(look, cq);

	cq->cq.sampling.lost = news == CQ_UNREADABLE;
	if (news == CQ_LAPPED ||
	    (news == CQ_HAS_MORE &&
	     !read_entries(look, cq, look->thorough ? MANY_ENTRIES : FEW_ENTRIES, false)))
		catch_up(look, cq, news == CQ_LAPPED);
	cq->cq.sampling.looked_at = look->now;
}
