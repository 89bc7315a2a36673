// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Gives a DevX command the registry entry and the event of the verbs call that would do the same.
 */
#include <sys/param.h>

#include "trace/core/devx.h"
#include "trace/core/direct.h"
#include "trace/core/lifecycle.h"
#include "trace/core/ports.h"
#include "trace/core/progress.h"

/* Under the lock, as are the next two. 0 if it is not in memory that the CPU may address. */
static uint64_t address_of(const struct tracked_context *context, struct mlx5_place place,
			   uint64_t length)
{
	const struct direct *umem = direct_by_number(context, DIRECT_UMEM, place.umem);

	if (!umem || !umem->umem.address || place.offset > umem->umem.length ||
	    length > umem->umem.length - place.offset)
		return 0;
	return umem->umem.address + place.offset;
}

static uint32_t pd_numbered(struct tracked_context *context, uint32_t pdn)
{
	registry_for_each(pd, &context->members[OBJECT_PD])
		if (pdn && !pd->dying && devx_pd_number(pd->verbs) == pdn)
			return pd->id;
	return 0;
}

/* Gives the serial number, and the pointer by which the registry knows the queue. */
static void *queue_numbered(const struct tracked_context *context, enum direct_kind kind,
			    uint32_t number, uint32_t *id)
{
	const struct direct *queue = direct_by_number(context, kind, number);

	*id = queue && queue->object ? queue->object->id : 0;
	return *id ? queue->object->verbs : NULL;
}

static void keep_umem(const struct call *call, const struct devx_ioctl *devx)
{
	struct direct *umem;

	core_lock();
	umem = direct_add(call->context, DIRECT_UMEM);
	if (umem) {
		umem->umem.address = devx->address;
		umem->umem.length = devx->length;
		direct_set_handle(umem, devx->handle);
		direct_set_number(umem, devx->umem);
	}
	core_unlock();
}

/* Under the lock. Returns NULL when out of memory. */
static struct direct *keep(const struct call *call, enum direct_kind kind, uint32_t handle,
			   uint32_t number)
{
	static const enum object_kind kinds[] = { [DIRECT_KEY] = OBJECT_MR,
						  [DIRECT_CQ] = OBJECT_CQ,
						  [DIRECT_SRQ] = OBJECT_SRQ,
						  [DIRECT_QP] = OBJECT_QP };
	struct direct *direct = direct_add(call->context, kind);
	struct tracked_object *object =
		direct ? registry_add(call->context, &direct->stand_in, kinds[kind]) : NULL;

	if (direct && direct_bind(direct, object)) {
		direct_set_handle(direct, handle);
		direct_set_number(direct, number);
		progress_add(object);
		return direct;
	}
	if (object)
		registry_remove(object);
	if (direct)
		direct_remove(direct);
	return NULL;
}

static void made_key(const struct call *call, const struct devx_ioctl *devx, uint32_t index)
{
	const struct mlx5_new_key key = mlx5_decode_new_key(devx->in, index);
	struct ev_reg_mr event = {
		.mr = { .length = key.length,
			.iova = key.start,
			.lkey = key.key,
			.rkey = key.key,
			.access = key.access,
			.kind = key.unset ? EV_MR_UMR : EV_MR_DEVX },
		.registered = registry_pinned_bytes,
		.call = call->result,
	};
	struct direct *direct;

	core_lock();
	event.mr.pd = pd_numbered(call->context, key.pdn);
	direct = keep(call, DIRECT_KEY, devx->handle, index);
	if (direct) {
		event.mr.mr = direct->object->id;
		registry_set_mr(direct_resource(direct), &event.mr);
	}
	core_unlock();
	call_emit(call, EV_REG_MR, &event);
}

static void made_cq(const struct call *call, const struct devx_ioctl *devx, uint32_t number)
{
	const struct mlx5_new_cq cq = mlx5_decode_new_cq(devx->in);
	int32_t entries = (int32_t)MIN(cq.entries, INT32_MAX);
	struct ev_cq_call event = { { .context = call->context->object.id,
				      .asked_cqe = entries,
				      .cqe = entries,
				      .origin = EV_ORIGIN_DEVX },
				    call->result };
	struct direct *direct;

	core_lock();
	direct = keep(call, DIRECT_CQ, devx->handle, number);
	if (direct) {
		uint64_t size = (uint64_t)cq.entries * cq.entry_size;

		event.cq.cq = direct->object->id;
		direct_resource(direct)->cq = event.cq;
		direct->cq.ring = (struct mlx5_completion_ring){
			cq.collapsed ? 0 : address_of(call->context, cq.ring, size), cq.entries,
			cq.entry_size
		};
	}
	core_unlock();
	call_emit(call, EV_CREATE_CQ, &event);
}

