/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What each `caller` of the trace stands for. A caller means the same in every process. */
#pragma once

#include "analyze/event.h"
#include "util/map.h"

#define CALLER_FRAMES 4

struct code_file {
	char build_id[EV_STRING_SIZE]; /* in hexadecimal; empty if it has none */
	char *path; /* as the process saw it; NULL if its beginning was lost */
};

struct call_site {
	/* Innermost first. `file` is 0 in one that is not known. */
	struct ev_call_site frames[CALLER_FRAMES];
	char *words; /* phrase_caller()'s result, as it is slow to find; or NULL */
};

/* Zeroed memory is empty. */
struct callers {
	struct map files;
	struct map sites;
};

/* Takes any event. Returns false when out of memory. */
bool callers_add(struct callers *callers, const struct event *event);
void callers_clear(struct callers *callers);
