// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* ibvtrace export: a trace in a format that other tools read. */
#include <string.h>

#include "analyze/clocks.h"
#include "analyze/digest/origins.h"
#include "cli/options.h"
#include "cli/traces.h"
#include "render/export/export.h"
#include "util/outfile.h"

static enum {
	FORMAT_UNSET,
	FORMAT_PERFETTO,
	FORMAT_CSV,
	FORMAT_JSONL,
	FORMAT_CTF
} format;
static const char *output;

static const struct cli_choice formats[] = {
	{ "perfetto", FORMAT_PERFETTO, "a timeline for ui.perfetto.dev" },
	{ "csv", FORMAT_CSV, "one row for each event" },
	{ "jsonl", FORMAT_JSONL, "one JSON object for each event" },
	{ "ctf", FORMAT_CTF, "a trace with packed batches expanded" },
	{},
};

static const struct cli_option options[] = {
	{ "format", 'f', "FORMAT", "what to write:", .choice = &format, .choices = formats,
	  .any_case = true, .error_prefix = "" },
	{ "output", 'o', "PATH", "a file, or - for standard output; for ctf, a new folder",
	  .text = &output },
	CLI_JOBS_OPTION,
	{},
};

static int write_format(const struct export_job *job, FILE *out, struct error *error)
{
	if (format == FORMAT_PERFETTO)
		return export_perfetto_json(job, out, error);
	return format == FORMAT_CSV ? export_csv(job, out, error) : export_jsonl(job, out, error);
}

static int write_output(const struct export_job *job, struct error *error)
{
	struct outfile file;
	int result;

	if (format == FORMAT_CTF)
		return clocks_correct(job->reader, NULL, error) ?: export_ctf(job, output, error);
	if (cli_open_output(&file, output, error))
		return -1;
	/* export_perfetto_json() corrects the hosts' clocks itself. */
	result = format == FORMAT_PERFETTO ? 0 : clocks_correct(job->reader, NULL, error);
	if (!result && write_format(job, file.stream, error))
		result = error_wrap(error, "cannot export to %s", output);
	if (!result && reader_totals(job->reader)->events)
		return outfile_commit(&file, error);
	outfile_discard(&file);
	return result;
}

static int export(char **traces, int count)
{
	struct error error;
	struct export_job job = { cli_open_traces(traces, count, &error), cli_progress };
	int status;

	if (!job.reader)
		return cli_fail(EXIT_USAGE, &error);
	status = digests_require_whole(job.reader, "export", &error) ?: write_output(&job, &error);
	cli_progress_end();
	status = status ? cli_fail(EXIT_USAGE, &error) : cli_reader_notices(job.reader);
	reader_close(job.reader);
	return status;
}

static int run(int count, char **traces)
{
	if (format == FORMAT_UNSET)
		return usage_error("give --format: perfetto, csv, jsonl or ctf");
	if (!output || !*output)
		return usage_error("give -o PATH, or -o - for standard output");
	if (format == FORMAT_CTF && !strcmp(output, "-"))
		return usage_error("a CTF trace is a folder: give -o its name");
	return count ? export(traces, count) : usage_error("name a trace");
}

const struct command command_export = {
	.name = "export",
	.summary = "convert a trace for Perfetto, a spreadsheet, jq or babeltrace2",
	.usage = "Usage: ibvtrace export --format FORMAT -o PATH TRACE...\n",
	.options = options,
	.run = run,
};
