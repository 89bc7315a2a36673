// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdlib.h>

#include "tests/unit/unit.h"
#include "util/counters.h"

#define PLACES 300

static void agrees_with_a_plain_array(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	struct counters *counters = NULL;
	uint64_t plain[PLACES] = {};

	for (int i = 0; i < 200000; i++) {
		uint32_t place = PLACES / 2 + nrand48(seed) % 21 - 10;
		uint64_t amount = 1;

		if (i % 500) {
			assert_int_equal(counters_add(&counters, place, 1), 0);
		} else {
			place = nrand48(seed) % PLACES;
			amount = (uint64_t)nrand48(seed) << 28 >> nrand48(seed) % 60;
			assert_int_equal(counters_add(&counters, place, amount), 0);
		}
		plain[place] += amount;
	}
	for (uint32_t place = 0; place < PLACES; place++) {
		assert_int_equal(counters_at(counters, place), plain[place]);
		if (plain[place])
			assert_in_range(place, counters_first(counters),
					counters_end(counters) - 1);
	}
	counters_free(counters);
}

static void holds_the_extremes(void **state)
{
	struct counters *counters = NULL;

	assert_int_equal(counters_add(&counters, 7, 0), 0);
	assert_null(counters);
	assert_int_equal(counters_add(&counters, COUNTERS_MOST - 1, UINT64_MAX - 1), 0);
	assert_int_equal(counters_add(&counters, COUNTERS_MOST - 1, 1), 0);
	assert_int_equal(counters_add(&counters, 0, 1), 0);
	assert_int_equal(counters_at(counters, COUNTERS_MOST - 1), UINT64_MAX);
	assert_int_equal(counters_at(counters, 0), 1);
	assert_int_equal(counters_at(counters, 1), 0);
	counters_free(counters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_plain_array),
		cmocka_unit_test(holds_the_extremes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
