/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The wrappers of control calls, which are always in place, and what they share. */
#pragma once

#include "trace/core/core.h"
#include "trace/core/pending.h"
#include "trace/core/registry.h"

/* Each fills in its share of the wrappers. */
void control_wrap_device(struct verbs_ops *ops);
void control_wrap_memory(struct verbs_ops *ops);
void control_wrap_queues(struct verbs_ops *ops);
void control_wrap_qps(struct verbs_ops *ops);

/* Stands in for libibverbs' function in mlx5, whose own mlx5dv_reg_dmabuf_mr() is no op. */
verbs_reg_dmabuf_command_fn control_reg_dmabuf_command;

/* NULL, or set once before any device is opened. */
extern const struct interceptor *interceptor;

/* What a call means for its context. */
enum call_kind {
	/* It makes or changes an object: the context is open, and in use by this process. */
	CALL_USES,
	/* It may be the provider's own while it opens the device, or a child's tidying up. */
	CALL_PASSES,
};

struct call {
	struct tracked_context *context;
	const struct verbs_ops *real;
	int op;
	int errno_value; /* as the program left it, and later as the provider did */
	uint64_t start;
	struct ev_call result;
	const struct tracked_object *destroyed; /* set before the op runs, if it destroys one */
	struct deferred_entry *deferred; /* the same, for one that is not in the registry */
	struct pending pending;
};

/* For call_begin(), where the program has gone past the provider's ops. */
#define NO_VERBS_OP (-1)

/* Declares `call`. However the wrapper returns, errno is then as the provider left it. */
#define CALL(verbs_context, name, kind)                                 \
	struct call call __attribute__((cleanup(call_restore_errno))) = \
		call_begin(verbs_context, VERBS_OP(name), kind)

/* These run the provider's op with the given arguments, unless a failure is injected. */
#define CALL_MAKE(name, ...) \
	call_made(&call, call_enter(&call) ? NULL : (void *)call.real->name(__VA_ARGS__))
#define CALL_RUN(name, ...) call_ran(&call, call_enter(&call) ?: call.real->name(__VA_ARGS__))
#define CALL_VOID(name, ...) \
	(call_enter_void(&call), call.real->name(__VA_ARGS__), (void)call_ran(&call, 0))

struct call call_begin(struct ibv_context *verbs, int op, enum call_kind kind);
int call_enter(struct call *call);
void call_enter_void(struct call *call);
void *call_made(struct call *call, void *object);
int call_ran(struct call *call, int ret);
void call_restore_errno(const struct call *call);
/* Puts the thread and the caller in its `result`, if a recording wants them. */
void call_locate(struct call *call);

/*
 * Records a control event of the call's device, if it is wanted. Unless `result` is NULL, it is the
 * event's own, and its duration runs until the event's time, so that a reader knows the beginning.
 */
void call_emit_timed(const struct call *call, enum ev_type type, const void *event,
		     struct ev_call *result);

static inline void call_emit(const struct call *call, enum ev_type type, const void *event)
{
	call_emit_timed(call, type, event, NULL);
}

/*
 * Adds an object that is neither a context nor a QP, if `verbs` is not NULL. Its serial number is
 * put in `*id`, which lies within `state`, and then `size` bytes of `state` are kept for dumps.
 */
void call_add(const struct call *call, void *verbs, enum object_kind kind, uint32_t *id,
	      const void *state, size_t size);

/* Copies what is kept of such an object, if anything is; and changes it. */
void call_recall(const void *verbs, enum object_kind kind, void *state, size_t size);
void call_update(const void *verbs, enum object_kind kind, const void *state, size_t size);

/*
 * These bracket the provider's destroying of an object, during which the monitor keeps off it.
 * The first returns NULL for one that we do not know, which the second takes too.
 */
struct tracked_object *call_begin_destroy(const void *verbs, enum object_kind kind);
void call_end_destroy(const struct call *call, struct tracked_object *object);
/* call_recall() and call_begin_destroy() in one, which for an MR or an AH seldom needs the lock. */
struct tracked_object *call_recall_to_destroy(struct call *call, const void *verbs,
					      enum object_kind kind, void *state, size_t size);

/* Defines wrap_<op>(), which destroys a struct `type` and records it with what was kept of it. */
#define DESTROY_WRAPPER(op, type, layout, kind, event_type)                       \
	static int wrap_##op(struct type *verbs)                                  \
	{                                                                         \
		CALL(verbs->context, op, CALL_PASSES);                            \
		struct ev_##layout##_call event = {};                             \
		struct tracked_object *object;                                    \
		int ret;                                                          \
                                                                                  \
		call.destroyed = object = call_recall_to_destroy(                 \
			&call, verbs, kind, &event.layout, sizeof(event.layout)); \
		ret = CALL_RUN(op, verbs);                                        \
		event.call = call.result;                                         \
		call_end_destroy(&call, object);                                  \
		call_emit(&call, event_type, &event);                             \
		return ret;                                                       \
	}

/* The serial number of a CQ that the provider has accepted, adopted now if it is new to us. */
uint32_t control_adopt_cq(const struct call *call, struct ibv_cq *cq);

/* The same for a QP. */
void control_adopt_qp(const struct call *call, struct ibv_qp *verbs);

/* Keeps and records a modify that has been made, with the result in `call`. */
void control_modified_qp(const struct call *call, struct ibv_qp *verbs, uint8_t old_state,
			 const struct ibv_qp_attr *attr, int mask);

struct ev_av control_describe_av(const struct ibv_ah_attr *attr);
