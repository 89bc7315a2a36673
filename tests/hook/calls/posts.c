// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibv_post_send(), ibv_post_recv() and ibv_poll_cq(). */
#include "tests/hook/calls/calls.h"

static struct known cq;
static struct ibv_sge sges[3];

static void post(struct ibv_qp *qp, struct ibv_send_wr wr, const char *fields)
{
	const char *owner = text("wr_id=%" PRIu64 " qp_num=%u", wr.wr_id, qp->qp_num);
	struct ibv_send_wr *bad = NULL;

	wr.sg_list = sges;
	errno = EDOM;
	MUST(!ibv_post_send(qp, &wr, &bad) && !bad && errno == EDOM);
	expect("post_send %s send_flags=%u %s %s", owner, wr.send_flags,
	       wr.num_sge ? sge_fields(sges, wr.num_sge) : "", fields);
	expect_sges(owner, sges, wr.num_sge);
	mock_run(qp);
}

static void post_receive(struct ibv_qp *qp, uint64_t wr_id, int count)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = wr_id, .sg_list = sges, .num_sge = count };
	const char *owner = text("wr_id=%" PRIu64 " qp_num=%u", wr_id, qp->qp_num);

	MUST(!ibv_post_recv(qp, &wr, &bad));
	expect("post_recv %s %s", owner, sge_fields(sges, count));
	expect_sges(text("%s queue=1", owner), sges, count);
}

static void post_every_opcode(struct ibv_qp *qp)
{
	const int signalled = IBV_SEND_SIGNALED;

	post_receive(qp, UINT64_MAX, 2);
	post(qp,
	     (struct ibv_send_wr){ 1, .num_sge = 2, .opcode = IBV_WR_SEND_WITH_IMM,
				   .send_flags = signalled | IBV_SEND_SOLICITED, .imm_data = 5,
				   .wr.rdma = { 6, 7 } },
	     "opcode=IBV_WR_SEND_WITH_IMM");
	poll_one(cq, qp, 1, "opcode=IBV_WC_SEND");
	poll_one(cq, qp, UINT64_MAX,
		 text("opcode=IBV_WC_RECV byte_len=24 src_qp=%u wc_flags=%d", qp->qp_num,
		      IBV_WC_WITH_IMM));
	post(qp, (struct ibv_send_wr){ 2, .opcode = IBV_WR_SEND }, "opcode=IBV_WR_SEND");
	post(qp,
	     (struct ibv_send_wr){ 3, .num_sge = 1, .opcode = IBV_WR_SEND_WITH_INV,
				   .send_flags = IBV_SEND_INLINE, .invalidate_rkey = 0x31 },
	     "opcode=IBV_WR_SEND_WITH_INV rkey=0x31");
	post(qp,
	     (struct ibv_send_wr){ 4, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE,
				   .wr.rdma = { 0xffff800000004000, 0x41 } },
	     "opcode=IBV_WR_RDMA_WRITE remote_addr=0xffff800000004000 rkey=0x41");
	post(qp,
	     (struct ibv_send_wr){ 5, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
				   .imm_data = 9, .wr.rdma = { 0x5000, 0x51 } },
	     "opcode=IBV_WR_RDMA_WRITE_WITH_IMM remote_addr=0x5000 rkey=0x51");
	post(qp,
	     (struct ibv_send_wr){ 6, .num_sge = 2, .opcode = IBV_WR_RDMA_READ,
				   .send_flags = signalled | IBV_SEND_FENCE,
				   .wr.rdma = { 0x6000, 0x61 } },
	     "opcode=IBV_WR_RDMA_READ remote_addr=0x6000 rkey=0x61");
	poll_one(cq, qp, 6, "opcode=IBV_WC_RDMA_READ byte_len=24");
	post(qp,
	     (struct ibv_send_wr){ 7, .num_sge = 1, .opcode = IBV_WR_ATOMIC_CMP_AND_SWP,
				   .wr.atomic = { 0x7000, 1, 2, 0x71 } },
	     "opcode=IBV_WR_ATOMIC_CMP_AND_SWP remote_addr=0x7000 rkey=0x71");
	post(qp,
	     (struct ibv_send_wr){ 8, .num_sge = 1, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
				   .send_flags = signalled, .wr.atomic = { 0x8000, 1, 2, 0x81 } },
	     "opcode=IBV_WR_ATOMIC_FETCH_AND_ADD remote_addr=0x8000 rkey=0x81");
	poll_one(cq, qp, 8, "opcode=IBV_WC_FETCH_ADD byte_len=8");
	post(qp, (struct ibv_send_wr){ 9, .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = 0x91 },
	     "opcode=IBV_WR_LOCAL_INV rkey=0x91");
}

