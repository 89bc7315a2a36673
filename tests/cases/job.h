/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the files of the program `job` share. job.c describes it. */
#pragma once

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_RANKS 64

#define MUST(condition)                     \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			exit(2);            \
		}                           \
	} while (0)

/* Two ranks have one connection for messages, and one in each direction for chunks. */
enum lane {
	LANE_MESSAGES,
	LANE_CHUNKS_OUT,
	LANE_CHUNKS_IN,
	LANES
};

/* What a rank tells the others, through shared memory. */
struct card {
	atomic_int stage;
	atomic_bool reached_fault;
	uint16_t lid;
	union ibv_gid gid;
	uint32_t qp_num[MAX_RANKS][LANES];
	uint32_t rkey;
	uint64_t addr;
};

struct pattern {
	const char *name;
	/* Whether two ranks exchange messages, where `low` < `high`. NULL for the ring of chunks.
	 */
	bool (*joins)(int low, int high);
	void (*step)(int number);
	void (*finish)(void); /* may be NULL */
};

/* job.c */
extern struct card *cards;
extern int rank, ranks, culprit, steps;

int setting(const char *name, int otherwise);
bool setting_is(const char *name, const char *value);
/* Waits, without verbs, until every rank has come to this stage. */
void barrier(int stage);
/* This rank's own work in a step, and its fault if one is due. */
void compute(int step);

/* job_links.c */
void links_open(const char *device, int gid_index, const struct pattern *pattern);
void links_close(void);
void send_to(int peer);
void receive_from(int peer);
int receive_from_any(void);
/* Takes a chunk from the previous rank and gives one to the next. */
void pass_chunk(void);

/* job_patterns.c */
const struct pattern *chosen_pattern(void);
