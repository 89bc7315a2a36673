// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* cm-rejected: the other end, or its kernel, turned down a connection. */
#include "analyze/rules/cm_failures.h"

/* The statuses of an answer to a datagram ID, which comes as RDMA_CM_EVENT_UNREACHABLE. */
enum {
	DATAGRAM_NO_LISTENER = 1,
	DATAGRAM_REFUSED = 2
};

enum {
	REJECT_TIMEOUT = 4,
	REJECT_STALE = 10
};

/* The reject reasons of the InfiniBand specification's CM. */
static const char *const reasons[] = {
	[1] = "it has no QP available",
	[2] = "it has no EE context available",
	[3] = "it is out of resources",
	[REJECT_TIMEOUT] = "it gave up waiting",
	[5] = "it does not support the request",
	[6] = "it does not know the connection",
	[7] = "it does not know this instance of the connection",
	[EV_CM_REJECT_NO_LISTENER] = "nobody listens there",
	[9] = "it does not take this transport type",
	[REJECT_STALE] = "it still has an older connection to the same QP",
	[11] = "its reliable datagram channel does not exist",
	[12] = "it does not accept the path's GID",
	[13] = "it does not accept the path's LID",
	[14] = "it does not accept the path's service level",
	[15] = "it does not accept the path's traffic class",
	[16] = "it does not accept the path's hop limit",
	[17] = "it does not accept the path's packet rate",
	[18] = "it does not accept the alternate path's GID",
	[19] = "it does not accept the alternate path's LID",
	[20] = "it does not accept the alternate path's service level",
	[21] = "it does not accept the alternate path's traffic class",
	[22] = "it does not accept the alternate path's hop limit",
	[23] = "it does not accept the alternate path's packet rate",
	[24] = "it redirects the request to another port and CM",
	[25] = "it redirects the request to another port",
	[26] = "it does not accept the path's MTU",
	[27] = "it has too few responder resources",
	[EV_CM_REJECT_CONSUMER] = "the program there refused",
	[29] = "it does not accept the RNR retry count",
	[30] = "it already has a connection with this local ID",
	[31] = "it does not speak this version of the protocol",
	[32] = "it does not accept the path's flow label",
	[33] = "it does not accept the alternate path's flow label",
	[35] = "it does not support the vendor's options",
};

static bool is_datagram_answer(const struct cm_failure *failure)
{
	return cm_failure_is_event(failure, EV_CM_EVENT_UNREACHABLE) && failure->info.status > 0;
}

/* When both ends are in the trace and both fail, the client's finding tells of the two. */
static bool fits(const struct cm_failure *failure)
{
	const struct traced_cm_id *peer = failure->id->peer;

	return (cm_failure_is_event(failure, EV_CM_EVENT_REJECTED) ||
		is_datagram_answer(failure)) &&
	       !(failure->info.listener && peer && peer->failed);
}

/* As a reason of InfiniBand's, or 0. iWARP has errno values, as its connections are TCP's. */
static int32_t reason_of(const struct cm_failure *failure)
{
	int32_t status = failure->info.status;

	if (is_datagram_answer(failure))
		return status == DATAGRAM_NO_LISTENER ? EV_CM_REJECT_NO_LISTENER :
		       status == DATAGRAM_REFUSED     ? EV_CM_REJECT_CONSUMER :
							0;
	return status > 0 && status < (int32_t)ARRAY_SIZE(reasons) && reasons[status] ? status : 0;
}

static struct phrase phrase_reason(const struct cm_failure *failure)
{
	int32_t status = failure->info.status, reason = reason_of(failure);

	if (status < 0)
		return phrase_errno(cm_failure_errno(failure));
	if (reason == EV_CM_REJECT_CONSUMER)
		return phrase("the %s's program refused (%d)",
			      failure->info.listener ? "client" : "server", status);
	return phrase("%s (%d)", reason ? reasons[reason] : "the reason is unknown", status);
}

static void tell_refusal(struct diagnosis *d, const struct model *model,
			 const struct cm_failure *failure)
{
	const struct traced_cm_id *listener;

	cm_say_request(d, &failure->info);
	finding_advise(d,
		       "Find out why the server turns this request down: see its log, and what it "
		       "expects of the parameters and the private data.");
	if (cm_say_server(d, failure->id, failure->time))
		return;
	listener = cm_say_listeners(d, model, failure->id, failure->time);
	if (listener && listener->backlog && !control_is_lost(listener->process)) {
		finding_say(
			d,
			"Its program never read this request. The kernel refuses for it when its "
			"backlog, which is %u, is full.",
			listener->backlog);
		finding_advise(d, "Raise the backlog of rdma_listen, or read its events sooner.");
	} else {
		finding_say(
			d,
			"The server's kernel gives the same answer when the listener's backlog is "
			"full, or the request is dropped without an answer.");
	}
}

static void judge(struct diagnosis *d, const struct model *model, const struct cm_series *series)
{
	const struct cm_failure *failure = series->last;
	const struct ev_cm_id *info = &failure->info;
	int32_t reason = reason_of(failure);

	cm_finding(d, model, series,
		   phrase("%s %s: rejected, %s",
			  info->listener ? "rdma_accept of" : "rdma_connect to",
			  cm_remote(info).text, phrase_reason(failure).text)
			   .text);
	if (info->listener) {
		finding_say(d, "The client withdrew before the connection was established.");
		finding_advise(
			d, "See why the client gave up or ended, and answer requests promptly.");
	} else if (reason == EV_CM_REJECT_CONSUMER || (info->status < 0 && failure->id->peer)) {
		tell_refusal(d, model, failure);
	} else if (reason == EV_CM_REJECT_NO_LISTENER || info->status < 0) {
		if (info->status < 0)
			finding_say(
				d,
				"On iWARP this means that nobody listens, or that the server refused.");
		else
			finding_say(d, "The host answered, so the network is not at fault.");
		cm_say_listeners(d, model, failure->id, failure->time);
		finding_advise(d,
			       "Start the server first or retry, and check its address and port.");
	} else {
		cm_say_request(d, info);
		cm_say_server(d, failure->id, failure->time);
		finding_advise(
			d,
			reason == REJECT_STALE ?
				"Retry with a new QP, and disconnect before a QP is reused." :
				"Compare the request and its path with what the server's port allows.");
	}
}

static void survey(struct diagnosis *d, const struct model *model)
{
	cm_for_each_series(d, model, fits, judge);
}

const struct rule cm_rejected_rule = {
	.name = "cm-rejected",
	.survey = survey,
};
