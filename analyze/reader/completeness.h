/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A quick check of a finished recording. It does not read the streams of work requests. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/error.h"

struct completeness {
	unsigned int processes; /* that have events in the trace */
	unsigned int missing; /* processes with events that are neither there nor counted as lost */
	unsigned int unconfirmed; /* other processes, that ended or went on without a last tally */
	bool cut_short; /* LTTng did not finish the trace */
	/* What LTTng had no room for. Requests and batches are by the processes' own counts. */
	uint64_t lost_events;
	bool lost_batches;
	char text[256]; /* for the user: the first four, or damage; empty if all is well */
};

/* Forks, as any reader does. Returns 0 or -1. */
int completeness_check(const char *folder, struct completeness *result, struct error *error);
