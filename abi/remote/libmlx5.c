// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* libmlx5's part of providers.h. Each struct here is a run of members of one of libmlx5's own. */
#include "abi/remote/providers.h"
#include "util/macros.h"

#define WORD sizeof(uint64_t)
#define TABLE_SLOTS 4096U
/* The context's tables of tables: by QP number, by SRQ number and by user index. */
#define TABLES_SIZE (3 * TABLE_SLOTS * sizeof(struct table_head) + 4096)
#define CQ_TAKEN (1U << 5)
#define MAX_SRQ_ENTRIES (1U << 16)

enum {
	RESOURCE_QP,
	RESOURCE_XRC_SRQ,
	RESOURCE_SRQ
};

struct table_head {
	uint64_t slots;
	uint64_t used; /* an int and its padding; at 0 the slots have been freed */
};

struct work_queue_members {
	uint64_t wr_ids, ordinals;
	int32_t lock[3];
	uint32_t entries, max_post, head, tail, next_block;
	int32_t max_sge, state_max_sge, shift, offset;
	uint64_t end, more;
};

struct cq_members {
	uint64_t active_buffer, resize_buffer;
	int32_t resize_entries, active_entries, lock[3];
	uint32_t number, consumer;
	uint64_t doorbell;
};

struct cq_poll_members {
	uint32_t entry_size, resize_entry_size;
	uint64_t stalling[3], current[3];
	uint32_t flags;
};

struct srq_members {
	uint64_t wr_ids;
	uint32_t number, entries, max_sge, shift;
	int32_t head, tail, waiting_head, waiting_tail;
	uint64_t doorbell;
	uint8_t custom_doorbell;
	uint16_t posted;
	uint64_t tag_matching[7];
	/* In newer releases, a retired entry is marked here before it joins the free list. */
	uint64_t retired_bitmap;
	uint32_t bitmap_bits;
};

#define WORDS_OF(type) (sizeof(type) / WORD)

static void visit_table(struct remote *remote, uint64_t context, uint64_t table,
			void (*visit)(void *, const struct libmlx5_resource *), void *argument)
{
	uint64_t slots[TABLE_SLOTS];

	if (!REMOTE_GET(remote, table, &slots))
		return;
	for (size_t i = 0; i < TABLE_SLOTS; i++) {
		struct {
			uint32_t type, number;
			uint64_t context;
		} start;

		if (!slots[i] || !REMOTE_GET(remote, slots[i], &start) ||
		    start.context != context || start.type > RESOURCE_SRQ)
			continue;
		visit(argument,
		      &(struct libmlx5_resource){ table + i * WORD, slots[i] + MLX5_RESOURCE_SIZE,
						  start.type == RESOURCE_QP });
	}
}

void libmlx5_for_each_resource(struct remote *remote, uint64_t context,
			       void (*visit)(void *, const struct libmlx5_resource *),
			       void *argument)
{
	uint64_t words[TABLES_SIZE / WORD];

	if (!remote_read_most(remote, context + sizeof(struct ibv_context), words, sizeof(words)))
		return;
	for (size_t i = 0; i + 1 < ARRAY_SIZE(words); i++) {
		const struct table_head head = { words[i], words[i + 1] };

		if (head.slots && head.used && head.used <= TABLE_SLOTS)
			visit_table(remote, context, head.slots, visit, argument);
	}
}

static struct libmlx5_queue queue_of(const struct work_queue_members *members, uint64_t buffer)
{
	return (struct libmlx5_queue){
		.ring = buffer + members->offset,
		.wr_ids = members->wr_ids,
		.ordinals = members->ordinals,
		.entries = members->entries,
		.stride = 1U << members->shift,
		.max_post = members->max_post,
		.max_sge = members->max_sge,
		.head = members->head,
		.tail = members->tail,
		.next_block = members->next_block,
	};
}

/* The receives come first in the QP's buffer, and end where the sends begin. */
static void find_receives(const uint64_t *words, const struct work_queue_members *sq,
			  uint64_t buffer, struct libmlx5_qp *qp)
{
	struct work_queue_members rq;

	for (size_t i = 1; i < 5; i++) {
		memcpy(&rq, words + i, sizeof(rq));
		if (is_power_of_two(rq.entries) && rq.shift >= 4 && rq.shift < 16 && !rq.offset &&
		    !rq.ordinals && rq.wr_ids &&
		    (((uint64_t)rq.entries << rq.shift) + MLX5_BLOCK - 1) / MLX5_BLOCK *
				    MLX5_BLOCK ==
			    (uint64_t)sq->offset) {
			qp->rq = queue_of(&rq, buffer);
			return;
		}
	}
}

/* The send queue's members follow the address of its start, and hold that of its end. */
bool libmlx5_read_qp(struct remote *remote, uint64_t address, struct libmlx5_qp *qp)
{
	struct work_queue_members sq;
	uint64_t words[160];

	*qp = (struct libmlx5_qp){};
	if (!remote_read_most(remote, address, words, sizeof(words)))
		return false;
	for (size_t i = WORDS_OF(struct ibv_qp); i < ARRAY_SIZE(words) - 3 * WORDS_OF(sq); i++) {
		memcpy(&sq, words + i, sizeof(sq));
		if (sq.shift != 6 || (sq.entries && !is_power_of_two(sq.entries)) ||
		    !words[i - 1] || sq.end != words[i - 1] + (uint64_t)sq.entries * MLX5_BLOCK)
			continue;
		qp->sq = queue_of(&sq, words[i - 1] - sq.offset);
		qp->doorbell = words[i + WORDS_OF(sq)];
		find_receives(words + i + WORDS_OF(sq), &sq, words[i - 1] - sq.offset, qp);
		return true;
	}
	return false;
}

