/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Finds the intact batches in a damaged packet. A CTF event can be found only from the end of the
 * one before it, so one stray zero in a batch hides the rest of its packet from libbabeltrace2.
 * That may be a million records. But a batch carries a check, so it can be looked for at every
 * byte, and believed where the check holds.
 */
#pragma once

#include "analyze/reader/catalog.h"

/* Zeroed memory finds nothing. */
struct salvage {
	uint8_t *bytes; /* of the packet */
	size_t size;
	size_t at;
	uint64_t after, until; /* the cycles between which a batch must have been made ready */
	struct ev_batch batch; /* the latest that was found */
	struct event_source like; /* its `pid`, `pid_ns` and `device` */
};

/* Of a packet of the stream, for batches that are later than `after`. A failure leaves none. */
void salvage_begin(struct salvage *salvage, const struct catalog_stream *stream,
		   const struct packet *packet, uint64_t after);

/* Finds the next batch. If there is none, it frees its memory. */
bool salvage_next(struct salvage *salvage);

/* The batch does not name its provider. This is its source among those that have been met, or NULL.
 */
const struct event_source *salvage_source(const struct salvage *salvage,
					  const struct sources *sources, uint32_t host_index);
