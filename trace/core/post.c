// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Handlers for the calls that post a list of work requests. Each call has two: watch_*() is used
 * while only failures and counts are wanted, and record_*() records every request. Requests are
 * counted before the provider sees them, and those that it refuses are taken off again.
 */
#include "trace/core/handlers.h"

#include "trace/core/quick.h"

/* Only the members that the opcode uses are read: the others may hold anything. */
static ALWAYS_INLINE void describe_target(const struct ibv_send_wr *wr, struct ev_post_send *e)
{
	switch ((int)wr->opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
	case IBV_WR_RDMA_READ:
	case EV_WR_FLUSH:
	case EV_WR_ATOMIC_WRITE:
		e->remote_addr = wr->wr.rdma.remote_addr;
		e->rkey = wr->wr.rdma.rkey;
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		e->remote_addr = wr->wr.atomic.remote_addr;
		e->rkey = wr->wr.atomic.rkey;
		break;
	case IBV_WR_LOCAL_INV:
	case IBV_WR_SEND_WITH_INV:
		e->rkey = wr->invalidate_rkey;
		break;
	case IBV_WR_BIND_MW:
		e->rkey = wr->bind_mw.rkey;
		break;
	default:
		break;
	}
}

/* A request that moves no data need not have set its list. */
static ALWAYS_INLINE uint32_t send_sges(const struct ibv_send_wr *wr)
{
	if (unlikely(wr->opcode == IBV_WR_LOCAL_INV || wr->opcode == IBV_WR_BIND_MW))
		return 0;
	return record_readable_sges(wr->sg_list, wr->num_sge);
}

static ALWAYS_INLINE uint16_t sge_field(int count)
{
	return likely((unsigned int)count <= UINT16_MAX) ? count : UINT16_MAX;
}

static ALWAYS_INLINE struct ev_post_send describe_send(const struct ibv_qp *qp,
						       const struct ibv_send_wr *wr, uint32_t sges)
{
	struct ev_post_send e = {
		.wr_id = wr->wr_id,
		.addr = sges ? wr->sg_list->addr : 0,
		.qp_num = qp->qp_num,
		.length = record_total_length(wr->sg_list, sges),
		.lkey = sges ? wr->sg_list->lkey : 0,
		.num_sge = sge_field(wr->num_sge),
		.opcode = wr->opcode,
		.send_flags = wr->send_flags,
	};

	/* EFA's SRD is the one driver-specific type that can be posted to in this way. */
	if (unlikely(qp->qp_type == IBV_QPT_UD || qp->qp_type == IBV_QPT_DRIVER)) {
		e.ah = (uintptr_t)wr->wr.ud.ah;
		e.remote_qpn = wr->wr.ud.remote_qpn;
		e.remote_qkey = wr->wr.ud.remote_qkey;
		return e;
	}
	if (unlikely(qp->qp_type == IBV_QPT_XRC_SEND))
		e.remote_qpn = wr->qp_type.xrc.remote_srqn;
	describe_target(wr, &e);
	return e;
}

/* The request to show when the provider did not set bad_wr, as rxe does not before RTS. */
static const struct ibv_send_wr *likely_culprit(const struct ibv_qp *verbs,
						const struct ibv_send_wr *list)
{
	const struct tracked_qp *qp = registry_find(verbs, OBJECT_QP);

	for (const struct ibv_send_wr *wr = list; qp && wr; wr = wr->next) {
		struct ev_post_send e = describe_send(verbs, wr, send_sges(wr));

		if (record_exceeds_caps(qp, &e))
			return wr;
	}
	return list;
}

