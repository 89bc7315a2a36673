// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "analyze/stats/excerpt.h"

#define ITEMS 500000
#define CAPACITY ((uint64_t)EXCERPT_LEAST_CHUNKS * EXCERPT_CHUNK_ITEMS)

/* An item's `end` is its place in the stream. */
static void add(struct excerpt *excerpt, int64_t slowness, bool failure)
{
	struct item item = { .end = (int64_t)excerpt->seen };

	assert_int_equal(excerpt_add(excerpt, &item, slowness, failure), 0);
}

static bool holds(const struct excerpt *excerpt, int64_t place)
{
	for (unsigned int i = 0; i < excerpt->count; i++)
		for (unsigned int j = 0; j < excerpt->chunks[i]->count; j++)
			if (excerpt->chunks[i]->items[j].end == place)
				return true;
	return false;
}

static void what_fits_is_kept_whole_and_in_order(void **state)
{
	struct excerpt excerpt;
	int64_t next = 0;

	assert_int_equal(excerpt_init(&excerpt, EXCERPT_LEAST_CHUNKS), 0);
	while (excerpt.seen < CAPACITY)
		add(&excerpt, 1, false);
	for (unsigned int i = 0; i < excerpt.count; i++)
		for (unsigned int j = 0; j < excerpt.chunks[i]->count; j++)
			assert_int_equal(excerpt.chunks[i]->items[j].end, next++);
	assert_int_equal(next, CAPACITY);
	excerpt_clear(&excerpt);
}

static void failures_the_slowest_and_both_ends_stay(void **state)
{
	for (unsigned int seed = 1; seed <= 5; seed++) {
		int64_t failures[EXCERPT_FAILURES], slowest[EXCERPT_SLOWEST];
		struct excerpt excerpt;
		unsigned int random = seed;

		for (int i = 0; i < EXCERPT_FAILURES; i++)
			failures[i] = 1000 + rand_r(&random) % (ITEMS - 2000);
		for (int i = 0; i < EXCERPT_SLOWEST; i++)
			slowest[i] = 1000 + rand_r(&random) % (ITEMS - 2000);
		assert_int_equal(excerpt_init(&excerpt, EXCERPT_LEAST_CHUNKS), 0);
		for (int64_t place = 0; place < ITEMS; place++) {
			/* Ever slower, so that each chunk is for a while the slowest but ten. */
			int64_t slowness = place;
			bool failure = false;

			for (int i = 0; i < EXCERPT_FAILURES; i++)
				failure |= place == failures[i];
			for (int i = 0; i < EXCERPT_SLOWEST; i++)
				slowness += place == slowest[i] ? ITEMS : 0;
			add(&excerpt, slowness, failure);
		}
		assert_int_equal(excerpt.count, EXCERPT_LEAST_CHUNKS);
		assert_true(holds(&excerpt, 0) && holds(&excerpt, ITEMS - 1));
		for (int i = 0; i < EXCERPT_FAILURES; i++)
			for (int offset = -1; offset <= 1; offset++)
				assert_true(holds(&excerpt,
						  failures[i] + offset * EXCERPT_CHUNK_ITEMS));
		for (int i = 0; i < EXCERPT_SLOWEST; i++)
			assert_true(holds(&excerpt, slowest[i]) &&
				    holds(&excerpt, slowest[i] - EXCERPT_CHUNK_ITEMS));
		excerpt_clear(&excerpt);
	}
}

static void a_flood_of_failures_leaves_an_even_spread(void **state)
{
	struct excerpt excerpt;

	assert_int_equal(excerpt_init(&excerpt, EXCERPT_LEAST_CHUNKS), 0);
	while (excerpt.seen < ITEMS)
		add(&excerpt, 7, excerpt.seen >= 5000);
	assert_true(holds(&excerpt, 5000));
	for (unsigned int i = 1; i < excerpt.count; i++)
		assert_in_range(excerpt.chunks[i]->items[0].end -
					excerpt.chunks[i - 1]->items[0].end,
				EXCERPT_CHUNK_ITEMS, ITEMS / 20);
	excerpt_clear(&excerpt);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_fits_is_kept_whole_and_in_order),
		cmocka_unit_test(failures_the_slowest_and_both_ends_stay),
		cmocka_unit_test(a_flood_of_failures_leaves_an_even_spread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
