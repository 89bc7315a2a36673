// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Stands in for libibverbs' verbs_register_driver_<N>(), in the loader and in the profiler. */
#include <dlfcn.h>
#include <errno.h>

#include "config.h"
#include "trace/core/core.h"
#include "util/macros.h"

typedef void (*register_driver_fn)(const void *ops);

static register_driver_fn find_real(const char *name, const void *ops)
{
	void *real = dlsym(RTLD_NEXT, name), *provider;
	Dl_info info;

	/* A libibverbs from dlopen() is in no global scope, but the provider depends on it. */
	if (!real && dladdr(ops, &info)) {
		provider = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
		real = provider ? dlsym(provider, name) : NULL;
	}
	dlerror();
	return (register_driver_fn)real;
}

static void register_driver(const char *name, const void *ops)
{
	int saved = errno;
	register_driver_fn real = find_real(name, ops);

	ibvt_core_hook(NULL);
	errno = saved;
	if (real)
		real(ops);
}

/*
 * Every provider's constructor calls this. When we are preloaded, that is how we learn of one that
 * the program opens by itself. The core finds its way in any private ABI, so a program that brings
 * its own rdma-core is caught as well.
 */
#define REGISTER_DRIVER(abi)                                     \
	EXPORT void verbs_register_driver_##abi(const void *ops) \
	{                                                        \
		register_driver(__func__, ops);                  \
	}
#define REGISTER_DRIVER_OF(abi) REGISTER_DRIVER(abi)

REGISTER_DRIVER(34)
REGISTER_DRIVER(57)
REGISTER_DRIVER(59)
REGISTER_DRIVER(64)
REGISTER_DRIVER(65)
#if IBVERBS_PABI != 34 && IBVERBS_PABI != 57 && IBVERBS_PABI != 59 && IBVERBS_PABI != 64 && \
	IBVERBS_PABI != 65
REGISTER_DRIVER_OF(IBVERBS_PABI)
#endif
