// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The worker's loop. It waits on four things: requests from the process that started it,
 * registrations of the command's processes, alerts from LTTng's triggers, and the ends of recorded
 * processes. serve() is one turn of the loop.
 *
 * record() goes through the phases of a recording, and keeps serving during each: record, wait for
 * the command's last processes, write a ring's last snapshot or get the last tallies, stop the
 * sessions, and check the trace.
 */
#include "record/worker.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "record/cpu_times.h"
#include "record/members.h"
#include "record/worker_private.h"
#include "util/clock.h"

/* How long a command's last processes get to end after it. */
#define LAST_PROCESSES_WAIT NS_PER_S
/* An alert can arrive after its process has ended. */
#define ALERT_WAIT (2 * NS_PER_S)
#define ALERT_GRACE (100 * NS_PER_MS)
#define POLL_PERIOD (50 * NS_PER_MS)
#define REVIEW_PERIOD (250 * NS_PER_MS)
#define LOOK_PERIOD (400 * NS_PER_MS)
/* For the last tallies of processes that outlive the recording. */
#define DUMP_WAIT (5 * NS_PER_S)
/* By then the daemon has let go of a process that has ended, and has written its buffers. */
#define UNTRACK_DELAY (2 * NS_PER_S)

/* The socket to the process that started us. */
static int starter;

static void reply(const struct worker_reply *message)
{
	send(starter, message, sizeof(*message), MSG_NOSIGNAL);
}

static void reply_busy(void)
{
	reply(&(struct worker_reply){ .kind = WORKER_BUSY });
}

static bool some_traffic_is_still(const struct worker *worker)
{
	array_for_each(&worker->recording.watch.processes, process)
		if (standstill_length(&process->still, clock_now_ns()))
			return true;
	return false;
}

static void take_signal(struct worker *worker, const struct worker_request *request)
{
	struct recording *recording = &worker->recording;

	if (!recording->watch.ever)
		return;
	helpers_write(&recording->helpers,
		      &(struct event_writer_message){ EV_JOB_SIGNAL, request->signalled_ns,
						      .event.job_signal.signal = request->signal });
	flight_job_signal(&worker->flight, request->signal, some_traffic_is_still(worker),
			  clock_now_ns());
}

static void take_request(struct worker *worker)
{
	struct worker_request request;

	if (recv(starter, &request, sizeof(request), 0) != sizeof(request))
		request = (struct worker_request){ WORKER_FINISH, -1 };
	if (request.kind == WORKER_SNAPSHOT) {
		flight_want(&worker->flight, CAUSE_REQUEST, "asked for", clock_now_ns());
		return;
	}
	if (request.kind == WORKER_SIGNALLED) {
		take_signal(worker, &request);
		return;
	}
	worker->command_status = MAX(request.command_status, 0);
	/* A recording in which nothing used verbs stays empty, so that `report` refuses it. */
	if (request.command_status >= 0 && worker->recording.watch.ever)
		helpers_write(
			&worker->recording.helpers,
			&(struct event_writer_message){
				EV_COMMAND_END, .event.command_end = { request.command_status } });
	worker->finishing = true;
}

static void take_ended(struct worker *worker)
{
	struct recording *recording = &worker->recording;
	struct watched process, *kept;

	while (watch_take_ended(&recording->watch, &process)) {
		bool still = standstill_length(&process.still, process.ended_ns) ||
			     some_traffic_is_still(worker);

		worker->ends_unseen++;
		worker->ended[worker->ended_count++ % ARRAY_SIZE(worker->ended)] = process.own_pid;
		flight_process_ending(&worker->flight, process.own_pid, process.status, still,
				      clock_now_ns());
		flight_process_ended(&worker->flight, process.own_pid, process.status,
				     clock_now_ns());
		worker->summary.failed_processes += flight_is_failure(process.status);
		/* Even exit() ends the other threads wherever they are. */
		worker->may_be_stalled = true;
		members_remove(recording, &process);
		if (process.session && (kept = array_add(&worker->still_tracked)))
			*kept = process;
	}
}

/* Stops tracking ended processes, since their PIDs will be reused. `reused` has been already. */
static void untrack_ended(struct worker *worker, pid_t reused)
{
	size_t kept = 0;

	array_for_each(&worker->still_tracked, process) {
		if (process->pid == reused || clock_now_ns() > process->ended_ns + UNTRACK_DELAY)
			session_untrack(process->session, process->pid);
		else
			worker->still_tracked.items[kept++] = *process;
	}
	worker->still_tracked.count = kept;
}

static void on_hello(void *argument, struct registration caller)
{
	struct worker *worker = argument;

	if (caller.untraced) {
		members_missed(&worker->recording, caller.pid, caller.own_pid, caller.name);
		return;
	}
	take_ended(worker);
	untrack_ended(worker, caller.pid);
	if (members_register(&worker->recording, caller, &worker->error))
		worker->failed = true;
}

