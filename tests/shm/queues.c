// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Completion queues and channels, SRQs, the extended calls, and threads. */
#include <pthread.h>

#include "tests/shm/fixture.h"
#include "util/clock.h"

static void use_cq(struct side *side, struct ibv_cq *cq)
{
	struct ibv_qp_init_attr_ex plan = qp_plan(&side->host, IBV_QPT_RC, cq, DEPTH);

	plan.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	plan.send_ops_flags = IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_WRITE;
	adopt_qp(side, ibv_create_qp_ex(side->host.context, &plan));
}

static void send_one(unsigned int flags)
{
	struct request r = simple(IBV_WR_SEND, 8);

	r.wr.send_flags |= flags;
	assert_ok(post_receive(b.qp, &b.host, 0, 8));
	assert_ok(post(a.qp, r));
}

static struct ibv_cq *take_cq_event(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *context;

	assert_true(readable(channel->fd, -1));
	assert_ok(ibv_get_cq_event(channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	return cq;
}

static void a_channel_fires_once_for_each_arming(void **state)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(b.host.context);

	make_pair(IBV_QPT_RC);
	use_cq(&b, ibv_create_cq(b.host.context, DEPTH, NULL, channel, 0));
	join_pair();
	assert_ok(ibv_req_notify_cq(b.cq, 1));
	send_one(0);
	assert_completes(a, IBV_WC_SUCCESS);
	assert_false(readable(channel->fd, 0));
	send_one(IBV_SEND_SOLICITED);
	assert_ptr_equal(take_cq_event(channel), b.cq);
	send_one(IBV_SEND_SOLICITED);
	qp_state(b.qp);
	assert_false(readable(channel->fd, 0));

	/* An event that nobody has read goes with its CQ. */
	assert_ok(ibv_req_notify_cq(b.cq, 0));
	send_one(0);
	assert_true(readable(channel->fd, -1));
	make_pair(IBV_QPT_RC);
	assert_false(readable(channel->fd, 0));
	assert_ok(ibv_destroy_comp_channel(channel));
}

static void no_event_is_lost_however_many_wait(void **state)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(a.host.context);
	const int count = 3000;

	make_pair(IBV_QPT_RC);
	use_cq(&a, ibv_create_cq(a.host.context, DEPTH, NULL, channel, 0));
	join_pair();
	for (int i = 0; i < count; i++) {
		assert_ok(ibv_req_notify_cq(a.cq, 0));
		assert_ok(post(a.qp, simple(IBV_WR_RDMA_WRITE, 8)));
		assert_completes(a, IBV_WC_SUCCESS);
	}
	for (int i = 0; i < count; i++)
		take_cq_event(channel);
	assert_false(readable(channel->fd, 0));
	make_pair(IBV_QPT_RC);
	assert_ok(ibv_destroy_comp_channel(channel));
}

static void resizing_keeps_completions(void **state)
{
	connect_pair(IBV_QPT_RC);
	for (int i = 0; i < 3; i++)
		assert_ok(post(a.qp, request(&a.host, IBV_WR_RDMA_WRITE, i, 8, &b.card, 0)));
	assert_int_equal(ibv_resize_cq(a.cq, 2), EINVAL);
	assert_ok(ibv_resize_cq(a.cq, 3));
	assert_int_equal(a.cq->cqe, 3);
	for (int i = 0; i < 3; i++)
		assert_int_equal(next_completion(a.cq).wr_id, i);
}

