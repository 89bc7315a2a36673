// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* cm-unresolved, cm-unreachable and cm-call-failed: rdma_cm failed with no reject. */
#include <errno.h>
#include <sys/param.h>

#include "analyze/rules/cm_failures.h"

/* A server answers sooner. The kernel goes on asking for a minute or more. */
#define UNANSWERED_NS (5 * (int64_t)NS_PER_S)

static bool is_of_route(const struct cm_failure *failure)
{
	return failure->type == EV_CM_RESOLVE_ROUTE ||
	       cm_failure_is_event(failure, EV_CM_EVENT_ROUTE_ERROR);
}

static bool is_unresolved(const struct cm_failure *failure)
{
	return is_of_route(failure) || failure->type == EV_CM_RESOLVE_ADDR ||
	       cm_failure_is_event(failure, EV_CM_EVENT_ADDR_ERROR);
}

static void tell_address(struct diagnosis *d, const struct cm_failure *failure)
{
	const struct ev_cm_id *info = &failure->info;

	switch (cm_failure_errno(failure)) {
	case ENETUNREACH:
	case EHOSTUNREACH:
		finding_say(d, "This host has no route to %s.", info->remote_addr);
		break;
	case ENODEV:
		finding_say(d,
			    "No RDMA device leads to %s: there is no route, or it goes through an "
			    "interface that has no RDMA device.",
			    info->remote_addr);
		break;
	case ETIMEDOUT:
		finding_say(d, "There is a route, but nobody answered for the address within %s.",
			    failure->id->timeout_ms ?
				    phrase("%u ms", failure->id->timeout_ms).text :
				    "the timeout");
		break;
	case EADDRNOTAVAIL:
	case EADDRINUSE:
		finding_say(d, "The source address, %s, cannot be used.",
			    info->local_addr[0] ? cm_local(info).text : "which the kernel chose");
		break;
	default:
		finding_say(d, "The kernel could not resolve the address.");
	}
	finding_advise(d,
		       "Check the address, and that the interface which 'ip route get %s' names is "
		       "one that 'rdma link' lists, or an IPoIB one.",
		       info->remote_addr);
}

static void judge_unresolved(struct diagnosis *d, const struct model *model,
			     const struct cm_series *series)
{
	const struct cm_failure *failure = series->last;

	cm_finding(d, model, series,
		   phrase("rdma_resolve_%s for %s: %s", is_of_route(failure) ? "route" : "addr",
			  cm_remote(&failure->info).text[0] ? cm_remote(&failure->info).text :
							      "no address",
			  phrase_errno(cm_failure_errno(failure)).text)
			   .text);
	if (failure->ret == EINVAL) {
		finding_say(
			d,
			"The kernel refuses the call for an ID in the wrong state, or a bad address.");
		finding_advise(d, "Wait for each step's CM event before taking the next.");
	} else if (is_of_route(failure)) {
		finding_say(d, "The address was resolved, but no path to it was found.");
		finding_advise(
			d, "On InfiniBand, check that a subnet manager answers and that both ports "
			   "share a partition. On RoCE, check the port's state and its GIDs.");
	} else {
		tell_address(d, failure);
	}
}

static void survey_unresolved(struct diagnosis *d, const struct model *model)
{
	cm_for_each_series(d, model, is_unresolved, judge_unresolved);
}

const struct rule cm_unresolved_rule = {
	.name = "cm-unresolved",
	.survey = survey_unresolved,
};

/* A positive status is a datagram server's answer, which cm-rejected decodes. */
static bool is_unreachable(const struct cm_failure *failure)
{
	return (cm_failure_is_event(failure, EV_CM_EVENT_UNREACHABLE) &&
		failure->info.status <= 0) ||
	       cm_failure_is_event(failure, EV_CM_EVENT_CONNECT_ERROR);
}

static void tell_silence(struct diagnosis *d, const struct model *model,
			 const struct traced_cm_id *client, int64_t time)
{
	if (cm_say_server(d, client, time) && !client->peer->accepted && !client->peer->refused) {
		finding_advise(d,
			       "Answer each connection request with rdma_accept or rdma_reject.");
	} else if (!client->peer && cm_say_listeners(d, model, client, time)) {
		finding_say(d, "It was not seen to read the request.");
		finding_advise(d, "Check that the server calls rdma_get_cm_event, and then that "
				  "packets get through to it.");
	} else {
		finding_advise(
			d,
			"Check that the other host is up and has an RDMA device on that "
			"address, and that nothing filters the traffic (UDP port 4791 for RoCE v2).");
	}
}

