/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the core, libibvtrace-core.so, offers to the loader and the profiler. A process has one
 * core, however many of those it loads. These are private to one release. All are thread safe
 * and keep errno.
 */
#pragma once

#include "abi/data_ops.h"
#include "format/events/events.h"

struct tracked_qp;

/*
 * Hooks every provider that is loaded now, and those that libibverbs loads later. Call it again
 * after a provider was loaded by other means. It does nothing under IBVTRACE=0.
 *
 * `loader` is an address inside the loader, beside which the trace libraries are looked for, or
 * NULL from a caller that wants none.
 */
void ibvt_core_hook(const void *loader);

/* Hooks librdmacm, if that is loaded. Call it while or after librdmacm lists the devices. */
void ibvt_core_hook_cm(void);

/*
 * An interceptor sits between the tracing wrappers and the provider, for the rest of the process's
 * life. So it times the provider alone, and a recording sees the failures that it injects.
 */
struct interceptor {
	/* A NULL handler leaves that call unwrapped. */
	struct data_handlers data;

	/*
	 * Around each control call of the program's; `op` is a VERBS_OP(). A non-zero errno from
	 * enter() makes the call fail so without reaching the provider, except for calls that
	 * cannot fail. leave() follows either way, with the provider's time and 0 or the errno.
	 */
	int (*enter)(int op, struct ibv_context *context);
	void (*leave)(int op, uint64_t duration_ns, int ret);
	/* Brackets the core's own calls to libibverbs, which must not count as the program's. */
	void (*own_calls)(bool begin);

	/*
	 * A QP is new or has been taken to RESET, so it has no outstanding requests. One that a
	 * provider's own call has made is new at its first modify.
	 */
	void (*qp_emptied)(struct tracked_qp *qp);
	void (*qp_destroying)(struct tracked_qp *qp);
};

/* The registry's tables (registry.h), in which an interceptor may look up QPs without a lock. */
struct registry_tables {
	struct table *objects, *qp_numbers;
};

/* For a handler that fails wr_complete: the provider's own wr_abort, past every wrapper. */
void ibvt_core_wr_abort(struct ibv_qp_ex *qp);

/*
 * Call before any device is opened. Members may be NULL, and the struct must last. Fills in
 * `tables`. Returns false if there is an interceptor already, or under IBVTRACE=0.
 */
bool ibvt_core_intercept(const struct interceptor *interceptor, struct registry_tables *tables);

/*
 * Records an event if a recording wants it. With a NULL `context` it goes to the first provider
 * that has a trace library loaded.
 */
void ibvt_core_emit(struct ibv_context *context, enum ev_type type, const void *event);

/*
 * Has `changed` called, now and from any thread later, with whether some recording wants `stage`
 * events. It must not call the core. Only the latest function is kept.
 */
void ibvt_core_watch_stages(void (*changed)(bool wanted));
