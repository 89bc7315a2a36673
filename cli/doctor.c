// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <errno.h>
#include <limits.h>
#include <signal.h>

#include "cli/doctor/checkup.h"
#include "cli/options.h"

static int wanted_pid;

static const struct cli_option options[] = {
	{ "pid", 0, "PID", "check instead that this running process can be recorded",
	  .integer = &wanted_pid, .min = 1, .max = INT_MAX },
	{},
};

static int examine(const struct program *program, pid_t pid)
{
	struct verbs_probe probe;

	verbs_probe(&probe,
		    program && *program->libibverbs ? program->libibverbs : "libibverbs.so.1");
	check_installation();
	check_environment();
	check_library(&probe);
	check_driver_file(&probe);
	check_autoload(&probe);
	check_devices(&probe);
	check_lttng();
	if (pid)
		check_process(pid);
	else if (program)
		check_program(program, &probe);
	return checkup_end();
}

/* What it has loaded decides. Its program only tells which libibverbs to check. */
static int examine_process(pid_t pid)
{
	struct program program;
	struct error error;
	char path[64];

	if (kill(pid, 0) && errno == ESRCH) {
		log_message("there is no process %d", pid);
		return EXIT_USAGE;
	}
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return examine(program_inspect(&program, path, &error) ? NULL : &program, pid);
}

static int run(int count, char **operands)
{
	struct program program;
	struct error error;

	if (wanted_pid && count)
		return usage_error("give only one of a program and --pid");
	if (count > 1)
		return usage_error("give one program, without its arguments");
	/* Were it ignored, our children would have no status. */
	signal(SIGCHLD, SIG_DFL);
	if (wanted_pid)
		return examine_process(wanted_pid);
	if (!count)
		return examine(NULL, 0);
	if (program_inspect(&program, operands[0], &error))
		return cli_fail(EXIT_USAGE, &error);
	return examine(&program, 0);
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "check the installation, and why a program would not be traced",
	.usage = "Usage: ibvtrace doctor [PROGRAM | --pid PID]\n"
		 "\n"
		 "Check what is installed, libibverbs, the devices and LTTng, and say how to fix\n"
		 "what is wrong. With PROGRAM, also check that it would be traced. PROGRAM is\n"
		 "read, never run.\n",
	.options = options,
	.notes = "The exit status is 1 if there is a problem.\n",
	.options_first = true,
	.run = run,
};
