/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the model and the rules have noted of a process, on its way through a digest. */
#pragma once

#include "analyze/digest/codec.h"

/* The model's incidents, sorted by process; NULL when out of memory. The caller frees it. */
struct incident **incidents_by_process(const struct model *model);

/* The codec's `incidents` must be set. */
void notes_carry(struct codec *codec);

/* Names each caller while its binaries are at hand, and gives the names to a report's model. */
void callers_save(const struct model *model, struct bytes *out);
void callers_load(struct model *model, struct bytes_cursor in);
