// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "format/events/packed_format1.h"

#include <endian.h>
#include <string.h>

static ALWAYS_INLINE uint64_t raw_word(const void *bytes, int index)
{
	uint64_t word;

	memcpy(&word, (const char *)bytes + index * sizeof(word), sizeof(word));
	return le64toh(word);
}

static ALWAYS_INLINE uint64_t word(const void *bytes, int index)
{
	return (raw_word(bytes, index) & ~FORMAT1_LOW_BITS) |
	       (raw_word(bytes, 7) >> index & FORMAT1_LOW_BITS);
}

uint64_t format1_stamp(const void *bytes)
{
	return word(bytes, 0);
}

static ALWAYS_INLINE void split(uint64_t both, uint32_t *low, uint32_t *high)
{
	*low = both;
	*high = both >> 32;
}

static int read_send(const void *bytes, bool datagram, size_t available, struct packed_slot *slot)
{
	const void *next = (const struct format1_record *)bytes + 1;
	uint64_t *remote_addr = &slot->values[PACKED_REMOTE_ADDR - PACKED_WR_ID];
	uint64_t request = word(bytes, 6);
	uint32_t *cells = slot->cells;

	cells[PACKED_KIND] = PACKED_SEND;
	cells[PACKED_REMOTE_QPN] = request;
	cells[PACKED_DETAIL] = request >> 56 | (request >> 40 & 0xff00) | request >> 32 << 16;
	split(word(bytes, 5), &cells[PACKED_LKEY], &cells[datagram ? PACKED_QKEY : PACKED_RKEY]);
	if (!datagram) {
		*remote_addr = word(bytes, 4);
		return 1;
	}
	split(word(bytes, 4), &cells[PACKED_AH_LOW], &cells[PACKED_AH_HIGH]);
	if (available < 2 || (uint8_t)word(next, 1) != FORMAT1_REMOTE)
		return 1;
	*remote_addr = word(next, 4);
	cells[PACKED_RKEY] = word(next, 5) >> 32;
	return 2;
}

int format1_read(const void *bytes, size_t available, struct packed_slot *slot)
{
	uint64_t head = word(bytes, 1), tail = word(bytes, 6);
	uint32_t *cells = memset(slot->cells, 0, sizeof(slot->cells));
	uint8_t kind = head;

	cells[PACKED_QP_NUM] = (uint32_t)head >> 8;
	cells[PACKED_LENGTH] = head >> 32;
	slot->values[0] = word(bytes, 2);
	slot->values[PACKED_ADDR - PACKED_WR_ID] = word(bytes, 3);
	slot->values[PACKED_REMOTE_ADDR - PACKED_WR_ID] = 0;
	switch (kind) {
	case FORMAT1_SEND:
	case FORMAT1_DATAGRAM:
		return read_send(bytes, kind == FORMAT1_DATAGRAM, available, slot);
	case FORMAT1_RECV:
	case FORMAT1_SGE:
		cells[PACKED_KIND] = kind == FORMAT1_RECV ? PACKED_RECV : PACKED_SGE;
		split(word(bytes, 4), &cells[PACKED_SRQ], &cells[PACKED_WQ]);
		cells[PACKED_LKEY] = word(bytes, 5);
		cells[PACKED_DETAIL] = (uint16_t)tail | tail >> 32 << 16;
		break;
	case FORMAT1_COMPLETION:
		cells[PACKED_KIND] = PACKED_COMPLETION;
		if (cells[PACKED_QP_NUM] == FORMAT1_NO_QP)
			cells[PACKED_QP_NUM] = EV_UNKNOWN;
		split(word(bytes, 3), &cells[PACKED_CQ], &cells[PACKED_SRC_QP]);
		split(word(bytes, 4), &cells[PACKED_VENDOR_ERR], &cells[PACKED_WC_FLAGS]);
		cells[PACKED_DETAIL] = (uint8_t)(tail >> 32) | tail << 8;
		break;
	case FORMAT1_NOTIFY:
	case FORMAT1_CQ_EVENT:
		cells[PACKED_KIND] = kind == FORMAT1_NOTIFY ? PACKED_NOTIFY : PACKED_CQ_EVENT;
		split(word(bytes, 3), &cells[PACKED_CQ], &cells[PACKED_DETAIL]);
		break;
	default:
		break;
	}
	return 1;
}
