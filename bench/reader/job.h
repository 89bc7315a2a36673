/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The events of a made-up job of any size. Each rank has a connection to each of its neighbours,
 * which two threads share out. In a step it works, and then sends each neighbour an unsignalled
 * write, an unsignalled message and a signalled one, and takes theirs. Latencies spread over six
 * powers of two. All hosts use the same QP numbers.
 *
 * Every time follows from the rank, the QP and the step alone. So the hosts can be played one by
 * one, and still make one job.
 */
#pragma once

#include "analyze/event.h"

#define JOB_THREADS 2

/* What happens to the rank in the middle. */
enum job_fault {
	JOB_HEALTHY,
	JOB_SLOW, /* it works longer in every step */
	JOB_HUNG, /* it stops after the last step, and the others wait */
	JOB_DEAD, /* it is killed then, and its neighbours' sends fail */
};

struct job {
	uint32_t ranks;
	uint32_t ranks_per_host;
	uint32_t qps; /* of a rank; an even number */
	uint32_t steps;
	enum job_fault fault;
};

/* `thread` counts from 0 in each process. The event's source lives until job_play() returns. */
typedef void job_listener(void *data, const struct event *event, uint32_t thread);

/*
 * Tells the events of `count` hosts in time order, and then NULL. The sources' indices count from
 * that first host. Exits when out of memory.
 */
void job_play(const struct job *job, uint32_t first_host, uint32_t count, job_listener *listener,
	      void *data);

/* Valid until the next call. */
const char *job_host_name(uint32_t host);
