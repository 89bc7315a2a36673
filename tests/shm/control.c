// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Control calls: what they refuse, and the QP state machine. */
#include <endian.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/shm/fixture.h"

static void each_step_takes_exactly_its_attributes(void **state)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct ibv_qp_attr attr;

		make_pair(types[i]);
		attr = qp_attrs(&b.card);
		for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++) {
			int mask = IBV_QP_STATE | qp_required(types[i], attr.qp_state);
			int foreign = types[i] == IBV_QPT_UD ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY;

			for (int bit = 2; bit <= mask; bit *= 2)
				if (mask & bit)
					assert_int_equal(ibv_modify_qp(a.qp, &attr, mask & ~bit),
							 EINVAL);
			assert_int_equal(ibv_modify_qp(a.qp, &attr, mask | foreign), EINVAL);
			assert_int_equal(qp_state(a.qp), attr.qp_state - 1);
			assert_ok(ibv_modify_qp(a.qp, &attr, mask));
		}
	}
}

static void states_cannot_be_skipped_or_gone_back_to(void **state)
{
	struct ibv_qp_attr attr;

	make_pair(IBV_QPT_RC);
	attr = qp_attrs(&b.card);
	attr.qp_state = IBV_QPS_RTR;
	assert_int_equal(
		ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | qp_required(IBV_QPT_RC, IBV_QPS_RTR)),
		EINVAL);
	join_pair();
	assert_int_equal(
		ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | qp_required(IBV_QPT_RC, IBV_QPS_RTR)),
		EINVAL);
	assert_int_equal(qp_set_state(a.qp, IBV_QPS_SQE), EINVAL);
	assert_ok(qp_set_state(a.qp, IBV_QPS_ERR));
	assert_int_equal(qp_set_state(a.qp, IBV_QPS_RTS), EINVAL);
}

#define assert_bad_value(to, field, value)                                                      \
	do {                                                                                    \
		struct ibv_qp_attr attr = qp_attrs(&b.card);                                    \
		qp_raise_to(a.qp, attr, (to)-1);                                                \
		attr.qp_state = to;                                                             \
		attr.field = value;                                                             \
		assert_int_equal(                                                               \
			ibv_modify_qp(a.qp, &attr, IBV_QP_STATE | qp_required(IBV_QPT_RC, to)), \
			EINVAL);                                                                \
	} while (0)

static void values_out_of_range_are_refused(void **state)
{
	make_pair(IBV_QPT_RC);
	assert_bad_value(IBV_QPS_INIT, port_num, 2);
	assert_bad_value(IBV_QPS_INIT, pkey_index, 1);
	assert_bad_value(IBV_QPS_RTR, path_mtu, 0);
	assert_bad_value(IBV_QPS_RTR, path_mtu, IBV_MTU_4096 + 1);
	assert_bad_value(IBV_QPS_RTR, dest_qp_num, 1 << 24);
	assert_bad_value(IBV_QPS_RTR, min_rnr_timer, 32);
	assert_bad_value(IBV_QPS_RTR, max_dest_rd_atomic, 17);
	assert_bad_value(IBV_QPS_RTR, ah_attr.port_num, 0);
	assert_bad_value(IBV_QPS_RTR, ah_attr.grh.sgid_index, 1);
	assert_bad_value(IBV_QPS_RTS, timeout, 32);
	assert_bad_value(IBV_QPS_RTS, retry_cnt, 8);
	assert_bad_value(IBV_QPS_RTS, rnr_retry, 8);
}

static void error_flushes_everything_in_order(void **state)
{
	struct request silent;

	connect_pair(IBV_QPT_RC);
	silent = simple(IBV_WR_SEND, 8);
	silent.wr.send_flags = 0;
	for (silent.wr.wr_id = 0; silent.wr.wr_id < 2; silent.wr.wr_id++)
		assert_ok(post(a.qp, silent));
	assert_ok(post_receive(a.qp, &a.host, 2, 8));
	assert_ok(qp_set_state(a.qp, IBV_QPS_ERR));
	assert_ok(post_receive(a.qp, &a.host, 3, 8));
	silent.wr.wr_id = 4;
	assert_ok(post(a.qp, silent));
	for (uint64_t id = 0; id <= 4; id++) {
		struct ibv_wc wc = next_completion(a.cq);

		assert_int_equal(wc.wr_id, id);
		assert_int_equal(wc.status, IBV_WC_WR_FLUSH_ERR);
		assert_int_equal(wc.qp_num, a.qp->qp_num);
	}
	assert_quiet(&a);
}

