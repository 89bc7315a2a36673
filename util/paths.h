/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds our libraries and helper programs relative to ibvtrace, in a build tree or any prefix. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "util/error.h"

/*
 * Returns the absolute path, which the caller frees, of a file that is built into lib/ and
 * installed into PROVIDER_DIR, PRIVATE_DIR or the folder above them; or NULL, with an error that
 * says where it looked.
 */
char *paths_find(const char *name, struct error *error);

bool paths_installed(const char *name);

/* Fails as paths_preload() would, and changes nothing. */
int paths_check_preload(const char *name, struct error *error);

/* Puts one of our libraries first in this process's LD_PRELOAD, unless it is there. 0 or -1. */
int paths_preload(const char *name, struct error *error);

/* Finds any program as execvp() would. If there is none that may be run, errno says why. */
bool paths_find_program(const char *name, char path[PATH_MAX]);

/* "/sys", unless SYSFS_PATH names another tree. */
const char *sysfs_root(void);

/* Makes the folders above the path's last part, as far as it can. `path` is changed meanwhile. */
void make_parents(char *path);
