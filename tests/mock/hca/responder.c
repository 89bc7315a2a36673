// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The receiving end of a request. It runs in the requester's thread. */
#include <sys/param.h>

#include "tests/mock/hca/hca.h"

#define GRH_SIZE 40
#define MAX_RECEIVE_SEGMENTS 32
#define NO_ANSWER MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR

struct receive {
	uint16_t index;
	size_t count;
	struct mlx5_wqe_data_seg buffers[MAX_RECEIVE_SEGMENTS];
};

void hca_set_state(struct hca_object *object, enum ibv_qp_state state)
{
	struct hca_qp *qp = &object->qp;

	if (state == IBV_QPS_ERR && qp->state != IBV_QPS_ERR && qp->srq)
		object->events |= 1U << IBV_EVENT_QP_LAST_WQE_REACHED;
	if (state == IBV_QPS_RESET)
		qp->sends.next = qp->receives.next = qp->retrying_since = 0;
	qp->state = state;
}

static bool take_receive(struct hca_object *qp, struct receive *receive)
{
	struct hca_object *shared = hca_find(HCA_SRQ, qp->qp.srq);
	struct hca_ring *ring = shared ? &shared->srq.ring : &qp->qp.receives;
	struct mlx5_wqe_srq_next_seg link = {};
	size_t link_size = shared && shared->srq.has_links ? sizeof(link) : 0;
	uint64_t entry;

	if (!hca_has_work(qp, ring))
		return false;
	receive->index = shared && !shared->srq.cyclic ? shared->srq.linked : ring->next;
	receive->count = MIN((ring->stride - link_size) / SEGMENT_SIZE, MAX_RECEIVE_SEGMENTS);
	entry = hca_entry(ring, receive->index);
	if (!dma_read(qp, entry + link_size, receive->buffers, receive->count * SEGMENT_SIZE))
		return false;
	if (link_size && dma_read(qp, entry, &link, link_size))
		shared->srq.linked = be16toh(link.next_wqe_index);
	ring->next++;
	return true;
}

