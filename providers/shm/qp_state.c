// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The QP state machine. */
#include "providers/shm/ops.h"
#include "providers/shm/transport.h"

#define MAX_TIMER_CODE 31
#define MAX_RETRIES 7

#define PORT_ATTRS (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define PEER_ATTRS (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define RESPONDER_ATTRS (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTER_ATTRS \
	(IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define RIGHTS_ATTRS (IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY)
#define MIGRATION_ATTRS (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)
#define RUNNING_ATTRS (IBV_QP_CUR_STATE | RIGHTS_ATTRS | IBV_QP_MIN_RNR_TIMER | MIGRATION_ATTRS)

/* Each type of QP takes those of a transition's attributes that it has at all. */
static const struct transition {
	enum ibv_qp_state from, to;
	int required, optional;
} transitions[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, PORT_ATTRS | RIGHTS_ATTRS, 0 },
	{ IBV_QPS_INIT, IBV_QPS_INIT, 0, PORT_ATTRS | RIGHTS_ATTRS },
	{ IBV_QPS_INIT, IBV_QPS_RTR, PEER_ATTRS | RESPONDER_ATTRS,
	  IBV_QP_PKEY_INDEX | RIGHTS_ATTRS | IBV_QP_ALT_PATH },
	{ IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN | REQUESTER_ATTRS, RUNNING_ATTRS },
	{ IBV_QPS_RTS, IBV_QPS_RTS, 0, RUNNING_ATTRS },
	{ IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY },
	{ IBV_QPS_SQD, IBV_QPS_RTS, 0, RUNNING_ATTRS },
	{ IBV_QPS_SQD, IBV_QPS_SQD, 0,
	  PORT_ATTRS | RIGHTS_ATTRS | IBV_QP_AV | RESPONDER_ATTRS | REQUESTER_ATTRS |
		  MIGRATION_ATTRS },
	{ IBV_QPS_SQE, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | RIGHTS_ATTRS },
};

static int attrs_of_type(enum ibv_qp_type type)
{
	const int common =
		IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY | PORT_ATTRS | IBV_QP_SQ_PSN;
	const int connected = common | IBV_QP_ACCESS_FLAGS | PEER_ATTRS | MIGRATION_ATTRS;

	if (type == IBV_QPT_UD)
		return common | IBV_QP_QKEY;
	return type == IBV_QPT_UC ? connected : connected | RESPONDER_ATTRS | REQUESTER_ATTRS;
}

static bool transition_allowed(const struct shm_qp *qp, enum ibv_qp_state to, int mask)
{
	int has = attrs_of_type(qp->ibv.qp_type);

	mask &= ~IBV_QP_STATE;
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return !mask && (to == IBV_QPS_RESET || qp->attr.qp_state != IBV_QPS_RESET);
	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++) {
		const struct transition *t = &transitions[i];

		if (t->from == qp->attr.qp_state && t->to == to)
			return !(t->required & has & ~mask) &&
			       !(mask & ~((t->required | t->optional) & has));
	}
	return false;
}

static bool values_allowed(const struct shm_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
#define BAD(bit, condition) ((mask & IBV_QP_##bit) && (condition))
	return !(BAD(CUR_STATE, attr->cur_qp_state != qp->attr.qp_state) ||
		 BAD(PORT, attr->port_num != SHM_PORT_NUM) || BAD(PKEY_INDEX, attr->pkey_index) ||
		 BAD(PATH_MTU, attr->path_mtu < IBV_MTU_256 || attr->path_mtu > PORT_MTU) ||
		 BAD(DEST_QPN, attr->dest_qp_num >= NODES * QPS_PER_NODE) ||
		 BAD(MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic > MAX_RD_ATOMIC) ||
		 BAD(MAX_QP_RD_ATOMIC, attr->max_rd_atomic > MAX_RD_ATOMIC) ||
		 BAD(MIN_RNR_TIMER, attr->min_rnr_timer > MAX_TIMER_CODE) ||
		 BAD(TIMEOUT, attr->timeout > MAX_TIMER_CODE) ||
		 BAD(RETRY_CNT, attr->retry_cnt > MAX_RETRIES) ||
		 BAD(RNR_RETRY, attr->rnr_retry > MAX_RETRIES));
#undef BAD
}