static void bind_windows(struct ibv_qp *qp)
{
	struct ibv_mw_bind bind = { .wr_id = 10, .bind_info = window_range() };
	struct ibv_send_wr *bad, wr = { .wr_id = 11, .opcode = IBV_WR_BIND_MW };
	struct known mw = make_mw(IBV_MW_TYPE_1);

	MUST(!ibv_bind_mw(qp, mw.object, &bind));
	expect_bind(mw, qp, 10, ((struct ibv_mw *)mw.object)->rkey, false);
	destroy_mw(mw);

	mw = make_mw(IBV_MW_TYPE_2);
	wr.bind_mw.mw = mw.object;
	wr.bind_mw.rkey = ibv_inc_rkey(wr.bind_mw.mw->rkey);
	wr.bind_mw.bind_info = window_range();
	MUST(!ibv_post_send(qp, &wr, &bad));
	expect_bind(mw, qp, 11, wr.bind_mw.rkey, false);
	destroy_mw(mw);
}

/* The second of three receives has too many SGEs. */
static void refuse_receive(struct ibv_qp *qp)
{
	struct ibv_recv_wr *bad, list[] = { { 20, &list[1], sges, 1 },
					    { 21, &list[2], sges, 3 },
					    { 22, NULL, sges, 1 } };

	MUST(ibv_post_recv(qp, list, &bad) == EINVAL && bad == &list[1]);
	for (int i = 0; i < 3; i++) {
		expect("post_recv wr_id=%d qp_num=%u %s", 20 + i, qp->qp_num,
		       sge_fields(sges, list[i].num_sge));
		expect_sges(text("wr_id=21 qp_num=%u queue=1", qp->qp_num), sges, list[i].num_sge);
	}
	expect("post_failed wr_id=21 qp_num=%u %s queue=1 opcode=255 ret=%d batch=3 index=1 retracted=2",
	       qp->qp_num, sge_fields(sges, 3), EINVAL);
}

static void refuse_send(struct ibv_qp *qp)
{
	struct ibv_sge large = rig_sge(&rig, 0, 5000);
	struct ibv_send_wr *bad, list[] = {
		{ 23, &list[1], sges, 1, IBV_WR_SEND },
		{ 24, NULL, &large, 1, IBV_WR_RDMA_WRITE, IBV_SEND_INLINE,
		  .wr.rdma = { 0x240, 0x241 } },
	};
	const char *refused = text("wr_id=24 qp_num=%u %s opcode=IBV_WR_RDMA_WRITE send_flags=%d "
				   "remote_addr=0x240 rkey=0x241",
				   qp->qp_num, sge_fields(&large, 1), IBV_SEND_INLINE);

	MUST(ibv_post_send(qp, list, &bad) == ENOMEM && bad == &list[1]);
	expect("post_send wr_id=23 qp_num=%u %s opcode=IBV_WR_SEND", qp->qp_num,
	       sge_fields(sges, 1));
	expect("post_send %s", refused);
	expect("post_failed %s ret=%d batch=2 index=1 retracted=1", refused, ENOMEM);
	mock_run(qp);
}

/* IBV_WR_FLUSH and IBV_WR_ATOMIC_WRITE, which libmlx5 does not have and older headers lack. */
static void refuse_newer_opcodes(struct ibv_qp *qp)
{
	static const char *const names[] = { "IBV_WR_FLUSH", "IBV_WR_ATOMIC_WRITE" };

	for (int i = 0; i < 2; i++) {
		struct ibv_send_wr *bad,
			wr = { 25, NULL, sges, 1, 14 + i, .wr.rdma = { 0x250, 0x251 } };
		const char *fields =
			text("wr_id=25 qp_num=%u %s opcode=%s remote_addr=0x250 rkey=0x251",
			     qp->qp_num, sge_fields(sges, 1), names[i]);

		MUST(ibv_post_send(qp, &wr, &bad) == EINVAL);
		expect("post_send %s", fields);
		expect("post_failed %s ret=%d batch=1 retracted=1", fields, EINVAL);
	}
}

