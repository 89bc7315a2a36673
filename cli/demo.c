// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/options.h"
#include "cli/supervise.h"
#include "record/folder.h"
#include "util/paths.h"
#include "util/subprocess.h"
#include "util/tree.h"

static const struct scenario {
	char *name; /* of its trace, and the workload's argument */
	const char *introduction;
	int report_status;
} scenarios[] = {
	{ "healthy",
	  "1. A healthy run\n\n"
	  "A client writes blocks into a server's memory, tells the server of each, and reads\n"
	  "it back. They are two processes, on the software device shm0.",
	  EXIT_DONE },
	{ "faulty",
	  "2. A fault\n\n"
	  "The same again, but the server has a bug. First comes all that the program itself\n"
	  "can tell, and then what the trace shows.",
	  EXIT_FOUND },
	{ "hung",
	  "3. A job that hangs\n\n"
	  "Six ranks pass blocks round a ring, until one of them stops. No call fails, and no\n"
	  "rank prints a word. After three seconds their launcher ends them all.",
	  EXIT_FOUND },
};

/* Returns whether it ended with this status. */
static bool report(const char *trace, int expected)
{
	const struct subprocess_program program = {
		.argv = (const char *[]){ "/proc/self/exe", "report", "--check", "--", trace,
					  NULL },
	};
	struct subprocess child;
	struct error error;

	if (subprocess_exec(&child, &program, &error))
		log_message("%s", error.text);
	return subprocess_wait(&child) == W_EXITCODE(expected, 0);
}

static int show(const struct scenario *scenario, char *workload, const char *folder)
{
	char trace[PATH_MAX + 16];
	const struct recorder_options options = {
		.output = trace,
		.shm = true,
		.quiet = true,
	};
	struct outcome outcome;

	snprintf(trace, sizeof(trace), "%s/%s", folder, scenario->name);
	printf("%s\n\n$ ibvtrace record --shm -o %s -- %s %s\n", scenario->introduction,
	       scenario->name, basename(workload), scenario->name);
	outcome = supervise(&options, (char *[]){ workload, scenario->name, NULL });
	if (outcome.failed || WIFSIGNALED(outcome.command_status))
		return -1;
	printf("\n$ ibvtrace report %s\n", scenario->name);
	if (!report(trace, scenario->report_status)) {
		log_message("the report is not what it should be; try 'ibvtrace doctor'");
		return -1;
	}
	putchar('\n');
	return 0;
}

static int show_all(const char *folder)
{
	struct error error;
	char *workload = paths_find("ibvtrace-workload", &error);
	int ret = 0;

	if (!workload)
		return cli_fail(EXIT_OUR_FAILURE, &error);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(scenarios); i++)
		ret = show(&scenarios[i], workload, folder);
	free(workload);
	return ret ? EXIT_OUR_FAILURE : EXIT_DONE;
}

static int show_in_temporary_folder(void)
{
	char folder[PATH_MAX];
	struct error error;
	int status;

	if (folder_make_temporary(folder, "demo", &error))
		return cli_fail(EXIT_OUR_FAILURE, &error);
	status = show_all(folder);
	tree_remove(folder);
	if (!status)
		puts("Now your own program:  ibvtrace record -- PROGRAM\n"
		     "To keep these traces:  ibvtrace demo -o DIR");
	return status;
}

static const char *output;

static const struct cli_option options[] = {
	{ "output", 'o', "DIR", "keep the traces, as DIR/healthy, DIR/faulty and DIR/hung",
	  .text = &output, .not_empty = true },
	{},
};

static int run(int count, char **operands)
{
	if (count)
		return usage_error("unexpected argument '%s'", operands[0]);
	/* Were it ignored, the report would have no status. */
	signal(SIGCHLD, SIG_DFL);
	return output ? show_all(output) : show_in_temporary_folder();
}

const struct command command_demo = {
	.name = "demo",
	.summary = "record and explain a healthy run, a fault and a hang, with no device",
	.usage =
		"Usage: ibvtrace demo [-o DIR]\n"
		"\n"
		"Record a client and a server on the software device shm0, first healthy and then\n"
		"with a bug, and last a job that hangs. Print the report of each.\n",
	.options = options,
	.run = run,
};
