// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Lists the devices, which makes libibverbs load every provider, and then prints the library that
 * each given GOT slot points into. With none, it prints the one that would create a device's QPs.
 *
 *	slots [LIBRARY OFFSET]...
 */
#include <dlfcn.h>
#include <link.h>

#include "tests/hook/steps.h"
#include "tests/mock/rig.h"

/* The slot must be read-only again. */
static bool is_writable(const void *address)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uintptr_t start, end;
	char rights[5] = "";

	MUST(maps);
	while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, rights) == 3)
		if (start <= (uintptr_t)address && (uintptr_t)address < end)
			break;
	fclose(maps);
	return rights[1] == 'w';
}

int main(int argc, char **argv)
{
	struct rig rig;

	ibv_free_device_list(ibv_get_device_list(NULL));
	if (argc == 1) {
		rig_open(&rig, NULL);
		puts(library_of(verbs_get_ctx(rig.context)->create_qp_ex));
		rig_close(&rig);
	}
	for (int i = 1; i + 1 < argc; i += 2) {
		struct link_map *library = dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD);
		void **slot;

		MUST(library);
		slot = (void **)(library->l_addr + strtoul(argv[i + 1], NULL, 16));
		printf("%s %s\n", library_of(*slot), is_writable(slot) ? "writable" : "read-only");
	}
	return 0;
}
