// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/buffers.h"

#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/events/packed.h"
#include "util/units.h"

#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

static uint64_t planned(struct buffer_shape plan[CHANNELS], struct recorder_options options,
			struct machine machine, unsigned int sharers)
{
	struct error error;

	assert_int_equal(buffers_plan(plan, &options, &machine, sharers, &error), 0);
	return buffers_bytes(plan, options.ring) * machine.cpus;
}

static void defaults_fit_the_machine(void **state)
{
	const struct recorder_options packed = { .detail = DETAIL_PACKED };
	const struct recorder_options full = { .detail = DETAIL_FULL };
	struct buffer_shape plan[CHANNELS];

	assert_int_equal(planned(plan, packed, (struct machine){ 2, 8 * GIB }, 1), 72 * MIB);
	assert_int_equal(planned(plan, full, (struct machine){ 2, 8 * GIB }, 1), 72 * MIB);
	assert_int_equal(planned(plan, packed, (struct machine){ 256, 256 * GIB }, 1), 1152 * MIB);
	assert_int_equal(plan[CHANNEL_DATA].packet_bytes * plan[CHANNEL_DATA].packets, 4 * MIB);
	/* Eight ranks of one host take together what one recording would. */
	assert_int_equal(planned(plan, packed, (struct machine){ 256, 256 * GIB }, 8), 144 * MIB);
	/* A container's usual /dev/shm. */
	assert_in_range(planned(plan, packed, (struct machine){ 16, 64 * MIB }, 1), 8 * MIB,
			22 * MIB);
}

static void check_plan(const struct buffer_shape plan[CHANNELS],
		       const struct recorder_options *options)
{
	for (int channel = 0; channel < CHANNELS; channel++) {
		const struct buffer_shape *buffer = &plan[channel];

		if (!buffer->packets)
			continue;
		assert_int_equal(__builtin_popcountll(buffer->packet_bytes), 1);
		assert_int_equal(__builtin_popcount(buffer->packets), 1);
		assert_true(buffer->packets >= 2 && buffer->read_timer_us);
		assert_true(buffer->packet_bytes >= (uint64_t)sysconf(_SC_PAGESIZE));
	}
	assert_true(plan[CHANNEL_CONTROL].packets);
	assert_int_equal(!!plan[CHANNEL_STATE].packets, options->ring);
	if (options->detail == DETAIL_PACKED)
		assert_true(plan[CHANNEL_DATA].packet_bytes > 2 * PACKED_ESCAPED_ROOM);
}

/* A size is kept to and mostly used, or refused with one that works. */
static void check_size(struct recorder_options options, unsigned int cpus)
{
	const struct machine machine = { cpus, UINT64_MAX };
	struct buffer_shape plan[CHANNELS];
	struct error error;

	if (buffers_plan(plan, &options, &machine, 1, &error)) {
		const char *advice = strstr(error.text, "give ") + strlen("give ");

		assert_int_equal(parse_size(advice, &options.buffer_bytes, &(struct error){}), 0);
	}
	assert_in_range(planned(plan, options, machine, 1), options.buffer_bytes / 3,
			options.buffer_bytes);
	check_plan(plan, &options);
}

static void every_size_is_kept_to_or_refused(void **state)
{
	for (unsigned int cpus = 1; cpus <= 1024; cpus += cpus / 2 + 1)
		for (uint64_t bytes = 1000; bytes < 64 * GIB; bytes += bytes / 3)
			for (int kind = 0; kind < 6; kind++)
				check_size((struct recorder_options){ .buffer_bytes = bytes,
								      .detail = kind / 2,
								      .ring = kind % 2 },
					   cpus);
}

static void later_processes_get_smaller_buffers(void **state)
{
	static const unsigned int limits[BUFFER_SIZES] = { 2, 8, 32, UINT_MAX };
	static const unsigned int mebibytes[BUFFER_SIZES] = { 1152, 288, 72, 18 };
	const struct machine machine = { 32, 128 * GIB };
	const struct recorder_options options = {};
	struct buffer_shape plan[CHANNELS];

	for (unsigned int size = 0; size < BUFFER_SIZES; size++) {
		assert_int_equal(buffers_plan_size(plan, size, &options, &machine, 1),
				 limits[size]);
		assert_int_equal(buffers_bytes(plan, false) * machine.cpus, mebibytes[size] * MIB);
		check_plan(plan, &options);
	}
}

static void few_cpus_have_few_large_buffers_to_clear(void **state)
{
	const struct machine machine = { 2, 128 * GIB };
	struct recorder_options options = { .detail = DETAIL_PACKED };
	struct buffer_shape plan[CHANNELS];

	assert_int_equal(buffers_plan_size(plan, 0, &options, &machine, 1), 8);
	options.detail = DETAIL_FULL;
	assert_int_equal(buffers_plan_size(plan, 0, &options, &machine, 1), 8);
}

static void the_user_may_set_the_read_timer(void **state)
{
	const struct machine machine = { 2, 128 * GIB };
	struct recorder_options options = { .buffer_bytes = MIB };
	struct buffer_shape plan[CHANNELS];

	buffers_plan_size(plan, 0, &options, &machine, 1);
	assert_int_equal(plan[CHANNEL_DATA].read_timer_us, 1000);
	options.read_ns = 50000000;
	buffers_plan_size(plan, 0, &options, &machine, 1);
	assert_int_equal(plan[CHANNEL_DATA].read_timer_us, 50000);
	assert_int_equal(plan[CHANNEL_CONTROL].read_timer_us, 50000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_fit_the_machine),
		cmocka_unit_test(later_processes_get_smaller_buffers),
		cmocka_unit_test(few_cpus_have_few_large_buffers_to_clear),
		cmocka_unit_test(the_user_may_set_the_read_timer),
		cmocka_unit_test(every_size_is_kept_to_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
