// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Every kind of queue, with its receives and events, all alive at once for the state dump. */
#include <fcntl.h>

#include "tests/hook/calls/calls.h"

#define ALL_QP_ATTRIBUTES (((IBV_QP_DEST_QPN << 1) - 1) | IBV_QP_RATE_LIMIT)

static struct known cq;

static void make_cq_with_channel(struct ibv_comp_channel *channel)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 20,
		.channel = channel,
		.comp_vector = 2,
		.wc_flags = IBV_WC_EX_WITH_SRC_QP,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
		.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
	};
	struct ibv_cq *made;
	const char *fields;

	REFUSED(CMD_CREATE_CQ, ENOMEM, !ibv_create_cq(rig.context, 10, NULL, NULL, 1));
	expect("create_cq context=1 asked_cqe=10 comp_vector=1 ret=%d", ENOMEM);

	made = ibv_cq_ex_to_cq(ibv_create_cq_ex(rig.context, &attr));
	MUST(made && attr.wc_flags == IBV_WC_EX_WITH_SRC_QP);
	made->cq_context = made;
	fields = text("cq=%u context=1 comp_vector=2 has_channel=1 extended=1 wc_flags=%d flags=%d",
		      ++serials.cq, IBV_WC_EX_WITH_SRC_QP, IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN);
	expect("create_cq %s asked_cqe=20 cqe=31", fields);
	MUST(!ibv_resize_cq(made, 40));
	cq = (struct known){ made, serials.cq, text("%s asked_cqe=40 cqe=63", fields) };
	expect("resize_cq %s", cq.fields);
	expect_in_dump("state_cq", cq.fields);
}

static void notify(struct ibv_comp_channel *channel)
{
	struct ibv_cq *woken;
	void *context;

	MUST(!ibv_req_notify_cq(cq.object, 1));
	expect("req_notify_cq cq=%u solicited_only=1", cq.serial);
	mock_cq_event(cq.object);
	MUST(!ibv_get_cq_event(channel, &woken, &context) && woken == cq.object);
	expect("cq_event cq=%u", cq.serial);
	ibv_ack_cq_events(woken, 1);
}

static void raise_event(enum ibv_event_type type, uint32_t element, const char *fields)
{
	struct ibv_async_event event;

	mock_async_event(rig.context, type, element);
	MUST(!ibv_get_async_event(rig.context, &event) && event.event_type == type);
	expect("async_event %s", fields);
	ibv_ack_async_event(&event);
}

static void use_srq(struct known known)
{
	struct ibv_qp_init_attr_ex attr = rig_qp_attr(&rig, IBV_QPT_RC, cq.object, 4, 0);
	struct ibv_sge sges[9] = { rig_sge(&rig, 8, 100), { 0x5000, 28, 0x55 } };
	struct ibv_recv_wr *bad, wr = { .wr_id = 0x51, .sg_list = sges, .num_sge = 2 };
	const char *owner = text("wr_id=0x51 srq=%u", known.serial);
	struct known qp;

	attr.srq = known.object;
	qp = make_qp(attr, cq.serial, known.serial);
	MUST(!ibv_post_srq_recv(known.object, &wr, &bad));
	expect("post_recv %s %s", owner, sge_fields(sges, 2));
	expect_sges(text("%s queue=2", owner), sges, 2);
	MUST(mock_receive(qp.object, 90, 0x77));
	poll_one(cq, qp.object, 0x51, "opcode=IBV_WC_RECV byte_len=90 src_qp=0x77");

	wr.num_sge = ARRAY_SIZE(sges);
	MUST(ibv_post_srq_recv(known.object, &wr, &bad) == EINVAL && bad == &wr);
	expect("post_recv %s %s", owner, sge_fields(sges, wr.num_sge));
	expect_sges(text("%s queue=2", owner), sges, wr.num_sge);
	expect("post_failed %s %s queue=2 opcode=255 ret=%d batch=1 retracted=1", owner,
	       sge_fields(sges, wr.num_sge), EINVAL);
	destroy_qp(qp);
}

