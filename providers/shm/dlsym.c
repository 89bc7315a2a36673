// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Programs such as NCCL do not link to libibverbs. They open it and ask it for each function, which
 * passes by a preloaded library. So we stand in for dlsym() and dlvsym(), and give ours where the
 * answer would be a function of libibverbs that we displace.
 *
 * Every other lookup must go on as if we were not there. libc tells from the return address what
 * RTLD_NEXT and RTLD_DEFAULT mean, so it has to be reached by a jump, not by a call. CMakeLists.txt
 * has this file optimised in every build for that reason, and tests/shm/dlopen.sh checks it. It is
 * also kept free of sanitizers, which call dlsym() before they are ready.
 */
#include <dlfcn.h>

#include "abi/next_dlsym.h"
#include "providers/shm/ops.h"

typedef void *dlsym_fn(void *scope, const char *name);
typedef void *dlvsym_fn(void *scope, const char *name, const char *version);

static dlsym_fn *real_dlsym(void)
{
	static _Atomic(void *) real;

	if (!real)
		real = next_dlsym_after_us();
	return real;
}

static NOINLINE dlvsym_fn *real_dlvsym(void)
{
	static _Atomic(void *) real;

	if (!real)
		real = real_dlsym()(RTLD_NEXT, "dlvsym");
	return real;
}

static bool begins(const char *name, const char *prefix)
{
	while (*prefix && *name == *prefix)
		name++, prefix++;
	return !*prefix;
}

static void *substitute(void *scope, const char *name, const char *version, const void *caller)
{
	if (scope == RTLD_NEXT || (!begins(name, "ibv_") && !begins(name, "_ibv_")))
		return NULL;
	return library_substitute(scope, name, version, caller);
}

EXPORT void *dlsym(void *scope, const char *name)
{
	void *ours = substitute(scope, name, NULL, __builtin_return_address(0));

	if (ours)
		return ours;
	return real_dlsym()(scope, name);
}

EXPORT void *dlvsym(void *scope, const char *name, const char *version)
{
	void *ours = substitute(scope, name, version, __builtin_return_address(0));

	if (ours)
		return ours;
	return real_dlvsym()(scope, name, version);
}