static void an_srq_warns_at_its_limit_and_outlives_its_qps(void **state)
{
	struct ibv_srq *srq =
		ibv_create_srq(b.host.pd, &(struct ibv_srq_init_attr){ .attr = { 3, 1 } });
	struct ibv_cq *cq = ibv_create_cq(b.host.context, DEPTH, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex plan = qp_plan(&b.host, IBV_QPT_RC, cq, DEPTH);
	struct ibv_srq_attr attr = { .srq_limit = 2 };

	make_pair(IBV_QPT_RC);
	plan.srq = srq;
	adopt_qp(&b, ibv_create_qp_ex(b.host.context, &plan));
	join_pair();
	for (int i = 0; i < 3; i++)
		assert_ok(post_receive(b.qp, &b.host, i, 8));
	assert_int_equal(post_receive(b.qp, &b.host, 3, 8), ENOMEM);
	assert_ok(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	for (int i = 0; i < 2; i++) {
		assert_false(readable(b.host.context->async_fd, 0));
		assert_ok(post(a.qp, simple(IBV_WR_SEND, 8)));
		assert_int_equal(next_completion(cq).wr_id, i);
	}
	assert_int_equal(next_event(b.host.context).event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
	assert_ok(ibv_query_srq(srq, &attr));
	assert_int_equal(attr.srq_limit, 0);

	assert_ok(qp_set_state(b.qp, IBV_QPS_ERR));
	assert_int_equal(next_event(b.host.context).event_type, IBV_EVENT_QP_LAST_WQE_REACHED);
	assert_quiet(&b);
	assert_int_equal(ibv_destroy_srq(srq), EBUSY);
	make_pair(IBV_QPT_RC);
	assert_ok(ibv_destroy_srq(srq));
}

static void build_writes(struct ibv_qp_ex *ex, int count)
{
	ibv_wr_start(ex);
	ex->wr_flags = IBV_SEND_SIGNALED;
	while (count--) {
		ibv_wr_rdma_write(ex, b.card.rkey, b.card.memory);
		ibv_wr_set_sge(ex, a.host.mr->lkey, a.card.memory, 8);
	}
}

static void a_batch_is_posted_whole_or_not_at_all(void **state)
{
	struct ibv_qp_ex *ex;

	make_pair(IBV_QPT_RC);
	assert_null(ibv_qp_to_qp_ex(a.qp));
	use_cq(&a, ibv_create_cq(a.host.context, DEPTH, NULL, NULL, 0));
	ex = ibv_qp_to_qp_ex(a.qp);
	build_writes(ex, 1);
	assert_int_equal(ibv_wr_complete(ex), EINVAL);
	join_pair();
	build_writes(ex, 2);
	ibv_wr_abort(ex);
	build_writes(ex, DEPTH + 1);
	assert_int_equal(ibv_wr_complete(ex), ENOMEM);
	build_writes(ex, 1);
	ibv_wr_send(ex);
	assert_int_equal(ibv_wr_complete(ex), EINVAL);
	assert_quiet(&a);
	build_writes(ex, DEPTH);
	assert_ok(ibv_wr_complete(ex));
	for (int i = 0; i < DEPTH; i++)
		assert_completes(a, IBV_WC_SUCCESS);
}

static void the_extended_poll_gives_fields_and_times(void **state)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = DEPTH,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(b.host.context, &attr);
	struct ibv_data_buf parts[] = { { "ab", 2 }, { "cd", 3 } };
	uint64_t before = clock_now_ns(), after;
	struct ibv_qp_ex *ex;

	use_cq(&a, ibv_create_cq(a.host.context, DEPTH, NULL, NULL, 0));
	use_cq(&b, ibv_cq_ex_to_cq(cq));
	join_pair();
	assert_int_equal(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}), ENOENT);
	assert_ok(post_receive(b.qp, &b.host, 7, 8));
	ex = ibv_qp_to_qp_ex(a.qp);
	build_writes(ex, 0);
	ibv_wr_send_imm(ex, 42);
	ibv_wr_set_inline_data_list(ex, 2, parts);
	assert_ok(ibv_wr_complete(ex));
	assert_completes(a, IBV_WC_SUCCESS);
	after = clock_now_ns();

	assert_ok(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}));
	assert_int_equal(cq->wr_id, 7);
	assert_int_equal(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	assert_int_equal(ibv_wc_read_byte_len(cq), 5);
	assert_int_equal(ibv_wc_read_imm_data(cq), 42);
	assert_in_range(ibv_wc_read_completion_ts(cq), before, after);
	assert_null(cq->read_qp_num);
	assert_int_equal(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
	assert_string_equal((char *)b.host.memory + 7, "abcd");
}

#define THREADS 4
#define ADDS 2000

/* Each has a pair of its own, made while the others run, and all add to one word. */
static void *add_up(void *slot)
{
	struct ibv_qp *from = qp_new(&a.host, IBV_QPT_RC, 1), *to = qp_new(&b.host, IBV_QPT_RC, 1);
	struct card card = qp_card(&b.host, to);

	qp_connect(from, card);
	qp_connect(to, qp_card(&a.host, from));
	for (int i = 0; i < ADDS; i++) {
		must(!post(from, request(&a.host, IBV_WR_ATOMIC_FETCH_AND_ADD,
					 (uint8_t *)slot - a.host.memory, 8, &card, 0)));
		must(!next_completion(from->send_cq).status);
	}
	qp_free(from);
	qp_free(to);
	return NULL;
}

static void threads_share_the_device(void **state)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_create(&threads[i], NULL, add_up, a.host.memory + 8 * i));
	for (int i = 0; i < THREADS; i++)
		assert_ok(pthread_join(threads[i], NULL));
	assert_int_equal(*(uint64_t *)b.host.memory, THREADS * ADDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_channel_fires_once_for_each_arming),
		TEST(no_event_is_lost_however_many_wait),
		TEST(resizing_keeps_completions),
		TEST(an_srq_warns_at_its_limit_and_outlives_its_qps),
		TEST(a_batch_is_posted_whole_or_not_at_all),
		TEST(the_extended_poll_gives_fields_and_times),
		TEST(threads_share_the_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