static struct known make_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 10, .max_sge = 2 } };
	struct ibv_srq *srq = ibv_create_srq(rig.pd, &init);
	struct known known = { srq, ++serials.srq };

	MUST(srq);
	known.fields = text("srq=%u pd=1 asked_max_wr=10 asked_max_sge=2 max_wr=%u max_sge=%u",
			    known.serial, init.attr.max_wr, init.attr.max_sge);
	expect("create_srq %s", known.fields);
	MUST(!ibv_modify_srq(srq, &(struct ibv_srq_attr){ .srq_limit = 3 }, IBV_SRQ_LIMIT));
	known.fields = text("%s srq_limit=3", known.fields);
	expect("modify_srq %s", known.fields);
	expect_in_dump("state_srq", known.fields);
	use_srq(known);
	raise_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq->handle,
		    text("event_type=IBV_EVENT_SRQ_LIMIT_REACHED srq=%u", known.serial));
	return known;
}

static void destroy_srq(struct known srq)
{
	MUST(!ibv_destroy_srq(srq.object));
	expect("destroy_srq %s", srq.fields);
}

static void use_wq(struct known known)
{
	struct ibv_sge sges[] = { rig_sge(&rig, 16, 60), { 0x6000, 4, 0x66 } };
	struct ibv_recv_wr *bad, wr = { .wr_id = 0x61, .sg_list = sges, .num_sge = 2 };
	struct ibv_wq *wq = known.object;
	const char *owner = text("wr_id=0x61 qp_num=%u", wq->wq_num);

	MUST(!ibv_post_wq_recv(wq, &wr, &bad));
	expect("post_recv %s wq=%u %s", owner, known.serial, sge_fields(sges, 2));
	expect_sges(text("%s queue=3", owner), sges, 2);
	MUST(mock_receive_wq(wq, 50));
	poll_one(cq, NULL, 0x61, text("%s opcode=IBV_WC_RECV byte_len=50", owner));
	raise_event(IBV_EVENT_WQ_FATAL, wq->handle,
		    text("event_type=IBV_EVENT_WQ_FATAL wq=%u", known.serial));
}

static struct known make_wq(void)
{
	struct ibv_wq_init_attr init = { .max_wr = 8, .max_sge = 2, .pd = rig.pd, .cq = cq.object };
	struct ibv_wq_attr ready = { .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY };
	struct ibv_wq *wq = ibv_create_wq(rig.context, &init);
	struct known known = { wq, ++serials.wq };

	MUST(wq);
	known.fields = text("wq=%u wq_num=%u pd=1 cq=%u max_wr=%u max_sge=%u", known.serial,
			    wq->wq_num, cq.serial, init.max_wr, init.max_sge);
	expect("create_wq %s", known.fields);
	MUST(!ibv_modify_wq(wq, &ready));
	known.fields = text("%s state=%d", known.fields, IBV_WQS_RDY);
	expect("modify_wq %s", known.fields);
	expect_in_dump("state_wq", known.fields);
	use_wq(known);
	return known;
}

static void use_xrcd(struct ibv_xrcd *xrcd)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = 5, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = rig.pd,
		.xrcd = xrcd,
		.cq = cq.object,
	};
	struct known srq = { ibv_create_srq_ex(rig.context, &init), ++serials.srq };
	uint32_t number;

	MUST(srq.object && !ibv_get_srq_num(srq.object, &number));
	srq.fields = text("srq=%u pd=1 xrcd=1 cq=%u srq_num=%u asked_max_wr=5 asked_max_sge=1 "
			  "max_wr=%u max_sge=%u srq_type=IBV_SRQT_XRC",
			  srq.serial, cq.serial, number, init.attr.max_wr, init.attr.max_sge);
	expect("create_srq %s", srq.fields);
	destroy_srq(srq);

	destroy_qp(make_qp((struct ibv_qp_init_attr_ex){ .qp_type = IBV_QPT_XRC_RECV,
							 .comp_mask = IBV_QP_INIT_ATTR_XRCD,
							 .xrcd = xrcd },
			   0, 0));
}

