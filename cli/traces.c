// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/traces.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

#define BAR_WIDTH 30
#define QUIET_NS (200 * NS_PER_MS)
#define REDRAW_NS (50 * NS_PER_MS)

int cli_jobs;

static bool hidden;
static uint64_t next_draw;
static const char *drawn; /* the stage that is on the screen */

static void show_stage(const char *stage, double fraction)
{
	static const char bar[BAR_WIDTH + 1] = "==============================";
	uint64_t now = clock_now_ns();

	if (!next_draw)
		next_draw = now + QUIET_NS;
	if (now < next_draw && (!drawn || (!strcmp(stage, drawn) && fraction < 1)))
		return;
	next_draw = now + REDRAW_NS;
	if (hidden || !cli_use_colour(stderr))
		return;
	fraction = MIN(MAX(fraction, 0), 1);
	fprintf(stderr, "\r%s [%-*.*s] %3d%%\033[K", stage, BAR_WIDTH, (int)(fraction * BAR_WIDTH),
		bar, (int)(fraction * 100));
	drawn = stage;
}

void cli_progress(void *unused, double fraction)
{
	show_stage("Reading", fraction);
}

void cli_progress_end(void)
{
	if (drawn)
		fputs("\r\033[K", stderr);
	drawn = NULL;
}

static struct reader *open_traces(char *const *paths, int count, bool may_be_empty,
				  struct error *error)
{
	const struct reader_options options = { cli_jobs, show_stage, may_be_empty };
	struct reader *reader;

	cleanup_on_signals();
	reader = reader_open_with((const char *const *)paths, count, &options, error);
	cli_progress_end();
	return reader;
}

void cli_progress_yield(FILE *out)
{
	struct stat status;

	cli_progress_end();
	hidden = fstat(fileno(out), &status) || !S_ISREG(status.st_mode);
}

struct reader *cli_open_traces(char *const *paths, int count, struct error *error)
{
	return open_traces(paths, count, false, error);
}

struct reader *cli_open_any_traces(char *const *paths, int count, struct error *error)
{
	return open_traces(paths, count, true, error);
}

int cli_open_output(struct outfile *file, const char *path, struct error *error)
{
	/* The name is never used again, so it may stay listed after the file is finished. */
	static char temporary[PATH_MAX];
	static struct cleanup cleanup = { .path = temporary };
	int result;

	/* Opening a pipe can block, and leaves nothing to remove. */
	if (!outfile_uses_temporary(path))
		return outfile_open(file, path, 0600, error);
	cleanup_hold();
	result = outfile_open(file, path, 0600, error);
	text_copy(temporary, sizeof(temporary), !result && file->temporary ? file->temporary : "");
	cleanup_forget(&cleanup);
	cleanup_add(&cleanup);
	cleanup_release();
	return result;
}

bool cli_print_notices(const struct reader *reader)
{
	size_t count;
	const struct reader_notice *notices = reader_notices(reader, &count);

	for (size_t i = 0; i < count; i++)
		log_message("%s", notices[i].text);
	return reader_incomplete(reader) || reader_totals(reader)->causes & 1U << GAP_MISSING;
}

int cli_reader_notices(const struct reader *reader)
{
	bool incomplete = cli_print_notices(reader);
	size_t count;

	if (reader_totals(reader)->events)
		return incomplete ? EXIT_INCOMPLETE : EXIT_DONE;
	reader_notices(reader, &count);
	if (!count || reader_incomplete(reader))
		log_message("no verbs event could be read");
	return EXIT_USAGE;
}
