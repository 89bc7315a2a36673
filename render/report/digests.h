/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a report says of the digests among its inputs. */
#pragma once

#include "render/report/report.h"
#include "util/json_stream.h"

/* Nothing unless a digest has left something out. */
void text_write_digests(FILE *out, const struct report *report);

/* The member `digests`, with up to `most` of them listed. */
void json_put_digests(struct json_stream *json, const struct report *report, size_t most);
