// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/profile/file.h"
#include "cli/profile/print.h"
#include "cli/user_command.h"
#include "format/profile/faults.h"
#include "util/clock.h"
#include "util/outfile.h"
#include "util/paths.h"

#define LOADER "libtrace" PROVIDER_SUFFIX
#define PROFILER "libibprof.so.0"

static struct {
	bool shm, json;
	const char *output;
	const char *stages;
	struct faults faults;
	char inject[8192]; /* the same as text, for the profiler */
	char **command;
} args = { .output = "-" };

static int parse_faults(const struct cli_option *option, const char *text, struct error *error)
{
	size_t used = strlen(args.inject), room = sizeof(args.inject) - used;

	if (faults_parse(&args.faults, text, error))
		return -1;
	if (snprintf(args.inject + used, room, "%s%s", used ? "," : "", text) >= (int)room)
		return error_set(error, "the list is too long");
	return 0;
}

static const struct cli_option options[] = {
	{ "output", 'o', "FILE", "write the profile to FILE, not to standard output",
	  .text = &args.output, .not_empty = true },
	{ "json", 0, NULL,
	  "write JSON; without -o, the command's own output then goes to standard error",
	  .given = &args.json },
	{ "shm", 0, NULL, "give the command the software device shm0", .given = &args.shm },
	{ "stages", 0, "LIST",
	  "time only these stages: names or shell patterns between commas, or none. Built in are "
	  "poll_idle, poll_ready, post_send, post_recv, completion_to_post, post_to_completion, "
	  "between_polls",
	  .text = &args.stages },
	{ "inject", 0, "FAULT",
	  "in each process, fail the Nth call of a verb (CALL:N[=ERRNO]), "
	  "or give the Nth completion a status (completion:N[=STATUS])",
	  .parse = parse_faults, .error_prefix = "--inject " },
	{},
};

/*
 * The profiler comes first in LD_PRELOAD, so that it sees the calls that libshm answers. With the
 * loader, which comes with the trace libraries, a recording can see the command too.
 */
static int set_environment(const char *file, struct error *error)
{
	if ((args.shm && paths_preload("libshm" PROVIDER_SUFFIX, error)) ||
	    (paths_installed(LOADER) && paths_preload(LOADER, error)) ||
	    paths_preload(PROFILER, error))
		return -1;
	if (setenv(PROFILE_VARIABLE, file, 1) ||
	    (args.stages && setenv(STAGES_VARIABLE, *args.stages ? args.stages : "none", 1)) ||
	    (*args.inject && setenv(INJECT_VARIABLE, args.inject, 1)))
		return error_errno(error, "cannot set the environment");
	return 0;
}

static int redirect_output(void *unused, struct error *error)
{
	dup2(STDERR_FILENO, STDOUT_FILENO);
	return 0;
}

/*
 * Returns the status as a shell gives it. Signals that ask us to stop are passed on to the command
 * and stay blocked afterwards, so that the profile is still printed.
 */
static int run_command(bool output_to_stderr, struct child_end *end)
{
	struct user_command command = { args.command, output_to_stderr ? redirect_output : NULL };

	user_command_init(&command);
	if (!user_command_start(&command))
		user_command_wait(&command, -1);
	*end = (struct child_end){ command.process.pid, clock_now_ns() };
	subprocess_wait(&command.process);
	return WIFSIGNALED(command.status) ? 128 + WTERMSIG(command.status) :
					     WEXITSTATUS(command.status);
}

static bool has_stage(const figure_list *stages, const char *pattern)
{
	for (int stage = STAGE_NONE + 1; stage < STAGE_END; stage++)
		if (stage_is_chosen(pattern, stage_names[stage]))
			return true;
	for (size_t i = 0; i < stages->count; i++)
		if (stage_is_chosen(pattern, stages->items[i].name))
			return true;
	return false;
}

/* A program's own stages are known only once it has run, so we cannot warn earlier. */
static void warn_of_unknown_stages(const struct summary *summary)
{
	char *list = strdup(getenv(STAGES_VARIABLE) ?: ""), *rest = list, *pattern;

	while ((pattern = strsep(&rest, ",")))
		if (pattern[strspn(pattern, " ")] && strcmp(pattern, "none") != 0 &&
		    !has_stage(&summary->total.stages, pattern))
			log_message("no stage matched '%s'", pattern);
	free(list);
}

static void warn(const struct summary *summary)
{
	if (summary->lost)
		log_message("the profile is incomplete: there was no room for %" PRIu64 " samples",
			    summary->lost);
	else if (!summary->count && !strcmp(getenv("IBVTRACE") ?: "", "0"))
		log_message("nothing was profiled, because IBVTRACE=0 is set");
	else if (!summary->count)
		log_message("saw no verbs call or stage; if there were some, try "
			    "'ibvtrace doctor %s'",
			    args.command[0]);
	if (!summary->count)
		return;
	warn_of_unknown_stages(summary);
	if (args.faults.count && !summary->total.injected)
		log_message("nothing was injected: no process got as far as %s", args.inject);
}

static int print_profile(int fd, const struct child_end *end, FILE *out, struct error *error)
{
	struct summary summary;
	int ret = summary_read(&summary, fd, end, error);

	if (!ret) {
		warn(&summary);
		if (args.json)
			profile_print_json(&summary, out);
		else
			profile_print_text(&summary, out);
	}
	summary_free(&summary);
	return ret;
}

static int run(int count, char **operands)
{
	struct profile_file file;
	struct outfile out;
	struct error error;
	struct child_end end = {};
	int status = EXIT_OUR_FAILURE;
	bool failed;

	if (!count)
		return usage_error("no command to profile");
	args.command = operands;
	if (outfile_open(&out, args.output, 0666, &error))
		return cli_fail(EXIT_OUR_FAILURE, &error);
	if (profile_file_create(&file, &error)) {
		outfile_discard(&out);
		return cli_fail(EXIT_OUR_FAILURE, &error);
	}
	failed = set_environment(file.path, &error);
	if (!failed)
		status = run_command(args.json && out.stream == stdout, &end);
	/* Before anything is printed, since a closed pipe ends us there. */
	unlink(file.path);
	if (end.pid)
		failed = print_profile(file.fd, &end, out.stream, &error) ||
			 outfile_commit(&out, &error);
	outfile_discard(&out);
	close(file.fd);
	if (failed)
		cli_fail(EXIT_OUR_FAILURE, &error);
	return failed && status <= 0 ? EXIT_OUR_FAILURE : status;
}

const struct command command_profile = {
	.name = "profile",
	.summary = "count and time a command's verbs calls and stages",
	.usage = "Usage: ibvtrace profile [OPTION]... -- COMMAND...\n"
		 "\n"
		 "Runs COMMAND, and prints the count and times of each verbs call and stage, for\n"
		 "each of its processes and summed. It needs no LTTng.\n",
	.options = options,
	.notes = "Examples:\n"
		 "  ibvtrace profile --shm -- ibv_devinfo\n"
		 "  ibvtrace profile --json -o profile.json --stages 'post_*' -- ./server\n"
		 "  ibvtrace profile --inject ibv_post_send:100=ENOMEM -- ./server\n",
	.options_first = true,
	.run = run,
};