void hca_flush_receives(struct hca_object *qp)
{
	struct hca_ring *ring = &qp->qp.receives;

	while (qp->qp.state == IBV_QPS_ERR && hca_has_work(qp, ring))
		hca_complete_in_error(qp, MLX5_CQE_RESP_ERR, 0, ring->next++,
				      MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
}

/* Leaves `skip` bytes as they are. Without `data` it only checks. Returns 0 or a syndrome. */
static uint8_t scatter(const struct hca_object *qp, const struct receive *receive, uint32_t skip,
		       const char *data, uint32_t length)
{
	for (size_t i = 0; i < receive->count && (length || skip); i++) {
		const struct mlx5_wqe_data_seg *buffer = &receive->buffers[i];
		uint32_t key = be32toh(buffer->lkey), size = be32toh(buffer->byte_count);
		uint32_t skipped = MIN(skip, size), part = MIN(length, size - skipped);
		uint64_t address = be64toh(buffer->addr) + skipped;

		if (key == MLX5_INVALID_LKEY)
			break;
		if (data ? !hca_key_write(qp, key, address, data, part, IBV_ACCESS_LOCAL_WRITE) :
			   !hca_key_allows(qp, key, address, part, IBV_ACCESS_LOCAL_WRITE))
			return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
		if (data)
			data += part;
		skip -= skipped;
		length -= part;
	}
	return length || skip ? MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR : 0;
}

static void complete_receive(struct hca_object *qp, const struct hca_message *message,
			     uint16_t index, uint32_t length, const void *payload)
{
	uint8_t opcode = message->opcode == MLX5_OPCODE_SEND	 ? MLX5_CQE_RESP_SEND :
			 message->opcode == MLX5_OPCODE_SEND_IMM ? MLX5_CQE_RESP_SEND_IMM :
								   MLX5_CQE_RESP_WR_IMM;
	struct mlx5_cqe64 cqe = {
		.slid = htobe16(port_own_lid()),
		.flags_rqpn = htobe32(message->from->number),
		.srqn_uidx = htobe32(qp->qp.user_index),
		.imm_inval_pkey = opcode == MLX5_CQE_RESP_SEND ? 0 : message->immediate,
		.byte_cnt = htobe32(length),
		.sop_drop_qpn = htobe32(qp->number),
		.wqe_counter = htobe16(index),
	};

	qp->qp.counts.receives++;
	hca_complete(hca_find(HCA_CQ, qp->qp.receive_cq), &cqe, opcode, message->solicited,
		     payload);
}

static uint8_t respond_to_send(struct hca_object *qp, const struct hca_message *message)
{
	const struct hca_object *cq = hca_find(HCA_CQ, qp->qp.receive_cq);
	uint32_t header = qp->qp.type == IBV_QPT_UD ? GRH_SIZE : 0;
	bool in_cqe = cq && qp->qp.scatters_to_cqe && !header && message->length &&
		      message->length <= cq->cq.ring.stride / 2;
	struct receive receive;
	uint8_t syndrome;

	if (!take_receive(qp, &receive))
		return MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR;
	syndrome = scatter(qp, &receive, header, in_cqe ? NULL : message->data, message->length);
	if (!syndrome) {
		complete_receive(qp, message, receive.index, header + message->length,
				 in_cqe ? message->data : NULL);
		return 0;
	}
	hca_complete_in_error(qp, MLX5_CQE_RESP_ERR, 0, receive.index, syndrome);
	hca_set_state(qp, IBV_QPS_ERR);
	return syndrome == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR ?
		       MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR :
		       MLX5_CQE_SYNDROME_REMOTE_OP_ERR;
}

/* With no receive to fail, the responder learns of it by an event. */
static uint8_t reject(struct hca_object *qp, uint8_t syndrome)
{
	bool access = syndrome == MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;

	if (qp->qp.type == IBV_QPT_RC) {
		qp->events |= 1U << (access ? IBV_EVENT_QP_ACCESS_ERR : IBV_EVENT_QP_REQ_ERR);
		hca_set_state(qp, IBV_QPS_ERR);
	}
	return syndrome;
}

static bool run_atomic(const struct hca_object *qp, const struct hca_message *message)
{
	uint64_t value;

	if (!hca_key_read(qp, message->rkey, message->remote_address, &value, sizeof(value),
			  IBV_ACCESS_REMOTE_ATOMIC))
		return false;
	/* On the wire, and so in the requester's buffer, the old value is big-endian. */
	*(__be64 *)message->data = htobe64(value);
	if (message->opcode == MLX5_OPCODE_ATOMIC_FA)
		value += message->swap_or_add;
	else if (value == message->compare)
		value = message->swap_or_add;
	else
		return true;
	return hca_key_write(qp, message->rkey, message->remote_address, &value, sizeof(value),
			     IBV_ACCESS_REMOTE_ATOMIC);
}

static uint8_t respond_to_rdma(struct hca_object *qp, const struct hca_message *message)
{
	struct receive receive;
	uint32_t access;
	bool done;

	switch (message->opcode) {
	case MLX5_OPCODE_RDMA_READ:
		access = qp->qp.access & IBV_ACCESS_REMOTE_READ;
		done = access && hca_key_read(qp, message->rkey, message->remote_address,
					      message->data, message->length, access);
		break;
	case MLX5_OPCODE_ATOMIC_CS:
	case MLX5_OPCODE_ATOMIC_FA:
		if (message->remote_address % sizeof(uint64_t))
			return reject(qp, MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR);
		access = qp->qp.access & IBV_ACCESS_REMOTE_ATOMIC;
		done = access && run_atomic(qp, message);
		break;
	default:
		access = qp->qp.access & IBV_ACCESS_REMOTE_WRITE;
		done = access && hca_key_write(qp, message->rkey, message->remote_address,
					       message->data, message->length, access);
	}
	if (!done)
		return reject(qp, access ? MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR :
					   MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR);
	if (message->opcode != MLX5_OPCODE_RDMA_WRITE_IMM)
		return 0;
	if (!take_receive(qp, &receive))
		return MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR;
	complete_receive(qp, message, receive.index, message->length, NULL);
	return 0;
}

static bool listens(const struct hca_object *object, const struct hca_message *message)
{
	const struct hca_qp *qp = &object->qp;

	if (qp->type != message->from->qp.type || qp->state < IBV_QPS_RTR ||
	    qp->state == IBV_QPS_ERR || !hca_owner_lives(object))
		return false;
	return qp->type == IBV_QPT_UD ? qp->qkey == message->qkey :
					qp->peer == message->from->number;
}

uint8_t hca_respond(struct hca_object *qp, const struct hca_message *message)
{
	uint8_t syndrome;

	if (!qp || !listens(qp, message))
		return NO_ANSWER;
	if (message->opcode == MLX5_OPCODE_SEND || message->opcode == MLX5_OPCODE_SEND_IMM)
		syndrome = respond_to_send(qp, message);
	else
		syndrome = respond_to_rdma(qp, message);
	/* Memory that went with its process in mid-request is no fault of the key. */
	return syndrome && !hca_owner_lives(qp) ? NO_ANSWER : syndrome;
}