/* Only the first error makes the port be queried again. */
static void fail_on_the_wire(struct known known)
{
	struct ibv_qp *qp = known.object;
	struct ibv_wc wc;

	post_receive(qp, 31, 1);
	mock_fail(qp, IBV_WC_RETRY_EXC_ERR, 0x81);
	mock_set_port(IBV_PORT_DOWN, 4);
	post(qp, (struct ibv_send_wr){ 30, .num_sge = 1, .opcode = IBV_WR_SEND },
	     "opcode=IBV_WR_SEND");
	poll_error(cq, qp, 30, "status=IBV_WC_RETRY_EXC_ERR vendor_err=0x81");
	expect("qp_path qp=%u qp_num=%u " LOCAL_PORT " lid=4 port_state=IBV_PORT_DOWN",
	       known.serial, qp->qp_num);
	poll_error(cq, qp, 31, "status=IBV_WC_WR_FLUSH_ERR");
	mock_set_port(IBV_PORT_ACTIVE, 1);

	MUST(ibv_poll_cq(cq.object, 1, &wc) == 0);
	mock_corrupt(cq.object);
	MUST(ibv_poll_cq(cq.object, 1, &wc) == -2);
	expect("poll_failed cq=%u ret=-2", cq.serial);
}

static void post_datagram(void)
{
	struct known known = make_qp(rig_qp_attr(&rig, IBV_QPT_UD, cq.object, 4, 0), cq.serial, 0);
	struct known ah = make_ah();

	connect_qp(known, 0);
	post(known.object,
	     (struct ibv_send_wr){ 40, .num_sge = 1, .opcode = IBV_WR_SEND,
				   .wr.ud = { ah.object, 0xabcdef, 0x402 } },
	     text("opcode=IBV_WR_SEND ah=%p remote_qpn=0xabcdef remote_qkey=0x402", ah.object));
	destroy_ah(ah);
	destroy_qp(known);
}

static void post_to_remote_srq(void)
{
	struct ibv_qp_init_attr_ex attr = rig_qp_attr(&rig, IBV_QPT_XRC_SEND, cq.object, 4, 0);
	struct known known;

	attr.recv_cq = NULL;
	known = make_qp(attr, cq.serial, 0);
	connect_qp(known, 0x999);
	post(known.object,
	     (struct ibv_send_wr){ 50, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE,
				   .wr.rdma = { 0x500, 0x501 }, .qp_type.xrc.remote_srqn = 0x502 },
	     "opcode=IBV_WR_RDMA_WRITE remote_addr=0x500 rkey=0x501 remote_qpn=0x502");
	destroy_qp(known);
}

void call_posts(void)
{
	struct known known;
	struct ibv_qp *qp;

	sges[0] = rig_sge(&rig, 32, 8);
	sges[1] = (struct ibv_sge){ (uintptr_t)rig.buffer + 128, 16, 0x22 };
	sges[2] = (struct ibv_sge){ 0x3000, 32, 0x33 };
	cq = make_cq(64, -1);
	known = make_qp(rig_qp_attr(&rig, IBV_QPT_RC, cq.object, 32, 0), cq.serial, 0);
	qp = known.object;
	connect_qp(known, qp->qp_num);

	post_every_opcode(qp);
	bind_windows(qp);
	mock_run(qp);
	refuse_receive(qp);
	refuse_send(qp);
	refuse_newer_opcodes(qp);
	poll_one(cq, qp, 20, text("opcode=IBV_WC_RECV byte_len=8 src_qp=%u", qp->qp_num));
	fail_on_the_wire(known);
	destroy_qp(known);
	post_datagram();
	post_to_remote_srq();
	destroy_cq(cq);
}
