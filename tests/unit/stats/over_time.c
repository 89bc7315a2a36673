// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyze/stats/stats.h"
#include "util/text.h"

#define START (1700000000 * (int64_t)NS_PER_S)

static void a_series_keeps_each_request_in_its_step(void **state)
{
	static int64_t times[20000];
	struct series *series = calloc(1, sizeof(*series));
	unsigned int random = 1, next = 0;
	struct series_view view;

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		int64_t pause = rand_r(&random) % 1000 ? 1 : 10000;

		times[i] = (i ? times[i - 1] : START) + pause * (rand_r(&random) % 5000);
		series_bin_at(series, times[i])->sends++;
	}
	assert_in_range(series->used, SERIES_BINS / 2, SERIES_BINS);
	view = series_view(series, 100);
	assert_in_range(view.count, 50, 100);
	for (unsigned int step = 0; step < view.count; step++) {
		unsigned int first = next;
		struct series_bin sum;

		while (next < ARRAY_SIZE(times) &&
		       (uint64_t)(times[next] - times[0]) < (step + 1) * view.interval)
			next++;
		series_step(&view, step, &sum);
		assert_int_equal(sum.sends, next - first);
	}
	assert_int_equal(next, ARRAY_SIZE(times));
	free(series);
}

static void wild_times_stay_inside_the_series(void **state)
{
	struct series *series = calloc(1, sizeof(*series));

	assert_ptr_equal(series_bin_at(series, START), &series->bins[0]);
	assert_ptr_equal(series_bin_at(series, INT64_MIN), &series->bins[0]);
	assert_in_range(series_bin_at(series, INT64_MAX) - series->bins, 1, SERIES_BINS - 1);
	free(series);
}

static void percentiles_of_a_step_are_within_7_percent(void **state)
{
	for (uint64_t scale = 1; scale < NS_PER_S; scale = scale * 3 + 1) {
		struct series_bin bin = {};
		uint64_t found;

		assert_false(series_percentile(&bin, 50, &found));
		for (uint64_t i = 1; i <= 1000; i++)
			series_add_latency(&bin, i * scale);
		assert_true(series_percentile(&bin, 50, &found));
		assert_in_range(found, 465 * scale, 535 * scale);
		assert_true(series_percentile(&bin, 100, &found));
		assert_int_equal(found, 1000 * scale);
	}
}

static void round_sizes_have_exact_percentiles(void **state)
{
	static const uint64_t sizes[] = { 0, 64, 1536, 4096, 1000003 };
	struct histogram histogram = {};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(histogram_add(&histogram, sizes[i]), 0);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_int_equal(stats_size_percentile(&histogram, 20.0 * (double)(i + 1)),
				 sizes[i]);
	histogram_clear(&histogram);
}

static void sample(struct ports *ports, const char *counter, int second, uint64_t delta)
{
	static const struct event_source source = { .host = "a", .device = "" };
	struct event event = { .time = START + second * (int64_t)NS_PER_S,
			       .source = &source,
			       .type = EV_PORT_COUNTER,
			       .as.port_counter = {
				       .guid = 1, .delta = delta, .interval_ns = NS_PER_S } };

	text_copy(event.as.port_counter.counter, EV_STRING_SIZE, counter);
	assert_int_equal(ports_add_event(ports, &event), 0);
}

static void a_counter_keeps_few_points_and_its_whole_rise(void **state)
{
	const struct port_counter *data, *errors;
	struct ports ports = {};

	for (int second = 1; second <= 100000; second++) {
		sample(&ports, "PortXmitData", second, 3);
		sample(&ports, "PortXmitWait", second, 0);
		if (second == 10 || second == 500)
			sample(&ports, "SymbolErrorCounter", second, 1);
	}
	ports_sort(&ports);
	assert_int_equal(ports.counters.count, 2);
	errors = ports.counters.items[0];
	data = ports.counters.items[1];

	assert_int_equal(data->increase, 300000);
	assert_in_range(data->points.count, PORT_POINTS / 4, PORT_POINTS);
	for (size_t i = 0; i < data->points.count; i++)
		assert_int_equal(data->points.items[i].increase,
				 3 * (data->points.items[i].time - START) / NS_PER_S);
	assert_int_equal(data->points.items[data->points.count - 1].increase, 300000);

	/* It stood still between its two rises. */
	assert_int_equal(errors->points.count, 4);
	assert_int_equal(errors->points.items[2].time, START + 499 * NS_PER_S);
	assert_int_equal(errors->points.items[2].increase, 1);
	ports_clear(&ports);
}

static void a_receive_of_unknown_length_has_none_in_the_timeline(void **state)
{
	struct series *series = calloc(1, sizeof(*series));
	struct timeline *timeline = timeline_create(series);
	const struct model_qp qp = { .process = &(struct model_process){} };
	struct model_retired retired = { .qp = &qp,
					 .request =
						 &(struct model_request){ .id = 1, .length = 64 },
					 .queue = EV_QUEUE_RECV,
					 .time = START };
	const struct item *items;

	series_bin_at(series, START);
	assert_int_equal(timeline_add_request(timeline, &retired, retired.time), 0);
	retired.unsized = true;
	assert_int_equal(timeline_add_request(timeline, &retired, retired.time), 0);
	items = timeline->streams[TIMELINE_REQUESTS].chunks[0]->items;
	assert_int_equal(items[0].length, 0);
	assert_int_equal(items[1].length, ITEM_NO_LENGTH);
	timeline_destroy(timeline);
	free(series);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_series_keeps_each_request_in_its_step),
		cmocka_unit_test(wild_times_stay_inside_the_series),
		cmocka_unit_test(a_receive_of_unknown_length_has_none_in_the_timeline),
		cmocka_unit_test(percentiles_of_a_step_are_within_7_percent),
		cmocka_unit_test(round_sizes_have_exact_percentiles),
		cmocka_unit_test(a_counter_keeps_few_points_and_its_whole_rise),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
