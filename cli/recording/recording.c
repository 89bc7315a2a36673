// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "cli/recording/recording.h"

#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/recording/daemon.h"
#include "cli/recording/process.h"
#include "util/text.h"

/* The PID is the user's handle on the recording. The rest tells hosts and containers apart. */
static void name_session(struct session *session, const struct job *job)
{
	char rank[32] = "";
	uint32_t salt = 0;

	if (getrandom(&salt, sizeof(salt), 0) < 0)
		salt = getpid();
	if (job->rank >= 0)
		snprintf(rank, sizeof(rank), "-rank-%d", job->rank);
	snprintf(session->name, sizeof(session->name), "ibvtrace%s-%d-%08x", rank, getppid(), salt);
}

static int choose_output(struct recording *recording, const struct job *job, struct error *error)
{
	const struct recorder_options *options = recording->options;

	if (options->url) {
		recording->session.url = options->url;
		return relay_check_url(options->url, error);
	}
	if (options->own_relay) {
		recording->session.url = recording->relay.url;
		return relay_start(&recording->relay, error);
	}
	recording->session.folder = recording->folder.path;
	return folder_claim(&recording->folder, options->output, job, error);
}

static int create(void *session, struct error *error)
{
	return session_create(session, error);
}

static int create_session(struct recording *recording, struct worker_reply *ready,
			  struct error *error)
{
	enum recorder_scope scope = recording->options->scope;

	if (scope == RECORD_COMMAND &&
	    daemon_choose_home(ready->lttng_home, sizeof(ready->lttng_home), error))
		return -1;
	if (scope != RECORD_ALL && daemon_inspect().foreign_pids)
		return error_set(error,
				 "the LTTng session daemon runs outside this container and knows "
				 "other PIDs; record from the host, or use --all");
	recording->uses_daemon = true;
	return daemon_with(create, &recording->session, error);
}

static int open_alerts(struct recording *recording, struct error *error)
{
	const struct recorder_options *options = recording->options;
	unsigned int kinds = options->scope == RECORD_ALL ? 1U << ALERT_OPENED : 0;
	uint64_t churn_events = 0;

	if (options->ring) {
		kinds |= ((1U << ALERT_KINDS) - 1) & ~(1U << ALERT_OPENED);
		/* At most half of the ring, even if all are of the largest kind and on one CPU. */
		churn_events = buffer_history(&recording->session.plan[CHANNEL_CONTROL]) / 2 /
			       CONTROL_EVENT_BYTES;
	}
	if (!kinds)
		return 0;
	recording->alerts = alerts_open(recording->session.name, kinds, churn_events, error);
	return recording->alerts ? 0 : -1;
}

int recording_add(struct recording *recording, pid_t pid, pid_t own_pid, struct error *error)
{
	if (!watch_add(&recording->watch, pid, own_pid))
		return 0;
	sampler_follow(&recording->helpers.sampler, own_pid);
	return session_track(&recording->session, pid, error);
}

static int choose_processes(struct recording *recording, struct worker_reply *ready,
			    struct error *error)
{
	const struct recorder_options *options = recording->options;

	if (options->scope == RECORD_COMMAND) {
		recording->gate = gate_open(ready->gate, error);
		return recording->gate ? 0 : -1;
	}
	if (options->scope == RECORD_ALL)
		watch_discover(&recording->watch, 0);
	for (size_t i = 0; i < options->pid_count; i++) {
		pid_t pid = options->pids[i];

		if (recording_add(recording, pid, process_own_pid(pid), error))
			return -1;
	}
	return 0;
}

/* A running program's limit is not ours to raise. */
static void warn_of_file_limits(const struct watch *watch, unsigned int descriptors)
{
	for (size_t i = 0; i < watch->count; i++) {
		pid_t pid = watch->processes[i].pid;
		struct rlimit files;

		if (prlimit(pid, RLIMIT_NOFILE, NULL, &files) || descriptors < files.rlim_cur / 2)
			continue;
		cli_message(
			"process %d may open %llu files, and LTTng needs %u of them on this host; "
			"raise the limit with prlimit",
			pid, (unsigned long long)files.rlim_cur, descriptors);
		return;
	}
}

static void describe(const struct recording *recording, struct recorder_info *info)
{
	char host[HOST_NAME_MAX + 1] = "";

	text_copy(info->session, sizeof(info->session), recording->session.name);
	text_copy(info->folder, sizeof(info->folder), recording->folder.name);
	info->live_port = recording->relay.live_port;
	if (info->live_port && !gethostname(host, sizeof(host) - 1))
		snprintf(info->live_url, sizeof(info->live_url), "net://127.0.0.1:%u/host/%s/%s",
			 info->live_port, host, recording->session.name);
}

int recording_open(struct recording *recording, const struct recorder_options *options,
		   struct worker_reply *ready, struct error *error)
{
	const struct machine machine = buffers_machine();
	const struct job job = job_from_environment();
	struct session *session = &recording->session;

	*recording = (struct recording){ .options = options, .session.options = options };
	name_session(session, &job);
	if (watch_init(&recording->watch, error) ||
	    buffers_plan(session->plan, options, &machine, job.local_ranks, error) ||
	    choose_output(recording, &job, error) || create_session(recording, ready, error) ||
	    session_start(session, error) || helpers_start(&recording->helpers, session, error) ||
	    open_alerts(recording, error) || choose_processes(recording, ready, error))
		return -1;
	describe(recording, &ready->info);
	ready->descriptors = buffers_descriptors(session->plan, machine.cpus);
	warn_of_file_limits(&recording->watch, ready->descriptors);
	return 0;
}

void recording_quiesce(struct recording *recording)
{
	gate_close(recording->gate);
	recording->gate = NULL;
	alerts_close(recording->alerts);
	recording->alerts = NULL;
	helpers_stop(&recording->helpers);
}

void recording_close(struct recording *recording)
{
	recording_quiesce(recording);
	session_destroy(&recording->session);
	relay_stop(&recording->relay);
	if (recording->uses_daemon)
		daemon_release();
	watch_free(&recording->watch);
}
