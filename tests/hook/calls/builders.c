// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibv_wr_*() and the extended poll, on a CQ with no wc_flags. */
#include "tests/hook/calls/calls.h"

#define SEND_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define RC_OPS                                                                     \
	(SEND_OPS | IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_RDMA_WRITE |     \
	 IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ |           \
	 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | \
	 IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW)

static struct known cq;
static struct ibv_qp_ex *qp;
static struct ibv_sge sges[2];

static void begin(uint64_t wr_id, unsigned int flags)
{
	qp->wr_id = wr_id;
	qp->wr_flags = flags;
}

static const char *request(const char *fields)
{
	return text("wr_id=%" PRIu64 " qp_num=%u send_flags=%u %s", qp->wr_id, qp->qp_base.qp_num,
		    qp->wr_flags, fields);
}

static void end_with_sge(const char *fields)
{
	ibv_wr_set_sge(qp, sges->lkey, sges->addr, sges->length);
	expect("post_send %s %s", request(fields), sge_fields(sges, 1));
}

static void ring(void)
{
	errno = EDOM;
	MUST(!ibv_wr_complete(qp) && errno == EDOM);
	mock_run(&qp->qp_base);
}

static void build_sends(void)
{
	const struct ibv_data_buf pieces[] = { { rig.buffer + 1, 3 }, { rig.buffer + 9, 4 } };
	const struct ibv_sge as_sges[] = { { (uintptr_t)rig.buffer + 1, 3 },
					   { (uintptr_t)rig.buffer + 9, 4 } };
	const uint32_t qp_num = qp->qp_base.qp_num;

	ibv_wr_start(qp);
	begin(1, IBV_SEND_SOLICITED);
	ibv_wr_send(qp);
	ibv_wr_set_sge_list(qp, 2, sges);
	expect("post_send %s %s", request("opcode=IBV_WR_SEND"), sge_fields(sges, 2));
	expect_sges(text("wr_id=1 qp_num=%u", qp_num), sges, 2);

	begin(2, 0);
	ibv_wr_send_imm(qp, 5);
	ibv_wr_set_inline_data(qp, pieces->addr, pieces->length);
	expect("post_send %s %s send_flags=%d", request("opcode=IBV_WR_SEND_WITH_IMM"),
	       sge_fields(as_sges, 1), IBV_SEND_INLINE);

	begin(3, 0);
	ibv_wr_send_inv(qp, 0x31);
	ibv_wr_set_inline_data_list(qp, 2, pieces);
	expect("post_send %s %s send_flags=%d", request("opcode=IBV_WR_SEND_WITH_INV rkey=0x31"),
	       sge_fields(as_sges, 2), IBV_SEND_INLINE);
	expect_sges(text("wr_id=3 qp_num=%u", qp_num), as_sges, 2);
	ring();
}

static void build_remote_accesses(void)
{
	ibv_wr_start(qp);
	begin(4, 0);
	ibv_wr_rdma_write(qp, 0x41, 0x4000);
	end_with_sge("opcode=IBV_WR_RDMA_WRITE rkey=0x41 remote_addr=0x4000");
	begin(5, 0);
	ibv_wr_rdma_write_imm(qp, 0x51, 0x5000, 9);
	end_with_sge("opcode=IBV_WR_RDMA_WRITE_WITH_IMM rkey=0x51 remote_addr=0x5000");
	begin(6, IBV_SEND_SIGNALED);
	ibv_wr_rdma_read(qp, 0x61, 0x6000);
	end_with_sge("opcode=IBV_WR_RDMA_READ rkey=0x61 remote_addr=0x6000");
	begin(7, IBV_SEND_SIGNALED);
	ibv_wr_atomic_cmp_swp(qp, 0x71, 0x7000, 1, 2);
	end_with_sge("opcode=IBV_WR_ATOMIC_CMP_AND_SWP rkey=0x71 remote_addr=0x7000");
	begin(8, 0);
	ibv_wr_atomic_fetch_add(qp, 0x81, 0x8000, 1);
	end_with_sge("opcode=IBV_WR_ATOMIC_FETCH_AND_ADD rkey=0x81 remote_addr=0x8000");
	ring();
}

static void poll_two(void)
{
	struct ibv_cq_ex *extended = cq.object;
	struct ibv_poll_cq_attr attr = {};

	MUST(!ibv_start_poll(extended, &attr) && extended->wr_id == 6);
	MUST(!ibv_next_poll(extended) && extended->wr_id == 7);
	MUST(ibv_next_poll(extended) == ENOENT);
	ibv_end_poll(extended);
	MUST(ibv_start_poll(extended, &attr) == ENOENT);
	expect("completion wr_id=6 qp_num=%u cq=%u opcode=IBV_WC_RDMA_READ byte_len=8",
	       qp->qp_base.qp_num, cq.serial);
	expect("completion wr_id=7 qp_num=%u cq=%u opcode=IBV_WC_COMP_SWAP byte_len=8",
	       qp->qp_base.qp_num, cq.serial);
}

/* These two take no data, so nothing marks their end but the next call. */
static void build_window_requests(void)
{
	struct ibv_mw_bind_info range = window_range();
	struct known mw = make_mw(IBV_MW_TYPE_2);

	ibv_wr_start(qp);
	begin(9, 0);
	ibv_wr_bind_mw(qp, mw.object, 0x91, &range);
	expect_bind(mw, &qp->qp_base, 9, 0x91, true);
	begin(10, 0);
	ibv_wr_local_inv(qp, 0x91);
	expect("post_send %s", request("opcode=IBV_WR_LOCAL_INV rkey=0x91"));
	ring();
	destroy_mw(mw);
}

