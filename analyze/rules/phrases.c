// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/rules/phrases.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "analyze/rules/evidence.h"
#include "util/units.h"

struct phrase phrase(const char *format, ...)
{
	struct phrase result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static const char *short_label(enum ev_field_type type, uint8_t value, const char *prefix,
			       const char *otherwise)
{
	const char *label = ev_label(type, value);

	return label && !strncmp(label, prefix, strlen(prefix)) ? label + strlen(prefix) :
								  otherwise;
}

const char *qp_state_text(uint8_t state)
{
	return short_label(EV_FIELD_QP_STATE, state, "IBV_QPS_", "UNKNOWN");
}

const char *opcode_text(uint8_t opcode)
{
	return short_label(EV_FIELD_WR_OPCODE, opcode, "IBV_WR_", "request");
}

struct phrase phrase_count(uint64_t count, const char *noun)
{
	return phrase("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct phrase phrase_span(int64_t ns)
{
	return phrase("%s", format_ns(ns < 0 ? -(uint64_t)ns : (uint64_t)ns).text);
}

struct phrase phrase_timer(int64_t ns)
{
	return phrase("%.2f ms", (double)ns / NS_PER_MS);
}

struct phrase phrase_process(const struct process *process)
{
	const struct model_process *pub = &process->pub;

	return pub->rank < 0 ? phrase("%s pid %u", pub->host_name, pub->pid) :
			       phrase("rank %d, %s pid %u", pub->rank, pub->host_name, pub->pid);
}

struct phrase phrase_rank(const struct process *process)
{
	const struct model_process *pub = &process->pub;

	return pub->rank < 0 ? phrase_process(process) :
			       phrase("rank %d (%s pid %u)", pub->rank, pub->host_name, pub->pid);
}

struct phrase phrase_qp(const struct qp *qp)
{
	return phrase("QP %u (%s)", qp->pub.qp_num, phrase_process(qp->process).text);
}

struct phrase phrase_gid(const struct ev_address *gid)
{
	struct phrase result;

	inet_ntop(AF_INET6, gid->raw, result.text, sizeof(result.text));
	return result;
}

struct phrase phrase_av(const struct ev_av *av)
{
	if (!av->is_global)
		return phrase("LID %u", av->dlid);
	if (!av->dlid)
		return phrase("GID %s", phrase_gid(&av->dgid).text);
	return phrase("LID %u, GID %s", av->dlid, phrase_gid(&av->dgid).text);
}

struct phrase phrase_errno(int32_t ret)
{
	/* Providers return errno values with either sign. */
	int number = ret == INT32_MIN ? 0 : abs(ret);
	char buffer[128];

	return phrase("%s (%d)", strerror_r(number, buffer, sizeof(buffer)), ret);
}

struct phrase phrase_request(const struct model_request *request)
{
	if (request->send_flags & REQUEST_SAMPLED)
		return phrase("%s at index %" PRIu64,
			      request->opcode == EV_NO_OPCODE ? "request" :
								opcode_text(request->opcode),
			      request->wr_id);
	return phrase("%s wr_id 0x%" PRIx64,
		      request->opcode == EV_NO_OPCODE ? "RECV" : opcode_text(request->opcode),
		      request->wr_id);
}

struct phrase phrase_region(const struct region *region)
{
	return phrase("%s %u (%" PRIu64 " bytes at 0x%" PRIx64 ")", region->window ? "MW" : "MR",
		      region->mr.mr, region->mr.length, region->mr.iova);
}

struct phrase phrase_status(const struct ev_completion *e)
{
	static const char *const meanings[] = {
		[IBV_WC_LOC_LEN_ERR] = "local length error",
		[IBV_WC_LOC_QP_OP_ERR] = "local QP operation error",
		[IBV_WC_LOC_EEC_OP_ERR] = "local EE context operation error",
		[IBV_WC_LOC_PROT_ERR] = "local protection error",
		[IBV_WC_WR_FLUSH_ERR] = "flushed",
		[IBV_WC_MW_BIND_ERR] = "memory window bind error",
		[IBV_WC_BAD_RESP_ERR] = "bad response",
		[IBV_WC_LOC_ACCESS_ERR] = "local access error",
		[IBV_WC_REM_INV_REQ_ERR] = "remote invalid request",
		[IBV_WC_REM_ACCESS_ERR] = "remote access error",
		[IBV_WC_REM_OP_ERR] = "remote operation error",
		[IBV_WC_RETRY_EXC_ERR] = "transport retries exceeded",
		[IBV_WC_RNR_RETRY_EXC_ERR] = "RNR retries exceeded",
		[IBV_WC_LOC_RDD_VIOL_ERR] = "local RDD violation",
		[IBV_WC_REM_INV_RD_REQ_ERR] = "remote invalid RD request",
		[IBV_WC_REM_ABORT_ERR] = "aborted by the remote end",
		[IBV_WC_INV_EECN_ERR] = "invalid EE context number",
		[IBV_WC_INV_EEC_STATE_ERR] = "invalid EE context state",
		[IBV_WC_FATAL_ERR] = "fatal error",
		[IBV_WC_RESP_TIMEOUT_ERR] = "response timeout",
		[IBV_WC_GENERAL_ERR] = "general error",
		[IBV_WC_TM_ERR] = "tag matching error",
		[IBV_WC_TM_RNDV_INCOMPLETE] = "tag matching rendezvous incomplete",
	};
	struct phrase status = e->status < ARRAY_SIZE(meanings) && meanings[e->status] ?
				       phrase("%s", meanings[e->status]) :
				       phrase("status %u", e->status);

	return e->vendor_err ? phrase("%s, vendor_err %#x (%u)", status.text, e->vendor_err,
				      e->vendor_err) :
			       status;
}

static struct phrase phrase_completion(const struct incident *incident,
				       const struct suspect *suspect)
{
	const struct ev_completion *e = &incident->event.as.completion;

	if (!suspect && incident->suspects.count)
		suspect = incident->suspects.items;
	if (suspect)
		return phrase("%s: %s", phrase_request(&suspect->request).text,
			      phrase_status(e).text);
	if (incident->qp && incident->qp->pub.direct)
		return phrase("%s at index %" PRIu64 ": %s",
			      incident->queue == EV_QUEUE_SEND ? "request" : "RECV", e->wr_id,
			      phrase_status(e).text);
	return phrase("wr_id 0x%" PRIx64 ": %s", e->wr_id, phrase_status(e).text);
}

static struct phrase phrase_refusal(const struct ev_post_failed *e)
{
	const struct model_request request = {
		.wr_id = e->wr.wr_id,
		.opcode = e->queue == EV_QUEUE_SEND ? e->wr.opcode : EV_NO_OPCODE,
	};

	return phrase("%s: post refused: %s", phrase_request(&request).text,
		      phrase_errno(e->ret).text);
}

static struct phrase phrase_devx_refusal(const struct ev_devx_refused *e)
{
	struct phrase command =
		e->command[0] ? phrase("%s", e->command) : phrase("command 0x%x", e->opcode);

	if (!e->status)
		return phrase("DevX %s failed: %s", command.text, phrase_errno(e->call.ret).text);
	return phrase("DevX %s failed: %s%sstatus 0x%x, syndrome 0x%x", command.text,
		      e->status_text, e->status_text[0] ? ", " : "", e->status, e->syndrome);
}

struct phrase phrase_incident(const struct incident *incident, const struct suspect *suspect)
{
	const struct event *event = &incident->event;
	const struct ev_call *call = event_call(event);
	const union ev_any *e = &event->as;

	switch (event->type) {
	case EV_COMPLETION:
		return phrase_completion(incident, suspect);
	case EV_POST_FAILED:
		return phrase_refusal(&e->post_failed);
	case EV_POLL_FAILED:
		return phrase("polling CQ %u failed with %d", e->poll_failed.cq,
			      e->poll_failed.ret);
	case EV_ASYNC_EVENT:
		return phrase("asynchronous event %s",
			      short_label(EV_FIELD_EVENT_TYPE, e->async_event.event_type, "", "?"));
	case EV_DEVX_REFUSED:
		return phrase_devx_refusal(&e->devx_refused);
	case EV_INJECTED:
		return phrase("%s was made to fail on purpose", e->injected.call);
	default:
		break;
	}
	if (event->type == EV_MODIFY_QP && e->modify_qp.attr.attr_mask & IBV_QP_STATE)
		return phrase("ibv_modify_qp to %s failed: %s",
			      qp_state_text(e->modify_qp.attr.qp_state),
			      phrase_errno(e->modify_qp.call.ret).text);
	return phrase("ibv_%s failed: %s", ev_infos[event->type].name,
		      phrase_errno(call ? call->ret : 0).text);
}
