// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/supervise.h"

#include "cli/user_command.h"
#include "config.h"
#include "format/recorder_protocol.h"
#include "util/log.h"
#include "util/paths.h"
#include <stdlib.h>

struct supervisor {
	const struct recorder_options *options;
	struct recorder *recorder; /* NULL once it has finished */
	struct user_command command;
	bool failed;
};

static int set_environment(void *argument, struct error *error)
{
	const struct supervisor *supervisor = argument;

	if (recorder_export(supervisor->recorder, error) ||
	    (supervisor->options->shm && paths_preload("libshm" PROVIDER_SUFFIX, error)))
		return -1;
	if (supervisor->options->check_buffers && setenv(CHECK_BUFFERS_VARIABLE, "1", 1))
		return error_errno(error, "cannot set the environment");
	return paths_preload("libtrace" PROVIDER_SUFFIX, error);
}

static void note_end_signal(void *argument, int signal)
{
	const struct supervisor *supervisor = argument;

	if (supervisor->recorder)
		recorder_signalled(supervisor->recorder, signal);
}

static void finish_recording(struct supervisor *supervisor, int command_status)
{
	struct error error;

	if (supervisor->recorder && recorder_finish(supervisor->recorder, command_status, &error)) {
		log_message("%s", error.text);
		supervisor->failed = true;
	}
	supervisor->recorder = NULL;
}

static void wait_for_end(struct supervisor *supervisor)
{
	const struct recorder_options *options = supervisor->options;

	if (!supervisor->command.argv && !options->quiet)
		log_message("recording to %s; %sCtrl-C stops",
			    options->url ?: recorder_info(supervisor->recorder)->folder,
			    options->ring ? "SIGUSR1 writes a snapshot, " : "");
	/* A command goes on after its recording has ended. */
	while (supervisor->command.argv || supervisor->recorder) {
		struct recorder *recorder = supervisor->recorder;

		switch (user_command_wait(&supervisor->command,
					  recorder ? recorder_fd(recorder) : -1)) {
		case USER_COMMAND_ENDED:
			return;
		case USER_COMMAND_SIGUSR1:
			if (recorder)
				recorder_snapshot(recorder);
			break;
		case USER_COMMAND_FD_READY:
			finish_recording(supervisor, -1);
			break;
		}
	}
}

struct outcome supervise(const struct recorder_options *options, char *const *command)
{
	struct supervisor supervisor = {
		.options = options,
		.command = { command, set_environment, &supervisor, note_end_signal,
			     .keeps_sigusr1 = options->ring },
	};
	struct error error;

	user_command_init(&supervisor.command);
	supervisor.recorder = recorder_start(options, &error);
	if (!supervisor.recorder) {
		log_message("%s", error.text);
		return (struct outcome){ .failed = true };
	}
	if (!user_command_start(&supervisor.command))
		wait_for_end(&supervisor);
	finish_recording(&supervisor, command ? supervisor.command.status : -1);
	user_command_finish(&supervisor.command);
	return (struct outcome){ supervisor.command.status, supervisor.failed };
}
