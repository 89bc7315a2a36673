// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* devx-refused: the firmware, or the kernel, refused a command that the program sent itself. */
#include "analyze/rules/rule.h"

/* A process's note: when it last made something. */
static const int64_t never;

static void note_making(const struct hook_args *on)
{
	int64_t *time = event_call(on->event)->ret ? NULL : note_write(on, on->process, &never);

	if (time)
		*time = on->event->time;
}

/* Libraries learn what an adapter can do by trying it. A QP that cannot connect is no such trial.
 */
static bool was_got_over(const struct incident *incident)
{
	const struct process *process = incident->device->process;
	const struct qp *qp = incident->qp;

	if (qp)
		return qp_reached(qp, IBV_QPS_RTS) ||
		       qp->entered[IBV_QPS_RTR] > incident->last_time;
	return *note_read(process, &never) > incident->last_time ||
	       process->last_progress > incident->last_time || !process->pub.exit_status;
}

static bool presume(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_devx_refused *e = &incident->event.as.devx_refused;
	bool harmless;

	if (incident->event.type != EV_DEVX_REFUSED)
		return false;
	harmless = was_got_over(incident);
	if (harmless && e->query)
		return true;
	finding_of_incident(d, harmless ? SEVERITY_INFO : SEVERITY_ERROR, incident, NULL);
	finding_say(d, e->status ?
			       "The firmware refused it." :
			       "The kernel refused it, or did not pass on the firmware's answer.");
	if (incident->qp && incident->state != IBV_QPS_UNKNOWN)
		finding_say(d, "The QP was in %s.", qp_state_text(incident->state));
	say_retries(d, incident);
	if (harmless) {
		finding_say(d, "The program went on without it.");
		finding_advise(d, "Nothing needs doing if it was probing what the adapter can do.");
		return true;
	}
	blame_caller(d, incident);
	finding_advise(d, e->status ?
				  "The syndrome names the check that failed: look it up for this "
				  "firmware, or give it to the adapter's vendor." :
				  "The kernel log may say more, and may have the syndrome.");
	return true;
}

const struct rule devx_refused_rule = {
	.name = "devx-refused",
	.hooks[ON_EVENT + EV_CREATE_QP] = note_making,
	.hooks[ON_EVENT + EV_CREATE_CQ] = note_making,
	.hooks[ON_EVENT + EV_CREATE_SRQ] = note_making,
	.hooks[ON_EVENT + EV_REG_MR] = note_making,
	.presume = presume,
};