static void made_srq(const struct call *call, const struct devx_ioctl *devx, uint32_t number)
{
	const struct mlx5_new_srq srq = mlx5_decode_new_srq(devx->in);
	struct ev_srq_call event = { { .srq_num = number,
				       .asked_max_wr = srq.entries,
				       .asked_max_sge = srq.max_sge,
				       .max_wr = srq.entries,
				       .max_sge = srq.max_sge,
				       .srq_type =
					       srq.matches_tags ? IBV_SRQT_TM : IBV_SRQT_BASIC },
				     call->result };
	struct direct *direct;

	core_lock();
	event.srq.pd = pd_numbered(call->context, srq.pdn);
	direct = keep(call, DIRECT_SRQ, devx->handle, number);
	if (direct) {
		event.srq.srq = direct->object->id;
		direct_resource(direct)->srq = event.srq;
		direct->doorbell = address_of(call->context, srq.doorbell, MLX5_DOORBELL_SIZE);
	}
	core_unlock();
	call_emit(call, EV_CREATE_SRQ, &event);
}

/* Under the lock. */
static void describe_qp(struct direct *direct, const struct mlx5_new_qp *qp, struct ev_qp *state)
{
	struct tracked_context *context = direct->context;
	struct ibv_qp *verbs = &direct->stand_in.qp;

	verbs->context = context->object.verbs;
	verbs->qp_num = state->qp_num;
	verbs->qp_type = qp->qp_type;
	if (qp->send_blocks)
		verbs->send_cq = queue_numbered(context, DIRECT_CQ, qp->send_cqn, &state->send_cq);
	verbs->recv_cq = queue_numbered(context, DIRECT_CQ, qp->recv_cqn, &state->recv_cq);
	if (qp->has_srq)
		verbs->srq = queue_numbered(context, DIRECT_SRQ, qp->srqn, &state->srq);
	state->qp = direct->object->id;
	state->pd = pd_numbered(context, qp->pdn);
	direct_qp(direct)->state.qp = *state;
	registry_index_qp(direct_qp(direct));
	if (qp->has_doorbell)
		direct->doorbell = address_of(context, qp->doorbell, 2 * MLX5_DOORBELL_SIZE);
	direct->qp.ring.blocks = qp->send_blocks;
	direct->qp.ring.address =
		address_of(context, qp->send_ring, (uint64_t)qp->send_blocks * MLX5_BLOCK);
}

/* A DC target is ready to receive as soon as it is made. */
static void made_qp(const struct call *call, const struct devx_ioctl *devx,
		    const struct mlx5_command *command)
{
	const struct mlx5_new_qp qp = mlx5_decode_new_qp(devx->in);
	const struct ev_caps caps = { .max_send_wr = qp.send_blocks,
				      .max_recv_wr = qp.recv_entries,
				      .max_recv_sge = qp.max_recv_sge };
	struct ev_create_qp event = { { .qp_num = command->number,
					.context = call->context->object.id,
					.cap = caps,
					.asked = caps,
					.qp_type = qp.qp_type,
					.origin = EV_ORIGIN_DEVX },
				      call->result };
	struct direct *direct;

	core_lock();
	direct = keep(call, DIRECT_QP, devx->handle, command->number);
	if (direct)
		describe_qp(direct, &qp, &event.qp);
	core_unlock();
	call_emit(call, EV_CREATE_QP, &event);
	if (direct && command->kind == MLX5_COMMAND_CREATE_DCT)
		control_modified_qp(call, &direct->stand_in.qp, IBV_QPS_RESET,
				    &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RTR }, IBV_QP_STATE);
}

struct tracked_qp *devx_qp_numbered(const struct call *call, uint32_t qp_num)
{
	return table_get(&registry_qp_numbers,
			 registry_qp_key(call->context->object.verbs, qp_num));
}

static void modified_qp(const struct call *call, const struct devx_ioctl *devx, uint32_t qp_num)
{
	const struct tracked_qp *qp = devx_qp_numbered(call, qp_num);
	struct ev_port port = {};
	struct ibv_qp_attr attr;
	int mask;

	if (!qp)
		return;
	ports_query(call->context, mlx5_modify_port(devx->in) ?: qp->state.attr.port_num, &port);
	mask = mlx5_decode_modify(devx->in, qp->state.qp.qp_type, qp->state.attr.qp_access_flags,
				  port.link_layer == IBV_LINK_LAYER_ETHERNET, &attr);
	attr.ah_attr.port_num = attr.ah_attr.port_num ?: qp->state.attr.port_num;
	if (mask)
		control_modified_qp(call, qp->object.verbs, qp->state.attr.qp_state, &attr, mask);
}

void devx_succeeded(const struct call *call, const struct devx_ioctl *devx)
{
	const struct mlx5_command command = mlx5_decode_command(devx->in, devx->out);

	if (devx->method == DEVX_REGISTER_UMEM)
		keep_umem(call, devx);
	else if (devx->method == DEVX_MODIFY && command.kind == MLX5_COMMAND_MODIFY_QP)
		modified_qp(call, devx, command.number);
	else if (devx->method != DEVX_CREATE)
		return;
	else if (command.kind == MLX5_COMMAND_CREATE_KEY)
		made_key(call, devx, command.number);
	else if (command.kind == MLX5_COMMAND_CREATE_CQ)
		made_cq(call, devx, command.number);
	else if (command.kind == MLX5_COMMAND_CREATE_SRQ)
		made_srq(call, devx, command.number);
	else if (command.kind == MLX5_COMMAND_CREATE_QP || command.kind == MLX5_COMMAND_CREATE_DCT)
		made_qp(call, devx, &command);
}
