// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * shm0's objects, by way of its root (format/shm_root.h). The engine's tables hold exactly the live
 * QPs and MRs, and CQs and SRQs are found through their QPs. We cannot take the engine's lock, so
 * an object is read before and after its entries, and these count only if it has not changed.
 */
#include <endian.h>
#include <sys/param.h>

#include "format/shm_port.h"
#include "format/shm_root.h"
#include "inspect/memory/target.h"

#define MAX_SGES 16
#define MAX_SLOTS (1U << 20)
#define CQES_AT_ONCE 256
#define MAX_CQE_SIZE 256

struct shm_reader {
	struct target *target;
	struct remote *remote;
	struct shm_root root;
	uint16_t lid;
	struct map send_queues; /* the addresses to which the CQEs of sends point */
};

/* One of the provider's structs. */
union shm_copy {
	struct ibv_qp qp;
	struct ibv_cq cq;
	struct ibv_srq srq;
	struct ibv_mr mr;
	uint8_t bytes[2048];
};

#define OFFSET(name) (shm->root.fields[SHM_##name].offset)
#define FIELD(copy, name) integer_at(shm, (copy)->bytes, SHM_##name)

static uint64_t integer_at(const struct shm_reader *shm, const uint8_t *bytes, enum shm_field field)
{
	const struct shm_place *place = &shm->root.fields[field];
	uint64_t value = 0;

	memcpy(&value, bytes + place->offset, MIN(place->size, sizeof(value)));
	return le64toh(value);
}

static bool copy_object(struct shm_reader *shm, uint64_t address, union shm_copy *copy)
{
	return remote_read_most(shm->remote, address, copy, sizeof(*copy));
}

static bool read_recv(struct shm_reader *shm, uint64_t address, struct ev_post_recv *recv)
{
	struct ibv_sge sges[MAX_SGES];
	union shm_copy wqe;
	uint32_t count;

	if (!remote_read(shm->remote, address, &wqe, OFFSET(RECV_SGE)))
		return false;
	count = FIELD(&wqe, RECV_NUM_SGE);
	if (count > MAX_SGES ||
	    !remote_read(shm->remote, address + OFFSET(RECV_SGE), sges, count * sizeof(*sges)))
		return false;
	recv->wr_id = FIELD(&wqe, RECV_WR_ID);
	describe_buffers(recv, sges, count);
	return true;
}

/* Returns the queue's depth. `recvs` get their other fields from `model`. */
static uint32_t read_recv_queue(struct shm_reader *shm, uint64_t address, struct look_queue *queue,
				struct ev_post_recv *recvs, struct ev_post_recv model)
{
	union shm_copy rq, again;
	uint32_t posted, taken;

	if (!copy_object(shm, address, &rq))
		return 0;
	queue->posted = posted = FIELD(&rq, RQ_POSTED);
	queue->finished = taken = FIELD(&rq, RQ_TAKEN);
	queue->signaled = queue->outstanding = posted - taken;
	queue->from_start = queue->has_wr_ids = true;
	for (; queue->listed < MIN(queue->outstanding, LOOK_OLDEST); queue->listed++) {
		uint64_t slot = (taken + queue->listed) & FIELD(&rq, RQ_MASK);

		recvs[queue->listed] = model;
		if (!read_recv(shm, FIELD(&rq, RQ_WQES) + slot * FIELD(&rq, RQ_STRIDE),
			       &recvs[queue->listed]))
			break;
	}
	if (queue->outstanding > FIELD(&rq, RQ_DEPTH) || !copy_object(shm, address, &again) ||
	    FIELD(&again, RQ_POSTED) != posted || FIELD(&again, RQ_TAKEN) != taken)
		queue_moved(queue);
	return FIELD(&rq, RQ_DEPTH);
}

/* Inline data lies where the buffers would, and is not read. */
static bool read_send(struct shm_reader *shm, const union shm_copy *qp, uint32_t position,
		      struct ev_post_send *send)
{
	uint64_t address =
		FIELD(qp, QP_WQES) + (position & FIELD(qp, QP_MASK)) * FIELD(qp, QP_STRIDE);
	struct ibv_sge first = {};
	union shm_copy wqe;

