// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "record/flight.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#include <infiniband/verbs.h>

#include "format/events/events.h"
#include "util/process.h"
#include "util/text.h"

#define HOUR (3600 * NS_PER_S)
/* Long enough for the peer's last packed records to reach LTTng. */
#define SETTLE (25 * NS_PER_MS)
/* A process that is stopped or hung never dumps. */
#define DUMP_WAIT (500 * NS_PER_MS)
#define AFTERMATH (2 * NS_PER_S)
#define DUMP_GAP (100 * NS_PER_MS)
/* Alerts take time, and a thread may poll a flush before another's ibv_modify_qp() returns. */
#define INTENT_WAIT (250 * NS_PER_MS)

/* Lets the job's other processes end too, so that the snapshot shows them all alike. */
#define ENDING_WAIT (250 * NS_PER_MS)
/* From a scheduler's SIGTERM to its SIGKILL. */
#define ENDING_LASTS (60 * NS_PER_S)

void flight_init(struct flight_policy *flight, unsigned int max_snapshots)
{
	memset(flight, 0, sizeof(*flight));
	flight->quotas[CAUSE_ERROR].size = max_snapshots;
	flight->quotas[CAUSE_EXIT].size = max_snapshots;
	flight->quotas[CAUSE_STALL].size = max_snapshots;
	flight->quotas[CAUSE_ENDED].size = max_snapshots;
	flight->quotas[CAUSE_FLUSH].size = 1;
	flight->quotas[CAUSE_CONNECT].size = 1;
}

static uint64_t quota_used(const struct quota *quota, uint64_t now)
{
	return quota->full_at > now ? howmany(quota->full_at - now, HOUR / quota->size) : 0;
}

static void quota_spend(struct quota *quota, uint64_t now)
{
	if (!quota->size)
		return;
	quota->next_at = now + (NS_PER_S << MIN(quota_used(quota, now), 6));
	quota->full_at = MAX(quota->full_at, now) + HOUR / quota->size;
}

void flight_want(struct flight_policy *flight, enum flight_cause cause, const char *reason,
		 uint64_t now)
{
	const struct quota *quota = &flight->quotas[cause];

	if (quota->size && quota_used(quota, now) >= quota->size)
		flight->refused++;
	else if (!*flight->reasons[cause])
		text_copy(flight->reasons[cause], sizeof(flight->reasons[cause]), reason);
}

/* Whether an error came so shortly before that this is likely to be its consequence. */
static bool is_aftermath(const struct flight_policy *flight, uint64_t time)
{
	return time < flight->aftermath_ends;
}

static bool is_new_failure(const struct flight_policy *flight, enum ibv_event_type type,
			   uint64_t now)
{
	switch (type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
		/* This is how a responder learns of an error that the requester has polled. */
		return !is_aftermath(flight, now);
	case IBV_EVENT_CQ_ERR:
	case IBV_EVENT_PATH_MIG_ERR:
	case IBV_EVENT_DEVICE_FATAL:
	case IBV_EVENT_PORT_ERR:
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_WQ_FATAL:
		return true;
	default:
		return false;
	}
}

static void want_for_error(struct flight_policy *flight, const struct alert *alert,
			   enum ev_field_type type, uint64_t now)
{
	char reason[128];

	snprintf(reason, sizeof(reason), "%s in process %d",
		 ev_label(type, alert->value) ?: "an error", alert->pid);
	flight_want(flight, CAUSE_ERROR, reason, now);
	flight->aftermath_ends = now + AFTERMATH;
}

static void want_for_connect(struct flight_policy *flight, const struct alert *alert, uint64_t now)
{
	char reason[128];

	snprintf(reason, sizeof(reason), "%s in process %d",
		 ev_label(EV_FIELD_CM_EVENT, alert->value) ?: "an rdma_cm error", alert->pid);
	if (!is_aftermath(flight, now))
		flight_want(flight, CAUSE_CONNECT, reason, now);
}

