// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Questions about a QP that take more than a member to answer. */
#include "analyze/model/state.h"

bool qp_is_bypassed(const struct qp *qp)
{
	const struct model_qp *pub = &qp->pub;

	if (pub->direct)
		return qp_reached(qp, IBV_QPS_RTR) || pub->sampled_at;
	if (!qp_reached(qp, IBV_QPS_RTR) || pub->sends.posted || pub->recvs.posted ||
	    pub->sends.completed || pub->recvs.completed || pub->sends.errors || pub->recvs.errors)
		return false;
	/* A receive was used up for each of these, and none was seen to be posted. */
	if (qp->peer && qp->peer->messages_acked && !qp->srq &&
	    queue_is_counted(&qp->rq, qp->process))
		return true;
	return pub->info.origin == EV_ORIGIN_ADOPTED;
}

static bool is_recorded(const struct model_qp *qp, enum ev_type type)
{
	return qp->process->host->records[type] && !qp_is_bypassed(qp_of(qp));
}

bool model_qp_posts_known(const struct model_qp *qp, enum ev_queue queue)
{
	if (queue == EV_QUEUE_SEND)
		return is_recorded(qp, EV_POST_SEND);
	return is_recorded(qp, qp_of(qp)->srq ? EV_COMPLETION : EV_POST_RECV);
}

bool model_qp_completions_known(const struct model_qp *qp)
{
	return is_recorded(qp, EV_COMPLETION);
}

bool model_qp_errors_known(const struct model_qp *qp)
{
	const bool *records = qp->process->host->records;

	if (qp->direct && qp_is_bypassed(qp_of(qp)))
		return model_qp_sampled(qp, EV_QUEUE_SEND).errors_known;
	return records[EV_COMPLETION] ? !qp_is_bypassed(qp_of(qp)) : records[EV_COMPLETION_ERROR];
}

const char *model_qp_type_name(const struct model_qp *qp)
{
	const char *label = ev_label(EV_FIELD_QP_TYPE, qp->info.qp_type);

	if (!label || !qp->info.qp_type)
		return NULL;
	if (qp->info.qp_type == IBV_QPT_DRIVER && !strcmp(qp->device->provider, "efa"))
		return "SRD";
	return label + strlen("IBV_QPT_");
}
