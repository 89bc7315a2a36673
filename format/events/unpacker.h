/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Reads the records of one batch, in either format. Any bytes are safe to read. Only packed_check()
 * can tell whether they are the ones that were written.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "format/events/packed.h"

struct unpacker {
	const uint8_t *at, *end;
	struct packed_slot *slots;
	uint32_t slot_count; /* 0 in format 1 */
	uint32_t left; /* records after the current one */
	uint64_t counter, clock; /* a pair of readings */
	double rate; /* ns for each tick */

	/* The current record. */
	uint64_t stamp;
	const struct packed_slot *slot;
};

/* Whether a batch is as it was written, as far as its format can tell. */
bool unpacker_is_intact(const struct ev_batch *batch, uint32_t pid, uint32_t pid_ns,
			const char *device);

/* The memory that unpacker_open() needs. */
size_t unpacker_room(const struct ev_batch *batch);

/* Copies what it needs into `room`, which is aligned for a word. No record is current yet. */
void unpacker_open(struct unpacker *unpacker, const struct ev_batch *batch, void *room);

/* The stamp of the last record, without moving on to it. */
uint64_t unpacker_last_stamp(const struct unpacker *unpacker);

/* The slow paths of unpacker_next(). */
bool unpacker_take_items(struct unpacker *unpacker, struct packed_slot *slot);
bool unpacker_next_in_format1(struct unpacker *unpacker);

/* Moves on to the next record. Returns false if there is none, or it is not valid. */
static ALWAYS_INLINE bool unpacker_next(struct unpacker *unpacker)
{
	struct packed_slot *slot;
	uint32_t head; /* and the byte that follows it */
	uint8_t number;

	if (unlikely(!unpacker->left || unpacker->at >= unpacker->end))
		return false;
	memcpy(&head, unpacker->at, sizeof(head));
	head = le32toh(head);
	number = head >> 16;
	if (unlikely(number >= unpacker->slot_count))
		return !unpacker->slot_count && unpacker_next_in_format1(unpacker);
	unpacker->slot = slot = &unpacker->slots[number];
	unpacker->stamp += head >> 1 & PACKED_MAX_TICKS;
	unpacker->at += PACKED_HEAD_BYTES;
	if (!(head >> 24 & 1) && !unpacker_take_items(unpacker, slot))
		return false;
	unpacker->left--;
#pragma GCC unroll 3
	for (int i = 0; i < PACKED_VALUES; i++)
		slot->values[i] += slot->strides[i];
	return true;
}

/* The CLOCK_MONOTONIC time of a stamp. */
static ALWAYS_INLINE uint64_t unpacker_time(const struct unpacker *unpacker, uint64_t stamp)
{
	double before = (double)(int64_t)(unpacker->counter - stamp) * unpacker->rate;

	/* Only a damaged batch is further off than this. */
	return unpacker->clock - (likely(__builtin_fabs(before) < 0x1p62) ? (int64_t)before : 0);
}

/* Gives the current record as an event. The type is EV_TYPES for a kind that is not known. */
static ALWAYS_INLINE enum ev_type unpacker_event(const struct unpacker *unpacker,
						 union ev_any *event)
{
	const uint32_t *restrict cells = unpacker->slot->cells;
	const uint64_t *restrict values = unpacker->slot->values;
	uint64_t wr_id = values[0], addr = values[PACKED_ADDR - PACKED_WR_ID];
	uint32_t detail = cells[PACKED_DETAIL];

	if (cells[PACKED_KIND] == PACKED_COMPLETION) {
		event->completion = (struct ev_completion){
			.wr_id = wr_id,
			.qp_num = cells[PACKED_QP_NUM],
			.byte_len = cells[PACKED_LENGTH],
			.vendor_err = cells[PACKED_VENDOR_ERR],
			.cq = cells[PACKED_CQ],
			.src_qp = cells[PACKED_SRC_QP],
			.wc_flags = cells[PACKED_WC_FLAGS],
			.status = detail >> 8,
			.opcode = detail,
		};
		return EV_COMPLETION;
	}
	switch (cells[PACKED_KIND]) {
	case PACKED_SEND:
		event->post_send = (struct ev_post_send){
			.wr_id = wr_id,
			.addr = addr,
			.remote_addr = values[PACKED_REMOTE_ADDR - PACKED_WR_ID],
			.ah = cells[PACKED_AH_LOW] | (uint64_t)cells[PACKED_AH_HIGH] << 32,
			.qp_num = cells[PACKED_QP_NUM],
			.length = cells[PACKED_LENGTH],
			.lkey = cells[PACKED_LKEY],
			.rkey = cells[PACKED_RKEY],
			.remote_qpn = cells[PACKED_REMOTE_QPN],
			.remote_qkey = cells[PACKED_QKEY],
			.num_sge = detail >> 16,
			.opcode = detail >> 8,
			.send_flags = detail,
		};
		return EV_POST_SEND;
	case PACKED_RECV:
		event->post_recv = (struct ev_post_recv){
			.wr_id = wr_id,
			.addr = addr,
			.qp_num = cells[PACKED_QP_NUM],
			.length = cells[PACKED_LENGTH],
			.lkey = cells[PACKED_LKEY],
			.srq = cells[PACKED_SRQ],
			.wq = cells[PACKED_WQ],
			.num_sge = detail,
		};
		return EV_POST_RECV;
	case PACKED_SGE:
		event->post_sge = (struct ev_post_sge){
			.wr_id = wr_id,
			.addr = addr,
			.qp_num = cells[PACKED_QP_NUM],
			.length = cells[PACKED_LENGTH],
			.lkey = cells[PACKED_LKEY],
			.srq = cells[PACKED_SRQ],
			.index = detail,
			.queue = detail >> 16,
		};
		return EV_POST_SGE;
	case PACKED_NOTIFY:
		event->req_notify_cq = (struct ev_notify){ cells[PACKED_CQ], detail };
		return EV_REQ_NOTIFY_CQ;
	case PACKED_CQ_EVENT:
		event->cq_event = (struct ev_cq_event){ cells[PACKED_CQ] };
		return EV_CQ_EVENT;
	default:
		return EV_TYPES;
	}
}
