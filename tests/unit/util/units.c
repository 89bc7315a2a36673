// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/units.h"
#include "tests/unit/unit.h"

static struct error error;
static uint64_t value;

static void reads_what_people_type(void **state)
{
	assert_true(!parse_size("8M", &value, &error) && value == 8 << 20);
	assert_true(!parse_size("1.5 gib", &value, &error) && value == 3 << 29);
	assert_true(!parse_duration(".25", &value, &error) && value == 250000000);
	assert_true(!parse_duration("10us", &value, &error) && value == 10000);
	assert_true(!parse_number("0X1f", 0, 255, &value, &error) && value == 31);
	assert_true(!parse_number("010", 0, 255, &value, &error) && value == 10);
}

static void refuses_the_rest_by_name(void **state)
{
	static const char *const bad[] = { "",	 "-1",	"nan", "1,5", ".",
					   "8Q", "1e3", " 1",  "0x",  "99999999999999999999999" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(parse_size(bad[i], &value, &error), -1);
		assert_int_equal(parse_duration(bad[i], &value, &error), -1);
		assert_int_equal(parse_number(bad[i], 0, UINT64_MAX, &value, &error), -1);
	}
	parse_number("257", 1, 254, &value, &error);
	assert_string_equal(error.text, "'257' is not a number from 1 to 254");
}

static void writes_three_digits(void **state)
{
	assert_string_equal(format_ns(910).text, "910 ns");
	assert_string_equal(format_ns(1200000).text, "1.2 ms");
	assert_string_equal(format_ns(999999).text, "1 ms");
	assert_string_equal(format_ns(7200 * NS_PER_S).text, "7200 s");
	assert_string_equal(format_bytes(1000).text, "1000 B");
	assert_string_equal(format_bytes(8 << 20).text, "8 MiB");
	assert_string_equal(format_count(4312000).text, "4.31 M");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_what_people_type),
		cmocka_unit_test(refuses_the_rest_by_name),
		cmocka_unit_test(writes_three_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
