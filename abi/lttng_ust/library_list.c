// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * When it starts, and at each state dump, lttng-ust opens the file of every loaded library and
 * reads its headers one by one. That takes some 200 system calls for each, and serves only its
 * events lttng_ust_statedump:* and lttng_ust_lib:*. So until a recording enables one of those, it
 * is shown no libraries. Each state dump lists them anew, so that recording misses none.
 *
 * Assumptions, and their checks. If a check fails, lttng-ust reads the files as usual.
 *
 * - liblttng-ust lists the libraries through dl_iterate_phdr(), and enables each event through
 *   ENABLE below. library_list_put_off() checks that it imports both.
 * - ENABLE has the arguments of the public lttng_ust_tracepoint_provider_register(). It joins two
 *   libraries that are released together, and has not changed from 2.13 to 2.16. The list has no
 *   other use. These two are checked only by tests/hook/idle.sh.
 */
#include "abi/lttng_ust/library_list.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>

#include "abi/elf.h"
#include "util/debug.h"

#define ENABLE "lttng_ust_tp_probe_register_queue_release"

extern int enable_event(const char *provider, const char *event, void (*probe)(void), void *data,
			const char *signature) __asm__(ENABLE) __attribute__((weak));

static atomic_bool wanted;

static int notice_event(const char *provider, const char *event, void (*probe)(void), void *data,
			const char *signature)
{
	if (!strcmp(provider, "lttng_ust_statedump") || !strcmp(provider, "lttng_ust_lib"))
		wanted = true;
	return enable_event(provider, event, probe, data, signature);
}

static int list_if_wanted(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data)
{
	/* Early 2.13 takes its lock at the first object, and releases it even if there was none. */
	struct dl_phdr_info no_segments = { .dlpi_name = "" };

	return wanted ? dl_iterate_phdr(visit, data) :
			visit(&no_segments, sizeof(no_segments), data);
}

void library_list_put_off(const void *tracer)
{
	if (!enable_event || !elf_redirect(tracer, ENABLE, notice_event) ||
	    !elf_redirect(tracer, "dl_iterate_phdr", list_if_wanted))
		debug_say("lttng-ust cannot be kept from reading every library's file");
}