	if (!remote_read(shm->remote, address, &wqe, OFFSET(SEND_SGE)))
		return false;
	if (FIELD(&wqe, SEND_NUM_SGE) && !(FIELD(&wqe, SEND_FLAGS) & IBV_SEND_INLINE) &&
	    !REMOTE_GET(shm->remote, address + OFFSET(SEND_SGE), &first))
		return false;
	*send = (struct ev_post_send){
		.wr_id = FIELD(&wqe, SEND_WR_ID),
		.addr = first.addr,
		.qp_num = qp->qp.qp_num,
		.length = FIELD(&wqe, SEND_LENGTH),
		.lkey = first.lkey,
		.num_sge = FIELD(&wqe, SEND_NUM_SGE),
		.opcode = FIELD(&wqe, SEND_OPCODE),
		.send_flags = FIELD(&wqe, SEND_FLAGS),
	};
	if (qp->qp.qp_type == IBV_QPT_UD) {
		send->remote_qpn = FIELD(&wqe, SEND_DEST_QPN);
		send->remote_qkey = FIELD(&wqe, SEND_KEY);
	} else if (send->opcode != IBV_WR_SEND && send->opcode != IBV_WR_SEND_WITH_IMM) {
		send->remote_addr = FIELD(&wqe, SEND_ADDRESS);
		send->rkey = FIELD(&wqe, SEND_KEY);
	}
	return true;
}

static void read_sends(struct shm_reader *shm, const union shm_copy *copy, struct look_qp *qp)
{
	uint32_t posted = FIELD(copy, QP_POSTED), done = FIELD(copy, QP_DONE), signaled = 0, read;
	struct ev_post_send send;

	qp->sq.posted = posted;
	qp->sq.finished = done;
	qp->sq.outstanding = posted - done;
	qp->sq.from_start = qp->sq.has_wr_ids = true;
	for (read = 0; read < MIN(posted - done, MAX_SENDS_READ); read++) {
		if (!read_send(shm, copy, done + read, &send))
			break;
		signaled += !!(send.send_flags & IBV_SEND_SIGNALED);
		if (qp->sq.listed < LOOK_OLDEST)
			qp->sends[qp->sq.listed++] = send;
	}
	if (read == posted - done)
		qp->sq.signaled = signaled;
}

