// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <langinfo.h>
#include <locale.h>

#include "cli/options.h"
#include "cli/traces.h"
#include "render/report/report.h"
#include "util/outfile.h"
#include "util/units.h"

static struct {
	struct filter filter;
	struct text_options text;
	const char *html;
	bool json;
	bool check;
} args;

static int show_all_rows(const struct cli_option *option, const char *text, struct error *error)
{
	args.text.rows = SIZE_MAX;
	return 0;
}

static int parse_rows(const struct cli_option *option, const char *text, struct error *error)
{
	uint64_t rows;

	if (parse_number(text, 1, INT32_MAX, &rows, error))
		return -1;
	args.text.rows = rows;
	return 0;
}

static int parse_filter(const struct cli_option *option, const char *text, struct error *error)
{
	return filter_add(&args.filter, option->key, text, error);
}

/* filter_add() names the option in its errors. */
#define FILTER(which) .parse = parse_filter, .key = (which), .error_prefix = ""

static const struct cli_option options[] = {
	{ "json", 0, NULL, "print everything as JSON", .given = &args.json },
	{ "html", 0, "FILE", "also write a page with plots and a timeline", .text = &args.html,
	  .not_empty = true },
	{ "check", 0, NULL, "exit with 1 if there is a finding of severity error",
	  .given = &args.check },
	{ "all", 'a', NULL, "print every row, not only what fits on a screen",
	  .parse = show_all_rows },
	{ "rows", 0, "N", "print up to N rows of each table", .parse = parse_rows },
	CLI_JOBS_OPTION,
	{ .help = "Filters; a LIST has commas between its values:" },
	{ "host", 0, "LIST", "only these hosts", FILTER(FILTER_HOST) },
	{ "pid", 0, "LIST", "only these processes", FILTER(FILTER_PID) },
	{ "rank", 0, "LIST", "only these MPI or Slurm ranks", FILTER(FILTER_RANK) },
	{ "qp", 0, "LIST", "only these QP numbers", FILTER(FILTER_QP) },
	{ "from", 0, "TIME", "only from this long after the first event, such as 1.5 or 250ms",
	  FILTER(FILTER_FROM) },
	{ "to", 0, "TIME", "only until then", FILTER(FILTER_TO) },
	{},
};

static bool locale_is_utf8(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
	bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return utf8;
}

/*
 * Finds out before a long read that the page cannot be written. A temporary file is given up
 * again, so that an interrupted read leaves nothing behind; a pipe has to stay open.
 */
static int try_page(struct outfile *page, struct error *error)
{
	if (cli_open_output(page, args.html, error))
		return -1;
	if (page->temporary)
		outfile_discard(page);
	return 0;
}

static int write_page(const struct report *report, struct outfile *page, struct error *error)
{
	if (!page->stream && cli_open_output(page, args.html, error))
		return -1;
	cli_progress_yield(page->stream);
	if (report_write_html(report, page->stream))
		return error_set(error, "out of memory");
	if (ferror(page->stream))
		return error_errno(error, "cannot write %s", args.html);
	return outfile_commit(page, error);
}

static int write_outputs(const struct report *report, struct outfile *page, struct error *error)
{
	bool empty = !report->stats->read->events;
	int result = 0;

	/* The page comes first, in case whatever reads standard output stops early. */
	if (args.html && !empty && write_page(report, page, error))
		return -1;
	cli_progress_yield(stdout);
	args.text.colour = cli_use_colour(stdout);
	args.text.unicode = locale_is_utf8();
	if (args.json)
		result = report_write_json(report, stdout);
	else if (!empty && !outfile_is_stdout(args.html))
		result = report_write_text(report, stdout, &args.text);
	return result ? error_set(error, "out of memory") : cli_flush_output(error);
}

/* A mistyped filter must neither pass for a healthy trace nor replace a page. */
static int check_filter(const struct report *report, struct error *error)
{
	const struct stats *stats = report->stats;
	bool has_ports = stats->ports.counters.count || stats->ports.changes_seen;

	if (!stats->filter->description || !stats->read->events)
		return 0;
	if (stats->begin > stats->read->last_time)
		return error_set(error, "--from is after the trace's end, at %s",
				 format_ns(report_time(report, stats->read->last_time)).text);
	if (!stats->processes.count && (filter_by_number(stats->filter) || !has_ports))
		return error_set(error, "nothing in the trace matches %s",
				 stats->filter->description);
	return 0;
}

static int conclude(const struct report *report, struct outfile *page)
{
	struct error error;
	bool failed = check_filter(report, &error) || write_outputs(report, page, &error);
	int status;

	cli_progress_end();
	status = cli_reader_notices(report->reader);
	if (failed)
		return cli_fail(EXIT_USAGE, &error);
	return args.check && report->by_severity[SEVERITY_ERROR] ? EXIT_FOUND : status;
}

static int report_on(struct reader *reader)
{
	struct report_options how = { &args.filter, args.html, cli_progress };
	struct outfile page = {};
	struct report report = {};
	struct error error;
	int status;

	if (args.html && try_page(&page, &error))
		return cli_fail(EXIT_USAGE, &error);
	status = filter_find_ranks(&args.filter, reader, &error) ||
		 report_make(&report, reader, &how, &error);
	cli_progress_end();
	status = status ? cli_fail(EXIT_USAGE, &error) : conclude(&report, &page);
	outfile_discard(&page);
	report_clear(&report);
	return status;
}

static int run(int count, char **traces)
{
	struct reader *reader;
	struct error error;
	int status;

	if (!count)
		return usage_error("name a trace to report on");
	if (args.json && outfile_is_stdout(args.html))
		return usage_error("--json and --html - both use standard output");
	reader = cli_open_traces(traces, count, &error);
	status = reader ? report_on(reader) : cli_fail(EXIT_USAGE, &error);
	reader_close(reader);
	filter_clear(&args.filter);
	return status;
}

const struct command command_report = {
	.name = "report",
	.summary = "explain a trace: what failed and why, counts and latencies",
	.usage = "Usage: ibvtrace report [OPTION...] TRACE...\n"
		 "\n"
		 "Say what went wrong in one or more traces, and what each QP did. A TRACE is a\n"
		 "trace's folder, or a folder with traces in it.\n",
	.options = options,
	.run = run,
};
