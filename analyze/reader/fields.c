// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/reader/fields.h"

#include <arpa/inet.h>

#include "analyze/reader/metadata.h"
#include "util/text.h"

enum action {
	SKIP,
	READ_UNSIGNED,
	READ_SIGNED,
	READ_STRING,
	READ_GID,
	READ_BLOB
};

static const char *const gap_fields[GAP_FIELDS] = { "pid",	   "duration_ns", "count", "cause",
						    "lower_bound", "data_only",	  "pid_ns" };

static enum action action_for(const bt_field_class *class, enum ev_field_type type)
{
	bt_field_class_type found = bt_field_class_get_type(class);
	enum action text = type == EV_FIELD_STRING ? READ_STRING :
			   type == EV_FIELD_GID	   ? READ_GID :
			   type == EV_FIELD_BLOB   ? READ_BLOB :
						     SKIP;

	if (text != SKIP)
		return found == BT_FIELD_CLASS_TYPE_STRING ? text : SKIP;
	if (bt_field_class_type_is(found, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return READ_UNSIGNED;
	return bt_field_class_type_is(found, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER) ? READ_SIGNED :
										   SKIP;
}

/* Finds the member that can give a field. The copy's action is SKIP if there is none. */
static struct field_copy find_field(const bt_field_class *payload, const struct ev_field *field)
{
	uint64_t count = payload ? bt_field_class_structure_get_member_count(payload) : 0;

	for (uint64_t i = 0; i < count && i <= UINT16_MAX; i++) {
		const bt_field_class_structure_member *member =
			bt_field_class_structure_borrow_member_by_index_const(payload, i);
		const bt_field_class *class =
			bt_field_class_structure_member_borrow_field_class_const(member);

		if (!strcmp(bt_field_class_structure_member_get_name(member), field->name))
			return (struct field_copy){ i, field->offset,
						    action_for(class, field->type),
						    ev_field_size(field->type) };
	}
	return (struct field_copy){ .action = SKIP };
}

int gap_list_fields(struct ev_field *fields)
{
	for (size_t i = 0; i < GAP_FIELDS; i++) {
		fields[i] =
			(struct ev_field){ .type = EV_FIELD_U64, .offset = i * sizeof(uint64_t) };
		text_copy(fields[i].name, sizeof(fields[i].name), gap_fields[i]);
	}
	return GAP_FIELDS;
}

struct field_map *field_map_create(const bt_event_class *class, struct sources *sources)
{
	const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
	const char *name = bt_event_class_get_name(class) ?: "";
	char provider[EV_STRING_SIZE] = "";
	enum ev_type type = metadata_event_type(name, provider);
	bool gap = !strcmp(name, METADATA_GAP_EVENT);
	struct ev_field fields[EV_MAX_FIELDS];
	int count = gap ? gap_list_fields(fields) : type == EV_TYPES ? 0 : ev_fields(type, fields);
	struct field_map *map = malloc(sizeof(*map) + count * sizeof(map->copies[0]));

	if (!map)
		return NULL;
	*map = (struct field_map){
		.type = type,
		.gap = gap,
		.provider = sources_name(sources, provider),
		.pid = find_field(payload, &(struct ev_field){ "pid", EV_FIELD_U32 }),
		.pid_ns = find_field(payload, &(struct ev_field){ "pid_ns", EV_FIELD_U32 }),
		.device = find_field(payload, &(struct ev_field){ "dev", EV_FIELD_STRING }),
	};
	for (int i = 0; i < count; i++) {
		struct field_copy copy = find_field(payload, &fields[i]);

		if (copy.action != SKIP)
			map->copies[map->copy_count++] = copy;
	}
	if (map->provider)
		return map;
	free(map);
	return NULL;
}

static ALWAYS_INLINE void store(void *to, size_t size, uint64_t value)
{
	if (size == sizeof(uint32_t))
		*(uint32_t *)to = value;
	else if (size == sizeof(uint64_t))
		*(uint64_t *)to = value;
	else if (size == sizeof(uint8_t))
		*(uint8_t *)to = value;
	else
		*(uint16_t *)to = value;
}

static ALWAYS_INLINE const bt_field *member_of(const bt_field *payload,
					       const struct field_copy *copy)
{
	return bt_field_structure_borrow_member_field_by_index_const(payload, copy->member);
}

/* For an empty string, babeltrace 2.0 gives the text that the field had in an earlier event. */
static const char *string_of(const bt_field *field)
{
	return bt_field_string_get_length(field) ? bt_field_string_get_value(field) : "";
}

static ALWAYS_INLINE void copy_field(const struct field_copy *copy, const bt_field *payload,
				     void *base)
{
	const bt_field *field = member_of(payload, copy);
	void *to = (char *)base + copy->offset;

	if (likely(copy->action == READ_UNSIGNED))
		store(to, copy->size, bt_field_integer_unsigned_get_value(field));
	else if (copy->action == READ_SIGNED)
		store(to, copy->size, bt_field_integer_signed_get_value(field));
	else if (copy->action == READ_STRING)
		text_copy(to, copy->size, string_of(field));
	else if (copy->action == READ_GID)
		inet_pton(AF_INET6, bt_field_string_get_value(field), to);
	else
		*(struct ev_blob *)to = (struct ev_blob){ bt_field_string_get_value(field),
							  bt_field_string_get_length(field) };
}

void field_map_read_event(const struct field_map *map, const bt_field *payload, union ev_any *event,
			  struct event_source *source)
{
	memset(event, 0, ev_infos[map->type].size);
	for (int i = 0; i < map->copy_count; i++)
		copy_field(&map->copies[i], payload, event);
	source->pid = source->pid_ns = 0;
	if (map->pid.action != SKIP)
		copy_field(&map->pid, payload, &source->pid);
	if (map->pid_ns.action != SKIP)
		copy_field(&map->pid_ns, payload, &source->pid_ns);
	source->device =
		map->device.action == SKIP ? "" : string_of(member_of(payload, &map->device));
}

void field_map_read_gap(const struct field_map *map, const bt_field *payload, int64_t time,
			struct event_gap *gap)
{
	uint64_t values[GAP_FIELDS] = {};

	for (int i = 0; i < map->copy_count; i++)
		copy_field(&map->copies[i], payload, values);
	*gap = (struct event_gap){
		.begin = time,
		.pid = values[GAP_PID],
		.end = values[GAP_DURATION] < (uint64_t)(INT64_MAX - time) ?
			       time + (int64_t)values[GAP_DURATION] :
			       time,
		.count = values[GAP_COUNT],
		.cause = values[GAP_CAUSE] < GAP_CAUSES ? values[GAP_CAUSE] : GAP_DISCARDED,
		.lower_bound = values[GAP_LOWER_BOUND],
		.data_only = values[GAP_DATA_ONLY],
		.pid_ns = values[GAP_PID_NS],
	};
}
