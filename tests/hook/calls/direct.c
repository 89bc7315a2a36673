// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* QPs and CQs that are made by a provider's own calls, and so are first seen at a modify. */
#include <dlfcn.h>

#include <infiniband/efadv.h>
#include <infiniband/mlx5dv.h>

#include "tests/hook/calls/calls.h"

/* A program that was linked to the provider would not let the test double stand in for it. */
#define DIRECT(library, function) ((__typeof__(&function))provider_function(library, #function))

static void *provider_function(const char *library, const char *name)
{
	void *provider = dlopen(library, RTLD_NOW);
	void *function = provider ? dlsym(provider, name) : NULL;

	MUST(function);
	return function;
}

static struct known adopt_cq(struct ibv_cq_ex *made)
{
	struct ibv_cq *cq = ibv_cq_ex_to_cq(made);
	struct known known = { cq, ++serials.cq };

	MUST(cq);
	cq->cq_context = cq;
	known.fields = text("cq=%u context=1 cqe=%d extended=1 origin=1", known.serial, cq->cqe);
	expect("create_cq %s duration_ns=0", known.fields);
	return known;
}

static struct known adopt_qp(struct ibv_qp *qp, struct known cq)
{
	struct known known = { qp, ++serials.qp };
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	MUST(qp && !ibv_query_qp(qp, &attr, IBV_QP_CAP, &init));
	expect("create_qp qp=%u qp_num=%u context=1 pd=1 send_cq=%u recv_cq=%u qp_type=%d origin=1 "
	       "max_send_wr=%u max_recv_wr=%u max_send_sge=%u max_recv_sge=%u max_inline_data=%u "
	       "duration_ns=0",
	       known.serial, qp->qp_num, cq.serial, cq.serial, qp->qp_type, init.cap.max_send_wr,
	       init.cap.max_recv_wr, init.cap.max_send_sge, init.cap.max_recv_sge,
	       init.cap.max_inline_data);
	connect_qp(known, qp->qp_num);
	return known;
}

static void post_receive(struct ibv_qp *qp, uint64_t wr_id)
{
	struct ibv_sge sge = rig_sge(&rig, 1024, 256);
	struct ibv_recv_wr *bad, wr = { wr_id, NULL, &sge, 1 };

	MUST(!ibv_post_recv(qp, &wr, &bad));
	expect("post_recv wr_id=%" PRIu64 " qp_num=%u %s", wr_id, qp->qp_num, sge_fields(&sge, 1));
}

/* A signalled send of 20 bytes to the QP itself, by either API. */
static void send_to_self(struct ibv_qp *qp, struct ibv_ah *ah, uint64_t wr_id, bool builder)
{
	struct ibv_sge sge = rig_sge(&rig, 0, 20);
	struct ibv_send_wr *bad, wr = { wr_id,
					NULL,
					&sge,
					1,
					IBV_WR_SEND,
					IBV_SEND_SIGNALED,
					.wr.ud = { ah, qp->qp_num, RIG_QKEY } };
	struct ibv_qp_ex *extended = ibv_qp_to_qp_ex(qp);

	if (builder) {
		ibv_wr_start(extended);
		extended->wr_id = wr_id;
		extended->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_send(extended);
		ibv_wr_set_sge(extended, sge.lkey, sge.addr, sge.length);
		if (ah)
			ibv_wr_set_ud_addr(extended, ah, qp->qp_num, RIG_QKEY);
	}
	MUST(!(builder ? ibv_wr_complete(extended) : ibv_post_send(qp, &wr, &bad)));
	expect("post_send wr_id=%" PRIu64 " qp_num=%u %s opcode=IBV_WR_SEND send_flags=2 %s", wr_id,
	       qp->qp_num, sge_fields(&sge, 1),
	       ah ? text("ah=%p remote_qpn=%u remote_qkey=0x1234", (void *)ah, qp->qp_num) : "");
	mock_run(qp);
}

