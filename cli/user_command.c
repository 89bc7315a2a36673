// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/user_command.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"

void user_command_init(struct user_command *command)
{
	sigset_t early;

	/* Any other signal may still end us if our own start hangs. */
	sigemptyset(&early);
	if (command->keeps_sigusr1)
		sigaddset(&early, SIGUSR1);
	sigprocmask(SIG_BLOCK, &early, &command->old_mask);
}

static int take_signals(struct user_command *command, struct error *error)
{
	static const int taken[] = { SIGCHLD, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2 };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&set, taken[i]);
	/* Under nohup it stays ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	/* With SIGCHLD ignored there would be no status to wait for. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &command->old_sigchld);
	sigprocmask(SIG_BLOCK, &set, NULL);
	command->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return command->signals < 0 ? error_errno(error, "cannot wait for signals") : 0;
}

static int prepare(void *argument, struct error *error)
{
	const struct user_command *command = argument;

	sigaction(SIGCHLD, &command->old_sigchld, NULL);
	return command->in_child ? command->in_child(command->argument, error) : 0;
}

int user_command_start(struct user_command *command)
{
	const struct subprocess_program program = {
		.argv = (const char *const *)command->argv,
		.blocked = &command->old_mask,
		.in_child = prepare,
		.argument = command,
	};
	struct error error;
	int ret = take_signals(command, &error), code;

	if (!ret && command->argv)
		ret = subprocess_exec(&command->process, &program, &error);
	if (!ret)
		return 0;
	code = ret == SUBPROCESS_EXEC_FAILED ? cli_exec_failed(command->argv[0]) :
					       cli_fail(EXIT_OUR_FAILURE, &error);
	command->status = W_EXITCODE(code, 0);
	return -1;
}

static bool has_ended(struct user_command *command)
{
	siginfo_t info = {};

	if (waitid(P_PID, command->process.pid, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
		return false;
	command->status =
		info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
	return true;
}

/* Unless the child has got the signal too, or has sent it itself. */
static void pass_on(pid_t child, const struct signalfd_siginfo *info)
{
	/* A terminal signals our whole group, but its hangup goes to the session's leader alone. */
	bool to_group = info->ssi_code == SI_KERNEL &&
			!(info->ssi_signo == SIGHUP && getsid(0) == getpid());

	/* A command such as timeout(1) leaves the group. */
	if ((pid_t)info->ssi_pid != child && !(to_group && getpgid(child) == getpgrp()))
		kill(child, (int)info->ssi_signo);
}

/* Returns whether the wait is over. */
static bool take_signal(struct user_command *command, const struct signalfd_siginfo *info)
{
	uint32_t signal = info->ssi_signo;

	if (!command->process.pid)
		return signal != SIGCHLD && signal != SIGUSR1 && signal != SIGUSR2;
	if (signal == SIGCHLD)
		return has_ended(command);
	if (command->on_end_signal && signal != SIGUSR1 && signal != SIGUSR2)
		command->on_end_signal(command->argument, (int)signal);
	pass_on(command->process.pid, info);
	return false;
}

enum user_command_event user_command_wait(struct user_command *command, int fd)
{
	struct pollfd fds[] = { { command->signals, POLLIN }, { fd, POLLIN } };
	struct signalfd_siginfo info;

	while (!fds[1].revents) {
		poll(fds, ARRAY_SIZE(fds), -1);
		while (read(command->signals, &info, sizeof(info)) == sizeof(info)) {
			if (info.ssi_signo == SIGUSR1 && command->keeps_sigusr1)
				return USER_COMMAND_SIGUSR1;
			if (take_signal(command, &info))
				return USER_COMMAND_ENDED;
		}
	}
	return USER_COMMAND_FD_READY;
}

void user_command_finish(struct user_command *command)
{
	struct signalfd_siginfo late;

	subprocess_wait(&command->process);
	while (read(command->signals, &late, sizeof(late)) > 0)
		;
	close(command->signals);
	sigaction(SIGCHLD, &command->old_sigchld, NULL);
	sigprocmask(SIG_SETMASK, &command->old_mask, NULL);
}
