// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * libibvtrace-autoload-<provider>.so, which a front loads (front.c). It has the core hook the
 * provider that has just come in. Unlike the loader it exports nothing, so each of the program's
 * symbols is bound as it would be without us.
 *
 * Each front has a copy of its own, because a constructor runs only once and a program may load
 * the second provider long after the first.
 */
#include <dlfcn.h>
#include <errno.h>

#include "config.h"
#include "trace/core/core.h"

static const char anchor;

__attribute__((constructor)) static void autoload_start(void)
{
	int saved = errno;
	/* A preloaded loader may be of another installation, whose trace libraries must be used. */
	void *loader = dlopen("libtrace" PROVIDER_SUFFIX, RTLD_LAZY | RTLD_NOLOAD);

	dlerror();
	ibvt_core_hook(loader ? NULL : &anchor);
	errno = saved;
}
