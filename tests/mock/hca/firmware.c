// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The firmware's commands, as far as UCX uses them for RC. A command and its reply are strings of
 * big-endian bit fields. Each is named here by its first bit and its width.
 */
#include <errno.h>

#include "tests/mock/hca/hca.h"

enum opcode {
	QUERY_HCA_CAP = 0x100,
	CREATE_MKEY = 0x200,
	CREATE_CQ = 0x400,
	CREATE_QP = 0x500,
	RST2INIT_QP = 0x502,
	INIT2RTR_QP = 0x503,
	RTR2RTS_QP = 0x504,
	TO_ERR_QP = 0x507,
	TO_RST_QP = 0x50a,
	QUERY_QP = 0x50b,
	INIT2INIT_QP = 0x50e,
	QUERY_LAG = 0x842,
	CREATE_RMP = 0x90c,
};

enum status {
	OK,
	BAD_OPCODE = 2,
	BAD_PARAMETER = 3,
	BAD_RESOURCE = 5,
	BAD_QP_STATE = 0x10
};

/* Real syndromes are arbitrary numbers. Ours is this plus the opcode. */
#define SYNDROME_BASE 0x5e0000

#define OPCODE 0, 16
#define OP_MOD 0x30, 16
#define STATUS 0, 8
#define SYNDROME 0x20, 32
#define OBJECT_NUMBER 0x48, 24

#define CAP(bit, width) 0x80 + (bit), width
#define CAPS_GENERAL 0
#define CAPS_ATOMIC 3

#define QPC(bit, width) 0xc0 + (bit), width
#define QP_STATE QPC(0, 4)
#define QP_SERVICE QPC(0x8, 8)
#define QP_PD QPC(0x28, 24)
#define QP_LOG_RQ_SIZE QPC(0x49, 4)
#define QP_LOG_RQ_STRIDE QPC(0x4d, 3)
#define QP_NO_SQ QPC(0x50, 1)
#define QP_LOG_SQ_SIZE QPC(0x51, 4)
#define QP_USER_INDEX QPC(0x88, 24)
#define QP_PEER QPC(0xa8, 24)
#define QP_PEER_LID QPC(0xf0, 16)
#define QP_TIMEOUT QPC(0x100, 5)
#define QP_PORT QPC(0x1e8, 8)
#define QP_RETRY_COUNT QPC(0x38d, 3)
#define QP_RNR_RETRY QPC(0x390, 3)
#define QP_SEND_CQ QPC(0x3e8, 24)
#define QP_REMOTE_READ QPC(0x490, 1)
#define QP_REMOTE_WRITE QPC(0x491, 1)
#define QP_REMOTE_ATOMIC QPC(0x492, 1)
#define QP_MIN_RNR_TIMER QPC(0x4a3, 5)
#define QP_RECEIVE_CQ QPC(0x4e8, 24)
#define QP_DOORBELL_OFFSET QPC(0x500, 64)
#define QP_RQ_TYPE QPC(0x565, 3)
#define QP_SRQ QPC(0x568, 24)
#define QP_SCATTER_RECEIVES QPC(0x638, 8)
#define QP_DOORBELL_UMEM QPC(0x720, 32)
#define QP_UMEM_OFFSET 0x800, 64
#define QP_UMEM 0x840, 32
enum {
	SERVICE_RC = 0
};
enum {
	RQ_OWN,
	RQ_SHARED
};

#define CQC(bit, width) 0x80 + (bit), width
#define CQ_ENTRY_SIZE CQC(0x8, 3)
#define CQ_IGNORE_OVERRUN CQC(0xe, 1)
#define CQ_DOORBELL_UMEM CQC(0x20, 32)
#define CQ_LOG_SIZE CQC(0x63, 5)
#define CQ_DOORBELL_OFFSET CQC(0x1c0, 64)
#define CQ_UMEM_OFFSET 0x280, 64
#define CQ_UMEM 0x2c0, 32

#define RMP_NO_LINKS 0x120, 1
#define WQ(bit, width) 0x280 + (bit), width
#define WQ_TYPE WQ(0, 4)
#define WQ_DOORBELL_OFFSET WQ(0x80, 64)
#define WQ_LOG_STRIDE WQ(0x10c, 4)
#define WQ_LOG_SIZE WQ(0x11b, 5)
#define WQ_DOORBELL_UMEM WQ(0x140, 32)
#define WQ_UMEM WQ(0x160, 32)
#define WQ_UMEM_OFFSET WQ(0x180, 64)
enum {
	WQ_LIST,
	WQ_CYCLIC
};

