// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An Elastic Fabric Adapter's queues. No installed header describes them, so the structs here name
 * only the fields that the mock reads and writes.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include <infiniband/verbs.h>
#include <rdma/efa-abi.h>

#include "tests/mock/kernel.h"
#include "util/macros.h"

struct send_entry {
	uint16_t id;
	uint8_t kind;
	uint8_t flags;
	uint16_t dest_qp_num;
	uint16_t count; /* of bytes if inline, else of buffers */
	uint8_t other[24];
	struct {
		uint32_t length;
		uint32_t other[3];
	} buffers[2];
};

#define KIND_OPCODE 0x0f
#define KIND_IMMEDIATE 0x10
#define KIND_INLINE 0x20

struct receive_entry {
	uint64_t address;
	uint16_t id;
	uint16_t length;
	uint32_t key_and_flags;
};

#define RECEIVE_LAST 0x80000000

struct completion_entry {
	uint16_t id;
	uint8_t status;
	uint8_t flags;
	uint16_t qp_num;
	uint16_t length;
	uint16_t ah;
	uint16_t src_qp_num;
};

#define COMPLETION_SEND 0x2
#define COMPLETION_RECEIVE 0x4
#define COMPLETION_IMMEDIATE 0x8

static void get_context(void *out)
{
	*(struct efa_ibv_alloc_ucontext_resp *)out = (struct efa_ibv_alloc_ucontext_resp){
		.cmds_supp_udata_mask =
			EFA_USER_CMDS_SUPP_UDATA_QUERY_DEVICE | EFA_USER_CMDS_SUPP_UDATA_CREATE_AH,
		.sub_cqs_per_cq = 1,
		.inline_buf_size = 32,
		.max_llq_size = 4096 * sizeof(struct send_entry),
	};
}

static void query_device(void *out)
{
	struct efa_ibv_ex_query_device_resp *reply = out;

	reply->max_sq_wr = 4096;
	reply->max_rq_wr = 32768;
	reply->max_sq_sge = 2;
	reply->max_rq_sge = 3;
	reply->max_rdma_size = 1 << 30;
	reply->device_caps =
		EFA_QUERY_DEVICE_CAPS_RDMA_READ | EFA_QUERY_DEVICE_CAPS_CQ_NOTIFICATIONS;
}

/* The provider maps this by its address, and unmaps it. */
static void *device_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static struct ring ring_create(uint32_t size, uint32_t stride)
{
	return (struct ring){ device_memory(size), size / stride, stride,
			      device_memory(sizeof(uint32_t)) };
}

static void create_cq(struct object *cq, uint32_t *cqe, const void *in, void *out)
{
	uint32_t stride = ((const struct efa_ibv_create_cq *)in)->cq_entry_size;
	struct efa_ibv_create_cq_resp *reply = out;

	cq->ring = ring_create(*cqe * stride, stride);
	reply->comp_mask = EFA_CREATE_CQ_RESP_DB_OFF;
	reply->q_mmap_key = (uintptr_t)cq->ring.entries;
	reply->q_mmap_size = *cqe * stride;
	reply->db_mmap_key = (uintptr_t)cq->ring.doorbell;
}

static void create_qp(struct object *qp, const void *in, void *out)
{
	const struct efa_ibv_create_qp *request = in;
	struct efa_ibv_create_qp_resp *reply = out;

	qp->ring = ring_create(request->rq_ring_size, sizeof(struct receive_entry));
	qp->sends = ring_create(request->sq_ring_size, sizeof(struct send_entry));
	reply->rq_mmap_key = (uintptr_t)qp->ring.entries;
	reply->rq_mmap_size = request->rq_ring_size;
	reply->rq_db_mmap_key = (uintptr_t)qp->ring.doorbell;
	reply->llq_desc_mmap_key = (uintptr_t)qp->sends.entries;
	reply->sq_db_mmap_key = (uintptr_t)qp->sends.doorbell;
}

/* Every doorbell has a running index in its lower half. */
static uint16_t doorbell(const struct ring *ring)
{
	return __atomic_load_n(ring->doorbell, __ATOMIC_ACQUIRE);
}

static bool has_room(const struct object *cq)
{
	return (uint16_t)(cq->ring.next - doorbell(&cq->ring)) < cq->ring.count;
}

static bool take_send(struct object *qp, struct work *work)
{
	const struct send_entry *entry = ring_entry(&qp->sends, qp->sends.next);

	if (doorbell(&qp->sends) == (uint16_t)qp->sends.next)
		return false;
	qp->sends.next++;
	work->index = entry->id;
	work->opcode = entry->kind;
	work->signalled = true;
	work->needs_receive = !(entry->kind & KIND_OPCODE);
	work->other_qp_num = entry->dest_qp_num;
	if (entry->kind & KIND_INLINE)
		work->length = entry->count;
	else
		for (size_t i = 0; i < entry->count && i < ARRAY_SIZE(entry->buffers); i++)
			work->length += entry->buffers[i].length;
	return true;
}

static bool take_receive(struct object *qp, struct work *work)
{
	const struct receive_entry *entry;

	if (doorbell(&qp->ring) == (uint16_t)qp->ring.next)
		return false;
	do
		entry = ring_entry(&qp->ring, qp->ring.next++);
	while (!(entry->key_and_flags & RECEIVE_LAST));
	work->index = entry->id;
	return true;
}

static uint8_t status_of(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_SUCCESS:
		return 0;
	case IBV_WC_WR_FLUSH_ERR:
		return 1;
	case IBV_WC_LOC_PROT_ERR:
		return 5;
	case IBV_WC_LOC_LEN_ERR:
		return 6;
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return 10;
	default:
		return 7;
	}
}

static void complete(struct object *cq, const struct object *qp, const struct work *work)
{
	struct completion_entry *entry = ring_entry(&cq->ring, cq->ring.next);
	uint8_t flags = work->is_send ? COMPLETION_SEND : COMPLETION_RECEIVE;

	if (!work->is_send && work->opcode & KIND_IMMEDIATE)
		flags |= COMPLETION_IMMEDIATE;
	entry->id = work->index;
	entry->status = status_of(work->status);
	entry->qp_num = qp->handle;
	entry->length = work->length;
	entry->src_qp_num = work->other_qp_num;
	/* The lowest bit is 1 in the first round, and flips in each. */
	__atomic_store_n(&entry->flags, flags | !(cq->ring.next & cq->ring.count),
			 __ATOMIC_RELEASE);
	cq->ring.next++;
}

const struct driver efa_driver = {
	.node = "/dev/infiniband/uverbs1",
	.vendor_id = 0x1d0f,
	.part_id = 0xefa1,
	.get_context = get_context,
	.query_device = query_device,
	.create_cq = create_cq,
	.create_qp = create_qp,
	.maps_by_address = true,
	.has_room = has_room,
	.take_send = take_send,
	.take_receive = take_receive,
	.complete = complete,
};
