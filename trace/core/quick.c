// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The handlers that are used while packed records alone are wanted. A record may cost little more
 * than reading the CPU's counter, which leaves no time to make an event of a request, or even to
 * save registers. So a call goes down three steps, each of which jumps to the next with whatever it
 * cannot do:
 *
 * 1. quick_*() takes one request or completion, where the QP's hints lead to its ring and slot.
 * 2. pack_*s() takes a chain or a whole poll, and mends the hints.
 * 3. The general handlers of post.c and poll.c take anything.
 *
 * The counter is read first, and once for a call. Reading it waits for the loads before it, whereas
 * those after it overlap with the provider's work.
 */
#include "trace/core/quick_records.h"

/* Which of a QP's hints to a ring is used, as each may be another thread's business. */
enum activity {
	SENDS,
	RECEIVES,
	SHARED_RECEIVES /* of an SRQ, which has no hints */
};

/* As record_quick_ring(), for the queue whose counts have been found. */
static ALWAYS_INLINE bool reserve(struct quick_call *call, enum activity activity)
{
	_Atomic(struct packed_ring *) *hint;
	const struct tracked_device *device;

	if (activity == SHARED_RECEIVES) {
		call->ring = record_quick_ring(srq_of(call)->device);
		return likely(call->ring);
	}
	device = qp_of(call)->object.device;
	if (unlikely((device_wants(device) & WANT_REQUESTS) != WANT_PACKED))
		return false;
	hint = &qp_of(call)->hints.rings[activity];
	call->ring = atomic_load_explicit(hint, memory_order_acquire);
	if (likely(ring_is_ready(call->ring)))
		return likely(ring_try(call->ring));
	call->ring = call->searches ? ring_cached(device) : NULL;
	if (call->ring)
		atomic_store_explicit(hint, call->ring, memory_order_release);
	return call->ring;
}

static ALWAYS_INLINE bool find_counts(struct quick_call *call, const struct shortcut *slots,
				      uintptr_t key)
{
	const struct shortcut *slot = COUNT_SLOT(slots, key);

	if (!shortcut_has(slot, key))
		return false;
	call->counts = shortcut_counts(slot);
	return true;
}

static ALWAYS_INLINE bool reserve_for_post(struct quick_call *call, const void *queue,
					   enum activity activity)
{
	return find_counts(call, counts_by_address, (uintptr_t)queue) && reserve(call, activity);
}

/* Leaves the ring, and gives back whether all was packed. */
static ALWAYS_INLINE bool leave(const struct quick_call *call, bool packed)
{
	ring_leave(call->ring);
	return likely(packed);
}

/* Volatile makes the arguments wait on the stack, which is cheaper than in registers. */
#define KEEP_ARGUMENTS                                 \
	__typeof__(queue) volatile kept_queue = queue; \
	__typeof__(list) volatile kept_list = list;    \
	__typeof__(bad) volatile kept_bad = bad;       \
	__typeof__(real) volatile kept_real = real

#define PASS_ON(refused)                                                                  \
	({                                                                                \
		int ret = kept_real(kept_queue, kept_list, kept_bad);                     \
                                                                                          \
		likely(!ret) ? ret : refused(kept_queue, kept_list, kept_bad, ret, true); \
	})

/* Defines the second step for a kind of post. */
#define PACK_LIST(name, queue_type, wr_type, op, activity, pack, general, refused)        \
	static NOINLINE int name(struct queue_type *queue, struct wr_type *list,          \
				 struct wr_type **bad, op##_fn real, uint64_t stamp)      \
	{                                                                                 \
		KEEP_ARGUMENTS;                                                           \
		struct quick_call call = { .stamp = stamp, .searches = true };            \
		const struct wr_type *wr = list;                                          \
                                                                                          \
		if (unlikely(!list) || !reserve_for_post(&call, queue, activity))         \
			return general(queue, list, kept_bad, kept_real, list, stamp);    \
		if (likely(pack(&call, queue, wr))) {                                     \
			call.begun = true;                                                \
			while ((wr = wr->next) && ring_has_room(call.ring) &&             \
			       pack(&call, queue, wr))                                    \
				;                                                         \
		}                                                                         \
		if (!leave(&call, !wr))                                                   \
			return general(queue, kept_list, kept_bad, kept_real, wr, stamp); \
		return PASS_ON(refused);                                                  \
	}

PACK_LIST(pack_sends, ibv_qp, ibv_send_wr, post_send, SENDS, pack_send, record_sends, send_refused)
PACK_LIST(pack_datagrams, ibv_qp, ibv_send_wr, post_send, SENDS, pack_datagram, record_sends,
	  send_refused)
PACK_LIST(pack_recvs, ibv_qp, ibv_recv_wr, post_recv, RECEIVES, pack_recv, record_qp_receives,
	  qp_refused)
PACK_LIST(pack_srq_recvs, ibv_srq, ibv_recv_wr, post_srq_recv, SHARED_RECEIVES, pack_srq_recv,
	  record_srq_receives, srq_refused)

static NOINLINE int send_one(struct ibv_qp *queue, struct ibv_send_wr *list,
			     struct ibv_send_wr **bad, post_send_fn real)
{
	KEEP_ARGUMENTS;
	struct quick_call call = { .stamp = cpu_counter() };

	if (reserve_for_post(&call, queue, SENDS) && leave(&call, pack_send(&call, queue, list)))
		return PASS_ON(send_refused);
	return pack_sends(queue, list, kept_bad, kept_real, call.stamp);
}

static int quick_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
			   post_send_fn real)
{
	if (likely(qp->qp_type == IBV_QPT_RC || qp->qp_type == IBV_QPT_UC))
		return likely(list) && !list->next ? send_one(qp, list, bad, real) :
						     pack_sends(qp, list, bad, real, cpu_counter());
	if (qp->qp_type == IBV_QPT_UD || qp->qp_type == IBV_QPT_DRIVER)
		return pack_datagrams(qp, list, bad, real, cpu_counter());
	return record_sends(qp, list, bad, real, list, 0);
}

