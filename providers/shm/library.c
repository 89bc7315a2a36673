// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Finds the program's own libibverbs.
 *
 * We are preloaded, so a libibverbs that we linked to would be loaded ahead of one that the program
 * brings for a plug-in, and its private symbol version would keep any other from starting.
 */
#include <dlfcn.h>

#include "providers/shm/ops.h"

/* Without a version, RTLD_NEXT may give the oldest one of a symbol, which has another ABI. */
static void *look_up(void *scope, const char *name, const char *version)
{
	return version ? dlvsym(scope, name, version) : dlsym(scope, name);
}

/* In a library that is loaded already, and in those that it links to. */
static void *look_up_from(const char *file, const char *name, const char *version)
{
	void *library = dlopen(file, RTLD_LAZY | RTLD_NOLOAD), *function;

	if (!library)
		return NULL;
	function = look_up(library, name, version);
	dlclose(library);
	return function;
}

static bool in_same_object(const void *one, const void *other)
{
	Dl_info a, b;

	return dladdr(one, &a) && dladdr(other, &b) && a.dli_fbase == b.dli_fbase;
}

static bool is_ours(const void *address)
{
	return in_same_object((void *)is_ours, address);
}

/* The function, if the very object that holds `address` defines it. */
static void *defined_by(const void *address, const char *name, const char *version)
{
	Dl_info info;
	void *function =
		dladdr(address, &info) ? look_up_from(info.dli_fname, name, version) : NULL;

	return function && in_same_object(function, address) ? function : NULL;
}

void *library_function(const char *name, const char *version, const void *caller)
{
	int saved = errno;
	void *function = look_up(RTLD_NEXT, name, version);
	Dl_info info;

	/* A plug-in's libibverbs is not in the global scope, and may have been renamed. */
	if (!function && dladdr(caller, &info))
		function = look_up_from(info.dli_fname, name, version);
	if (!function || is_ours(function))
		function = look_up_from("libibverbs.so.1", name, version);
	dlerror();
	errno = saved;
	return function;
}

void *library_substitute(void *scope, const char *name, const char *version, const void *caller)
{
	int saved = errno;
	void *ours, *found;

	if (is_ours(caller))
		return NULL;
	ours = defined_by((void *)is_ours, name, NULL);
	/* Another library that displaces the function wants the real one, and we may be its caller.
	 */
	if (ours && defined_by(caller, name, version))
		ours = NULL;
	/* An older version has another ABI, and another copy of the library has other objects. */
	found = ours ? look_up(scope, name, version) : NULL;
	if (!found || found != look_up_from("libibverbs.so.1", name, NULL))
		ours = NULL;
	dlerror();
	errno = saved;
	return ours;
}
