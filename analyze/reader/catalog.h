/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What is on disk: the traces below some paths, their streams, and any digests. Rotated chunks and
 * snapshots of one recording are one trace. Channels without our events are left out.
 */
#pragma once

#include "analyze/reader/notices.h"
#include "analyze/reader/packets.h"
#include "analyze/reader/sources.h"

struct catalog_stream {
	uint64_t channel;
	uint64_t instance;
	unsigned int classes;
	ARRAY(struct stream_file) files;
	/* The cut packet at the end of a file is a stream by itself: this is that file. */
	const struct stream_file *partial_of;
	bool late; /* its first packets are missing */
	bool cut; /* and its last */
	uint64_t begin; /* in cycles */
	uint64_t end;
	uint64_t bytes;
	uint64_t packets;
	/* The requests for its messages, counted from 1, at which libbabeltrace2 dies. */
	ARRAY(uint64_t) fatal_reads;
};

struct catalog_trace {
	char *path; /* of the folder with the fullest metadata */
	struct metadata metadata;
	uint32_t host_index;
	size_t number; /* its place in the whole catalog */
	size_t part; /* see parts.h */
	ARRAY(struct catalog_stream) streams;
	uint64_t begin; /* in cycles */
	uint64_t end;
	bool lost_stream; /* nothing is left of one, not even its channel */
	bool empty_stream; /* a stream's file has no packet, so LTTng never closed it */
	bool unreadable;
};

struct catalog {
	ARRAY(struct catalog_trace) traces;
	ARRAY(char *) digests; /* their paths */
	struct map processes; /* the traces of single processes, for parts.c */

	/* In the catalog of one part; else NULL and 0. */
	const struct catalog *whole;
	size_t part;
};

/*
 * Fills in a zeroed catalog, and adds its hosts to `sources`. Returns 0 or -1; either way the
 * catalog is to be freed.
 */
int catalog_build(struct catalog *catalog, const char *const *paths, size_t count,
		  const struct reader_options *options, struct sources *sources,
		  struct notices *notices, struct error *error);
void catalog_free(struct catalog *catalog);

/* The trace's clock, with its host's correction. */
static inline struct trace_clock catalog_clock(const struct catalog_trace *trace,
					       const struct sources *sources)
{
	const struct source_host *host = &sources->hosts.items[trace->host_index];
	struct trace_clock clock = trace->metadata.clock;

	clock.drift = host->drift;
	clock.drift_from = (int64_t)((uint64_t)host->drift_from - clock.offset);
	clock.offset += (uint64_t)host->correction;
	return clock;
}
