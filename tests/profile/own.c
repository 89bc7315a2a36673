// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* profile-own SCENE: a program's own stages. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include <ibvtrace/stage.h>

#include "tests/profile/scene.h"
#include "tests/profile/test_clock.h"
#include "util/clock.h"

#define ROUNDS 100
#define THREADS 4

static struct ibvtrace_stage outer = IBVTRACE_STAGE_INIT("outer");
static struct ibvtrace_stage inner = IBVTRACE_STAGE_INIT("inner");
static struct ibvtrace_stage straddling = IBVTRACE_STAGE_INIT("straddling");
/* The time just before and just after each of a round's five boundaries. */
static uint64_t before[ROUNDS][5], after[ROUNDS][5];

/* outer: 300 us. inner: its middle 100. straddling: from the end of inner, for 200. */
static void pass_stages(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint64_t outside, inside;

		before[i][0] = clock_now_ns();
		outside = ibvtrace_stage_begin(&outer);
		after[i][0] = clock_now_ns();
		before[i][1] = pass_us(100);
		inside = ibvtrace_stage_begin(&inner);
		after[i][1] = clock_now_ns();
		before[i][2] = pass_us(100);
		ibvtrace_stage_end(&inner, inside);
		ibvtrace_stage_start(&straddling);
		after[i][2] = clock_now_ns();
		before[i][3] = pass_us(100);
		ibvtrace_stage_end(&outer, outside);
		after[i][3] = clock_now_ns();
		before[i][4] = pass_us(100);
		ibvtrace_stage_stop(&straddling);
		after[i][4] = clock_now_ns();
		ibvtrace_stage_stop(&straddling);
	}
}

static void tell_lengths(const char *stage, int from, int to)
{
	for (int i = 0; i < ROUNDS; i++)
		tell_length(stage, before[i][to] - after[i][from], after[i][to] - before[i][from]);
}

static void known_lengths(void)
{
	pass_stages();
	tell_lengths("outer", 0, 3);
	tell_lengths("inner", 1, 2);
	tell_lengths("straddling", 2, 4);
}

static void with_a_device(void)
{
	struct rig rig;

	rig_open(&rig, NULL);
	pass_stages();
	tell_lengths("outer", 0, 3);
	rig_close(&rig);
}

static void empty(void)
{
	for (int i = 0; i < 100000; i++) {
		errno = EXDEV;
		ibvtrace_stage_end(&inner, ibvtrace_stage_begin(&inner));
		MUST(errno == EXDEV);
	}
}

static void *end_passes(void *argument)
{
	const uint64_t *tokens = argument;

	for (int i = 0; i < ROUNDS; i++)
		ibvtrace_stage_end(&outer, tokens[i]);
	ibvtrace_stage_stop(&straddling);
	empty();
	return NULL;
}

static void across_threads(void)
{
	static uint64_t tokens[THREADS][ROUNDS];
	pthread_t threads[THREADS];

	ibvtrace_stage_start(&straddling);
	for (int i = 0; i < THREADS * ROUNDS; i++)
		tokens[i / ROUNDS][i % ROUNDS] = ibvtrace_stage_begin(&outer);
	usleep(5000);
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_create(&threads[i], NULL, end_passes, tokens[i]));
	for (int i = 0; i < THREADS; i++)
		MUST(!pthread_join(threads[i], NULL));
}

static void pass_once(const char *name)
{
	struct ibvtrace_stage stage = IBVTRACE_STAGE_INIT(name);

	ibvtrace_stage_end(&stage, ibvtrace_stage_begin(&stage));
}

static void odd_names(void)
{
	pass_once("twice");
	pass_once("twice");
	pass_once("post_send");
	pass_once("\"quoted\" \033[31m\n\xff");
}

static void too_many(void)
{
	for (int i = 0; i < 1100; i++) {
		char name[32];

		snprintf(name, sizeof(name), "stage%d", i);
		pass_once(name);
	}
}

static void unwatched(void)
{
	MUST(!ibvtrace_stage_begin(&outer));
	pass_stages();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "known-lengths", known_lengths },
		{ "with-a-device", with_a_device },
		{ "empty", empty },
		{ "across-threads", across_threads },
		{ "odd-names", odd_names },
		{ "too-many", too_many },
		{ "unwatched", unwatched },
		{},
	};

	play_scene(scenes, argv[1]);
	return 0;
}