/* The attributes that a QP must have been given to reach its state. */
static uint32_t mask_of(enum ibv_qp_type type, const struct ibv_qp_attr *attr, bool sends)
{
	uint32_t mask = IBV_QP_STATE;

	if (attr->port_num)
		mask |= IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			(type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (type != IBV_QPT_UD && attr->path_mtu)
		mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			(type == IBV_QPT_RC ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	if (sends)
		mask |= IBV_QP_SQ_PSN;
	if (sends && type == IBV_QPT_RC)
		mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC;
	return mask;
}

static void read_attributes(const struct shm_reader *shm, const union shm_copy *copy,
			    struct ev_state_qp *state)
{
	const uint64_t gid[2] = { htobe64(0xfe80ULL << 48), htobe64(SHM_PORT_GUID) };
	struct ibv_qp_attr attr;
	bool sends;

	memcpy(&attr, copy->bytes + OFFSET(QP_ATTR), sizeof(attr));
	memcpy(&state->qp.cap, copy->bytes + OFFSET(QP_CAP), sizeof(state->qp.cap));
	sends = attr.qp_state == IBV_QPS_ERR ? copy->qp.state == IBV_QPS_RTS || attr.timeout :
					       attr.qp_state >= IBV_QPS_RTS;
	state->qp.sq_sig_all = FIELD(copy, QP_SIGNAL_ALL);
	state->attr = (struct ev_qp_attr){
		.attr_mask = mask_of(copy->qp.qp_type, &attr, sends),
		.qkey = attr.qkey,
		.rq_psn = attr.rq_psn,
		.sq_psn = attr.sq_psn,
		.dest_qp_num = attr.dest_qp_num,
		.qp_access_flags = attr.qp_access_flags,
		.qp_state = attr.qp_state,
		.path_mtu = attr.path_mtu,
		.port_num = attr.port_num,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.min_rnr_timer = attr.min_rnr_timer,
		.timeout = attr.timeout,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,
		.av = { .dlid = attr.ah_attr.dlid,
			.sl = attr.ah_attr.sl,
			.is_global = attr.ah_attr.is_global,
			.ah_port_num = attr.ah_attr.port_num },
	};
	state->local = (struct ev_local){ .lid = shm->lid,
					  .active_mtu = IBV_MTU_4096,
					  .link_layer = IBV_LINK_LAYER_INFINIBAND,
					  .port_state = IBV_PORT_ACTIVE };
	if (!attr.ah_attr.is_global)
		return;
	memcpy(&state->attr.av.dgid, &attr.ah_attr.grh.dgid, sizeof(state->attr.av.dgid));
	state->attr.av.hop_limit = attr.ah_attr.grh.hop_limit;
	memcpy(&state->local.sgid, gid, sizeof(gid));
	state->local.gid_type = EV_GID_IB;
}

static void add_device(struct shm_reader *shm, uint64_t context)
{
	struct look_device device = { .provider = LOOK_SHM, .name = SHM_DEVICE_NAME, .cmd_fd = -1 };

	if (!target_first_visit(shm->target, TARGET_CONTEXT, context))
		return;
	device.context = target_number(shm->target, TARGET_CONTEXT, context);
	TARGET_ADD(shm->target, devices, device);
}

static bool slot_holds(struct shm_reader *shm, uint64_t slot, uint64_t address)
{
	uint64_t now;

	return REMOTE_GET(shm->remote, slot, &now) && now == address;
}

static void add_qp(struct shm_reader *shm, uint64_t slot, uint64_t address)
{
	union shm_copy copy, again;
	struct look_qp qp;

	if (!copy_object(shm, address, &copy))
		return;
	qp = describe_qp(shm->target, address, &copy.qp);
	qp.handle = EV_UNKNOWN;
	qp.rnr_naks = FIELD(&copy, QP_RNR_NAKS);
	qp.timeouts = FIELD(&copy, QP_TIMEOUTS);
	read_attributes(shm, &copy, &qp.state);
	read_sends(shm, &copy, &qp);
	if (!copy.qp.srq)
		read_recv_queue(shm, address + OFFSET(QP_RQ), &qp.rq, qp.recvs,
				(struct ev_post_recv){ .qp_num = copy.qp.qp_num });
	if (!copy_object(shm, address, &again) || !slot_holds(shm, slot, address) ||
	    !copy.qp.qp_num || again.qp.qp_num != copy.qp.qp_num)
		return;
	if (qp.sq.outstanding > qp.state.qp.cap.max_send_wr ||
	    FIELD(&again, QP_POSTED) != qp.sq.posted || FIELD(&again, QP_DONE) != qp.sq.finished)
		queue_moved(&qp.sq);
	/* A message is arriving, into a receive that has left the queue. */
	if (!copy.qp.srq && (FIELD(&copy, QP_HAS_RECEIVE) || FIELD(&again, QP_HAS_RECEIVE)))
		queue_moved(&qp.rq);
	add_device(shm, (uintptr_t)copy.qp.context);
	TARGET_ADD(shm->target, qps, qp);
	shm->target->out_of_memory |=
		!map_put(&shm->send_queues, MAP_KEY(0, address + OFFSET(QP_RETIRED)), shm);
}

/* A send keeps its slot until its completion is polled. Returns false if it is not the only match.
 */
static bool find_request(struct shm_reader *shm, uint64_t address, struct look_error *error)
{
	struct ev_post_send send;
	unsigned int matches = 0;
	union shm_copy qp;
	uint32_t first, count;

	if (!copy_object(shm, address, &qp))
		return false;
	first = FIELD(&qp, QP_RETIRED);
	count = FIELD(&qp, QP_DONE) - first;
	for (uint32_t i = 0; i < count && count <= MAX_SENDS_READ; i++) {
		if (read_send(shm, &qp, first + i, &send) &&
		    send.wr_id == error->completion.wr_id) {
			error->request = send;
			matches++;
		}
	}
	return matches == 1;
}

static void take_cqe(struct shm_reader *shm, const uint8_t *bytes, struct look_cq *cq)
{
	uint64_t retired = integer_at(shm, bytes, SHM_CQE_RETIRED);
	struct look_error error = { .has_wr_id = true, .queue = EV_QUEUE_RECV };
	struct ibv_wc wc;

	memcpy(&wc, bytes + OFFSET(CQE_WC), sizeof(wc));
	if (wc.status == IBV_WC_SUCCESS)
		return;
	error.completion = (struct ev_completion){ .wr_id = wc.wr_id,
						   .qp_num = wc.qp_num,
						   .status = wc.status };
	if (map_get(&shm->send_queues, MAP_KEY(0, retired))) {
		error.queue = EV_QUEUE_SEND;
		error.has_request = wc.status != IBV_WC_WR_FLUSH_ERR &&
				    find_request(shm, retired - OFFSET(QP_RETIRED), &error);
	}
	cq_add_error(cq, &error);
}

static bool read_cqes(struct shm_reader *shm, const union shm_copy *copy, struct look_cq *cq)
{
	uint64_t size = shm->root.cqe_size, mask = FIELD(copy, CQ_MASK), count;
	uint8_t bytes[CQES_AT_ONCE * MAX_CQE_SIZE];

	cq->unpolled = FIELD(copy, CQ_COUNT);
	cq->unpolled_errors = 0;
	for (uint64_t done = 0; done < cq->unpolled; done += count) {
		uint64_t slot = (cq->polled + done) & mask;

		count = MIN(MIN(cq->unpolled - done, mask + 1 - slot), CQES_AT_ONCE);
		if (cq->unpolled > mask + 1 ||
		    !remote_read(shm->remote, FIELD(copy, CQ_ENTRIES) + slot * size, bytes,
				 count * size))
			return false;
		for (uint64_t i = 0; i < count; i++)
			take_cqe(shm, bytes + i * size, cq);
	}
	return true;
}

static void add_cq(struct shm_reader *shm, uint64_t slot, uint64_t qp, const void *pointer)
{
	uint64_t address = (uintptr_t)pointer;
	union shm_copy copy, again;
	struct look_cq cq;
	bool whole;

	if (!target_first_visit(shm->target, TARGET_CQ, address) ||
	    !copy_object(shm, address, &copy))
		return;
	cq = describe_cq(shm->target, address, &copy.cq);
	cq.polled = FIELD(&copy, CQ_HEAD);
	cq.empty_polls = FIELD(&copy, CQ_IDLE_POLLS);
	cq.armed = FIELD(&copy, CQ_ARMING);
	cq.overrun = FIELD(&copy, CQ_OVERRUN);
	whole = read_cqes(shm, &copy, &cq);
	if (!copy_object(shm, address, &again) || !slot_holds(shm, slot, qp))
		return;
	if (!whole || FIELD(&again, CQ_HEAD) != cq.polled ||
	    FIELD(&again, CQ_COUNT) < cq.unpolled ||
	    FIELD(&again, CQ_ENTRIES) != FIELD(&copy, CQ_ENTRIES))
		cq_forget_entries(&cq);
	TARGET_ADD(shm->target, cqs, cq);
}

/* These cannot be destroyed before the QP. */
static void add_queues_of(struct shm_reader *shm, uint64_t slot, uint64_t address)
{
	struct look_srq srq;
	struct ibv_srq verbs;
	struct ibv_qp qp;

	if (!REMOTE_GET(shm->remote, address, &qp))
		return;
	add_cq(shm, slot, address, qp.send_cq);
	add_cq(shm, slot, address, qp.recv_cq);
	if (!target_first_visit(shm->target, TARGET_SRQ, (uintptr_t)qp.srq) ||
	    !REMOTE_GET(shm->remote, qp.srq, &verbs))
		return;
	srq = describe_srq(shm->target, (uintptr_t)qp.srq, &verbs);
	srq.state.max_wr =
		read_recv_queue(shm, (uintptr_t)qp.srq + OFFSET(SRQ_QUEUE), &srq.rq, srq.recvs,
				(struct ev_post_recv){ .srq = srq.state.srq });
	if (slot_holds(shm, slot, address))
		TARGET_ADD(shm->target, srqs, srq);
}

static void add_mr(struct shm_reader *shm, uint64_t slot, uint64_t address)
{
	union shm_copy copy;
	struct look_mr mr;

	/* libibverbs fills in its part after the MR has entered the table. */
	if (!copy_object(shm, address, &copy) || !slot_holds(shm, slot, address) ||
	    !copy.mr.context || !copy.mr.length)
		return;
	mr = describe_mr(shm->target, address, &copy.mr);
	mr.handle = EV_UNKNOWN;
	mr.has_access = true;
	mr.state.iova = FIELD(&copy, MR_IOVA);
	mr.state.access = FIELD(&copy, MR_ACCESS);
	add_device(shm, (uintptr_t)copy.mr.context);
	TARGET_ADD(shm->target, mrs, mr);
}

static void visit_table(struct shm_reader *shm, uint64_t table, uint64_t slots,
			void (*visit)(struct shm_reader *shm, uint64_t slot, uint64_t address))
{
	uint64_t addresses[1024];

	for (uint64_t first = 0; first < MIN(slots, MAX_SLOTS); first += ARRAY_SIZE(addresses)) {
		uint64_t count = MIN(slots - first, ARRAY_SIZE(addresses));
		uint64_t slot = table + first * sizeof(*addresses);

		if (!remote_read(shm->remote, slot, addresses, count * sizeof(*addresses)))
			return;
		for (uint64_t i = 0; i < count; i++)
			if (addresses[i])
				visit(shm, slot + i * sizeof(*addresses), addresses[i]);
	}
}

/* So that no field lies outside what it is taken from. */
static bool root_is_sound(const struct shm_reader *shm)
{
	for (int i = 0; i < SHM_FIELD_COUNT; i++)
		if (i != SHM_ENGINE_QPS &&
		    shm->root.fields[i].offset >
			    sizeof(union shm_copy) - sizeof(struct ibv_qp_attr))
			return false;
	return shm->root.field_count >= SHM_FIELD_COUNT && shm->root.cqe_size <= MAX_CQE_SIZE &&
	       OFFSET(CQE_WC) + sizeof(struct ibv_wc) <= shm->root.cqe_size &&
	       OFFSET(CQE_RETIRED) + sizeof(uint64_t) <= shm->root.cqe_size;
}

bool shm_is_open(struct target *target)
{
	struct shm_root root;

	return target->shm_root && REMOTE_GET(&target->remote, target->shm_root, &root) &&
	       root.engine;
}

void look_at_shm(struct target *target)
{
	struct shm_reader reader = { .target = target, .remote = &target->remote }, *shm = &reader;
	size_t devices = target->look->devices.count;
	uint64_t engine, slots;
	union shm_copy copy;

	if (!target->shm_root || !REMOTE_GET(shm->remote, target->shm_root, &shm->root) ||
	    !root_is_sound(shm))
		return;
	engine = (uintptr_t)shm->root.engine;
	if (!engine || !copy_object(shm, engine, &copy))
		return;
	shm->lid = FIELD(&copy, ENGINE_LID);
	slots = shm->root.fields[SHM_ENGINE_QPS].size / sizeof(uint64_t);
	visit_table(shm, engine + OFFSET(ENGINE_QPS), slots, add_qp);
	visit_table(shm, engine + OFFSET(ENGINE_QPS), slots, add_queues_of);
	visit_table(shm, FIELD(&copy, ENGINE_MRS), FIELD(&copy, ENGINE_MR_SLOTS), add_mr);
	if (target->look->devices.count == devices)
		add_device(shm, engine);
	map_clear(&shm->send_queues, NULL);
}
