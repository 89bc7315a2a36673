// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Redirects a library's calls by rewriting its GOT slots, which are found through the relocations
 * in its dynamic section. A slot in RELRO is made writable just for the store.
 *
 * Assumptions, and their checks:
 *
 * - Imports are RELA relocations of type JUMP_SLOT or GLOB_DAT, on x86-64 or AArch64. Anything else
 *   is not found, and the callers then hook nothing.
 * - An address in the dynamic section is an offset if it is below the object's base, and has been
 *   relocated otherwise. This is not checked.
 * - A slot outside PT_GNU_RELRO is writable; this is not checked. For one inside, elf_write() fails
 *   if mprotect() does.
 * - _dl_find_object() knows an object only once it has been relocated, and dl_iterate_phdr() holds
 *   a recursive lock that keeps objects mapped. Neither is checked.
 */
#include "abi/elf.h"

#include <link.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#define IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
#elif defined(__aarch64__)
#define IS_IMPORT(type) ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT)
#else
/* Elsewhere nothing is found, and so nothing is hooked. */
#define IS_IMPORT(type) false
#endif

struct elf_object {
	const struct dl_phdr_info *info;
	const ElfW(Dyn) * dynamic;
};

struct import_search {
	const char *symbol;
	bool in_libibverbs;
	struct elf_slot *slots;
	int room;
	int count;
	uintptr_t holder; /* if not 0, an address in the one object to search */
	bool everywhere;
	const char *soname; /* if not NULL, how that of the objects to search begins */
	const char *version; /* if not NULL, the symbol's */
};

static const ElfW(Phdr) * segment(const struct dl_phdr_info *info, unsigned int type)
{
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == type)
			return &info->dlpi_phdr[i];
	return NULL;
}

static bool open_object(const struct dl_phdr_info *info, struct elf_object *object)
{
	const ElfW(Phdr) *dynamic = segment(info, PT_DYNAMIC);

	if (dynamic)
		*object = (struct elf_object){ info, (void *)(info->dlpi_addr + dynamic->p_vaddr) };
	return dynamic;
}

static uintptr_t value_of(const struct elf_object *object, int tag)
{
	for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The dynamic linker relocates some of these entries in place, and some not. */
static void *pointer_of(const struct elf_object *object, int tag)
{
	uintptr_t value = value_of(object, tag), base = object->info->dlpi_addr;

	return (void *)(value && value < base ? value + base : value);
}

static struct elf_slot slot_at(const struct elf_object *object, void **address)
{
	const ElfW(Phdr) *relro = segment(object->info, PT_GNU_RELRO);
	uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1), start;

	if (!relro)
		return (struct elf_slot){ address, false };
	/* The dynamic linker rounds both ends down. */
	start = object->info->dlpi_addr + relro->p_vaddr;
	return (struct elf_slot){ address, (uintptr_t)address >= (start & page_mask) &&
						   (uintptr_t)address <
							   ((start + relro->p_memsz) & page_mask) };
}

static bool names_library(const struct elf_object *object, int tag, const char *name)
{
	const char *strings = pointer_of(object, DT_STRTAB);

	for (const ElfW(Dyn) *entry = object->dynamic; strings && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag &&
		    !strncmp(strings + entry->d_un.d_val, name, strlen(name)))
			return true;
	return false;
}

static bool needs_version(const struct elf_object *object, size_t symbol, const char *version)
{
	const ElfW(Versym) *numbers = pointer_of(object, DT_VERSYM);
	const char *strings = pointer_of(object, DT_STRTAB), *at = pointer_of(object, DT_VERNEED);

	for (size_t files = value_of(object, DT_VERNEEDNUM); numbers && at && files; files--) {
		const ElfW(Verneed) *file = (const void *)at;
		const ElfW(Vernaux) *need = (const void *)(at + file->vn_aux);

		for (int i = 0; i < file->vn_cnt; i++) {
			if (need->vna_other == numbers[symbol])
				return !strcmp(strings + need->vna_name, version);
			need = (const void *)((const char *)need + need->vna_next);
		}
		at += file->vn_next;
	}
	return false;
}

static void search_relocations(const struct elf_object *object, int tag, int size_tag,
			       struct import_search *search)
{
	const ElfW(Rela) *table = pointer_of(object, tag);
	const ElfW(Sym) *symbols = pointer_of(object, DT_SYMTAB);
	const char *strings = pointer_of(object, DT_STRTAB);
	size_t count =
		table && symbols && strings ? value_of(object, size_tag) / sizeof(*table) : 0;

	for (size_t i = 0; i < count && search->count < search->room; i++)
		if (IS_IMPORT(ELF64_R_TYPE(table[i].r_info)) &&
		    !strcmp(strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name,
			    search->symbol) &&
		    (!search->version ||
		     needs_version(object, ELF64_R_SYM(table[i].r_info), search->version)))
			search->slots[search->count++] = slot_at(
				object, (void **)(object->info->dlpi_addr + table[i].r_offset));
}

