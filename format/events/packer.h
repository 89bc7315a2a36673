/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Writes the records of packed.h. Which slot a record uses is the writer's choice. Here a series
 * is the records of one QP in one group, such as its RDMA writes or the completions of its
 * receives. A new series takes the next free slot, and begins as a copy of the group's newest,
 * since QPs are often used alike. Once the slots have run out it takes over that newest slot. So a
 * program that goes round many QPs keeps the slots it has, and pays for the other QPs only what
 * each differs from the one before.
 *
 * packer_put() writes any record. The pieces that it is made of are here too, for callers that
 * count instructions. One thread writes, and another may read what has been committed.
 */
#pragma once

#include <endian.h>
#include <stdatomic.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "format/events/packed.h"

#define PACKER_HINT_BITS 12
#define PACKER_ONE_RECORD (1 << 16)

/*
 * A field that is the same in all of a group's records stays so in its slots, and need not be
 * looked at. An empty request has no SGE, and so no address, length or lkey.
 */
enum packer_group {
	/* By opcode. These have one SGE or are empty, and only RDMA has a remote address or rkey.
	 */
	PACKER_SENDS,
	PACKER_EMPTY_SENDS = PACKER_SENDS + IBV_WR_RDMA_READ + 1,
	PACKER_RECVS = PACKER_EMPTY_SENDS + IBV_WR_RDMA_READ + 1, /* to a QP, with one SGE */
	PACKER_EMPTY_RECVS,
	PACKER_SEND_COMPLETIONS, /* with no src_qp or wc_flags; neither these nor the next failed */
	PACKER_RECV_COMPLETIONS,
	PACKER_DATAGRAMS, /* with no remote address or rkey */
	PACKER_OTHER_SENDS, /* only these and datagrams have a destination */
	PACKER_OTHER_RECVS,
	PACKER_OTHER_COMPLETIONS,
	PACKER_FIRST_SGES,
	PACKER_OTHER_SGES,
	PACKER_NOTIFIES,
	PACKER_CQ_EVENTS,
	PACKER_GROUPS
};

struct packer_slot {
	uint64_t series; /* 0 while the slot is free */
	uint32_t head; /* of a record in this slot, but for its ticks */
	struct packed_slot last; /* its values have already moved on by their strides */
};

/* Zeroed is empty. */
struct packer {
	/* The bytes in use, plus PACKER_ONE_RECORD for each record that it has ever had. */
	_Atomic(uint64_t) position;
	uint64_t stamp;
	_Atomic(uint32_t) used; /* slots */
	uint16_t newest[PACKER_GROUPS]; /* a slot's number plus one */
	uint16_t hints[1 << PACKER_HINT_BITS]; /* by a hash of a series: its slot's offset, perhaps
						*/
	struct packer_slot slots[PACKED_SLOTS];
	uint8_t bytes[PACKED_BATCH_ROOM];
};

/* A record that has been begun. */
struct packing {
	struct packer *packer;
	struct packer_slot *slot;
	uint64_t position;
};

/* Empties it, for another batch. */
void packer_reset(struct packer *packer);

/* Adds an event of the class DATA. Fewer than PACKED_BATCH_BYTES must be in use. */
void packer_put(struct packer *packer, uint64_t stamp, enum ev_type type, const void *event);
void packer_put_send(struct packer *packer, uint64_t stamp, const struct ev_post_send *e);
void packer_put_recv(struct packer *packer, uint64_t stamp, const struct ev_post_recv *e);
void packer_put_sge(struct packer *packer, uint64_t stamp, const struct ev_post_sge *e);
void packer_put_completion(struct packer *packer, uint64_t stamp, const struct ev_completion *e);

static ALWAYS_INLINE uint64_t packer_position(const struct packer *packer)
{
	return atomic_load_explicit(&packer->position, memory_order_relaxed);
}

static ALWAYS_INLINE uint16_t packer_size(uint64_t position)
{
	return position;
}

/* Modulo 2^32. */
static ALWAYS_INLINE uint32_t packer_count(uint64_t position)
{
	return position / PACKER_ONE_RECORD;
}

static ALWAYS_INLINE uint64_t packer_series(uint32_t qp_num, unsigned int group)
{
	_Static_assert(PACKER_GROUPS < 32, "they fit below the QP number");
	return (uint64_t)qp_num * 32 + 1 + group;
}

