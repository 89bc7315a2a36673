// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Gathers the queues of an mlx5 context, and reads them in the order that mlx5.h explains. */
#include "inspect/memory/mlx5.h"

#include "abi/remote/ucx.h"

static struct cq_reading *new_cq(struct mlx5_reader *reader, uint64_t address,
				 const struct ibv_cq *verbs)
{
	struct cq_reading *cq =
		map_obtain(&reader->cqs_by_address, MAP_KEY(0, address), sizeof(*cq));
	struct cq_reading **place = cq ? array_add(&reader->cqs) : NULL;

	if (!place) {
		reader->target->out_of_memory = true;
		return NULL;
	}
	cq->address = address;
	cq->cq = describe_cq(reader->target, address, verbs);
	return *place = cq;
}

static struct cq_reading *verbs_cq(struct mlx5_reader *reader, uint64_t address)
{
	struct cq_reading *cq = map_get(&reader->cqs_by_address, MAP_KEY(0, address));
	struct ibv_cq verbs;

	if (cq || !REMOTE_GET(reader->remote, address, &verbs) ||
	    (uintptr_t)verbs.context != reader->context || !(cq = new_cq(reader, address, &verbs)))
		return cq;
	cq->by_verbs = true;
	if (!libmlx5_read_cq(reader->remote, address, &cq->queue))
		cq->queue = (struct libmlx5_cq){};
	return cq;
}

static void gather_srq(struct mlx5_reader *reader, const struct libmlx5_resource *resource)
{
	struct srq_reading *srq;
	struct ibv_srq verbs;

	if (!REMOTE_GET(reader->remote, resource->address, &verbs))
		return;
	srq = array_add(&reader->srqs);
	reader->target->out_of_memory |= !srq;
	if (!srq)
		return;
	srq->resource = *resource;
	srq->srq = describe_srq(reader->target, resource->address, &verbs);
	srq->known = libmlx5_read_srq(reader->remote, resource->address, &srq->queue);
}

static struct qp_reading *new_qp(struct mlx5_reader *reader, uint64_t address,
				 const struct ibv_qp *verbs)
{
	struct qp_reading *qp = array_add(&reader->qps);

	reader->target->out_of_memory |= !qp;
	if (qp) {
		qp->address = address;
		qp->qp = describe_qp(reader->target, address, verbs);
	}
	return qp;
}

static void gather_resource(void *argument, const struct libmlx5_resource *resource)
{
	struct mlx5_reader *reader = argument;
	struct qp_reading *qp;
	struct ibv_qp verbs;

	if (!target_first_visit(reader->target, TARGET_QP, resource->address))
		return;
	if (!resource->is_qp) {
		gather_srq(reader, resource);
		return;
	}
	/* It enters the table before the kernel has given it a number. */
	if (!REMOTE_GET(reader->remote, resource->address, &verbs) || !verbs.qp_num ||
	    !(qp = new_qp(reader, resource->address, &verbs)))
		return;
	qp->slot = resource->slot;
	qp->srq = (uintptr_t)verbs.srq;
	qp->send_cq = verbs_cq(reader, (uintptr_t)verbs.send_cq);
	qp->recv_cq = verbs_cq(reader, (uintptr_t)verbs.recv_cq);
	qp->known = libmlx5_read_qp(reader->remote, qp->address, &qp->queues) &&
		    mlx5_read_doorbells(reader->remote, qp);
	qp->qp.state.qp.cap.max_send_wr = qp->queues.sq.max_post;
	qp->qp.state.qp.cap.max_recv_wr = qp->queues.rq.max_post;
}

static void gather_devx_cq(struct mlx5_reader *reader, const struct found_object *object)
{
	struct ibv_cq stand_in = { .context = (void *)(uintptr_t)reader->context };
	struct mlx5_completion_ring ring;
	struct cq_reading *cq;

	if (!registry_read_devx_cq(reader->target, object->address, &ring))
		return;
	stand_in.cqe = (int)ring.entries;
	cq = new_cq(reader, object->address, &stand_in);
	if (!cq)
		return;
	cq->queue = (struct libmlx5_cq){ .ring = ring, .taken = true };
	cq->cq.state.origin = EV_ORIGIN_DEVX;
}

static void gather_devx_qp(struct mlx5_reader *reader, const struct found_object *object)
{
	struct qp_reading *qp;
	struct ibv_qp stand_in;

	if (!target_read_object(reader->target, object, &stand_in, sizeof(stand_in)))
		return;
	/* SRQs of DevX are not listed. */
	stand_in.srq = NULL;
	qp = new_qp(reader, object->address, &stand_in);
	if (!qp)
		return;
	qp->found = object;
	qp->qp.direct = true;
	qp->send_cq = verbs_cq(reader, (uintptr_t)stand_in.send_cq);
	qp->recv_cq = verbs_cq(reader, (uintptr_t)stand_in.recv_cq);
	qp->known = registry_read_devx_qp(reader->target, object->address, &qp->queues) &&
		    mlx5_read_doorbells(reader->remote, qp);
}

