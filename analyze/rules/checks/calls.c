// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* call-rejected: any other call that failed, with what it asked for against what is allowed. */
#include <errno.h>
#include <inttypes.h>

#include "analyze/rules/checks/busy.h"

/* Says so, and returns true, if a known limit was exceeded. */
static bool say_excess(struct diagnosis *d, const char *name, uint64_t asked,
		       const char *limit_name, uint64_t limit)
{
	if (!limit || asked <= limit)
		return false;
	finding_say(d, "It asked for a %s of %" PRIu64 ", but the device allows %" PRIu64 " (%s).",
		    name, asked, limit, limit_name);
	finding_advise(d, "Keep %s within the %s of ibv_query_device().", name, limit_name);
	return true;
}

static void tell_cq(struct diagnosis *d, const struct ev_cq *e, const struct ev_device *limits)
{
	if (e->asked_cqe > 0 && say_excess(d, "cqe", e->asked_cqe, "max_cqe", limits->max_cqe))
		return;
	finding_say(d,
		    "It asked for %d entries on completion vector %d, with wc_flags 0x%" PRIx64 ".",
		    e->asked_cqe, e->comp_vector, e->wc_flags);
}

static void tell_qp(struct diagnosis *d, const struct ev_qp *e, const struct ev_device *limits)
{
	const char *type = ev_label(EV_FIELD_QP_TYPE, e->qp_type);
	const struct ev_caps *asked = &e->asked;

	if (say_excess(d, "max_send_wr", asked->max_send_wr, "max_qp_wr", limits->max_qp_wr) ||
	    say_excess(d, "max_send_sge", asked->max_send_sge, "max_sge", limits->max_sge))
		return;
	if (!e->srq &&
	    (say_excess(d, "max_recv_wr", asked->max_recv_wr, "max_qp_wr", limits->max_qp_wr) ||
	     say_excess(d, "max_recv_sge", asked->max_recv_sge, "max_sge", limits->max_sge)))
		return;
	finding_say(d,
		    "It asked for %s with max_send_wr %u, max_send_sge %u, max_recv_wr %u, "
		    "max_recv_sge %u, max_inline_data %u and send_ops_flags 0x%" PRIx64 ".",
		    type ? type : "an unknown type", asked->max_send_wr, asked->max_send_sge,
		    asked->max_recv_wr, asked->max_recv_sge, asked->max_inline_data,
		    e->send_ops_flags);
}

static void tell_srq(struct diagnosis *d, const struct ev_srq *e, const struct ev_device *limits)
{
	if (!say_excess(d, "max_wr", e->asked_max_wr, "max_srq_wr", limits->max_srq_wr) &&
	    !say_excess(d, "max_sge", e->asked_max_sge, "max_srq_sge", limits->max_srq_sge))
		finding_say(d, "It asked for max_wr %u and max_sge %u.", e->asked_max_wr,
			    e->asked_max_sge);
}

static void tell_mr(struct diagnosis *d, const struct ev_mr *e, int32_t ret,
		    const struct ev_device *limits)
{
	if (say_excess(d, "length", e->length, "max_mr_size", limits->max_mr_size))
		return;
	finding_say(d, "It asked for %" PRIu64 " bytes at 0x%" PRIx64 " with access 0x%x%s.",
		    e->length, e->addr, e->access,
		    e->access & IBV_ACCESS_ON_DEMAND ? ", paged on demand" : "");
	if (e->access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC) &&
	    !(e->access & IBV_ACCESS_LOCAL_WRITE))
		finding_advise(d,
			       "Add IBV_ACCESS_LOCAL_WRITE, which remote writes and atomics need.");
	else if (ret == EFAULT)
		finding_advise(
			d, "Check that the whole range is mapped, and writable if the access "
			   "allows writes. GPU memory needs a dma-buf or a peer-memory module.");
}

static bool say_bad_av(struct diagnosis *d, const struct device *device, const struct ev_av *av)
{
	const struct port *port = device_port(device, av->ah_port_num);

	if (device->pub.described &&
	    (!av->ah_port_num || av->ah_port_num > device->pub.limits.ports))
		finding_say(d, "The address names port %u, but the device's ports are 1 to %u.",
			    av->ah_port_num, device->pub.limits.ports);
	else if (port && port->info.link_layer == IBV_LINK_LAYER_ETHERNET && !av->is_global)
		finding_say(d, "The port is RoCE, whose addresses need is_global and a GID.");
	else if (port && av->is_global && port->info.gid_tbl_len &&
		 av->sgid_index >= port->info.gid_tbl_len)
		finding_say(d, "The address names GID index %u, but the table has %u entries.",
			    av->sgid_index, port->info.gid_tbl_len);
	else
		return false;
	finding_advise(d, "Correct the ah_attr; ibv_devinfo -v lists the ports and GIDs.");
	return true;
}

