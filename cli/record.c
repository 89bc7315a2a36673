// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/options.h"
#include "cli/pids.h"
#include "cli/supervise.h"
#include "config.h"
#include "format/recorder_protocol.h"
#include "record/relay.h"
#include "util/paths.h"
#include "util/units.h"

static pid_t pids[MAX_PIDS];
static struct recorder_options recording = { .pids = pids };
static bool whole_host, has_detail, has_buffers;
static int max_snapshots;

static int parse_pids(const struct cli_option *option, const char *text, struct error *error)
{
	return pids_parse(strdupa(text), pids, &recording.pid_count, error);
}

static int parse_url(const struct cli_option *option, const char *text, struct error *error)
{
	recording.url = text;
	return relay_check_url(text, error);
}

static int parse_time(const struct cli_option *option, const char *text, struct error *error)
{
	if (parse_duration(text, option->number, error))
		return -1;
	if (*option->number < option->min)
		return error_set(error, "the least is %s", format_ns(option->min).text);
	return 0;
}

static int parse_buffers(const struct cli_option *option, const char *text, struct error *error)
{
	if (parse_size(text, &recording.buffer_bytes, error))
		return -1;
	return recording.buffer_bytes ? 0 : error_set(error, "the size must be more than 0");
}

static const struct cli_choice details[] = {
	{ "control", DETAIL_CONTROL, "only control calls and errors" },
	{ "full", DETAIL_FULL, "an event for each request (the default)" },
	{ "packed", DETAIL_PACKED, "the same as full, several times cheaper" },
	{},
};

static const struct cli_option options[] = {
	{ "pid", 0, "LIST", "record these running processes", .parse = parse_pids },
	{ "all", 0, NULL, "record the whole host", .given = &whole_host },
	{ "output", 'o', "DIR", "a new or empty folder (default: ibvtrace-DATE-TIME)",
	  .text = &recording.output, .not_empty = true },
	{ "url", 0, "URL", "send the trace to lttng-relayd at net://HOST", .parse = parse_url },
	{ "detail", 0, "LEVEL", "how much to record:", .given = &has_detail,
	  .choice = &recording.detail, .choices = details },
	{ "duration", 0, "SECONDS", "stop recording after this long", .parse = parse_time,
	  .number = &recording.duration_ns, .min = NS_PER_MS },
	{ "shm", 0, NULL, "give the command the software device shm0", .given = &recording.shm },
	{ "check-buffers", 0, NULL, "find send buffers that change before their completion",
	  .given = &recording.check_buffers },
	{ "buffers", 0, "SIZE", "memory for a process's buffers, over all CPUs",
	  .given = &has_buffers, .parse = parse_buffers },
	{ "read-every", 0, "SECONDS",
	  "how often the buffers are emptied (default: 1 to 10 ms, by their size)",
	  .parse = parse_time, .number = &recording.read_ns, .min = NS_PER_MS },
	{ "metadata-every", 0, "SECONDS",
	  "how soon a running process's trace can be read (default: 1, or 60 in a large job)",
	  .number = &recording.metadata_s, .min = 1, .max = 3600 },
	{ "ring", 0, "SIZE",
	  "keep the latest SIZE in memory, packed by default, "
	  "and write it on an error, a crash, a time limit or SIGUSR1",
	  .given = &recording.ring, .parse = parse_buffers },
	{ "stall", 0, "SECONDS",
	  "also write the ring when traffic stops for this long while a process waits",
	  .parse = parse_time, .number = &recording.stall_ns, .min = 200 * NS_PER_MS },
	{ "max-snapshots", 0, "N",
	  "let errors cause at most N snapshots of the ring an hour (default: 5)",
	  .integer = &max_snapshots, .min = 1, .max = 3600 },
	{ "counters", 0, "SECONDS", "sample the local ports' counters this often",
	  .parse = parse_time, .number = &recording.counters_ns, .min = 10 * NS_PER_MS },
	{ "routes", 0, NULL, "also those of switches along the connections' routes",
	  .given = &recording.routes },
	{ "quiet", 'q', NULL, "print only warnings and failures", .given = &recording.quiet },
	{},
};

static const char *find_conflict(bool has_command)
{
	int targets = has_command + !!recording.pid_count + whole_host;

	if (targets != 1)
		return targets ? "give only one of a command, --pid and --all" :
				 "say what to record: a command, --pid or --all";
	if (recording.shm && !has_command)
		return "--shm needs a command; a running program cannot be given the device";
	if (recording.check_buffers && !has_command)
		return "--check-buffers needs a command; otherwise start the program with " CHECK_BUFFERS_VARIABLE
		       "=1";
	if (recording.output && recording.url)
		return "give only one of -o and --url";
	if (recording.ring && has_buffers)
		return "give only one of --ring and --buffers";
	if (max_snapshots && !recording.ring)
		return "--max-snapshots needs --ring";
	if (recording.stall_ns && !recording.ring)
		return "--stall needs --ring";
	if (recording.read_ns && recording.ring)
		return "--read-every cannot be combined with --ring, which nobody reads";
	if (recording.read_ns > NS_PER_S)
		return "--read-every is 1 second at most";
	if (recording.routes && !recording.counters_ns)
		return "--routes needs --counters";
	return NULL;
}

/* Finds out what would fail only after the recording had begun. Returns an exit status, or 0. */
static int check_command(const char *name, bool shm)
{
	char path[PATH_MAX];
	struct error error;

	if ((shm && paths_check_preload("libshm" PROVIDER_SUFFIX, &error)) ||
	    paths_check_preload("libtrace" PROVIDER_SUFFIX, &error))
		return cli_fail(EXIT_OUR_FAILURE, &error);
	if (!paths_find_program(name, path))
		return cli_exec_failed(name);
	if (!strcmp(getenv("IBVTRACE") ?: "", "0"))
		log_message("IBVTRACE=0 is set, so programs that inherit it are not traced");
	return 0;
}

/* Ends as the command did, so that a shell or a launcher sees the same signal. */
static int pass_on(struct outcome outcome)
{
	int status = outcome.command_status;

	if (WIFSIGNALED(status)) {
		prctl(PR_SET_DUMPABLE, 0);
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
		return 128 + WTERMSIG(status);
	}
	return WEXITSTATUS(status) ?: outcome.failed ? EXIT_OUR_FAILURE : EXIT_DONE;
}

static int run(int count, char **operands)
{
	char **command = count ? operands : NULL;
	const char *conflict = find_conflict(command);
	struct error error;
	int status;

	if (conflict)
		return usage_error("%s", conflict);
	recording.scope = command ? RECORD_COMMAND : whole_host ? RECORD_ALL : RECORD_PIDS;
	recording.max_snapshots = max_snapshots;
	if (recording.ring && !has_detail)
		recording.detail = DETAIL_PACKED;
	if (pids_check(pids, recording.pid_count, &error))
		return cli_fail(EXIT_OUR_FAILURE, &error);
	status = command ? check_command(command[0], recording.shm) : 0;
	return status ?: pass_on(supervise(&recording, command));
}

const struct command command_record = {
	.name = "record",
	.summary = "record a command, running processes or the whole host",
	.usage = "Usage: ibvtrace record [OPTIONS] -- COMMAND...\n"
		 "       ibvtrace record [OPTIONS] (--pid PID[,PID...] | --all)\n"
		 "\n"
		 "Record what verbs programs do, for 'ibvtrace report'.\n",
	.options = options,
	.notes = "The exit status is the command's, or 125 if the recording failed.\n",
	.options_first = true,
	.run = run,
};
