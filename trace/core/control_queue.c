// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Wrappers for what QPs are built from: CQs, SRQs, WQs, address handles and XRC domains. */
#include "trace/core/control.h"

#include <errno.h>
#include <string.h>

#include "trace/core/ports.h"

/* libibverbs sets the CQ's own `channel` only after the provider has returned. */
static void added_cq(const struct call *call, void *cq, const struct ibv_comp_channel *channel,
		     struct ev_cq state)
{
	struct ev_cq_call event = { state, call->result };
	struct tracked_resource *known;

	event.cq.has_channel = !!channel;
	event.cq.context = call->context->object.id;
	event.cq.cqe = cq ? ((struct ibv_cq *)cq)->cqe : 0;
	call_add(call, cq, OBJECT_CQ, &event.cq.cq, &event.cq, sizeof(event.cq));
	known = cq && channel ? registry_find(cq, OBJECT_CQ) : NULL;
	if (known)
		known->cq_progress.channel_fd = channel->fd;
	call_emit(call, EV_CREATE_CQ, &event);
}

static struct ibv_cq *wrap_create_cq(struct ibv_context *verbs, int cqe,
				     struct ibv_comp_channel *channel, int comp_vector)
{
	CALL(verbs, create_cq, CALL_USES);
	struct ibv_cq *cq = CALL_MAKE(create_cq, verbs, cqe, channel, comp_vector);

	added_cq(&call, cq, channel,
		 (struct ev_cq){ .asked_cqe = cqe, .comp_vector = comp_vector });
	return cq;
}

/* An extended CQ has only the readers that were asked for, so ask for ours as well if we can. */
static struct ibv_cq_ex *create_readable_cq(const struct call *call, struct ibv_context *verbs,
					    struct ibv_cq_init_attr_ex *attr)
{
	static const uint64_t wishes[] = {
		IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_SRC_QP,
		IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN,
	};
	const uint32_t known = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD;

	for (size_t i = 0; i < ARRAY_SIZE(wishes) && !(attr->comp_mask & ~known); i++) {
		struct ibv_cq_init_attr_ex copy = {};
		struct ibv_cq_ex *cq;

		if (!(wishes[i] & ~attr->wc_flags))
			break;
		/* The program's struct may end at any member that comp_mask does not name. */
		memcpy(&copy, attr, offsetof(struct ibv_cq_init_attr_ex, flags));
		if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS)
			copy.flags = attr->flags;
		if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
			copy.parent_domain = attr->parent_domain;
		copy.wc_flags |= wishes[i];
		cq = call->real->create_cq_ex(verbs, &copy);
		if (cq)
			return cq;
		errno = call->errno_value;
	}
	return call->real->create_cq_ex(verbs, attr);
}

static struct ibv_cq_ex *wrap_create_cq_ex(struct ibv_context *verbs,
					   struct ibv_cq_init_attr_ex *attr)
{
	CALL(verbs, create_cq_ex, CALL_USES);
	struct ibv_cq_ex *cq =
		call_made(&call, call_enter(&call) ? NULL : create_readable_cq(&call, verbs, attr));

	added_cq(&call, cq, attr->channel,
		 (struct ev_cq){
			 .wc_flags = attr->wc_flags,
			 .asked_cqe = (int32_t)attr->cqe,
			 .comp_vector = (int32_t)attr->comp_vector,
			 .flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0,
			 .extended = true,
		 });
	return cq;
}

uint32_t control_adopt_cq(const struct call *call, struct ibv_cq *cq)
{
	const struct call adoption = { .context = call->context };

	if (cq && !registry_id(cq, OBJECT_CQ))
		added_cq(&adoption, cq, cq->channel,
			 (struct ev_cq){
				 .extended =
					 call->context->object.device->provider->has_direct_verbs,
				 .origin = EV_ORIGIN_ADOPTED,
			 });
	return registry_id(cq, OBJECT_CQ);
}

static int wrap_resize_cq(struct ibv_cq *cq, int cqe)
{
	CALL(cq->context, resize_cq, CALL_USES);
	int ret = CALL_RUN(resize_cq, cq, cqe);
	struct ev_cq_call event = { .call = call.result };

	call_recall(cq, OBJECT_CQ, &event.cq, sizeof(event.cq));
	event.cq.asked_cqe = cqe;
	event.cq.cqe = cq->cqe;
	if (!ret)
		call_update(cq, OBJECT_CQ, &event.cq, sizeof(event.cq));
	call_emit(&call, EV_RESIZE_CQ, &event);
	return ret;
}

