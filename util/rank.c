// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/rank.h"

#include <limits.h>
#include <stdlib.h>

#include "util/units.h"

int rank_first_number(const char *const *names)
{
	struct error ignored;
	uint64_t value;

	for (; *names; names++) {
		const char *text = getenv(*names);

		if (text && !parse_number(text, 0, INT_MAX, &value, &ignored))
			return (int)value;
	}
	return -1;
}

static int number(const char *name)
{
	return rank_first_number((const char *[]){ name, NULL });
}

int rank_slurm_step(void)
{
	return number("SLURM_STEP_ID");
}

int rank_from_environment(void)
{
	int rank = rank_first_number((const char *[]){ "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
						       "PMI_RANK", "MV2_COMM_WORLD_RANK", NULL });

	/* Without WORLD_SIZE, a name as common as RANK may mean anything. */
	if (rank < 0 && number("WORLD_SIZE") > 0)
		rank = number("RANK");
	/* A batch script has SLURM_PROCID too, and is no rank. */
	if (rank < 0 && rank_slurm_step() >= 0)
		rank = number("SLURM_PROCID");
	return rank;
}

unsigned int rank_world_size(void)
{
	int rank = rank_from_environment();
	int size = rank_first_number((const char *[]){ "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
						       "MV2_COMM_WORLD_SIZE", "WORLD_SIZE",
						       "SLURM_STEP_NUM_TASKS", NULL });

	return rank >= 0 && size > rank ? size : 0;
}
