// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Verbs commands with the adapter on: the mock kernel answers as ever, and the adapter follows. */
#include <errno.h>

#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5-abi.h>

#include "tests/mock/hca/hca.h"
#include "util/macros.h"

#define KEY_TAG 0x2b

/* Where each open device's asynchronous events go. */
static int async_fds[MAX_DEVICE_FD];

static struct hca_ring ring_of(const struct ring *ring)
{
	return (struct hca_ring){ (uintptr_t)ring->entries, (uintptr_t)ring->doorbell, ring->count,
				  ring->stride };
}

static uint32_t handle_of(const struct object *object)
{
	return object ? object->handle : 0;
}

/* With no UARs handed out here, libmlx5 asks for each by ioctl(), as it does of today's kernels. */
static void follow_get_context(const struct command *command)
{
	struct ib_uverbs_get_context_resp *reply = command->reply;
	struct mlx5_ib_alloc_ucontext_resp *driver = (void *)(reply + 1);

	async_fds[command->fd] = (int)reply->async_fd;
	driver->tot_bfregs = 0;
}

static void follow_query_device(const struct command *command)
{
	struct ib_uverbs_ex_query_device_resp *reply = command->reply;

	reply->base.device_cap_flags = 0;
	reply->base.max_pkeys = 1;
	if (command->extended)
		reply->max_dm_size = 0;
}

static void alloc_pd(struct ib_uverbs_alloc_pd_resp *reply)
{
	reply->pd_handle = hca_create(HCA_OTHER)->number;
	((struct mlx5_ib_alloc_pd_resp *)reply->driver_data)->pdn =
		PD_NUMBER_BASE + reply->pd_handle;
}

static void reg_mr(const struct command *command)
{
	const struct ib_uverbs_reg_mr *request = REQUEST(ib_uverbs_reg_mr);
	struct hca_object *mr = hca_create(HCA_KEY);
	uint32_t key = mr->number << KEY_TAG_BITS | KEY_TAG;

	mr->pd = request->pd_handle;
	mr->memory = (struct hca_memory){ .start = request->hca_va,
					  .length = request->length,
					  .address = request->start,
					  .key = key,
					  .access = request->access_flags };
	*(struct ib_uverbs_reg_mr_resp *)command->reply =
		(struct ib_uverbs_reg_mr_resp){ mr->number, key, key };
}

static void follow_create_cq(const struct command *command, struct hca_object *cq)
{
	const struct ib_uverbs_ex_create_cq *request = command->request;
	struct mlx5_ib_create_cq_resp *reply =
		command_driver_reply(command, sizeof(struct ib_uverbs_create_cq_resp));

	hca_start_cq(cq, ring_of(&object_find(cq->number)->ring),
		     command->extended && request->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN);
	cq->channel_fd = request->comp_channel;
	reply->cqn = CQ_NUMBER_BASE + cq->number;
}

static void follow_create_qp(const struct command *command, struct hca_object *qp)
{
	const struct ib_uverbs_create_qp *request = REQUEST(ib_uverbs_create_qp);
	const struct mlx5_ib_create_qp *driver = command_driver_request(command, sizeof(*request));
	const struct object *verbs = object_find(qp->number);

	qp->pd = request->pd_handle;
	qp->qp = (struct hca_qp){
		.sends = ring_of(&verbs->sends),
		.receives = ring_of(&verbs->ring),
		.send_cq = handle_of(verbs->send_cq),
		.receive_cq = handle_of(verbs->recv_cq),
		.srq = handle_of(verbs->srq),
		.user_index = verbs->user_index,
		.type = verbs->qp_type,
		.scatters_to_cqe = driver->flags & MLX5_QP_FLAG_SCATTER_CQE,
	};
}

static int create_queue(const struct command *command, enum hca_kind kind)
{
	struct hca_object *queue = hca_create(kind);
	struct command numbered = *command;
	int error;

	numbered.handle = queue->number;
	error = command_execute(&numbered);
	if (error) {
		hca_destroy(queue);
		return error;
	}
	queue->async_fd = async_fds[command->fd];
	if (kind == HCA_CQ)
		follow_create_cq(command, queue);
	else if (kind == HCA_QP)
		follow_create_qp(command, queue);
	else
		queue->srq = (struct hca_srq){ ring_of(&object_find(queue->number)->ring),
					       .has_links = true };
	return 0;
}