/* Destroying such a QP crashes libmlx5 44 here, even untraced, so it stays open. */
static void open_shared_qp(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_open_attr share = {
		.comp_mask = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
		.qp_num = 0x999,
		.xrcd = xrcd,
		.qp_type = IBV_QPT_XRC_RECV,
	};
	static struct ibv_qp *volatile opened;

	opened = ibv_open_qp(rig.context, &share);
	MUST(opened);
	expect("create_qp qp=%u qp_num=0x999 context=1 xrcd=1 qp_type=IBV_QPT_XRC_RECV origin=2",
	       ++serials.qp);
}

static struct known make_xrcd(void)
{
	struct ibv_xrcd_init_attr init = { IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1,
					   O_CREAT };
	struct known known = { ibv_open_xrcd(rig.context, &init), ++serials.xrcd,
			       text("xrcd=1 context=1 oflags=%d", O_CREAT) };

	MUST(known.object);
	expect("open_xrcd %s", known.fields);
	expect_in_dump("state_xrcd", known.fields);
	use_xrcd(known.object);
	return known;
}

/* No device would take all these at once, but the mock kernel does. */
static const char *set_every_attribute(struct ibv_qp *qp)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.cur_qp_state = IBV_QPS_SQD,
		.path_mtu = IBV_MTU_512,
		.path_mig_state = IBV_MIG_ARMED,
		.qkey = 101,
		.rq_psn = 102,
		.sq_psn = 103,
		.dest_qp_num = 104,
		.qp_access_flags = 6,
		.cap = { 105, 106, 107, 108, 109 },
		.ah_attr = { { { { 0xfe, 0x80, [15] = 8 } }, 110, 0, 111, 112 },
			     113,
			     14,
			     3,
			     7,
			     1,
			     1 },
		.alt_ah_attr = { { { { 0xfe, 0x80, [15] = 9 } }, 120, 4, 121, 122 },
				 123,
				 13,
				 2,
				 8,
				 1,
				 2 },
		.pkey_index = 130,
		.alt_pkey_index = 131,
		.en_sqd_async_notify = 1,
		.max_rd_atomic = 132,
		.max_dest_rd_atomic = 133,
		.min_rnr_timer = 21,
		.port_num = 1,
		.timeout = 22,
		.retry_cnt = 5,
		.rnr_retry = 6,
		.alt_port_num = 2,
		.alt_timeout = 23,
		.rate_limit = 134,
	};

	MUST(!ibv_modify_qp(qp, &attr, ALL_QP_ATTRIBUTES));
	return text(
		"attr_mask=%d qp_state=IBV_QPS_RTS cur_qp_state=IBV_QPS_SQD path_mtu=IBV_MTU_512 "
		"path_mig_state=2 qkey=101 rq_psn=102 sq_psn=103 dest_qp_num=104 "
		"qp_access_flags=6 new_max_send_wr=105 new_max_recv_wr=106 new_max_send_sge=107 "
		"new_max_recv_sge=108 new_max_inline_data=109 dgid=fe80::8 flow_label=110 "
		"hop_limit=111 traffic_class=112 dlid=113 sl=14 src_path_bits=3 static_rate=7 "
		"is_global=1 ah_port_num=1 alt_dgid=fe80::9 alt_flow_label=120 alt_sgid_index=4 "
		"alt_hop_limit=121 alt_traffic_class=122 alt_dlid=123 alt_sl=13 "
		"alt_src_path_bits=2 alt_static_rate=8 alt_is_global=1 alt_ah_port_num=2 "
		"pkey_index=130 alt_pkey_index=131 en_sqd_async_notify=1 max_rd_atomic=132 "
		"max_dest_rd_atomic=133 min_rnr_timer=21 port_num=1 timeout=22 retry_cnt=5 "
		"rnr_retry=6 alt_port_num=2 alt_timeout=23 rate_limit=134 sgid=" OWN_GID
		" gid_type=IBV_GID_TYPE_IB " LOCAL_PORT,
		ALL_QP_ATTRIBUTES);
}

