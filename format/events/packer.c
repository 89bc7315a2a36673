// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "format/events/packer.h"

_Static_assert(sizeof(struct packer_slot[PACKED_SLOTS]) <= UINT16_MAX, "a hint is an offset");
_Static_assert(PACKED_BATCH_ROOM < PACKER_ONE_RECORD, "a position holds the size");

/* The hints stay. A wrong one only leads to a slot of another series, or of none. */
void packer_reset(struct packer *packer)
{
	uint64_t position = packer_position(packer);

	for (uint32_t i = 0, used = packer->used; i < used; i++)
		packer->slots[i].series = 0;
	memset(packer->newest, 0, sizeof(packer->newest));
	packer->stamp = 0;
	atomic_store_explicit(&packer->used, 0, memory_order_relaxed);
	atomic_store_explicit(&packer->position, position - packer_size(position),
			      memory_order_relaxed);
}

static NOINLINE void begin_in_free_slot(struct packing *record, uint64_t stamp,
					enum packed_kind kind, enum packer_group group)
{
	struct packer *packer = record->packer;
	uint32_t number = packer->used, newest = packer->newest[group];

	atomic_store_explicit(&packer->used, number + 1, memory_order_relaxed);
	packer->newest[group] = number + 1;
	record->slot = &packer->slots[number];
	record->slot->head = number << 16 | 1;
	packer_begin(record, stamp);
	if (newest) {
		record->slot->last = packer->slots[newest - 1].last;
		packer_item(record, PACKED_COPY, (int8_t)(newest - 1));
	} else {
		record->slot->last = (struct packed_slot){};
		packer_cell(record, PACKED_KIND, kind);
	}
}

/* Begins a record whose series has no slot. */
static NOINLINE struct packing begin_series(struct packer *packer, uint64_t stamp,
					    enum packed_kind kind, uint32_t qp_num,
					    enum packer_group group)
{
	uint64_t series = packer_series(qp_num, group);
	uint32_t hash = packer_hash(series);
	uint64_t rival = packer_slot_at(packer, packer->hints[hash])->series;
	struct packing record = { packer };

	/* A slot is kept back for each group, which may not have had one yet. */
	if (packer->newest[group] && packer->used >= PACKED_SLOTS - PACKER_GROUPS) {
		record.slot = &packer->slots[packer->newest[group] - 1];
		packer_begin(&record, stamp);
	} else {
		begin_in_free_slot(&record, stamp, kind, group);
	}
	packer->hints[hash ^ (rival && packer_hash(rival) == hash)] = packer_offset(&record);
	record.slot->series = series;
	packer_cell(&record, PACKED_QP_NUM, qp_num);
	return record;
}

static ALWAYS_INLINE struct packing begin(struct packer *packer, uint64_t stamp,
					  enum packed_kind kind, uint32_t qp_num,
					  enum packer_group group)
{
	struct packing record;

	if (!packer_find(packer, packer_series(qp_num, group), &record))
		return begin_series(packer, stamp, kind, qp_num, group);
	packer_begin(&record, stamp);
	return record;
}

static ALWAYS_INLINE enum packer_group send_group(const struct ev_post_send *e)
{
	bool remote = e->remote_addr | e->rkey;

	if (e->ah | e->remote_qpn | e->remote_qkey)
		return remote ? PACKER_OTHER_SENDS : PACKER_DATAGRAMS;
	if (e->opcode > IBV_WR_RDMA_READ || (remote && !packer_is_rdma(e->opcode)))
		return PACKER_OTHER_SENDS;
	if (e->num_sge == 1)
		return PACKER_SENDS + e->opcode;
	return e->num_sge | e->addr | e->length | e->lkey ? PACKER_OTHER_SENDS :
							    PACKER_EMPTY_SENDS + e->opcode;
}

void packer_put_send(struct packer *packer, uint64_t stamp, const struct ev_post_send *e)
{
	enum packer_group group = send_group(e);
	struct packing record = begin(packer, stamp, PACKED_SEND, e->qp_num, group);

	packer_cell(&record, PACKED_DETAIL,
		    packer_send_detail(e->send_flags, e->opcode, e->num_sge));
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_value(&record, PACKED_ADDR, e->addr);
	packer_value(&record, PACKED_REMOTE_ADDR, e->remote_addr);
	packer_cell(&record, PACKED_LENGTH, e->length);
	packer_cell(&record, PACKED_LKEY, e->lkey);
	packer_cell(&record, PACKED_RKEY, e->rkey);
	if (group >= PACKER_DATAGRAMS) {
		packer_cell(&record, PACKED_REMOTE_QPN, e->remote_qpn);
		packer_cell(&record, PACKED_QKEY, e->remote_qkey);
		packer_cell(&record, PACKED_AH_LOW, e->ah);
		packer_cell(&record, PACKED_AH_HIGH, e->ah >> 32);
	}
	packer_commit(&record);
}