#define MKC(bit, width) 0x80 + (bit), width
#define KEY_ATOMIC MKC(0x11, 1)
#define KEY_REMOTE_WRITE MKC(0x12, 1)
#define KEY_REMOTE_READ MKC(0x13, 1)
#define KEY_LOCAL_WRITE MKC(0x14, 1)
#define KEY_MODE MKC(0x16, 2)
#define KEY_TAG MKC(0x38, 8)
#define KEY_PD MKC(0x68, 24)
#define KEY_START MKC(0x80, 64)
#define KEY_LENGTH MKC(0xc0, 64)
#define KEY_LOG_PIECE_SIZE MKC(0x1db, 5)
#define KEY_PIECES 0x300, 32
#define KEY_UMEM 0x320, 32
#define KEY_UMEM_OFFSET 0x340, 64
#define PIECE_KEY(i) 0x880 + 0x80 * (i) + 0x20, 32
#define PIECE_ADDRESS(i) 0x880 + 0x80 * (i) + 0x40, 64
enum {
	KEY_OF_PAGES = 1,
	KEY_OF_EQUAL_PIECES = 3
};

struct mailbox {
	uint8_t *bytes;
	size_t size;
};

/* Bits beyond the end read as 0, and are not written. */
static uint64_t get(struct mailbox box, size_t first, size_t width)
{
	uint64_t value = 0;

	for (size_t bit = first; bit < first + width; bit++)
		value = value << 1 | (bit / 8 < box.size && box.bytes[bit / 8] & 0x80 >> bit % 8);
	return value;
}

static void set(struct mailbox box, size_t first, size_t width, uint64_t value)
{
	for (size_t bit = first + width; bit-- > first; value >>= 1)
		if (value & 1 && bit / 8 < box.size)
			box.bytes[bit / 8] |= 0x80 >> bit % 8;
}

static enum status query_caps(struct mailbox in, struct mailbox out)
{
	switch (get(in, OP_MOD) >> 1) {
	case CAPS_GENERAL:
		set(out, CAP(0x9b, 5), 18); /* log_max_qp */
		set(out, CAP(0x108, 1), 1); /* fixed_buffer_size: keys of equal pieces */
		set(out, CAP(0x1b8, 8), 1); /* num_ports */
		set(out, CAP(0x1c3, 5), 30); /* log_max_msg */
		set(out, CAP(0x1fc, 4), 1); /* cqe_version */
		set(out, CAP(0x200, 1), 1); /* compact_address_vector */
		set(out, CAP(0x21e, 1), 1); /* atomic */
		set(out, CAP(0x383, 5), 16); /* log_max_rmp */
		return OK;
	case CAPS_ATOMIC:
		set(out, CAP(0x40, 2), 1); /* operands lie in memory in the host's byte order */
		set(out, CAP(0x90, 16), 3); /* compare-and-swap, and fetch-and-add */
		set(out, CAP(0xb0, 16), sizeof(uint64_t));
		return OK;
	default:
		return BAD_PARAMETER;
	}
}

/* The address of a part of a umem, or 0 if it has no such part. */
static uint64_t in_umem(uint32_t id, uint64_t offset, uint64_t size)
{
	const struct hca_object *umem = hca_find(HCA_UMEM, id);

	if (!umem || offset > umem->memory.length || size > umem->memory.length - offset)
		return 0;
	return umem->memory.address + offset;
}

static uint64_t ring_size(const struct hca_ring *ring)
{
	return (uint64_t)ring->count * ring->stride;
}

static enum status create_cq(struct mailbox in, struct hca_object **made)
{
	struct hca_ring ring = {
		.doorbell = in_umem(get(in, CQ_DOORBELL_UMEM), get(in, CQ_DOORBELL_OFFSET), 8),
		.count = 1U << get(in, CQ_LOG_SIZE),
		.stride = get(in, CQ_ENTRY_SIZE) ? 128 : 64,
	};

	ring.entries = in_umem(get(in, CQ_UMEM), get(in, CQ_UMEM_OFFSET), ring_size(&ring));
	if (!ring.entries || !ring.doorbell)
		return BAD_RESOURCE;
	*made = hca_create(HCA_CQ);
	hca_start_cq(*made, ring, get(in, CQ_IGNORE_OVERRUN));
	return OK;
}

static enum status create_rmp(struct mailbox in, struct hca_object **made)
{
	struct hca_ring ring = {
		.doorbell = in_umem(get(in, WQ_DOORBELL_UMEM), get(in, WQ_DOORBELL_OFFSET), 8),
		.count = 1U << get(in, WQ_LOG_SIZE),
		.stride = 1U << get(in, WQ_LOG_STRIDE),
	};
	bool cyclic = get(in, WQ_TYPE) == WQ_CYCLIC;

