// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "inspect/inspect.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/options.h"
#include "inspect/file.h"
#include "render/inspection/inspection.h"
#include "util/outfile.h"
#include "util/process.h"

static struct {
	const char *save;
	bool all;
	bool json;
	bool check;
} args;

static const struct cli_option options[] = {
	{ "all", 'a', NULL, "inspect every process that has a verbs device open",
	  .given = &args.all },
	{ "json", 0, NULL, "print everything as JSON", .given = &args.json },
	{ "save", 0, "FILE",
	  "also write what was seen to FILE, or to HOST.json if FILE is a folder",
	  .text = &args.save, .not_empty = true },
	{ "check", 0, NULL, "exit with 1 if there is a finding of severity error",
	  .given = &args.check },
	{},
};

static bool had_notice;

static void print_notice(const struct error *why)
{
	had_notice = true;
	log_message("%s", why->text);
}

static bool is_pid(const char *operand)
{
	return *operand && !operand[strspn(operand, "0123456789")];
}

static int parse_pid(const char *text, pid_t *pid, struct error *error)
{
	uint64_t number;

	if (parse_number(text, 1, INT_MAX, &number, error))
		return error_wrap(error, "PID");
	*pid = (pid_t)number;
	if (!process_start_ticks(*pid))
		return error_set(error, "there is no process %d", *pid);
	if (process_of_thread(*pid) != *pid)
		return error_set(error, "%d is a thread; its process is %d", *pid,
				 process_of_thread(*pid));
	return 0;
}

static int look(struct inspection *inspection, int count, char **operands, struct error *error)
{
	pid_t *pids = calloc(count + 1, sizeof(*pids));
	int status = pids ? 0 : error_set(error, "out of memory");

	for (int i = 0; pids && !status && i < count; i++)
		status = parse_pid(operands[i], &pids[i], error);
	if (!status)
		status = inspect_processes(inspection, pids, count, print_notice, error);
	free(pids);
	if (!status && count && !inspection->processes.count)
		return error_set(error, "no process is left to show");
	return status;
}

static int load(struct inspection *inspection, int count, char **paths, struct error *error)
{
	for (int i = 0; i < count; i++)
		if (inspection_load(inspection, paths[i], error))
			return -1;
	return 0;
}

/* One command line can then serve every host of a job. */
static int save(const struct inspection *inspection, struct error *error)
{
	char host[HOST_NAME_MAX + 1] = "", *path;
	struct stat status;
	int result;

	if (outfile_is_stdout(args.save) || stat(args.save, &status) || !S_ISDIR(status.st_mode))
		return inspection_save(inspection, args.save, error);
	gethostname(host, HOST_NAME_MAX);
	if (asprintf(&path, "%s/%s.json", args.save, host) < 0)
		return error_set(error, "out of memory");
	result = inspection_save(inspection, path, error);
	free(path);
	return result;
}

static int print(const struct analysis *analysis, struct error *error)
{
	if (args.json)
		inspection_write_json(analysis, stdout);
	else if (!outfile_is_stdout(args.save) &&
		 inspection_write_text(analysis, stdout, cli_use_colour(stdout)))
		return error_set(error, "out of memory");
	return cli_flush_output(error);
}

static int status_of(const struct inspection *inspection, const struct findings *findings)
{
	bool incomplete = had_notice && !args.all;

	array_for_each(&inspection->processes, process)
		incomplete |= process->limits & SEEN_NO_RIGHT && !args.all;
	if (args.check && findings->count && findings->items[0]->severity == SEVERITY_ERROR)
		return EXIT_FOUND;
	return incomplete ? EXIT_INCOMPLETE : EXIT_DONE;
}

static int run(int count, char **operands)
{
	struct inspection inspection = {};
	struct analysis analysis = {};
	struct error error;
	int pids = 0, status;

	for (int i = 0; i < count; i++)
		pids += is_pid(operands[i]);
	if (!count && !args.all)
		return usage_error("name processes or saved files, or give --all");
	if ((count && args.all) || (pids && pids < count))
		return usage_error("give only one of PIDs, --all and saved files");
	if (args.json && outfile_is_stdout(args.save))
		return usage_error("--json and --save - both use standard output");
	if ((pids == count ? look : load)(&inspection, count, operands, &error) ||
	    (args.save && save(&inspection, &error)) ||
	    inspection_analyse(&analysis, &inspection, &error) || print(&analysis, &error))
		status = cli_fail(EXIT_USAGE, &error);
	else
		status = status_of(&inspection, &analysis.findings);
	analysis_clear(&analysis);
	inspection_clear(&inspection);
	return status;
}

const struct command command_inspect = {
	.name = "inspect",
	.summary = "look inside running processes, and say what they wait for",
	.usage = "Usage: ibvtrace inspect [OPTION...] (PID... | --all | FILE...)\n"
		 "\n"
		 "Show the QPs, outstanding requests and threads of running processes, and say\n"
		 "what is stuck. They need no tracer, and are only read. Given the FILEs that\n"
		 "--save wrote on several hosts, it joins their connections.\n",
	.options = options,
	.run = run,
};
