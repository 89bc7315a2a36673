// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The core's lock costs two system calls, as its holder must block signals. Programs make and
 * destroy MRs and AHs as they communicate, so while nobody records, those stay out of the registry.
 * They wait in tables that need no lock (format/deferred_tables.h), and move to the registry when a
 * recording starts.
 *
 * An address picks one bucket of slots in each level, and takes the first free slot among those.
 * A search reads all of those buckets, so a slot can be freed without leaving a mark. All that
 * threads must agree on is in the slot's key, and each change of it is one atomic step:
 *
 *	FREE -> FILLING -> address              the thread that has made the object
 *	address -> DYING -> FREE or address     the thread that destroys it, or fails to
 *	address -> HELD -> FREE                 the lock's holder, who moves it to the registry
 *	DYING -> DYING and HELD -> FREE         the same; the destroying thread takes the last step
 *
 * No thread ever waits for a slot. So a signal handler may come between any two steps and call
 * verbs, fork() or exit(), and one that never returns costs one slot. Only the lock's holder makes
 * a slot HELD. A thread that finds its object so takes the lock, and thereby waits for the state
 * dump, in which the object must come before the event of its end.
 */
#include "trace/core/deferred.h"

#include <string.h>
#include <sys/mman.h>

#include "trace/core/lifecycle.h"
#include "trace/core/pool.h"

/* One cache line of keys. */
#define BUCKET 8

typedef _Atomic(uintptr_t) slot_key;

struct deferred_root deferred_root = { DEFERRED_ROOT_MAGIC, &deferred_root,
				       sizeof(struct deferred_entry) };

static const enum object_kind kinds[] = { OBJECT_MR, OBJECT_AH };
static atomic_bool stopped;

/* NULL for a kind that is never deferred. */
static struct deferred_table *table_of(enum object_kind kind)
{
	return kind == OBJECT_MR ? &deferred_root.mrs :
	       kind == OBJECT_AH ? &deferred_root.ahs :
				   NULL;
}

static size_t level_size(int level)
{
	return DEFERRED_SLOTS(level) * (sizeof(slot_key) + sizeof(struct deferred_entry));
}

static struct deferred_entry *entry_at(slot_key *keys, int level, size_t slot)
{
	return (struct deferred_entry *)(keys + DEFERRED_SLOTS(level)) + slot;
}

static size_t first_slot(uintptr_t address, int level)
{
	return (size_t)(address * 0x9e3779b97f4a7c15ULL >> 32) & (DEFERRED_SLOTS(level) - BUCKET);
}

void deferred_prepare(void)
{
	_Static_assert(DEFERRED_SLOTS(0) * (sizeof(slot_key) + sizeof(struct deferred_entry)) <=
			       POOL_MAX_SIZE,
		       "the first level comes from the pool");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!table_of(kinds[i])->levels[0])
			table_of(kinds[i])->levels[0] = pool_alloc(level_size(0));
}

