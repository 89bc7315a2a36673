/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The records of trace format 1, which are read but no longer written.
 *
 * A record is seven little-endian words of content with the lowest bit of every byte set, and an
 * eighth that holds those bits. So it has no zero byte.
 *
 *	word	SEND		DATAGRAM	RECV		SGE		COMPLETION
 *	0	stamp
 *	1	kind:8 | qp_num:24 | length or byte_len:32
 *	2	wr_id
 *	3	addr		addr		addr		addr		cq | src_qp
 *	4	remote_addr	ah		srq | wq	srq		error
 *	5	lkey | rkey	lkey | qkey	lkey		lkey
 *	6	request		request		num_sge		index | queue	status | opcode
 *
 * The first part of a word is the lowest. `error` is vendor_err | wc_flags, and `request` is
 * remote_qpn:32 | num_sge:16 | opcode:8 | send_flags:8.
 *
 * NOTIFY and CQ_EVENT have cq | solicited_only in word 3.
 *
 * A request with both a destination and a remote address is a DATAGRAM and then a REMOTE, in one
 * batch; REMOTE has remote_addr in word 4 and rkey in the upper half of word 5.
 */
#pragma once

#include "format/events/packed.h"

struct format1_record {
	uint64_t words[8];
};

enum format1_kind {
	FORMAT1_SEND = 1,
	FORMAT1_DATAGRAM,
	FORMAT1_REMOTE,
	FORMAT1_RECV,
	FORMAT1_SGE,
	FORMAT1_COMPLETION,
	FORMAT1_NOTIFY,
	FORMAT1_CQ_EVENT,
};

#define FORMAT1_LOW_BITS 0x0101010101010101ULL
/* The multicast QP number, which no QP has, stands for EV_UNKNOWN. */
#define FORMAT1_NO_QP 0xffffffU

/* The stamp of the record at `bytes`, which need not be aligned. */
uint64_t format1_stamp(const void *bytes);

/*
 * Reads the event that begins at `bytes`, where `available` records remain, and returns how many it
 * took up. The slot's kind is 0 for a record that is damaged.
 */
int format1_read(const void *bytes, size_t available, struct packed_slot *slot);