static bool read_ucx_words(struct mlx5_reader *reader, const struct found_object *object,
			   uint64_t words[UCX_WORDS])
{
	return target_read_object(reader->target, object, words, sizeof(*words)) &&
	       remote_read_most(reader->remote, object->address, words, UCX_WORDS * sizeof(*words));
}

/* UCX's description is of one of libmlx5's CQs, or else of one that it may have made by DevX. */
static struct cq_reading *ucx_cq(struct mlx5_reader *reader, const struct found_object *object,
				 bool may_be_new)
{
	struct ibv_cq stand_in = { .context = (void *)(uintptr_t)reader->context };
	struct cq_reading *cq = NULL;
	uint64_t words[UCX_WORDS];
	struct ucx_cq ucx;

	if (!read_ucx_words(reader, object, words) || !ucx_decode_cq(reader->remote, words, &ucx))
		return NULL;
	array_for_each(&reader->cqs, other)
		if ((*other)->queue.ring.address == ucx.ring.address)
			cq = *other;
	stand_in.cqe = ucx.ring.entries - 1;
	if (!cq && may_be_new && (cq = new_cq(reader, object->address, &stand_in))) {
		cq->queue = (struct libmlx5_cq){ .ring = ucx.ring, .taken = true };
		cq->cq.state.origin = EV_ORIGIN_DEVX;
	}
	if (cq)
		cq->ucx_address = object->address;
	return cq;
}

/* `cqs` gets those of receives and of sends. All the QPs of an interface share them. */
static void find_interface_cqs(struct mlx5_reader *reader, uint64_t interface,
			       struct cq_reading *cqs[2])
{
	const struct found_object *found[2];
	unsigned int count = 0;

	array_for_each(&reader->target->objects, object)
		if (object->kind == TARGET_UCX_CQ && object->block == interface && count++ < 2)
			found[count - 1] = object;
	for (int i = 0; i < 2; i++)
		cqs[i] = count == 2 ? ucx_cq(reader, found[i], true) : NULL;
}

static void gather_ucx_qps(struct mlx5_reader *reader)
{
	uint64_t words[UCX_WORDS], last_interface = 0;
	struct cq_reading *cqs[2] = {};

	array_for_each(&reader->target->objects, object) {
		struct ibv_qp stand_in = { .handle = EV_UNKNOWN, .state = IBV_QPS_UNKNOWN };
		uint64_t first_word, interface;
		struct qp_reading *qp;
		struct ucx_qp ucx;

		if (object->kind != TARGET_UCX_QP || !read_ucx_words(reader, object, words) ||
		    !ucx_decode_qp(reader->remote, words, &ucx) ||
		    !REMOTE_GET(reader->remote, ucx.devx_object, &stand_in.context) ||
		    (uintptr_t)stand_in.context != reader->context ||
		    !REMOTE_GET(reader->remote, object->block, &first_word))
			continue;
		interface = ucx_interface_of_endpoint(reader->remote, first_word);
		stand_in.qp_type = interface ? IBV_QPT_RC : 0;
		stand_in.qp_num = ucx.ring.qp_num;
		interface = interface ?: object->block;
		if (interface != last_interface)
			find_interface_cqs(reader, interface, cqs);
		last_interface = interface;
		stand_in.recv_cq = cqs[0] ? (void *)(uintptr_t)cqs[0]->address : NULL;
		stand_in.send_cq = cqs[1] ? (void *)(uintptr_t)cqs[1]->address : NULL;
		qp = new_qp(reader, object->address, &stand_in);
		if (!qp)
			return;
		qp->qp.state.qp.origin = EV_ORIGIN_DEVX;
		qp->found = object;
		qp->recv_cq = cqs[0];
		qp->send_cq = cqs[1];
		qp->queues.sq.ring = ucx.ring.address;
		qp->queues.sq.entries = ucx.ring.blocks;
		qp->queues.doorbell = ucx.doorbell;
		qp->known = mlx5_read_doorbells(reader->remote, qp);
	}
}

