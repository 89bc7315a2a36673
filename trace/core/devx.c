// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * With DevX a program sends the adapter's firmware commands of its own, and no verbs op is called.
 * But however it found libmlx5's functions, each command passes libibverbs' ioctl(), so that import
 * is redirected here. devx_objects.c keeps what the commands make.
 */
#include "trace/core/devx.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "abi/elf.h"
#include "trace/core/lifecycle.h"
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
		end->event.mr.mr = direct_resource(direct)->mr;
		end->result = &end->event.mr.call;
	} else if (direct->kind == DIRECT_CQ) {
		end->type = EV_DESTROY_CQ;
		end->event.cq.cq = direct_resource(direct)->cq;
		end->result = &end->event.cq.call;
	} else if (direct->kind == DIRECT_SRQ) {
		end->type = EV_DESTROY_SRQ;
		end->event.srq.srq = direct_resource(direct)->srq;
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

static void look_if_last_chance(const struct call *call, const struct devx_ioctl *devx)
{
	struct mlx5_command command;

	if (!context_is_live(call->context) || core_lock_is_mine() ||
	    !(device_wants(call->context->object.device) & WANT_SAMPLES))
		return;
	command = peek_command(devx->in, (struct mlx5_bytes){});
	if (command.kind == MLX5_COMMAND_QUERY_QP ||
	    (command.kind == MLX5_COMMAND_MODIFY_QP && mlx5_stops_qp(&command)))
		sampling_last_look((struct tracked_object *)devx_qp_numbered(call, command.number));
}

static int run(struct call *call, int fd, unsigned long request, void *argument)
{
	int ret;

	errno = call->errno_value;
	call->start = clock_now_ns();
	ret = ioctl(fd, request, argument);
	call->errno_value = errno;
	call->result.duration_ns = clock_now_ns() - call->start;
	call->result.ret = ret ? errno : 0;
	return ret;
}

/* The answer may be written over the command. */
static struct mlx5_bytes keep_input(const struct devx_ioctl *devx, uint8_t copy[MLX5_COMMAND_MOST])
{
	uintptr_t in = (uintptr_t)devx->in.data, out = (uintptr_t)devx->out.data;
	size_t size = MIN(devx->in.size, MLX5_COMMAND_MOST);

	if (in >= out + devx->out.size || out >= in + size)
		return devx->in;
	return (struct mlx5_bytes){ copy, mlx5_peek(getpid(), in, copy, size) ? size : 0 };
}

static NOINLINE int devx_ioctl(struct ibv_context *verbs, int fd, unsigned long request,
			       void *argument)
{
	struct devx_ioctl devx = devx_decode(argument);
	bool destroys = devx.method == DEVX_DESTROY || devx.method == DEVX_DEREGISTER_UMEM;
	bool query = devx.method == DEVX_QUERY;
	struct call call __attribute__((cleanup(call_restore_errno))) =
		call_begin(verbs, NO_VERBS_OP, destroys || query ? CALL_PASSES : CALL_USES);
	uint8_t copy[MLX5_COMMAND_MOST];
	const struct mlx5_bytes in = keep_input(&devx, copy);
	struct destruction end = {};
	int ret, cancel_state;

	if (destroys)
		begin_destroy(&call, devx.handle, &end);
	else if (devx.method == DEVX_MODIFY || query)
		look_if_last_chance(&call, &devx);
	/* As in call_enter(). A query has an event only if it fails, so that waits until then. */
	if (!query)
		call_locate(&call);
	ret = run(&call, fd, request, argument);
	/* libmlx5 makes queries as it opens a device, and to answer those of the core's own. */
	if (query && (!ret || !context_is_live(call.context) || core_lock_is_mine()))
		return ret;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (query)
		call_locate(&call);
	devx = devx_decode(argument);
	devx.in = in;
	if (destroys)
		end_destroy(&call, &end);
	else if (ret)
		refused(&call, &devx);
	else
		devx_succeeded(&call, &devx);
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
