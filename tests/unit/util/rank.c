// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/rank.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

static int rank_after(const char *name, const char *value)
{
	setenv(name, value, 1);
	return rank_from_environment();
}

static void takes_the_innermost_launcher(void **state)
{
	clearenv();
	assert_int_equal(rank_after("SLURM_PROCID", "1"), -1);
	assert_int_equal(rank_after("SLURM_STEP_ID", "4294967290"), -1);
	assert_int_equal(rank_after("SLURM_STEP_ID", "0"), 1);
	assert_int_equal(rank_after("RANK", "2"), 1);
	assert_int_equal(rank_after("WORLD_SIZE", "8"), 2);
	assert_int_equal(rank_after("MV2_COMM_WORLD_RANK", "3"), 3);
	assert_int_equal(rank_after("PMI_RANK", "4"), 4);
	assert_int_equal(rank_after("PMIX_RANK", "5"), 5);
	assert_int_equal(rank_after("OMPI_COMM_WORLD_RANK", "0"), 0);
	assert_int_equal(rank_after("OMPI_COMM_WORLD_RANK", "first"), 5);
}

static void knows_the_size_of_a_job_that_holds_the_rank(void **state)
{
	clearenv();
	setenv("WORLD_SIZE", "8", 1);
	assert_int_equal(rank_world_size(), 0);
	setenv("RANK", "2", 1);
	assert_int_equal(rank_world_size(), 8);
	setenv("OMPI_COMM_WORLD_RANK", "11", 1);
	assert_int_equal(rank_world_size(), 0);
	setenv("OMPI_COMM_WORLD_SIZE", "12", 1);
	assert_int_equal(rank_world_size(), 12);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(takes_the_innermost_launcher),
		cmocka_unit_test(knows_the_size_of_a_job_that_holds_the_rank),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
