// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Handlers for the ibv_wr_*() calls.
 *
 * ibv_post_send() gets whole requests, but here a request is built by several calls: one that names
 * the operation, then setters for its data and address. No call marks its end. So the handlers
 * collect it in the QP's struct wr_builder, and record it when the next request begins or at
 * ibv_wr_complete(). That happens before the provider posts the batch, so that no completion can be
 * recorded ahead of its request. If the batch then fails or is aborted, an event says how many
 * records to take back.
 *
 * The provider does not say which request made a batch fail. The event shows the first that exceeds
 * the QP's capacities, or else the first of all.
 *
 * Tracing can be switched on between any two calls. So a setter with no request begun is ignored,
 * and whatever is left from an earlier period of tracing is dropped.
 */
#include "trace/core/handlers.h"

#include <string.h>

#include "trace/core/record.h"

static ALWAYS_INLINE void reset(struct wr_builder *builder)
{
	builder->count = 0;
	builder->recorded = 0;
	builder->counted = (struct sends_counted){};
	builder->suspect_exceeds = false;
	builder->pending = false;
}

/* Only a QP that we know has these handlers. */
static ALWAYS_INLINE struct tracked_qp *find(const struct ibv_qp_ex *verbs)
{
	return table_get_known(&registry_table, (uintptr_t)verbs);
}

static ALWAYS_INLINE struct tracked_qp *find_fresh(const struct ibv_qp_ex *verbs)
{
	struct tracked_qp *qp = find(verbs);
	/* Relaxed: it rose before the pointers were swapped, a system call or more ago. */
	uint32_t armed = atomic_load_explicit(&qp->builder.armed, memory_order_relaxed);

	if (unlikely(qp->builder.seen_armed != armed)) {
		qp->builder.seen_armed = armed;
		reset(&qp->builder);
	}
	return qp;
}

static NOINLINE void finish_request(struct tracked_qp *qp)
{
	struct wr_builder *builder = &qp->builder;
	unsigned int wants = device_wants(qp->object.device);
	unsigned int kind = send_kind(builder->wr.opcode, builder->wr.send_flags);
	bool exceeds = record_exceeds_caps(qp, &builder->wr);

	count_one(&qp->counts.sends[kind], false);
	builder->counted.of_kind[kind]++;
	builder->pending = false;
	if (!builder->count++ || (exceeds && !builder->suspect_exceeds)) {
		builder->suspect = builder->wr;
		builder->suspect_exceeds = exceeds;
	}
	if (wants & WANT_REQUESTS) {
		record_send(wants, qp->object.device, qp->object.verbs, &builder->wr, builder->sges,
			    builder->sge_count);
		builder->recorded++;
	}
}

static ALWAYS_INLINE struct ev_post_send *begin(struct ibv_qp_ex *verbs, unsigned int opcode,
						uint32_t rkey, uint64_t remote_addr)
{
	struct tracked_qp *qp = find_fresh(verbs);
	struct wr_builder *builder = &qp->builder;

	if (builder->pending)
		finish_request(qp);
	builder->pending = true;
	builder->sge_count = 0;
	builder->wr = (struct ev_post_send){
		.wr_id = verbs->wr_id,
		.remote_addr = remote_addr,
		.qp_num = verbs->qp_base.qp_num,
		.rkey = rkey,
		.opcode = opcode,
		/* Here only the setter makes data inline. */
		.send_flags = verbs->wr_flags & ~IBV_SEND_INLINE,
	};
	return &builder->wr;
}

/* Neither an atomic's operands nor immediate data is recorded: they are the program's payload. */

static void on_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			      uint64_t compare, uint64_t swap, wr_atomic_cmp_swp_fn real)
{
	begin(qp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, remote_addr);
	real(qp, rkey, remote_addr, compare, swap);
}

static void on_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
				uint64_t add, wr_atomic_fetch_add_fn real)
{
	begin(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, remote_addr);
	real(qp, rkey, remote_addr, add);
}

static void on_atomic_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			    const void *value, wr_atomic_write_fn real)
{
	begin(qp, EV_WR_ATOMIC_WRITE, rkey, remote_addr)->length = sizeof(uint64_t);
	real(qp, rkey, remote_addr, value);
}

static void on_flush(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, size_t length,
		     uint8_t type, uint8_t level, wr_flush_fn real)
{
	begin(qp, EV_WR_FLUSH, rkey, remote_addr)->length = record_length(length);
	real(qp, rkey, remote_addr, length, type, level);
}

static void on_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info, wr_bind_mw_fn real)
{
	record_bind(find(qp)->object.device, begin(qp, IBV_WR_BIND_MW, rkey, 0), mw, info);
	real(qp, mw, rkey, info);
}

