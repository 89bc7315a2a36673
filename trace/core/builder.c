// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Handlers for the ibv_wr_*() calls.
 *
 * ibv_post_send() gets whole requests, but here a request is built by several calls: one that names
 * the operation, then setters for its data and address. No call marks its end. So the handlers
 * collect it in the QP's struct wr_builder, and record it when the next request begins or at
 * ibv_wr_complete() (builder_end.c). That happens before the provider posts the batch, so that no
 * completion can be recorded ahead of its request. If the batch then fails or is aborted, an event
 * says how many records to take back.
 *
 * Tracing can be switched on between any two calls. So a setter with no request begun is ignored,
 * and whatever is left from an earlier period of tracing is dropped.
 */
#include "trace/core/handlers.h"

#include <string.h>

#include "trace/core/builder_private.h"

NOINLINE void builder_finish_request(struct tracked_qp *qp)
{
	struct wr_builder *builder = &qp->builder;
	const struct ibv_qp *verbs = qp->object.verbs;
	unsigned int wants = device_wants(qp->object.device);

	note_request(qp, builder->state % SEND_KINDS, builder->batch.count);
	builder->state &= -ARMING_STEP;
	if (wants & WANT_REQUESTS) {
		builder->wr.qp_num = verbs->qp_num;
		record_send(wants, qp->object.device, verbs, &builder->wr, builder->sges,
			    builder->wr.num_sge > 1 ? builder->sge_count : 0);
		builder->batch.recorded++;
	}
}

/* Finishes a pending request, unless that would take a call. Says if it did. */
static ALWAYS_INLINE bool finish_quickly(struct tracked_qp *qp, uint32_t armed)
{
	const uint32_t state = qp->builder.state - armed;

	if (unlikely(state >= ARMING_STEP || device_wants(qp->object.device) & WANT_REQUESTS))
		return false;
	note_request(qp, state % SEND_KINDS, state >= BUILDING_LATER);
	return true;
}

/* `state` lacks only the request's kind. */
static ALWAYS_INLINE struct ev_post_send *describe(struct wr_builder *builder, uint32_t state,
						   const struct ibv_qp_ex *verbs,
						   unsigned int opcode, uint32_t rkey,
						   uint64_t remote_addr)
{
	const unsigned int flags = verbs->wr_flags;

	builder->state = state + send_kind(opcode, 0) + (flags & SEND_SIGNALED);
	builder->wr = (struct ev_post_send){
		.wr_id = verbs->wr_id,
		.remote_addr = remote_addr,
		.rkey = rkey,
		.opcode = opcode,
		/* Here only the setter makes data inline. */
		.send_flags = flags & ~IBV_SEND_INLINE,
	};
	return &builder->wr;
}

static ALWAYS_INLINE struct ev_post_send *begin(struct ibv_qp_ex *verbs, unsigned int opcode,
						uint32_t rkey, uint64_t remote_addr)
{
	struct wr_builder *builder = &find_finished(verbs)->builder;

	return describe(builder,
			builder->state + (builder->batch.count ? BUILDING_LATER : BUILDING_FIRST),
			verbs, opcode, rkey, remote_addr);
}

/*
 * Defines on_<op>() for an operation that is often used. The rare case is a function of its own, so
 * that the common one saves no registers.
 */
#define BEGINNING_HANDLER(op, opcode, rkey, remote_addr, parameters, arguments)             \
	static NOINLINE void any_##op(DATA_UNWRAP parameters, wr_##op##_fn real)            \
	{                                                                                   \
		begin(qp, opcode, rkey, remote_addr);                                       \
		real arguments;                                                             \
	}                                                                                   \
	static void on_##op(DATA_UNWRAP parameters, wr_##op##_fn real)                      \
	{                                                                                   \
		struct tracked_qp *known = find(qp);                                        \
		const uint32_t armed = last_arming(&known->builder);                        \
                                                                                            \
		if (likely(known->builder.state == armed)) {                                \
			describe(&known->builder, armed + BUILDING_FIRST, qp, opcode, rkey, \
				 remote_addr);                                              \
			real arguments;                                                     \
		} else if (finish_quickly(known, armed)) {                                  \
			describe(&known->builder, armed + BUILDING_LATER, qp, opcode, rkey, \
				 remote_addr);                                              \
			real arguments;                                                     \
		} else {                                                                    \
			any_##op(DATA_UNWRAP arguments, real);                              \
		}                                                                           \
	}

/* Neither an atomic's operands nor immediate data is recorded: they are the program's payload. */

/* clang-format off */
BEGINNING_HANDLER(atomic_cmp_swp, IBV_WR_ATOMIC_CMP_AND_SWP, rkey, addr,
		  (struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t old, uint64_t swap),
		  (qp, rkey, addr, old, swap))
BEGINNING_HANDLER(atomic_fetch_add, IBV_WR_ATOMIC_FETCH_AND_ADD, rkey, addr,
		  (struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, uint64_t add),
		  (qp, rkey, addr, add))
BEGINNING_HANDLER(rdma_read, IBV_WR_RDMA_READ, rkey, addr,
		  (struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr), (qp, rkey, addr))
BEGINNING_HANDLER(rdma_write, IBV_WR_RDMA_WRITE, rkey, addr,
		  (struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr), (qp, rkey, addr))
BEGINNING_HANDLER(rdma_write_imm, IBV_WR_RDMA_WRITE_WITH_IMM, rkey, addr,
		  (struct ibv_qp_ex *qp, uint32_t rkey, uint64_t addr, __be32 imm),
		  (qp, rkey, addr, imm))
BEGINNING_HANDLER(send, IBV_WR_SEND, 0, 0, (struct ibv_qp_ex *qp), (qp))
BEGINNING_HANDLER(send_imm, IBV_WR_SEND_WITH_IMM, 0, 0, (struct ibv_qp_ex *qp, __be32 imm), (qp, imm))
BEGINNING_HANDLER(send_inv, IBV_WR_SEND_WITH_INV, rkey, 0,
		  (struct ibv_qp_ex *qp, uint32_t rkey), (qp, rkey))
/* clang-format on */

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
	struct ev_post_send *wr = begin(qp, IBV_WR_BIND_MW, rkey, 0);

	wr->qp_num = qp->qp_base.qp_num;
	record_bind(find(qp)->object.device, wr, mw, info);
	real(qp, mw, rkey, info);
}

static void on_local_inv(struct ibv_qp_ex *qp, uint32_t rkey, wr_local_inv_fn real)
{
	begin(qp, IBV_WR_LOCAL_INV, rkey, 0);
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

	builder->sge_count = readable <= builder->sge_room ? readable : 0;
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
	builder->sge_count = readable <= builder->sge_room ? readable : 0;
	for (uint32_t i = 0; i < builder->sge_count; i++)
		builder->sges[i] =
			(struct ibv_sge){ (uintptr_t)list[i].addr, record_length(list[i].length) };
	real(qp, count, list);
}

/* Both ends of a batch leave the builder empty, so wr_start() needs no handler. */
void builder_handlers(struct data_handlers *handlers, bool requests)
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
	builder_end_handlers(handlers, requests);
}
