/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Asks the dynamic linker which libraries a file would load. None of their code is run. */
#pragma once

#include <stdbool.h>

#include "util/error.h"

struct library_query {
	const char *file; /* a program or library of the kind BINARY_DYNAMIC */
	const char *also; /* a library to load as if `file` had asked for it, or NULL */
	bool without_library_path; /* as if LD_LIBRARY_PATH were not set */

	void (*found)(void *argument, const char *name, const char *path);
	void *argument;
};

/* 0, or -1 if it cannot be asked. `refusal` is why the file would not load, or empty. */
int libraries_list(const struct library_query *query, struct error *refusal, struct error *error);