static void gather(struct mlx5_reader *reader)
{
	struct target *target = reader->target;
	bool has_devx = false;
	struct ibv_cq verbs;

	libmlx5_for_each_resource(reader->remote, reader->context, gather_resource, reader);
	array_for_each(&target->objects, object) {
		if (object->context != reader->context)
			continue;
		/* Only the heap or the tracer shows that a CQ with no QP is alive. */
		if (object->kind == TARGET_CQ && (object->block || object->registered) &&
		    target_read_object(target, object, &verbs, sizeof(verbs)))
			verbs_cq(reader, object->address);
		/* The tracer lists a context's CQs before its QPs. */
		if (object->kind == TARGET_DEVX_CQ)
			gather_devx_cq(reader, object);
		if (object->kind == TARGET_DEVX_QP)
			gather_devx_qp(reader, object);
		has_devx |= object->kind == TARGET_DEVX_QP;
	}
	array_for_each(&target->objects, object)
		if (object->kind == TARGET_UCX_CQ)
			ucx_cq(reader, object, false);
	if (!has_devx)
		gather_ucx_qps(reader);
	array_for_each(&reader->qps, qp)
		target->out_of_memory |=
			!map_put(&reader->qps_by_number, MAP_KEY(0, qp->qp.state.qp.qp_num), qp);
}

static bool is_in_table(struct remote *remote, uint64_t slot, uint64_t address)
{
	uint64_t resource;

	return REMOTE_GET(remote, slot, &resource) && resource + MLX5_RESOURCE_SIZE == address;
}

static bool is_alive(struct mlx5_reader *reader, const struct qp_reading *qp)
{
	struct ibv_qp verbs;

	if (!qp->slot)
		return target_read_object(reader->target, qp->found, &verbs, sizeof(uint64_t));
	return REMOTE_GET(reader->remote, qp->address, &verbs) &&
	       verbs.qp_num == qp->qp.state.qp.qp_num &&
	       is_in_table(reader->remote, qp->slot, qp->address);
}

static void finish_qp(struct mlx5_reader *reader, struct qp_reading *qp)
{
	struct qp_reading now = *qp;

	if (qp->known) {
		bool read;

		mlx5_look_at_sends(reader->remote, qp);
		mlx5_look_at_recvs(reader->remote, qp);
		read = (!qp->slot || libmlx5_read_qp(reader->remote, qp->address, &now.queues)) &&
		       mlx5_read_doorbells(reader->remote, &now);
		if (!read || now.sends_rung != qp->sends_rung ||
		    now.queues.sq.tail != qp->queues.sq.tail)
			queue_moved(&qp->qp.sq);
		if (!read || now.recvs_rung != qp->recvs_rung ||
		    now.queues.rq.tail != qp->queues.rq.tail)
			queue_moved(&qp->qp.rq);
	}
	if (is_alive(reader, qp))
		TARGET_ADD(reader->target, qps, qp->qp);
}

/* Its entries are used in no fixed order, so they are counted and not listed. */
static void count_shared_recvs(struct mlx5_reader *reader, struct srq_reading *srq)
{
	struct look_queue *rq = &srq->srq.rq;
	uint8_t record[MLX5_DOORBELL_SIZE];
	int64_t count = srq->queue.in_use;
	struct libmlx5_srq now;
	bool known = true;

	if (!srq->known || !REMOTE_GET(reader->remote, srq->queue.doorbell, &record))
		return;
	rq->posted = mlx5_decode_doorbell(record);
	srq->srq.state.max_sge = srq->queue.max_sge;
	array_for_each(&reader->qps, qp) {
		if (qp->srq != srq->resource.address)
			continue;
		count -= qp->recvs.unpolled;
		known &= qp->recv_cq && qp->recv_cq->understood && !qp->recv_cq->ucx_address;
		rq->moved |= qp->recv_cq && qp->recv_cq->busy;
	}
	rq->moved |= !libmlx5_read_srq(reader->remote, srq->resource.address, &now) ||
		     now.posted != srq->queue.posted || now.in_use != srq->queue.in_use;
	/* If the doorbell differs, the program fills the ring itself. */
	if (!known || rq->moved || count < 0 || rq->posted != srq->queue.posted)
		return;
	rq->outstanding = rq->signaled = count;
	rq->finished = (uint16_t)(rq->posted - count);
}

void look_at_mlx5(struct target *target, uint64_t context)
{
	struct mlx5_reader reader = { .target = target,
				      .remote = &target->remote,
				      .context = context };

	gather(&reader);
	array_for_each(&reader.cqs, cq) {
		uint64_t owner = context;

		mlx5_look_at_cq(&reader, *cq);
		if (!(*cq)->by_verbs ||
		    (REMOTE_GET(reader.remote, (*cq)->address, &owner) && owner == context))
			TARGET_ADD(target, cqs, (*cq)->cq);
	}
	array_for_each(&reader.qps, qp)
		finish_qp(&reader, qp);
	array_for_each(&reader.srqs, srq) {
		count_shared_recvs(&reader, srq);
		if (is_in_table(reader.remote, srq->resource.slot, srq->resource.address))
			TARGET_ADD(target, srqs, srq->srq);
	}
	map_clear(&reader.cqs_by_address, free);
	map_clear(&reader.qps_by_number, NULL);
	free(reader.cqs.items);
	free(reader.qps.items);
	free(reader.srqs.items);
}