static void on_local_inv(struct ibv_qp_ex *qp, uint32_t rkey, wr_local_inv_fn real)
{
	begin(qp, IBV_WR_LOCAL_INV, rkey, 0);
	real(qp, rkey);
}

static void on_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			 wr_rdma_read_fn real)
{
	begin(qp, IBV_WR_RDMA_READ, rkey, remote_addr);
	real(qp, rkey, remote_addr);
}

static void on_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
			  wr_rdma_write_fn real)
{
	begin(qp, IBV_WR_RDMA_WRITE, rkey, remote_addr);
	real(qp, rkey, remote_addr);
}

static void on_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, __be32 imm,
			      wr_rdma_write_imm_fn real)
{
	begin(qp, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, remote_addr);
	real(qp, rkey, remote_addr, imm);
}

static void on_send(struct ibv_qp_ex *qp, wr_send_fn real)
{
	begin(qp, IBV_WR_SEND, 0, 0);
	real(qp);
}

static void on_send_imm(struct ibv_qp_ex *qp, __be32 imm, wr_send_imm_fn real)
{
	begin(qp, IBV_WR_SEND_WITH_IMM, 0, 0);
	real(qp, imm);
}

static void on_send_inv(struct ibv_qp_ex *qp, uint32_t rkey, wr_send_inv_fn real)
{
	begin(qp, IBV_WR_SEND_WITH_INV, rkey, 0);
	real(qp, rkey);
}

static void on_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t mss,
			wr_send_tso_fn real)
{
	begin(qp, IBV_WR_TSO, 0, 0);
	real(qp, header, size, mss);
}

static void on_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey,
			   wr_set_ud_addr_fn real)
{
	struct ev_post_send *wr = &find(qp)->builder.wr;

	wr->ah = (uintptr_t)ah;
	wr->remote_qpn = qp_num;
	wr->remote_qkey = qkey;
	real(qp, ah, qp_num, qkey);
}

static void on_set_xrc_srqn(struct ibv_qp_ex *qp, uint32_t srq_num, wr_set_xrc_srqn_fn real)
{
	find(qp)->builder.wr.remote_qpn = srq_num;
	real(qp, srq_num);
}

/* With no request pending, this changes only what begin() will overwrite. */
static ALWAYS_INLINE struct wr_builder *set_data(struct ibv_qp_ex *qp, size_t count, uint64_t addr,
						 uint32_t lkey, uint64_t length)
{
	struct wr_builder *builder = &find(qp)->builder;

	builder->wr.addr = addr;
	builder->wr.lkey = lkey;
	builder->wr.length = record_length(length);
	builder->wr.num_sge = count <= UINT16_MAX ? count : UINT16_MAX;
	builder->sge_count = count <= builder->sge_room ? count : 0;
	return builder;
}

static void on_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t addr, uint32_t length,
		       wr_set_sge_fn real)
{
	set_data(qp, 1, addr, lkey, length);
	real(qp, lkey, addr, length);
}

static void on_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list,
			    wr_set_sge_list_fn real)
{
	uint32_t readable = record_readable_sges(list, count);
	struct wr_builder *builder =
		set_data(qp, count, readable ? list->addr : 0, readable ? list->lkey : 0,
			 record_total_length(list, readable));

	builder->sge_count = readable ? builder->sge_count : 0;
	if (builder->sge_count > 1)
		memcpy(builder->sges, list, count * sizeof(*list));
	real(qp, count, list);
}

static void on_set_inline_data(struct ibv_qp_ex *qp, void *addr, size_t length,
			       wr_set_inline_data_fn real)
{
	set_data(qp, 1, (uintptr_t)addr, 0, length)->wr.send_flags |= IBV_SEND_INLINE;
	real(qp, addr, length);
}

static void on_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *list,
				    wr_set_inline_data_list_fn real)
{
	uint32_t readable = record_readable_sges(list, count);
	struct wr_builder *builder;
	uint64_t length = 0;

	for (uint32_t i = 0; i < readable; i++)
		length += record_length(list[i].length);
	builder = set_data(qp, count, readable ? (uintptr_t)list->addr : 0, 0, length);
	builder->wr.send_flags |= IBV_SEND_INLINE;
	builder->sge_count = readable ? builder->sge_count : 0;
	for (uint32_t i = 0; i < builder->sge_count; i++)
		builder->sges[i] =
			(struct ibv_sge){ (uintptr_t)list[i].addr, record_length(list[i].length) };
	real(qp, count, list);
}

