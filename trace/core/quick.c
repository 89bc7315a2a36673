// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The quick paths of `--detail packed`. A record may cost little more than reading the CPU's
 * counter, which leaves no time to make an event of a request, or even to save registers for a
 * call. So these go straight from the program's structs to the packer, for the commonest requests
 * and completions, and must write what packer_put() would write for the event.
 *
 * The counter is read first, and once for a whole chain or poll. Reading it waits for the loads
 * before it, whereas those after it overlap with the provider's work.
 *
 * Each pack_*() takes a reserved ring with room, and also does the counting. It returns false,
 * having done nothing, for anything unusual: the general path then takes over, from that request
 * on. `stamp` is NULL for all but a call's first record.
 */
#include "trace/core/quick.h"

/* The counts of a QP or SRQ that has a shortcut lie in its entry in the registry. */
static ALWAYS_INLINE const struct tracked_object *qp_of(const struct queue_counts *counts)
{
	return &container_of(counts, struct tracked_qp, counts)->object;
}

static ALWAYS_INLINE const struct tracked_object *srq_of(const struct queue_counts *counts)
{
	return &container_of(counts, struct tracked_resource, srq_progress.counts)->object;
}

static ALWAYS_INLINE void count_loosely(_Atomic(uint64_t) *count)
{
	SLOT_INCREMENT(*(uint64_t *)count);
}

static ALWAYS_INLINE void begin(struct packing *record, const uint64_t *stamp)
{
	if (stamp)
		packer_begin(record, *stamp);
	else
		packer_begin_after(record, 0);
}

static ALWAYS_INLINE bool has_few_sges(int count, const struct ibv_sge *list)
{
	if (likely(count == 1) && likely(list))
		return true;
	return !count;
}

static ALWAYS_INLINE void put_sge(struct packing *record, const struct ibv_sge *sge)
{
	_Static_assert(PACKED_LKEY == PACKED_LENGTH + 1, "in the order of an SGE");

	packer_value(record, PACKED_ADDR, sge->addr);
	if (likely(!memcmp(&record->slot->last.cells[PACKED_LENGTH], &sge->length,
			   sizeof(uint64_t))))
		return;
	packer_cell(record, PACKED_LENGTH, sge->length);
	packer_cell(record, PACKED_LKEY, sge->lkey);
}

/* `detail` lacks the number of SGEs, of which one counts as `one`. */
static ALWAYS_INLINE void put_data(struct packing *record, uint32_t detail, uint32_t one,
				   const int *count, struct ibv_sge *const *list)
{
	if (likely(*count)) {
		packer_cell(record, PACKED_DETAIL, detail + one);
		put_sge(record, *list);
	} else {
		packer_cell(record, PACKED_DETAIL, detail);
		put_sge(record, &(const struct ibv_sge){});
	}
}

