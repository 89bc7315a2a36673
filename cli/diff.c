// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "render/diff/diff.h"

#include "cli/options.h"
#include "cli/traces.h"

static struct {
	bool json;
	bool check;
	bool all;
} args;

static const struct cli_option options[] = {
	{ "json", 0, NULL, "print everything as JSON", .given = &args.json },
	{ "check", 0, NULL, "exit with 1 if AFTER is clearly worse", .given = &args.check },
	{ "all", 'a', NULL, "print every change, not only what fits on a screen",
	  .given = &args.all },
	CLI_JOBS_OPTION,
	{},
};

/* Returns EXIT_DONE, EXIT_INCOMPLETE or EXIT_USAGE. */
static int read_run(struct run_summary *summary, char *path)
{
	struct error error;
	struct reader *reader = cli_open_traces(&path, 1, &error);
	bool failed = !reader || run_summarise(summary, reader, cli_progress, &error);
	int status;

	cli_progress_end();
	status = failed ? cli_fail(EXIT_USAGE, &error) : cli_reader_notices(reader);
	reader_close(reader);
	return status;
}

static int compare(const struct run_summary runs[SIDES], const char *const *paths, int status)
{
	struct diff_text_options text = { paths, args.all, cli_use_colour(stdout) };
	struct error error;
	struct run_diff diff;
	int failed = run_diff_make(&diff, runs) ? error_set(&error, "out of memory") : 0;

	if (!failed && args.json)
		run_diff_write_json(&diff, stdout, paths);
	else if (!failed)
		run_diff_write_text(&diff, stdout, &text);
	if (failed || cli_flush_output(&error))
		status = cli_fail(EXIT_USAGE, &error);
	else if (args.check && diff.clearly_worse)
		status = EXIT_FOUND;
	run_diff_clear(&diff);
	return status;
}

static int run(int count, char **paths)
{
	struct run_summary runs[SIDES] = {};
	int status = EXIT_DONE;

	if (count != SIDES)
		return usage_error("name two runs to compare, each as one folder or digest");
	for (int side = 0; side < SIDES && status != EXIT_USAGE; side++)
		status = read_run(&runs[side], paths[side]) ?: status;
	if (status != EXIT_USAGE)
		status = compare(runs, (const char *const *)paths, status);
	for (int side = 0; side < SIDES; side++)
		run_summary_clear(&runs[side]);
	return status;
}

const struct command command_diff = {
	.name = "diff",
	.summary = "say what changed between two runs",
	.usage =
		"Usage: ibvtrace diff [OPTION...] BEFORE AFTER\n"
		"\n"
		"Compare the findings, rates, latencies, sizes, control calls and settings of two\n"
		"runs. Each is a trace's folder, a digest, or a folder with those of a job in it.\n",
	.options = options,
	.run = run,
};