int send_refused(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad, int ret,
		 bool recorded)
{
	struct ev_post_failed event = { .ret = record_cause(ret), .index = EV_UNKNOWN };
	const struct ibv_send_wr *culprit = NULL;

	for (const struct ibv_send_wr *wr = list; wr; wr = wr->next, event.batch++) {
		if (bad && *bad == wr) {
			culprit = wr;
			event.index = event.batch;
		}
	}
	for (const struct ibv_send_wr *wr = culprit ?: list; wr; wr = wr->next)
		record_counts(qp)->sends[send_kind(wr->opcode, wr->send_flags)]--;
	if (recorded)
		event.retracted = event.batch - (culprit ? event.index : 0);
	if (!culprit)
		culprit = likely_culprit(qp, list);
	if (culprit)
		event.wr = describe_send(qp, culprit, send_sges(culprit));
	event.wr.qp_num = qp->qp_num;
	record_fault(record_device(qp->context), EV_POST_FAILED, &event);
	return ret;
}

static ALWAYS_INLINE void count_sends(struct queue_counts *counts, const struct ibv_send_wr *list,
				      bool exactly)
{
	for (const struct ibv_send_wr *wr = list; wr; wr = wr->next)
		count_one(sends_like(counts, wr->opcode, wr->send_flags), exactly);
}

static ALWAYS_INLINE int pass_on_sends(struct ibv_qp *qp, struct ibv_send_wr *list,
				       struct ibv_send_wr **bad, post_send_fn real, bool recorded)
{
	int ret = real(qp, list, bad);

	return likely(!ret) ? 0 : send_refused(qp, list, bad, ret, recorded);
}

static NOINLINE int watch_any_sends(struct ibv_qp *qp, struct ibv_send_wr *list,
				    struct ibv_send_wr **bad, post_send_fn real)
{
	count_sends(record_counts(qp), list, true);
	return pass_on_sends(qp, list, bad, real, false);
}

/* Volatile makes the arguments wait on the stack, which is cheaper than in registers. */
static int watch_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
			   post_send_fn real)
{
	struct shortcut *slot = COUNT_SLOT(counts_by_address, (uintptr_t)qp);
	struct ibv_qp *volatile kept_qp = qp;
	struct ibv_send_wr *volatile kept_list = list, **volatile kept_bad = bad;
	int ret;

	if (!shortcut_has(slot, (uintptr_t)qp) || unlikely(!list || list->next))
		return watch_any_sends(qp, list, bad, real);
	count_one(sends_like(shortcut_counts(slot), list->opcode, list->send_flags), true);
	ret = real(qp, list, bad);
	return likely(!ret) ? ret : send_refused(kept_qp, kept_list, kept_bad, ret, false);
}

static COLD void record_posted_bind(const struct tracked_device *device, const struct ibv_qp *qp,
				    const struct ibv_send_wr *wr)
{
	struct ev_post_send e = describe_send(qp, wr, 0);

	record_bind(device, &e, wr->bind_mw.mw, &wr->bind_mw.bind_info);
}

int record_sends(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
		 post_send_fn real, const struct ibv_send_wr *rest, uint64_t stamp)
{
	const struct tracked_device *device = record_device(qp->context);
	unsigned int wants = device_wants(device);

	stamp = stamp ?: record_stamp(wants);
	for (const struct ibv_send_wr *wr = rest; wr && wants & WANT_REQUESTS; wr = wr->next) {
		uint32_t sges = send_sges(wr);
		struct ev_post_send e = describe_send(qp, wr, sges);

		record_send_at(wants, device, stamp, qp, &e, wr->sg_list, sges);
		if (unlikely(wr->opcode == IBV_WR_BIND_MW)) {
			record_posted_bind(device, qp, wr);
			stamp = record_stamp(wants);
		}
	}
	count_sends(record_counts(qp), rest, false);
	return pass_on_sends(qp, list, bad, real, wants & WANT_REQUESTS);
}

static int record_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad,
			    post_send_fn real)
{
	return record_sends(qp, list, bad, real, list, 0);
}

/* Where a receive goes. */
struct receiver {
	const struct tracked_device *device;
	uint32_t qp_num;
	uint32_t srq;
	uint32_t wq;
	enum ev_queue queue;
};

