// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A ConnectX-5's queues, as far as mlx5dv.h describes them. CQEs are of version 1, as on real ones.
 */
#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>

#include "tests/mock/kernel.h"

#define SEGMENT_SIZE 16
#define SEGMENTS_PER_BLOCK (MLX5_SEND_WQE_BB / SEGMENT_SIZE)
#define NUMBER_MASK 0xffffff

static void get_context(void *out)
{
	struct mlx5_ib_alloc_ucontext_resp *reply = out;

	reply->qp_tab_size = 1 << 18;
	reply->bf_reg_size = 512;
	reply->tot_bfregs = 16;
	reply->cache_line_size = 64;
	reply->max_sq_desc_sz = 1024;
	reply->max_rq_desc_sz = 512;
	reply->max_send_wqebb = 32768;
	reply->max_recv_wr = 32768;
	reply->max_srq_recv_wr = 32768;
	reply->num_ports = 1;
	reply->cqe_version = 1;
	reply->comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_DUMP_FILL_MKEY;
	reply->dump_fill_mkey = 0x700;
}

static struct ring ring_at(uint64_t entries, uint32_t count, uint32_t stride, uint64_t doorbell)
{
	return (struct ring){ (void *)entries, count, stride, (void *)doorbell };
}

static void create_cq(struct object *cq, uint32_t *cqe, const void *in, void *out)
{
	const struct mlx5_ib_create_cq *request = in;

	cq->ring = ring_at(request->buf_addr, *cqe + 1, request->cqe_size, request->db_addr);
}

static struct mlx5_cqe64 *next_cqe(const struct ring *ring)
{
	return (struct mlx5_cqe64 *)((char *)ring_entry(ring, ring->next) + ring->stride) - 1;
}

static void publish(struct ring *ring, uint8_t opcode)
{
	__atomic_store_n(&next_cqe(ring)->op_own, opcode << 4 | !!(ring->next & ring->count),
			 __ATOMIC_RELEASE);
	ring->next++;
}

/* The old ring ends with a mark, up to which the provider copies it. */
static int resize_cq(struct object *cq, uint32_t cqe, const void *in)
{
	publish(&cq->ring, MLX5_CQE_RESIZE_CQ);
	cq->ring.entries = (void *)((const struct mlx5_ib_resize_cq *)in)->buf_addr;
	cq->ring.count = cqe + 1;
	return 0;
}

static void create_qp(struct object *qp, const void *in, void *out)
{
	const struct mlx5_ib_create_qp *request = in;
	uint64_t sends = request->buf_addr + (request->rq_wqe_count << request->rq_wqe_shift);

	if (qp->qp_type == IBV_QPT_XRC_RECV)
		return;
	if (qp->qp_type == IBV_QPT_RAW_PACKET)
		sends = request->sq_buf_addr;
	qp->user_index = request->uidx;
	qp->ring = ring_at(request->buf_addr, request->rq_wqe_count, 1 << request->rq_wqe_shift,
			   request->db_addr + MLX5_RCV_DBR * sizeof(uint32_t));
	qp->sends = ring_at(sends, request->sq_wqe_count, MLX5_SEND_WQE_BB,
			    request->db_addr + MLX5_SND_DBR * sizeof(uint32_t));
}

static void create_srq(struct object *srq, uint32_t max_sge, const void *in)
{
	const struct mlx5_ib_create_srq *request = in;
	uint32_t stride = power_of_two_from(SEGMENT_SIZE * (1 + (max_sge ? max_sge : 1)));

	srq->ring = ring_at(request->buf_addr, 1 << 16, stride, request->db_addr);
}

static void create_wq(struct object *wq, const void *in)
{
	const struct mlx5_ib_create_wq *request = in;

	wq->user_index = request->user_index;
	wq->ring = ring_at(request->buf_addr, request->rq_wqe_count, 1 << request->rq_wqe_shift,
			   request->db_addr);
}

static uint32_t doorbell(const struct ring *ring)
{
	return be32toh(__atomic_load_n(ring->doorbell, __ATOMIC_ACQUIRE));
}

static bool has_room(const struct object *cq)
{
	return ((cq->ring.next - doorbell(&cq->ring)) & NUMBER_MASK) < cq->ring.count;
}

static bool has_request(const struct ring *ring)
{
	return (uint16_t)(doorbell(ring) - ring->next);
}

/* A request may wrap around the ring's end between any two segments. */
static const void *segment(const struct ring *sends, uint32_t index)
{
	return (char *)ring_entry(sends, sends->next + index / SEGMENTS_PER_BLOCK) +
	       index % SEGMENTS_PER_BLOCK * SEGMENT_SIZE;
}

static uint32_t data_length(const struct ring *sends, uint32_t first, uint32_t end)
{
	uint32_t length = 0;

	for (uint32_t i = first; i < end; i++) {
		const struct mlx5_wqe_data_seg *data = segment(sends, i);
		uint32_t count = be32toh(data->byte_count);

		if (count & MLX5_INLINE_SEG)
			return count & ~MLX5_INLINE_SEG;
		length += count;
	}
	return length;
}

