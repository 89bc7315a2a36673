// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/options.h"
#include "config.h"

extern const struct command command_record, command_report, command_diff, command_digest,
	command_export, command_inspect, command_top, command_run, command_profile, command_ports,
	command_links, command_doctor, command_demo;

#if ENABLE_LTTNG
#define WITH_LTTNG(command) &command,
#else
#define WITH_LTTNG(command)
#endif

/* clang-format off */
static const struct command *const commands[] = {
	WITH_LTTNG(command_record)
	&command_report,
	&command_diff,
	&command_digest,
	&command_export,
	WITH_LTTNG(command_top)
	&command_inspect,
	&command_run,
	&command_profile,
	&command_ports,
	&command_links,
	&command_doctor,
	WITH_LTTNG(command_demo)
	NULL
};
/* clang-format on */

static void print_usage(FILE *out)
{
	fputs("Usage: ibvtrace COMMAND [OPTIONS]\n\n"
	      "Trace RDMA verbs programs, and explain what went wrong.\n\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\n'ibvtrace COMMAND --help' tells more.\n", out);
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static const struct command *find_command(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp(name, (*command)->name) != 0)
		command++;
	return *command;
}

/* For completion.bash: --complete alone for the first word, else with COMMAND PREVIOUS CURRENT. */
static int complete(int count, char **words)
{
	if (!count) {
		for (const struct command *const *command = commands; *command; command++)
			puts((*command)->name);
		puts("--help\n--version");
	} else if (count == 3 && find_command(words[0])) {
		options_complete(find_command(words[0]), words[1], words[2]);
	}
	return EXIT_DONE;
}

static int dispatch(int argc, char **argv)
{
	const struct command *command = find_command(argv[0]);
	char *help[] = { argv[1], "--help", NULL };

	if (command)
		return options_run(command, argc, argv);
	if (!strcmp(argv[0], "--complete"))
		return complete(argc - 1, argv + 1);
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts("ibvtrace " IBVTRACE_VERSION);
		return EXIT_DONE;
	}
	if (asks_for_help(argv[0])) {
		if (argc > 1 && !asks_for_help(argv[1]))
			return dispatch(2, help);
		print_usage(stdout);
		return EXIT_DONE;
	}
	log_message("unknown command '%s'%s; try 'ibvtrace --help'", argv[0],
		    ENABLE_LTTNG ? "" : " (this build has no LTTng)");
	return EXIT_USAGE;
}

/*
 * If a standard stream is closed, the next file that we open takes its number and gets our
 * messages. So /dev/null holds the number. It is opened in the wrong direction, so that using it
 * still fails, and it is closed on exec, so that a command gets the streams that we were given.
 */
static void reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	struct error error;
	int status;

	reserve_standard_streams();
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argc - 1, argv + 1);
	return cli_flush_output(&error) ? cli_fail(EXIT_USAGE, &error) : status;
}
