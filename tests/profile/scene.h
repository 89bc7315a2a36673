/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Test programs that play one of several scenes, named by their first argument. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/mock/rig.h"
#include "util/clock.h"

struct scene {
	const char *name;
	void (*play)(void);
};

/* `scenes` ends with an empty one. */
static inline void play_scene(const struct scene *scenes, const char *name)
{
	while (name && scenes->name && strcmp(scenes->name, name) != 0)
		scenes++;
	MUST(name && scenes->name);
	scenes->play();
}

/* Returns the time at which it ended, which on a busy machine may be much later. */
static inline uint64_t spin_us(uint64_t microseconds)
{
	uint64_t now = clock_now_ns(), end = now + microseconds * NS_PER_US;

	while (now < end)
		now = clock_now_ns();
	return now;
}

/* How long a pass through a stage really took, for expect_length. */
static inline void tell_length(const char *stage, uint64_t ns)
{
	printf("%s %" PRIu64 "\n", stage, ns);
}
