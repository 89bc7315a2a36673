// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * mpi-job MODE [ITERATIONS [DOUBLES]]: an MPI job that sums a vector over all ranks again and
 * again, and checks every sum. Rank 2 is to blame for whatever MODE makes go wrong:
 *
 *   ok         nothing
 *   straggler  it sleeps for 100 ms before each sum
 *   stop       half way, it sleeps for ever
 *   kill       half way, it gets SIGKILL
 *   hang       half way, it waits for a message with the wrong tag; every rank goes on polling
 *   hangbig    the same, with a message so large that its sender waits too
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CULPRIT 2
#define MAX_DOUBLES (1 << 18)
#define RING_TAG 7

enum mode {
	OK,
	STRAGGLER,
	STOP,
	KILL,
	HANG,
	HANG_BIG,
	MODES
};

static const char *const mode_names[MODES] = {
	"ok", "straggler", "stop", "kill", "hang", "hangbig"
};
static double mine[MAX_DOUBLES], received[MAX_DOUBLES];
static int rank, ranks;

static void exchange_with_wrong_tag(int count)
{
	if (rank == CULPRIT)
		fprintf(stderr, "hanging now\n");
	MPI_Sendrecv(mine, count, MPI_DOUBLE, (rank + 1) % ranks, RING_TAG, received, count,
		     MPI_DOUBLE, (rank + ranks - 1) % ranks, RING_TAG + (rank == CULPRIT),
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void go_wrong(enum mode mode, int iteration)
{
	if (mode == HANG || mode == HANG_BIG)
		exchange_with_wrong_tag(mode == HANG ? 8 : MAX_DOUBLES / 2);
	if (rank == CULPRIT && mode == KILL)
		raise(SIGKILL);
	if (rank == CULPRIT && mode == STOP) {
		fprintf(stderr, "rank %d never joins allreduce %d\n", rank, iteration);
		for (;;)
			pause();
	}
}

/* The terms are small whole numbers, so their sum is exact in any order. */
static void sum_and_check(int iteration, int count)
{
	for (int i = 0; i < count; i++)
		mine[i] = (rank + 1.0) * (iteration + i + 1);
	MPI_Allreduce(mine, received, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		if (received[i] == ranks * (ranks + 1.0) / 2 * (iteration + i + 1))
			continue;
		fprintf(stderr, "rank %d: allreduce %d is wrong at %d\n", rank, iteration, i);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
}

int main(int argc, char **argv)
{
	long iterations = argc > 2 ? strtol(argv[2], NULL, 0) : 40;
	long count = argc > 3 ? strtol(argv[3], NULL, 0) : 256;
	enum mode mode = OK;
	double start;

	while (mode < MODES && (argc < 2 || strcmp(argv[1], mode_names[mode]) != 0))
		mode++;
	if (mode == MODES || iterations < 1 || count < 1 || count > MAX_DOUBLES) {
		fprintf(stderr,
			"usage: mpi-job ok|straggler|stop|kill|hang|hangbig [ITERATIONS [DOUBLES]]\n");
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	start = MPI_Wtime();
	for (int i = 0; i < iterations; i++) {
		if (rank == CULPRIT && mode == STRAGGLER)
			usleep(100000);
		if (i == iterations / 2)
			go_wrong(mode, i);
		sum_and_check(i, count);
	}
	/* Rank 0 speaks for all, so all must have checked their last sum. */
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("%s: %ld allreduces on %d ranks in %.3f s\n", mode_names[mode], iterations,
		       ranks, MPI_Wtime() - start);
	MPI_Finalize();
	return 0;
}