static void note_intent(struct flight_policy *flight, pid_t pid, uint32_t qp)
{
	flight->intended[flight->intended_count++ % ARRAY_SIZE(flight->intended)] =
		(struct observed_end){ pid, qp };
}

/* Each intent excuses only one end, as PIDs are reused. */
static bool was_intended(struct flight_policy *flight, const struct observed_end *ending)
{
	for (size_t i = 0; i < MIN(flight->intended_count, ARRAY_SIZE(flight->intended)); i++) {
		if (flight->intended[i].pid == ending->pid &&
		    flight->intended[i].qp == ending->qp) {
			flight->intended[i].pid = 0;
			return true;
		}
	}
	return false;
}

static void add_pending(struct flight_policy *flight, struct observed_end ending)
{
	if (!was_intended(flight, &ending) && flight->pending_count < ARRAY_SIZE(flight->pending))
		flight->pending[flight->pending_count++] = ending;
}

void flight_alert(struct flight_policy *flight, const struct alert *alert, uint64_t now)
{
	switch (alert->kind) {
	case ALERT_COMPLETION:
		want_for_error(flight, alert, EV_FIELD_WC_STATUS, now);
		break;
	case ALERT_ASYNC:
		if (is_new_failure(flight, alert->value, now))
			want_for_error(flight, alert, EV_FIELD_EVENT_TYPE, now);
		break;
	case ALERT_QP_FAILED:
		if (alert->value)
			add_pending(flight, (struct observed_end){ alert->pid, alert->value, now });
		break;
	case ALERT_QP_CLOSED:
		note_intent(flight, alert->pid, alert->value);
		break;
	case ALERT_CM_FAILED:
		want_for_connect(flight, alert, now);
		break;
	case ALERT_EXITED:
		note_intent(flight, alert->pid, 0);
		break;
	case ALERT_DUMPED:
		flight->awaited_dumps -= flight->awaited_dumps > 0;
		break;
	case ALERT_CHURN:
		flight->churned = true;
		break;
	default:
		break;
	}
}

static void want_for_ending(struct flight_policy *flight, const char *reason, uint64_t lasts,
			    uint64_t now)
{
	struct quota *quota = &flight->quotas[CAUSE_ENDED];

	if (now >= flight->ending_until) {
		quota->next_at = MAX(quota->next_at, now + ENDING_WAIT);
		flight_want(flight, CAUSE_ENDED, reason, now);
	}
	flight->ending_until = MAX(flight->ending_until, now + lasts);
}

/* SIGTERM is how a scheduler ends a job that has run out of time, and a hang need not look still.
 */
void flight_job_signal(struct flight_policy *flight, int signal, bool still, uint64_t now)
{
	char reason[128];

	snprintf(reason, sizeof(reason), "the job was sent signal %d (%s)", signal,
		 strsignal(signal));
	if (still || signal == SIGTERM)
		want_for_ending(flight, reason, ENDING_LASTS, now);
}

void flight_process_ending(struct flight_policy *flight, pid_t pid, int status, bool still,
			   uint64_t now)
{
	char reason[128];

	if (status <= 0 || !WIFSIGNALED(status) || !signal_asks_to_end(WTERMSIG(status)) || !still)
		return;
	snprintf(reason, sizeof(reason),
		 "process %d was ended by signal %d (%s) while traffic stood still", pid,
		 WTERMSIG(status), strsignal(WTERMSIG(status)));
	want_for_ending(flight, reason, AFTERMATH, now);
}

bool flight_is_failure(int status)
{
	return status > 0 && !(WIFSIGNALED(status) && signal_asks_to_end(WTERMSIG(status)));
}

