// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/rank.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/units.h"

static int number(char *const *environment, const char *name)
{
	size_t length = strlen(name);
	struct error ignored;
	uint64_t value;

	for (char *const *entry = environment; entry && *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return parse_number(*entry + length + 1, 0, INT_MAX, &value, &ignored) ?
				       -1 :
				       (int)value;
	return -1;
}

static int first_number(char *const *environment, const char *const *names)
{
	int value = -1;

	for (; *names && value < 0; names++)
		value = number(environment, *names);
	return value;
}

int rank_first_number(const char *const *names)
{
	return first_number(environ, names);
}

int rank_slurm_step(void)
{
	return number(environ, "SLURM_STEP_ID");
}

int rank_in(char *const *environment)
{
	int rank = first_number(environment,
				(const char *[]){ "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
						  "MV2_COMM_WORLD_RANK", NULL });

	/* Without WORLD_SIZE, a name as common as RANK may mean anything. */
	if (rank < 0 && number(environment, "WORLD_SIZE") > 0)
		rank = number(environment, "RANK");
	/* A batch script has SLURM_PROCID too, and is no rank. */
	if (rank < 0 && number(environment, "SLURM_STEP_ID") >= 0)
		rank = number(environment, "SLURM_PROCID");
	return rank;
}

unsigned int rank_world_size_in(char *const *environment)
{
	int rank = rank_in(environment);
	int size = first_number(environment, (const char *[]){ "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
							       "MV2_COMM_WORLD_SIZE", "WORLD_SIZE",
							       "SLURM_STEP_NUM_TASKS", NULL });

	return rank >= 0 && size > rank ? size : 0;
}

int rank_from_environment(void)
{
	return rank_in(environ);
}

unsigned int rank_world_size(void)
{
	return rank_world_size_in(environ);
}

/* From a list such as "4(x2),3". */
static int slurm_ranks_on_node(long node)
{
	for (char *at = getenv("SLURM_STEP_TASKS_PER_NODE"); at && node >= 0;
	     at = *at ? at + 1 : NULL) {
		long ranks = strtol(at, &at, 10), nodes = 1;

		if (!strncmp(at, "(x", 2))
			nodes = strtol(at + 2, &at, 10);
		if (node < nodes || nodes <= 0)
			return ranks > 0 && ranks <= INT_MAX ? (int)ranks : 0;
		node -= nodes;
		at += strcspn(at, ",");
	}
	return 0;
}

struct rank_place rank_place_on_host(void)
{
	static const char *const names[][2] = {
		{ "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE" },
		{ "MPI_LOCALRANKID", "MPI_LOCALNRANKS" },
		{ "MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE" },
		{ "LOCAL_RANK", "LOCAL_WORLD_SIZE" },
	};
	struct rank_place place = { -1 };

	for (size_t i = 0; i < ARRAY_SIZE(names) && place.index < 0; i++)
		place = (struct rank_place){ number(environ, names[i][0]),
					     number(environ, names[i][1]) };
	if (place.index < 0 && rank_slurm_step() >= 0)
		place = (struct rank_place){ number(environ, "SLURM_LOCALID"),
					     slurm_ranks_on_node(number(environ, "SLURM_NODEID")) };
	return place.index >= 0 && place.index < place.count ? place : (struct rank_place){};
}
