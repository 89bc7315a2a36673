/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shared by the two programs that overhead.py drives through their standard input and output. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <valgrind/callgrind.h>

static inline double thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline void answer(double value)
{
	printf("%f\n", value);
	fflush(stdout);
}
