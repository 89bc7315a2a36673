// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What requests do, and how they fail, beyond the scenarios of tests/cases/faults.c. */
#include <endian.h>

#include "tests/shm/fixture.h"
#include "util/clock.h"

static void slots_come_back_only_when_polled(void **state)
{
	connect_pair(IBV_QPT_RC);
	for (int i = 0; i < DEPTH; i++) {
		assert_ok(post_receive(b.qp, &b.host, 0, 8));
		assert_ok(post(a.qp, simple(IBV_WR_SEND, 8)));
	}
	qp_state(a.qp);
	assert_int_equal(post(a.qp, simple(IBV_WR_SEND, 8)), ENOMEM);
	assert_int_equal(post_receive(b.qp, &b.host, 0, 8), ENOMEM);
	assert_completes(a, IBV_WC_SUCCESS);
	assert_completes(b, IBV_WC_SUCCESS);
	assert_ok(post_receive(b.qp, &b.host, 0, 8));
	assert_ok(post(a.qp, simple(IBV_WR_SEND, 8)));
	assert_int_equal(post(a.qp, simple(IBV_WR_SEND, 8)), ENOMEM);
}

static void a_fence_waits_for_the_read_before_it(void **state)
{
	struct request read, write;
	struct ibv_send_wr *bad;

	connect_pair(IBV_QPT_RC);
	random_fill(b.host.memory, 256, 2);
	read = simple(IBV_WR_RDMA_READ, 256);
	write = request(&a.host, IBV_WR_RDMA_WRITE, 0, 256, &b.card, 256);
	write.wr.send_flags |= IBV_SEND_FENCE;
	read.wr.sg_list = &read.sge;
	write.wr.sg_list = &write.sge;
	read.wr.num_sge = write.wr.num_sge = 1;
	read.wr.next = &write.wr;
	assert_ok(ibv_post_send(a.qp, &read.wr, &bad));
	assert_completes(a, IBV_WC_SUCCESS);
	assert_completes(a, IBV_WC_SUCCESS);
	assert_memory_equal(b.host.memory + 256, b.host.memory, 256);
}

static void inline_data_is_copied_at_the_post_and_needs_no_key(void **state)
{
	char text[] = "as it was when it was posted";
	struct request r;

	connect_pair(IBV_QPT_RC);
	r = simple(IBV_WR_SEND, sizeof(text));
	r.sge = (struct ibv_sge){ (uintptr_t)text, sizeof(text), 0 };
	r.wr.send_flags |= IBV_SEND_INLINE;
	assert_ok(post(a.qp, r));
	text[0] = '!';
	assert_ok(post_receive(b.qp, &b.host, 0, 64));
	assert_int_equal(next_completion(b.cq).byte_len, sizeof(text));
	assert_string_equal((char *)b.host.memory, "as it was when it was posted");
	r.wr.opcode = IBV_WR_RDMA_READ;
	assert_int_equal(post(a.qp, r), EINVAL);
}

static void assert_fails(struct request r, enum ibv_wc_status status, enum ibv_qp_state responder)
{
	assert_ok(post(a.qp, r));
	assert_completes(a, status);
	assert_int_equal(qp_state(a.qp), IBV_QPS_ERR);
	assert_int_equal(qp_state(b.qp), responder);
}

static void the_responding_qp_must_allow_the_operation(void **state)
{
	struct ibv_qp_attr attr = { .qp_access_flags = IBV_ACCESS_REMOTE_READ };
	struct ibv_async_event event;

	connect_pair(IBV_QPT_RC);
	assert_ok(ibv_modify_qp(b.qp, &attr, IBV_QP_ACCESS_FLAGS));
	assert_fails(simple(IBV_WR_RDMA_WRITE, 8), IBV_WC_REM_INV_REQ_ERR, IBV_QPS_ERR);
	event = next_event(b.host.context);
	assert_int_equal(event.event_type, IBV_EVENT_QP_REQ_ERR);
	assert_ptr_equal(event.element.qp, b.qp);

	make_pair(IBV_QPT_RC);
	attr = qp_attrs(&a.card);
	attr.max_dest_rd_atomic = 0;
	qp_raise_to(b.qp, attr, IBV_QPS_RTS);
	qp_connect(a.qp, b.card);
	assert_fails(simple(IBV_WR_RDMA_READ, 8), IBV_WC_REM_INV_REQ_ERR, IBV_QPS_ERR);
}

static void atomics_are_eight_aligned_bytes(void **state)
{
	connect_pair(IBV_QPT_RC);
	assert_fails(simple(IBV_WR_ATOMIC_FETCH_AND_ADD, 4), IBV_WC_LOC_LEN_ERR, IBV_QPS_RTS);
	connect_pair(IBV_QPT_RC);
	assert_fails(request(&a.host, IBV_WR_ATOMIC_CMP_AND_SWP, 0, 8, &b.card, 4),
		     IBV_WC_REM_INV_REQ_ERR, IBV_QPS_ERR);
}

