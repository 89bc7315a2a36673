// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the worker does about alerts from LTTng's triggers, and the snapshots that they call for. */
#include <stdio.h>
#include <sys/param.h>

#include "record/members.h"
#include "record/worker_private.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/units.h"

/* A dump that was under way when we asked has its tally from before, and so proves nothing. */
static void note_dump(struct process_watch *watch, const struct alert *alert)
{
	array_for_each(&watch->processes, process) {
		bool *owes =
			alert->kind == ALERT_DUMPED ? &process->owes_dump : &process->owes_tally;

		if (process->own_pid == alert->pid && *owes &&
		    (alert->kind == ALERT_RETALLIED || !process->owes_tally)) {
			*owes = false;
			return;
		}
	}
}

static void note_standstill(struct process_watch *watch, const struct alert *alert)
{
	array_for_each(&watch->processes, process)
		if (process->own_pid == alert->pid)
			standstill_alert(&process->still, alert, clock_now_ns());
}

/* The processes of a whole host are not one job, so any of them may stall alone. */
void worker_want_snapshot_if_stalled(struct worker *worker, uint64_t length)
{
	struct recording *recording = &worker->recording;
	pid_t waiter = standstill_take_stall(
		&recording->watch, length, recording->options->scope != RECORD_ALL, clock_now_ns());
	char reason[128];

	if (!waiter)
		return;
	snprintf(reason, sizeof(reason), "traffic has stood still for %s while process %d waits",
		 format_ns(length).text, waiter);
	flight_want(&worker->flight, CAUSE_STALL, reason, clock_now_ns());
}

static bool is_recorded(const struct worker *worker, pid_t own_pid)
{
	for (size_t i = 0; i < MIN(worker->ended_count, ARRAY_SIZE(worker->ended)); i++)
		if (worker->ended[i] == own_pid)
			return true;
	return worker->recording.options->scope == RECORD_ALL ||
	       watch_has(&worker->recording.watch, own_pid);
}

void worker_take_alerts(struct worker *worker, bool hung_up)
{
	struct recording *recording = &worker->recording;
	struct alert alert;

	for (int i = 0; (hung_up || i < 1024) && alerts_next(recording->alerts, &alert); i++) {
		if (alert.kind == ALERT_OPENED) {
			members_discover(recording, alert.pid);
		} else if (alert.kind == ALERT_ENDED) {
			worker->ends_unseen -= alert.pid == recording->helpers.event_writer.pid &&
					       worker->ends_unseen;
		} else if (!recording->options->ring) {
			note_dump(&recording->watch, &alert);
		} else if (alert.kind == ALERT_STILL) {
			note_standstill(&recording->watch, &alert);
		} else if (alert.kind == ALERT_CHURN || is_recorded(worker, alert.pid)) {
			flight_alert(&worker->flight, &alert, clock_now_ns());
			if (alert.kind == ALERT_DUMPED)
				summary_dump(&worker->summary, recording, alert.pid, alert.value);
		}
	}
	if (hung_up) {
		error_set(&worker->error, "the LTTng session daemon has gone");
		worker->failed = true;
	}
}

static void write_snapshot(struct worker *worker, const struct flight_step *step)
{
	static const char *const causes[FLIGHT_CAUSES] = {
		[CAUSE_ERROR] = "error",     [CAUSE_EXIT] = "exit",	  [CAUSE_ENDED] = "ended",
		[CAUSE_STALL] = "stall",     [CAUSE_REQUEST] = "request", [CAUSE_FLUSH] = "flush",
		[CAUSE_CONNECT] = "connect",
	};
	struct recording *recording = &worker->recording;
	struct error error;
	char name[64];

	snprintf(name, sizeof(name), "snapshot-%03u-%s", ++worker->summary.snapshots,
		 causes[step->cause]);
	members_look(recording, true);
	if (helpers_catch_up(&recording->helpers, &error))
		log_message("%s", error.text);
	if (session_snapshot(&recording->sessions.main, name, &error)) {
		/* The next one may succeed, so the recording goes on. */
		log_message("%s: %s", step->reason, error.text);
		worker->summary.failed_snapshots++;
		return;
	}
	worker->summary.disk_was_full |= folder_is_full(&recording->folder);
	summary_snapshot(recording, name, step->reason);
}

uint64_t worker_do_due_snapshots(struct worker *worker, bool ending)
{
	struct recording *recording = &worker->recording;

	while (recording->options->ring && !worker->failed) {
		struct flight_step step = flight_next(
			&worker->flight, recording->watch.processes.count, ending, clock_now_ns());

		if (step.action == FLIGHT_WAIT)
			return step.until;
		if (step.action == FLIGHT_DUMP)
			sessions_dump_state(&recording->sessions);
		else
			write_snapshot(worker, &step);
	}
	return FLIGHT_NEVER;
}
