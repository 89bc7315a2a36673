// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Wrappers for protection domains, memory regions and memory windows. */
#include "trace/core/control.h"

#include "trace/core/deferred.h"
#include "trace/core/hook.h"
#include "trace/core/lifecycle.h"
#include "trace/core/record.h"
#include "util/clock.h"
#include "util/memlock.h"

static struct ibv_pd *added_pd(const struct call *call, struct ibv_pd *pd, uint32_t parent)
{
	struct ev_pd_call event = { { pd ? parent : 0, call->context->object.id }, call->result };

	call_add(call, pd, OBJECT_PD, &event.pd.pd, &event.pd, sizeof(event.pd));
	call_emit(call, EV_ALLOC_PD, &event);
	return pd;
}

static struct ibv_pd *wrap_alloc_pd(struct ibv_context *verbs)
{
	CALL(verbs, alloc_pd, CALL_USES);

	return added_pd(&call, CALL_MAKE(alloc_pd, verbs), 0);
}

static struct ibv_pd *wrap_import_pd(struct ibv_context *verbs, uint32_t handle)
{
	CALL(verbs, import_pd, CALL_USES);

	return added_pd(&call, CALL_MAKE(import_pd, verbs, handle), 0);
}

static struct ibv_pd *wrap_alloc_parent_domain(struct ibv_context *verbs,
					       struct ibv_parent_domain_init_attr *attr)
{
	CALL(verbs, alloc_parent_domain, CALL_USES);
	struct ibv_pd *pd = CALL_MAKE(alloc_parent_domain, verbs, attr);

	return added_pd(&call, pd, registry_id(attr->pd, OBJECT_PD));
}

static void removed_pd(const struct call *call, struct tracked_object *pd)
{
	struct ev_pd_call event = { { pd ? pd->id : 0, call->context->object.id }, call->result };

	call_end_destroy(call, pd);
	call_emit(call, EV_DEALLOC_PD, &event);
}

static int wrap_dealloc_pd(struct ibv_pd *pd)
{
	CALL(pd->context, dealloc_pd, CALL_PASSES);
	struct tracked_object *object = call_begin_destroy(pd, OBJECT_PD);
	int ret = CALL_RUN(dealloc_pd, pd);

	removed_pd(&call, object);
	return ret;
}

static void wrap_unimport_pd(struct ibv_pd *pd)
{
	CALL(pd->context, unimport_pd, CALL_PASSES);
	struct tracked_object *object = call_begin_destroy(pd, OBJECT_PD);

	CALL_VOID(unimport_pd, pd);
	removed_pd(&call, object);
}

/* `asked` has the arguments. */
static struct ibv_mr *added_mr(const struct call *call, struct ibv_mr *mr, struct ibv_pd *pd,
			       struct ev_mr asked)
{
	struct ev_reg_mr event = { .mr = asked, .call = call->result };

	event.mr.pd = registry_id(pd, OBJECT_PD);
	event.registered = registry_pinned_bytes;
	if (mr) {
		event.mr.lkey = mr->lkey;
		event.mr.rkey = mr->rkey;
	} else {
		event.memlock_limit = memlock_limit(0);
		call->context->reg_mr_failed_in = pthread_self();
	}
	call_add(call, mr, OBJECT_MR, &event.mr.mr, &event.mr, sizeof(event.mr));
	call_emit(call, EV_REG_MR, &event);
	return mr;
}

static struct ev_mr region(enum ev_mr_kind kind, uint64_t addr, uint64_t length, uint64_t iova,
			   unsigned int access)
{
	return (struct ev_mr){
		.addr = addr,
		.length = length,
		.iova = access & IBV_ACCESS_ZERO_BASED ? 0 : iova,
		.access = access,
		.kind = kind,
	};
}

static struct ibv_mr *wrap_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				  int access)
{
	CALL(pd->context, reg_mr, CALL_USES);

	return added_mr(&call, CALL_MAKE(reg_mr, pd, addr, length, iova, access), pd,
			region(EV_MR_NORMAL, (uintptr_t)addr, length, iova, access));
}

/*
 * Where a provider has no reg_mr_ex op, libibverbs 64 and later call its reg_mr or reg_dmabuf_mr,
 * whose wrapper then records the call. If two threads fail at once, a failure may be recorded
 * twice.
 */
static bool is_recorded(const struct call *call, const struct ibv_mr *mr)
{
	const struct tracked_object *object;
	bool known;

	if (!mr)
		return pthread_equal(call->context->reg_mr_failed_in, pthread_self());
	if (deferred_has(mr, OBJECT_MR))
		return true;
	if (!registry_find(mr, OBJECT_MR))
		return false;
	core_lock();
	object = registry_find(mr, OBJECT_MR);
	known = object && !object->dying;
	core_unlock();
	return known;
}