static ALWAYS_INLINE enum packer_group recv_group(const struct ev_post_recv *e)
{
	if (e->srq | e->wq)
		return PACKER_OTHER_RECVS;
	if (e->num_sge == 1)
		return PACKER_RECVS;
	return e->num_sge | e->addr | e->length | e->lkey ? PACKER_OTHER_RECVS : PACKER_EMPTY_RECVS;
}

void packer_put_recv(struct packer *packer, uint64_t stamp, const struct ev_post_recv *e)
{
	struct packing record = begin(packer, stamp, PACKED_RECV, e->qp_num, recv_group(e));

	packer_cell(&record, PACKED_DETAIL, e->num_sge);
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_value(&record, PACKED_ADDR, e->addr);
	packer_cell(&record, PACKED_LENGTH, e->length);
	packer_cell(&record, PACKED_LKEY, e->lkey);
	packer_cell(&record, PACKED_SRQ, e->srq);
	packer_cell(&record, PACKED_WQ, e->wq);
	packer_commit(&record);
}

void packer_put_sge(struct packer *packer, uint64_t stamp, const struct ev_post_sge *e)
{
	struct packing record = begin(packer, stamp, PACKED_SGE, e->qp_num,
				      e->index ? PACKER_OTHER_SGES : PACKER_FIRST_SGES);

	packer_cell(&record, PACKED_DETAIL, e->index | e->queue << 16);
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_value(&record, PACKED_ADDR, e->addr);
	packer_cell(&record, PACKED_LENGTH, e->length);
	packer_cell(&record, PACKED_LKEY, e->lkey);
	packer_cell(&record, PACKED_SRQ, e->srq);
	packer_commit(&record);
}

static ALWAYS_INLINE enum packer_group completion_group(const struct ev_completion *e)
{
	if (e->status | e->vendor_err)
		return PACKER_OTHER_COMPLETIONS;
	if (e->opcode & IBV_WC_RECV)
		return PACKER_RECV_COMPLETIONS;
	return e->src_qp | e->wc_flags ? PACKER_OTHER_COMPLETIONS : PACKER_SEND_COMPLETIONS;
}

void packer_put_completion(struct packer *packer, uint64_t stamp, const struct ev_completion *e)
{
	struct packing record =
		begin(packer, stamp, PACKED_COMPLETION, e->qp_num, completion_group(e));

	packer_cell(&record, PACKED_DETAIL, e->opcode | e->status << 8);
	packer_value(&record, PACKED_WR_ID, e->wr_id);
	packer_cell(&record, PACKED_LENGTH, e->byte_len);
	packer_cell(&record, PACKED_CQ, e->cq);
	packer_cell(&record, PACKED_SRC_QP, e->src_qp);
	packer_cell(&record, PACKED_WC_FLAGS, e->wc_flags);
	packer_cell(&record, PACKED_VENDOR_ERR, e->vendor_err);
	packer_commit(&record);
}

static void put_cq(struct packing record, uint32_t cq, uint8_t solicited_only)
{
	packer_cell(&record, PACKED_DETAIL, solicited_only);
	packer_cell(&record, PACKED_CQ, cq);
	packer_commit(&record);
}

void packer_put(struct packer *packer, uint64_t stamp, enum ev_type type, const void *event)
{
	const struct ev_notify *notify = event;
	const struct ev_cq_event *woken = event;

	if (type == EV_POST_SEND)
		packer_put_send(packer, stamp, event);
	else if (type == EV_POST_RECV)
		packer_put_recv(packer, stamp, event);
	else if (type == EV_POST_SGE)
		packer_put_sge(packer, stamp, event);
	else if (type == EV_COMPLETION)
		packer_put_completion(packer, stamp, event);
	else if (type == EV_REQ_NOTIFY_CQ)
		put_cq(begin(packer, stamp, PACKED_NOTIFY, 0, PACKER_NOTIFIES), notify->cq,
		       notify->solicited_only);
	else
		put_cq(begin(packer, stamp, PACKED_CQ_EVENT, 0, PACKER_CQ_EVENTS), woken->cq, 0);
}
