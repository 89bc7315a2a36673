/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Joins neighbouring samples of a port counter, so that few are left. Zeroed memory is ready. */
#pragma once

#include "analyze/event.h"
#include "util/map.h"

struct port_samples {
	struct map ports;
	struct map counters;
};

/* In the first pass. Returns false when out of memory. */
bool port_samples_count(struct port_samples *samples, const struct event *event);

/* In the second. Returns false if it is left out, and else adds to it those that were. */
bool port_samples_join(struct port_samples *samples, struct event *event);

void port_samples_clear(struct port_samples *samples);