	if (get(in, WQ_TYPE) > WQ_CYCLIC || ring.stride < SEGMENT_SIZE)
		return BAD_PARAMETER;
	ring.entries = in_umem(get(in, WQ_UMEM), get(in, WQ_UMEM_OFFSET), ring_size(&ring));
	if (!ring.entries || !ring.doorbell)
		return BAD_RESOURCE;
	*made = hca_create(HCA_SRQ);
	(*made)->srq = (struct hca_srq){ ring, cyclic, !cyclic || !get(in, RMP_NO_LINKS) };
	return OK;
}

/* The receives come first in the QP's memory, and their word first in its doorbell record. */
static enum status create_qp(struct mailbox in, struct hca_object **made)
{
	uint64_t doorbell = in_umem(get(in, QP_DOORBELL_UMEM), get(in, QP_DOORBELL_OFFSET), 8);
	struct hca_qp qp = {
		.receives = { .doorbell = doorbell,
			      .stride = SEGMENT_SIZE << get(in, QP_LOG_RQ_STRIDE) },
		.sends = { .doorbell = doorbell + sizeof(uint32_t), .stride = MLX5_SEND_WQE_BB },
		.send_cq = get(in, QP_SEND_CQ) - CQ_NUMBER_BASE,
		.receive_cq = get(in, QP_RECEIVE_CQ) - CQ_NUMBER_BASE,
		.user_index = get(in, QP_USER_INDEX),
		.type = IBV_QPT_RC,
		.scatters_to_cqe = get(in, QP_SCATTER_RECEIVES),
	};

	if (get(in, QP_SERVICE) != SERVICE_RC)
		return BAD_PARAMETER;
	if (get(in, QP_RQ_TYPE) == RQ_OWN)
		qp.receives.count = 1U << get(in, QP_LOG_RQ_SIZE);
	if (get(in, QP_RQ_TYPE) == RQ_SHARED)
		qp.srq = get(in, QP_SRQ);
	if (!get(in, QP_NO_SQ))
		qp.sends.count = 1U << get(in, QP_LOG_SQ_SIZE);
	qp.receives.entries = in_umem(get(in, QP_UMEM), get(in, QP_UMEM_OFFSET),
				      ring_size(&qp.receives) + ring_size(&qp.sends));
	qp.sends.entries = qp.receives.entries + ring_size(&qp.receives);
	if (!doorbell || !qp.receives.entries || !hca_find(HCA_CQ, qp.send_cq) ||
	    (qp.srq && !hca_find(HCA_SRQ, qp.srq)))
		return BAD_RESOURCE;
	*made = hca_create(HCA_QP);
	(*made)->pd = get(in, QP_PD) - PD_NUMBER_BASE;
	(*made)->qp = qp;
	return OK;
}

/* A key made of pieces must be one stretch of one other key. */
static enum status create_key(struct mailbox in, struct hca_object **made)
{
	struct hca_memory memory = {
		.start = get(in, KEY_START),
		.length = get(in, KEY_LENGTH),
		.access = get(in, KEY_LOCAL_WRITE) * IBV_ACCESS_LOCAL_WRITE |
			  get(in, KEY_REMOTE_WRITE) * IBV_ACCESS_REMOTE_WRITE |
			  get(in, KEY_REMOTE_READ) * IBV_ACCESS_REMOTE_READ |
			  get(in, KEY_ATOMIC) * IBV_ACCESS_REMOTE_ATOMIC,
	};

	if (get(in, KEY_MODE) == KEY_OF_PAGES) {
		memory.address =
			in_umem(get(in, KEY_UMEM), get(in, KEY_UMEM_OFFSET), memory.length);
		if (!memory.address)
			return BAD_RESOURCE;
	} else if (get(in, KEY_MODE) == KEY_OF_EQUAL_PIECES) {
		memory.parent = get(in, PIECE_KEY(0));
		memory.address = get(in, PIECE_ADDRESS(0));
		if (!hca_find(HCA_KEY, memory.parent >> KEY_TAG_BITS))
			return BAD_RESOURCE;
		for (uint64_t i = 1; i < get(in, KEY_PIECES); i++)
			if (get(in, PIECE_KEY(i)) != memory.parent ||
			    get(in, PIECE_ADDRESS(i)) !=
				    memory.address + (i << get(in, KEY_LOG_PIECE_SIZE)))
				return BAD_PARAMETER;
	} else {
		return BAD_PARAMETER;
	}
	*made = hca_create(HCA_KEY);
	memory.key = (*made)->number << KEY_TAG_BITS | get(in, KEY_TAG);
	(*made)->pd = get(in, KEY_PD) - PD_NUMBER_BASE;
	(*made)->memory = memory;
	return OK;
}