/* The CQ points to one of two buffer descriptions in itself, which begin with address and size. */
bool libmlx5_read_cq(struct remote *remote, uint64_t address, struct libmlx5_cq *cq)
{
	struct cq_poll_members poll;
	struct cq_members members;
	struct ibv_cq verbs;
	uint64_t words[128];

	if (!remote_read_most(remote, address, words, sizeof(words)))
		return false;
	memcpy(&verbs, words, sizeof(verbs));
	for (size_t i = WORDS_OF(verbs); i < ARRAY_SIZE(words) - 24; i++) {
		const uint64_t *buffer;

		if (words[i] < address + sizeof(verbs) || words[i] >= address + i * WORD)
			continue;
		buffer = words + (words[i] - address) / WORD;
		memcpy(&members, words + i, sizeof(members));
		for (size_t gap = 1; gap <= 2; gap++) {
			memcpy(&poll, words + i + WORDS_OF(members) + gap, sizeof(poll));
			*cq = (struct libmlx5_cq){
				.ring = { buffer[0], verbs.cqe + 1U, poll.entry_size },
				.doorbell = members.doorbell,
				.consumer = members.consumer,
				.taken = poll.flags & CQ_TAKEN,
			};
			if ((poll.entry_size == 64 || poll.entry_size == 128) &&
			    is_power_of_two(cq->ring.entries) &&
			    buffer[1] >= (uint64_t)cq->ring.entries * poll.entry_size)
				return true;
		}
	}
	return false;
}

/* Each entry names the next of its list in its third and fourth byte. Returns -1 if it never ends.
 */
static int list_length(const uint8_t *ring, const struct srq_members *srq, uint32_t from,
		       uint32_t last)
{
	for (uint32_t length = 1; length <= srq->entries && from < srq->entries; length++) {
		const uint8_t *entry = ring + ((size_t)from << srq->shift);

		if (from == last)
			return length;
		from = entry[2] << 8 | entry[3];
	}
	return -1;
}

static int count_retired(struct remote *remote, const struct srq_members *srq)
{
	uint64_t bitmap[MAX_SRQ_ENTRIES / 64];
	int count = 0;

	if (!remote_mapping_at(remote, srq->retired_bitmap))
		return 0;
	if (srq->bitmap_bits > srq->entries ||
	    !remote_read(remote, srq->retired_bitmap, bitmap, (srq->bitmap_bits + 63) / 64 * WORD))
		return -1;
	for (uint32_t bit = 0; bit < srq->bitmap_bits; bit++)
		count += bitmap[bit / 64] >> bit % 64 & 1;
	return count;
}

/* An entry is in use unless it is free, held back for page faults, or retired. */
static bool count_in_use(struct remote *remote, uint64_t buffer, const struct srq_members *srq,
			 uint32_t *in_use)
{
	size_t size = (size_t)srq->entries << srq->shift;
	int unused = -1, waiting = 0, retired = count_retired(remote, srq);
	uint8_t *ring = malloc(size);

	if (ring && remote_read(remote, buffer, ring, size)) {
		unused = list_length(ring, srq, srq->head, srq->tail);
		if (srq->waiting_head >= 0)
			waiting = list_length(ring, srq, srq->waiting_head, srq->waiting_tail);
	}
	free(ring);
	*in_use = srq->entries - unused - waiting - retired;
	return unused >= 0 && waiting >= 0 && retired >= 0 && *in_use < srq->entries;
}

/* Its buffer's address and size come somewhere before its counts, and must agree with them. */
bool libmlx5_read_srq(struct remote *remote, uint64_t address, struct libmlx5_srq *srq)
{
	struct srq_members members;
	uint64_t words[64];

	if (!remote_read_most(remote, address, words, sizeof(words)))
		return false;
	for (size_t i = WORDS_OF(struct ibv_srq); i < ARRAY_SIZE(words) - WORDS_OF(members); i++) {
		memcpy(&members, words + i, sizeof(members));
		if (!is_power_of_two(members.entries) || members.entries > MAX_SRQ_ENTRIES ||
		    members.shift < 5 || members.shift > 10 ||
		    members.max_sge != (1U << members.shift) / MLX5_SEGMENT - 1)
			continue;
		*srq = (struct libmlx5_srq){ .wr_ids = members.wr_ids,
					     .doorbell = members.doorbell,
					     .entries = members.entries,
					     .max_sge = members.max_sge,
					     .posted = members.posted };
		for (size_t j = WORDS_OF(struct ibv_srq); j < i; j++)
			if (words[j + 1] >= (uint64_t)members.entries << members.shift &&
			    !(words[j] % 4096) && remote_mapping_at(remote, words[j]))
				return count_in_use(remote, words[j], &members, &srq->in_use);
	}
	return false;
}
