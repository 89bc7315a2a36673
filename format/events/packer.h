/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Writes the records of packed.h. Which slot a record uses is the writer's choice. Here a series
 * is the records of one QP in one group, such as its RDMA writes or the completions of its
 * receives. A new series takes the next free slot, and begins as a copy of the group's newest,
 * since QPs are often used alike. Once the slots have run out it takes over that newest slot. So a
 * program that goes round many QPs keeps the slots it has, and pays for the other QPs only what
 * each differs from the one before.
 *
 * A record is begun by packer_begin(), and finished by the function for its kind. That returns
 * where the next one goes. There must be PACKED_RECORD_ROOM bytes of room.
 */
#pragma once

#include <endian.h>
#include <stdatomic.h>
#include <string.h>

#include "format/events/packed.h"

#define PACKER_HINT_BITS 12

/* A group has one kind of record. Cells that its records lack therefore stay 0 in its slots. */
enum packer_group {
	PACKER_SENDS, /* eight, by opcode */
	PACKER_ADDRESSED_SENDS = 8, /* with an AH, a remote QP number or a qkey */
	PACKER_RECVS,
	PACKER_SGES, /* two: a request's first, and its others */
	PACKER_COMPLETIONS = PACKER_SGES + 2, /* two: of sends, and of receives */
	PACKER_NOTIFIES = PACKER_COMPLETIONS + 2,
	PACKER_CQ_EVENTS,
	PACKER_GROUPS
};

struct packer_slot {
	uint64_t series; /* 0 while the slot is free */
	struct packed_slot last;
};

/* Zeroed is ready for a batch. */
struct packer {
	uint64_t stamp;
	_Atomic(uint32_t) used; /* slots; another thread may read it, to send the batch so far */
	uint16_t newest[PACKER_GROUPS]; /* a slot's number plus one */
	uint8_t hints[1 << PACKER_HINT_BITS]; /* by a hash of the series: where it may be */
	struct packer_slot slots[PACKED_SLOTS];
};

/* A record that has been begun. */
struct packing {
	uint8_t *at;
	struct packed_slot *slot;
};

/* Makes it ready for another batch. */
void packer_reset(struct packer *packer);

static ALWAYS_INLINE uint64_t packer_series(uint32_t qp_num, unsigned int group)
{
	return ((uint64_t)qp_num + 1) * PACKER_GROUPS + group;
}

static ALWAYS_INLINE uint32_t packer_hash(uint64_t series)
{
	return (uint32_t)series * 0x9e3779b9U >> (32 - PACKER_HINT_BITS);
}

static ALWAYS_INLINE uint8_t *packer_item(uint8_t *at, enum packed_field field, int64_t number)
{
	/* The highest bit that is needed, the sign's included. */
	unsigned int top = 63 ^ __builtin_clzll(((uint64_t)number ^ (uint64_t)number << 1) | 1);
	uint64_t bytes = htole64(number);

	*at = field << 4 | top / 8 << 1;
	memcpy(at + 1, &bytes, sizeof(bytes));
	return at + 2 + top / 8;
}

static ALWAYS_INLINE uint8_t *packer_head(struct packer *packer, uint8_t *at, uint32_t slot,
					  uint64_t stamp)
{
	uint64_t ticks = stamp - packer->stamp;
	uint32_t head = slot << 16 | 1;

	packer->stamp = stamp;
	if (unlikely(ticks > PACKED_MAX_TICKS)) {
		memcpy(at, &(uint32_t){ htole32(head) }, sizeof(head));
		return packer_item(at + PACKED_HEAD_BYTES, PACKED_TICKS, (int64_t)ticks);
	}
	memcpy(at, &(uint32_t){ htole32(head + 2 * ticks) }, sizeof(head));
	return at + PACKED_HEAD_BYTES;
}

/* The slow path of packer_begin(). */
struct packing packer_begin_elsewhere(struct packer *packer, uint8_t *at, uint64_t stamp,
				      uint64_t series);

/* For a caller that wants no call: whether the series is in the slot that is put in `number`. */
static ALWAYS_INLINE bool packer_finds(const struct packer *packer, uint64_t series,
				       uint32_t *number)
{
	*number = packer->hints[packer_hash(series)];
	return likely(packer->slots[*number].series == series);
}

static ALWAYS_INLINE struct packing packer_begin_in(struct packer *packer, uint8_t *at,
						    uint64_t stamp, uint32_t number)
{
	return (struct packing){ packer_head(packer, at, number, stamp),
				 &packer->slots[number].last };
}

static ALWAYS_INLINE struct packing packer_begin(struct packer *packer, uint8_t *at, uint64_t stamp,
						 uint64_t series)
{
	uint32_t number;

	if (packer_finds(packer, series, &number))
		return packer_begin_in(packer, at, stamp, number);
	return packer_begin_elsewhere(packer, at, stamp, series);
}