/* The provider writes what it granted over what was asked for. */
static void added_srq(const struct call *call, struct ibv_srq *srq, struct ev_srq state,
		      const struct ibv_srq_attr *asked, const struct ibv_srq_attr *granted)
{
	struct ev_srq_call event = { state, call->result };

	event.srq.asked_max_wr = asked->max_wr;
	event.srq.asked_max_sge = asked->max_sge;
	event.srq.max_wr = srq ? granted->max_wr : 0;
	event.srq.max_sge = srq ? granted->max_sge : 0;
	call_add(call, srq, OBJECT_SRQ, &event.srq.srq, &event.srq, sizeof(event.srq));
	call_emit(call, EV_CREATE_SRQ, &event);
}

static struct ibv_srq *wrap_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	CALL(pd->context, create_srq, CALL_USES);
	struct ibv_srq_attr asked = init->attr;
	struct ibv_srq *srq = CALL_MAKE(create_srq, pd, init);

	added_srq(&call, srq, (struct ev_srq){ .pd = registry_id(pd, OBJECT_PD) }, &asked,
		  &init->attr);
	return srq;
}

static struct ibv_srq *wrap_create_srq_ex(struct ibv_context *verbs,
					  struct ibv_srq_init_attr_ex *init)
{
	CALL(verbs, create_srq_ex, CALL_USES);
	struct ibv_srq_attr asked = init->attr;
	struct ibv_srq *srq = CALL_MAKE(create_srq_ex, verbs, init);
	struct ev_srq state = {};

	if (init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE)
		state.srq_type = init->srq_type;
	if (init->comp_mask & IBV_SRQ_INIT_ATTR_PD)
		state.pd = registry_id(init->pd, OBJECT_PD);
	if (init->comp_mask & IBV_SRQ_INIT_ATTR_XRCD)
		state.xrcd = registry_id(init->xrcd, OBJECT_XRCD);
	if (srq && state.srq_type != IBV_SRQT_BASIC && init->comp_mask & IBV_SRQ_INIT_ATTR_CQ)
		state.cq = control_adopt_cq(&call, init->cq);
	if (srq && state.srq_type == IBV_SRQT_XRC && call.real->get_srq_num(srq, &state.srq_num))
		state.srq_num = 0;
	added_srq(&call, srq, state, &asked, &init->attr);
	return srq;
}

static int wrap_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	CALL(srq->context, modify_srq, CALL_USES);
	struct ev_srq_call event = {};
	int ret;

	call_recall(srq, OBJECT_SRQ, &event.srq, sizeof(event.srq));
	if (mask & IBV_SRQ_MAX_WR)
		event.srq.asked_max_wr = attr->max_wr;
	if (mask & IBV_SRQ_LIMIT)
		event.srq.srq_limit = attr->srq_limit;
	ret = CALL_RUN(modify_srq, srq, attr, mask);
	event.call = call.result;
	if (!ret && mask & IBV_SRQ_MAX_WR)
		event.srq.max_wr = attr->max_wr;
	if (!ret)
		call_update(srq, OBJECT_SRQ, &event.srq, sizeof(event.srq));
	call_emit(&call, EV_MODIFY_SRQ, &event);
	return ret;
}

static void added_wq(const struct call *call, struct ibv_wq *wq, struct ev_wq state)
{
	struct ev_wq_call event = { state, call->result };

	if (wq) {
		event.wq.wq_num = wq->wq_num;
		event.wq.cq = control_adopt_cq(call, wq->cq);
	}
	call_add(call, wq, OBJECT_WQ, &event.wq.wq, &event.wq, sizeof(event.wq));
	call_emit(call, EV_CREATE_WQ, &event);
}

static struct ibv_wq *wrap_create_wq(struct ibv_context *verbs, struct ibv_wq_init_attr *init)
{
	CALL(verbs, create_wq, CALL_USES);
	struct ibv_wq *wq = CALL_MAKE(create_wq, verbs, init);

	added_wq(&call, wq,
		 (struct ev_wq){ .pd = registry_id(init->pd, OBJECT_PD),
				 .max_wr = init->max_wr,
				 .max_sge = init->max_sge });
	return wq;
}

