/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* libibprof's environment variables. A bad one gets a line on standard error, and its default. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum ibprof_mode {
	IBPROF_OFF,
	IBPROF_TIME,
	IBPROF_INJECT,
	IBPROF_VERBOSE
};

struct ibprof_settings {
	enum ibprof_mode mode; /* USE_IBV's */
	uint64_t error_percent, error_seed;
	uint64_t warm_up;
	uint64_t time_unit; /* 0 to 2: seconds, milliseconds, microseconds */
	uint64_t prefix;
	bool xml;
	/* As IBPROF_DUMP_FILE has it, or empty; and the folder that the program started in. */
	char dump_file[PATH_MAX], folder[PATH_MAX];
};

/* Constant once read. */
extern struct ibprof_settings ibprof_settings;

void ibprof_settings_read(void);

/* A variable's value; NULL if it is unset or empty, or the program runs with raised privilege. */
const char *setting(const char *name);
