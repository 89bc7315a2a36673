// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* rdma_core_efa:*, as rdma-core's own tracing builds have them. */
#include "trace/lttng/upstream.h"

#include <infiniband/verbs.h>

/* The adapter's number for an AH, which only the provider knows. */
#define UNKNOWN_AH UINT16_MAX

/* The adapter's own opcodes. */
enum {
	EFA_SEND,
	EFA_RDMA_READ,
	EFA_RDMA_WRITE
};

/* clang-format off */
#define POST_SEND(F, t) \
	F(t, STRING, dev_name) F(t, U64, wr_id) F(t, U8, op_type) F(t, U32, src_qp_num) \
	F(t, U32, dst_qp_num) F(t, U16, ah_num) F(t, U32, length)
#define POST_RECV(F, t) F(t, STRING, dev_name) F(t, U64, wr_id) F(t, U32, qp_num) F(t, S32, num_sge)
#define PROCESS_COMPLETION(F, t) \
	F(t, STRING, dev_name) F(t, U64, wr_id) F(t, S32, status) F(t, S32, opcode) \
	F(t, U32, src_qp_num) F(t, U32, dst_qp_num) F(t, U16, ah_num) F(t, U32, length)
/* clang-format on */
UPSTREAM_LAYOUT(post_send, POST_SEND);
UPSTREAM_LAYOUT(post_recv, POST_RECV);
UPSTREAM_LAYOUT(process_completion, PROCESS_COMPLETION);

static uint8_t op_type(unsigned int opcode)
{
	if (opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		return EFA_RDMA_WRITE;
	return opcode == IBV_WR_RDMA_READ ? EFA_RDMA_READ : EFA_SEND;
}

static void convert_post_send(void *out, const char *dev, const union ev_any *event,
			      const struct ev_state_qp *qp)
{
	const struct ev_post_send *wr = &event->post_send;
	struct post_send *e = out;

	text_copy(e->dev_name, sizeof(e->dev_name), dev);
	e->wr_id = wr->wr_id;
	e->op_type = op_type(wr->opcode);
	e->src_qp_num = wr->qp_num;
	e->dst_qp_num = wr->remote_qpn;
	e->ah_num = UNKNOWN_AH;
	e->length = wr->length;
}

static void convert_post_recv(void *out, const char *dev, const union ev_any *event,
			      const struct ev_state_qp *qp)
{
	struct post_recv *e = out;

	text_copy(e->dev_name, sizeof(e->dev_name), dev);
	e->wr_id = event->post_recv.wr_id;
	e->qp_num = event->post_recv.qp_num;
	e->num_sge = event->post_recv.num_sge;
}

static void convert_process_completion(void *out, const char *dev, const union ev_any *event,
				       const struct ev_state_qp *qp)
{
	const struct ev_completion *wc = &event->completion;
	bool received = !wc->status && wc->opcode & IBV_WC_RECV;
	struct process_completion *e = out;

	text_copy(e->dev_name, sizeof(e->dev_name), dev);
	e->wr_id = wc->wr_id;
	e->status = wc->status;
	e->opcode = wc->opcode;
	e->src_qp_num = received ? wc->src_qp : wc->qp_num;
	e->dst_qp_num = received ? wc->qp_num : UINT32_MAX;
	e->ah_num = UNKNOWN_AH;
	e->length = wc->byte_len;
}

static const struct upstream_event events[] = {
	UPSTREAM_EVENT(post_send, EV_POST_SEND),
	UPSTREAM_EVENT(post_recv, EV_POST_RECV),
	UPSTREAM_EVENT(process_completion, EV_COMPLETION),
};

const struct provider_quirks provider_quirks = {
	.upstream = events,
	.upstream_count = ARRAY_SIZE(events),
};
