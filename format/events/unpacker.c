// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "format/events/unpacker.h"

#include <sys/param.h>

#include "format/events/packed_format1.h"

/* After the last record. It looks like a head, which ends that record's items. */
#define PADDING 0xff
#define PADDING_BYTES 16

static bool is_format1(const struct ev_batch *batch)
{
	/* Two fields, so that damage to one cannot pass a batch off as unchecked. */
	return !batch->deltas.size && !batch->check;
}

bool unpacker_is_intact(const struct ev_batch *batch, uint32_t pid, uint32_t pid_ns,
			const char *device)
{
	return is_format1(batch) || batch->check == packed_check(batch, pid, pid_ns, device);
}

/* Format 1 has no slots, but its current record is put into one. */
static uint32_t slots_needed(const struct ev_batch *batch)
{
	return is_format1(batch) ? 1 : MIN(MAX(batch->slots, 1), PACKED_SLOTS);
}

size_t unpacker_room(const struct ev_batch *batch)
{
	return slots_needed(batch) * sizeof(struct packed_slot) +
	       (is_format1(batch) ? batch->records.size : batch->deltas.size + PADDING_BYTES);
}

void unpacker_open(struct unpacker *unpacker, const struct ev_batch *batch, void *room)
{
	double ticks = (double)(int64_t)(batch->counter1 - batch->counter0);
	size_t table = slots_needed(batch) * sizeof(struct packed_slot), size;
	uint8_t *bytes = (uint8_t *)room + table;

	*unpacker = (struct unpacker){
		.at = bytes,
		.slots = memset(room, 0, table),
		.counter = batch->counter1,
		.clock = batch->clock1,
		.rate = ticks > 0 ? (double)(int64_t)(batch->clock1 - batch->clock0) / ticks : 0,
	};
	if (is_format1(batch)) {
		unpacker->left = batch->records.size / sizeof(struct format1_record);
		size = unpacker->left * sizeof(struct format1_record);
		unpacker->end = size ? mempcpy(bytes, batch->records.data, size) : bytes;
		return;
	}
	size = packed_unescape(bytes, batch->deltas.data, batch->deltas.size);
	unpacker->end = memset(bytes + size, PADDING, PADDING_BYTES);
	unpacker->slot_count = slots_needed(batch);
	unpacker->left = batch->skip;
	while (unpacker_next(unpacker))
		;
	unpacker->left = unpacker->left ? 0 : MIN(batch->count, size / PACKED_HEAD_BYTES);
}

/* Gives the item's number, and moves on past it. */
static ALWAYS_INLINE uint64_t take_number(const uint8_t **at)
{
	unsigned int size = (**at >> 1 & 7) + 1, spare = 64 - 8 * size;
	uint64_t bytes;

	memcpy(&bytes, *at + 1, sizeof(bytes));
	*at += 1 + size;
	return (int64_t)(le64toh(bytes) << spare) >> spare;
}

bool unpacker_take_items(struct unpacker *unpacker, struct packed_slot *slot)
{
	const uint8_t *at = unpacker->at;

	do {
		unsigned int field = *at >> 4;
		uint64_t number = take_number(&at);

		if (field < PACKED_CELLS)
			slot->cells[field] += number;
		else if (field < PACKED_TICKS)
			slot->strides[field - PACKED_WR_ID] = number;
		else if (field == PACKED_TICKS)
			unpacker->stamp += number;
		else if (field == PACKED_COPY && (uint8_t)number < unpacker->slot_count)
			memmove(slot, &unpacker->slots[(uint8_t)number], sizeof(*slot));
		else
			return false;
	} while (!(*at & 1));
	unpacker->at = at;
	return at <= unpacker->end;
}

bool unpacker_next_in_format1(struct unpacker *unpacker)
{
	int taken = format1_read(unpacker->at, unpacker->left, unpacker->slots);

	unpacker->slot = unpacker->slots;
	unpacker->stamp = format1_stamp(unpacker->at);
	unpacker->at += taken * sizeof(struct format1_record);
	unpacker->left -= taken;
	return true;
}

uint64_t unpacker_last_stamp(const struct unpacker *unpacker)
{
	const uint8_t *at = unpacker->at;
	uint64_t stamp = unpacker->stamp;

	if (unpacker->left && !unpacker->slot_count)
		return format1_stamp(unpacker->end - sizeof(struct format1_record));
	for (uint32_t left = unpacker->left; left && at < unpacker->end; left--) {
		stamp += (at[0] | at[1] << 8) >> 1;
		for (at += PACKED_HEAD_BYTES; !(*at & 1);) {
			bool is_ticks = *at >> 4 == PACKED_TICKS;
			uint64_t number = take_number(&at);

			stamp += is_ticks ? number : 0;
		}
	}
	return stamp;
}