static bool holds(const struct dl_phdr_info *info, uintptr_t address)
{
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD &&
		    address - info->dlpi_addr - info->dlpi_phdr[i].p_vaddr <
			    info->dlpi_phdr[i].p_memsz)
			return true;
	return false;
}

static bool is_searched(const struct elf_object *object, const struct import_search *search)
{
	if (search->holder)
		return holds(object->info, search->holder);
	if (search->soname)
		return names_library(object, DT_SONAME, search->soname);
	return search->everywhere ||
	       names_library(object, search->in_libibverbs ? DT_SONAME : DT_NEEDED, "libibverbs");
}

static int search_object(struct dl_phdr_info *info, size_t size, void *data)
{
	struct import_search *search = data;
	struct elf_object object;

	if (!open_object(info, &object) || !is_searched(&object, search))
		return 0;
	if (value_of(&object, DT_PLTREL) == DT_RELA)
		search_relocations(&object, DT_JMPREL, DT_PLTRELSZ, search);
	search_relocations(&object, DT_RELA, DT_RELASZ, search);
	return 0;
}

int elf_find_imports(const char *symbol, bool in_libibverbs, struct elf_slot *slots, int room)
{
	struct import_search search = { symbol, in_libibverbs, slots, room };

	dl_iterate_phdr(search_object, &search);
	return search.count;
}

int elf_find_imports_of(const char *library, const char *symbol, struct elf_slot *slots, int room)
{
	struct import_search search = { symbol, false, slots, room, .soname = library };

	dl_iterate_phdr(search_object, &search);
	return search.count;
}

int elf_find_versioned_imports(const char *symbol, const char *version, struct elf_slot *slots,
			       int room)
{
	struct import_search search = {
		symbol, false, slots, room, .everywhere = true, .version = version
	};

	dl_iterate_phdr(search_object, &search);
	return search.count;
}

bool elf_redirect(const void *address, const char *symbol, void *replacement)
{
	struct elf_slot slots[2];
	struct import_search search = { symbol, false, slots, 2, .holder = (uintptr_t)address };
	int written = 0;

	dl_iterate_phdr(search_object, &search);
	for (int i = 0; i < search.count; i++)
		written += elf_write(slots[i], replacement);
	return written && written == search.count;
}

bool elf_is_imported(const char *symbol)
{
	struct elf_slot slot;
	struct import_search search = { symbol, false, &slot, 1, .everywhere = true };

	dl_iterate_phdr(search_object, &search);
	return search.count;
}

static void *page_of(struct elf_slot slot)
{
	return (void *)((uintptr_t)slot.address & ~((uintptr_t)getpagesize() - 1));
}

bool elf_write_all(const struct elf_slot *slots, void *const *values, int count)
{
	/* The PID of whoever is changing a protection, so that a fork() cannot inherit the lock. */
	static _Atomic(pid_t) writer;
	pid_t self = getpid();
	int done = 0;

	while (atomic_exchange(&writer, self) == self)
		sched_yield();
	while (done < count) {
		const bool read_only = slots[done].read_only;
		void *page = page_of(slots[done]);

		if (read_only && mprotect(page, getpagesize(), PROT_READ | PROT_WRITE))
			break;
		/* Release: whoever calls the new function finds ready what it needs. */
		for (; done < count && page_of(slots[done]) == page; done++)
			__atomic_store_n(slots[done].address, values[done], __ATOMIC_RELEASE);
		if (read_only)
			mprotect(page, getpagesize(), PROT_READ);
	}
	writer = 0;
	return done == count;
}

bool elf_write(struct elf_slot slot, void *value)
{
	return elf_write_all(&slot, &value, 1);
}

struct array_search {
	uintptr_t address;
	bool destructors;
	struct elf_slot *slots;
	int room;
	int count;
};

static int search_array(struct dl_phdr_info *info, size_t size, void *data)
{
	struct array_search *search = data;
	struct elf_object object;
	size_t bytes;
	void **array;

	if (!holds(info, search->address) || !open_object(info, &object))
		return 0;
	array = pointer_of(&object, search->destructors ? DT_FINI_ARRAY : DT_INIT_ARRAY);
	bytes = value_of(&object, search->destructors ? DT_FINI_ARRAYSZ : DT_INIT_ARRAYSZ);
	if (array && bytes <= search->room * sizeof(*array))
		for (size_t i = 0; i < bytes / sizeof(*array); i++)
			search->slots[search->count++] = slot_at(&object, &array[i]);
	return 1;
}

int elf_find_init_fini(const void *address, bool destructors, struct elf_slot *slots, int room)
{
	struct array_search search = { (uintptr_t)address, destructors, slots, room };

	dl_iterate_phdr(search_array, &search);
	return search.count;
}

