// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/profile/timer.h"

#include <sys/param.h>

#define RATE_WINDOW_NS NS_PER_MS
#define COST_ROUNDS 16
#define COST_SAMPLES 64

struct timer timer;
static struct clock_pair origin;

void timer_choose(void)
{
	timer.on_counter = cpu_counter_reliable();
	if (timer.on_counter)
		origin = clock_pair_now();
}

static uint64_t measure_scale(void)
{
	struct clock_pair now;

	if (!timer.on_counter)
		return 1 << TIMER_SHIFT;
	do
		now = clock_pair_now();
	while (now.ns - origin.ns < RATE_WINDOW_NS);
	return (double)(now.ns - origin.ns) * (1 << TIMER_SHIFT) /
	       (double)(now.counter - origin.counter);
}

/*
 * Some counters move in steps as long as a reading takes, so single samples say little. A round's
 * mean does, and the least of those is one that no interrupt fell into.
 */
static ALWAYS_INLINE uint64_t measure_cost(uint64_t (*read)(void))
{
	uint64_t least = UINT64_MAX;

	for (int round = 0; round < COST_ROUNDS; round++) {
		uint64_t sum = 0;

		for (int i = 0; i < COST_SAMPLES; i++) {
			uint64_t start = read();

			sum += read() - start;
		}
		least = MIN(least, sum);
	}
	return (least + COST_SAMPLES / 2) / COST_SAMPLES;
}

static uint64_t read_counter(void)
{
	return cpu_counter();
}

void timer_calibrate(void)
{
	timer.clock_cost_ns = measure_cost(clock_now_ns);
	timer.cost = timer.on_counter ? measure_cost(read_counter) : timer.clock_cost_ns;
	timer.scale = measure_scale();
}
