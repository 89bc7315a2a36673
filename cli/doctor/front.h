/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whether a provider's library is reached through its front (trace/autoload/front.c). */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "cli/doctor/binary.h"

#define AUTOLOAD_PACKAGE "ibverbs-trace-autoload"
/* The providers that have a front. */
#define FRONT_COUNT 2
extern const char *const front_providers[FRONT_COUNT];

enum front_state {
	FRONT_NOTHING_FOUND, /* no library has that name, or the dynamic linker gave no answer */
	FRONT_ACTIVE,
	FRONT_WITHOUT_LIBRARY, /* loading it fails */
	FRONT_WITHOUT_TRACER,
	FRONT_NOT_INSTALLED,
	/* It is installed, but another library is found first: */
	FRONT_BEHIND_LIBRARY_PATH,
	FRONT_BEHIND_RUN_PATH,
	FRONT_BEHIND_CACHE,
};

struct front {
	enum front_state state;
	char library[PATH_MAX]; /* the provider's own, which is loaded or is missing */
};

/* What `file` gets when it asks for the provider. With a NULL `file`, what most programs get. */
void front_find(struct front *front, const char *provider, const char *file);

bool binary_is_front(const struct binary *binary);