static slot_key *add_level(struct deferred_table *table, int level)
{
	slot_key *others = NULL, *keys = mmap(NULL, level_size(level), PROT_READ | PROT_WRITE,
					      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (keys == MAP_FAILED)
		return NULL;
	if (atomic_compare_exchange_strong(&table->levels[level], &others, keys))
		return keys;
	munmap(keys, level_size(level));
	return others;
}

/* Changes the key of the first slot in the address's bucket that has `from`. */
static struct deferred_entry *swap_in_level(slot_key *keys, int level, uintptr_t address,
					    uintptr_t from, uintptr_t to)
{
	for (size_t slot = first_slot(address, level), end = slot + BUCKET; slot < end; slot++) {
		if (keys[slot] != from ||
		    !atomic_compare_exchange_strong(&keys[slot], &(uintptr_t){ from }, to))
			continue;
		if (from == DEFERRED_FREE)
			entry_at(keys, level, slot)->key = &keys[slot];
		return entry_at(keys, level, slot);
	}
	return NULL;
}

/* Returns a slot that is now FILLING, or NULL when out of memory. */
static struct deferred_entry *take_slot(struct deferred_table *table, uintptr_t address)
{
	struct deferred_entry *entry = NULL;

	for (int level = 0; !entry && level < DEFERRED_LEVELS; level++) {
		slot_key *keys = table->levels[level];

		if (!keys && (!level || !(keys = add_level(table, level))))
			break;
		entry = swap_in_level(keys, level, address, DEFERRED_FREE, DEFERRED_FILLING);
	}
	return entry;
}

/* Gives a flag to the object at an address, if it is here and has none. */
static struct deferred_entry *mark(const void *verbs, enum object_kind kind, uintptr_t flag)
{
	struct deferred_table *table = table_of(kind);
	const uintptr_t address = (uintptr_t)verbs;
	struct deferred_entry *entry = NULL;

	if (!table || !address || address & DEFERRED_FLAGS)
		return NULL;
	for (int level = 0; !entry && level < DEFERRED_LEVELS && table->levels[level]; level++)
		entry = swap_in_level(table->levels[level], level, address, address,
				      address | flag);
	return entry;
}

static uint64_t pinned_by(const struct deferred_entry *entry)
{
	return entry->kind == OBJECT_MR ? registry_pinned_by(&entry->mr) : 0;
}

bool deferred_add(struct tracked_context *context, void *verbs, enum object_kind kind, uint32_t *id,
		  const void *state, size_t size)
{
	/* An object that was freed behind our back may have had this address. */
	struct deferred_entry *entry = mark(verbs, kind, DEFERRED_DYING);

	if (entry && !deferred_end_destroy(entry, true)) {
		struct tracked_object *stale;

		core_lock();
		stale = deferred_end_moved(entry);
		if (stale)
			registry_remove(stale);
		core_unlock();
	}
	if (!table_of(kind) || stopped || (uintptr_t)verbs & DEFERRED_FLAGS ||
	    table_get(&registry_table, (uintptr_t)verbs))
		return false;
	entry = take_slot(table_of(kind), (uintptr_t)verbs);
	if (!entry)
		return false;
	entry->kind = kind;
	entry->id = registry_next_id(kind);
	if (id)
		*id = entry->id;
	atomic_store_explicit(&entry->context, context, memory_order_relaxed);
	memcpy(&entry->mr, state, size);
	registry_pinned_bytes += pinned_by(entry);
	/* deferred_stop() does these two the other way round, so one of us sees the other. */
	*entry->key = (uintptr_t)verbs;
	if (unlikely(stopped)) {
		core_lock();
		deferred_move(verbs, kind);
		core_unlock();
	}
	return true;
}

bool deferred_has(const void *verbs, enum object_kind kind)
{
	const struct deferred_table *table = table_of(kind);
	const uintptr_t address = (uintptr_t)verbs;

	for (int level = 0; level < DEFERRED_LEVELS && table->levels[level]; level++) {
		const slot_key *bucket = table->levels[level] + first_slot(address, level);

		for (int i = 0; i < BUCKET; i++)
			if ((bucket[i] & ~(uintptr_t)DEFERRED_HELD) == address)
				return true;
	}
	return false;
}

struct deferred_entry *deferred_begin_destroy(const void *verbs, enum object_kind kind, void *state,
					      size_t size)
{
	struct deferred_entry *entry = mark(verbs, kind, DEFERRED_DYING);

	if (entry)
		memcpy(state, &entry->mr, size);
	return entry;
}

bool deferred_end_destroy(struct deferred_entry *entry, bool destroyed)
{
	const uintptr_t address = *entry->key & ~(uintptr_t)DEFERRED_FLAGS;
	const uint64_t unpinned = destroyed ? pinned_by(entry) : 0;

	if (!atomic_compare_exchange_strong(entry->key, &(uintptr_t){ address | DEFERRED_DYING },
					    destroyed ? DEFERRED_FREE : address))
		return false;
	registry_pinned_bytes -= unpinned;
	return true;
}

struct tracked_object *deferred_end_moved(struct deferred_entry *entry)
{
	struct tracked_object *object = entry->moved;

	*entry->key = DEFERRED_FREE;
	return object;
}

/* Moves an entry that is HELD. */
static void move(struct deferred_entry *entry)
{
	const enum object_kind kind = entry->kind;
	void *verbs = (void *)(*entry->key & ~(uintptr_t)DEFERRED_FLAGS);
	const struct tracked_object *other = table_get(&registry_table, (uintptr_t)verbs);
	const bool dying = *entry->key & DEFERRED_DYING;
	struct tracked_resource *resource = NULL;

	/* Otherwise this object has been freed, and its address is a newer one's. */
	if (!other || (other->kind == kind ? other->id < entry->id : other->dying && !dying))
		resource = registry_add_numbered(entry->context, verbs, kind, entry->id);
	if (!resource) {
		registry_pinned_bytes -= pinned_by(entry);
	} else if (kind == OBJECT_MR) {
		/* Copied first, as its bytes are counted already. */
		resource->mr = entry->mr;
		registry_set_mr(resource, &entry->mr);
	} else {
		resource->ah = entry->ah;
	}
	if (resource)
		resource->object.dying = dying;
	entry->moved = resource ? &resource->object : NULL;
	if (!dying)
		*entry->key = DEFERRED_FREE;
}

void deferred_move(const void *verbs, enum object_kind kind)
{
	struct deferred_entry *entry = mark(verbs, kind, DEFERRED_HELD);

	if (entry)
		move(entry);
}

/* Whether it has made the slot HELD. With a context, it passes over most objects of others. */
static bool hold(slot_key *key, const struct deferred_entry *entry,
		 const struct tracked_context *context)
{
	uintptr_t seen = *key;

	while (seen > DEFERRED_FLAGS && !(seen & DEFERRED_HELD) &&
	       (!context || entry->context == context))
		if (atomic_compare_exchange_strong(key, &seen, seen | DEFERRED_HELD))
			return true;
	return false;
}

static struct deferred_entry *merge(struct deferred_entry *one, struct deferred_entry *other)
{
	struct deferred_entry *first, **end = &first;

	while (one && other) {
		struct deferred_entry **older = one->id < other->id ? &one : &other;

		*end = *older;
		end = &(*older)->next;
		*older = *end;
	}
	*end = one ?: other;
	return first;
}

/* Holds the entries, and lists them oldest first. It is a merge sort, as qsort() may allocate. */
static struct deferred_entry *hold_all(const struct deferred_table *table,
				       const struct tracked_context *context)
{
	struct deferred_entry *runs[32] = {}, *list; /* run n is empty, or has 2^n entries */

	for (int level = 0; level < DEFERRED_LEVELS && table->levels[level]; level++) {
		slot_key *keys = table->levels[level];

		for (size_t slot = 0; slot < DEFERRED_SLOTS(level); slot++) {
			struct deferred_entry **run = runs;

			list = entry_at(keys, level, slot);
			if (!hold(&keys[slot], list, context))
				continue;
			for (list->next = NULL; *run; *run++ = NULL)
				list = merge(*run, list);
			*run = list;
		}
	}
	list = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		list = merge(runs[i], list);
	return list;
}

void deferred_move_context(const struct tracked_context *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct deferred_entry *entry = hold_all(table_of(kinds[i]), context), *next;

		for (; entry; entry = next) {
			next = entry->next;
			move(entry);
		}
	}
}

void deferred_stop(void)
{
	if (!atomic_exchange(&stopped, true))
		deferred_move_context(NULL);
}

void deferred_resume(void)
{
	stopped = false;
}

const struct deferred_entry *deferred_find_mr(bool (*test)(const struct ev_mr *mr))
{
	const struct deferred_table *table = table_of(OBJECT_MR);

	for (int level = 0; level < DEFERRED_LEVELS && table->levels[level]; level++) {
		slot_key *keys = table->levels[level];

		for (size_t slot = 0; slot < DEFERRED_SLOTS(level); slot++)
			if (keys[slot] > DEFERRED_FLAGS && !(keys[slot] & DEFERRED_DYING) &&
			    test(&entry_at(keys, level, slot)->mr))
				return entry_at(keys, level, slot);
	}
	return NULL;
}
