/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* This process's place in a parallel job, as its launcher left it in the environment. */
#pragma once

/* The rank that an MPI launcher, torchrun or srun gave, or -1. May change errno. */
int rank_from_environment(void);

/* How many ranks that launcher started, or 0 if it does not say. */
unsigned int rank_world_size(void);

/* The value of the first of these variables that holds a number, or -1. NULL ends the list. */
int rank_first_number(const char *const *names);

/* The Slurm step, or -1 outside one, as in a batch script or an interactive shell. */
int rank_slurm_step(void);

/* rank_from_environment() and rank_world_size() for another environment, which ends with NULL. */
int rank_in(char *const *environment);
unsigned int rank_world_size_in(char *const *environment);

/* Its place among the launcher's ranks on this host. `count` is 0 if that is not known. */
struct rank_place {
	int index;
	int count;
};

struct rank_place rank_place_on_host(void);
