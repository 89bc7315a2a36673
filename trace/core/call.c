// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What every control wrapper does around the provider's op. */
#include "trace/core/control.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "trace/core/arm.h"
#include "trace/core/buffer_check.h"
#include "trace/core/callers.h"
#include "trace/core/children.h"
#include "trace/core/deferred.h"
#include "trace/core/dump.h"
#include "trace/core/hook.h"
#include "trace/core/interruptions.h"
#include "trace/core/lifecycle.h"
#include "trace/core/progress.h"
#include "trace/core/record.h"
#include "trace/core/sampling.h"
#include "util/clock.h"

const struct interceptor *interceptor;

EXPORT bool ibvt_core_intercept(const struct interceptor *new_interceptor,
				struct registry_tables *tables)
{
	bool accepted;

	core_lock();
	accepted = !interceptor && !hook_refused();
	if (accepted) {
		*tables = (struct registry_tables){ &registry_table, &registry_qp_numbers };
		interceptor = new_interceptor;
		stubs_set_handlers(LAYER_INTERCEPT, &interceptor->data);
	}
	core_unlock();
	return accepted;
}

EXPORT void ibvt_core_wr_abort(struct ibv_qp_ex *qp)
{
	wr_abort_fn real;

	core_lock();
	real = (wr_abort_fn)stubs_unwrap(DATA_OP_wr_abort, (verbs_fn)qp->wr_abort);
	core_unlock();
	real(qp);
}

/*
 * libibverbs has no hook at the end of an open, and a provider may not be able to answer a query
 * before then. So a context is announced when the program first uses it.
 */
static COLD void announce(struct tracked_context *context)
{
	/* In a child, this restarts the tracer. */
	if (lifecycle_begin_setup())
		lifecycle_end_setup();
	if (!lifecycle_join_tracer())
		return;
	core_lock();
	if (context->generation != lifecycle_generation) {
		bool inherited = context->generation;

		context->generation = lifecycle_generation;
		if (device_wants(context->object.device) & WANT_CONTROL)
			dump_context(context, inherited ? EV_STATE_DEVICE : EV_OPEN_DEVICE, NULL);
		arm_context(context);
	}
	core_unlock();
}

struct call call_begin(struct ibv_context *verbs, int op, enum call_kind kind)
{
	struct tracked_context *context = registry_context(verbs);
	struct call call = { context, &context->real, op, errno };

	if (unlikely(context->generation != lifecycle_generation) && !context->closed &&
	    (kind == CALL_USES || (op == VERBS_OP(free_context) && !context->generation)))
		announce(context);
	return call;
}

int call_enter(struct call *call)
{
	int injected = interceptor && interceptor->enter && !call->context->closed ?
			       interceptor->enter(call->op, call->context->object.verbs) :
			       0;

	/* Not afterwards: readers take the event's time less the duration for the call's start. */
	call_locate(call);
	errno = injected ? injected : call->errno_value;
	call->start = clock_now_ns();
	if (!call->context->closed)
		call->pending = pending_begin_op(call->op, call->context->object.device,
						 call->destroyed, call->start);
	return injected;
}

void call_enter_void(struct call *call)
{
	call_enter(call);
	errno = call->errno_value;
}

void call_locate(struct call *call)
{
	if (!call->context->closed && device_wants(call->context->object.device) & WANT_CONTROL) {
		call->result.tid = gettid();
		call->result.caller = callers_find(device_sink(call->context->object.device));
	}
}

static void leave(struct call *call, int ret)
{
	call->errno_value = errno;
	call->result.duration_ns = clock_now_ns() - call->start;
	call->result.ret = ret;
	pending_end(call->pending);
	if (interceptor && interceptor->leave && !call->context->closed)
		interceptor->leave(call->op, call->result.duration_ns, ret);
}

void *call_made(struct call *call, void *object)
{
	/* Some providers fail without setting errno, and 0 would read as success. */
	leave(call, object ? 0 : errno ?: EIO);
	return object;
}

int call_ran(struct call *call, int ret)
{
	leave(call, record_cause(ret));
	return ret;
}

void call_restore_errno(const struct call *call)
{
	errno = call->errno_value;
}

/* `result`, if not NULL, lies in the event, and gets the time since `start` as its duration. */
static void emit(const struct tracked_device *device, enum ev_type type, const void *event,
		 struct ev_call *result, uint64_t start)
{
	const struct sink *sink = device_sink(device);

