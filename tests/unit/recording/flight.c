// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/flight.h"

#include <signal.h>
#include <sys/wait.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <infiniband/verbs.h>

#include "format/events/events.h"

#define MS NS_PER_MS
#define MINUTE (60 * NS_PER_S)

static struct flight_policy flight;
static uint64_t now, last_snapshot_at;
static unsigned int dumps, snapshots[FLIGHT_CAUSES];
static bool answers;

static int reset(void **state)
{
	flight_init(&flight, 5);
	now = MINUTE;
	dumps = 0;
	answers = true;
	for (int cause = 0; cause < FLIGHT_CAUSES; cause++)
		snapshots[cause] = 0;
	return 0;
}

static void alert(enum alert_kind kind, uint32_t value)
{
	flight_alert(&flight, &(struct alert){ kind, 71, value }, now);
}

/* Plays the recorder, with one process, for this long. */
static void pass(uint64_t time)
{
	for (uint64_t end = now + time; now < end;) {
		struct flight_step step = flight_next(&flight, 1, false, now);

		if (step.action == FLIGHT_WAIT) {
			assert_true(step.until > now);
			now = step.until < end ? step.until : end;
		} else if (step.action == FLIGHT_SNAPSHOT) {
			snapshots[step.cause]++;
			last_snapshot_at = now;
		} else {
			dumps++;
			if (answers)
				alert(ALERT_DUMPED, 9);
		}
	}
}

static void an_error_and_its_aftermath_make_one_snapshot(void **state)
{
	alert(ALERT_COMPLETION, IBV_WC_REM_ACCESS_ERR);
	alert(ALERT_QP_FAILED, 1);
	pass(MS);
	assert_int_equal(dumps, 1);
	flight_process_ended(&flight, 71, W_EXITCODE(1, 0), now);
	pass(200 * MS);
	alert(ALERT_QP_FAILED, 2);
	alert(ALERT_ASYNC, IBV_EVENT_QP_ACCESS_ERR);
	pass(MINUTE);
	assert_int_equal(last_snapshot_at, MINUTE + 25 * MS);
	assert_int_equal(snapshots[CAUSE_ERROR], 1);
	assert_int_equal(snapshots[CAUSE_EXIT] + snapshots[CAUSE_FLUSH], 0);
}

static void a_hung_process_only_delays_it(void **state)
{
	answers = false;
	alert(ALERT_ASYNC, IBV_EVENT_DEVICE_FATAL);
	pass(MINUTE);
	assert_int_equal(last_snapshot_at, MINUTE + 500 * MS);
}

static void the_wait_for_dumps_begins_when_all_are_asked(void **state)
{
	answers = false;
	alert(ALERT_ASYNC, IBV_EVENT_DEVICE_FATAL);
	assert_int_equal(flight_next(&flight, 1, false, now).action, FLIGHT_DUMP);
	now += 5000 * MS;
	pass(MINUTE);
	assert_int_equal(last_snapshot_at, MINUTE + 5500 * MS);
}

static void a_storm_is_limited_and_the_quota_refills(void **state)
{
	for (int i = 0; i < 6000; i++) {
		alert(ALERT_COMPLETION, IBV_WC_RETRY_EXC_ERR);
		alert(ALERT_QP_FAILED, i + 1);
		pass(100 * MS);
	}
	assert_int_equal(snapshots[CAUSE_FLUSH], 0);
	assert_int_equal(snapshots[CAUSE_ERROR], 5);
	assert_in_range(last_snapshot_at - MINUTE, 15 * NS_PER_S, 16 * NS_PER_S);

	flight_process_ended(&flight, 71, SIGSEGV, now);
	pass(3 * MINUTE);
	assert_int_equal(snapshots[CAUSE_EXIT], 1);
	alert(ALERT_COMPLETION, IBV_WC_RETRY_EXC_ERR);
	pass(MINUTE);
	assert_int_equal(snapshots[CAUSE_ERROR], 6);
}

