// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Walks the dynamic linker's list of objects from our own on, and looks in the GNU hash table of
 * each. The walk ends at libc or libdl, so it meets no object that could be unloaded meanwhile.
 *
 * Assumptions, none of them checked:
 *
 * - Our library was loaded at start-up, ahead of libc and libdl, which have DT_GNU_HASH.
 * - dlsym() is no IFUNC, and all its versions are alike.
 * - An address in the dynamic section is an offset if it is below the object's base, as in elf.c.
 */
#include "abi/next_dlsym.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NAME "dlsym"

struct gnu_hash {
	uint32_t bucket_count, first_symbol, filter_words, filter_shift;
	ElfW(Addr) filter[]; /* then the buckets, then one word for each symbol */
};

static const void *table_of(const struct link_map *object, int tag)
{
	for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		uintptr_t value = entry->d_un.d_ptr;

		if (entry->d_tag == tag)
			return (void *)(value < object->l_addr ? value + object->l_addr : value);
	}
	return NULL;
}

static bool is_wanted(const char *name)
{
	for (const char *wanted = NAME; *name == *wanted; name++, wanted++)
		if (!*name)
			return true;
	return false;
}

static void *find_in(const struct link_map *object)
{
	const struct gnu_hash *table = table_of(object, DT_GNU_HASH);
	const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
	const char *strings = table_of(object, DT_STRTAB);
	const uint32_t *buckets, *chains;
	uint32_t hash = 5381;

	if (!table || !table->bucket_count || !symbols || !strings)
		return NULL;
	for (const char *letter = NAME; *letter; letter++)
		hash = hash * 33 + *letter;
	buckets = (const uint32_t *)(table->filter + table->filter_words);
	chains = buckets + table->bucket_count;
	for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
		if (symbols[i].st_shndx != SHN_UNDEF && is_wanted(strings + symbols[i].st_name))
			return (void *)(object->l_addr + symbols[i].st_value);
		/* The low bit marks the end of a bucket. */
		if (chains[i - table->first_symbol] & 1)
			break;
	}
	return NULL;
}

void *next_dlsym_after_us(void)
{
	const struct link_map *object = _r_debug.r_map;
	void *function = NULL;

	while (object && object->l_ld != _DYNAMIC)
		object = object->l_next;
	while (object && !function && (object = object->l_next))
		function = find_in(object);
	return function;
}
