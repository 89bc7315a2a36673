// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "abi/library_calls.h"

#include <dlfcn.h>
#include <stddef.h>

#include "abi/elf.h"
#include "util/debug.h"

/* The middle of librdmacm's struct cma_id_private. */
struct cm_id_waiting {
	int events_completed;
	int connect_error;
	int sync;
	pthread_cond_t cond;
	pthread_mutex_t mutex;
	uint32_t handle;
};

/* A slot that is bound lazily still points into its own library. */
static void *target_of(struct elf_slot slot, const Dl_info *holder, void *library,
		       const char *symbol)
{
	void *function = *slot.address;
	Dl_info target;

	if (!dladdr(function, &target) || target.dli_fbase != holder->dli_fbase)
		return function;
	function = dlsym(RTLD_DEFAULT, symbol);
	return function ? function : dlsym(library, symbol);
}

const void *library_redirect(const char *library, const char *symbol, void *replacement,
			     _Atomic(void *) *real)
{
	void *handle, *function, *none = NULL;
	struct elf_slot slot;
	Dl_info holder;

	/* dladdr() waits until no other thread is relocating the library. */
	if (!elf_find_imports_of(library, symbol, &slot, 1) || !dladdr(slot.address, &holder))
		return NULL;
	handle = dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	function = handle ? target_of(slot, &holder, handle, symbol) : NULL;
	dlerror();
	if (!function || !atomic_compare_exchange_strong(real, &none, function))
		return NULL;
	if (elf_write(slot, replacement))
		return slot.address;
	debug_stand_down("cannot hook %s() in %s: %m", symbol, holder.dli_fname);
	return NULL;
}

int library_cm_acknowledged(const pthread_cond_t *cond, const pthread_mutex_t *mutex,
			    uint32_t handle)
{
	const struct cm_id_waiting *id =
		(const void *)((const char *)cond - offsetof(struct cm_id_waiting, cond));

	if (mutex != &id->mutex || id->handle != handle || (id->sync != 0 && id->sync != 1))
		return -1;
	return id->events_completed;
}
