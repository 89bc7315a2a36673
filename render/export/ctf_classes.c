// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "render/export/ctf_classes.h"

#include <stdio.h>

#include "analyze/reader/fields.h"
#include "analyze/reader/metadata.h"
#include "render/export/values.h"

/* `pid`, `pid_ns` and `dev` */
#define COMMON_FIELDS 3

static int add_label(bt_field_class *class, const struct ev_label *label)
{
	bt_integer_range_set_unsigned *range = bt_integer_range_set_unsigned_create();
	bool failed = !range ||
		      bt_integer_range_set_unsigned_add_range(range, label->value, label->value) ||
		      bt_field_class_enumeration_unsigned_add_mapping(class, label->name, range);

	bt_integer_range_set_unsigned_put_ref(range);
	return failed ? -1 : 0;
}

static bt_field_class *field_class(bt_trace_class *trace, const struct ev_field *field)
{
	const struct ev_enum *labels = ev_enum_of(field->type);
	bt_field_class *class;

	if (field_is_text(field))
		return bt_field_class_string_create(trace);
	class = labels		       ? bt_field_class_enumeration_unsigned_create(trace) :
		field_is_signed(field) ? bt_field_class_integer_signed_create(trace) :
					 bt_field_class_integer_unsigned_create(trace);
	if (!class)
		return NULL;
	bt_field_class_integer_set_field_value_range(class, ev_field_size(field->type) * 8);
	if (ev_field_is_hex(field->type))
		bt_field_class_integer_set_preferred_display_base(
			class, BT_FIELD_CLASS_INTEGER_PREFERRED_DISPLAY_BASE_HEXADECIMAL);
	for (size_t i = 0; labels && i < labels->count; i++) {
		if (add_label(class, &labels->labels[i])) {
			bt_field_class_put_ref(class);
			return NULL;
		}
	}
	return class;
}

static int define(struct ctf_class *class, bt_stream_class *stream, const char *name)
{
	bt_trace_class *trace = bt_stream_class_borrow_trace_class(stream);
	bt_field_class *payload = bt_field_class_structure_create(trace);
	bt_event_class *event = bt_event_class_create(stream);
	bool failed = !payload || !event || bt_event_class_set_name(event, name);

	for (int i = 0; !failed && i < class->field_count; i++) {
		bt_field_class *member = field_class(trace, &class->fields[i]);

		failed = !member || bt_field_class_structure_append_member(
					    payload, class->fields[i].name, member);
		bt_field_class_put_ref(member);
	}
	failed = failed || bt_event_class_set_payload_field_class(event, payload);
	class->class = failed ? NULL : event;
	bt_field_class_put_ref(payload);
	bt_event_class_put_ref(event);
	return failed ? -1 : 0;
}

int ctf_class_for_event(struct ctf_class *class, bt_stream_class *stream, const char *provider,
			enum ev_type type)
{
	struct ev_field own[EV_MAX_FIELDS];
	int count = ev_fields(type, own);
	char name[2 * EV_STRING_SIZE];

	class->fields[0] = (struct ev_field){ "pid", EV_FIELD_U32 };
	class->fields[1] = (struct ev_field){ "pid_ns", EV_FIELD_U32 };
	class->fields[2] = (struct ev_field){ "dev", EV_FIELD_STRING };
	memcpy(class->fields + COMMON_FIELDS, own, count * sizeof(own[0]));
	class->field_count = COMMON_FIELDS + count;
	snprintf(name, sizeof(name), "%s%s:%s",
		 type == EV_BATCH ? EV_PACKED_PREFIX : EV_PROVIDER_PREFIX, provider,
		 ev_infos[type].name);
	return define(class, stream, name);
}

int ctf_class_for_gap(struct ctf_class *class, bt_stream_class *stream)
{
	class->field_count = gap_list_fields(class->fields);
	return define(class, stream, METADATA_GAP_EVENT);
}

static bt_field *member(bt_field *payload, int index)
{
	return bt_field_structure_borrow_member_field_by_index(payload, index);
}

static int fill(bt_field *to, const struct ev_field *field, const struct event *event)
{
	const struct ev_blob *blob = (const void *)((const char *)&event->as + field->offset);

	if (field->type == EV_FIELD_BLOB) {
		bt_field_string_clear(to);
		return bt_field_string_append_with_length(to, blob->data ?: "", blob->size) ? -1 :
											      0;
	}
	if (field_is_text(field))
		return bt_field_string_set_value(to, field_value(field, event).text) ? -1 : 0;
	if (field_is_signed(field))
		bt_field_integer_signed_set_value(to, field_number(field, &event->as));
	else
		bt_field_integer_unsigned_set_value(to, field_number(field, &event->as));
	return 0;
}

int ctf_fill_event(const struct ctf_class *class, bt_field *payload, const struct event *event)
{
	bt_field_integer_unsigned_set_value(member(payload, 0), event->source->pid);
	bt_field_integer_unsigned_set_value(member(payload, 1), event->source->pid_ns);
	if (bt_field_string_set_value(member(payload, 2), event->source->device))
		return -1;
	for (int i = COMMON_FIELDS; i < class->field_count; i++)
		if (fill(member(payload, i), &class->fields[i], event))
			return -1;
	return 0;
}

void ctf_fill_gap(bt_field *payload, const struct event_gap *gap, int64_t time)
{
	const uint64_t values[GAP_FIELDS] = {
		[GAP_PID] = gap->pid,
		[GAP_DURATION] = gap->end > time ? gap->end - time : 0,
		[GAP_COUNT] = gap->count,
		[GAP_CAUSE] = gap->cause,
		[GAP_LOWER_BOUND] = gap->lower_bound,
		[GAP_DATA_ONLY] = gap->data_only,
		[GAP_PID_NS] = gap->pid_ns,
	};

	for (int i = 0; i < GAP_FIELDS; i++)
		bt_field_integer_unsigned_set_value(member(payload, i), values[i]);
}