static void judge_unreachable(struct diagnosis *d, const struct model *model,
			      const struct cm_series *series)
{
	const struct cm_failure *failure = series->last;
	const struct ev_cm_id *info = &failure->info;

	cm_finding(d, model, series,
		   phrase("%s %s: %s, %s", info->listener ? "rdma_accept of" : "rdma_connect to",
			  cm_remote(info).text,
			  info->event_type == EV_CM_EVENT_UNREACHABLE ? "unreachable" :
									"connection error",
			  phrase_errno(cm_failure_errno(failure)).text)
			   .text);
	if (cm_failure_errno(failure) == ETIMEDOUT)
		finding_say(d, "No answer came%s.",
			    failure->id->asked ?
				    phrase(" in %s",
					   phrase_span(failure->time - failure->id->asked).text)
					    .text :
				    "");
	else
		finding_say(d, "The kernel gave up on the connection before it was established.");
	if (info->listener)
		finding_advise(d, "Check that the client still runs, and reads its CM events.");
	else
		tell_silence(d, model, failure->id, failure->time);
}

/* Most people give up before the kernel does. */
static void judge_unanswered(struct diagnosis *d, const struct model *model,
			     const struct traced_cm_id *id)
{
	const struct process *process = id->process;
	int64_t began = id->asked ?: id->first_time;
	int64_t end = id->ended ?: MAX(process->pub.ended, process->last_time);
	struct cm_failure failure = { id, id->info, EV_CM_CONNECT, .time = end };

	if (id->info.state != EV_CM_CONNECTING || end - began < UNANSWERED_NS ||
	    !process_records(process, EV_CM_EVENT) ||
	    loss_overlaps(&process->losses.control, began, end))
		return;
	cm_finding(d, model, &(struct cm_series){ &failure, began, 1 },
		   phrase("rdma_connect to %s: no answer after %s", cm_remote(&id->info).text,
			  phrase_span(end - began).text)
			   .text);
	tell_silence(d, model, id, end);
	if (id->peer && (id->peer->accepted || id->peer->refused))
		finding_advise(
			d, "Check that the client calls rdma_get_cm_event on this ID's channel.");
	if (!id->peer)
		finding_doubt(d, "an answer shows only once the program reads it");
}

static void survey_unreachable(struct diagnosis *d, const struct model *model)
{
	cm_for_each_series(d, model, is_unreachable, judge_unreachable);
	array_for_each(&model->cm.ids, id)
		judge_unanswered(d, model, *id);
}

const struct rule cm_unreachable_rule = {
	.name = "cm-unreachable",
	.survey = survey_unreachable,
};

/* Libraries bind to port 0 of every address to find the devices, and expect that to fail. */
static bool is_failed_call(const struct cm_failure *failure)
{
	return failure->type == EV_CM_LISTEN || failure->type == EV_CM_CONNECT ||
	       failure->type == EV_CM_ACCEPT ||
	       (failure->type == EV_CM_BIND_ADDR && failure->info.local_port);
}

static bool went_on(const struct model *model, const struct cm_failure *failure)
{
	array_for_each(&model->cm.ids, id)
		if ((*id)->process == failure->id->process &&
		    MAX((*id)->listening, (*id)->connected) > failure->time)
			return true;
	return false;
}

static void judge_call(struct diagnosis *d, const struct model *model,
		       const struct cm_series *series)
{
	const struct cm_failure *failure = series->last;
	const struct process *process = failure->id->process;
	bool remote = failure->type == EV_CM_CONNECT || failure->type == EV_CM_ACCEPT;
	struct phrase summary =
		phrase("rdma_%s for %s: %s", ev_infos[failure->type].name + strlen("cm_"),
		       (remote ? cm_remote : cm_local)(&failure->info).text,
		       phrase_errno(failure->ret).text);

	if (remote) {
		cm_finding(d, model, series, summary.text);
		finding_say(d, "It was given %s of private data.",
			    phrase_count(failure->info.own.private_data_len, "byte").text);
		finding_advise(
			d, "Check that the ID has had its route resolved or is a request that is "
			   "still open, and that the private data fits: on InfiniBand and RoCE, 56 "
			   "bytes to connect and 196 to accept.");
		return;
	}
	finding_of_host(d, went_on(model, failure) ? SEVERITY_INFO : SEVERITY_ERROR, process->host,
			process, series->began, "%s", summary.text);
	if (failure->ret == EADDRINUSE) {
		finding_say(d, "Another ID has that port.");
		finding_advise(d, "'rdma resource show cm_id' says whose it is.");
	} else {
		finding_say(d, "The kernel refused the address.");
		finding_advise(
			d, "Use an address of this host, on an interface that has an RDMA device.");
	}
}

static void survey_calls(struct diagnosis *d, const struct model *model)
{
	cm_for_each_series(d, model, is_failed_call, judge_call);
}

const struct rule cm_call_failed_rule = {
	.name = "cm-call-failed",
	.survey = survey_calls,
};
