// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Where each control event keeps its call's result. */
#include "analyze/model/state.h"

#define CALL(constant, name) [EV_##constant] = offsetof(struct event, as.name.call)

static const uint16_t call_offsets[EV_TYPES] = {
	CALL(CLOSE_DEVICE, close_device), CALL(ALLOC_PD, alloc_pd),
	CALL(DEALLOC_PD, dealloc_pd),	  CALL(REG_MR, reg_mr),
	CALL(REREG_MR, rereg_mr),	  CALL(DEREG_MR, dereg_mr),
	CALL(ALLOC_MW, alloc_mw),	  CALL(DEALLOC_MW, dealloc_mw),
	CALL(CREATE_CQ, create_cq),	  CALL(RESIZE_CQ, resize_cq),
	CALL(DESTROY_CQ, destroy_cq),	  CALL(CREATE_SRQ, create_srq),
	CALL(MODIFY_SRQ, modify_srq),	  CALL(DESTROY_SRQ, destroy_srq),
	CALL(CREATE_WQ, create_wq),	  CALL(MODIFY_WQ, modify_wq),
	CALL(DESTROY_WQ, destroy_wq),	  CALL(CREATE_AH, create_ah),
	CALL(DESTROY_AH, destroy_ah),	  CALL(OPEN_XRCD, open_xrcd),
	CALL(CLOSE_XRCD, close_xrcd),	  CALL(CREATE_QP, create_qp),
	CALL(MODIFY_QP, modify_qp),	  CALL(DESTROY_QP, destroy_qp),
	CALL(ATTACH_MCAST, attach_mcast), CALL(DETACH_MCAST, detach_mcast),
	CALL(DEVX_REFUSED, devx_refused),
};

const struct ev_call *event_call(const struct event *event)
{
	uint16_t offset = call_offsets[event->type];

	return offset ? (const void *)((const char *)event + offset) : NULL;
}
