/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Accounts for what a recording lost, and passes everything on to the reorder window.
 *
 * LTTng counts a lost batch as one event. The records in it are counted here instead: by the jumps
 * in each thread's record numbers, and by each process's total at its exit. Where those cannot
 * account for everything, the count is marked as a lower bound.
 *
 * Functions that return int give 0, or -1 when out of memory.
 */
#pragma once

#include "analyze/reader/window.h"

/* Zeroed but for `window`. It lasts as long as the decoding process. */
struct ledger {
	struct window *window;
	struct map hosts;
	struct map processes;
	struct map threads;
};

/* Any event, a batch too. `offset` turns its host's monotonic clock into event time. */
int ledger_event(struct ledger *ledger, const struct event *event, int64_t offset);

/*
 * A stream that holds events of these READER_CLASS()es misses `gap->count` of LTTng's events. The
 * gap's `data_only` is worked out here.
 */
int ledger_loss(struct ledger *ledger, struct event_gap gap, unsigned int classes);

/* After the last event. Empties the window. */
void ledger_finish(struct ledger *ledger);
