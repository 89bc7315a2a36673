// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/recording.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/members.h"
#include "util/log.h"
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
		recording->sessions.main.url = options->url;
		return relay_check_url(options->url, error);
	}
	if (options->own_relay) {
		recording->sessions.main.url = recording->relay.url;
		return relay_start(&recording->relay, error);
	}
	recording->sessions.main.folder = recording->folder.path;
	return folder_claim(&recording->folder, options->output, job, error);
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
	return daemon_create_session(&recording->sessions.main, error);
}

int recording_listen(struct recording *recording, unsigned int kinds, struct error *error)
{
	const struct session *session = &recording->sessions.main;
	/* At most half of the ring, even if all are of the largest kind and on one CPU. */
	uint64_t churn_events =
		buffer_history(&session->plan[CHANNEL_CONTROL]) / 2 / CONTROL_EVENT_BYTES;
	uint64_t still_ns = MIN(recording->options->stall_ns ?: UINT64_MAX, STANDSTILL_SHORTEST);

	triggers_close(recording->alerts);
	recording->alerts = alerts_open(session->name, kinds, churn_events, still_ns, error);
	return recording->alerts ? 0 : -1;
}

static int open_alerts(struct recording *recording, struct error *error)
{
	const struct recorder_options *options = recording->options;
	unsigned int kinds = options->scope == RECORD_ALL ? 1U << ALERT_OPENED : 0;

	if (options->ring)
		kinds |= ((1U << ALERT_KINDS) - 1) & ~(1U << ALERT_OPENED | 1U << ALERT_RETALLIED);
	return kinds ? recording_listen(recording, kinds, error) : 0;
}

static int choose_processes(struct recording *recording, struct worker_reply *ready,
			    struct error *error)
{
	const struct recorder_options *options = recording->options;

	if (options->scope == RECORD_COMMAND) {
		recording->registrations = registration_open(ready->addresses, error);
		return recording->registrations ? 0 : -1;
	}
	if (options->scope == RECORD_ALL)
		members_discover(recording, 0);
	for (size_t i = 0; i < options->pid_count; i++) {
		pid_t pid = options->pids[i];

		if (members_add(recording, pid, process_own_pid(pid), error))
			return -1;
	}
	members_await_buffers(recording);
	return 0;
}

/* A running program's limit is not ours to raise. */
static void warn_of_file_limits(const struct process_watch *watch, unsigned int descriptors)
{
	array_for_each(&watch->processes, process) {
		struct rlimit files;

		if (prlimit(process->pid, RLIMIT_NOFILE, NULL, &files) ||
		    descriptors < files.rlim_cur / 2)
			continue;
		log_message(
			"process %d may open %llu files, and LTTng needs %u of them on this host; "
			"raise the limit with prlimit",
			process->pid, (unsigned long long)files.rlim_cur, descriptors);
		return;
	}
}

static void describe(const struct recording *recording, struct recorder_info *info)
{
	char host[HOST_NAME_MAX + 1] = "";

	info->processes = coverage_recorded(&recording->coverage);
	text_copy(info->session, sizeof(info->session), recording->sessions.main.name);
	text_copy(info->folder, sizeof(info->folder), recording->folder.name);
	if (recording->relay.live_port && !gethostname(host, sizeof(host) - 1))
		snprintf(info->live_url, sizeof(info->live_url), "net://127.0.0.1:%u/host/%s/%s",
			 recording->relay.live_port, host, recording->sessions.main.name);
}

static void find_programs(struct recording *recording)
{
	const pid_t others[] = { recording->helpers.event_writer.pid,
				 recording->helpers.sampler.pid, recording->relay.process.pid };
	pid_t daemon = daemon_inspect().pid;

	process_inspect(daemon, &recording->daemon);
	process_inspect(daemon ? daemon_find_consumer(daemon) : 0, &recording->consumer);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		process_inspect(others[i], &recording->others[i]);
}

static int start_helpers(struct recording *recording, struct error *error)
{
	const struct event_writer_message begin = {
		.type = EV_RECORDING_BEGIN,
		.event.recording_begin.requests = recording->options->detail != DETAIL_CONTROL,
	};

	if (helpers_start(&recording->helpers, &recording->sessions, error))
		return -1;
	find_programs(recording);
	if (!recording->options->ring)
		helpers_write(&recording->helpers, &begin);
	return 0;
}

/* A daemon that serves many recordings at once is slow, which must not look like a dead one. */
static int start_sessions(struct sessions *sessions, void (*busy)(void), struct error *error)
{
	int ret;

	busy();
	sessions->main.answered = busy;
	ret = sessions_start(sessions, error);
	sessions->main.answered = NULL;
	return ret;
}

