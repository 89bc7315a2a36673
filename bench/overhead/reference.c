// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* For each line of input, fires that many reference events and prints the CPU time of one. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/overhead/reference.h"

#include "bench/overhead/measure.h"

int main(void)
{
	char line[128];

	answer(0);
	while (fgets(line, sizeof(line), stdin)) {
		long count = strtol(line, NULL, 10);
		double start = thread_ns();

		if (!lttng_ust_tracepoint_enabled(bench, reference))
			return 1;
		CALLGRIND_TOGGLE_COLLECT;
		for (long i = 0; i < count; i++)
			lttng_ust_tracepoint(bench, reference, "mlx5_0", 17, "rdma-write", i);
		CALLGRIND_TOGGLE_COLLECT;
		CALLGRIND_DUMP_STATS;
		answer((thread_ns() - start) / (double)count);
	}
	return 0;
}