/*
 * The provider holds its QP lock from wr_start() to wr_complete() or wr_abort(), and that lock also
 * protects the builder. So the handlers below finish with the builder before they pass the call on.
 */

static COLD void uncount(struct tracked_qp *qp, struct sends_counted counted)
{
	for (int kind = 0; kind < SEND_KINDS; kind++)
		qp->counts.sends[kind] -= counted.of_kind[kind];
}

static COLD int batch_refused(struct ibv_qp_ex *verbs, int ret, const struct ev_post_send *shown,
			      uint32_t count, uint32_t recorded)
{
	struct ev_post_failed event = {
		.wr = count ? *shown : (struct ev_post_send){ .opcode = EV_NO_OPCODE },
		.ret = record_cause(ret),
		.batch = count,
		.index = count == 1 ? 0 : EV_UNKNOWN,
		.retracted = recorded,
	};

	event.wr.qp_num = verbs->qp_base.qp_num;
	record_fault(find(verbs)->object.device, EV_POST_FAILED, &event);
	return ret;
}

static NOINLINE int complete_any(struct ibv_qp_ex *verbs, wr_complete_fn real,
				 struct tracked_qp *qp)
{
	struct wr_builder *builder = &qp->builder;
	uint32_t count, recorded;
	struct ev_post_send shown;
	struct sends_counted counted;
	int ret;

	if (builder->pending)
		finish_request(qp);
	count = builder->count;
	recorded = builder->recorded;
	shown = builder->suspect;
	counted = builder->counted;
	reset(builder);
	ret = real(verbs);
	if (likely(!ret))
		return 0;
	uncount(qp, counted);
	return batch_refused(verbs, ret, &shown, count, recorded);
}

static int on_complete(struct ibv_qp_ex *verbs, wr_complete_fn real)
{
	struct tracked_qp *qp = find_fresh(verbs);
	struct wr_builder *builder = &qp->builder;
	struct packed_ring *ring;
	struct ev_post_send only;
	int ret;

	if (unlikely(!builder->pending || builder->count || builder->sge_count > 1 ||
		     builder->wr.ah || builder->wr.remote_qkey))
		return complete_any(verbs, real, qp);
	ring = record_quick_ring(qp->object.device);
	if (unlikely(!ring))
		return complete_any(verbs, real, qp);
	RING_PUT(ring, send, cpu_counter(), &builder->wr);
	only = builder->wr;
	builder->pending = false;
	count_one(&qp->counts.sends[send_kind(only.opcode, only.send_flags)], false);
	ret = real(verbs);
	if (likely(!ret))
		return 0;
	find(verbs)->counts.sends[send_kind(only.opcode, only.send_flags)]--;
	return batch_refused(verbs, ret, &only, 1, 1);
}

static void on_abort(struct ibv_qp_ex *verbs, wr_abort_fn real)
{
	struct tracked_qp *qp = find_fresh(verbs);

	if (qp->builder.pending)
		finish_request(qp);
	record_fault(qp->object.device, EV_POST_ABORT,
		     &(struct ev_post_abort){ verbs->qp_base.qp_num, qp->builder.recorded });
	uncount(qp, qp->builder.counted);
	reset(&qp->builder);
	real(verbs);
}

/* Both ends of a batch leave the builder empty, so wr_start() needs no handler. */
void builder_handlers(struct data_handlers *handlers)
{
	handlers->wr_atomic_cmp_swp = on_atomic_cmp_swp;
	handlers->wr_atomic_fetch_add = on_atomic_fetch_add;
	handlers->wr_atomic_write = on_atomic_write;
	handlers->wr_flush = on_flush;
	handlers->wr_bind_mw = on_bind_mw;
	handlers->wr_local_inv = on_local_inv;
	handlers->wr_rdma_read = on_rdma_read;
	handlers->wr_rdma_write = on_rdma_write;
	handlers->wr_rdma_write_imm = on_rdma_write_imm;
	handlers->wr_send = on_send;
	handlers->wr_send_imm = on_send_imm;
	handlers->wr_send_inv = on_send_inv;
	handlers->wr_send_tso = on_send_tso;
	handlers->wr_set_ud_addr = on_set_ud_addr;
	handlers->wr_set_xrc_srqn = on_set_xrc_srqn;
	handlers->wr_set_sge = on_set_sge;
	handlers->wr_set_sge_list = on_set_sge_list;
	handlers->wr_set_inline_data = on_set_inline_data;
	handlers->wr_set_inline_data_list = on_set_inline_data_list;
	handlers->wr_complete = on_complete;
	handlers->wr_abort = on_abort;
}
