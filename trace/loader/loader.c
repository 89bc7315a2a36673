// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * libtrace-rdmav<N>.so. libibverbs loads it as a driver, by /etc/libibverbs.d/trace.driver, or it
 * is preloaded. It registers no driver, and only has the core hook those that others register.
 */
#include "trace/core/core.h"

static const char anchor;

__attribute__((constructor)) static void loader_start(void)
{
	ibvt_core_hook(&anchor);
}
