/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * For quick.c: packs the commonest requests and completions straight from the program's structs.
 * Each must write what packer_put() would write for the event that post.c or poll.c makes.
 *
 * Each pack_*() also does the counting. It returns false, having done nothing, for anything
 * unusual, and for the first record of a series in a batch.
 */
#pragma once

#include "trace/core/quick.h"

/* What the records of one call share. All of it stays in registers, or is a constant. */
struct quick_call {
	struct packed_ring *ring; /* reserved, and with room */
	struct queue_counts *counts; /* of the QP or SRQ */
	uint64_t stamp;
	bool begun; /* an earlier record has had that stamp */
	bool searches; /* it looks further where a QP's hint is wrong, and corrects it */
};

/* The counts of a queue that has a shortcut lie in its entry in the registry. */
static ALWAYS_INLINE struct tracked_qp *qp_of(const struct quick_call *call)
{
	return container_of(call->counts, struct tracked_qp, counts);
}

static ALWAYS_INLINE const struct tracked_object *srq_of(const struct quick_call *call)
{
	return &container_of(call->counts, struct tracked_resource, srq_progress.counts)->object;
}

/* As packer_find(), but with the QP's hint the loads need not wait for each other. */
static ALWAYS_INLINE bool find_slot(const struct quick_call *call, uint32_t qp_num, size_t group,
				    struct packing *record)
{
	_Static_assert(ARRAY_SIZE(qp_of(call)->hints.slots) > PACKER_DATAGRAMS,
		       "the last used here");
	_Atomic(uint16_t) *hint = &qp_of(call)->hints.slots[group];
	struct packer *packer = &call->ring->packer;
	uint64_t series = packer_series(qp_num, group);

	record->packer = packer;
	record->slot = packer_slot_at(packer, atomic_load_explicit(hint, memory_order_relaxed));
	if (likely(record->slot->series == series))
		return true;
	if (!call->searches || !packer_find(packer, series, record))
		return false;
	atomic_store_explicit(hint, packer_offset(record), memory_order_relaxed);
	return true;
}

static ALWAYS_INLINE void begin_record(const struct quick_call *call, struct packing *record,
				       _Atomic(uint64_t) *count)
{
	SLOT_INCREMENT(*(uint64_t *)count);
	if (call->begun)
		packer_begin_after(record, 0);
	else
		packer_begin(record, call->stamp);
}

static ALWAYS_INLINE void put_sge(struct packing *record, const struct ibv_sge *sge)
{
	_Static_assert(PACKED_LKEY == PACKED_LENGTH + 1, "in the order of an SGE");
	const char *length_and_lkey = (const char *)sge + offsetof(struct ibv_sge, length);

	packer_value(record, PACKED_ADDR, sge->addr);
	if (likely(!memcmp(&record->slot->last.cells[PACKED_LENGTH], length_and_lkey,
			   sizeof(uint64_t))))
		return;
	packer_load_again();
	packer_cell(record, PACKED_LENGTH, sge->length);
	packer_cell(record, PACKED_LKEY, sge->lkey);
}

/* The request has one SGE, unless it is `empty`. */
static ALWAYS_INLINE bool pack_send_as(const struct quick_call *call, const struct ibv_qp *qp,
				       const struct ibv_send_wr *wr, bool datagram, bool empty)
{
	size_t opcode = (unsigned int)wr->opcode;
	size_t group =
		datagram ? PACKER_DATAGRAMS : (empty ? PACKER_EMPTY_SENDS : PACKER_SENDS) + opcode;
	struct packing record;

	if (unlikely(opcode > IBV_WR_RDMA_READ) || !find_slot(call, qp->qp_num, group, &record))
		return false;
	begin_record(call, &record, sends_like(call->counts, opcode, wr->send_flags));
	if (!empty)
		put_sge(&record, wr->sg_list);
	if (datagram ||
	    unlikely((uint8_t)record.slot->last.cells[PACKED_DETAIL] != (uint8_t)wr->send_flags)) {
		packer_load_again();
		packer_cell(&record, PACKED_DETAIL,
			    packer_send_detail(wr->send_flags, wr->opcode, !empty));
	}
	packer_value(&record, PACKED_WR_ID, wr->wr_id);
	if (datagram) {
		packer_cell(&record, PACKED_REMOTE_QPN, wr->wr.ud.remote_qpn);
		packer_cell(&record, PACKED_QKEY, wr->wr.ud.remote_qkey);
		packer_cell(&record, PACKED_AH_LOW, (uintptr_t)wr->wr.ud.ah);
		packer_cell(&record, PACKED_AH_HIGH, (uint64_t)(uintptr_t)wr->wr.ud.ah >> 32);
	} else if (packer_is_rdma(wr->opcode)) {
		packer_value(&record, PACKED_REMOTE_ADDR, wr->wr.rdma.remote_addr);
		packer_cell(&record, PACKED_RKEY, wr->wr.rdma.rkey);
	}
	packer_commit(&record);
	return true;
}

