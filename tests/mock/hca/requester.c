// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The sending end: reads requests from a send queue, carries them out in order, and counts them. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tests/mock/hca/hca.h"

#define MAX_SEGMENTS 64
#define BATCH 256
#define SHORT_ADDRESS_SIZE 16
#define LMC_MASK 3
#define RNR_RETRY_FOR_EVER 7
#define WRONG_KEY_BITS 0x5a000000

struct request {
	union {
		struct mlx5_wqe_ctrl_seg control;
		struct mlx5_wqe_data_seg segments[MAX_SEGMENTS];
	};
	uint32_t segment_count, blocks;
	uint32_t first_data; /* the segment at which the payload's list starts */
	uint32_t peer;
	uint16_t peer_lid;
	bool fetches;
	struct hca_message message;
};

enum payload_step {
	MEASURE,
	GATHER,
	SCATTER
};

static bool read_request(const struct hca_object *qp, struct request *request)
{
	const struct hca_ring *ring = &qp->qp.sends;
	char *blocks = (char *)request->segments;

	request->blocks = 1;
	for (uint32_t i = 0; i < request->blocks; i++) {
		if (!dma_read(qp, hca_entry(ring, ring->next + i),
			      blocks + (size_t)i * MLX5_SEND_WQE_BB, MLX5_SEND_WQE_BB))
			return false;
		request->segment_count = be32toh(request->control.qpn_ds) % MAX_SEGMENTS;
		request->blocks =
			MAX(1, howmany(request->segment_count * SEGMENT_SIZE, MLX5_SEND_WQE_BB));
	}
	request->message = (struct hca_message){
		.from = qp,
		.opcode = be32toh(request->control.opmod_idx_opcode),
		.solicited = request->control.fm_ce_se & MLX5_WQE_CTRL_SOLICITED,
		.immediate = request->control.imm,
	};
	return true;
}

static void parse_datagram(struct request *request)
{
	const struct mlx5_wqe_av *address = (const void *)&request->segments[1];
	uint32_t destination = be32toh(address->dqp_dct);

	request->peer = destination & NUMBER_MASK;
	request->peer_lid = be16toh(address->rlid);
	request->message.qkey = be32toh(address->key.qkey.qkey);
	request->first_data +=
		(destination & MLX5_EXTENDED_UD_AV ? sizeof(*address) : SHORT_ADDRESS_SIZE) /
		SEGMENT_SIZE;
}

/* The fault changes the request in the queue, as if the program had written it so. */
static void parse_remote_address(const struct hca_object *qp, struct request *request)
{
	struct mlx5_wqe_raddr_seg *remote = (void *)&request->segments[request->first_data++];
	const struct hca_ring *ring = &qp->qp.sends;

	if (hca_fault_is_due(FAULT_BAD_RKEY, qp)) {
		remote->rkey |= htobe32(WRONG_KEY_BITS);
		dma_write(qp, hca_entry(ring, ring->next) + SEGMENT_SIZE, remote, sizeof(*remote));
	}
	request->message.rkey = be32toh(remote->rkey);
	request->message.remote_address = be64toh(remote->raddr);
}

/* Reads the segments before the payload. False if this QP cannot do what they ask. */
static bool parse_headers(const struct hca_object *qp, struct request *request)
{
	const struct mlx5_wqe_atomic_seg *atomic = (const void *)&request->segments[2];

	request->first_data = 1;
	request->peer = qp->qp.peer;
	request->peer_lid = qp->qp.peer_lid;
	request->fetches = false;
	switch (request->message.opcode) {
	case MLX5_OPCODE_SEND:
	case MLX5_OPCODE_SEND_IMM:
		if (qp->qp.type == IBV_QPT_UD)
			parse_datagram(request);
		return true;
	case MLX5_OPCODE_RDMA_WRITE:
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		parse_remote_address(qp, request);
		return qp->qp.type != IBV_QPT_UD;
	case MLX5_OPCODE_RDMA_READ:
		parse_remote_address(qp, request);
		break;
	case MLX5_OPCODE_ATOMIC_CS:
	case MLX5_OPCODE_ATOMIC_FA:
		parse_remote_address(qp, request);
		request->message.swap_or_add = be64toh(atomic->swap_add);
		request->message.compare = be64toh(atomic->compare);
		request->first_data++;
		break;
	default:
		return false;
	}
	request->fetches = true;
	return qp->qp.type == IBV_QPT_RC;
}

