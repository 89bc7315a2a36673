// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* blocked-call: a control call that had not returned when its process or the recording ended. */
#include <sys/wait.h>

#include "analyze/rules/callers.h"
#include "analyze/rules/rule.h"

/* Until then, another thread may be about to acknowledge the event. */
#define ACKNOWLEDGE_NS (100 * (int64_t)NS_PER_MS)
/* Registering much memory takes this long. */
#define LONG_NS ((int64_t)NS_PER_S)

static struct phrase phrase_object(const struct model *model, const struct process *process,
				   const struct ev_call_pending *call)
{
	const struct traced_cm_id *id = cm_id_of(model, process, call->cm_id);

	if (call->cq)
		return phrase(" of CQ %u", call->cq);
	if (call->qp_num)
		return phrase(" of QP %u", call->qp_num);
	if (call->srq || call->wq)
		return phrase(" of %s %u", call->srq ? "SRQ" : "WQ", call->srq | call->wq);
	if (id && id->info.remote_addr[0])
		return phrase(" of the ID for %s", cm_remote(&id->info).text);
	if (id && id->info.local_addr[0])
		return phrase(" of the ID at %s", cm_local(&id->info).text);
	return phrase("%s", "");
}

static void tell_count(struct diagnosis *d, int32_t count, const char *noun, const char *get,
		       const char *acknowledge)
{
	if (count > 0) {
		finding_say(d, "It waits for %s that %s returned and that %s never acknowledged.",
			    phrase_count(count, noun).text, get, count == 1 ? "was" : "were");
		finding_advise(d,
			       "Call %s for every event, on error paths too, before destroying "
			       "the object that it belongs to.",
			       acknowledge);
	} else if (count < 0) {
		finding_say(d,
			    "%s was given %s more than %s returned for this CQ, and the call waits "
			    "until the two counts are equal.",
			    acknowledge, phrase_count(-(int64_t)count, noun).text, get);
		finding_advise(d,
			       "Acknowledge each event once, on the CQ that it came from: one that "
			       "is given to another CQ is never acknowledged on its own.");
	}
}

static void tell_events(struct diagnosis *d, const struct model *model,
			const struct process *process, const struct ev_call_pending *call)
{
	const struct traced_cm_id *id = cm_id_of(model, process, call->cm_id);
	const char *label =
		id && id->info.events ? ev_label(EV_FIELD_CM_EVENT, id->info.event_type) : NULL;

	tell_count(d, call->unacked_async_events, "asynchronous event", "ibv_get_async_event",
		   "ibv_ack_async_event");
	tell_count(d, call->unacked_cq_events, "completion event", "ibv_get_cq_event",
		   "ibv_ack_cq_events");
	tell_count(d, call->unacked_cm_events, "CM event", "rdma_get_cm_event",
		   "rdma_ack_cm_event");
	if (id && id->listening)
		finding_say(d, "A connection request counts as an event of its listener.");
	else if (label)
		finding_say(d, "The ID's latest event was %s.", label);
	finding_blame(d, process);
}

static struct phrase phrase_end(const struct process *process)
{
	int status = process->pub.exit_status;

	if (status != -1 && WIFSIGNALED(status))
		return phrase("the process was killed by signal %d", WTERMSIG(status));
	return phrase("the %s ended", process->pub.ended ? "process" : "recording");
}

static void judge(struct diagnosis *d, const struct model *model, const struct process *process,
		  const struct pending_call *pending)
{
	const struct ev_call_pending *call = &pending->call;
	int64_t lasted = pending_call_lasted(process, pending);
	bool for_events =
		call->unacked_cq_events || call->unacked_async_events || call->unacked_cm_events;
	enum severity severity = SEVERITY_INFO;

	if (call->sleeps || lasted < 0)
		return;
	if (lasted >= (for_events ? ACKNOWLEDGE_NS : LONG_NS))
		severity = for_events ? SEVERITY_ERROR : SEVERITY_WARNING;
	finding_of_host(d, severity, process->host, process, pending->began,
			"%s%s: had not returned after %s", call->function,
			phrase_object(model, process, call).text, phrase_span(lasted).text);
	finding_lasts(d, lasted);
	if (for_events)
		tell_events(d, model, process, call);
	else
		finding_advise(
			d, "No unacknowledged event accounts for it. Look at the thread's stack, "
			   "and at the kernel's log for the device.");
	finding_say(d, "Thread %u was still in the call%s%s when %s.", call->tid,
		    pending->device->pub.name[0] ? " on " : "", pending->device->pub.name,
		    phrase_end(process).text);
	say_caller(d, "The call was made", process, call->caller, call->tid);
	if (loss_overlaps(&process->losses.control, pending->last_seen, INT64_MAX))
		finding_doubt(d, "events were lost afterwards, and its return may be among them");
}

static void survey(struct diagnosis *d, const struct model *model)
{
	array_for_each(&model->processes, process)
		array_for_each(&(*process)->pending_calls, pending)
			judge(d, model, *process, pending);
}

const struct rule blocked_call_rule = {
	.name = "blocked-call",
	.survey = survey,
};