static void follow_modify_qp(const struct ib_uverbs_modify_qp *request)
{
	struct hca_object *object = hca_find(HCA_QP, request->qp_handle);
	struct hca_qp *qp = &object->qp;
	uint32_t mask = request->attr_mask;

	if (mask & IBV_QP_DEST_QPN)
		qp->peer = request->dest_qp_num;
	if (mask & IBV_QP_AV)
		qp->peer_lid = request->dest.dlid;
	if (mask & IBV_QP_QKEY)
		qp->qkey = request->qkey;
	if (mask & IBV_QP_ACCESS_FLAGS)
		qp->access = request->qp_access_flags;
	if (mask & IBV_QP_TIMEOUT)
		qp->timeout = request->timeout % 32;
	if (mask & IBV_QP_RETRY_CNT)
		qp->retry_count = request->retry_cnt;
	if (mask & IBV_QP_RNR_RETRY)
		qp->rnr_retry = request->rnr_retry;
	if (mask & IBV_QP_MIN_RNR_TIMER)
		qp->min_rnr_timer = request->min_rnr_timer % 32;
	if (mask & IBV_QP_STATE)
		hca_set_state(object, request->qp_state);
}

static void follow_query_qp(const struct command *command)
{
	struct hca_object *object = hca_find(HCA_QP, REQUEST(ib_uverbs_query_qp)->qp_handle);
	const struct hca_qp *qp = &object->qp;
	struct ib_uverbs_query_qp_resp *reply = command->reply;

	hca_catch_up(object);
	reply->qp_state = reply->cur_qp_state = qp->state;
	reply->dest_qp_num = qp->peer;
	reply->dest.dlid = qp->peer_lid;
	reply->port_num = reply->dest.port_num = 1;
	reply->qkey = qp->qkey;
	reply->qp_access_flags = qp->access;
	reply->timeout = qp->timeout;
	reply->retry_cnt = qp->retry_count;
	reply->rnr_retry = qp->rnr_retry;
	reply->min_rnr_timer = qp->min_rnr_timer;
}

static void follow(const struct command *command)
{
	switch (command->number) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		follow_get_context(command);
		break;
	case IB_USER_VERBS_CMD_QUERY_DEVICE:
		follow_query_device(command);
		break;
	case IB_USER_VERBS_CMD_ALLOC_PD:
		alloc_pd(command->reply);
		break;
	case IB_USER_VERBS_CMD_REG_MR:
		reg_mr(command);
		break;
	case IB_USER_VERBS_CMD_MODIFY_QP:
		follow_modify_qp(command->request);
		break;
	case IB_USER_VERBS_CMD_QUERY_QP:
		follow_query_qp(command);
		break;
	}
}

static int destroy(const struct command *command)
{
	struct hca_object *object = hca_find_own(*(const uint32_t *)command->request);
	int error;

	if (!object)
		return EINVAL;
	if (object_find(object->number))
		hca_withdraw_events(object);
	error = command_execute(command);
	if (!error)
		hca_destroy(object);
	return error;
}

static int execute(const struct command *command)
{
	uint8_t type;
	int error;

	switch (command->number) {
	case IB_USER_VERBS_CMD_CREATE_CQ:
		return create_queue(command, HCA_CQ);
	case IB_USER_VERBS_CMD_CREATE_SRQ:
		return create_queue(command, HCA_SRQ);
	case IB_USER_VERBS_CMD_CREATE_QP:
		type = REQUEST(ib_uverbs_create_qp)->qp_type;
		if (type != IBV_QPT_RC && type != IBV_QPT_UC && type != IBV_QPT_UD)
			return EOPNOTSUPP;
		return create_queue(command, HCA_QP);
	case IB_USER_VERBS_CMD_DEALLOC_PD:
	case IB_USER_VERBS_CMD_DEREG_MR:
	case IB_USER_VERBS_CMD_DESTROY_CQ:
	case IB_USER_VERBS_CMD_DESTROY_QP:
	case IB_USER_VERBS_CMD_DESTROY_SRQ:
		return destroy(command);
	case IB_USER_VERBS_CMD_ALLOC_MW:
	case IB_USER_VERBS_CMD_CREATE_XSRQ:
	case IB_USER_VERBS_CMD_OPEN_QP:
	case IB_USER_VERBS_CMD_REREG_MR:
	case IB_USER_VERBS_CMD_RESIZE_CQ:
	case IB_USER_VERBS_EX_CMD_CREATE_WQ:
		return EOPNOTSUPP;
	default:
		error = command_execute(command);
		if (!error)
			follow(command);
		return error;
	}
}

int hca_command(const struct command *command)
{
	int error;

	hca_lock();
	error = execute(command);
	hca_unlock();
	return error;
}
