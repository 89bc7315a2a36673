// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The ranks stand in a ring. In each step, each sends a block to the next and waits for one from
 * the one before. One rank has a bug: in one step it takes a lock that it already holds.
 */
#include "examples/workload/ring.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/workload/endpoint.h"

#define RANKS 6
#define BUGGY_RANK 4
#define BUGGY_STEP 200
#define BLOCK_SIZE 1024
#define TIME_LIMIT_S 3

struct neighbour {
	struct endpoint endpoint;
	struct ibv_sge block;
	unsigned char bytes[BLOCK_SIZE];
};

static void meet(struct neighbour *neighbour, int socket)
{
	struct ibv_mr *mr;

	endpoint_connect(&neighbour->endpoint, socket);
	mr = ibv_reg_mr(neighbour->endpoint.pd, neighbour->bytes, BLOCK_SIZE,
			IBV_ACCESS_LOCAL_WRITE);
	require(mr, "register memory");
	neighbour->block = (struct ibv_sge){ (uintptr_t)neighbour->bytes, BLOCK_SIZE, mr->lkey };
}

static void expect_block(struct neighbour *from)
{
	struct ibv_recv_wr wr = { .sg_list = &from->block, .num_sge = 1 }, *bad;

	require(!ibv_post_recv(from->endpoint.qp, &wr, &bad), "post a receive");
}

static void send_block(struct neighbour *to)
{
	struct ibv_send_wr *bad, wr = {
		.sg_list = &to->block,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	require(!ibv_post_send(to->endpoint.qp, &wr, &bad), "post a send");
}

static void await_completion(struct neighbour *neighbour)
{
	struct ibv_wc wc;

	require(endpoint_wait(&neighbour->endpoint, -1, &wc) && !wc.status, "complete a request");
}

/* `reached` is closed when the step with the bug is reached. */
static void run_rank(int rank, int to_next, int from_previous, int reached)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct neighbour next, previous;

	/* Half of the ranks begin at each side, or all would wait for the next. */
	if (rank % 2)
		meet(&previous, from_previous);
	meet(&next, to_next);
	if (rank % 2 == 0)
		meet(&previous, from_previous);
	/* No rank can be more than one turn of the ring ahead of another. */
	for (int i = 0; i < RANKS; i++)
		expect_block(&previous);
	swap_with_peer(rank % 2 ? from_previous : to_next, &(char){ 0 }, 1);
	swap_with_peer(rank % 2 ? to_next : from_previous, &(char){ 0 }, 1);
	for (int step = 0;; step++) {
		pthread_mutex_lock(&lock);
		if (step == BUGGY_STEP)
			close(reached);
		if (step == BUGGY_STEP && rank == BUGGY_RANK)
			pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
		send_block(&next);
		await_completion(&next);
		await_completion(&previous);
		expect_block(&previous);
	}
}

static void set_number(const char *name, int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", value);
	require(!setenv(name, text, 1), "set the environment");
}

int run_hung_job(void)
{
	int sockets[RANKS][2], reached[2];
	pid_t pids[RANKS];

	require(!pipe(reached), "make a pipe");
	for (int rank = 0; rank < RANKS; rank++)
		require(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets[rank]), "make a socket pair");
	set_number("WORLD_SIZE", RANKS);
	for (int rank = 0; rank < RANKS; rank++) {
		set_number("RANK", rank);
		pids[rank] = fork();
		require(pids[rank] >= 0, "start a rank");
		if (pids[rank])
			continue;
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		alarm(60);
		run_rank(rank, sockets[rank][0], sockets[(rank + RANKS - 1) % RANKS][1],
			 reached[1]);
	}
	close(reached[1]);
	require(!read(reached[0], &(char){ 0 }, 1), "wait for the ranks");
	sleep(TIME_LIMIT_S);
	printf("launcher: time limit reached; ending %d ranks\n", RANKS);
	for (int rank = 0; rank < RANKS; rank++)
		kill(pids[rank], SIGTERM);
	while (wait(NULL) > 0)
		;
	return 1;
}
