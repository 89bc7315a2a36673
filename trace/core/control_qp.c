// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Wrappers for queue pairs. */
#include "trace/core/control.h"

#include <string.h>

#include "trace/core/arm.h"
#include "trace/core/hook.h"
#include "trace/core/lifecycle.h"
#include "trace/core/pool.h"
#include "trace/core/ports.h"
#include "trace/core/progress.h"
#include "trace/core/sampling.h"

static struct ev_caps describe_caps(const struct ibv_qp_cap *cap)
{
	return (struct ev_caps){ cap->max_send_wr, cap->max_recv_wr, cap->max_send_sge,
				 cap->max_recv_sge, cap->max_inline_data };
}

/* Members that a QP's type does not use may hold anything. */
static void describe_queues(const struct call *call, const struct ibv_qp *verbs,
			    struct ev_qp *state)
{
	state->qp_num = verbs->qp_num;
	state->send_cq = state->recv_cq = state->srq = 0;
	if (state->qp_type == IBV_QPT_XRC_RECV)
		return;
	state->send_cq = control_adopt_cq(call, verbs->send_cq);
	if (state->qp_type == IBV_QPT_XRC_SEND)
		return;
	state->recv_cq = control_adopt_cq(call, verbs->recv_cq);
	state->srq = registry_id(verbs->srq, OBJECT_SRQ);
}

/* Without the core's lock, as the interceptor may wait for one of its own. */
static void report_emptied(struct tracked_qp *qp)
{
	if (qp && interceptor && interceptor->qp_emptied && qp->state.qp.origin != EV_ORIGIN_DEVX)
		interceptor->qp_emptied(qp);
}

static void keep_qp(const struct call *call, struct ibv_qp *verbs, struct ev_qp *state,
		    bool extended)
{
	struct tracked_qp *qp;

	core_lock();
	qp = registry_add(call->context, verbs, OBJECT_QP);
	if (qp) {
		struct wr_builder *builder = &qp->builder;

		state->qp = qp->object.id;
		qp->state.qp = *state;
		qp->object.extended = extended;
		if (extended && state->cap.max_send_sge > 1)
			builder->sges =
				pool_alloc(state->cap.max_send_sge * sizeof(*builder->sges));
		builder->sge_room = builder->sges ? state->cap.max_send_sge : 0;
		registry_index_qp(qp);
		progress_add(&qp->object);
		arm_object(&qp->object);
	}
	core_unlock();
	report_emptied(qp);
}

/* With `may_be_extended`, the QP is known to have the struct that ibv_qp_to_qp_ex() casts to. */
static struct ibv_qp *added_qp(const struct call *call, struct ibv_qp *verbs, struct ev_qp state,
			       const struct ibv_qp_cap *granted, bool may_be_extended)
{
	struct ev_create_qp event = { state, call->result };

	event.qp.context = call->context->object.id;
	if (verbs && !call->context->closed) {
		bool extended = may_be_extended && hook_library.qp_to_qp_ex(verbs);

		event.qp.cap = describe_caps(granted);
		describe_queues(call, verbs, &event.qp);
		keep_qp(call, verbs, &event.qp, extended);
	}
	call_emit(call, EV_CREATE_QP, &event);
	return verbs;
}

static struct ev_qp describe_request(struct ibv_pd *pd, const struct ibv_qp_init_attr *init)
{
	return (struct ev_qp){
		.pd = registry_id(pd, OBJECT_PD),
		.send_cq = registry_id(init->send_cq, OBJECT_CQ),
		.recv_cq = registry_id(init->recv_cq, OBJECT_CQ),
		.srq = registry_id(init->srq, OBJECT_SRQ),
		.asked = describe_caps(&init->cap),
		.qp_type = init->qp_type,
		.sq_sig_all = init->sq_sig_all != 0,
	};
}

static struct ibv_qp *wrap_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	CALL(pd->context, create_qp, CALL_USES);
	struct ev_qp state = describe_request(pd, init);

	return added_qp(&call, CALL_MAKE(create_qp, pd, init), state, &init->cap, false);
}

static struct ibv_qp *wrap_create_qp_ex(struct ibv_context *verbs, struct ibv_qp_init_attr_ex *init)
{
	CALL(verbs, create_qp_ex, CALL_USES);
	bool extended = init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct ibv_qp_init_attr common = {
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.cap = init->cap,
		.qp_type = init->qp_type,
		.sq_sig_all = init->sq_sig_all,
	};
	struct ev_qp state =
		describe_request(init->comp_mask & IBV_QP_INIT_ATTR_PD ? init->pd : NULL, &common);