static struct ibv_mr *wrap_reg_mr_ex(struct ibv_pd *pd, struct verbs_mr_init_attr *attr)
{
	CALL(pd->context, reg_mr_ex, CALL_USES);
	bool dmabuf = attr->comp_mask & VERBS_MR_HAS_FD;
	uint64_t addr = dmabuf				    ? attr->fd_offset :
			attr->comp_mask & VERBS_MR_HAS_ADDR ? (uintptr_t)attr->addr :
							      0;
	struct ev_mr asked =
		region(dmabuf ? EV_MR_DMABUF : EV_MR_NORMAL, addr, attr->length,
		       attr->comp_mask & VERBS_MR_HAS_IOVA ? attr->iova : addr, attr->access);
	struct ibv_mr *mr;

	atomic_compare_exchange_strong(&call.context->reg_mr_failed_in,
				       &(pthread_t){ pthread_self() }, 0);
	mr = CALL_MAKE(reg_mr_ex, pd, attr);
	return is_recorded(&call, mr) ? mr : added_mr(&call, mr, pd, asked);
}

static struct ibv_mr *wrap_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
					 uint64_t iova, int fd, int access)
{
	CALL(pd->context, reg_dmabuf_mr, CALL_USES);
	struct ibv_mr *mr = CALL_MAKE(reg_dmabuf_mr, pd, offset, length, iova, fd, access);

	if (mr && is_recorded(&call, mr))
		return mr;
	return added_mr(&call, mr, pd, region(EV_MR_DMABUF, offset, length, iova, access));
}

/* Only a success is recorded here, and the profiler is not told: the op's wrapper may be our
 * caller. */
int control_reg_dmabuf_command(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
			       int fd, int access, struct ibv_mr *mr, void *driver)
{
	uint64_t start = clock_now_ns();
	int ret = hook_library.reg_dmabuf_command(pd, offset, length, iova, fd, access, mr, driver);
	uint64_t duration = clock_now_ns() - start;

	if (!ret && registry_context(pd->context)) {
		CALL(pd->context, reg_dmabuf_mr, CALL_USES);

		call.result.duration_ns = duration;
		call_locate(&call);
		added_mr(&call, mr, pd, region(EV_MR_DMABUF, offset, length, iova, access));
	}
	return ret;
}

static struct ibv_mr *wrap_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				     size_t length, unsigned int access)
{
	CALL(pd->context, reg_dm_mr, CALL_USES);

	return added_mr(&call, CALL_MAKE(reg_dm_mr, pd, dm, offset, length, access), pd,
			region(EV_MR_DEVICE_MEMORY, offset, length, 0, access));
}

static struct ibv_mr *wrap_alloc_null_mr(struct ibv_pd *pd)
{
	CALL(pd->context, alloc_null_mr, CALL_USES);

	return added_mr(&call, CALL_MAKE(alloc_null_mr, pd), pd,
			region(EV_MR_NULL, 0, UINT64_MAX, 0, IBV_ACCESS_LOCAL_WRITE));
}

/* The kernel gives neither an imported region's address nor its access flags. */
static struct ibv_mr *wrap_import_mr(struct ibv_pd *pd, uint32_t handle)
{
	CALL(pd->context, import_mr, CALL_USES);
	struct ibv_mr *mr = CALL_MAKE(import_mr, pd, handle);

	return added_mr(&call, mr, pd, region(EV_MR_IMPORTED, 0, mr ? mr->length : 0, 0, 0));
}

/* What can be said of an MR that we do not know. */
static struct ev_mr public_state(const struct ibv_mr *mr)
{
	return (struct ev_mr){ .length = mr->length, .lkey = mr->lkey, .rkey = mr->rkey };
}

static struct ev_mr recall_mr(const struct ibv_mr *mr)
{
	struct ev_mr state = public_state(mr);

	call_recall(mr, OBJECT_MR, &state, sizeof(state));
	return state;
}

static int wrap_rereg_mr(struct ibv_mr *mr, int flags, struct ibv_pd *pd, void *addr, size_t length,
			 int access)
{
	CALL(mr->context, rereg_mr, CALL_USES);
	struct ev_rereg_mr event = { .mr = recall_mr(mr), .flags = flags };
	int ret = CALL_RUN(rereg_mr, mr, flags, pd, addr, length, access);

	if (flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		event.mr.addr = event.mr.iova = (uintptr_t)addr;
		event.mr.length = length;
	}
	if (flags & IBV_REREG_MR_CHANGE_PD)
		event.mr.pd = registry_id(pd, OBJECT_PD);
	if (flags & IBV_REREG_MR_CHANGE_ACCESS)
		event.mr.access = access;
	event.mr.lkey = mr->lkey;
	event.mr.rkey = mr->rkey;
	event.call = call.result;
	if (!ret)
		call_update(mr, OBJECT_MR, &event.mr, sizeof(event.mr));
	call_emit(&call, EV_REREG_MR, &event);
	return ret;
}

