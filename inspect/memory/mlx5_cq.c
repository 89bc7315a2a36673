// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <endian.h>
#include <sys/param.h>

#include "abi/remote/ucx.h"
#include "inspect/memory/mlx5.h"

#define DOORBELL_MASK 0xffffffU
/* Of the completions that have been polled, at most this many are read. */
#define MAX_HISTORY (1U << 16)

enum consumer_state {
	CONSUMER_KNOWN,
	CONSUMER_UNKNOWN,
	CONSUMER_MOVING
};

/* libmlx5 writes the doorbell record last in a poll. UCX leaves it at 0. */
static enum consumer_state read_consumer(struct remote *remote, const struct cq_reading *cq,
					 uint32_t *consumer)
{
	struct libmlx5_cq queue = cq->queue;
	uint64_t words[UCX_WORDS];
	struct ucx_cq ucx;
	uint32_t record;

	if (cq->ucx_address) {
		if (!remote_read_most(remote, cq->ucx_address, words, sizeof(words)) ||
		    !ucx_decode_cq(remote, words, &ucx) || ucx.ring.address != queue.ring.address)
			return CONSUMER_MOVING;
		*consumer = ucx.consumer;
		return CONSUMER_KNOWN;
	}
	if (cq->by_verbs && (!libmlx5_read_cq(remote, cq->address, &queue) ||
			     queue.ring.address != cq->queue.ring.address))
		return CONSUMER_MOVING;
	if (!REMOTE_GET(remote, queue.doorbell, &record))
		return CONSUMER_UNKNOWN;
	*consumer = be32toh(record) & DOORBELL_MASK;
	if (queue.taken && !queue.consumer)
		return *consumer ? CONSUMER_KNOWN : CONSUMER_UNKNOWN;
	return *consumer == (queue.consumer & DOORBELL_MASK) ? CONSUMER_KNOWN : CONSUMER_MOVING;
}

static void take_completion(struct mlx5_reader *reader, struct cq_reading *cq,
			    const struct mlx5_completion *entry, bool unpolled)
{
	struct qp_reading *qp = map_get(&reader->qps_by_number, MAP_KEY(0, entry->qp_num));
	bool is_send = entry->kind == MLX5_COMPLETES_SEND;
	struct look_error error = {
		.completion = { .qp_num = entry->qp_num,
				.vendor_err = entry->vendor_err,
				.status = entry->status },
		.queue = is_send ? EV_QUEUE_SEND : EV_QUEUE_RECV,
	};

	if (qp && (is_send ? qp->send_cq : qp->recv_cq) == cq) {
		struct completions_read *read = is_send ? &qp->sends : &qp->recvs;

		if (unpolled && entry->status)
			mlx5_explain_error(reader->remote, qp, entry->index, &error);
		read->unpolled += unpolled;
		read->any = true;
		read->latest = entry->index;
	}
	if (unpolled && entry->status)
		cq_add_error(&cq->cq, &error);
}

/*
 * Takes entries from `position` on, up to `limit` or one that the adapter has yet to write. Returns
 * their count, or -1 if some cannot be read or are compressed.
 */
static int64_t take_entries(struct mlx5_reader *reader, struct cq_reading *cq, uint32_t position,
			    uint32_t limit, bool unpolled)
{
	uint8_t tails[MLX5_PEEK_MAX][MLX5_COMPLETION_TAIL];
	const struct mlx5_completion_ring *ring = &cq->queue.ring;
	uint32_t taken = 0;

	while (taken < limit) {
		/* Most CQs are empty. */
		uint32_t count = taken ? MIN(limit - taken, MLX5_PEEK_MAX) : 1;

		if (!mlx5_read_tails(reader->remote->pid, ring, position + taken, count, tails))
			return -1;
		for (uint32_t i = 0; i < count; i++, taken++) {
			struct mlx5_completion entry = mlx5_decode_completion(tails[i]);

			if (!mlx5_is_at(ring, &entry, position + taken))
				return taken;
			if (entry.kind == MLX5_COMPLETES_MANY)
				return -1;
			if (entry.kind != MLX5_COMPLETES_OTHER)
				take_completion(reader, cq, &entry, unpolled);
		}
	}
	return taken;
}

/* Nothing but old entries tells how far a queue has got that the program drives itself. */
static bool take_history(struct mlx5_reader *reader, struct cq_reading *cq, uint32_t producer,
			 uint32_t unpolled)
{
	const struct mlx5_completion_ring *ring = &cq->queue.ring;
	uint8_t tail[1][MLX5_COMPLETION_TAIL];
	uint32_t count = ring->entries;
	bool first_lap;

	if (!mlx5_read_tails(reader->remote->pid, ring, ring->entries - 1, 1, tail))
		return false;
	first_lap = mlx5_decode_completion(tail[0]).kind == MLX5_COMPLETES_NOTHING_YET;
	if (first_lap)
		count = producer;
	if (unpolled > count)
		return false;
	cq->whole_history = first_lap && count - unpolled <= MAX_HISTORY;
	count = MIN(count - unpolled, MAX_HISTORY);
	return take_entries(reader, cq, producer - unpolled - count, count, false) == count;
}

void mlx5_look_at_cq(struct mlx5_reader *reader, struct cq_reading *cq)
{
	const struct mlx5_completion_ring *ring = &cq->queue.ring;
	uint32_t consumer = 0, again = 0, producer;
	enum consumer_state state;
	int64_t unpolled;

	if (!ring->address || !remote_is_resident(reader->remote, ring->address,
						  (uint64_t)ring->entries * ring->entry_size))
		return;
	state = read_consumer(reader->remote, cq, &consumer);
	cq->busy = state == CONSUMER_MOVING;
	if (cq->busy)
		return;
	if (cq->queue.taken) {
		if (!mlx5_find_producer(reader->remote->pid, ring, &producer))
			return;
		unpolled =
			state == CONSUMER_KNOWN ? (producer - consumer) % (2 * ring->entries) : 0;
		cq->busy = !take_history(reader, cq, producer, unpolled);
		if (state == CONSUMER_UNKNOWN) {
			cq->understood = !cq->busy;
			return;
		}
	}
	if (state != CONSUMER_KNOWN)
		return;
	cq->cq.polled = consumer;
	cq->cq.unpolled_errors = 0;
	cq->cq.unpolled = unpolled = take_entries(reader, cq, consumer, ring->entries, true);
	cq->busy |=
		read_consumer(reader->remote, cq, &again) != CONSUMER_KNOWN || again != consumer;
	cq->understood = !cq->busy && unpolled >= 0;
	if (!cq->understood)
		cq_forget_entries(&cq->cq);
}
