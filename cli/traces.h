/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the commands that read traces share: opening them, the progress bar and the notices. */
#pragma once

#include "analyze/reader/reader.h"
#include "util/outfile.h"

extern int cli_jobs;

/* An entry for a table of options. */
#define CLI_JOBS_OPTION                                                                    \
	{                                                                                  \
		"jobs", 'j', "N", "decode up to N recordings at a time (one on each CPU)", \
			.integer = &cli_jobs, .min = 1, .max = 65536                       \
	}

/*
 * reader_open(), with a progress bar for the reader's own stages. From now on, a signal such as
 * Ctrl-C's ends the program at once, and leaves no decoder or temporary file behind.
 */
struct reader *cli_open_traces(char *const *paths, int count, struct error *error);
/* The same, but the folders need not hold a readable trace. */
struct reader *cli_open_any_traces(char *const *paths, int count, struct error *error);

/*
 * outfile_open() for what is made of traces, one file at a time. A trace holds addresses and remote
 * keys, so only the owner may read the file. A signal removes it if it is unfinished.
 */
int cli_open_output(struct outfile *file, const char *path, struct error *error);

/* Fits a reader's `progress`. Draws on standard error, if it is a terminal and work is slow. */
void cli_progress(void *unused, double fraction);
/* Wipes the bar. Call it before printing anything. */
void cli_progress_end(void);
/* Wipes it, and draws no more unless `out` is a file: a pipe may lead to the same terminal. */
void cli_progress_yield(FILE *out);

/*
 * After a pass over the whole trace, prints what could not be read. Returns whether something could
 * not be, or events are missing.
 */
bool cli_print_notices(const struct reader *reader);

/* The same as an exit status, which is EXIT_USAGE if no verbs event was read. */
int cli_reader_notices(const struct reader *reader);
