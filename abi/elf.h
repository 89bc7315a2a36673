/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds and rewrites pointers in loaded ELF objects. Thread safe. */
#pragma once

#include <stdbool.h>

#include "abi/unwind.h"

struct elf_slot {
	void **address;
	bool read_only; /* it lies in the object's RELRO pages */
};

/*
 * Lists up to `room` GOT slots through which objects import `symbol`, and returns how many. With
 * `in_libibverbs` only libibverbs is searched, and otherwise only objects that link to it.
 */
int elf_find_imports(const char *symbol, bool in_libibverbs, struct elf_slot *slots, int room);

/* The same for the objects whose SONAME begins with `library`. */
int elf_find_imports_of(const char *library, const char *symbol, struct elf_slot *slots, int room);

/* The same for all objects, and for one version of the symbol. */
int elf_find_versioned_imports(const char *symbol, const char *version, struct elf_slot *slots,
			       int room);

/* Makes the object that holds `address` call `replacement` for `symbol`. Returns success. */
bool elf_redirect(const void *address, const char *symbol, void *replacement);

/* Whether any loaded object imports `symbol`. */
bool elf_is_imported(const char *symbol);

/* Leaves the page's protection as it was. Returns success. */
bool elf_write(struct elf_slot slot, void *value);

/* The same with far fewer system calls, for slots that share pages. It stops at a failure. */
bool elf_write_all(const struct elf_slot *slots, void *const *values, int count);

/*
 * Lists the constructors or the destructors of the object that holds `address`, and returns how
 * many: all of them, or none if they do not fit.
 */
int elf_find_init_fini(const void *address, bool destructors, struct elf_slot *slots, int room);

/* The caller sets the first two members. */
struct elf_libc_hook {
	const char *symbol;
	void *replacement;
	void *real; /* the C library's own function */
	_Atomic(bool) has_rival; /* another loaded object defines the symbol too */
};

struct elf_libc_hooks {
	struct elf_libc_hook *list;
	int count;
	bool (*is_wanted_in)(const struct code_object *object);
	bool on;
	unsigned long long loads; /* the dynamic linker's count when all was last hooked */
};

/*
 * Makes the PLT slots that lead to the C library's functions lead to their replacements, or back.
 * Slots that lead elsewhere are left alone, and so are the functions' addresses as the program sees
 * them. It is cheap when nothing has changed. Returns how many slots it wrote. Calls must not
 * overlap.
 */
int elf_hook_libc(struct elf_libc_hooks *hooks, bool on);
