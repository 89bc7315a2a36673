// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads a CQ behind the adapter, as a second consumer that takes nothing away. How far the program
 * has polled is not known, and does not matter: an entry stays until the adapter comes round again.
 *
 * After one such lap the next entry looks as if it were not written yet, and after two as if there
 * had been none. So each read begins with the previous entry. If that has changed, or there is more
 * than we have time for, the look goes on near the adapter's position, and counts a skip.
 */
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "trace/core/ports.h"
#include "trace/core/sampling_private.h"

/* How many entries a look reads if it is not thorough, and if it is. */
#define FEW_ENTRIES 4U
#define MANY_ENTRIES 4096U

enum cq_news {
	CQ_UNREADABLE,
	CQ_STILL,
	CQ_HAS_MORE,
	CQ_LAPPED
};

static atomic_uint tidyings;

void sampling_expect_tidying(void)
{
	tidyings++;
}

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

/* Reads the previous entry into tails[0], and `count` more. Tells of the first of those. */
static enum cq_news read_on(const struct ring_look *look, const struct direct *cq, uint32_t count,
			    uint8_t tails[][MLX5_COMPLETION_TAIL])
{
	const struct cq_sampling *sampling = &cq->cq.sampling;
	struct mlx5_completion next;

	if (!mlx5_read_tails(look->pid, &cq->cq.ring, sampling->position - 1, count + 1, tails))
		return CQ_UNREADABLE;
	if (memcmp(tails[0], sampling->previous, sizeof(sampling->previous)) != 0)
		return CQ_LAPPED;
	next = mlx5_decode_completion(tails[1]);
	return mlx5_is_at(&cq->cq.ring, &next, sampling->position) ? CQ_HAS_MORE : CQ_STILL;
}

/* Returns CQ_HAS_MORE if it took `most` entries, and otherwise what stopped it. */
static enum cq_news read_entries(const struct ring_look *look, struct direct *cq, uint32_t most,
				 bool history)
{
	struct cq_sampling *sampling = &cq->cq.sampling;
	uint8_t tails[MLX5_PEEK_MAX][MLX5_COMPLETION_TAIL];

	for (uint32_t batch = FEW_ENTRIES; most; batch = MIN(4 * batch, MLX5_PEEK_MAX - 1)) {
		uint32_t count = MIN(batch, most);
		enum cq_news news = read_on(look, cq, count, tails);

		if (news != CQ_HAS_MORE)
			return news;
		for (uint32_t i = 1; i <= count; i++, most--) {
			struct mlx5_completion entry = mlx5_decode_completion(tails[i]);

			if (!mlx5_is_at(&cq->cq.ring, &entry, sampling->position))
				return CQ_STILL;
			/* The program rewrites compressed entries, so we would lose our place. */
			if (entry.kind == MLX5_COMPLETES_MANY)
				return CQ_UNREADABLE;
			take_entry(look, cq, &entry, history);
			memcpy(sampling->previous, tails[i], sizeof(sampling->previous));
			sampling->position++;
		}
	}
	return CQ_HAS_MORE;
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

	*sampling = (struct cq_sampling){ true, .skips = sampling->skips, .tidyings = tidyings,
					  .looked_at = look->now };
	sampling->lost = !mlx5_find_producer(look->pid, &cq->cq.ring, &end);
	if (history && !sampling->lost) {
		first_lap = move_to(look, cq, 0).kind == MLX5_COMPLETES_NOTHING_YET;
		count = first_lap ? MIN(count, end) : count;
		sampling->skips += !first_lap || count < end;
		move_to(look, cq, end - count);
		sampling->lost |= read_entries(look, cq, count, true) == CQ_UNREADABLE;
	}
	if (!sampling->lost)
		move_to(look, cq, end);
}

/*
 * How many of the entries before `end` are new to us. Positions repeat after two laps, so a few may
 * stand for that many more. If the previous entry has changed they do, unless the program has moved
 * entries itself, as it does to remove a QP's.
 */
static uint32_t count_new(const struct ring_look *look, struct direct *cq, uint32_t end,
			  bool lapped)
{
	struct cq_sampling *sampling = &cq->cq.sampling;
	const uint32_t entries = cq->cq.ring.entries;
	const uint32_t behind = (end - sampling->position) & (2 * entries - 1);

	if (behind >= entries)
		sampling->tidyings = tidyings;
	if (behind >= entries || !lapped || sampling->tidyings != tidyings)
		return behind;
	/* A ring with an entry that was never written has not gone round. */
	return move_to(look, cq, end + 1).kind == MLX5_COMPLETES_NOTHING_YET ? behind : entries;
}

/*
 * How far back from `end` to read. A failure is followed by flushes, so a CQ that ends in an error
 * is always read thoroughly. The adapter may get to the oldest entries first, so they are left
 * unless the errors reach back to them.
 */
static uint32_t reach(const struct ring_look *look, struct direct *cq, uint32_t end)
{
	const uint32_t entries = cq->cq.ring.entries;
	const uint32_t most = MIN(entries - entries / 8, MANY_ENTRIES);

	if (!move_to(look, cq, end).status)
		return look->thorough ? most : MIN(most, FEW_ENTRIES);
	return move_to(look, cq, end - most).status ? MIN(entries, MANY_ENTRIES) : most;
}

static void catch_up(const struct ring_look *look, struct direct *cq, bool lapped)
{
	struct cq_sampling *sampling = &cq->cq.sampling;
	const struct cq_sampling before = *sampling;
	uint32_t end, behind, count;

	sampling->lost = !mlx5_find_producer(look->pid, &cq->cq.ring, &end);
	if (sampling->lost)
		return;
	behind = count_new(look, cq, end, lapped);
	count = reach(look, cq, end);
	count = MIN(count, behind);
	sampling->skips += behind && (lapped || count < behind);
	move_to(look, cq, end - count);
	sampling->lost |= read_entries(look, cq, count, false) == CQ_UNREADABLE;
	/* The adapter got there first, so what we hold would pass for a CQ with nothing new. */
	if (count && sampling->position == end - count) {
		sampling->position = before.position;
		memcpy(sampling->previous, before.previous, sizeof(sampling->previous));
	}
}

static enum cq_news glance(const struct ring_look *look, const struct direct *cq)
{
	const struct ev_cq *info = &((struct tracked_resource *)cq->object)->cq;
	uint8_t tails[2][MLX5_COMPLETION_TAIL];

	/* One that has been resized lies elsewhere. Verbs counts one entry less than there are. */
	if (cq->cq.ring.entries - (uint32_t)info->cqe > 1)
		return CQ_UNREADABLE;
	return read_on(look, cq, 1, tails);
}

bool sampling_cq_has_moved(const struct ring_look *look, const struct direct *cq)
{
	return glance(look, cq) > CQ_STILL;
}

void sampling_read_cq(const struct ring_look *look, struct direct *cq)
{
	enum cq_news news = glance(look, cq);

	if (news == CQ_HAS_MORE)
		news = read_entries(look, cq, look->thorough ? MANY_ENTRIES : FEW_ENTRIES, false);
	cq->cq.sampling.lost = news == CQ_UNREADABLE;
	if (news > CQ_STILL)
		catch_up(look, cq, news == CQ_LAPPED);
	cq->cq.sampling.looked_at = look->now;
}
