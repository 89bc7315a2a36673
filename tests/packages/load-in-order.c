// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Loads libraries in the order of its arguments. It is linked to nothing of rdma-core's.
 *
 *	LIBRARY		dlopen() it with RTLD_LOCAL
 *	+LIBRARY	the same with RTLD_GLOBAL
 *	close		dlclose() the latest
 *	NAME@VERSION	print which file has this symbol of the latest, by dlvsym()
 *	devices		open each device, make a PD, and print its name
 */
#include <dlfcn.h>
#include <string.h>

#include "tests/mock/rig.h"

#define VERB(name) ((__typeof__(&(name)))dlvsym(verbs, #name, "IBVERBS_1.1"))

static void open_devices(void)
{
	void *verbs = dlopen("libibverbs.so.1", RTLD_NOW);
	struct ibv_device **devices = verbs ? VERB(ibv_get_device_list)(NULL) : NULL;

	MUST(devices);
	for (; *devices; devices++) {
		struct ibv_context *context = VERB(ibv_open_device)(*devices);

		MUST(context && VERB(ibv_alloc_pd)(context));
		puts((*devices)->name);
	}
}

static void find_symbol(void *library, char *name)
{
	char *version = strchr(name, '@');
	void *symbol;
	Dl_info info;

	*version++ = '\0';
	symbol = dlvsym(library, name, version);
	puts(symbol && dladdr(symbol, &info) ? basename(info.dli_fname) : "none");
}

int main(int argc, char **argv)
{
	void *latest = NULL;

	for (int i = 1; i < argc; i++) {
		bool global = *argv[i] == '+';

		if (!strcmp(argv[i], "devices")) {
			open_devices();
		} else if (!strcmp(argv[i], "close")) {
			MUST(latest && !dlclose(latest));
			latest = NULL;
		} else if (strchr(argv[i], '@')) {
			find_symbol(latest, argv[i]);
		} else {
			latest = dlopen(argv[i] + global, RTLD_NOW | (global ? RTLD_GLOBAL : 0));
			MUST(latest && !dlerror());
		}
	}
	return 0;
}