static void removed_mr(const struct call *call, struct tracked_object *object, struct ev_mr state)
{
	call_end_destroy(call, object);
	call_emit(call, EV_DEREG_MR, &(struct ev_mr_call){ state, call->result });
}

static int wrap_dereg_mr(struct ibv_mr *mr)
{
	CALL(mr->context, dereg_mr, CALL_PASSES);
	struct ev_mr state = public_state(mr);
	struct tracked_object *object =
		call_recall_to_destroy(&call, mr, OBJECT_MR, &state, sizeof(state));
	int ret = CALL_RUN(dereg_mr, mr);

	removed_mr(&call, object, state);
	return ret;
}

static void wrap_unimport_mr(struct ibv_mr *mr)
{
	CALL(mr->context, unimport_mr, CALL_PASSES);
	struct ev_mr state = public_state(mr);
	struct tracked_object *object =
		call_recall_to_destroy(&call, mr, OBJECT_MR, &state, sizeof(state));

	CALL_VOID(unimport_mr, mr);
	removed_mr(&call, object, state);
}

static struct ibv_mw *wrap_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	CALL(pd->context, alloc_mw, CALL_USES);
	struct ibv_mw *mw = CALL_MAKE(alloc_mw, pd, type);
	struct ev_mw_call event = {
		.mw = { .pd = registry_id(pd, OBJECT_PD),
			.rkey = mw ? mw->rkey : 0,
			.mw_type = type },
		.call = call.result,
	};

	call_add(&call, mw, OBJECT_MW, &event.mw.mw, &event.mw, sizeof(event.mw));
	call_emit(&call, EV_ALLOC_MW, &event);
	return mw;
}

/* A type 1 bind is a work request, whose new key is known only afterwards. */
static int wrap_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	CALL(qp->context, bind_mw, CALL_USES);
	const struct tracked_device *device = call.context->object.device;
	struct ev_post_send wr = {
		.wr_id = bind->wr_id,
		.qp_num = qp->qp_num,
		.rkey = ibv_inc_rkey(mw->rkey),
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
	};
	bool recorded = device_wants(device) & WANT_REQUESTS;
	struct ev_mw state = {};
	int ret;

	if (recorded)
		record_send(device_wants(device), device, qp, &wr, NULL, 0);
	ret = CALL_RUN(bind_mw, qp, mw, bind);
	if (ret) {
		record_fault(device, EV_POST_FAILED,
			     &(struct ev_post_failed){ .wr = wr,
						       .ret = call.result.ret,
						       .batch = 1,
						       .retracted = recorded });
		return ret;
	}
	call_recall(mw, OBJECT_MW, &state, sizeof(state));
	state.rkey = wr.rkey = mw->rkey;
	call_update(mw, OBJECT_MW, &state, sizeof(state));
	record_bind(device, &wr, mw, &bind->bind_info);
	return 0;
}

DESTROY_WRAPPER(dealloc_mw, ibv_mw, mw, OBJECT_MW, EV_DEALLOC_MW)

void control_wrap_memory(struct verbs_ops *ops)
{
	ops->alloc_pd = wrap_alloc_pd;
	ops->import_pd = wrap_import_pd;
	ops->alloc_parent_domain = wrap_alloc_parent_domain;
	ops->dealloc_pd = wrap_dealloc_pd;
	ops->unimport_pd = wrap_unimport_pd;
	ops->reg_mr = wrap_reg_mr;
	ops->reg_mr_ex = wrap_reg_mr_ex;
	ops->reg_dmabuf_mr = wrap_reg_dmabuf_mr;
	ops->reg_dm_mr = wrap_reg_dm_mr;
	ops->alloc_null_mr = wrap_alloc_null_mr;
	ops->import_mr = wrap_import_mr;
	ops->rereg_mr = wrap_rereg_mr;
	ops->dereg_mr = wrap_dereg_mr;
	ops->unimport_mr = wrap_unimport_mr;
	ops->alloc_mw = wrap_alloc_mw;
	ops->bind_mw = wrap_bind_mw;
	ops->dealloc_mw = wrap_dealloc_mw;
}
