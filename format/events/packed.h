/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The packed form of the data-path events. packer.h writes it, unpacker.h reads it, and
 * docs/trace-format.md describes it for other readers.
 *
 * A batch event holds `count` records that thread `tid` made on one device, numbered from `first`;
 * a gap in the numbers is the count of lost records. The pairs (counter0, clock0) and (counter1,
 * clock1) tie the records' stamps to CLOCK_MONOTONIC.
 *
 * A request is much like the one before it on its queue: the same keys and length, and a wr_id and
 * addresses that have moved on by the same strides. So writer and reader both keep a table of
 * slots, each with the latest record of one such series. A record names a slot, and then lists only
 * what does not follow from it. The table is all zeros at the start of a batch, so no batch needs
 * another.
 *
 *	head, 3 bytes	1:1 | ticks since the record before:15 | slot:8
 *	each item	0:1 | size - 1:3 | field:4, and then a signed number of `size` bytes
 *
 * All is little-endian, with the first part lowest. After the items, each of the slot's values
 *moves on by its stride, and the slot is the record.
 *
 * Readers copy a CTF string in one piece, where they would decode a sequence element by element. So
 * the bytes are escaped, to leave no zero among them. packed.c says how.
 */
#pragma once

#include "format/events/events.h"
#include "util/macros.h"

#define PACKED_SLOTS 256
#define PACKED_HEAD_BYTES 3
#define PACKED_MAX_TICKS 0x7fff
/* What a record can take up, with the 8 bytes beyond it that may be overwritten or read. */
#define PACKED_RECORD_ROOM 112
/* No record begins further into a batch. So the event fits a packet of 16 KiB, contexts and all. */
#define PACKED_BATCH_BYTES 15680
#define PACKED_BATCH_ROOM (PACKED_BATCH_BYTES + PACKED_RECORD_ROOM)
#define PACKED_BLOCK_BYTES 240
#define PACKED_ESCAPED_ROOM (PACKED_BATCH_ROOM + PACKED_BATCH_ROOM / PACKED_BLOCK_BYTES + 1)

enum packed_kind {
	PACKED_SEND = 1,
	PACKED_RECV,
	PACKED_SGE,
	PACKED_COMPLETION,
	PACKED_NOTIFY,
	PACKED_CQ_EVENT,
};

/* What an item changes. Fields with one number are never in the same kind of record. */
enum packed_field {
	/* Cells, to which the item's number is added. */
	PACKED_KIND,
	PACKED_QP_NUM,
	PACKED_DETAIL, /* the fields of one or two bytes; see packer.c */
	PACKED_LENGTH, /* or byte_len */
	PACKED_LKEY,
	PACKED_CQ = PACKED_LKEY,
	PACKED_RKEY,
	PACKED_SRQ = PACKED_RKEY,
	PACKED_SRC_QP = PACKED_RKEY,
	PACKED_REMOTE_QPN,
	PACKED_WQ = PACKED_REMOTE_QPN,
	PACKED_WC_FLAGS = PACKED_REMOTE_QPN,
	PACKED_QKEY,
	PACKED_VENDOR_ERR = PACKED_QKEY,
	PACKED_AH_LOW,
	PACKED_AH_HIGH,
	PACKED_CELLS,

	/* Values, whose stride the number becomes. */
	PACKED_WR_ID = PACKED_CELLS,
	PACKED_ADDR,
	PACKED_REMOTE_ADDR,

	PACKED_TICKS, /* is added to the stamp */
	PACKED_COPY, /* the slot becomes a copy of the slot with this number */
};

#define PACKED_VALUES (PACKED_TICKS - PACKED_WR_ID)

struct packed_slot {
	uint32_t cells[PACKED_CELLS];
	uint64_t values[PACKED_VALUES];
	uint64_t strides[PACKED_VALUES];
};

/* Returns the size of what it wrote to `escaped`: a byte more for each block that is begun. */
size_t packed_escape(uint8_t *escaped, const uint8_t *bytes, size_t size);
/* Returns the size of what it wrote to `bytes`, which is less; or 0 if `escaped` is not valid. */
size_t packed_unescape(uint8_t *bytes, const uint8_t *escaped, size_t size);

/* What a batch's `check` must be. It covers the other fields, and those that every event has. */
uint64_t packed_check(const struct ev_batch *batch, uint32_t pid, uint32_t pid_ns,
		      const char *device);