static struct known make_modified_qp(void)
{
	struct ibv_qp_init_attr_ex init = rig_qp_attr(&rig, IBV_QPT_RC, cq.object, 5, 0), copy;
	/* The port has no GID of that index. */
	struct ibv_qp_attr bad = { .qp_state = IBV_QPS_RTR,
				   .qkey = 1,
				   .ah_attr = {
					   .grh.sgid_index = 3, .is_global = 1, .port_num = 1 } };
	const char *new_caps = "max_send_wr=105 max_recv_wr=106 max_send_sge=107 max_recv_sge=108 "
			       "max_inline_data=109";
	const char *event, *attributes;
	struct known known;
	struct ibv_qp *qp;

	init.sq_sig_all = 1;
	copy = init;
	REFUSED(CMD_CREATE_QP, ENOMEM, !ibv_create_qp_ex(rig.context, &copy));
	expect("create_qp %s ret=%d", qp_fields(NULL, &init, &(struct ibv_qp_cap){}, cq.serial),
	       ENOMEM);

	known = make_qp(init, cq.serial, 0);
	qp = known.object;
	event = text("modify_qp qp=%u qp_num=%u", known.serial, qp->qp_num);
	REFUSED(CMD_MODIFY_QP, EINVAL, ibv_modify_qp(qp, &bad, IBV_QP_STATE | IBV_QP_AV) == EINVAL);
	expect("%s attr_mask=%d qp_state=IBV_QPS_RTR sgid_index=3 is_global=1 ah_port_num=1 " LOCAL_PORT
	       " ret=%d",
	       event, IBV_QP_STATE | IBV_QP_AV, EINVAL);
	attributes = set_every_attribute(qp);
	expect("%s %s", event, attributes);
	expect_in_dump("state_qp", text("%s %s %s", known.fields, attributes, new_caps));
	raise_event(IBV_EVENT_QP_FATAL, qp->handle,
		    text("event_type=IBV_EVENT_QP_FATAL qp_num=%u", qp->qp_num));
	return known;
}

static void join_group(void)
{
	struct known known = make_qp(rig_qp_attr(&rig, IBV_QPT_UD, cq.object, 4, 0), cq.serial, 0);
	const union ibv_gid group = { { 0xff, 0x12, [15] = 1 } };
	struct ibv_qp *qp = known.object;

	MUST(!ibv_attach_mcast(qp, &group, 0xc001));
	expect("attach_mcast qp_num=%u gid=ff12::1 lid=0xc001", qp->qp_num);
	REFUSED(CMD_DESTROY_QP, EBUSY, ibv_destroy_qp(qp) == EBUSY);
	expect("destroy_qp qp=%u qp_num=%u ret=%d", known.serial, qp->qp_num, EBUSY);
	MUST(!ibv_detach_mcast(qp, &group, 0xc001));
	expect("detach_mcast qp_num=%u gid=ff12::1 lid=0xc001", qp->qp_num);
	destroy_qp(known);
}

void call_queues(void)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(rig.context);
	struct known srq, wq, xrcd, qp, ah, mw;

	MUST(channel);
	make_cq_with_channel(channel);
	notify(channel);
	srq = make_srq();
	wq = make_wq();
	xrcd = make_xrcd();
	qp = make_modified_qp();
	join_group();
	ah = make_ah();
	expect_in_dump("state_ah", ah.fields);
	mw = make_mw(IBV_MW_TYPE_1);
	expect_in_dump("state_mw", mw.fields);
	raise_event(IBV_EVENT_CQ_ERR, ((struct ibv_cq *)cq.object)->handle,
		    text("event_type=IBV_EVENT_CQ_ERR cq=%u", cq.serial));
	raise_event(IBV_EVENT_PORT_ERR, 1, "event_type=IBV_EVENT_PORT_ERR port=1");

	check_dump();

	open_shared_qp(xrcd.object);
	destroy_mw(mw);
	destroy_ah(ah);
	destroy_qp(qp);
	MUST(!ibv_close_xrcd(xrcd.object));
	expect("close_xrcd %s", xrcd.fields);
	MUST(!ibv_destroy_wq(wq.object));
	expect("destroy_wq %s", wq.fields);
	destroy_srq(srq);
	destroy_cq(cq);
	MUST(!ibv_destroy_comp_channel(channel));
}