static ALWAYS_INLINE struct receiver qp_receiver(const struct ibv_qp *qp)
{
	return (struct receiver){ record_device(qp->context), qp->qp_num, .queue = EV_QUEUE_RECV };
}

static ALWAYS_INLINE struct receiver srq_receiver(const struct ibv_srq *srq)
{
	return (struct receiver){ record_device(srq->context), .srq = registry_id(srq, OBJECT_SRQ),
				  .queue = EV_QUEUE_SRQ };
}

static ALWAYS_INLINE struct receiver wq_receiver(const struct ibv_wq *wq)
{
	return (struct receiver){ record_device(wq->context), wq->wq_num,
				  .wq = registry_id(wq, OBJECT_WQ), .queue = EV_QUEUE_WQ };
}

static ALWAYS_INLINE struct ev_post_recv describe_recv(const struct receiver *to,
						       const struct ibv_recv_wr *wr, uint32_t sges)
{
	return (struct ev_post_recv){
		.wr_id = wr->wr_id,
		.addr = sges ? wr->sg_list->addr : 0,
		.qp_num = to->qp_num,
		.length = record_total_length(wr->sg_list, sges),
		.lkey = sges ? wr->sg_list->lkey : 0,
		.srq = to->srq,
		.wq = to->wq,
		.num_sge = sge_field(wr->num_sge),
	};
}

/* Returns whether it recorded them. */
static ALWAYS_INLINE bool record_receives(struct receiver to, const struct ibv_recv_wr *list,
					  uint64_t stamp)
{
	unsigned int wants = device_wants(to.device);

	stamp = stamp ?: record_stamp(wants);
	for (const struct ibv_recv_wr *wr = list; wr && wants & WANT_REQUESTS; wr = wr->next) {
		uint32_t sges = record_readable_sges(wr->sg_list, wr->num_sge);
		struct packed_ring *ring = record_ring(to.device, wants);

		if (ring) {
			struct ev_post_recv e = describe_recv(&to, wr, sges);

			RING_PUT(ring, recv, stamp, &e);
		}
		if (wants & (WANT_EVENTS | WANT_UPSTREAM)) {
			struct ev_post_recv e = describe_recv(&to, wr, sges);

			record_event(to.device, wants, EV_POST_RECV, &e, ring ? ALSO_PACKED : 0,
				     NULL);
		}
		if (unlikely(sges > 1))
			record_sges(to.device, wants, stamp,
				    (struct ev_post_sge){ .wr_id = wr->wr_id,
							  .qp_num = to.qp_num,
							  .srq = to.srq,
							  .queue = to.queue },
				    wr->sg_list, sges);
	}
	return wants & WANT_REQUESTS;
}

static ALWAYS_INLINE void count_receives(const void *queue, const struct ibv_recv_wr *list,
					 bool exactly)
{
	uint64_t count = 0;

	for (const struct ibv_recv_wr *wr = list; wr; wr = wr->next)
		count++;
	count_many(&record_counts(queue)->recvs, count, exactly);
}

static COLD int recv_refused(const void *queue, struct receiver to, const struct ibv_recv_wr *list,
			     struct ibv_recv_wr **bad, int ret, bool recorded)
{
	struct ev_post_failed event = {
		.wr.qp_num = to.qp_num,
		.ret = record_cause(ret),
		.srq = to.srq,
		.wq = to.wq,
		.index = EV_UNKNOWN,
		.queue = to.queue,
	};
	const struct ibv_recv_wr *culprit = list;
	uint32_t refused;