/* Goes through the payload, which is any mixture of inline bytes and pointers. */
static bool walk_payload(const struct hca_object *qp, struct request *request,
			 enum payload_step step)
{
	uint32_t access = request->fetches ? IBV_ACCESS_LOCAL_WRITE : 0;
	char *data = request->message.data;
	uint32_t done = 0;

	for (uint32_t i = request->first_data; i < request->segment_count;) {
		const struct mlx5_wqe_data_seg *segment = &request->segments[i];
		uint32_t count = be32toh(segment->byte_count), size = count & ~MLX5_INLINE_SEG;
		uint32_t key = be32toh(segment->lkey);
		uint64_t address = be64toh(segment->addr);
		bool ok;

		if (count & MLX5_INLINE_SEG) {
			i += howmany(sizeof(count) + size, SEGMENT_SIZE);
			ok = i <= request->segment_count;
			if (ok && step == GATHER)
				memcpy(data + done, (const char *)segment + sizeof(count), size);
		} else {
			i++;
			if (step == MEASURE)
				ok = hca_key_allows(qp, key, address, size, access);
			else if (step == GATHER)
				ok = hca_key_read(qp, key, address, data + done, size, access);
			else
				ok = hca_key_write(qp, key, address, data + done, size, access);
		}
		if (!ok || __builtin_add_overflow(done, size, &done))
			return false;
	}
	request->message.length = done;
	return true;
}

static uint8_t transmit(const struct hca_object *qp, const struct request *request)
{
	bool reaches = (request->peer_lid & ~LMC_MASK) == (port_own_lid() & ~LMC_MASK) &&
		       !hca_fault_is_due(FAULT_DEAD_PEER, qp);
	uint8_t syndrome =
		hca_respond(reaches ? hca_find(HCA_QP, request->peer) : NULL, &request->message);

	return qp->qp.type == IBV_QPT_RC ? syndrome : 0;
}

/* Returns 0 or a syndrome. */
static uint8_t execute(const struct hca_object *qp, struct request *request)
{
	struct hca_message *message = &request->message;
	uint8_t syndrome = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;

	if (qp->qp.state == IBV_QPS_ERR)
		return MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	if (message->opcode == MLX5_OPCODE_NOP)
		return 0;
	if (!parse_headers(qp, request))
		return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
	if (!walk_payload(qp, request, MEASURE))
		return syndrome;
	message->data = malloc(MAX(message->length, sizeof(uint64_t)));
	if (!message->data)
		err(1, "MOCK_ADAPTER");
	if (request->fetches || walk_payload(qp, request, GATHER))
		syndrome = transmit(qp, request);
	if (!syndrome && request->fetches && !walk_payload(qp, request, SCATTER))
		syndrome = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
	free(message->data);
	return syndrome;
}

/* The specification's codes: 10 us, then 20, 30, 40, 60, 80, 120 and so on, with 0 as the last. */
static uint64_t rnr_delay_ns(unsigned int code)
{
	code = code ? code : 32;
	return code == 1 ? 10000 : (code % 2 ? 15000ULL : 10000ULL) << code / 2;
}