static int wrap_modify_wq(struct ibv_wq *wq, struct ibv_wq_attr *attr)
{
	CALL(wq->context, modify_wq, CALL_USES);
	struct ev_wq_call event = {};
	int ret;

	/* One from a provider's own call; its capacities cannot be queried. */
	if (!registry_id(wq, OBJECT_WQ))
		added_wq(&call, wq, (struct ev_wq){ .pd = registry_id(wq->pd, OBJECT_PD) });
	ret = CALL_RUN(modify_wq, wq, attr);
	event.call = call.result;
	call_recall(wq, OBJECT_WQ, &event.wq, sizeof(event.wq));
	if (attr->attr_mask & IBV_WQ_ATTR_STATE)
		event.wq.state = attr->wq_state;
	if (!ret)
		call_update(wq, OBJECT_WQ, &event.wq, sizeof(event.wq));
	call_emit(&call, EV_MODIFY_WQ, &event);
	return ret;
}

struct ev_av control_describe_av(const struct ibv_ah_attr *attr)
{
	struct ev_av av = {
		.dlid = attr->dlid,
		.sl = attr->sl,
		.src_path_bits = attr->src_path_bits,
		.static_rate = attr->static_rate,
		.is_global = attr->is_global,
		.ah_port_num = attr->port_num,
	};

	if (attr->is_global) {
		memcpy(av.dgid.raw, attr->grh.dgid.raw, sizeof(av.dgid.raw));
		av.flow_label = attr->grh.flow_label;
		av.sgid_index = attr->grh.sgid_index;
		av.hop_limit = attr->grh.hop_limit;
		av.traffic_class = attr->grh.traffic_class;
	}
	return av;
}

static struct ibv_ah *wrap_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	CALL(pd->context, create_ah, CALL_USES);
	struct ibv_ah *ah = CALL_MAKE(create_ah, pd, attr);
	struct ev_ah_call event = {
		.ah = { (uintptr_t)ah, registry_id(pd, OBJECT_PD), control_describe_av(attr) },
		.call = call.result,
	};

	if (!ah && attr->is_global && device_sink(call.context->object.device)) {
		int saved = errno;

		/* For the GID table, which this records if the address's entry is empty. */
		ports_local_end(call.context, &(struct ev_qp_attr){ .av = event.ah.av });
		errno = saved;
	}
	call_add(&call, ah, OBJECT_AH, NULL, &event.ah, sizeof(event.ah));
	call_emit(&call, EV_CREATE_AH, &event);
	return ah;
}

static struct ibv_xrcd *wrap_open_xrcd(struct ibv_context *verbs, struct ibv_xrcd_init_attr *attr)
{
	CALL(verbs, open_xrcd, CALL_USES);
	struct ibv_xrcd *xrcd = CALL_MAKE(open_xrcd, verbs, attr);
	struct ev_xrcd_call event = {
		.xrcd = { .context = call.context->object.id, .oflags = attr->oflags },
		.call = call.result,
	};

	call_add(&call, xrcd, OBJECT_XRCD, &event.xrcd.xrcd, &event.xrcd, sizeof(event.xrcd));
	call_emit(&call, EV_OPEN_XRCD, &event);
	return xrcd;
}

DESTROY_WRAPPER(destroy_cq, ibv_cq, cq, OBJECT_CQ, EV_DESTROY_CQ)
DESTROY_WRAPPER(destroy_srq, ibv_srq, srq, OBJECT_SRQ, EV_DESTROY_SRQ)
DESTROY_WRAPPER(destroy_wq, ibv_wq, wq, OBJECT_WQ, EV_DESTROY_WQ)
DESTROY_WRAPPER(destroy_ah, ibv_ah, ah, OBJECT_AH, EV_DESTROY_AH)
DESTROY_WRAPPER(close_xrcd, ibv_xrcd, xrcd, OBJECT_XRCD, EV_CLOSE_XRCD)

void control_wrap_queues(struct verbs_ops *ops)
{
	ops->create_cq = wrap_create_cq;
	ops->create_cq_ex = wrap_create_cq_ex;
	ops->resize_cq = wrap_resize_cq;
	ops->destroy_cq = wrap_destroy_cq;
	ops->create_srq = wrap_create_srq;
	ops->create_srq_ex = wrap_create_srq_ex;
	ops->modify_srq = wrap_modify_srq;
	ops->destroy_srq = wrap_destroy_srq;
	ops->create_wq = wrap_create_wq;
	ops->modify_wq = wrap_modify_wq;
	ops->destroy_wq = wrap_destroy_wq;
	ops->create_ah = wrap_create_ah;
	ops->destroy_ah = wrap_destroy_ah;
	ops->open_xrcd = wrap_open_xrcd;
	ops->close_xrcd = wrap_close_xrcd;
}