static int quick_post_recv(struct ibv_qp *queue, struct ibv_recv_wr *list, struct ibv_recv_wr **bad,
			   post_recv_fn real)
{
	KEEP_ARGUMENTS;
	struct quick_call call = { .stamp = cpu_counter() };

	if (likely(list) && likely(!list->next) && reserve_for_post(&call, queue, RECEIVES) &&
	    leave(&call, pack_recv(&call, queue, list)))
		return PASS_ON(qp_refused);
	return pack_recvs(queue, list, kept_bad, kept_real, call.stamp);
}

static int quick_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *list,
			       struct ibv_recv_wr **bad, post_srq_recv_fn real)
{
	return pack_srq_recvs(srq, list, bad, real, cpu_counter());
}

/*
 * Finds the counts of a completion's QP, unless it failed. Another thread may be destroying that
 * QP, and its entry may be cleared for the next at any moment. So a poll follows no pointer in it,
 * and gets its ring by way of the CQ.
 */
static ALWAYS_INLINE bool find_completed(struct quick_call *call, const struct ibv_cq *cq,
					 const struct ibv_wc *wc)
{
	return likely(!wc->status) &&
	       find_counts(call, counts_by_number, counts_number_key(cq->context, wc->qp_num));
}

static ALWAYS_INLINE bool reserve_for_poll(struct quick_call *call, const struct tracked_object *cq)
{
	call->ring = record_quick_ring(cq->device);
	return likely(call->ring);
}

static NOINLINE int pack_completions(struct ibv_cq *cq, const struct ibv_wc *list, int count,
				     uint64_t stamp)
{
	const struct tracked_object *known = registry_find(cq, OBJECT_CQ);
	struct quick_call call = { .stamp = stamp, .searches = true };
	const struct ibv_wc *wc = list;

	if (unlikely(count < 0 || !known) || !find_completed(&call, cq, wc) ||
	    !reserve_for_poll(&call, known))
		return record_completions(cq, list, count, 0, stamp);
	if (likely(pack_completion(&call, known->id, wc))) {
		call.begun = true;
		while (++wc < list + count && ring_has_room(call.ring) &&
		       find_completed(&call, cq, wc) && pack_completion(&call, known->id, wc))
			;
	}
	return leave(&call, wc == list + count) ?
		       count :
		       record_completions(cq, list, count, (int)(wc - list), stamp);
}

static NOINLINE int polled_one(struct ibv_cq *cq, const struct ibv_wc *wc)
{
	struct quick_call call = { .stamp = cpu_counter() };
	const struct tracked_object *known = registry_find(cq, OBJECT_CQ);

	if (likely(known) && find_completed(&call, cq, wc) && reserve_for_poll(&call, known) &&
	    leave(&call, pack_completion(&call, known->id, wc)))
		return 1;
	return pack_completions(cq, wc, 1, call.stamp);
}

static int quick_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *wc, poll_cq_fn real)
{
	struct ibv_cq *volatile kept_cq = cq;
	const struct ibv_wc *volatile kept_wc = wc;
	int count = real(cq, room, wc);

	if (unlikely(count))
		return count == 1 ? polled_one(kept_cq, kept_wc) :
				    pack_completions(kept_cq, kept_wc, count, cpu_counter());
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