/* These checks read through /proc. Where that is slow, they are made less often. */
static void review(struct worker *worker)
{
	struct recording *recording = &worker->recording;
	uint64_t start = clock_now_ns();

	if (recording_check(recording, &worker->error))
		worker->failed = true;
	members_review(recording);
	if (recording->registrations && !worker->finishing)
		members_search(recording);
	if (start >= worker->look_at) {
		worker->look_at = start + LOOK_PERIOD;
		members_look(recording, false);
	}
	worker->review_at =
		start + MIN(MAX(REVIEW_PERIOD, 50 * (clock_now_ns() - start)), 2 * NS_PER_S);
	untrack_ended(worker, 0);
}

/* Waits until something happens or the time comes, and deals with it. */
static void serve(struct worker *worker, uint64_t until)
{
	struct recording *recording = &worker->recording;
	struct pollfd fds[] = {
		{ worker->finishing ? -1 : starter, POLLIN },
		{ recording->registrations ? registration_fd(recording->registrations) : -1,
		  POLLIN },
		{ triggers_fd(recording->alerts), POLLIN },
		{ recording->watch.fd, POLLIN },
	};
	bool fills_disk = session_fills_disk(&recording->sessions.main);
	uint64_t wait = fills_disk ? POLL_PERIOD : REVIEW_PERIOD;
	uint64_t now = clock_now_ns();

	poll(fds, ARRAY_SIZE(fds), (int)howmany(MIN(wait, until - MIN(until, now)), NS_PER_MS));
	if (fds[0].revents)
		take_request(worker);
	if (fds[1].revents)
		worker->summary.was_late |=
			!registration_serve(recording->registrations, on_hello, worker);
	take_ended(worker);
	if (clock_now_ns() >= worker->review_at)
		review(worker);
	/* In a ring, the times of a job that spins in a hang would overwrite how it came to hang.
	 */
	if (!recording->options->ring && !worker->finishing && clock_now_ns() >= worker->cpu_at)
		worker->cpu_at = cpu_times_write(recording);
	/*
	 * Alerts come last. The steps above may have waited for the daemon, and whether an end was
	 * a failure is decided by the alerts that have arrived by then.
	 */
	if (recording->alerts)
		worker_take_alerts(worker, fds[2].revents & POLLHUP);
	if (recording->options->stall_ns)
		worker_want_snapshot_if_stalled(worker, recording->options->stall_ns);
	worker->summary.disk_was_full |= fills_disk && folder_is_full(&recording->folder);
}

static void flush_metadata_when_due(struct worker *worker)
{
	struct recording *recording = &worker->recording;

	if (!session_fills_disk(&recording->sessions.main) || !recording->watch.processes.count ||
	    worker->finishing)
		return;
	if (worker->metadata_processes != recording->watch.ever &&
	    worker->metadata_gap != NS_PER_S) {
		worker->metadata_at = clock_now_ns();
		worker->metadata_gap = NS_PER_S;
	}
	worker->metadata_processes = recording->watch.ever;
	if (clock_now_ns() < worker->metadata_at + worker->metadata_gap)
		return;
	helpers_flush_metadata(&recording->sessions);
	worker->metadata_at = clock_now_ns();
	worker->metadata_gap *= 2;
}

static bool is_stalled(struct worker *worker)
{
	bool stalled = worker->may_be_stalled && recording_is_stalled(&worker->recording);

	worker->may_be_stalled = false;
	return stalled;
}

/* New buffers are empty, so a ring first writes any snapshot that is wanted. */
static void replace_stalled_buffers(struct worker *worker)
{
	struct recording *recording = &worker->recording;

	if ((recording->options->ring && flight_is_busy(&worker->flight)) || !is_stalled(worker))
		return;
	summary_stall(recording, !recording->options->own_relay);
	/* A live viewer would not follow us to a new session. */
	if (!recording->options->own_relay &&
	    recording_renew(recording, &worker->summary.daemon_saw_loss, &worker->error))
		worker->failed = true;
	worker->metadata_processes = 0;
}

static bool is_recording(const struct worker *worker)
{
	if (worker->summary.disk_was_full && !worker->recording.options->ring)
		return false;
	return !worker->finishing && (worker->recording.options->scope != RECORD_PIDS ||
				      worker->recording.watch.processes.count);
}

static bool has_processes_left(const struct worker *worker)
{
	return worker->finishing && worker->recording.registrations &&
	       worker->recording.watch.processes.count;
}

static bool awaits_alerts(const struct worker *worker)
{
	return worker->ends_unseen;
}

static bool awaits_dumps(const struct worker *worker)
{
	array_for_each(&worker->recording.watch.processes, process)
		if (process->owes_dump)
			return true;
	return false;
}

