// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Who talks to whom in a step of `job`. */
#include "job.h"

/* How many items a stage of the pipeline may send before the next has taken one. */
#define WINDOW 2

/* ring: chunks go all the way round, as in NCCL's all-gather. */

static void ring_step(int number)
{
	compute(number);
	for (int chunk = 1; chunk < ranks; chunk++)
		pass_chunk();
}

/* A ticket wakes no one, so ranks that sleep pass messages instead. */

static bool ring_joins(int low, int high)
{
	return high == low + 1 || (!low && high == ranks - 1);
}

static void ring_message_step(int number)
{
	compute(number);
	for (int chunk = 1; chunk < ranks; chunk++) {
		send_to((rank + 1) % ranks);
		receive_from((rank + ranks - 1) % ranks);
	}
}

/* tree: a sum goes up a binary tree, and the result comes down. */

static bool tree_joins(int low, int high)
{
	return low == (high - 1) / 2;
}

static void tree_step(int number)
{
	int first = 2 * rank + 1, end = first + 2 < ranks ? first + 2 : ranks;

	compute(number);
	for (int child = first; child < end; child++)
		receive_from(child);
	if (rank) {
		send_to((rank - 1) / 2);
		receive_from((rank - 1) / 2);
	}
	for (int child = first; child < end; child++)
		send_to(child);
}

/* all-to-all */

static bool all_join(int low, int high)
{
	return true;
}

static void all_step(int number)
{
	compute(number);
	for (int i = 1; i < ranks; i++)
		send_to((rank + i) % ranks);
	for (int i = 1; i < ranks; i++)
		receive_from((rank + ranks - i) % ranks);
}

/* pipeline: items go from rank 0 to the last, and each stage returns a credit for each. */

static bool pipeline_joins(int low, int high)
{
	return high == low + 1;
}

static void pipeline_step(int number)
{
	if (rank)
		receive_from(rank - 1);
	compute(number);
	if (rank)
		send_to(rank - 1);
	if (rank == ranks - 1)
		return;
	if (number >= WINDOW)
		receive_from(rank + 1);
	send_to(rank + 1);
}

/* server: rank 0 answers the others at once. At the end it lets them all go together. */

static bool server_joins(int low, int high)
{
	return !low;
}

static int requests[MAX_RANKS];

static void serve_one(void)
{
	int client = receive_from_any();

	if (++requests[client] <= steps)
		send_to(client);
}

static void server_step(int number)
{
	if (rank) {
		compute(number);
		send_to(0);
		receive_from(0);
		return;
	}
	if (!culprit)
		compute(number);
	for (int i = 1; i < ranks; i++)
		serve_one();
}

static void server_finish(void)
{
	if (rank) {
		send_to(0);
		receive_from(0);
		return;
	}
	for (int i = 1; i < ranks; i++)
		serve_one();
	for (int client = 1; client < ranks; client++)
		send_to(client);
}

const struct pattern *chosen_pattern(void)
{
	static const struct pattern chunks = { "ring", NULL, ring_step };
	static const struct pattern patterns[] = {
		{ "ring", ring_joins, ring_message_step },
		{ "tree", tree_joins, tree_step },
		{ "all-to-all", all_join, all_step },
		{ "pipeline", pipeline_joins, pipeline_step },
		{ "server", server_joins, server_step, server_finish },
	};

	if (!getenv("PATTERN") || setting_is("PATTERN", "ring"))
		return setting_is("WAIT", "sleep") ? patterns : &chunks;
	for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++)
		if (setting_is("PATTERN", patterns[i].name))
			return &patterns[i];
	return NULL;
}
