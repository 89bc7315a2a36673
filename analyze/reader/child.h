/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A decoder as its parent sees it. Zeroed memory is none. It must not move while it runs. */
#pragma once

#include "analyze/reader/decoder.h"

struct decoder_child {
	struct subprocess process;
	struct frame_queue queue;
	struct tempdir tempdir;
};

/*
 * Gives the job its queue and its temporary folder, and has a child call `function` with it, which
 * is decoder_main() or calls that. Returns 0 or -1.
 */
int child_start(struct decoder_child *child, struct decoder_job *job,
		int (*function)(void *job, int socket), struct error *error);
void child_stop(struct decoder_child *child);

/* After its queue has ended early. Sets `error`, and says whether the input may be the cause. */
bool child_explain_death(const struct decoder_child *child, struct error *error);

/*
 * If it failed in a call of the library, marks that call in the catalog, so that the next decoder
 * leaves it out. Returns whether it did.
 */
bool child_skip_failed_call(const struct decoder_child *child, struct catalog *catalog,
			    struct notices *notices, const struct error *cause);
