// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * libtrace-rdmav<N>.so. libibverbs loads it as a driver, by /etc/libibverbs.d/trace.driver, or it
 * is preloaded. It registers no driver, and only has the core hook those that others register.
 *
 * librdmacm is hooked while it lists the devices. As a driver we are loaded at that moment. When we
 * are preloaded, it may be loaded long after us, and its call to ibv_get_device_index() is the cue.
 */
#include <dlfcn.h>
#include <errno.h>

#include "trace/core/core.h"
#include "util/macros.h"

static const char anchor;

/* A libibverbs from dlopen() is in no global scope, but it is in its caller's. */
static void *find_next(const char *name, const void *caller)
{
	void *next = dlsym(RTLD_NEXT, name), *library = NULL;
	Dl_info info;

	if (!next && dladdr(caller, &info))
		library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (library)
		next = dlsym(library, name);
	dlerror();
	return next;
}

static bool is_ours(const void *address)
{
	Dl_info ours, other;

	return dladdr(&anchor, &ours) && dladdr(address, &other) &&
	       ours.dli_fbase == other.dli_fbase;
}

EXPORT int ibv_get_device_index(struct ibv_device *device)
{
	int saved = errno;
	int (*next)(struct ibv_device *) = find_next(__func__, __builtin_return_address(0));

	ibvt_core_hook_cm();
	errno = saved;
	return next && !is_ours(next) ? next(device) : -1;
}

__attribute__((constructor)) static void loader_start(void)
{
	int saved = errno;
	void *program = dlopen(NULL, RTLD_LAZY);
	bool preloaded = program && is_ours(dlsym(program, "ibv_get_device_index"));

	dlerror();
	errno = saved;
	ibvt_core_hook(&anchor);
	/* Not earlier, because libshm redirects the same calls then, and we must see its answers.
	 */
	if (!preloaded)
		ibvt_core_hook_cm();
}
