// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fabric/attributes.h"

/* Raw offsets of PortInfo. The simulator has neither NDR nor XDR. */
static const char *rate_of(uint8_t width, uint8_t speed, uint8_t extended, uint8_t second,
			   uint8_t capabilities)
{
	static struct rate_text name;
	_Alignas(8) uint8_t info[IB_SMP_DATA_SIZE] = {
		[22] = capabilities, [31] = width,	 [32] = STATE_ACTIVE,  [35] = speed << 4,
		[56] = second << 5,  [60] = second << 3, [62] = extended << 4,
	};

	name = rate_name(port_info_link(info, false, 0).rate);
	return name.text;
}

static void every_width_and_speed(void **state)
{
	assert_string_equal(rate_of(1, 1, 0, 0, 0), "1xSDR");
	assert_string_equal(rate_of(8, 2, 0, 0, 0), "12xDDR");
	assert_string_equal(rate_of(4, 4, 0, 0, 0x40), "8xQDR/FDR10");
	assert_string_equal(rate_of(2, 4, 1, 0, 0x40), "4xFDR");
	assert_string_equal(rate_of(16, 4, 4, 0, 0x40), "2xHDR");
	assert_string_equal(rate_of(2, 4, 8, 0, 0xc0), "4xNDR");
	assert_string_equal(rate_of(2, 4, 8, 1, 0xc0), "4xXDR");
}

static void speeds_count_only_with_their_capability(void **state)
{
	assert_string_equal(rate_of(2, 2, 8, 0, 0), "4xDDR");
	assert_string_equal(rate_of(2, 4, 8, 1, 0x40), "4xNDR");
	assert_string_equal(rate_of(3, 1, 0, 0, 0), "");
	assert_string_equal(rate_of(2, 4, 3, 0, 0x40), "");
}

/* Two nodes with one GUID, or a broken one, must not make us write past a node's ports. */
static void senseless_node_info_is_ignored(void **state)
{
	_Alignas(8) uint8_t info[IB_SMP_DATA_SIZE] = { [2] = NODE_CA, [3] = 1, [19] = 7, [36] = 2 };
	struct topology topology = {};
	struct path path = {};
	bool is_new;

	assert_null(topology_take_node_info(&topology, &path, info, &is_new));
	info[36] = 1;
	assert_int_equal(topology_take_node_info(&topology, &path, info, &is_new)->node->guid, 7);
	info[3] = info[36] = 36;
	assert_null(topology_take_node_info(&topology, &path, info, &is_new));
	topology_clear(&topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_width_and_speed),
		cmocka_unit_test(speeds_count_only_with_their_capability),
		cmocka_unit_test(senseless_node_info_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
