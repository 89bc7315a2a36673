/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The checks of `ibvtrace doctor`. Each prints its lines on standard output. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "cli/doctor/program.h"
#include "cli/doctor/verbs_probe.h"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE, /* limits what can be traced, or how */
	VERDICT_PROBLEM,
};

/* Names the subject of the lines that follow. */
void checkup_begin(const char *subject);

void checkup_say(enum verdict verdict, const char *format, ...) PRINTF(2);
#define say_ok(...) checkup_say(VERDICT_OK, __VA_ARGS__)
#define say_note(...) checkup_say(VERDICT_NOTE, __VA_ARGS__)
#define say_problem(...) checkup_say(VERDICT_PROBLEM, __VA_ARGS__)
/* What to do about the last line. */
void say_fix(const char *format, ...) PRINTF(1);

#define FIX_PRELOAD "run it under 'ibvtrace record', or put the loader in LD_PRELOAD"

/* Says why a front that is there does not work, if so. One that breaks programs is a problem. */
bool say_front_fault(enum verdict verdict, const char *provider, const struct front *front);

/* Prints how many problems there were, and returns the exit status. */
int checkup_end(void);

void check_installation(void);
void check_environment(void);
void check_lttng(void);

void check_library(const struct verbs_probe *probe);
void check_driver_file(const struct verbs_probe *probe);
void check_autoload(const struct verbs_probe *probe);
void check_devices(const struct verbs_probe *probe);

void check_program(const struct program *program, const struct verbs_probe *probe);
void check_process(pid_t pid);

bool has_trace_library(const char *provider);