/* A request that was turned away stays in the queue for as long as its retries would take. */
static bool will_retry(struct hca_qp *qp, uint8_t syndrome)
{
	const struct hca_object *peer = hca_find(HCA_QP, qp->peer);
	uint64_t now, patience = UINT64_MAX;
	struct timespec time;

	if (syndrome == MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR) {
		if (qp->timeout)
			patience = (4096ULL << qp->timeout) * (qp->retry_count + 1);
	} else if (syndrome == MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR) {
		if (qp->rnr_retry != RNR_RETRY_FOR_EVER)
			patience = rnr_delay_ns(peer->qp.min_rnr_timer) * qp->rnr_retry;
	} else {
		return false;
	}
	clock_gettime(CLOCK_MONOTONIC, &time);
	now = time.tv_sec * 1000000000ULL + time.tv_nsec;
	if (!qp->retrying_since)
		qp->retrying_since = now;
	return now - qp->retrying_since < patience;
}

static void finish(struct hca_object *object, const struct request *request, uint8_t syndrome)
{
	const struct hca_message *message = &request->message;
	struct hca_qp *qp = &object->qp;
	struct mlx5_cqe64 cqe = {
		.srqn_uidx = htobe32(qp->user_index),
		.byte_cnt = htobe32(message->length),
		.sop_drop_qpn = htobe32((uint32_t)message->opcode << 24 | object->number),
		.wqe_counter = htobe16(qp->sends.next),
	};

	if (syndrome) {
		hca_complete_in_error(object, MLX5_CQE_REQ_ERR, message->opcode, qp->sends.next,
				      syndrome);
		hca_set_state(object, IBV_QPS_ERR);
	} else if (request->control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) {
		hca_complete(hca_find(HCA_CQ, qp->send_cq), &cqe, MLX5_CQE_REQ, false, NULL);
	}
	qp->sends.next += request->blocks;
	qp->retrying_since = 0;

	qp->counts.requests++;
	qp->counts.blocks += request->blocks;
	qp->counts.nops += message->opcode == MLX5_OPCODE_NOP;
	if (syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR)
		qp->counts.flushed++;
	else if (syndrome)
		qp->counts.failed++;
	else
		qp->counts.bytes += message->length;
}

static bool run_one(struct hca_object *object)
{
	struct hca_qp *qp = &object->qp;
	bool running = qp->state == IBV_QPS_RTS && !hca_fault_is_due(FAULT_STALL, object);
	struct request request;
	uint8_t syndrome;

	if ((!running && qp->state != IBV_QPS_ERR) || !hca_has_work(object, &qp->sends) ||
	    !read_request(object, &request))
		return false;
	syndrome = execute(object, &request);
	if (will_retry(qp, syndrome))
		return false;
	finish(object, &request, syndrome);
	return true;
}

bool hca_run_sends(struct hca_object *qp)
{
	int taken = 0;

	while (taken < BATCH && run_one(qp))
		taken++;
	if (taken)
		hca_write_counts(qp);
	return taken;
}

/* A program that queries a failed QP may abort next, and take the adapter's thread with it. */
void hca_catch_up(struct hca_object *qp)
{
	while (qp->qp.state == IBV_QPS_ERR && hca_run_sends(qp))
		;
}

/* The line never gets shorter, so one write replaces it. */
void hca_write_counts(const struct hca_object *object)
{
	const struct hca_qp *qp = &object->qp;
	const struct hca_counts *counts = &qp->counts;
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/qp-%u.json", hca_folder(), object->number);
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
	if (fd < 0)
		err(1, "MOCK_ADAPTER: %s", path);
	dprintf(fd,
		"{\"qp\":%u,\"pid\":%d,\"type\":\"%s\",\"devx\":%s,\"peer\":%-8u,\"requests\":%" PRIu64
		",\"blocks\":%" PRIu64 ",\"nops\":%" PRIu64 ",\"failed\":%" PRIu64
		",\"flushed\":%" PRIu64 ",\"bytes\":%" PRIu64 ",\"receives\":%" PRIu64 "}\n",
		object->number, object->pid,
		qp->type == IBV_QPT_RC ? "RC" :
		qp->type == IBV_QPT_UC ? "UC" :
					 "UD",
		object->devx ? "true" : "false", qp->peer, counts->requests, counts->blocks,
		counts->nops, counts->failed, counts->flushed, counts->bytes, counts->receives);
	close(fd);
}
