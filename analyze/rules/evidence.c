// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <sys/param.h>

#include "analyze/rules/rule.h"

/* A local ACK timeout is this shifted left by the QP's `timeout`. */
#define TIMEOUT_UNIT_NS 4096
/* Adapters raise a shorter timeout to a minimum of their own. */
#define TIMEOUT_FLOOR 16
#define LONG_SILENCE_NS ((int64_t)NS_PER_S)

bool control_is_lost(const struct process *process)
{
	return process->losses.control.end;
}

bool qp_states_are_seen(const struct qp *qp)
{
	return qp->pub.described && qp->state != IBV_QPS_UNKNOWN &&
	       qp->device->pub.limits.transport != IBV_TRANSPORT_IWARP &&
	       process_records(qp->process, EV_MODIFY_QP);
}

int64_t qp_connected_at(const struct qp *qp)
{
	return qp->entered[IBV_QPS_RTR] ? qp->entered[IBV_QPS_RTR] : qp->pub.first_time;
}

int64_t qp_last_seen(const struct qp *qp)
{
	int64_t end = qp->pub.ended ? qp->pub.ended : qp->process->pub.host->last_time;

	return process_is_silent(qp->process, end) ? qp->process->silent.begin : end;
}

int64_t incident_began(const struct incident *incident)
{
	return incident->suspects.count ? incident->suspects.items[0].request.posted :
					  incident->event.time;
}

int64_t retry_budget(const struct qp *qp)
{
	const struct model_qp_attr *attr = &qp->pub.attr;

	return attr->timeout ? ((int64_t)TIMEOUT_UNIT_NS << (attr->timeout & 31)) *
				       ((attr->retry_cnt & 7) + 1) :
			       0;
}

static int64_t earliest(int64_t one, int64_t other)
{
	return !one || (other && other < one) ? other : one;
}

int64_t peer_last_sign(const struct incident *incident)
{
	const struct qp *peer = incident->peer;
	const struct process *process = peer ? peer->process : NULL;
	int64_t time;

	if (!process || !process->silent.end || peer->destroyed)
		return 0;
	time = MAX(process->last_time, process->unconfirmed.begin);
	/* One that was killed because of the error would have gone on with its tallies until then.
	 */
	if (time >= incident->event.time ||
	    (!process_is_silent(process, incident->event.time) &&
	     process->silent.end - process->silent.begin < LONG_SILENCE_NS))
		return 0;
	return time;
}

int64_t peer_departure(const struct incident *incident)
{
	const struct qp *qp = incident->qp, *peer = incident->peer;
	int64_t time, doubt, began = incident_began(incident), patience = retry_budget(qp);

	if (!peer)
		return 0;
	time = earliest(peer->pub.ended, peer->entered[IBV_QPS_ERR]);
	/* A peer whose own retries ran out shares our trouble, and is not its cause. */
	if (peer->failure && incident_status(peer->failure) == IBV_WC_RETRY_EXC_ERR)
		return 0;
	time = earliest(time, peer->failure ? peer->failure->event.time : peer->first_flush);
	doubt = clock_doubt(qp->process, peer->process);
	if (!time || time - (doubt > 0 ? doubt : 0) > incident->event.time)
		return 0;
	/* One that outlived all the retries only gave up waiting. */
	if (incident->last_success > began)
		began = incident->last_success;
	if (patience && patience < (int64_t)TIMEOUT_UNIT_NS << TIMEOUT_FLOOR)
		patience = (int64_t)TIMEOUT_UNIT_NS << TIMEOUT_FLOOR;
	return patience && time - (doubt > 0 ? doubt : 0) > began + patience ? 0 : time;
}

enum severity call_severity(const struct incident *incident)
{
	return incident->recovered ? SEVERITY_INFO : SEVERITY_ERROR;
}

void blame_caller(struct diagnosis *d, const struct incident *incident)
{
	if (!incident->recovered)
		finding_blame(d, incident->device->process);
}

void follow_departure(struct diagnosis *d, const struct qp *peer, int64_t time)
{
	const struct process *process = peer->process;

	if (time == peer->pub.ended && !peer->destroyed)
		finding_follows(d, process,
				process->pub.exit_status == -1 ? EV_PROCESS_EXIT : EV_PROCESS_END,
				time);
	else if (time == peer->pub.ended)
		finding_follows(d, process, peer->destroyed_by ? EV_DESTROY_QP : EV_MODIFY_QP,
				time);
	else if (time == peer->entered[IBV_QPS_ERR])
		finding_follows(d, process, EV_MODIFY_QP, time);
	else
		finding_follows_incident(d, peer->failure ? peer->failure : peer->flush);
}

void say_retries(struct diagnosis *d, const struct incident *incident)
{
	if (incident->repeats)
		finding_say(d, "It failed %s in all.",
			    phrase_count(incident->repeats + 1, "time").text);
	if (incident->recovered)
		finding_say(d, "The call was tried again %s later, and succeeded.",
			    phrase_span(incident->recovered - incident->last_time).text);
}

void doubt_request(struct diagnosis *d, const struct incident *incident)
{
	const struct process *process = incident->device->process;
	bool send = incident->queue == EV_QUEUE_SEND;

	if (incident->sure)
		return;
	if (incident->qp && incident->qp->pub.direct)
		finding_doubt(d, "sampling did not catch the failed request");
	else if (!process_records(process, send ? EV_POST_SEND : EV_POST_RECV))
		finding_doubt(d, "the recording holds no work requests");
	else if (process->losses.any.end && process->losses.any.begin <= incident->event.time)
		finding_doubt(d, "events are missing, so the failed request %s",
			      incident->suspects.count ? "may be another with its wr_id" :
							 "is not known");
	else if (incident->suspects.count)
		finding_doubt(d,
			      "the queue's earlier requests are not on record, so the failed one "
			      "may be another with its wr_id");
	else
		finding_doubt(d, "the failed request's post is not in the recording");
}

void advise_recording(struct diagnosis *d, const struct incident *incident)
{
	const struct process *process = incident->device->process;

	if (!process_records(process, EV_POST_SEND))
		finding_advise(d, "Record both ends with --detail packed, to see the request.");
	else if (incident->qp && !incident->peer)
		finding_advise(d, "Record the other end too, and give both traces to report.");
	else if (process->host->total.end)
		finding_advise(d, "Record again with larger buffers, so that nothing is lost.");
	else
		finding_advise(d, "Record both ends from before they connect.");
}