static void tell_av(struct diagnosis *d, const struct device *device, const struct ev_av *av)
{
	if (!say_bad_av(d, device, av))
		finding_say(d, "The address is %s, from port %u, GID index %u.", phrase_av(av).text,
			    av->ah_port_num, av->sgid_index);
}

/* The attributes that ibv_modify_qp(3) requires of a step forward. */
static uint32_t required_attributes(uint8_t type, uint8_t state)
{
	const uint32_t path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	bool rc = type == IBV_QPT_RC, ud = type == IBV_QPT_UD;

	if (!rc && !ud && type != IBV_QPT_UC)
		return 0;
	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR)
		return ud ? 0 : path | (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
	return IBV_QP_SQ_PSN | (rc ? IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
						IBV_QP_TIMEOUT :
				     0);
}

#define NAMED(mask)         \
	{                   \
		mask, #mask \
	}

static bool say_missing(struct diagnosis *d, uint32_t missing)
{
	static const struct {
		uint32_t mask;
		const char *name;
	} names[] = {
		NAMED(IBV_QP_ACCESS_FLAGS),
		NAMED(IBV_QP_PKEY_INDEX),
		NAMED(IBV_QP_PORT),
		NAMED(IBV_QP_QKEY),
		NAMED(IBV_QP_AV),
		NAMED(IBV_QP_PATH_MTU),
		NAMED(IBV_QP_TIMEOUT),
		NAMED(IBV_QP_RETRY_CNT),
		NAMED(IBV_QP_RNR_RETRY),
		NAMED(IBV_QP_RQ_PSN),
		NAMED(IBV_QP_MAX_QP_RD_ATOMIC),
		NAMED(IBV_QP_MIN_RNR_TIMER),
		NAMED(IBV_QP_SQ_PSN),
		NAMED(IBV_QP_MAX_DEST_RD_ATOMIC),
		NAMED(IBV_QP_DEST_QPN),
	};
	struct phrase list = {};

	if (!missing)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (missing & names[i].mask)
			list = phrase("%s%s%s", list.text, list.text[0] ? ", " : "", names[i].name);
	finding_say(d, "Its attr_mask lacks %s, which this step requires.", list.text);
	finding_advise(d, "Give every attribute that ibv_modify_qp(3) lists for the step.");
	return true;
}

static void tell_modify(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_modify_qp *e = incident_modify(incident);
	uint8_t from = e->old_state, to = e->attr.qp_state;
	bool forward = e->attr.attr_mask & IBV_QP_STATE && from < to && to <= IBV_QPS_RTS;

	if (forward && to > from + 1) {
		finding_say(d, "The QP was in %s, and cannot skip %s.", qp_state_text(from),
			    qp_state_text(from + 1));
		finding_advise(d, "Move a QP from RESET to INIT, RTR and RTS, one step at a time.");
		return;
	}
	if (forward && incident->qp &&
	    say_missing(d, required_attributes(incident->qp->pub.info.qp_type, to) &
				   ~e->attr.attr_mask))
		return;
	finding_say(d, "The QP was in %s, and the attr_mask is 0x%x.", qp_state_text(from),
		    e->attr.attr_mask);
	if (e->attr.attr_mask & IBV_QP_AV)
		tell_av(d, incident->device, &e->attr.av);
	if (modify_has_empty_gid(e)) {
		finding_say(d, "That entry of the GID table is empty.");
		finding_advise(d, "Choose a GID index that is in use; ibv_devinfo -v lists them.");
	}
	if (e->call.ret == ETIMEDOUT || e->call.ret == ENETUNREACH || e->call.ret == EHOSTUNREACH)
		finding_advise(
			d, "The kernel could not resolve the destination: check that the peer's "
			   "address is reachable from the interface of this GID index.");
}

