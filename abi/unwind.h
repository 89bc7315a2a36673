/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Walks the calling thread's stack. These take no lock and no memory, and may change errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A loaded program or library. */
struct code_object {
	const char *name; /* as the dynamic linker has it: empty for the program itself */
	const void *start; /* of its mapping */
	uintptr_t bias; /* what was added to the addresses in its file */
	const uint8_t *frame_index; /* its .eh_frame_hdr, or NULL */
};

/* Fails for an object that is still being loaded, and always with glibc before 2.35. */
bool unwind_find_object(uintptr_t address, struct code_object *object);

/* Returns the size of its GNU build ID, or 0. */
size_t unwind_build_id(const struct code_object *object, const uint8_t **id);

/*
 * Passes each return address to `visit`, innermost first, until that returns false or the next
 * frame cannot be found for sure.
 */
void unwind(bool (*visit)(void *data, const struct code_object *object, uintptr_t address),
	    void *data);
