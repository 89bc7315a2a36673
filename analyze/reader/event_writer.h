/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the reader's own code needs of an event writer, beyond event_file.h. */
#pragma once

#include "analyze/reader/event_file.h"
#include "analyze/reader/sources.h"

/* A reader of the file needs about this much memory for each of its hosts. */
void event_writer_set_block_size(struct event_writer *writer, size_t size);

/* The events and gaps that were added. */
const struct reader_totals *event_writer_totals(const struct event_writer *writer);

/* These add to the file's directory, after the last event. A host with no entry is left out. */
void event_writer_add_entry(struct event_writer *writer, const char *name,
			    const struct bytes *content);
void event_writer_add_host(struct event_writer *writer, const struct sources *sources,
			   uint32_t index);

/* Writes the directory, and flushes. Returns 0, or -1 with errno set. */
int event_writer_close(struct event_writer *writer);