static void keys_belong_to_a_pd_and_ranges_do_not_wrap(void **state)
{
	struct request r;

	connect_pair(IBV_QPT_RC);
	assert_fails(request(&a.host, IBV_WR_RDMA_READ, 0, 8, &a.card, 0), IBV_WC_REM_ACCESS_ERR,
		     IBV_QPS_ERR);
	connect_pair(IBV_QPT_RC);
	assert_fails(request(&a.host, IBV_WR_RDMA_WRITE, 0, 16, &b.card, -8), IBV_WC_REM_ACCESS_ERR,
		     IBV_QPS_ERR);
	connect_pair(IBV_QPT_RC);
	r = simple(IBV_WR_RDMA_WRITE, 0);
	r.wr.wr.rdma.rkey = 0;
	assert_ok(post(a.qp, r));
	assert_completes(a, IBV_WC_SUCCESS);
}

static void memory_that_is_filled_needs_local_write(void **state)
{
	assert_ok(ibv_rereg_mr(a.host.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
	assert_ok(ibv_rereg_mr(b.host.mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			       IBV_ACCESS_REMOTE_READ));
	connect_pair(IBV_QPT_RC);
	assert_fails(simple(IBV_WR_RDMA_READ, 8), IBV_WC_LOC_PROT_ERR, IBV_QPS_RTS);
	connect_pair(IBV_QPT_RC);
	assert_ok(post_receive(b.qp, &b.host, 0, 8));
	assert_fails(simple(IBV_WR_SEND, 8), IBV_WC_REM_OP_ERR, IBV_QPS_ERR);
	assert_completes(b, IBV_WC_LOC_PROT_ERR);
}

static void a_region_is_addressed_by_its_iova(void **state)
{
	struct ibv_mr *mr = ibv_reg_mr_iova(b.host.pd, b.host.memory, 64, 1ULL << 40, ACCESS_ALL);

	connect_pair(IBV_QPT_RC);
	b.card.memory = 1ULL << 40;
	b.card.rkey = mr->rkey;
	assert_ok(post(a.qp, request(&a.host, IBV_WR_RDMA_WRITE, 0, 33, &b.card, 31)));
	assert_completes(a, IBV_WC_SUCCESS);
	assert_memory_equal(b.host.memory + 31, a.host.memory, 33);
	assert_ok(ibv_dereg_mr(mr));
}

static void a_local_error_waits_its_turn(void **state)
{
	struct request bad;

	connect_pair(IBV_QPT_RC);
	bad = simple(IBV_WR_SEND, 8);
	bad.sge.lkey++;
	assert_ok(post(a.qp, simple(IBV_WR_SEND, 8)));
	assert_ok(post(a.qp, bad));
	assert_quiet(&a);
	assert_ok(post_receive(b.qp, &b.host, 0, 8));
	assert_completes(a, IBV_WC_SUCCESS);
	assert_completes(a, IBV_WC_LOC_PROT_ERR);
}

static void assert_takes(enum ibv_wc_status status, uint64_t least_ns)
{
	uint64_t start = clock_now_ns();

	assert_ok(post(a.qp, simple(IBV_WR_SEND, 8)));
	assert_completes(a, status);
	assert_true(clock_now_ns() - start >= least_ns);
}

static void retries_wait_for_their_timers(void **state)
{
	struct ibv_qp_attr attr;

	make_pair(IBV_QPT_RC);
	attr = qp_attrs(&b.card);
	attr.timeout = 11;
	qp_raise_to(a.qp, attr, IBV_QPS_RTS);
	assert_takes(IBV_WC_RETRY_EXC_ERR, (attr.retry_cnt + 1) * (4096 << 11));

	make_pair(IBV_QPT_RC);
	attr = qp_attrs(&b.card);
	attr.rnr_retry = 2;
	qp_raise_to(a.qp, attr, IBV_QPS_RTS);
	attr = qp_attrs(&a.card);
	attr.min_rnr_timer = 21; /* 15.36 ms */
	qp_raise_to(b.qp, attr, IBV_QPS_RTS);
	assert_takes(IBV_WC_RNR_RETRY_EXC_ERR, 2 * 15360 * NS_PER_US);
}

static void a_retry_reaches_a_peer_that_was_late(void **state)
{
	struct ibv_qp_attr attr;

	make_pair(IBV_QPT_RC);
	attr = qp_attrs(&b.card);
	attr.timeout = 17;
	attr.retry_cnt = 7;
	qp_raise_to(a.qp, attr, IBV_QPS_RTS);
	assert_ok(post(a.qp, simple(IBV_WR_RDMA_WRITE, MEMORY_SIZE)));
	assert_quiet(&a);
	qp_raise_to(b.qp, qp_attrs(&a.card), IBV_QPS_RTR);
	assert_completes(a, IBV_WC_SUCCESS);
	assert_memory_equal(b.host.memory, a.host.memory, MEMORY_SIZE);
	assert_int_equal(next_event(b.host.context).event_type, IBV_EVENT_COMM_EST);
}

static void uc_loses_messages_and_carries_on(void **state)
{
	connect_pair(IBV_QPT_UC);
	assert_int_equal(post(a.qp, simple(IBV_WR_RDMA_READ, 8)), EINVAL);
	assert_ok(post(a.qp, simple(IBV_WR_SEND, 40000)));
	assert_ok(post(a.qp, request(&a.host, IBV_WR_RDMA_WRITE, 0, 8, &b.card, MEMORY_SIZE)));
	assert_completes(a, IBV_WC_SUCCESS);
	assert_completes(a, IBV_WC_SUCCESS);
	assert_ok(post_receive(b.qp, &b.host, 0, MEMORY_SIZE));
	assert_ok(post(a.qp, simple(IBV_WR_SEND, MEMORY_SIZE)));
	assert_int_equal(next_completion(b.cq).byte_len, MEMORY_SIZE);
	assert_memory_equal(b.host.memory, a.host.memory, MEMORY_SIZE);
}

static void a_datagram_lands_behind_its_grh(void **state)
{
	struct ibv_grh *grh = (struct ibv_grh *)b.host.memory;
	struct ibv_ah_attr reply;
	struct ibv_ah *ah;
	struct ibv_wc wc;

	connect_pair(IBV_QPT_UD);
	for (int global = 0; global < 2; global++) {
		b.card.address.is_global = global;
		b.card.address.sl = 5;
		b.card.address.grh.flow_label = 0x12345;
		ah = ibv_create_ah(a.host.pd, &b.card.address);
		assert_ok(post_receive(b.qp, &b.host, 0, GRH_SIZE + 100));
		assert_ok(post(a.qp, datagram(ah, 100)));
		assert_ok(ibv_destroy_ah(ah));
		wc = next_completion(b.cq);
		assert_int_equal(wc.byte_len, GRH_SIZE + 100);
		assert_int_equal(wc.src_qp, a.qp->qp_num);
		assert_int_equal(wc.wc_flags, global ? IBV_WC_GRH : 0);
		assert_memory_equal(b.host.memory + GRH_SIZE, a.host.memory, 100);
		assert_int_equal(be32toh(grh->version_tclass_flow), global ? 0x60012345 : 0);
		assert_ok(ibv_init_ah_from_wc(b.host.context, 1, &wc, grh, &reply));
		assert_int_equal(reply.dlid, a.host.address.dlid);
		assert_int_equal(reply.sl, 5);
	}
	assert_memory_equal(&reply.grh.dgid, &a.host.address.grh.dgid, sizeof(union ibv_gid));
}

static void a_datagram_needs_the_qkey_and_one_mtu(void **state)
{
	struct ibv_ah *ah = ibv_create_ah(a.host.pd, &b.host.address);
	struct ibv_port_attr port;
	struct request r;

	connect_pair(IBV_QPT_UD);
	assert_ok(post_receive(b.qp, &b.host, 0, 8192));
	r = datagram(ah, 4096);
	r.wr.wr.ud.remote_qkey++;
	assert_ok(post(a.qp, r));
	assert_completes(a, IBV_WC_SUCCESS);
	assert_quiet(&b);
	assert_ok(ibv_query_port(b.host.context, 1, &port));
	assert_int_equal(port.qkey_viol_cntr, 1);

	assert_ok(post(a.qp, datagram(ah, 4097)));
	assert_completes(a, IBV_WC_LOC_LEN_ERR);
	assert_int_equal(qp_state(a.qp), IBV_QPS_SQE);
	assert_ok(post(a.qp, datagram(ah, 8)));
	assert_completes(a, IBV_WC_WR_FLUSH_ERR);
	assert_ok(qp_set_state(a.qp, IBV_QPS_RTS));
	r.wr.wr.ud.remote_qkey = 1U << 31;
	assert_ok(post(a.qp, r));
	assert_int_equal(next_completion(b.cq).byte_len, GRH_SIZE + 4096);
	assert_ok(ibv_destroy_ah(ah));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(slots_come_back_only_when_polled),
		TEST(a_fence_waits_for_the_read_before_it),
		TEST(inline_data_is_copied_at_the_post_and_needs_no_key),
		TEST(the_responding_qp_must_allow_the_operation),
		TEST(atomics_are_eight_aligned_bytes),
		TEST(keys_belong_to_a_pd_and_ranges_do_not_wrap),
		TEST(memory_that_is_filled_needs_local_write),
		TEST(a_region_is_addressed_by_its_iova),
		TEST(a_local_error_waits_its_turn),
		TEST(retries_wait_for_their_timers),
		TEST(a_retry_reaches_a_peer_that_was_late),
		TEST(uc_loses_messages_and_carries_on),
		TEST(a_datagram_lands_behind_its_grh),
		TEST(a_datagram_needs_the_qkey_and_one_mtu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