/* To a QP that is RC or UC, or with `datagram` UD. */
static ALWAYS_INLINE bool pack_send(struct packed_ring *ring, struct queue_counts *counts,
				    const struct ibv_qp *qp, const struct ibv_send_wr *wr,
				    bool datagram, const uint64_t *stamp)
{
	unsigned int opcode = wr->opcode;
	struct packing record;

	if (unlikely(opcode > IBV_WR_RDMA_READ) || !has_few_sges(wr->num_sge, wr->sg_list) ||
	    !packer_find(
		    &ring->packer,
		    packer_series(qp->qp_num, datagram ? PACKER_DATAGRAMS : PACKER_SENDS + opcode),
		    &record))
		return false;
	count_loosely(sends_like(counts, opcode, wr->send_flags));
	begin(&record, stamp);
	put_data(&record, packer_send_detail(wr->send_flags, wr->opcode, 0),
		 packer_send_detail(0, 0, 1), &wr->num_sge, &wr->sg_list);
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

/* To a QP, or with `shared` to an SRQ. */
static ALWAYS_INLINE bool pack_recv(struct packed_ring *ring, struct queue_counts *counts,
				    const void *queue, const struct ibv_recv_wr *wr, bool shared,
				    const uint64_t *stamp)
{
	struct packing record;

	if (!has_few_sges(wr->num_sge, wr->sg_list) ||
	    !packer_find(
		    &ring->packer,
		    shared ? packer_series(0, PACKER_OTHER_RECVS) :
			     packer_series(((const struct ibv_qp *)queue)->qp_num, PACKER_RECVS),
		    &record))
		return false;
	count_loosely(&counts->recvs);
	begin(&record, stamp);
	put_data(&record, 0, 1, &wr->num_sge, &wr->sg_list);
	packer_value(&record, PACKED_WR_ID, wr->wr_id);
	if (shared) {
		packer_cell(&record, PACKED_SRQ, srq_of(counts)->id);
		packer_cell(&record, PACKED_WQ, 0);
	}
	packer_commit(&record);
	return true;
}

static ALWAYS_INLINE bool pack_completion_of(struct packed_ring *ring, struct queue_counts *counts,
					     uint32_t cq, const struct ibv_wc *wc, bool receive,
					     const uint64_t *stamp)
{
	enum packer_group group = receive ? PACKER_RECV_COMPLETIONS : PACKER_SEND_COMPLETIONS;
	struct packing record;

	if (!packer_find(&ring->packer, packer_series(wc->qp_num, group), &record))
		return false;
	count_loosely(&counts->completions[receive]);
	begin(&record, stamp);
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

static ALWAYS_INLINE bool pack_completion(struct packed_ring *ring,
					  const struct ibv_context *context, uint32_t cq,
					  const struct ibv_wc *wc, const uint64_t *stamp)
{
	uintptr_t key = counts_number_key(context, wc->qp_num);
	const struct shortcut *slot = COUNT_SLOT(counts_by_number, key);

	if (unlikely(wc->status) || !shortcut_has(slot, key))
		return false;
	if (wc->opcode & IBV_WC_RECV)
		return pack_completion_of(ring, shortcut_counts(slot), cq, wc, true, stamp);
	return pack_completion_of(ring, shortcut_counts(slot), cq, wc, false, stamp);
}

/* Reserves the ring for a post to a QP, or with `shared` to an SRQ, and finds the queue's counts.
 */
static ALWAYS_INLINE struct packed_ring *ring_of_queue(const void *queue, bool shared,
						       struct queue_counts **counts)
{
	const struct shortcut *slot = COUNT_SLOT(counts_by_address, (uintptr_t)queue);

	if (!shortcut_has(slot, (uintptr_t)queue))
		return NULL;
	*counts = shortcut_counts(slot);
	return record_quick_ring((shared ? srq_of(*counts) : qp_of(*counts))->device);
}

/*
 * Defines a function that packs a list of requests and passes the call on. Without `chain` the list
 * has just one, so that no registers are saved for a loop. Volatile makes the arguments wait on the
 * stack, which is cheaper than in registers.
 */
#define POSTING(name, kind, wr_type, op, pack, variant, shared, chain, general, refused)         \
	static NOINLINE int name(struct ibv_##kind *queue, struct wr_type *list,                 \
				 struct wr_type **bad, op##_fn real)                             \
	{                                                                                        \
		struct ibv_##kind *volatile kept_queue = queue;                                  \
		struct wr_type *volatile kept_list = list, **volatile kept_bad = bad;            \
		volatile op##_fn kept_real = real;                                               \
		const uint64_t stamp = cpu_counter();                                            \
		const struct wr_type *wr = list;                                                 \
		struct queue_counts *counts;                                                     \
		struct packed_ring *ring = ring_of_queue(queue, shared, &counts);                \
		int ret;                                                                         \
                                                                                                 \
		if (unlikely(!ring))                                                             \
			return general(queue, list, kept_bad, kept_real, list, stamp);           \
		if (unlikely(!pack(ring, counts, queue, wr, variant, &stamp))) {                 \
			ring_leave(ring);                                                        \
			return general(queue, list, kept_bad, kept_real, list, stamp);           \
		}                                                                                \
		while ((chain) && (wr = wr->next)) {                                             \
			if (unlikely(!ring_has_room(ring) ||                                     \
				     !pack(ring, counts, queue, wr, variant, NULL))) {           \
				uint64_t same = ring->packer.stamp;                              \
                                                                                                 \
				ring_leave(ring);                                                \
				return general(queue, kept_list, kept_bad, kept_real, wr, same); \
			}                                                                        \
		}                                                                                \
		ring_leave(ring);                                                                \
		ret = kept_real(kept_queue, kept_list, kept_bad);                                \
		return likely(!ret) ? ret : refused(kept_queue, kept_list, kept_bad, ret, true); \
	}

#define SENDING(name, datagram, chain)                                                             \
	POSTING(name, qp, ibv_send_wr, post_send, pack_send, datagram, false, chain, record_sends, \
		send_refused)
#define RECEIVING(name, kind, op, shared, chain)                               \
	POSTING(name, kind, ibv_recv_wr, op, pack_recv, shared, shared, chain, \
		record_##kind##_receives, kind##_refused)

SENDING(send_one, false, false)
SENDING(send_chain, false, true)
SENDING(send_datagrams, true, true)
RECEIVING(receive_one, qp, post_recv, false, false)
RECEIVING(receive_chain, qp, post_recv, false, true)
RECEIVING(receive_shared, srq, post_srq_recv, true, true)

static int quick_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
			   post_send_fn real)
{
	if (likely(list) && likely(qp->qp_type == IBV_QPT_RC || qp->qp_type == IBV_QPT_UC))
		return list->next ? send_chain(qp, list, bad, real) : send_one(qp, list, bad, real);
	if (list && (qp->qp_type == IBV_QPT_UD || qp->qp_type == IBV_QPT_DRIVER))
		return send_datagrams(qp, list, bad, real);
	return record_sends(qp, list, bad, real, list, cpu_counter());
}

static int quick_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **bad,
			   post_recv_fn real)
{
	if (unlikely(!list))
		return record_qp_receives(qp, list, bad, real, list, 0);
	return list->next ? receive_chain(qp, list, bad, real) : receive_one(qp, list, bad, real);
}

static int quick_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *list,
			       struct ibv_recv_wr **bad, post_srq_recv_fn real)
{
	return likely(list) ? receive_shared(srq, list, bad, real) :
			      record_srq_receives(srq, list, bad, real, list, 0);
}

static ALWAYS_INLINE int pack_polled(struct ibv_cq *cq, const struct ibv_wc *list, int count)
{
	const uint64_t stamp = cpu_counter();
	const struct tracked_object *known = registry_find(cq, OBJECT_CQ);
	struct packed_ring *ring = likely(known) ? record_quick_ring(known->device) : NULL;
	const struct ibv_wc *wc = list;

	if (unlikely(!ring))
		return record_completions(cq, list, count, 0, stamp);
	if (likely(pack_completion(ring, cq->context, known->id, wc, &stamp)))
		while (++wc < list + count && ring_has_room(ring) &&
		       pack_completion(ring, cq->context, known->id, wc, NULL))
			;
	ring_leave(ring);
	return likely(wc == list + count) ?
		       count :
		       record_completions(cq, list, count, (int)(wc - list), stamp);
}

static NOINLINE int polled_one(struct ibv_cq *cq, const struct ibv_wc *wc)
{
	return pack_polled(cq, wc, 1);
}

static NOINLINE int polled_several(struct ibv_cq *cq, const struct ibv_wc *list, int count)
{
	return likely(count > 0) ? pack_polled(cq, list, count) :
				   record_completions(cq, list, count, 0, 0);
}

static int quick_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc, poll_cq_fn real)
{
	struct ibv_cq *volatile kept_cq = cq;
	const struct ibv_wc *volatile kept_wc = wc;
	int count = real(cq, room, wc);

	if (unlikely(count))
		return count == 1 ? polled_one(kept_cq, kept_wc) :
				    polled_several(kept_cq, kept_wc, count);
	count_empty_poll(kept_cq);
	return count;
}

void quick_handlers(struct data_handlers *handlers, unsigned int wants)
{
	if ((wants & WANT_REQUESTS) != ring_quick_wants)
		return;
	handlers->post_send = quick_post_send;
	handlers->post_recv = quick_post_recv;
	handlers->post_srq_recv = quick_post_srq_recv;
	handlers->poll_cq = quick_poll_cq;
}