static void serve_while(struct worker *worker, bool (*condition)(const struct worker *worker),
			uint64_t limit)
{
	uint64_t deadline = limit ? clock_now_ns() + limit : FLIGHT_NEVER;

	while (!worker->failed && (!condition || condition(worker)) && clock_now_ns() < deadline) {
		uint64_t due = worker_do_due_snapshots(worker, false);

		if (condition == is_recording)
			replace_stalled_buffers(worker);
		flush_metadata_when_due(worker);
		serve(worker, MIN(due, deadline));
	}
}

static void finish_ring(struct worker *worker)
{
	uint64_t due;

	/* A launcher fails when one of its processes does. That needs no second snapshot. */
	if (!worker->summary.failed_processes)
		flight_process_ended(&worker->flight, 0, worker->command_status, clock_now_ns());
	if (worker->recording.options->scope != RECORD_ALL)
		worker_want_snapshot_if_stalled(worker, STANDSTILL_SHORTEST);
	serve_while(worker, awaits_alerts, ALERT_WAIT);
	serve_while(worker, NULL, ALERT_GRACE);
	/* Errors may keep coming, so only the snapshot that is wanted by now is written. */
	due = worker_do_due_snapshots(worker, true);
	while (worker->flight.snapshot_follows && !worker->failed) {
		serve(worker, due);
		due = worker_do_due_snapshots(worker, false);
	}
	worker->summary.refused_snapshots = worker->flight.refused;
}

/* A dump comes with a tally, which shows that nothing is missing up to the end. */
static void ask_for_last_tallies(struct worker *worker)
{
	struct recording *recording = &worker->recording;
	struct error ignored;

	members_review(recording);
	if (worker->failed || worker->summary.disk_was_full || recording->options->own_relay ||
	    !members_write_alive(recording))
		return;
	/* The tallies must come after process_alive. Without alerts, the wait takes its full time.
	 */
	helpers_catch_up(&recording->helpers, &ignored);
	recording_listen(recording, 1U << ALERT_RETALLIED | 1U << ALERT_DUMPED, &ignored);
	sessions_dump_state(&recording->sessions);
	serve_while(worker, awaits_dumps, DUMP_WAIT);
}

/* The helpers' session stops last, so recording_end is written only if the others ended well. */
static int stop(struct worker *worker)
{
	struct recording *recording = &worker->recording;
	bool *lost = &worker->summary.daemon_saw_loss;
	struct event_writer_message end = { .type = EV_RECORDING_END };
	struct error later, *error = worker->failed ? &later : &worker->error;
	int ret;

	members_review(recording);
	recording_quiesce(recording);
	if (is_stalled(worker))
		summary_stall(recording, false);
	if (recording_check(recording, &worker->error)) {
		worker->failed = true;
		error = &later;
	}
	if (recording->health == DAEMON_BROKEN)
		return -1;
	ret = sessions_stop_processes(&recording->sessions, lost, reply_busy, error);
	end.event.recording_end.processes = coverage_recorded(&recording->coverage);
	if (!ret && !worker->failed && !worker->summary.disk_was_full && !recording->options->ring)
		helpers_write(&recording->helpers, &end);
	helpers_stop(&recording->helpers);
	memset(recording->others, 0, sizeof(recording->others));
	ret |= session_stop(&recording->sessions.main, lost, reply_busy, error);
	return recording_check(recording, &worker->error) || ret || worker->failed ? -1 : 0;
}

static int record(struct worker *worker)
{
	struct recording *recording = &worker->recording;
	const struct recorder_options *options = recording->options;

	flight_init(&worker->flight, options->max_snapshots ?: RECORDER_DEFAULT_SNAPSHOTS);
	serve_while(worker, is_recording, options->duration_ns);
	serve_while(worker, has_processes_left, LAST_PROCESSES_WAIT);
	if (recording->registrations)
		worker->summary.was_late |=
			!registration_serve(recording->registrations, on_hello, worker);
	take_ended(worker);
	if (options->ring) {
		finish_ring(worker);
	} else {
		members_look(recording, true);
		ask_for_last_tallies(worker);
	}
	free(worker->still_tracked.items);
	if (stop(worker)) {
		/* A full disk can end lttng-consumerd, and is then the cause to name. */
		summary_check_disk(&worker->summary, recording, &worker->error);
		return -1;
	}
	reply(&(struct worker_reply){ .kind = WORKER_CHECKING });
	summary_check_trace(&worker->summary, recording);
	reply_busy();
	return summary_end(&worker->summary, recording, &worker->error);
}

void worker_run(const struct recorder_options *options, int socket)
{
	static struct worker worker;
	struct worker_reply message = { .kind = WORKER_READY };

	starter = socket;
	if (recording_open(&worker.recording, options, &message, reply_busy, &worker.error)) {
		recording_close(&worker.recording);
		folder_abandon(&worker.recording.folder);
		message.kind = WORKER_FAILED;
	} else {
		reply(&message);
		message.kind = record(&worker) ? WORKER_FAILED : WORKER_DONE;
		recording_close(&worker.recording);
	}
	message.error = worker.error;
	reply(&message);
}