static void tell_call(struct diagnosis *d, const struct incident *incident, int32_t ret)
{
	const struct ev_device *limits = &incident->device->pub.limits;
	const union ev_any *e = &incident->event.as;

	switch (incident->event.type) {
	case EV_CREATE_CQ:
	case EV_RESIZE_CQ:
		tell_cq(d, &e->create_cq.cq, limits);
		break;
	case EV_CREATE_QP:
		tell_qp(d, &e->create_qp.qp, limits);
		break;
	case EV_CREATE_SRQ:
		tell_srq(d, &e->create_srq.srq, limits);
		break;
	case EV_REG_MR:
		tell_mr(d, &e->reg_mr.mr, ret, limits);
		break;
	case EV_REREG_MR:
		tell_mr(d, &e->rereg_mr.mr, ret, limits);
		break;
	case EV_CREATE_AH:
		tell_av(d, incident->device, &e->create_ah.ah.av);
		break;
	case EV_MODIFY_QP:
		tell_modify(d, incident);
		break;
	default:
		if (ret != EBUSY) {
			finding_say(d, "The trace holds no limit that accounts for it.");
			break;
		}
		say_users(d, incident);
		finding_advise(d, "Destroy objects in the reverse of the order of their making.");
	}
}

static bool is_teardown(enum ev_type type)
{
	const char *name = ev_infos[type].name;

	return !strncmp(name, "de", strlen("de")) || !strncmp(name, "close", strlen("close"));
}

/* Many programs that work, such as fio and qperf, destroy things in the wrong order as they leave.
 */
static bool is_untidy_finish(const struct incident *incident, int32_t ret)
{
	const struct process *process = incident->device->process;

	if (ret != EBUSY || !is_teardown(incident->event.type) || !process->last_progress ||
	    process->last_progress > incident->event.time)
		return false;
	array_for_each(&process->qps, qp)
		if ((*qp)->failure)
			return false;
	return true;
}

/* Libraries probe for features by trying them, and go on without. */
static enum severity severity_of(const struct incident *incident, int32_t ret)
{
	if (incident->recovered || is_untidy_finish(incident, ret))
		return SEVERITY_INFO;
	if (is_teardown(incident->event.type))
		return SEVERITY_WARNING;
	if (incident->qp || incident->device->process->last_progress <= incident->last_time)
		return SEVERITY_ERROR;
	return ret == EOPNOTSUPP || ret == ENOSYS ? SEVERITY_INFO : SEVERITY_WARNING;
}

static void tell_refusal(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_post_failed *e = incident_refusal(incident);
	const struct qp *qp = incident->qp;
	const char *type = qp ? model_qp_type_name(&qp->pub) : NULL;

	finding_of_incident(d, incident->state == IBV_QPS_ERR ? SEVERITY_WARNING : SEVERITY_ERROR,
			    incident, NULL);
	blame_caller(d, incident);
	finding_say(d, "The request has %u bytes in %s, and send_flags 0x%x.", e->wr.length,
		    phrase_count(e->wr.num_sge, "SGE").text, e->wr.send_flags);
	if (type)
		finding_say(d, "The QP is %s, and was in %s.", type,
			    qp_state_text(incident->state));
	if (qp && qp->srq && e->queue == EV_QUEUE_RECV)
		finding_advise(d, "The QP has an SRQ: post its receives with ibv_post_srq_recv().");
	else
		finding_advise(d,
			       "Check that this type of QP and this device support the opcode and "
			       "the flags.");
}

static bool presume(struct diagnosis *d, const struct incident *incident)
{
	const struct ev_call *call = event_call(&incident->event);
	const struct process *process = incident->device->process;

	if (incident_refusal(incident)) {
		tell_refusal(d, incident);
	} else if (call) {
		finding_of_incident(d, severity_of(incident, call->ret), incident, NULL);
		finding_advise(d, call->ret == EOPNOTSUPP ?
					  "The device does not support this; do without it." :
					  "Check the arguments against the call's manual page; the "
					  "kernel log may say more.");
		tell_call(d, incident, call->ret);
		if (is_untidy_finish(incident, call->ret))
			finding_say(
				d,
				"No request had failed, and the process did no work afterwards.");
		else if (severity_of(incident, call->ret) == SEVERITY_INFO)
			finding_advise(d, "Nothing needs doing if the program was probing what the "
					  "device can do.");
		else
			blame_caller(d, incident);
		if (call->ret == ENOMEM && process->memlock_limit &&
		    process->memlock_limit != UINT64_MAX)
			finding_say(d, "The memlock limit, which queues count against too, is %s.",
				    format_bytes(process->memlock_limit).text);
		if (!incident->recovered && !incident->qp &&
		    process->last_progress > incident->last_time)
			finding_say(d, "The program went on without it.");
	} else {
		return false;
	}
	say_retries(d, incident);
	return true;
}

const struct rule call_rejected_rule = {
	.name = "call-rejected",
	.hooks[ON_EVENT + EV_DEALLOC_PD] = note_users,
	.hooks[ON_EVENT + EV_DESTROY_CQ] = note_users,
	.hooks[ON_EVENT + EV_DESTROY_SRQ] = note_users,
	.presume = presume,
};
