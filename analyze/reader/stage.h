/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Lays out, in a temporary folder, what libbabeltrace2 is to read of a trace: one copy of the
 * metadata, links to the sound files of the wanted streams, and mended copies of the others.
 */
#pragma once

#include <limits.h>

#include "analyze/reader/catalog.h"

struct stage {
	char path[PATH_MAX / 2]; /* empty if there is none */
};

/* These return 0 or -1. */
int stage_create(struct stage *stage, struct error *error);
/* Puts the path of the trace's new folder in `folder`. */
int stage_add_trace(const struct stage *stage, const struct catalog_trace *trace, size_t number,
		    char folder[PATH_MAX], struct error *error);
/* src.ctf.fs gives its ports in the order of `number`. Packets before `since` are left out. */
int stage_add_stream(const char *folder, const struct catalog_stream *stream, size_t number,
		     uint64_t since, struct error *error);

void stage_remove(struct stage *stage);