static bool take_send(struct object *qp, struct work *work)
{
	struct ring *sends = &qp->sends;
	const struct mlx5_wqe_ctrl_seg *control;
	uint32_t segments, data = 1;

	if (!has_request(sends))
		return false;
	control = segment(sends, 0);
	segments = be32toh(control->qpn_ds) & 0x3f;
	work->opcode = be32toh(control->opmod_idx_opcode);
	work->signalled = control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE;
	work->index = sends->next;

	if (qp->qp_type == IBV_QPT_UD) {
		const struct mlx5_wqe_av *address = segment(sends, 1);

		work->other_qp_num = be32toh(address->dqp_dct) & NUMBER_MASK;
		data += sizeof(*address) / SEGMENT_SIZE;
	} else if (qp->qp_type == IBV_QPT_XRC_SEND) {
		data++;
	}
	switch (work->opcode) {
	case MLX5_OPCODE_SEND:
	case MLX5_OPCODE_SEND_IMM:
	case MLX5_OPCODE_SEND_INVAL:
		work->needs_receive = true;
		work->length = data_length(sends, data, segments);
		break;
	case MLX5_OPCODE_RDMA_WRITE_IMM:
	case MLX5_OPCODE_RDMA_WRITE:
	case MLX5_OPCODE_RDMA_READ:
		work->needs_receive = work->opcode == MLX5_OPCODE_RDMA_WRITE_IMM;
		work->length = data_length(sends, data + 1, segments);
		break;
	case MLX5_OPCODE_ATOMIC_CS:
	case MLX5_OPCODE_ATOMIC_FA:
		work->length = sizeof(uint64_t);
		break;
	}
	sends->next += (segments + SEGMENTS_PER_BLOCK - 1) / SEGMENTS_PER_BLOCK;
	return true;
}

static bool take_receive(struct object *qp, struct work *work)
{
	struct ring *ring = qp->srq ? &qp->srq->ring : &qp->ring;
	const struct mlx5_wqe_srq_next_seg *link;

	if (!has_request(ring))
		return false;
	work->index = ring->next++;
	if (qp->srq) {
		work->index = ring->linked;
		link = ring_entry(ring, ring->linked);
		ring->linked = be16toh(link->next_wqe_index);
	}
	return true;
}

static uint8_t syndrome_of(enum ibv_wc_status status)
{
	static const uint8_t syndromes[IBV_WC_GENERAL_ERR + 1] = {
		[IBV_WC_LOC_LEN_ERR] = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
		[IBV_WC_LOC_QP_OP_ERR] = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
		[IBV_WC_LOC_PROT_ERR] = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
		[IBV_WC_WR_FLUSH_ERR] = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
		[IBV_WC_REM_INV_REQ_ERR] = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
		[IBV_WC_REM_ACCESS_ERR] = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
		[IBV_WC_REM_OP_ERR] = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
		[IBV_WC_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
		[IBV_WC_RNR_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR,
	};

	return status <= IBV_WC_GENERAL_ERR ? syndromes[status] : 0;
}

static uint8_t receive_opcode(uint8_t send_opcode)
{
	switch (send_opcode) {
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		return MLX5_CQE_RESP_WR_IMM;
	case MLX5_OPCODE_SEND_IMM:
		return MLX5_CQE_RESP_SEND_IMM;
	case MLX5_OPCODE_SEND_INVAL:
		return MLX5_CQE_RESP_SEND_INV;
	default:
		return MLX5_CQE_RESP_SEND;
	}
}

static void complete(struct object *cq, const struct object *qp, const struct work *work)
{
	struct mlx5_cqe64 *cqe = next_cqe(&cq->ring);
	struct mlx5_err_cqe *error = (void *)cqe;

	memset(cqe, 0, offsetof(struct mlx5_cqe64, op_own));
	cqe->srqn_uidx = htobe32(qp->user_index);
	cqe->sop_drop_qpn =
		htobe32((work->is_send ? (uint32_t)work->opcode << 24 : 0) | qp->handle);
	cqe->wqe_counter = htobe16(work->index);
	if (work->status) {
		error->syndrome = syndrome_of(work->status);
		error->vendor_err_synd = work->vendor_err;
		publish(&cq->ring, work->is_send ? MLX5_CQE_REQ_ERR : MLX5_CQE_RESP_ERR);
		return;
	}
	cqe->byte_cnt = htobe32(work->length);
	if (!work->is_send)
		cqe->flags_rqpn = htobe32(work->other_qp_num);
	publish(&cq->ring, work->is_send ? MLX5_CQE_REQ : receive_opcode(work->opcode));
}

const struct driver mlx5_driver = {
	.node = "/dev/infiniband/uverbs0",
	.vendor_id = 0x02c9,
	.part_id = 0x1017,
	.get_context = get_context,
	.create_cq = create_cq,
	.resize_cq = resize_cq,
	.create_qp = create_qp,
	.create_srq = create_srq,
	.create_wq = create_wq,
	.has_room = has_room,
	.take_send = take_send,
	.take_receive = take_receive,
	.complete = complete,
};