int recording_open(struct recording *recording, const struct recorder_options *options,
		   struct worker_reply *ready, void (*busy)(void), struct error *error)
{
	const struct job job = job_from_environment();
	struct sessions *sessions = &recording->sessions;

	*recording = (struct recording){ .options = options, .sessions.main.options = options };
	name_session(&sessions->main, &job);
	if (watch_init(&recording->watch, members_write_end, recording, error) ||
	    sessions_plan(sessions, job.local_ranks, error) ||
	    choose_output(recording, &job, error) || create_session(recording, ready, error) ||
	    start_sessions(sessions, busy, error) || start_helpers(recording, error))
		return -1;
	busy();
	if (open_alerts(recording, error) || choose_processes(recording, ready, error))
		return -1;
	describe(recording, &ready->info);
	ready->descriptors = buffers_descriptors(
		sessions->main.kind == SESSION_HOST ? sessions->sizes[0].plan : sessions->main.plan,
		sessions->machine.cpus);
	warn_of_file_limits(&recording->watch, ready->descriptors);
	return 0;
}

/* The other threads of a program that was killed can take long to go. */
static bool has_ended(const struct process_info *program)
{
	struct process_info now;

	return program->start_ticks && (!process_inspect(program->pid, &now) || now.main_ended ||
					now.start_ticks != program->start_ticks);
}

int recording_check(struct recording *recording, struct error *error)
{
	static const char *const names[] = { EVENT_WRITER_PROGRAM, SAMPLER_PROGRAM,
					     "lttng-relayd" };
	/* Read first, since the consumer follows a session daemon that ends. */
	bool no_consumer = has_ended(&recording->consumer);

	if (has_ended(&recording->daemon))
		return error_set(error,
				 "the LTTng session daemon has gone, and the trace is incomplete");
	if (no_consumer) {
		recording->health = DAEMON_BROKEN;
		return error_set(
			error,
			"lttng-consumerd, which writes the trace, has gone, and the trace is incomplete");
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (has_ended(&recording->others[i]))
			return error_set(error, "%s has gone, and the trace is incomplete",
					 names[i]);
	return 0;
}

bool recording_is_stalled(struct recording *recording)
{
	const struct session *session = &recording->sessions.main;

	/*
	 * The consumer holds every user's buffers, but we may not be allowed to look into it. The
	 * event writer holds our own user's.
	 */
	if (LTTNG_UNBLOCKS || session->kind != SESSION_SHARED ||
	    !(stall_find(&recording->stalls, recording->consumer.pid, session->plan) ||
	      stall_find(&recording->stalls, recording->helpers.event_writer.pid, session->plan)))
		return false;
	/* Nobody waits for a ring to drain. */
	if (!recording->options->ring && recording->health == DAEMON_SOUND)
		recording->health = DAEMON_BLOCKED;
	return true;
}

int recording_renew(struct recording *recording, bool *lost, struct error *error)
{
	const struct job job = job_from_environment();
	struct session *session = &recording->sessions.main, old = *session;
	const struct helpers *helpers = &recording->helpers;
	int ret;

	name_session(session, &job);
	session->handle = NULL;
	session->tracker = NULL;
	snprintf(recording->renewed_folder, sizeof(recording->renewed_folder), "%s/part-%u",
		 recording->folder.path, ++recording->renewals + 1);
	if (session_fills_disk(session))
		session->folder = recording->renewed_folder;
	/* The new session exists first, or the daemon might be stopped as unused. */
	ret = session_create(session, error) ?: session_stop(&old, lost, NULL, error);
	session_destroy(&old);
	if (ret || session_start(session, error) ||
	    session_track(session, helpers->event_writer.pid, error) ||
	    (helpers->sampler.pid && session_track(session, helpers->sampler.pid, error)))
		return -1;
	array_for_each(&recording->watch.processes, process)
		if (session_track(session, process->pid, error))
			return -1;
	return 0;
}

void recording_quiesce(struct recording *recording)
{
	registration_close(recording->registrations);
	recording->registrations = NULL;
	triggers_close(recording->alerts);
	recording->alerts = NULL;
	watch_stop(&recording->watch);
}

void recording_close(struct recording *recording)
{
	recording_quiesce(recording);
	helpers_stop(&recording->helpers);
	sessions_destroy(&recording->sessions);
	relay_stop(&recording->relay);
	if (recording->uses_daemon && !daemon_release(recording->health) &&
	    recording->health == DAEMON_BROKEN && !has_ended(&recording->daemon))
		log_message("restart lttng-sessiond, which may record nothing more");
	watch_free(&recording->watch);
	coverage_free(&recording->coverage);
	free(recording->stalls.items);
}