static void copy_attrs(struct ibv_qp_attr *to, const struct ibv_qp_attr *from, int mask)
{
#define COPY(bit, field) to->field = mask & IBV_QP_##bit ? from->field : to->field
	COPY(ACCESS_FLAGS, qp_access_flags);
	COPY(PORT, port_num);
	COPY(QKEY, qkey);
	COPY(AV, ah_attr);
	COPY(PATH_MTU, path_mtu);
	COPY(DEST_QPN, dest_qp_num);
	COPY(RQ_PSN, rq_psn);
	COPY(SQ_PSN, sq_psn);
	COPY(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic);
	COPY(MAX_QP_RD_ATOMIC, max_rd_atomic);
	COPY(MIN_RNR_TIMER, min_rnr_timer);
	COPY(TIMEOUT, timeout);
	COPY(RETRY_CNT, retry_cnt);
	COPY(RNR_RETRY, rnr_retry);
#undef COPY
	to->rq_psn &= PSN_MASK;
	to->sq_psn &= PSN_MASK;
}

/* The link is made here, so that ibv_modify_qp() can report a lack of memory. */
static int set_peer(struct shm_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	uint32_t dest = mask & IBV_QP_DEST_QPN ? attr->dest_qp_num : qp->attr.dest_qp_num;
	struct shm_path path;
	int ret = path_from_attr(&path, &attr->ah_attr);
	bool reachable = !ret && path_reaches(qp->engine, &path, dest);

	if (reachable)
		ret = link_connect(qp->engine, dest >> QP_INDEX_BITS);
	if (ret && ret != EHOSTUNREACH)
		return ret;
	qp->reachable = reachable;
	qp->link = NULL;
	return 0;
}

void qp_stop(struct shm_qp *qp, enum ibv_qp_state state)
{
	bool entering_error = state == IBV_QPS_ERR && qp->attr.qp_state != IBV_QPS_ERR;

	qp->attr.qp_state = state;
	qp->attr.sq_draining = 0;
	link_depart(qp->link);
	requester_rewind(qp);
	while (qp->sq.done != qp->sq.posted)
		requester_complete(qp, IBV_WC_WR_FLUSH_ERR);
	qp->sq.next = qp->sq.begun = qp->sq.done;
	if (!entering_error)
		return;
	responder_flush(qp);
	if (qp->ibv.srq)
		qp_raise(qp, IBV_EVENT_QP_LAST_WQE_REACHED);
}

void qp_reset(struct shm_qp *qp)
{
	struct send_queue *sq = &qp->sq;

	link_depart(qp->link);
	requester_rewind(qp);
	cq_purge(qp->send_cq, qp->ibv.qp_num);
	cq_purge(qp->recv_cq, qp->ibv.qp_num);
	sq->retired = sq->done = sq->next = sq->begun = sq->posted;
	sq->silent = 0;
	if (qp->ibv.srq)
		retire(&qp->rq->retired, qp->has_receive);
	else
		qp->rq->retired = qp->rq->taken = qp->rq->posted;
	qp->has_receive = qp->established = qp->refusing = qp->reachable = false;
	qp->received = qp->timeouts = qp->rnr_naks = 0;
	qp->link = NULL;
	qp->attr = (struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET };
}

static void enter(struct shm_qp *qp, enum ibv_qp_state to, bool notify)
{
	if (to == IBV_QPS_RESET) {
		qp_reset(qp);
	} else if (to == IBV_QPS_ERR) {
		qp_stop(qp, to);
	} else if (to == IBV_QPS_SQD && qp->attr.qp_state == IBV_QPS_RTS) {
		qp->attr.qp_state = to;
		qp->attr.sq_draining = 1;
		qp->attr.en_sqd_async_notify = notify;
		requester_check_drained(qp);
	} else {
		qp->attr.qp_state = to;
		qp->attr.sq_draining = 0;
		requester_transmit(qp);
	}
}

static int modify(struct shm_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : qp->attr.qp_state;
	int ret;

	if (!transition_allowed(qp, to, mask) || !values_allowed(qp, attr, mask) ||
	    (to == IBV_QPS_SQD && qp->attr.sq_draining))
		return EINVAL;
	if (mask & MIGRATION_ATTRS)
		return EOPNOTSUPP;
	ret = mask & IBV_QP_AV ? set_peer(qp, attr, mask) : 0;
	if (ret)
		return ret;
	copy_attrs(&qp->attr, attr, mask);
	if (qp->ibv.qp_type == IBV_QPT_UD)
		qp->attr.path_mtu = PORT_MTU;
	enter(qp, to, (mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify);
	return 0;
}

int shm_modify_qp(struct ibv_qp *ibv, struct ibv_qp_attr *attr, int mask)
{
	struct shm_qp *qp = to_qp(ibv);
	int ret;

	if (!engine_enter(qp->engine))
		return fail_with(EIO);
	ret = modify(qp, attr, mask);
	engine_unlock(qp->engine);
	return fail_with(ret);
}
