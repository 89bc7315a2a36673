// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * With DevX a program sends the adapter's firmware commands of its own, and no verbs op is called.
 * But however it found libmlx5's functions, each command passes libibverbs' ioctl(), so that import
 * is redirected here. A command that makes, changes or destroys something that verbs has a name for
 * then gets the registry entry and the event of the verbs call that would have done the same.
 */
#include "trace/core/devx.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "abi/elf.h"
#include "abi/mlx5/devx.h"
#include "trace/core/control.h"
#include "trace/core/lifecycle.h"
#include "trace/core/ports.h"
#include "trace/core/progress.h"
#include "trace/core/sampling.h"
#include "util/clock.h"
#include "util/debug.h"
#include "util/text.h"

/* The struct ibv_context that was last opened with each descriptor. It may have been closed. */
static struct table contexts_by_fd;

static uintptr_t fd_key(int fd)
{
	return (uintptr_t)(unsigned int)fd + TABLE_REMOVED + 1;
}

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

static struct tracked_resource *resource_of(const struct direct *direct)
{
	return (struct tracked_resource *)direct->object;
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
		registry_set_mr(resource_of(direct), &event.mr);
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
		resource_of(direct)->cq = event.cq;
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
		resource_of(direct)->srq = event.srq;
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

/* It may be a QP that verbs has made. */
static struct tracked_qp *qp_numbered(const struct call *call, uint32_t qp_num)
{
	return table_get(&registry_qp_numbers,
			 registry_qp_key(call->context->object.verbs, qp_num));
}

static void modified_qp(const struct call *call, const struct devx_ioctl *devx, uint32_t qp_num)
{
	const struct tracked_qp *qp = qp_numbered(call, qp_num);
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

static void succeeded(const struct call *call, const struct devx_ioctl *devx)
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

/* The kernel has yet to accept these pointers, or has refused them. */
static struct mlx5_command peek_command(struct mlx5_bytes in, struct mlx5_bytes out)
{
	struct mlx5_bytes *parts[] = { &in, &out };
	uint8_t headers[2][MLX5_COMMAND_HEADER];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		size_t size = MIN(parts[i]->size, sizeof(headers[i]));

		if (!size || !mlx5_peek(getpid(), (uintptr_t)parts[i]->data, headers[i], size))
			size = 0;
		*parts[i] = (struct mlx5_bytes){ headers[i], size };
	}
	return mlx5_decode_command(in, out);
}

static void refused(const struct call *call, const struct devx_ioctl *devx)
{
	bool answered = devx->has_output || call->result.ret == EREMOTEIO;
	const struct mlx5_command command =
		peek_command(devx->in, answered ? devx->out : (struct mlx5_bytes){});
	struct ev_devx_refused event = {
		.opcode = command.opcode,
		.op_mod = command.modifier,
		.syndrome = command.syndrome,
		.qp_num = command.kind == MLX5_COMMAND_MODIFY_QP ? command.number : 0,
		.status = command.status,
		.query = devx->method == DEVX_QUERY,
		.call = call->result,
	};

	text_copy(event.command, sizeof(event.command),
		  devx->method == DEVX_REGISTER_UMEM ? "CREATE_UMEM" : command.name);
	text_copy(event.status_text, sizeof(event.status_text), mlx5_status_text(command.status));
	call_emit(call, EV_DEVX_REFUSED, &event);
}

/* Between the two halves of a destroy: the object, and the event that will tell of it. */
struct destruction {
	struct direct *direct;
	struct tracked_object *object;
	enum ev_type type;
	struct ev_call *result;
	union {
		struct ev_mr_call mr;
		struct ev_cq_call cq;
		struct ev_srq_call srq;
		struct ev_destroy_qp qp;
	} event;
};

static void begin_destroy(const struct call *call, uint32_t handle, struct destruction *end)
{
	struct direct *direct;

	core_lock();
	end->direct = direct = direct_by_handle(call->context, handle);
	core_unlock();
	if (!direct || !direct->object)
		return;
	end->object = call_begin_destroy(direct->object->verbs, direct->object->kind);
	if (direct->kind == DIRECT_KEY) {
		end->type = EV_DEREG_MR;
		end->event.mr.mr = resource_of(direct)->mr;
		end->result = &end->event.mr.call;
	} else if (direct->kind == DIRECT_CQ) {
		end->type = EV_DESTROY_CQ;
		end->event.cq.cq = resource_of(direct)->cq;
		end->result = &end->event.cq.call;
	} else if (direct->kind == DIRECT_SRQ) {
		end->type = EV_DESTROY_SRQ;
		end->event.srq.srq = resource_of(direct)->srq;
		end->result = &end->event.srq.call;
	} else {
		const struct tracked_qp *qp = direct_qp(direct);

		end->type = EV_DESTROY_QP;
		end->event.qp = (struct ev_destroy_qp){ qp->object.id, qp->state.qp.qp_num };
		end->result = &end->event.qp.call;
		if (qp->progress.common.unwritten)
			call_emit(call, EV_QP_PROGRESS, &qp->progress.seen);
	}
}

static void end_destroy(const struct call *call, struct destruction *end)
{
	if (end->object) {
		*end->result = call->result;
		call_end_destroy(call, end->object);
		call_emit(call, end->type, &end->event);
	} else if (end->direct && end->direct->kind == DIRECT_UMEM && !call->result.ret) {
		core_lock();
		direct_remove(end->direct);
		core_unlock();
	}
}

static void begin_modify(const struct call *call, const struct devx_ioctl *devx)
{
	struct mlx5_command command;

	if (!(device_wants(call->context->object.device) & WANT_SAMPLES))
		return;
	command = peek_command(devx->in, (struct mlx5_bytes){});
	if (command.kind == MLX5_COMMAND_MODIFY_QP && mlx5_stops_qp(&command))
		sampling_last_look((struct tracked_object *)qp_numbered(call, command.number));
}

static int run(struct call *call, int fd, unsigned long request, void *argument)
{
	int ret;

	errno = call->errno_value;
	call->start = clock_now_ns();
	ret = ioctl(fd, request, argument);
	call->errno_value = errno;
	call->result = (struct ev_call){ clock_now_ns() - call->start, ret ? errno : 0 };
	return ret;
}

static NOINLINE int devx_ioctl(struct ibv_context *verbs, int fd, unsigned long request,
			       void *argument)
{
	struct devx_ioctl devx = devx_decode(argument);
	bool destroys = devx.method == DEVX_DESTROY || devx.method == DEVX_DEREGISTER_UMEM;
	bool query = devx.method == DEVX_QUERY;
	struct call call __attribute__((cleanup(call_restore_errno))) =
		call_begin(verbs, NO_VERBS_OP, destroys || query ? CALL_PASSES : CALL_USES);
	struct destruction end = {};
	int ret, cancel_state;

	if (destroys)
		begin_destroy(&call, devx.handle, &end);
	else if (devx.method == DEVX_MODIFY)
		begin_modify(&call, &devx);
	ret = run(&call, fd, request, argument);
	/* libmlx5 makes queries as it opens a device, and to answer those of the core's own. */
	if (query && (!ret || !context_is_live(call.context) || core_lock_is_mine()))
		return ret;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	call_locate(&call);
	devx = devx_decode(argument);
	if (destroys)
		end_destroy(&call, &end);
	else if (ret)
		refused(&call, &devx);
	else
		succeeded(&call, &devx);
	pthread_setcancelstate(cancel_state, NULL);
	return ret;
}

static int hooked_ioctl(int fd, unsigned long request, void *argument)
{
	struct ibv_context *verbs = devx_method_of(request, argument) == DEVX_NONE ?
					    NULL :
					    table_get(&contexts_by_fd, fd_key(fd));
	const struct tracked_context *context = verbs ? registry_find(verbs, OBJECT_CONTEXT) : NULL;

	if (!context || context->closed || context->cmd_fd != fd)
		return ioctl(fd, request, argument);
	return devx_ioctl(verbs, fd, request, argument);
}

void devx_watch(struct ibv_context *verbs, const void *libibverbs)
{
	static atomic_bool hooked;
	struct tracked_context *context;

	core_lock();
	context = registry_find(verbs, OBJECT_CONTEXT);
	if (context) {
		context->cmd_fd = verbs->cmd_fd;
		table_put(&contexts_by_fd, fd_key(verbs->cmd_fd), verbs);
	}
	core_unlock();
	if (hooked)
		return;
	hooked = elf_redirect(libibverbs, "ioctl", hooked_ioctl);
	debug_say(hooked ? "hooked ioctl() in libibverbs, for DevX" : "cannot see DevX commands");
}
