// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* profile-plugin-host LIBRARY: runs the main() of a library that alone links to libibverbs. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *library;
	int (*run)(int, char **);

	if (dlsym(RTLD_DEFAULT, "ibv_get_device_list")) {
		fputs("something passes for libibverbs\n", stderr);
		return 1;
	}
	library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
	run = library ? dlsym(library, "main") : NULL;
	if (!run) {
		fprintf(stderr, "%s\n", dlerror());
		return 1;
	}
	return run(argc - 1, argv + 1);
}
