/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Runs the command that the user gave to `record` or `profile`, and waits in the foreground. The
 * signals that would end us are passed on to the command instead, so we can still finish our work.
 */
#pragma once

#include <stdbool.h>

#include "util/subprocess.h"

struct user_command {
	/* Set by the caller. */
	char *const *argv; /* NULL to run nothing, and only wait for a signal that ends us */
	int (*in_child)(void *argument, struct error *error); /* prepares its process */
	void *argument;
	void (*on_end_signal)(void *argument, int signal); /* we were told to end it; optional */
	bool keeps_sigusr1; /* that signal is for us, and is not passed on */

	struct subprocess process;
	int status; /* wait()'s, once it has ended or has failed to start */

	/* Private */
	int signals;
	sigset_t old_mask;
	struct sigaction old_sigchld;
};

enum user_command_event {
	USER_COMMAND_ENDED,
	USER_COMMAND_SIGUSR1,
	USER_COMMAND_FD_READY,
};

/* From here on, a SIGUSR1 that is for us waits for user_command_wait(). */
void user_command_init(struct user_command *command);

/* Takes over the other signals too. On failure it prints why, sets `status` and returns -1. */
int user_command_start(struct user_command *command);

/* `fd` may be -1. A command that has ended stays a zombie, so that others can read its status. */
enum user_command_event user_command_wait(struct user_command *command, int fd);

/* Reaps it, drops the signals that came too late for it, and lets signals act on us again. */
void user_command_finish(struct user_command *command);
