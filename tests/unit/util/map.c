// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "util/map.h"

#define KEYS 300

static void agrees_with_an_array_through_random_changes(void **state)
{
	static char values[KEYS], *expected[KEYS];
	unsigned short seed[3] = { 1, 2, 3 };
	struct map map = {};

	for (int round = 0; round < 20000; round++) {
		int key = nrand48(seed) % KEYS;
		size_t present = 0, visited = 0;

		if (nrand48(seed) % 2) {
			expected[key] = &values[key];
			assert_true(map_put(&map, MAP_KEY(key % 7, key / 7), expected[key]));
		} else {
			assert_ptr_equal(map_remove(&map, MAP_KEY(key % 7, key / 7)),
					 expected[key]);
			expected[key] = NULL;
		}
		for (int i = 0; round % 16 == 0 && i < KEYS; i++) {
			assert_ptr_equal(map_get(&map, MAP_KEY(i % 7, i / 7)), expected[i]);
			present += !!expected[i];
		}
		map_for_each(&map, entry)
			visited++;
		assert_int_equal(visited, map.count);
		assert_true(round % 16 || present == map.count);
	}
	map_clear(&map, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_an_array_through_random_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