	if (!sink)
		return;
	/*
	 * Send this thread's earlier records first, in case the process is killed after this event.
	 */
	if (device_wants(device) & WANT_PACKED && type != EV_STAGE)
		rings_flush_thread();
	if (result)
		result->duration_ns = clock_now_ns() - start;
	sink->emit(type, device->name, event, 0, NULL);
}

void call_emit_timed(const struct call *call, enum ev_type type, const void *event,
		     struct ev_call *result)
{
	const struct tracked_device *device = call->context->object.device;
	struct interruptions before;

	if (call->context->closed || !device_sink(device))
		return;
	children_note_call(call->context, type, event);
	buffer_check_note_call(call->context, type, event);
	/* Nothing seems wanted, but the monitor may not have noticed a new recording yet. */
	if (!device_wants(device)) {
		emit(device, type, event, result, call->start);
		return;
	}
	/* A handler that never returns must not leave the event half written. */
	interruptions_hold(&before);
	if (lifecycle_join_tracer())
		emit(device, type, event, result, call->start);
	interruptions_restore(&before);
}

EXPORT void ibvt_core_emit(struct ibv_context *verbs, enum ev_type type, const void *event)
{
	const struct tracked_object *context = verbs ? registry_find(verbs, OBJECT_CONTEXT) : NULL;

	if (context) {
		emit(context->device, type, event, NULL, 0);
		return;
	}
	for (struct provider *provider = providers; provider; provider = provider->next) {
		if (provider->sink) {
			provider->sink->emit(type, "", event, 0, NULL);
			return;
		}
	}
}

static void *state_of(struct tracked_resource *resource)
{
	return &resource->pd;
}

void call_add(const struct call *call, void *verbs, enum object_kind kind, uint32_t *id,
	      const void *state, size_t size)
{
	struct tracked_resource *resource;

	if (!verbs || call->context->closed)
		return;
	lifecycle_notice_child();
	if (deferred_add(call->context, verbs, kind, id, state, size))
		return;
	core_lock();
	resource = registry_add(call->context, verbs, kind);
	if (resource) {
		/* A parent domain comes with the number of its PD. */
		if (id && *id)
			resource->object.id = *id;
		else if (id)
			*id = resource->object.id;
		if (kind == OBJECT_MR)
			registry_set_mr(resource, state);
		else
			memcpy(state_of(resource), state, size);
		resource->object.extended = kind == OBJECT_CQ && resource->cq.extended;
		progress_add(&resource->object);
		arm_object(&resource->object);
	}
	core_unlock();
}

void call_recall(const void *verbs, enum object_kind kind, void *state, size_t size)
{
	struct tracked_resource *resource;

	core_lock();
	deferred_move(verbs, kind);
	resource = registry_find(verbs, kind);
	if (resource)
		memcpy(state, state_of(resource), size);
	core_unlock();
}

void call_update(const void *verbs, enum object_kind kind, const void *state, size_t size)
{
	struct tracked_resource *resource;

	core_lock();
	resource = registry_find(verbs, kind);
	if (resource && kind == OBJECT_MR)
		registry_set_mr(resource, state);
	else if (resource)
		memcpy(state_of(resource), state, size);
	core_unlock();
}

struct tracked_object *call_begin_destroy(const void *verbs, enum object_kind kind)
{
	struct tracked_object *object;

	if (kind == OBJECT_QP || kind == OBJECT_CONTEXT)
		sampling_last_look(registry_find(verbs, kind));
	core_lock();
	object = registry_find(verbs, kind);
	if (object) {
		progress_read(object);
		object->dying = true;
	}
	core_unlock();
	return object;
}

struct tracked_object *call_recall_to_destroy(struct call *call, const void *verbs,
					      enum object_kind kind, void *state, size_t size)
{
	lifecycle_notice_child();
	call->deferred = deferred_begin_destroy(verbs, kind, state, size);
	if (call->deferred)
		return NULL;
	call_recall(verbs, kind, state, size);
	return call_begin_destroy(verbs, kind);
}

static void end_destroy(struct tracked_object *object, bool destroyed)
{
	if (!destroyed) {
		object->dying = false;
		arm_object(object);
	} else if (object->kind == OBJECT_CONTEXT) {
		registry_close_context((struct tracked_context *)object);
	} else {
		registry_remove(object);
	}
}

void call_end_destroy(const struct call *call, struct tracked_object *object)
{
	if (call->deferred ? deferred_end_destroy(call->deferred, !call->result.ret) : !object)
		return;
	core_lock();
	if (call->deferred)
		object = deferred_end_moved(call->deferred);
	if (object)
		end_destroy(object, !call->result.ret);
	core_unlock();
}
