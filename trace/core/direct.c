// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/direct.h"

#include "trace/core/pool.h"

/* Handles have a space of names to themselves, beside one for each kind's numbers. */
#define HANDLES DIRECT_KINDS

struct direct *direct_lists[DIRECT_KINDS];

static struct table by_object, by_name;

struct direct *direct_add(struct tracked_context *context, enum direct_kind kind)
{
	struct direct *direct = pool_alloc(sizeof(*direct));

	if (!direct)
		return NULL;
	direct->kind = kind;
	direct->context = context;
	direct->next = direct_lists[kind];
	if (direct->next)
		direct->next->previous = direct;
	return direct_lists[kind] = direct;
}

/* The key may already be a newer object's. */
static void unlist(struct table *table, uintptr_t key, const struct direct *direct)
{
	if (key && table_get(table, key) == direct)
		table_remove(table, key);
}

void direct_remove(struct direct *direct)
{
	unlist(&by_object, (uintptr_t)direct->object, direct);
	unlist(&by_name, direct->handle_key, direct);
	unlist(&by_name, direct->number_key, direct);
	*(direct->previous ? &direct->previous->next : &direct_lists[direct->kind]) = direct->next;
	if (direct->next)
		direct->next->previous = direct->previous;
	pool_free(direct, sizeof(*direct));
}

bool direct_bind(struct direct *direct, struct tracked_object *object)
{
	direct->object = object;
	return object && table_put(&by_object, (uintptr_t)object, direct);
}

struct direct *direct_of(const struct tracked_object *object)
{
	return object ? table_get(&by_object, (uintptr_t)object) : NULL;
}

void direct_forget(const struct tracked_object *object)
{
	struct direct *direct = direct_of(object), *next;

	if (direct)
		direct_remove(direct);
	if (object->kind != OBJECT_CONTEXT)
		return;
	for (direct = direct_lists[DIRECT_UMEM]; direct; direct = next) {
		next = direct->next;
		if (&direct->context->object == object)
			direct_remove(direct);
	}
}

static uintptr_t name_key(const struct tracked_context *context, unsigned int space, uint32_t name)
{
	return (uint64_t)context->object.id << 36 | (uint64_t)space << 32 | name;
}

void direct_set_handle(struct direct *direct, uint32_t handle)
{
	direct->handle_key = name_key(direct->context, HANDLES, handle);
	table_put(&by_name, direct->handle_key, direct);
}

void direct_set_number(struct direct *direct, uint32_t number)
{
	direct->number_key = name_key(direct->context, direct->kind, number);
	table_put(&by_name, direct->number_key, direct);
}

struct direct *direct_by_handle(const struct tracked_context *context, uint32_t handle)
{
	return table_get(&by_name, name_key(context, HANDLES, handle));
}

struct direct *direct_by_number(const struct tracked_context *context, enum direct_kind kind,
				uint32_t number)
{
	return table_get(&by_name, name_key(context, kind, number));
}
