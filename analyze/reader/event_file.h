/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An event file holds events and gaps as a reader delivers them, what the reader knows of their
 * recordings, and any sections that its writer adds. A digest is one, and so is each part of the
 * spool. reader_open() takes digests wherever it takes traces, and reader_run() merges them.
 *
 * Events and fields are stored by name, so any release reads any file: a field that the file lacks
 * is 0, and an event that the release does not know is left out. docs/trace-format.md has the
 * layout.
 */
#pragma once

#include <stdio.h>

#include "analyze/reader/bytes.h"
#include "analyze/reader/reader.h"

/* A digest is known by its first bytes. A file so named that lacks them is a damaged one. */
#define DIGEST_SUFFIX ".digest"

struct event_writer;

/* `out` is only appended to, so it may be a pipe. Returns NULL when out of memory. */
struct event_writer *event_writer_create(FILE *out);
/* Leaves `out` open. Accepts NULL. */
void event_writer_free(struct event_writer *writer);

/*
 * These return 0, or -1 if the file can no longer be finished; event_writer_finish() says why.
 *
 * Events and gaps are one reader's, with no clock corrected. Each host's events come in time order;
 * one that does not gets the time of the one before. A gap keeps its place among its host's events.
 * Fields of type BLOB are not stored.
 */
int event_writer_add_event(struct event_writer *writer, const struct event *event);
int event_writer_add_gap(struct event_writer *writer, const struct event_gap *gap);
/* It is compressed and checksummed. Each name is used once. */
int event_writer_add_section(struct event_writer *writer, const char *name,
			     const struct bytes *content);

/*
 * Ends the file with what `reader` knows after a pass over READER_ALL: its hosts, their clocks,
 * ends and enabled events, which recordings it read, its notices and its totals. A whole pass over
 * the file then ends with those totals, whichever events were added. Only `first_time` and
 * `last_time` come from the events. Flushes `out`. Returns 0 or -1.
 */
int event_writer_finish(struct event_writer *writer, const struct reader *reader,
			struct error *error);

/*
 * The digests among a reader's inputs, known as soon as it is open. One that cannot be opened is
 * only a notice. One whose recordings are all in other inputs is left out.
 */
size_t reader_digest_count(const struct reader *reader);
const char *reader_digest_path(const struct reader *reader, size_t digest);

/*
 * A digest numbers its hosts as the reader that it was made from did. This gives the `host_index`
 * that its host has in this reader.
 */
uint32_t reader_digest_host_count(const struct reader *reader, size_t digest);
uint32_t reader_digest_host(const struct reader *reader, size_t digest, uint32_t host);

/* Does to a time in a section what a pass now does to the times of that host's events. */
int64_t reader_digest_time(const struct reader *reader, size_t digest, uint32_t host, int64_t time);

/*
 * Reads a section from disk into `content`, which is emptied first. Returns 1, or 0 if there is
 * none of that name, or -1 with `error` set. A damaged one counts as none, and adds a notice.
 */
int reader_digest_section(struct reader *reader, size_t digest, const char *name,
			  struct bytes *content, struct error *error);
