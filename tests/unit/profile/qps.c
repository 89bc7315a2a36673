// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "trace/profile/qps.h"

#define MOST 600

static struct ibv_context contexts[2];
static struct ibv_qp qp = { .context = &contexts[0], .qp_num = 17 };

/* The plain way to keep the same list. */
static struct sent model[MOST];
static int model_count;

static uint64_t model_take(int index)
{
	uint64_t stamp = model[index].stamp;

	memmove(&model[index], &model[index + 1], (--model_count - index) * sizeof(*model));
	return stamp;
}

static uint64_t model_pop(uint64_t wr_id)
{
	for (int i = 0; i < model_count; i++)
		if (model[i].wr_id == wr_id)
			return model_take(i);
	return 0;
}

static void model_retract(uint64_t stamp, int count)
{
	for (int i = model_count - 1; i >= 0 && count; i--)
		if (model[i].stamp == stamp)
			count -= model_take(i) != 0;
}

static void the_ring_agrees_with_a_plain_list(void **unused)
{
	struct qp_state *state;

	qps_add(&qp, false, false);
	state = qps_find(&qp);
	state->head = state->tail = UINT32_MAX - 1000;
	srandom(1);
	for (uint64_t step = 0; step < 200000; step++) {
		uint64_t wr_id = random() % 40, stamp = step / 4 + 1;
		int choice = random() % 10, filling = step / 5000 % 2 ? 2 : 6;

		if (choice < filling && model_count < MOST) {
			qp_push(state, wr_id, stamp);
			model[model_count++] = (struct sent){ wr_id, stamp };
		} else if (choice < 9) {
			assert_int_equal(qp_pop(state, wr_id), model_pop(wr_id));
		} else {
			qp_retract(state, stamp - wr_id % 2, 2);
			model_retract(stamp - wr_id % 2, 2);
		}
		assert_int_equal(state->tail - state->head, model_count);
	}
	qps_remove(&qp);
}

static void sends_that_never_complete_take_bounded_room(void **unused)
{
	struct qp_state *state;

	qps_add(&qp, false, false);
	state = qps_find(&qp);
	for (uint64_t i = 1; i < 200000; i++)
		qp_push(state, i, i);
	assert_int_equal(state->capacity, 65536);
	assert_int_equal(qp_pop(state, 1), 1);
	qps_remove(&qp);
}

static void two_devices_may_share_a_qp_number(void **unused)
{
	struct ibv_qp other = { .context = &contexts[1], .qp_num = qp.qp_num };

	qps_add(&qp, false, false);
	qps_add(&other, false, true);
	assert_ptr_equal(qps_find_number(&contexts[0], 17), qps_find(&qp));
	assert_true(qps_find_number(&contexts[1], 17)->sq_sig_all);
	qps_remove(&qp);
	assert_null(qps_find_number(&contexts[0], 17));

	/* Closing a device destroys its QPs without a word, and the address comes again. */
	other.qp_num = 18;
	qps_add(&other, false, false);
	assert_null(qps_find_number(&contexts[1], 17));
	assert_false(qps_find_number(&contexts[1], 18)->sq_sig_all);
	qps_remove(&other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_ring_agrees_with_a_plain_list),
		cmocka_unit_test(sends_that_never_complete_take_bounded_room),
		cmocka_unit_test(two_devices_may_share_a_qp_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
