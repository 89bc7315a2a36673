// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Losses in a live session, where only libbabeltrace2's differences between totals are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyze/reader/discards.h"

static void expect(struct discards *discards, int64_t difference, bool may_have_fallen,
		   uint64_t count, bool lower_bound)
{
	struct event_gap gap = { .count = difference };

	assert_true(discards_in_message(discards, may_have_fallen, &gap));
	assert_int_equal(gap.count, count);
	assert_int_equal(gap.lower_bound, lower_bound);
}

/* In each, the totals are 5, 0, 7 and 9. */

static void a_fall_that_is_reported_is_taken_off_the_next_rise(void **state)
{
	struct discards discards = {};

	expect(&discards, 5, false, 5, false);
	expect(&discards, -5, false, 0, true);
	expect(&discards, 7, false, 2, false);
	expect(&discards, 2, false, 2, false);
}

static void a_fall_that_may_be_hidden_gives_a_lower_bound(void **state)
{
	struct discards discards = {};

	expect(&discards, 5, true, 5, false);
	expect(&discards, 7, true, 2, true);
	expect(&discards, 2, false, 2, false);
}

static void a_first_total_that_is_not_told_counts_once(void **state)
{
	struct discards discards = {};
	struct event_gap first = { .count = 1, .lower_bound = true };

	assert_true(discards_in_message(&discards, false, &first));
	assert_true(first.count == 1 && first.lower_bound);
	expect(&discards, -5, false, 0, true);
	expect(&discards, 7, false, 6, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fall_that_is_reported_is_taken_off_the_next_rise),
		cmocka_unit_test(a_fall_that_may_be_hidden_gives_a_lower_bound),
		cmocka_unit_test(a_first_total_that_is_not_told_counts_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
