// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdlib.h>

#include "tests/unit/unit.h"
#include "util/histogram.h"

static int compare(const void *a, const void *b)
{
	return (*(uint64_t *)a > *(uint64_t *)b) - (*(uint64_t *)a < *(uint64_t *)b);
}

static void percentiles_of_merged_halves_are_within_the_stated_error(void **state)
{
	unsigned short seed[3] = { 4, 5, 6 };
	struct histogram halves[2] = {};
	uint64_t values[1000], sum = 0;

	for (int i = 0; i < 1000; i++) {
		values[i] = (uint64_t)nrand48(seed) << 20 >> nrand48(seed) % 50;
		sum += values[i];
		assert_int_equal(histogram_add(&halves[i % 2], values[i]), 0);
	}
	assert_int_equal(histogram_merge(&halves[0], &halves[1]), 0);
	qsort(values, 1000, sizeof(*values), compare);
	for (int percent = 1; percent < 100; percent++) {
		uint64_t exact = values[percent * 10 - 1];

		assert_in_range(histogram_percentile(&halves[0], percent), exact - exact / 64,
				exact + exact / 64);
	}
	assert_int_equal(histogram_percentile(&halves[0], 0), values[0]);
	assert_int_equal(histogram_percentile(&halves[0], 100), values[999]);
	assert_int_equal(halves[0].sum, sum);
	histogram_clear(&halves[0]);
	histogram_clear(&halves[1]);
}

static void holds_the_extremes(void **state)
{
	struct histogram histogram = {};

	assert_int_equal(histogram_percentile(&histogram, 50), 0);
	assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
	histogram_add(&histogram, UINT64_MAX);
	histogram_add(&histogram, 0);
	assert_int_equal(histogram_percentile(&histogram, 50), 0);
	assert_int_equal(histogram_percentile(&histogram, 99), UINT64_MAX);
	histogram_clear(&histogram);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_of_merged_halves_are_within_the_stated_error),
		cmocka_unit_test(holds_the_extremes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