/* The symbols that may have that name, by the object's hash table, are `*first` up to the result.
 */
static uint32_t find_candidates(const struct elf_object *object, const char *name, uint32_t *first)
{
	const uint32_t *table = pointer_of(object, DT_GNU_HASH), *buckets, *chains;
	uint32_t hash = 5381, last;

	*first = 0;
	if (!table || !table[0]) {
		table = pointer_of(object, DT_HASH);
		return table ? table[1] : 0;
	}
	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + table[2]);
	chains = buckets + table[0];
	*first = last = buckets[hash % table[0]];
	if (last < table[1])
		return 0;
	while (!(chains[last - table[1]] & 1))
		last++;
	return last + 1;
}

static const ElfW(Sym) * find_definition(const struct elf_object *object, const char *name)
{
	const ElfW(Sym) *symbols = pointer_of(object, DT_SYMTAB);
	const char *strings = pointer_of(object, DT_STRTAB);
	uint32_t i, end = find_candidates(object, name, &i);

	for (; symbols && strings && i < end; i++)
		if (symbols[i].st_shndx != SHN_UNDEF && !strcmp(strings + symbols[i].st_name, name))
			return &symbols[i];
	return NULL;
}

struct libc_hooking {
	struct elf_libc_hooks *hooks;
	bool on;
	int written;
};

static int find_definitions(struct dl_phdr_info *info, size_t size, void *data)
{
	const struct elf_libc_hooks *hooks = data;
	struct elf_object object;

	for (int i = 0; i < hooks->count && open_object(info, &object); i++) {
		struct elf_libc_hook *hook = &hooks->list[i];
		const ElfW(Sym) *symbol = find_definition(&object, hook->symbol);

		if (symbol && strcmp(basename(info->dlpi_name), "libc.so.6") != 0)
			hook->has_rival = true;
		else if (symbol && !hook->real && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
			hook->real = (void *)(info->dlpi_addr + symbol->st_value);
	}
	return 0;
}

static bool hook_slot(const struct elf_object *object, void **address,
		      const struct elf_libc_hook *hook, bool on)
{
	void *now = __atomic_load_n(address, __ATOMIC_RELAXED);

	if (!on)
		return now == hook->replacement && elf_write(slot_at(object, address), hook->real);
	/* A slot that is yet to be bound leads into its own object. With no rival, it will be
	 * libc's. */
	return hook->real &&
	       (now == hook->real || (!hook->has_rival && holds(object->info, (uintptr_t)now))) &&
	       elf_write(slot_at(object, address), hook->replacement);
}

static int hook_object(struct dl_phdr_info *info, size_t size, void *data)
{
	struct libc_hooking *hooking = data;
	struct elf_libc_hooks *hooks = hooking->hooks;
	struct elf_object object;
	struct code_object code;
	const ElfW(Rela) * table;
	const ElfW(Sym) * symbols;
	const char *strings;

	if (!open_object(info, &object) || value_of(&object, DT_PLTREL) != DT_RELA)
		return 0;
	/* Another thread is still relocating it, so come again. */
	if (!unwind_find_object((uintptr_t)object.dynamic, &code)) {
		hooks->loads = 0;
		return 0;
	}
	table = hooks->is_wanted_in(&code) ? pointer_of(&object, DT_JMPREL) : NULL;
	symbols = pointer_of(&object, DT_SYMTAB);
	strings = pointer_of(&object, DT_STRTAB);
	for (size_t left = value_of(&object, DT_PLTRELSZ) / sizeof(*table);
	     table && symbols && strings && left; left--, table++) {
		const char *name = strings + symbols[ELF64_R_SYM(table->r_info)].st_name;

		for (int i = 0; i < hooks->count && IS_IMPORT(ELF64_R_TYPE(table->r_info)); i++)
			if (name[0] == hooks->list[i].symbol[0] &&
			    !strcmp(name, hooks->list[i].symbol))
				hooking->written += hook_slot(
					&object, (void **)(info->dlpi_addr + table->r_offset),
					&hooks->list[i], hooking->on);
	}
	return 0;
}

/* Inside this outer walk, no object comes or goes between the two inner ones. */
static int hook_objects(struct dl_phdr_info *info, size_t size, void *data)
{
	struct libc_hooking *hooking = data;
	struct elf_libc_hooks *hooks = hooking->hooks;

	if (hooks->on != hooking->on || hooks->loads != info->dlpi_adds) {
		hooks->on = hooking->on;
		hooks->loads = info->dlpi_adds;
		dl_iterate_phdr(find_definitions, hooks);
		dl_iterate_phdr(hook_object, hooking);
	}
	return 1;
}

int elf_hook_libc(struct elf_libc_hooks *hooks, bool on)
{
	struct libc_hooking hooking = { hooks, on };

	if (on || hooks->on)
		dl_iterate_phdr(hook_objects, &hooking);
	return hooking.written;
}