static void build_two(void)
{
	ibv_wr_start(qp);
	for (int wr_id = 11; wr_id <= 12; wr_id++) {
		begin(wr_id, 0);
		ibv_wr_send(qp);
		end_with_sge("opcode=IBV_WR_SEND");
	}
}

static void give_up(void)
{
	const struct ibv_sge large = { (uintptr_t)rig.buffer, 5000 };
	const char *refused;

	build_two();
	ibv_wr_abort(qp);
	expect("post_abort qp_num=%u retracted=2", qp->qp_base.qp_num);

	build_two();
	begin(13, 0);
	ibv_wr_send(qp);
	ibv_wr_set_inline_data(qp, rig.buffer, large.length);
	MUST(ibv_wr_complete(qp) == ENOMEM);
	refused = text("%s %s send_flags=%d", request("opcode=IBV_WR_SEND"), sge_fields(&large, 1),
		       IBV_SEND_INLINE);
	expect("post_send %s", refused);
	expect("post_failed %s ret=%d batch=3 index=0xffffffff retracted=3", refused, ENOMEM);
}

static void fail_on_the_wire(uint32_t serial)
{
	mock_fail(&qp->qp_base, IBV_WC_REM_ACCESS_ERR, 0x88);
	build_two();
	ring();
	poll_error(cq, &qp->qp_base, 11, "status=IBV_WC_REM_ACCESS_ERR vendor_err=0x88");
	expect("qp_path qp=%u qp_num=%u " LOCAL_PORT, serial, qp->qp_base.qp_num);
	poll_error(cq, &qp->qp_base, 12, "status=IBV_WC_WR_FLUSH_ERR");

	mock_corrupt(cq.object);
	MUST(ibv_start_poll(cq.object, &(struct ibv_poll_cq_attr){}) == -2);
	expect("poll_failed cq=%u ret=-2", cq.serial);
}

static struct known make_builder(enum ibv_qp_type type, uint64_t ops)
{
	struct ibv_qp_init_attr_ex attr = rig_qp_attr(&rig, type, cq.object, 32, ops);
	struct known known;

	if (type == IBV_QPT_XRC_SEND)
		attr.recv_cq = NULL;
	known = make_qp(attr, cq.serial, 0);
	connect_qp(known, 0x999);
	qp = ibv_qp_to_qp_ex(known.object);
	return known;
}

/* The address may come before the data or after it. */
static void build_datagrams(void)
{
	struct known known = make_builder(IBV_QPT_UD, SEND_OPS), ah = make_ah();
	const char *fields =
		text("opcode=IBV_WR_SEND ah=%p remote_qpn=0x141 remote_qkey=0x142", ah.object);

	ibv_wr_start(qp);
	begin(14, 0);
	ibv_wr_send(qp);
	ibv_wr_set_ud_addr(qp, ah.object, 0x141, 0x142);
	end_with_sge(fields);
	begin(15, 0);
	ibv_wr_send(qp);
	end_with_sge(fields);
	ibv_wr_set_ud_addr(qp, ah.object, 0x141, 0x142);
	ring();
	destroy_ah(ah);
	destroy_qp(known);
}

static void build_for_remote_srq(void)
{
	struct known known = make_builder(IBV_QPT_XRC_SEND, SEND_OPS);

	ibv_wr_start(qp);
	begin(16, 0);
	ibv_wr_send(qp);
	ibv_wr_set_xrc_srqn(qp, 0x161);
	end_with_sge("opcode=IBV_WR_SEND remote_qpn=0x161");
	ring();
	destroy_qp(known);
}

/* The header is no SGE, and shares its place in a request with a window's key. */
static void build_segmented(void)
{
	struct ibv_qp_init_attr_ex attr =
		rig_qp_attr(&rig, IBV_QPT_RAW_PACKET, cq.object, 4, IBV_QP_EX_WITH_TSO);
	struct ibv_send_wr *bad, wr = { 18, .opcode = IBV_WR_TSO, .tso = { rig.buffer, 54, 1400 } };
	struct known known;

	attr.comp_mask |= IBV_QP_INIT_ATTR_MAX_TSO_HEADER;
	attr.max_tso_header = 64;
	known = make_qp(attr, cq.serial, 0);
	connect_qp(known, 0);
	qp = ibv_qp_to_qp_ex(known.object);
	ibv_wr_start(qp);
	begin(17, 0);
	ibv_wr_send_tso(qp, wr.tso.hdr, wr.tso.hdr_sz, wr.tso.mss);
	end_with_sge("opcode=IBV_WR_TSO");
	MUST(!ibv_wr_complete(qp));
	MUST(!ibv_post_send(known.object, &wr, &bad));
	expect("post_send wr_id=18 qp_num=%u opcode=IBV_WR_TSO", qp->qp_base.qp_num);
	destroy_qp(known);
}

void call_builders(void)
{
	struct known known;

	sges[0] = rig_sge(&rig, 32, 8);
	sges[1] = (struct ibv_sge){ 0x2000, 16, 0x22 };
	cq = make_cq(64, 0);
	known = make_builder(IBV_QPT_RC, RC_OPS);
	build_sends();
	build_remote_accesses();
	poll_two();
	build_window_requests();
	give_up();
	fail_on_the_wire(known.serial);
	destroy_qp(known);
	build_datagrams();
	build_for_remote_srq();
	build_segmented();
	destroy_cq(cq);
}
