// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Describes our events to lttng-ust. */
#include "trace/lttng/probe_format.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <lttng/tracepoint.h>
#include <lttng/ust-events.h>

#include "util/macros.h"

/* Enough for all our events. The rest is given back, as it would count against RLIMIT_DATA. */
#define ARENA_SIZE (1 << 20)

/*
 * Descriptors are never freed. They stay off the heap, parts of which a child may lack after
 * ibv_fork_init().
 */
struct descriptor_arena {
	char *arena;
	size_t used;
	struct lttng_ust_probe_desc *provider;
	const struct lttng_ust_type_common *types[EV_FIELD_TYPES];
};

static void *take(struct descriptor_arena *b, size_t size)
{
	void *memory = b->arena + b->used;

	b->used += (size + 15) / 16 * 16;
	return memory;
}

#define NEW(b, type, ...)                                                         \
	memcpy(take(b, sizeof(struct type)),                                      \
	       &(struct type){ .struct_size = sizeof(struct type), __VA_ARGS__ }, \
	       sizeof(struct type))

static const void *integer_type(struct descriptor_arena *b, enum ev_field_type type)
{
	return NEW(b, lttng_ust_type_integer, .parent.type = lttng_ust_type_integer,
		   .size = ev_field_size(type) * CHAR_BIT, .alignment = CHAR_BIT,
		   .signedness = type == EV_FIELD_S32 || type == EV_FIELD_XS32,
		   .base = ev_field_is_hex(type) ? 16 : 10);
}

static const void *enum_type(struct descriptor_arena *b, const struct ev_enum *labels)
{
	const struct lttng_ust_enum_entry **entries = take(b, labels->count * sizeof(*entries));
	const size_t name_size = 32;
	char *name = take(b, name_size);

	snprintf(name, name_size, "IBV_%s", labels->name);
	for (size_t i = 0; i < labels->count; i++)
		entries[i] =
			NEW(b, lttng_ust_enum_entry, .start.value = labels->labels[i].value,
			    .end.value = labels->labels[i].value, .string = labels->labels[i].name);
	return NEW(b, lttng_ust_type_enum, .parent.type = lttng_ust_type_enum,
		   .desc = NEW(b, lttng_ust_enum_desc, .name = name, .entries = entries,
			       .nr_entries = labels->count, .probe_desc = b->provider),
		   .container_type = integer_type(b, EV_FIELD_U8));
}

static const void *describe_type(struct descriptor_arena *b, enum ev_field_type type)
{
	if (type == EV_FIELD_STRING || type == EV_FIELD_GID || type == EV_FIELD_BLOB)
		return NEW(b, lttng_ust_type_string, .parent.type = lttng_ust_type_string,
			   .encoding = lttng_ust_string_encoding_UTF8);
	return ev_enum_of(type) ? enum_type(b, ev_enum_of(type)) : integer_type(b, type);
}

static const struct lttng_ust_event_field *describe_field(struct descriptor_arena *b,
							  const char *name, enum ev_field_type type)
{
	if (!b->types[type])
		b->types[type] = describe_type(b, type);
	return NEW(b, lttng_ust_event_field, .name = name, .type = b->types[type],
		   .nofilter = type == EV_FIELD_BLOB);
}

static enum probe_step_kind step_kind(const struct ev_field *field)
{
	switch (field->type) {
	case EV_FIELD_STRING:
		return STEP_STRING;
	case EV_FIELD_GID:
		return STEP_GID;
	case EV_FIELD_BLOB:
		return STEP_BLOB;
	default:
		return strcmp(field->name, "echo") ? STEP_COPY : STEP_ECHO;
	}
}

static struct probe_format *compile(struct descriptor_arena *b,
				    const struct probe_definition *definition, bool common)
{
	int count = definition->field_count, steps = 0;
	struct probe_format *format =
		take(b, sizeof(*format) + (count + 1) * sizeof(*format->steps));

	format->common = common;
	format->field_count = count;
	format->fields = memcpy(take(b, count * sizeof(*format->fields)), definition->fields,
				count * sizeof(*format->fields));
	for (int i = 0; i < count; i++) {
		const struct ev_field *field = &format->fields[i];
		struct probe_step step = { step_kind(field), field->offset,
					   ev_field_size(field->type) };
		struct probe_step *last = &format->steps[steps ? steps - 1 : 0];

		if (step.kind == STEP_COPY && last->kind == STEP_COPY &&
		    last->offset + last->size == step.offset)
			last->size += step.size;
		else
			format->steps[steps++] = step;
	}
	return format;
}

static const struct lttng_ust_event_desc *
describe_event(struct descriptor_arena *b, const struct probe_definition *definition, bool common)
{
	const struct lttng_ust_event_field **fields =
		take(b, (definition->field_count + PROBE_COMMON_FIELDS) * sizeof(*fields));
	struct probe *probe = definition->probe;
	size_t count = 0;

	probe->format = compile(b, definition, common);
	probe->site = (struct lttng_ust_tracepoint){
		.struct_size = sizeof(probe->site),
		.provider_name = b->provider->provider_name,
		.event_name = definition->name,
		.signature = PROBE_SIGNATURE,
	};
	if (common) {
		fields[count++] = describe_field(b, "pid", EV_FIELD_U32);
		fields[count++] = describe_field(b, "pid_ns", EV_FIELD_U32);
		fields[count++] = describe_field(b, "dev", EV_FIELD_STRING);
	}
	for (int i = 0; i < definition->field_count; i++)
		fields[count++] = describe_field(b, probe->format->fields[i].name,
						 probe->format->fields[i].type);
	return NEW(
		b, lttng_ust_event_desc, .event_name = definition->name, .probe_desc = b->provider,
		.tp_class = NEW(b, lttng_ust_tracepoint_class, .fields = fields, .nr_fields = count,
				.probe_callback = (void (*)(void))probe_callback,
				.signature = PROBE_SIGNATURE, .probe_desc = b->provider));
}

bool probes_register(const char *provider, const struct probe_definition *definitions, int count,
		     bool common)
{
	struct descriptor_arena b = { .arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
						    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
						    0) };
	const struct lttng_ust_event_desc **events;
	struct lttng_ust_tracepoint **tracepoints;
	size_t kept;

	if (b.arena == MAP_FAILED)
		return false;
	events = take(&b, count * sizeof(*events));
	tracepoints = take(&b, count * sizeof(*tracepoints));
	provider = memcpy(take(&b, strlen(provider) + 1), provider, strlen(provider) + 1);
	/* The version is that of the descriptors filled in here, whatever the headers' is. */
	b.provider = NEW(&b, lttng_ust_probe_desc, .provider_name = provider, .event_desc = events,
			 .nr_events = count, .major = 3, .minor = 0);
	for (int i = 0; i < count; i++) {
		events[i] = describe_event(&b, &definitions[i], common);
		tracepoints[i] = &definitions[i].probe->site;
	}
	kept = roundup(b.used, getpagesize());
	munmap(b.arena + kept, ARENA_SIZE - kept);
	return !lttng_ust_tracepoint_module_register(tracepoints, count) &&
	       lttng_ust_probe_register(b.provider);
}
