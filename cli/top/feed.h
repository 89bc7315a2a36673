/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One live session, and what its QPs and processes did in the latest interval. Not thread safe. */
#pragma once

#include "analyze/model/model.h"
#include "analyze/reader/reader.h"
#include "cli/top/waits.h"
#include "util/array.h"
#include "util/map.h"

enum figure {
	FIGURE_SENDS, /* these four are per second */
	FIGURE_RECVS,
	FIGURE_SENT_BYTES,
	FIGURE_RECEIVED_BYTES,
	FIGURE_P50, /* ns */
	FIGURE_P99,
	FIGURE_DEPTH, /* sends outstanding */
	FIGURE_ERRORS, /* since the view began */
	FIGURES
};

#define FIGURE_UNKNOWN (-1.0)

/* A process or one of its QPs. It holds no pointer into the model. */
struct row {
	const char *host; /* the feed's */
	uint32_t pid;
	uint32_t qp_num;
	uint32_t order; /* of appearance */
	size_t qp_count; /* a process's QPs are the rows that follow it */
	char name[EV_STRING_SIZE]; /* the command or the device */
	const char *type; /* of a QP; may be NULL */
	const char *failure; /* the status of its first failed completion, or NULL */
	bool ended;
	bool sampled; /* its rates come from sampling */
	char note[WAIT_NOTE_SIZE]; /* what a process does while its traffic stands still */
	double figures[FIGURES];
};

typedef ARRAY(struct row) rows_t;

struct feed {
	char *url;
	struct reader *reader;
	/* Renewed whenever an interval of the session's own time has arrived whole; zero before. */
	rows_t rows;
	size_t processes, nameless; /* among them; no dump has come yet of the nameless ones */

	/* Private */
	int64_t interval;
	struct model *model;
	struct map histories; /* by the QP's index */
	struct map waits;
	int64_t sampled;
	bool out_of_memory;
};

/* Returns NULL on failure. */
struct feed *feed_open(const char *url, uint64_t interval_ns, struct error *error);
void feed_close(struct feed *feed);

/* Takes in what has arrived. Returns what reader_poll() does. */
int feed_poll(struct feed *feed, struct error *error);
