// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <getopt.h>
#include <signal.h>

#include "cli/checkup/checkup.h"
#include "cli/cli.h"

extern const struct command command_doctor;

static int examine(const struct program *program)
{
	struct checkup checkup = { .colour = cli_use_colour(stdout) };
	struct verbs_probe probe;

	verbs_probe(&probe,
		    program && *program->libibverbs ? program->libibverbs : "libibverbs.so.1");
	check_installation(&checkup);
	check_environment(&checkup);
	check_library(&checkup, &probe);
	check_driver_file(&checkup, &probe);
	check_devices(&checkup, &probe);
	check_lttng(&checkup);
	if (program)
		check_program(&checkup, program, &probe);

	if (!checkup.problems)
		puts("\nNo problem found.");
	else
		printf("\n%u problem%s found.\n", checkup.problems,
		       checkup.problems > 1 ? "s" : "");
	return checkup.problems ? EXIT_FOUND : EXIT_DONE;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, {} };
	int option = getopt_long(argc, argv, "+:h", options, NULL);
	struct program program;
	struct error error;

	if (option != -1)
		return cli_other_option(&command_doctor, option, argv);
	if (argc - optind > 1)
		return cli_usage_error(&command_doctor, "give one program, without its arguments");
	/* Were it ignored, our children would have no status. */
	signal(SIGCHLD, SIG_DFL);
	if (optind == argc)
		return examine(NULL);
	if (program_inspect(&program, argv[optind], &error))
		return cli_fail(EXIT_USAGE, &error);
	return examine(&program);
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "check the installation, and why a program would not be traced",
	.usage = "Usage: ibvtrace doctor [PROGRAM]\n"
		 "\n"
		 "Check what is installed, libibverbs, the devices and LTTng, and say how to fix\n"
		 "what is wrong. With PROGRAM, also check that it would be traced. PROGRAM is\n"
		 "read, never run.\n"
		 "\n"
		 "The exit status is 1 if there is a problem.\n",
	.run = run,
};
