// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A ring of many hosts that all use the same two QP numbers. */
#include <stdlib.h>

#include "analyze/model/state.h"
#include "tests/unit/unit.h"

/* Enough for the model to free queues as they empty. */
#define HOSTS (MANY_QPS / 2)
#define LEFT 17
#define RIGHT 18

enum addressing {
	BY_LID,
	BY_SECOND_LID, /* of the four that an LMC of 2 gives */
	BY_SECOND_GID
};

static struct event_source sources[HOSTS];
static struct model *model;
static int64_t now;
static uint64_t met;

#define ADD(host, TYPE, name, ...)                                                                 \
	assert_int_equal(model_add_event(model, &(struct event){ ++now, &sources[host], EV_##TYPE, \
								 .as.name = { __VA_ARGS__ } }),    \
			 0)

static struct ev_address gid_of(uint32_t host, uint8_t index)
{
	return (struct ev_address){ { 0xfd, index, [14] = host >> 8, host } };
}

static uint32_t neighbour(uint32_t host, uint32_t qp_num)
{
	return (host + (qp_num == LEFT ? HOSTS - 1 : 1)) % HOSTS;
}

static void count_meeting(void *data, const struct model_retired *retired)
{
	met += retired->message && retired->message->from == retired->qp->peer;
}

static void open_host(uint32_t host, enum addressing how)
{
	sources[host] = (struct event_source){ "node", "mlx5", "mlx5_0", 1, host, host };
	ADD(host, PORT, port, .port = 1, .lid = how == BY_SECOND_GID ? 0 : 4 + 4 * host,
	    .lmc = how == BY_SECOND_LID ? 2 : 0);
	for (uint8_t index = 0; index < 2; index++)
		ADD(host, GID, gid, gid_of(host, index), index, 1);
	for (uint32_t qp_num = LEFT; qp_num <= RIGHT; qp_num++)
		ADD(host, CREATE_QP, create_qp,
		    .qp = { .qp = qp_num,
			    .qp_num = qp_num,
			    .qp_type = IBV_QPT_RC,
			    .sq_sig_all = 1 });
}

static void connect_qp(uint32_t host, uint32_t qp_num, uint32_t to, enum addressing how)
{
	struct ev_av av = { .dlid = 4 + 4 * to + (how == BY_SECOND_LID), .ah_port_num = 1 };

	if (how == BY_SECOND_GID)
		av = (struct ev_av){ gid_of(to, 1), .is_global = 1, .ah_port_num = 1 };
	ADD(host, MODIFY_QP, modify_qp, qp_num, qp_num,
	    .attr = { .attr_mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN,
		      .qp_state = IBV_QPS_RTR,
		      .dest_qp_num = LEFT + RIGHT - qp_num,
		      .av = av });
}

/* All but the first host's left QP is connected. */
static void make_ring(enum addressing how)
{
	model = model_create(&(struct model_observer){ .retired = count_meeting });
	for (uint32_t host = 0; host < HOSTS; host++)
		open_host(host, how);
	for (uint32_t qp_num = LEFT; qp_num <= RIGHT; qp_num++)
		for (uint32_t host = qp_num == LEFT; host < HOSTS; host++)
			connect_qp(host, qp_num, neighbour(host, qp_num), how);
}

static void check_ring(void)
{
	array_for_each(&model->qps, slot) {
		const struct model_qp *qp = &(*slot)->pub;

		assert_non_null(qp->peer);
		assert_int_equal(qp->peer->process->host->index,
				 neighbour(qp->process->host->index, qp->qp_num));
		assert_ptr_equal(qp->peer->peer, qp);
	}
	assert_int_equal(model->search_steps, 0);
}

static void peers_are_found_by_any_address_with_no_long_search(void **state)
{
	for (enum addressing how = BY_LID; how <= BY_SECOND_GID; how++) {
		make_ring(how);
		connect_qp(0, LEFT, HOSTS - 1, how);
		check_ring();
		model_destroy(model);
	}
}

static void a_qp_with_a_wrong_address_is_joined_in_the_end(void **state)
{
	struct error error;

	make_ring(BY_LID);
	connect_qp(0, LEFT, HOSTS / 2, BY_LID);
	assert_null(model->qps.items[0]->peer);
	assert_int_equal(model_finish(model, &error), 0);
	check_ring();
	model_destroy(model);
}

static void messages_meet_receives_after_queues_were_freed(void **state)
{
	make_ring(BY_LID);
	met = 0;
	for (uint64_t wr_id = 0; wr_id < 3; wr_id++) {
		ADD(1, POST_RECV, post_recv, wr_id, .qp_num = LEFT);
		ADD(0, POST_SEND, post_send, wr_id, .qp_num = RIGHT, .opcode = IBV_WR_SEND);
		ADD(1, COMPLETION, completion, wr_id, LEFT, .opcode = IBV_WC_RECV);
		ADD(0, COMPLETION, completion, wr_id, RIGHT, .opcode = IBV_WC_SEND);
	}
	assert_int_equal(met, 3);
	assert_int_equal(model->qps.items[1]->pub.latency.count, 3);
	assert_null(model->qps.items[1]->sq.requests.items);
	assert_null(model->qps.items[2]->rq.requests.items);
	model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(peers_are_found_by_any_address_with_no_long_search),
		cmocka_unit_test(a_qp_with_a_wrong_address_is_joined_in_the_end),
		cmocka_unit_test(messages_meet_receives_after_queues_were_freed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
