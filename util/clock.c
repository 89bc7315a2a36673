// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The kernel withdraws a clock source from this list once it has seen it drift. */
#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"

static bool kernel_offers(const char *source)
{
	int fd = open(CLOCK_SOURCES, O_RDONLY | O_CLOEXEC);
	char list[256] = "", *rest = list, *word;

	if (fd < 0)
		return false;
	if (read(fd, list, sizeof(list) - 1) < 0)
		list[0] = '\0';
	close(fd);
	while ((word = strsep(&rest, " \n")))
		if (!strcmp(word, source))
			return true;
	return false;
}

bool cpu_counter_reliable(void)
{
	const char *choice = getenv("IBVTRACE_CLOCK");
	int mode = PR_TSC_ENABLE;

	if (choice && !strcmp(choice, "monotonic"))
		return false;
	prctl(PR_GET_TSC, &mode);
	return mode == PR_TSC_ENABLE && (kernel_offers("tsc") || kernel_offers("arch_sys_counter"));
}

struct clock_pair clock_pair_now(void)
{
	/* A wider bracket means an interrupt came between the reads. */
	const uint64_t tight = 1000;
	struct clock_pair best = {};
	uint64_t narrowest = UINT64_MAX;

	for (int attempt = 0; attempt < 3 && narrowest > tight; attempt++) {
		uint64_t before = cpu_counter();
		uint64_t ns = clock_now_ns();
		uint64_t width = cpu_counter() - before;

		if (width <= narrowest) {
			narrowest = width;
			best = (struct clock_pair){ before + width / 2, ns };
		}
	}
	return best;
}
