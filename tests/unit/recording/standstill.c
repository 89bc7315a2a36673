// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/watch.h"
#include "tests/unit/unit.h"

static struct watched ranks[2];
static struct process_watch watch = { .processes = { .items = ranks, .count = 2 } };
static uint64_t now, lateness;

static int reset(void **state)
{
	ranks[0] = (struct watched){ .own_pid = 70 };
	ranks[1] = (struct watched){ .own_pid = 71 };
	now = 100 * NS_PER_S;
	lateness = 0;
	return 0;
}

static void report(int rank, uint32_t still_ms, bool waits)
{
	const struct alert alert = { .value = still_ms,
				     .stall = now - lateness - still_ms * NS_PER_MS,
				     .next_ms = 200,
				     .waits = waits };

	standstill_alert(&ranks[rank].still, &alert, now);
}

static pid_t stall(bool together)
{
	return standstill_take_stall(&watch, NS_PER_S, together, now);
}

static void each_stall_is_taken_once(void **state)
{
	for (int round = 0; round < 2; round++) {
		for (uint32_t ms = 500; ms <= 9000; ms += 500, now += 500 * NS_PER_MS) {
			report(0, ms, false);
			report(1, ms, true);
			assert_int_equal(stall(true), ms == 1000 ? 71 : 0);
		}
	}
}

static void a_late_alert_begins_no_new_stall(void **state)
{
	report(0, 1000, true);
	assert_int_equal(stall(false), 70);
	lateness = 3 * NS_PER_S;
	now += 200 * NS_PER_MS + lateness;
	report(0, 1200, true);
	assert_int_equal(stall(false), 0);
	assert_int_equal(standstill_length(&ranks[0].still, now), 1200 * NS_PER_MS);
}

static void a_job_stalls_only_as_a_whole_and_with_a_waiter(void **state)
{
	report(0, 2000, false);
	report(1, 2000, false);
	assert_int_equal(stall(true), 0);
	now += 5 * NS_PER_S;
	report(1, 7000, true);
	assert_int_equal(stall(true), 0);
	assert_int_equal(stall(false), 71);
}

static void a_stopped_process_stands_still(void **state)
{
	standstill_stopped(&ranks[0].still, now);
	now += NS_PER_S;
	standstill_stopped(&ranks[0].still, now);
	report(1, 1000, true);
	assert_int_equal(stall(true), 71);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_stall_is_taken_once, reset),
		cmocka_unit_test_setup(a_late_alert_begins_no_new_stall, reset),
		cmocka_unit_test_setup(a_job_stalls_only_as_a_whole_and_with_a_waiter, reset),
		cmocka_unit_test_setup(a_stopped_process_stands_still, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