	if (init->comp_mask & IBV_QP_INIT_ATTR_XRCD)
		state.xrcd = registry_id(init->xrcd, OBJECT_XRCD);
	if (extended)
		state.send_ops_flags = init->send_ops_flags;
	return added_qp(&call, CALL_MAKE(create_qp_ex, verbs, init), state, &init->cap, extended);
}

static struct ibv_qp *wrap_open_qp(struct ibv_context *verbs, struct ibv_qp_open_attr *attr)
{
	CALL(verbs, open_qp, CALL_USES);
	struct ev_qp state = {
		.qp_num = attr->qp_num,
		.xrcd = registry_id(attr->xrcd, OBJECT_XRCD),
		.qp_type = attr->qp_type,
		.origin = EV_ORIGIN_OPENED,
	};

	return added_qp(&call, CALL_MAKE(open_qp, verbs, attr), state, &(struct ibv_qp_cap){},
			false);
}

/* A QP from mlx5dv_create_qp() and its like skips the create op, but not modify_qp. */
void control_adopt_qp(const struct call *call, struct ibv_qp *verbs)
{
	struct ibv_qp_init_attr init = {};
	struct ibv_qp_attr attr = {};
	struct ev_qp state = {
		.pd = registry_id(verbs->pd, OBJECT_PD),
		.qp_type = verbs->qp_type,
		.origin = EV_ORIGIN_ADOPTED,
	};

	if (registry_id(verbs, OBJECT_QP) || call->context->closed)
		return;
	if (call->real->query_qp(verbs, &attr, IBV_QP_CAP, &init))
		init = (struct ibv_qp_init_attr){};
	state.sq_sig_all = init.sq_sig_all != 0;
	added_qp(call, verbs, state, &init.cap,
		 call->context->object.device->provider->has_direct_verbs);
}