static void exchange(struct ibv_qp *qp, struct known cq, struct ibv_ah *ah)
{
	for (int builder = 0; builder <= 1; builder++) {
		post_receive(qp, 2);
		send_to_self(qp, ah, 1, builder);
		poll_one(cq, qp, 1, "opcode=IBV_WC_SEND");
		poll_one(cq, qp, 2,
			 text("opcode=IBV_WC_RECV byte_len=%d src_qp=%u",
			      qp->qp_type == IBV_QPT_UD ? 60 : 20, qp->qp_num));
	}
}

static struct ibv_cq_init_attr_ex cq_attr = {
	.cqe = 16,
	.wc_flags = IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_SRC_QP,
};

static void use_mlx5dv(bool has_readers)
{
	struct ibv_cq_init_attr_ex asked =
		has_readers ? cq_attr : (struct ibv_cq_init_attr_ex){ 16 };
	struct known cq =
		adopt_cq(DIRECT("libmlx5.so.1", mlx5dv_create_cq)(rig.context, &asked, NULL));
	struct ibv_qp_init_attr_ex attr =
		rig_qp_attr(&rig, IBV_QPT_RC, cq.object, 8, IBV_QP_EX_WITH_SEND);
	struct known qp =
		adopt_qp(DIRECT("libmlx5.so.1", mlx5dv_create_qp)(rig.context, &attr, NULL), cq);

	if (has_readers) {
		exchange(qp.object, cq, NULL);
	} else {
		post_receive(qp.object, 3);
		MUST(mock_receive(qp.object, 10, 11));
		poll_one(cq, NULL, 3,
			 "opcode=IBV_WC_RECV qp_num=0xffffffff byte_len=0xffffffff "
			 "src_qp=0xffffffff");
	}
	destroy_qp(qp);
	destroy_cq(cq);
}

void call_mlx5dv(void)
{
	use_mlx5dv(true);
	use_mlx5dv(false);
}

static void fail_srd(struct known qp, struct known cq, struct ibv_ah *ah)
{
	struct ibv_qp *verbs_qp = qp.object;

	post_receive(verbs_qp, 5);
	mock_fail(verbs_qp, IBV_WC_RNR_RETRY_EXC_ERR, 0);
	send_to_self(verbs_qp, ah, 4, true);
	poll_error(cq, verbs_qp, 4, "status=IBV_WC_RNR_RETRY_EXC_ERR vendor_err=10");
	expect("qp_path qp=%u qp_num=%u " LOCAL_PORT, qp.serial, verbs_qp->qp_num);
	poll_error(cq, verbs_qp, 5, "status=IBV_WC_WR_FLUSH_ERR vendor_err=1");
}

static void use_srd(struct ibv_ah *ah)
{
	struct efadv_qp_init_attr srd = { .driver_qp_type = EFADV_QP_DRIVER_TYPE_SRD };
	struct efadv_cq_init_attr plain = {};
	struct known cq = adopt_cq(DIRECT("libefa.so.1", efadv_create_cq)(rig.context, &cq_attr,
									  &plain, sizeof(plain)));
	struct ibv_qp_init_attr_ex attr =
		rig_qp_attr(&rig, IBV_QPT_DRIVER, cq.object, 8, IBV_QP_EX_WITH_SEND);
	struct known qp = adopt_qp(
		DIRECT("libefa.so.1", efadv_create_qp_ex)(rig.context, &attr, &srd, sizeof(srd)),
		cq);

	exchange(qp.object, cq, ah);
	fail_srd(qp, cq, ah);
	destroy_qp(qp);
	destroy_cq(cq);
}

void call_efa(void)
{
	struct known ah = make_ah();

	expect_in_dump("state_ah", ah.fields);
	check_dump();
	for (int64_t wc_flags = -1; wc_flags <= 0; wc_flags++) {
		struct known cq = make_cq(16, wc_flags ? wc_flags : IBV_WC_EX_WITH_SRC_QP);
		struct known qp =
			make_qp(rig_qp_attr(&rig, IBV_QPT_UD, cq.object, 8, IBV_QP_EX_WITH_SEND),
				cq.serial, 0);

		connect_qp(qp, 0);
		exchange(qp.object, cq, ah.object);
		destroy_qp(qp);
		destroy_cq(cq);
	}
	use_srd(ah.object);
	destroy_ah(ah);
}