static enum status create(struct mailbox in, struct mailbox out, struct hca_object **made)
{
	enum status status;

	switch (get(in, OPCODE)) {
	case CREATE_MKEY:
		status = create_key(in, made);
		break;
	case CREATE_CQ:
		status = create_cq(in, made);
		break;
	case CREATE_QP:
		status = create_qp(in, made);
		break;
	case CREATE_RMP:
		status = create_rmp(in, made);
		break;
	default:
		return BAD_OPCODE;
	}
	if (status == OK)
		set(out, OBJECT_NUMBER,
		    (*made)->number + ((*made)->kind == HCA_CQ ? CQ_NUMBER_BASE : 0));
	return status;
}

static uint32_t remote_access(struct mailbox in)
{
	return get(in, QP_REMOTE_READ) * IBV_ACCESS_REMOTE_READ |
	       get(in, QP_REMOTE_WRITE) * IBV_ACCESS_REMOTE_WRITE |
	       get(in, QP_REMOTE_ATOMIC) * IBV_ACCESS_REMOTE_ATOMIC;
}

static enum status run_on_qp(struct mailbox in, struct mailbox out, struct hca_object *object)
{
	struct hca_qp *qp = &object->qp;

	if (object->kind != HCA_QP || get(in, OBJECT_NUMBER) != object->number)
		return BAD_RESOURCE;
	switch (get(in, OPCODE)) {
	case RST2INIT_QP:
		if (qp->state != IBV_QPS_RESET)
			return BAD_QP_STATE;
		qp->access = remote_access(in);
		hca_set_state(object, IBV_QPS_INIT);
		return OK;
	case INIT2INIT_QP:
		return qp->state == IBV_QPS_INIT ? OK : BAD_QP_STATE;
	case INIT2RTR_QP:
		if (qp->state != IBV_QPS_INIT)
			return BAD_QP_STATE;
		qp->access |= remote_access(in);
		qp->peer = get(in, QP_PEER);
		qp->peer_lid = get(in, QP_PEER_LID);
		qp->min_rnr_timer = get(in, QP_MIN_RNR_TIMER);
		hca_set_state(object, IBV_QPS_RTR);
		return OK;
	case RTR2RTS_QP:
		if (qp->state != IBV_QPS_RTR)
			return BAD_QP_STATE;
		qp->timeout = get(in, QP_TIMEOUT);
		qp->retry_count = get(in, QP_RETRY_COUNT);
		qp->rnr_retry = get(in, QP_RNR_RETRY);
		hca_set_state(object, IBV_QPS_RTS);
		return OK;
	case TO_ERR_QP:
		hca_set_state(object, IBV_QPS_ERR);
		return OK;
	case TO_RST_QP:
		hca_set_state(object, IBV_QPS_RESET);
		return OK;
	case QUERY_QP:
		hca_catch_up(object);
		/* The states that a QP can reach here have the same numbers in verbs. */
		set(out, QP_STATE, qp->state);
		set(out, QP_PEER, qp->peer);
		set(out, QP_PEER_LID, qp->peer_lid);
		set(out, QP_PORT, 1);
		return OK;
	default:
		return BAD_OPCODE;
	}
}

static enum status run(struct mailbox in, struct mailbox out, struct hca_object **object)
{
	uint16_t opcode = get(in, OPCODE);

	if (hca_refuses(opcode))
		return BAD_PARAMETER;
	if (object)
		return *object ? run_on_qp(in, out, *object) : create(in, out, object);
	if (opcode == QUERY_HCA_CAP)
		return query_caps(in, out);
	return opcode == QUERY_LAG ? OK : BAD_OPCODE;
}

/* A program may give one buffer for both, so the command is copied first. */
int hca_firmware(const void *in, size_t in_size, void *out, size_t out_size,
		 struct hca_object **object)
{
	uint8_t copy[UINT16_MAX];
	const struct mailbox command = { memcpy(copy, in, in_size), in_size };
	const struct mailbox reply = { memset(out, 0, out_size), out_size };
	enum status status = run(command, reply, object);

	if (status == OK)
		return 0;
	set(reply, STATUS, status);
	set(reply, SYNDROME, SYNDROME_BASE + get(command, OPCODE));
	return EREMOTEIO;
}
