// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "util/map.h"

#include <stdlib.h>
#include <sys/param.h>

static bool grow(struct map *map)
{
	struct map larger = { .capacity = MAX(map->capacity * 2, 8) };

	larger.entries = calloc(larger.capacity, sizeof(*larger.entries));
	if (!larger.entries)
		return false;
	map_for_each(map, entry)
		*map_probe(&larger, entry->key) = *entry;
	larger.count = map->count;
	free(map->entries);
	*map = larger;
	return true;
}

bool map_put(struct map *map, struct map_key key, void *value)
{
	struct map_entry *entry;

	if (map->count * 3 >= map->capacity * 2 && !grow(map))
		return false;
	entry = map_probe(map, key);
	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
	return true;
}

void *map_obtain(struct map *map, struct map_key key, size_t size)
{
	void *value = map_get(map, key);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && map_put(map, key, value))
		return value;
	free(value);
	return NULL;
}

void *map_remove(struct map *map, struct map_key key)
{
	size_t mask = map->capacity - 1, hole;
	void *value = map_get(map, key);

	if (!value)
		return NULL;
	/* Move back each later entry that a probe could no longer reach across the hole. */
	hole = map_probe(map, key) - map->entries;
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
		if (((i - map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return value;
}

struct map_entry *map_next(const struct map *map, struct map_entry *entry)
{
	for (size_t i = entry ? entry - map->entries + 1 : 0; i < map->capacity; i++)
		if (map->entries[i].value)
			return &map->entries[i];
	return NULL;
}

void map_clear(struct map *map, void (*release)(void *value))
{
	if (release)
		map_for_each(map, entry)
			release(entry->value);
	free(map->entries);
	*map = (struct map){};
}

uint64_t map_hash_text(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325ULL; /* FNV-1a */

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3ULL;
	return hash;
}