#define HAS_ONE_SGE(wr) (likely((wr)->num_sge == 1) && likely((wr)->sg_list))

/* To a QP that is RC or UC. */
static ALWAYS_INLINE bool pack_send(const struct quick_call *call, const struct ibv_qp *qp,
				    const struct ibv_send_wr *wr)
{
	if (HAS_ONE_SGE(wr))
		return pack_send_as(call, qp, wr, false, false);
	return !wr->num_sge && pack_send_as(call, qp, wr, false, true);
}

static ALWAYS_INLINE bool pack_datagram(const struct quick_call *call, const struct ibv_qp *qp,
					const struct ibv_send_wr *wr)
{
	return HAS_ONE_SGE(wr) && pack_send_as(call, qp, wr, true, false);
}

static ALWAYS_INLINE bool pack_recv_as(const struct quick_call *call, const struct ibv_qp *qp,
				       const struct ibv_recv_wr *wr, bool empty)
{
	struct packing record;

	if (!find_slot(call, qp->qp_num, empty ? PACKER_EMPTY_RECVS : PACKER_RECVS, &record))
		return false;
	begin_record(call, &record, &call->counts->recvs);
	if (!empty)
		put_sge(&record, wr->sg_list);
	packer_value(&record, PACKED_WR_ID, wr->wr_id);
	packer_commit(&record);
	return true;
}

static ALWAYS_INLINE bool pack_recv(const struct quick_call *call, const struct ibv_qp *qp,
				    const struct ibv_recv_wr *wr)
{
	if (HAS_ONE_SGE(wr))
		return pack_recv_as(call, qp, wr, false);
	return !wr->num_sge && pack_recv_as(call, qp, wr, true);
}

static ALWAYS_INLINE bool pack_srq_recv(const struct quick_call *call, const struct ibv_srq *srq,
					const struct ibv_recv_wr *wr)
{
	struct packing record;

	if (!HAS_ONE_SGE(wr) ||
	    !packer_find(&call->ring->packer, packer_series(0, PACKER_OTHER_RECVS), &record))
		return false;
	begin_record(call, &record, &call->counts->recvs);
	put_sge(&record, wr->sg_list);
	packer_value(&record, PACKED_WR_ID, wr->wr_id);
	packer_cell(&record, PACKED_DETAIL, 1);
	packer_cell(&record, PACKED_SRQ, srq_of(call)->id);
	packer_cell(&record, PACKED_WQ, 0);
	packer_commit(&record);
	return true;
}

static ALWAYS_INLINE bool pack_completion_as(const struct quick_call *call, uint32_t cq,
					     const struct ibv_wc *wc, bool receive)
{
	struct packing record;

	if (!find_slot(call, wc->qp_num,
		       receive ? PACKER_RECV_COMPLETIONS : PACKER_SEND_COMPLETIONS, &record))
		return false;
	begin_record(call, &record, &call->counts->completions[receive]);
	packer_cell(&record, PACKED_CQ, cq);
	packer_cell(&record, PACKED_DETAIL, (uint8_t)wc->opcode);
	packer_value(&record, PACKED_WR_ID, wc->wr_id);
	packer_cell(&record, PACKED_LENGTH,
		    receive || has_byte_len(wc->opcode & ~IBV_WC_RECV) ? wc->byte_len : 0);
	if (receive) {
		packer_cell(&record, PACKED_SRC_QP, wc->src_qp);
		packer_cell(&record, PACKED_WC_FLAGS, wc->wc_flags);
	}
	packer_commit(&record);
	return true;
}

/* One that did not fail. */
static ALWAYS_INLINE bool pack_completion(const struct quick_call *call, uint32_t cq,
					  const struct ibv_wc *wc)
{
	return wc->opcode & IBV_WC_RECV ? pack_completion_as(call, cq, wc, true) :
					  pack_completion_as(call, cq, wc, false);
}