static void teardown_is_no_failure_in_either_order(void **state)
{
	for (uint32_t qp = 1; qp < 6000; qp += 2) {
		alert(ALERT_QP_CLOSED, qp);
		alert(ALERT_QP_FAILED, qp);
		alert(ALERT_QP_FAILED, qp + 1);
		pass(2 * MS);
		alert(ALERT_QP_CLOSED, qp + 1);
	}
	alert(ALERT_ASYNC, IBV_EVENT_QP_LAST_WQE_REACHED);
	flight_process_ended(&flight, 71, SIGTERM, now);
	pass(MINUTE);
	assert_int_equal(dumps, 0);
}

static void a_job_that_is_ended_from_outside_gives_one_snapshot(void **state)
{
	flight_job_signal(&flight, SIGINT, false, now);
	flight_process_ending(&flight, 70, SIGTERM, false, now);
	pass(MINUTE);
	assert_int_equal(dumps, 0);

	flight_process_ending(&flight, 71, SIGTERM, true, now);
	flight_job_signal(&flight, SIGTERM, true, now);
	pass(MINUTE / 2);
	flight_process_ended(&flight, 72, SIGKILL, now);
	flight_process_ended(&flight, 0, 124 << 8, now);
	pass(MINUTE / 4);
	assert_int_equal(snapshots[CAUSE_ENDED], 1);
	assert_int_equal(snapshots[CAUSE_EXIT], 0);

	flight_process_ended(&flight, 73, SIGSEGV, now);
	pass(MINUTE);
	assert_int_equal(snapshots[CAUSE_EXIT], 1);
}

static void with_no_status_a_missing_exit_is_a_crash(void **state)
{
	flight_process_ended(&flight, 71, -1, now);
	pass(MS);
	alert(ALERT_EXITED, 71);
	pass(MINUTE);
	assert_int_equal(snapshots[CAUSE_EXIT], 0);
	flight_process_ended(&flight, 71, -1, now);
	pass(MINUTE);
	assert_int_equal(snapshots[CAUSE_EXIT], 1);
}

static void other_flushes_do_not_use_up_the_errors_quota(void **state)
{
	for (uint32_t qp = 1; qp < 20; qp++) {
		alert(ALERT_QP_FAILED, qp);
		pass(MINUTE);
	}
	assert_int_equal(snapshots[CAUSE_FLUSH], 1);
	alert(ALERT_COMPLETION, IBV_WC_LOC_PROT_ERR);
	pass(30 * MS);
	assert_int_equal(snapshots[CAUSE_ERROR], 1);
}

static void connects_that_are_retried_make_one_snapshot(void **state)
{
	for (int i = 0; i < 20; i++) {
		alert(ALERT_CM_FAILED, EV_CM_EVENT_REJECTED);
		pass(MINUTE);
	}
	assert_int_equal(snapshots[CAUSE_CONNECT], 1);
	alert(ALERT_COMPLETION, IBV_WC_LOC_PROT_ERR);
	pass(30 * MS);
	assert_int_equal(snapshots[CAUSE_ERROR], 1);
}

static void churn_dumps_at_a_bounded_rate(void **state)
{
	for (int i = 0; i < 1000; i++) {
		alert(ALERT_CHURN, 0);
		pass(MS);
	}
	pass(MINUTE);
	assert_int_equal(dumps, 11);
	assert_int_equal(snapshots[CAUSE_ERROR], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(an_error_and_its_aftermath_make_one_snapshot, reset),
		cmocka_unit_test_setup(a_hung_process_only_delays_it, reset),
		cmocka_unit_test_setup(the_wait_for_dumps_begins_when_all_are_asked, reset),
		cmocka_unit_test_setup(a_storm_is_limited_and_the_quota_refills, reset),
		cmocka_unit_test_setup(teardown_is_no_failure_in_either_order, reset),
		cmocka_unit_test_setup(other_flushes_do_not_use_up_the_errors_quota, reset),
		cmocka_unit_test_setup(connects_that_are_retried_make_one_snapshot, reset),
		cmocka_unit_test_setup(a_job_that_is_ended_from_outside_gives_one_snapshot, reset),
		cmocka_unit_test_setup(with_no_status_a_missing_exit_is_a_crash, reset),
		cmocka_unit_test_setup(churn_dumps_at_a_bounded_rate, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
