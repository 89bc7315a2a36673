/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The child process that runs libbabeltrace2 for one pass. An event goes through these in turn:
 *
 *	files.c, cursor.c	merge the streams by time (live.c for a live session)
 *	fields.c		copies its payload into a struct event
 *	tallies.c		checks the count of events against what each process says it wrote
 *	losses.c		counts the records that were in lost batches
 *	window.c		expands batches, and puts their records in time order
 *	delivery.c		drops duplicates, and classes that are not wanted
 *	frame_queue.c		carries it to the parent
 *
 * Given the same input, a decoder sends the same events and gaps. So one that replaces a dead one
 * can go on where that one stopped.
 */
#pragma once

#include "analyze/reader/catalog.h"
#include "analyze/reader/event_input.h"
#include "analyze/reader/graph.h"
#include "analyze/reader/tallies.h"
#include "analyze/reader/tempdir.h"

/* The decoder has its own copy of all this. */
struct decoder_job {
	const struct catalog *catalog;
	const char *url; /* of a live session, or NULL */
	struct sources *sources;
	struct frame_queue *queue;
	struct tempdir *tempdir;
	unsigned int classes;
	uint64_t skip;

	/* If these are set, it merges event files, and the catalog is empty. */
	struct input_context *context;
	const event_inputs_t *spooled;
	const event_inputs_t *digests;
};

/* No PID is as large, nor any device's name as long. */
#define DECODER_PID_LIMIT (1U << 22)
#define DECODER_DEVICE_SIZE sizeof(((struct frame *)NULL)->source.device)

#define DECODER_KILLED "the decoder was killed, as the kernel does when memory runs out"

/* For subprocess_call(). `argument` is a struct decoder_job. */
int decoder_main(void *argument, int socket);

/* Its two steps. The second leaves FRAME_END or FRAME_FAILED in the queue, and returns 0 or -1. */
void decoder_begin(const struct decoder_job *job, int socket);
int decoder_run(const struct decoder_job *job);

/* In a child: a crash on bad input is expected, and is to leave neither a message nor a core. */
void decoder_silence_crashes(void);

/* The rest is for code that runs in the decoder, which leaves its memory for exit to free. */

struct decoder {
	const struct decoder_job *job;
	const bt_plugin *plugin;
	bt_graph *graph;
	struct map field_maps; /* by event class */
	size_t hosts_sent;
	size_t sources_sent;
	struct delivery delivery;
	struct window window;
	struct loss_counter losses;
	struct tallies tallies;
	struct error error;
};

/* Whose a stream is. The clock includes the host's correction. */
struct origin {
	uint32_t host_index;
	struct trace_clock clock;
	const struct catalog_trace *trace; /* NULL in a live session */
};

/* Functions that return int give 0, or -1 with the decoder's `error` set. */

/* The three kinds of input. The last goes straight to frame_queue.c. */
int decode_files(struct decoder *decoder);
int decode_live(struct decoder *decoder);
int decode_event_files(struct decoder *decoder);

/* As sources_get(), and tells the reader of a new one. */
const struct event_source *decoder_source(struct decoder *decoder, const struct event_source *like);

/* Later sources go into a graph of their own. The earlier graphs go on working. */
int decoder_new_graph(struct decoder *decoder);

/*
 * Adds a source of the plug-in's class `kind`, with `input` as its only one, or returns NULL.
 * `params` is a map, or NULL if memory ran out.
 */
const bt_component_source *decoder_add_source(struct decoder *decoder, const char *kind,
					      const char *input, bt_value *params);

/* Connects a source's port to a sink of its own, which gives an iterator once it is started. */
int decoder_add_port(struct decoder *decoder, const bt_component_source *source, uint64_t port,
		     bt_message_iterator **iterator);

/* Makes all the iterators. */
int decoder_start(struct decoder *decoder);

/* The field map for an event message, or NULL when out of memory. */
const struct field_map *decoder_field_map(struct decoder *decoder, const bt_message *message);

#define DECODER_BAD_BATCH 2

/*
 * Takes in an event that is ours or a gap. Returns 1 if it cannot be what was recorded, or
 * DECODER_BAD_BATCH if it has made a gap of a batch that failed its check.
 */
int decoder_take_event(struct decoder *decoder, const struct origin *origin,
		       const bt_message *message, const struct field_map *map, int64_t time);

/* Takes in a batch that has passed its check, unless `source` is NULL. */
int decoder_take_batch(struct decoder *decoder, const struct origin *origin,
		       const struct event_source *source, const struct ev_batch *batch,
		       int64_t time);

/* Takes in a gap of a stream that holds events of these READER_CLASS()es. */
int decoder_take_loss(struct decoder *decoder, const struct origin *origin, struct event_gap gap,
		      unsigned int classes);

/* Reads a message about discarded events or packets. Returns false if it tells of no loss. */
bool decoder_read_loss(const struct origin *origin, const bt_message *message,
		       struct event_gap *gap);

int decoder_out_of_memory(struct decoder *decoder);

/* Also sends what is waiting. Fails if the reader has gone. */
int decoder_send_progress(struct decoder *decoder, double fraction, int64_t time);

/* Tells the reader of hosts that it has not heard of. */
void decoder_send_hosts(struct decoder *decoder);