static ALWAYS_INLINE void packer_cell(struct packing *record, enum packed_field field,
				      uint32_t value)
{
	uint32_t *cell = &record->slot->cells[field];

	if (unlikely(*cell != value)) {
		int32_t change = (int32_t)(value - *cell);

		*cell = value;
		record->at = packer_item(record->at, field, change);
	}
}

static ALWAYS_INLINE void packer_value(struct packing *record, enum packed_field field,
				       uint64_t value)
{
	struct packed_slot *slot = record->slot;
	uint64_t stride = value - slot->values[field - PACKED_WR_ID];

	slot->values[field - PACKED_WR_ID] = value;
	if (unlikely(slot->strides[field - PACKED_WR_ID] != stride)) {
		slot->strides[field - PACKED_WR_ID] = stride;
		record->at = packer_item(record->at, field, (int64_t)stride);
	}
}

/* For each kind: the series that an event is in, and the rest of its record. */

static ALWAYS_INLINE bool packer_is_addressed(const struct ev_post_send *e)
{
	return e->ah || e->remote_qpn || e->remote_qkey;
}

static ALWAYS_INLINE uint64_t packer_send_series(const struct ev_post_send *e)
{
	return packer_series(e->qp_num, packer_is_addressed(e) ? PACKER_ADDRESSED_SENDS :
								 PACKER_SENDS + e->opcode % 8U);
}

static ALWAYS_INLINE uint8_t *packer_send(struct packing record, const struct ev_post_send *e)
{
	packer_cell(&record, PACKED_DETAIL,
		    e->send_flags | e->opcode << 8 | (uint32_t)e->num_sge << 16);
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_value(&record, PACKED_ADDR, e->addr);
	packer_value(&record, PACKED_REMOTE_ADDR, e->remote_addr);
	packer_cell(&record, PACKED_LENGTH, e->length);
	packer_cell(&record, PACKED_LKEY, e->lkey);
	packer_cell(&record, PACKED_RKEY, e->rkey);
	if (packer_is_addressed(e)) {
		packer_cell(&record, PACKED_REMOTE_QPN, e->remote_qpn);
		packer_cell(&record, PACKED_QKEY, e->remote_qkey);
		packer_cell(&record, PACKED_AH_LOW, e->ah);
		packer_cell(&record, PACKED_AH_HIGH, e->ah >> 32);
	}
	return record.at;
}

static ALWAYS_INLINE uint64_t packer_recv_series(const struct ev_post_recv *e)
{
	return packer_series(e->qp_num, PACKER_RECVS);
}

static ALWAYS_INLINE uint8_t *packer_recv(struct packing record, const struct ev_post_recv *e)
{
	packer_cell(&record, PACKED_DETAIL, e->num_sge);
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_value(&record, PACKED_ADDR, e->addr);
	packer_cell(&record, PACKED_LENGTH, e->length);
	packer_cell(&record, PACKED_LKEY, e->lkey);
	packer_cell(&record, PACKED_SRQ, e->srq);
	packer_cell(&record, PACKED_WQ, e->wq);
	return record.at;
}

static ALWAYS_INLINE uint64_t packer_sge_series(const struct ev_post_sge *e)
{
	return packer_series(e->qp_num, PACKER_SGES + (e->index != 0));
}

static ALWAYS_INLINE uint8_t *packer_sge(struct packing record, const struct ev_post_sge *e)
{
	packer_cell(&record, PACKED_DETAIL, e->index | e->queue << 16);
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_value(&record, PACKED_ADDR, e->addr);
	packer_cell(&record, PACKED_LENGTH, e->length);
	packer_cell(&record, PACKED_LKEY, e->lkey);
	packer_cell(&record, PACKED_SRQ, e->srq);
	return record.at;
}

/* The opcode's top bit is IBV_WC_RECV. */
static ALWAYS_INLINE uint64_t packer_completion_series(const struct ev_completion *e)
{
	return packer_series(e->qp_num, PACKER_COMPLETIONS + (e->opcode >> 7));
}

static ALWAYS_INLINE uint8_t *packer_completion(struct packing record,
						const struct ev_completion *e)
{
	packer_cell(&record, PACKED_DETAIL, e->opcode | e->status << 8);
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_cell(&record, PACKED_LENGTH, e->byte_len);
	packer_cell(&record, PACKED_CQ, e->cq);
	packer_cell(&record, PACKED_SRC_QP, e->src_qp);
	packer_cell(&record, PACKED_WC_FLAGS, e->wc_flags);
	packer_cell(&record, PACKED_VENDOR_ERR, e->vendor_err);
	return record.at;
}

/* A whole record of one of those kinds: send, recv, sge or completion. */
#define PACKER_PUT(kind, packer, at, stamp, event) \
	packer_##kind(packer_begin(packer, at, stamp, packer_##kind##_series(event)), event)

/* A whole record of any event of the class DATA. */
uint8_t *packer_put(struct packer *packer, uint8_t *at, uint64_t stamp, enum ev_type type,
		    const void *event);
