// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* rdma_core_hns:*, as rdma-core's own tracing builds have them. */
#include "trace/lttng/upstream.h"

#include <infiniband/verbs.h>

/* In a field whose value only the provider knows. */
#define UNKNOWN_BYTE UINT8_MAX

/* clang-format off */
#define POST_SEND(F, t) \
	F(t, STRING, dev_name) F(t, X64, wr_id) F(t, XS32, num_sge) F(t, X32, lqpn) F(t, X32, rqpn) \
	F(t, X32, send_flags) F(t, X32, msg_len) F(t, X8, opcode) F(t, X8, sl) F(t, X8, t_class)
#define POST_RECV(F, t) \
	F(t, STRING, dev_name) F(t, X64, wr_id) F(t, XS32, num_sge) F(t, X32, rqn) F(t, X8, is_srq)
#define POLL_CQ(F, t) \
	F(t, STRING, dev_name) F(t, X64, wr_id) F(t, X8, status) F(t, X8, opcode) F(t, X8, wc_flags) \
	F(t, X8, vendor_err) F(t, X8, pktype) F(t, X32, lqpn) F(t, X32, rqpn) F(t, X32, byte_len)
/* clang-format on */
UPSTREAM_LAYOUT(post_send, POST_SEND);
UPSTREAM_LAYOUT(post_recv, POST_RECV);
UPSTREAM_LAYOUT(poll_cq, POLL_CQ);

static void convert_post_send(void *out, const char *dev, const union ev_any *event,
			      const struct ev_state_qp *qp)
{
	const struct ev_post_send *wr = &event->post_send;
	struct post_send *e = out;

	text_copy(e->dev_name, sizeof(e->dev_name), dev);
	e->wr_id = wr->wr_id;
	e->num_sge = wr->num_sge;
	e->lqpn = wr->qp_num;
	e->rqpn = wr->ah ? wr->remote_qpn : UINT32_MAX;
	e->send_flags = wr->send_flags;
	e->msg_len = wr->length;
	e->opcode = wr->opcode;
	e->sl = qp && qp->attr.attr_mask & IBV_QP_AV ? qp->attr.av.sl : UNKNOWN_BYTE;
	e->t_class = UNKNOWN_BYTE;
}

static void convert_post_recv(void *out, const char *dev, const union ev_any *event,
			      const struct ev_state_qp *qp)
{
	const struct ev_post_recv *wr = &event->post_recv;
	struct post_recv *e = out;

	text_copy(e->dev_name, sizeof(e->dev_name), dev);
	e->wr_id = wr->wr_id;
	e->num_sge = wr->num_sge;
	e->rqn = wr->srq ? UINT32_MAX : wr->qp_num;
	e->is_srq = wr->srq != 0;
}

static void convert_poll_cq(void *out, const char *dev, const union ev_any *event,
			    const struct ev_state_qp *qp)
{
	const struct ev_completion *wc = &event->completion;
	struct poll_cq *e = out;

	text_copy(e->dev_name, sizeof(e->dev_name), dev);
	e->wr_id = wc->wr_id;
	e->status = wc->status;
	e->opcode = wc->opcode;
	e->wc_flags = wc->wc_flags;
	e->vendor_err = wc->vendor_err;
	e->pktype = UNKNOWN_BYTE;
	e->lqpn = wc->qp_num;
	e->rqpn = !wc->status && wc->opcode & IBV_WC_RECV ? wc->src_qp : UINT32_MAX;
	e->byte_len = wc->byte_len;
}

static const struct upstream_event events[] = {
	UPSTREAM_EVENT(post_send, EV_POST_SEND),
	UPSTREAM_EVENT(post_recv, EV_POST_RECV),
	UPSTREAM_EVENT(poll_cq, EV_COMPLETION),
};

const struct provider_quirks provider_quirks = {
	.upstream = events,
	.upstream_count = ARRAY_SIZE(events),
};