void flight_process_ended(struct flight_policy *flight, pid_t pid, int status, uint64_t now)
{
	char who[32] = "the command", reason[128];

	/* Only a crash is news while the job is being ended. */
	if (now < flight->ending_until &&
	    (status < 0 || !WIFSIGNALED(status) || WTERMSIG(status) == SIGKILL))
		return;
	if (status < 0)
		add_pending(flight, (struct observed_end){ pid, 0, now });
	if (!flight_is_failure(status))
		return;
	if (pid)
		snprintf(who, sizeof(who), "process %d", pid);
	if (WIFSIGNALED(status))
		snprintf(reason, sizeof(reason), "%s died of signal %d (%s)", who, WTERMSIG(status),
			 strsignal(WTERMSIG(status)));
	else
		snprintf(reason, sizeof(reason), "%s exited with status %d", who,
			 WEXITSTATUS(status));
	flight_want(flight, CAUSE_EXIT, reason, now);
}

static void decide(struct flight_policy *flight, const struct observed_end *end, uint64_t now)
{
	char reason[128];

	if (was_intended(flight, end))
		return;
	snprintf(reason, sizeof(reason),
		 end->qp ? "requests were flushed in process %d" :
			   "process %d ended without calling exit()",
		 end->pid);
	if (!end->qp || !is_aftermath(flight, end->seen_at))
		flight_want(flight, end->qp ? CAUSE_FLUSH : CAUSE_EXIT, reason, now);
}

/* Returns when the next one is due. */
static uint64_t decide_pending(struct flight_policy *flight, bool ending, uint64_t now)
{
	while (flight->pending_count) {
		uint64_t due = flight->pending[0].seen_at + INTENT_WAIT;

		if (!ending && now < due)
			return due;
		decide(flight, &flight->pending[0], now);
		memmove(flight->pending, flight->pending + 1,
			--flight->pending_count * sizeof(*flight->pending));
	}
	return FLIGHT_NEVER;
}

bool flight_is_busy(const struct flight_policy *flight)
{
	for (enum flight_cause cause = 0; cause < FLIGHT_CAUSES; cause++)
		if (*flight->reasons[cause])
			return true;
	return flight->pending_count;
}

/* One snapshot serves every cause so far, and counts against the quota of the first only. */
static struct flight_step take_snapshot(struct flight_policy *flight, uint64_t now)
{
	struct flight_step step = { .action = FLIGHT_SNAPSHOT };

	while (!*flight->reasons[step.cause])
		step.cause++;
	text_copy(step.reason, sizeof(step.reason), flight->reasons[step.cause]);
	quota_spend(&flight->quotas[step.cause], now);
	memset(flight->reasons, 0, sizeof(flight->reasons));
	flight->pending_count = 0;
	flight->snapshot_follows = false;
	return step;
}

static struct flight_step dump(struct flight_policy *flight, size_t processes)
{
	flight->churned = false;
	flight->asking = true;
	flight->awaited_dumps = processes;
	return (struct flight_step){ .action = FLIGHT_DUMP };
}

struct flight_step flight_next(struct flight_policy *flight, size_t processes, bool ending,
			       uint64_t now)
{
	uint64_t until = decide_pending(flight, ending, now);
	bool dumping = flight->awaited_dumps && processes;

	/* Asking takes seconds if a process is stopped, and others may be asked only after it. */
	if (flight->asking)
		flight->dumped_at = now;
	flight->asking = false;
	if (flight->snapshot_follows) {
		until = flight->dumped_at + (dumping ? DUMP_WAIT : SETTLE);
		return now >= until ? take_snapshot(flight, now) :
				      (struct flight_step){ FLIGHT_WAIT, until };
	}
	for (enum flight_cause cause = 0; cause < FLIGHT_CAUSES; cause++) {
		if (!*flight->reasons[cause])
			continue;
		flight->snapshot_follows = ending || now >= flight->quotas[cause].next_at;
		if (flight->snapshot_follows)
			return dump(flight, processes);
		until = MIN(until, flight->quotas[cause].next_at);
	}
	if (flight->churned && !ending) {
		uint64_t due = flight->dumped_at + (dumping ? DUMP_WAIT : DUMP_GAP);

		if (now >= due)
			return dump(flight, processes);
		until = MIN(until, due);
	}
	return (struct flight_step){ FLIGHT_WAIT, until };
}
