/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The monotonic clock, and the CPU's counter as a cheaper stand-in for it. Thread safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "util/macros.h"

/* CLOCK_MONOTONIC, which is also LTTng's clock. */
static inline uint64_t clock_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Not ordered against the instructions around it. Use it only if cpu_counter_reliable(). */
static ALWAYS_INLINE uint64_t cpu_counter(void)
{
#if defined(__x86_64__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	uint64_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#else
	return clock_now_ns();
#endif
}

/*
 * Whether the counter runs at one rate and agrees between CPUs, by the kernel's judgement.
 * IBVTRACE_CLOCK=monotonic makes the answer no. It reads a file, so keep the answer.
 */
bool cpu_counter_reliable(void);

struct clock_pair {
	uint64_t counter;
	uint64_t ns;
};

/* Reads both at as nearly one instant as it can. */
struct clock_pair clock_pair_now(void);
