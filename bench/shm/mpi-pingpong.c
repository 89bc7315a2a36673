// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* mpi-pingpong BYTES ROUND_TRIPS: prints the median one-way time between two ranks, in us. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* Round trips are timed in batches, so that reading the clock costs nothing. */
#define BATCHES 101

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double time_batch(int rank, char *buffer, int bytes, long trips)
{
	double start = MPI_Wtime();

	for (long i = 0; i < 2 * trips; i++) {
		if (i % 2 == rank)
			MPI_Send(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
		else
			MPI_Recv(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
	}
	return (MPI_Wtime() - start) / (2.0 * trips);
}

int main(int argc, char **argv)
{
	static char buffer[1 << 24];
	long bytes = argc == 3 ? strtol(argv[1], NULL, 0) : -1;
	long trips = argc == 3 ? strtol(argv[2], NULL, 0) / BATCHES : 0;
	double times[BATCHES];
	int rank;

	if (bytes < 0 || bytes > (long)sizeof(buffer) || trips < 1) {
		fprintf(stderr, "usage: mpi-pingpong BYTES ROUND_TRIPS, with %d trips at least\n",
			BATCHES);
		return 2;
	}
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	/* Pages that were never written are all one page, which stays in the cache. */
	for (long i = 0; i < bytes; i++)
		buffer[i] = 1;
	for (int i = 0; rank < 2 && i < BATCHES; i++)
		times[i] = time_batch(rank, buffer, bytes, trips);
	if (!rank) {
		qsort(times, BATCHES, sizeof(*times), by_value);
		printf("%.3f\n", times[BATCHES / 2] * 1e6);
	}
	MPI_Finalize();
	return 0;
}