static ALWAYS_INLINE uint32_t packer_hash(uint64_t series)
{
	return (uint32_t)series * 0x9e3779b9U >> (32 - PACKER_HINT_BITS);
}

static ALWAYS_INLINE struct packer_slot *packer_slot_at(struct packer *packer, uint16_t offset)
{
	struct packer_slot *slot = (void *)((char *)packer->slots + offset);

	/* Otherwise gcc works the address out anew for each field. */
	__asm__("" : "+r"(slot));
	return slot;
}

static ALWAYS_INLINE uint16_t packer_offset(const struct packing *record)
{
	return (char *)record->slot - (char *)record->packer->slots;
}

/* Gives the slot of a series, if it has one. Of two series with one hash, the later is next door.
 */
static ALWAYS_INLINE bool packer_find(struct packer *packer, uint64_t series,
				      struct packing *record)
{
	uint32_t hash = packer_hash(series);

	*record = (struct packing){ packer, packer_slot_at(packer, packer->hints[hash]) };
	if (likely(record->slot->series == series))
		return true;
	record->slot = packer_slot_at(packer, packer->hints[hash ^ 1]);
	return record->slot->series == series;
}

static ALWAYS_INLINE void packer_item(struct packing *record, enum packed_field field,
				      int64_t number)
{
	uint8_t *at = record->packer->bytes + packer_size(record->position);
	unsigned int more; /* bytes than one */

	memcpy(at + 1, &(uint64_t){ htole64(number) }, sizeof(uint64_t));
	more = (63 ^ __builtin_clzll(((uint64_t)number ^ (uint64_t)number << 1) | 1)) / 8;
	*at = field << 4 | more << 1;
	record->position += 2 + more;
}

/* Begins a record in its slot, `ticks` after the one before. */
static ALWAYS_INLINE void packer_begin_after(struct packing *record, uint32_t ticks)
{
	uint32_t head = htole32(record->slot->head + 2 * ticks);

	record->position = packer_position(record->packer);
	memcpy(record->packer->bytes + packer_size(record->position), &head, sizeof(head));
	record->position += PACKER_ONE_RECORD + PACKED_HEAD_BYTES;
}

static ALWAYS_INLINE void packer_begin(struct packing *record, uint64_t stamp)
{
	uint64_t ticks = stamp - record->packer->stamp;

	record->packer->stamp = stamp;
	if (likely(ticks <= PACKED_MAX_TICKS)) {
		packer_begin_after(record, ticks);
	} else {
		packer_begin_after(record, 0);
		packer_item(record, PACKED_TICKS, (int64_t)ticks);
	}
}

/* Begins a rare branch. Otherwise gcc keeps registers for it, which takes instructions elsewhere.
 */
static ALWAYS_INLINE void packer_load_again(void)
{
	atomic_signal_fence(memory_order_seq_cst);
}

static ALWAYS_INLINE void packer_cell(struct packing *record, enum packed_field field,
				      uint32_t value)
{
	uint32_t *cell = &record->slot->last.cells[field];

	if (unlikely(*cell != value)) {
		int32_t change;

		packer_load_again();
		change = (int32_t)(value - *cell);
		*cell = value;
		packer_item(record, field, change);
	}
}

static ALWAYS_INLINE void packer_value(struct packing *record, enum packed_field field,
				       uint64_t value)
{
	uint64_t *expected = &record->slot->last.values[field - PACKED_WR_ID];
	uint64_t *stride = &record->slot->last.strides[field - PACKED_WR_ID];

	if (unlikely(value != *expected)) {
		packer_load_again();
		*stride += value - *expected;
		packer_item(record, field, (int64_t)*stride);
	}
	*expected = value + *stride;
}

static ALWAYS_INLINE void packer_commit(const struct packing *record)
{
	/* Whoever acquires the position sees whole records. */
	atomic_store_explicit(&record->packer->position, record->position, memory_order_release);
}

/* PACKED_DETAIL of a send. */
static ALWAYS_INLINE uint32_t packer_send_detail(uint8_t flags, uint8_t opcode, uint16_t num_sge)
{
	return flags + ((uint32_t)opcode << 8) + ((uint32_t)num_sge << 16);
}

static ALWAYS_INLINE bool packer_is_rdma(unsigned int opcode)
{
	return opcode != IBV_WR_SEND && opcode != IBV_WR_SEND_WITH_IMM;
}
