// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The headers that releases of glibc put before a block with a mapping of its own. */
#include "abi/glibc_malloc.h"
#include "tests/unit/unit.h"

static _Alignas(4096) size_t mapping[3][4096 / sizeof(size_t)];

static struct malloc_chunk chunk_at(size_t offset, size_t first_word, size_t second_word)
{
	size_t *header = (size_t *)((char *)mapping + offset);

	header[0] = first_word;
	header[1] = second_word;
	return malloc_chunk_of(header + 2);
}

static void expect_whole_mapping(struct malloc_chunk chunk)
{
	assert_true(chunk.mmapped);
	assert_int_equal(chunk.start, (uintptr_t)mapping);
	assert_int_equal(chunk.end, (uintptr_t)mapping + sizeof(mapping));
}

static void before_glibc_2_43(void **state)
{
	expect_whole_mapping(chunk_at(0, 0, 0x3002));
	expect_whole_mapping(chunk_at(0xff0, 0xff0, 0x2012));
}

static void since_glibc_2_43(void **state)
{
	expect_whole_mapping(chunk_at(0, 0, 0x2ff2));
	expect_whole_mapping(chunk_at(0xff0, 0xff0, 0x2002));
	/* On huge pages. */
	expect_whole_mapping(chunk_at(0, 1, 0x2ff2));
}

static void another_layout_is_no_mapping(void **state)
{
	assert_false(chunk_at(0, 0, 0x2fe2).mmapped);
	assert_false(chunk_at(0x10, 0, 0x2ff2).mmapped);
	assert_false(chunk_at(0, 0, 0x3001).mmapped);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(before_glibc_2_43),
		cmocka_unit_test(since_glibc_2_43),
		cmocka_unit_test(another_layout_is_no_mapping),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