static void reset_empties_a_qp_for_another_use(void **state)
{
	connect_pair(IBV_QPT_RC);
	for (int i = 0; i < DEPTH; i++) {
		assert_ok(post_receive(b.qp, &b.host, 0, 8));
		assert_ok(post(a.qp, simple(IBV_WR_RDMA_WRITE, 8)));
	}
	assert_quiet(&b);
	assert_ok(qp_set_state(a.qp, IBV_QPS_RESET));
	assert_ok(qp_set_state(b.qp, IBV_QPS_RESET));
	assert_quiet(&a);
	assert_int_equal(post_receive(b.qp, &b.host, 0, 8), EINVAL);
	join_pair();
	assert_ok(post_receive(b.qp, &b.host, 64, 8));
	assert_ok(post(a.qp, simple(IBV_WR_SEND, 8)));
	assert_int_equal(next_completion(b.cq).wr_id, 64);
}

static void a_drained_queue_holds_new_requests(void **state)
{
	struct ibv_qp_attr drain = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	connect_pair(IBV_QPT_RC);
	assert_ok(post(a.qp, simple(IBV_WR_SEND, 8)));
	assert_ok(ibv_modify_qp(a.qp, &drain, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	assert_ok(post(a.qp, simple(IBV_WR_RDMA_WRITE, 8)));
	assert_false(readable(a.host.context->async_fd, 0));
	assert_ok(post_receive(b.qp, &b.host, 64, 8));
	assert_int_equal(next_event(a.host.context).event_type, IBV_EVENT_SQ_DRAINED);
	assert_int_equal(next_completion(a.cq).opcode, IBV_WC_SEND);
	assert_quiet(&a);
	assert_ok(qp_set_state(a.qp, IBV_QPS_RTS));
	assert_int_equal(next_completion(a.cq).opcode, IBV_WC_RDMA_WRITE);
}

static void objects_in_use_cannot_be_destroyed(void **state)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(a.host.context);
	struct ibv_cq *cq = ibv_create_cq(a.host.context, 1, NULL, channel, 0);

	make_pair(IBV_QPT_RC);
	assert_int_equal(ibv_destroy_cq(a.cq), EBUSY);
	assert_int_equal(ibv_dealloc_pd(a.host.pd), EBUSY);
	assert_int_equal(ibv_destroy_comp_channel(channel), EBUSY);
	assert_ok(ibv_destroy_cq(cq));
	assert_ok(ibv_destroy_comp_channel(channel));
}

static void stated_limits_are_the_real_ones(void **state)
{
	struct ibv_qp_init_attr_ex plan;
	struct ibv_device_attr device;

	assert_ok(ibv_query_device(a.host.context, &device));
	assert_refused(ibv_create_cq(a.host.context, device.max_cqe + 1, NULL, NULL, 0), EINVAL);
	assert_refused(ibv_create_cq(a.host.context, 0, NULL, NULL, 0), EINVAL);
	assert_refused(ibv_create_cq(a.host.context, 1, NULL, NULL, 1), EINVAL);
	plan = qp_plan(&a.host, IBV_QPT_RC, ibv_create_cq(a.host.context, 1, NULL, NULL, 0),
		       device.max_qp_wr + 1);
	assert_refused(ibv_create_qp_ex(a.host.context, &plan), EINVAL);
	plan.cap = (struct ibv_qp_cap){ device.max_qp_wr, device.max_qp_wr, device.max_sge + 1, 1 };
	assert_refused(ibv_create_qp_ex(a.host.context, &plan), EINVAL);
	plan.cap.max_send_sge--;
	adopt_qp(&a, ibv_create_qp_ex(a.host.context, &plan));
}

static void registration_checks_flags_and_pages(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	uint8_t *memory = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_pd *pd = a.host.pd;
	struct ibv_mr *mr;

	assert_refused(ibv_reg_mr(pd, a.host.memory, 8, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	assert_refused(ibv_reg_mr(pd, a.host.memory, 8, IBV_ACCESS_REMOTE_ATOMIC), EINVAL);
	assert_refused(ibv_reg_mr(pd, a.host.memory, 0, 0), EINVAL);
	assert_refused(ibv_reg_mr(pd, a.host.memory, SIZE_MAX - 8, 0), EINVAL);
	assert_refused(ibv_reg_mr(pd, memory, page, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	munmap(memory + page, page);
	assert_refused(ibv_reg_mr(pd, memory, page + 1, 0), EFAULT);
	mr = ibv_reg_mr(pd, memory, page, IBV_ACCESS_REMOTE_READ);
	assert_non_null(mr);
	assert_ok(ibv_dereg_mr(mr));
	munmap(memory, page);
}

static void what_is_left_out_says_so(void **state)
{
	struct ibv_xrcd_init_attr xrcd = { .fd = -1 };
	struct ibv_qp_init_attr_ex plan;

	make_pair(IBV_QPT_UD);
	assert_refused(ibv_open_xrcd(a.host.context, &xrcd), EOPNOTSUPP);
	assert_refused(ibv_alloc_mw(a.host.pd, IBV_MW_TYPE_1), EOPNOTSUPP);
	assert_refused(ibv_reg_mr(a.host.pd, a.host.memory, 8, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
	assert_refused(ibv_import_device(a.host.context->cmd_fd), EOPNOTSUPP);
	assert_int_equal(ibv_attach_mcast(a.qp, &(union ibv_gid){ .raw = { 0xff } }, 0xc001),
			 EOPNOTSUPP);
	plan = qp_plan(&a.host, IBV_QPT_XRC_SEND, a.cq, 1);
	assert_refused(ibv_create_qp_ex(a.host.context, &plan), EOPNOTSUPP);
	connect_pair(IBV_QPT_RC);
	assert_int_equal(post(a.qp, simple(IBV_WR_SEND_WITH_INV, 8)), EOPNOTSUPP);
	assert_int_equal(post(a.qp, simple(15 /* atomic write */, 8)), EOPNOTSUPP);
	assert_int_equal(post(a.qp, simple(99, 8)), EINVAL);
}

static void the_port_has_one_gid_and_one_pkey(void **state)
{
	struct ibv_context *context = a.host.context;
	struct ibv_gid_entry entries[2];
	__be16 pkey;

	assert_int_equal(ibv_query_gid_table(context, entries, 2, 0), 1);
	assert_int_equal(entries->gid.global.interface_id, ibv_get_device_guid(context->device));
	assert_int_equal(be64toh(entries->gid.global.subnet_prefix), 0xfe80ULL << 48);
	assert_int_equal(ibv_query_gid_ex(context, 1, 1, entries, 0), EINVAL);
	assert_int_equal(ibv_query_gid(context, 2, 0, &entries->gid), -1);
	assert_ok(ibv_query_pkey(context, 1, 0, &pkey));
	assert_int_equal(pkey, 0xffff);
	assert_int_equal(ibv_get_pkey_index(context, 1, pkey), 0);
	assert_int_equal(ibv_get_pkey_index(context, 1, 0), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(each_step_takes_exactly_its_attributes),
		TEST(states_cannot_be_skipped_or_gone_back_to),
		TEST(values_out_of_range_are_refused),
		TEST(error_flushes_everything_in_order),
		TEST(reset_empties_a_qp_for_another_use),
		TEST(a_drained_queue_holds_new_requests),
		TEST(objects_in_use_cannot_be_destroyed),
		TEST(stated_limits_are_the_real_ones),
		TEST(registration_checks_flags_and_pages),
		TEST(what_is_left_out_says_so),
		TEST(the_port_has_one_gid_and_one_pkey),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
