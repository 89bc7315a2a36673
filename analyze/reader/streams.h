/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sorts a trace's files into streams, and works out what is missing at each stream's ends. */
#pragma once

#include "analyze/reader/catalog.h"

#define STREAMS_DAMAGED "%s is damaged; its intact parts were read"

/* These return 0, or -1 when out of memory. What is wrong with a file becomes a notice. */
int streams_add_file(struct catalog_trace *trace, const char *path, struct notices *notices);
/* After the last file. */
int streams_finish(struct catalog_trace *trace);

void streams_free(struct catalog_trace *trace);

/* The last packet that begins by a moment, and the first that begins after it; NULL if none. */
const struct packet *streams_packet_at(const struct catalog_stream *stream, uint64_t cycles);
const struct packet *streams_packet_after(const struct catalog_stream *stream, uint64_t cycles);

/* The file that holds a moment of a stream, for messages. */
const char *streams_path_at(const struct catalog_stream *stream, uint64_t cycles);