/* Sets the attributes that `mask` names, and leaves the others as they are. */
static void apply_attributes(struct ev_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
#define APPLY(bit, member) \
	if (mask & (bit))  \
	to->member = from->member
	to->attr_mask |= mask;
	APPLY(IBV_QP_STATE, qp_state);
	APPLY(IBV_QP_CUR_STATE, cur_qp_state);
	APPLY(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify);
	APPLY(IBV_QP_ACCESS_FLAGS, qp_access_flags);
	APPLY(IBV_QP_PKEY_INDEX, pkey_index);
	APPLY(IBV_QP_PORT, port_num);
	APPLY(IBV_QP_QKEY, qkey);
	APPLY(IBV_QP_PATH_MTU, path_mtu);
	APPLY(IBV_QP_TIMEOUT, timeout);
	APPLY(IBV_QP_RETRY_CNT, retry_cnt);
	APPLY(IBV_QP_RNR_RETRY, rnr_retry);
	APPLY(IBV_QP_RQ_PSN, rq_psn);
	APPLY(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic);
	APPLY(IBV_QP_ALT_PATH, alt_pkey_index);
	APPLY(IBV_QP_ALT_PATH, alt_port_num);
	APPLY(IBV_QP_ALT_PATH, alt_timeout);
	APPLY(IBV_QP_MIN_RNR_TIMER, min_rnr_timer);
	APPLY(IBV_QP_SQ_PSN, sq_psn);
	APPLY(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	APPLY(IBV_QP_PATH_MIG_STATE, path_mig_state);
	APPLY(IBV_QP_DEST_QPN, dest_qp_num);
	APPLY(IBV_QP_RATE_LIMIT, rate_limit);
#undef APPLY
	if (mask & IBV_QP_AV)
		to->av = control_describe_av(&from->ah_attr);
	if (mask & IBV_QP_ALT_PATH)
		to->alt = control_describe_av(&from->alt_ah_attr);
	if (mask & IBV_QP_CAP)
		to->cap = describe_caps(&from->cap);
}

/* Under the lock, after a modify that worked. */
static void remember_modify(struct tracked_qp *qp, const struct ibv_qp_attr *attr, int mask,
			    const struct ev_local *local)
{
	const struct ibv_qp *verbs = qp->object.verbs;

	if (mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET) {
		qp->state = (struct ev_state_qp){ .qp = qp->state.qp };
		qp->failed = false;
	}
	apply_attributes(&qp->state.attr, attr, mask);
	if (mask & IBV_QP_CAP)
		qp->state.qp.cap = describe_caps(&attr->cap);
	if (mask & IBV_QP_AV || (mask & IBV_QP_PORT && !(qp->state.attr.attr_mask & IBV_QP_AV)))
		qp->state.local = *local;
	/* An mlx5 DC target gets its number only on the way to RTR. */
	if (!qp->state.qp.qp_num) {
		qp->state.qp.qp_num = verbs->qp_num;
		registry_index_qp(qp);
	}
}

void control_modified_qp(const struct call *call, struct ibv_qp *verbs, uint8_t old_state,
			 const struct ibv_qp_attr *attr, int mask)
{
	struct ev_modify_qp event = { .qp_num = verbs->qp_num,
				      .old_state = old_state,
				      .call = call->result };
	bool done = !call->result.ret;
	bool flushes = done && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_ERR;
	struct tracked_qp *qp;

	apply_attributes(&event.attr, attr, mask);
	/* Also with no recording: a later one needs the GID as it was when the QP connected. */
	if (mask & (IBV_QP_AV | IBV_QP_PORT) && device_sink(call->context->object.device))
		event.local = ports_local_end(call->context, &event.attr);

	core_lock();
	qp = registry_find(verbs, OBJECT_QP);
	if (qp) {
		event.qp = qp->object.id;
		if (done)
			remember_modify(qp, attr, mask, &event.local);
		/* mlx5 sets wr_complete anew as the state changes. */
		arm_object(&qp->object);
		sampling_follow(qp);
	}
	core_unlock();
	if (done && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		report_emptied(qp);
	/* The flushes wake another thread, which may take this one's CPU and poll them first. */
	call_emit_timed(call, EV_MODIFY_QP, &event, flushes ? &event.call : NULL);
}

static int wrap_modify_qp(struct ibv_qp *verbs, struct ibv_qp_attr *attr, int mask)
{
	CALL(verbs->context, modify_qp, CALL_USES);
	uint8_t old_state = verbs->state;
	int ret;

	control_adopt_qp(&call, verbs);
	if (mask & IBV_QP_STATE &&
	    (attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_ERR))
		sampling_last_look(registry_find(verbs, OBJECT_QP));
	ret = CALL_RUN(modify_qp, verbs, attr, mask);
	control_modified_qp(&call, verbs, old_state, attr, mask);
	return ret;
}

static int wrap_destroy_qp(struct ibv_qp *verbs)
{
	CALL(verbs->context, destroy_qp, CALL_PASSES);
	struct tracked_object *qp = call_begin_destroy(verbs, OBJECT_QP);
	struct ev_destroy_qp event = { .qp = qp ? qp->id : 0, .qp_num = verbs->qp_num };
	int ret;

	if (qp && ((struct tracked_qp *)qp)->progress.common.unwritten)
		call_emit(&call, EV_QP_PROGRESS, &((struct tracked_qp *)qp)->progress.seen);
	if (qp && interceptor && interceptor->qp_destroying)
		interceptor->qp_destroying((struct tracked_qp *)qp);
	call.destroyed = qp;
	ret = CALL_RUN(destroy_qp, verbs);
	event.call = call.result;
	call_end_destroy(&call, qp);
	call_emit(&call, EV_DESTROY_QP, &event);
	return ret;
}

static int changed_mcast(const struct call *call, enum ev_type type, const struct ibv_qp *qp,
			 const union ibv_gid *gid, uint16_t lid, int ret)
{
	struct ev_mcast event = { .qp_num = qp->qp_num, .lid = lid, .call = call->result };

	memcpy(event.gid.raw, gid->raw, sizeof(event.gid.raw));
	call_emit(call, type, &event);
	return ret;
}

static int wrap_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	CALL(qp->context, attach_mcast, CALL_USES);

	return changed_mcast(&call, EV_ATTACH_MCAST, qp, gid, lid,
			     CALL_RUN(attach_mcast, qp, gid, lid));
}

static int wrap_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid)
{
	CALL(qp->context, detach_mcast, CALL_PASSES);

	return changed_mcast(&call, EV_DETACH_MCAST, qp, gid, lid,
			     CALL_RUN(detach_mcast, qp, gid, lid));
}

void control_wrap_qps(struct verbs_ops *ops)
{
	ops->create_qp = wrap_create_qp;
	ops->create_qp_ex = wrap_create_qp_ex;
	ops->open_qp = wrap_open_qp;
	ops->modify_qp = wrap_modify_qp;
	ops->destroy_qp = wrap_destroy_qp;
	ops->attach_mcast = wrap_attach_mcast;
	ops->detach_mcast = wrap_detach_mcast;
}
