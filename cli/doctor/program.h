/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How a program loads libibverbs and its providers, found without running it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "cli/doctor/binary.h"
#include "cli/doctor/front.h"

/* Names between spaces, with a space at each end. */
struct name_list {
	char text[512];
};

bool name_list_has(const struct name_list *list, const char *name);

struct program {
	char path[PATH_MAX];
	enum binary_kind kind;
	bool privileged; /* set-ID, or with file capabilities */
	struct error unloadable; /* why the dynamic linker would refuse it, or empty */

	char libibverbs[PATH_MAX]; /* the one that it is linked to, or empty */
	bool opens_libibverbs;
	struct name_list linked_providers;
	struct name_list opened_providers;
	/* For each of front_providers: the first file that names it, or empty. */
	char openers[FRONT_COUNT][PATH_MAX];
	const char *middleware; /* one that it is linked to, whose plug-ins load verbs; or NULL */
};

/* `name` is a path, or is looked for on the PATH. 0, or -1 if it cannot be read. */
int program_inspect(struct program *program, const char *name, struct error *error);
