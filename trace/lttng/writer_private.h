/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The writer as the sink uses it, with each probe in reach. */
#pragma once

#include "trace/lttng/probe.h"
#include "trace/lttng/writer.h"

struct writer {
	uint32_t pid;
	struct probe probes[EV_TYPES]; /* one of another class is never enabled */
};

/* As writer_create(), in zeroed memory of the caller's. Returns success. */
bool writer_init(struct writer *writer, const char *provider, unsigned int classes);
