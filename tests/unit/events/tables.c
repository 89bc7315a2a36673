// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <string.h>

#include "format/events/events.h"
#include "tests/unit/unit.h"
#include "trace/lttng/probe_format.h"

static struct ev_field fields[2 * EV_MAX_FIELDS];

static void names_are_unique_and_every_event_fits_the_writer(void **state)
{
	for (enum ev_type type = 0; type < EV_TYPES; type++) {
		int count = ev_fields(type, fields);
		size_t payload = sizeof(struct probe_process) + EV_STRING_SIZE;

		assert_int_equal(ev_type_named(ev_infos[type].name), type);
		assert_in_range(count, 1, EV_MAX_FIELDS);
		for (int i = 0; i < count; i++) {
			size_t size = ev_field_size(fields[i].type);

			assert_true(fields[i].offset + size <= ev_infos[type].size);
			assert_true(fields[i].type != EV_FIELD_BLOB || i == count - 1 ||
				    (type == EV_BATCH && !strcmp(fields[i].name, "records")));
			assert_true(strlen(fields[i].name) < sizeof(fields[i].name) - 1);
			assert_string_not_equal(fields[i].name, "pid");
			assert_string_not_equal(fields[i].name, "pid_ns");
			assert_string_not_equal(fields[i].name, "dev");
			for (int j = 0; j < i; j++)
				assert_string_not_equal(fields[i].name, fields[j].name);
			payload += fields[i].type == EV_FIELD_GID ? EV_STRING_SIZE : size;
		}
		assert_true(payload <= PROBE_MAX_PAYLOAD);
	}
}

static size_t offset_of(enum ev_type type, const char *name)
{
	for (int i = ev_fields(type, fields); i--;)
		if (!strcmp(fields[i].name, name))
			return fields[i].offset;
	return SIZE_MAX;
}

static void nested_fields_lie_where_the_compiler_put_them(void **state)
{
	assert_int_equal(offset_of(EV_MODIFY_QP, "alt_dlid"),
			 offsetof(struct ev_modify_qp, attr.alt.dlid));
	assert_int_equal(offset_of(EV_MODIFY_QP, "ret"), offsetof(struct ev_modify_qp, call.ret));
	assert_int_equal(offset_of(EV_STATE_QP, "port_state"),
			 offsetof(struct ev_state_qp, local.port_state));
	assert_int_equal(offset_of(EV_POST_FAILED, "queue"),
			 offsetof(struct ev_post_failed, queue));
}

static void values_have_the_names_of_verbs_h(void **state)
{
	assert_string_equal(ev_label(EV_FIELD_WC_STATUS, 12), "IBV_WC_RETRY_EXC_ERR");
	assert_string_equal(ev_label(EV_FIELD_WC_OPCODE, 128), "IBV_WC_RECV");
	assert_null(ev_label(EV_FIELD_WC_STATUS, 200));
	assert_null(ev_enum_of(EV_FIELD_U8));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_unique_and_every_event_fits_the_writer),
		cmocka_unit_test(nested_fields_lie_where_the_compiler_put_them),
		cmocka_unit_test(values_have_the_names_of_verbs_h),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