	for (const struct ibv_recv_wr *wr = list; wr; wr = wr->next, event.batch++) {
		if (bad && *bad == wr) {
			culprit = wr;
			event.index = event.batch;
		}
	}
	refused = event.batch - (event.index == EV_UNKNOWN ? 0 : event.index);
	record_counts(queue)->recvs -= refused;
	event.retracted = recorded ? refused : 0;
	if (culprit) {
		struct ev_post_recv e = describe_recv(
			&to, culprit, record_readable_sges(culprit->sg_list, culprit->num_sge));

		event.wr.wr_id = e.wr_id;
		event.wr.addr = e.addr;
		event.wr.length = e.length;
		event.wr.lkey = e.lkey;
		event.wr.num_sge = e.num_sge;
	}
	event.wr.opcode = EV_NO_OPCODE;
	record_fault(to.device, EV_POST_FAILED, &event);
	return ret;
}

/* Defines watch_<op>() and record_<op>() for a kind of receive queue. */
#define RECEIVE_HANDLERS(op, kind)                                                                 \
	COLD int kind##_refused(struct ibv_##kind *queue, struct ibv_recv_wr *list,                \
				struct ibv_recv_wr **bad, int ret, bool recorded)                  \
	{                                                                                          \
		return recv_refused(queue, kind##_receiver(queue), list, bad, ret, recorded);      \
	}                                                                                          \
	static NOINLINE int watch_any_##op(struct ibv_##kind *queue, struct ibv_recv_wr *list,     \
					   struct ibv_recv_wr **bad, op##_fn real)                 \
	{                                                                                          \
		int ret;                                                                           \
                                                                                                   \
		count_receives(queue, list, true);                                                 \
		ret = real(queue, list, bad);                                                      \
		return likely(!ret) ? 0 : kind##_refused(queue, list, bad, ret, false);            \
	}                                                                                          \
	static int watch_##op(struct ibv_##kind *queue, struct ibv_recv_wr *list,                  \
			      struct ibv_recv_wr **bad, op##_fn real)                              \
	{                                                                                          \
		struct shortcut *slot = COUNT_SLOT(counts_by_address, (uintptr_t)queue);           \
		struct ibv_##kind *volatile kept_queue = queue;                                    \
		struct ibv_recv_wr *volatile kept_list = list, **volatile kept_bad = bad;          \
		int ret;                                                                           \
                                                                                                   \
		if (!shortcut_has(slot, (uintptr_t)queue) || unlikely(!list || list->next))        \
			return watch_any_##op(queue, list, bad, real);                             \
		count_one(&shortcut_counts(slot)->recvs, true);                                    \
		ret = real(queue, list, bad);                                                      \
		return likely(!ret) ? 0 :                                                          \
				      kind##_refused(kept_queue, kept_list, kept_bad, ret, false); \
	}                                                                                          \
	int record_##kind##_receives(struct ibv_##kind *queue, struct ibv_recv_wr *list,           \
				     struct ibv_recv_wr **bad, op##_fn real,                       \
				     const struct ibv_recv_wr *rest, uint64_t stamp)               \
	{                                                                                          \
		bool recorded = record_receives(kind##_receiver(queue), rest, stamp);              \
		int ret;                                                                           \
                                                                                                   \
		count_receives(queue, rest, false);                                                \
		ret = real(queue, list, bad);                                                      \
		return likely(!ret) ? 0 : kind##_refused(queue, list, bad, ret, recorded);         \
	}                                                                                          \
	static int record_##op(struct ibv_##kind *queue, struct ibv_recv_wr *list,                 \
			       struct ibv_recv_wr **bad, op##_fn real)                             \
	{                                                                                          \
		return record_##kind##_receives(queue, list, bad, real, list, 0);                  \
	}

RECEIVE_HANDLERS(post_recv, qp)
RECEIVE_HANDLERS(post_srq_recv, srq)
RECEIVE_HANDLERS(post_wq_recv, wq)

void post_handlers(struct data_handlers *handlers, bool requests)
{
	handlers->post_send = requests ? record_post_send : watch_post_send;
	handlers->post_recv = requests ? record_post_recv : watch_post_recv;
	handlers->post_srq_recv = requests ? record_post_srq_recv : watch_post_srq_recv;
	handlers->post_wq_recv = requests ? record_post_wq_recv : watch_post_wq_recv;
}
