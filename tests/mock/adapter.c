// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What every adapter does with a request, whatever the format of its queues. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/mock/kernel.h"

#define GRH_SIZE 40

static bool receive(struct object *qp, struct work work)
{
	const struct driver *driver = qp->driver;

	if (!qp->recv_cq || !driver->has_room(qp->recv_cq) || !driver->take_receive(qp, &work))
		return false;
	work.is_send = false;
	driver->complete(qp->recv_cq, qp, &work);
	return true;
}

static void deliver(const struct object *qp, struct work work)
{
	struct object *peer = object_find(work.other_qp_num);

	if (!peer || peer->state < IBV_QPS_RTR || peer->state == IBV_QPS_ERR)
		return;
	work.other_qp_num = qp->handle;
	if (peer->qp_type == IBV_QPT_UD)
		work.length += GRH_SIZE;
	receive(peer, work);
}

static void execute(struct object *qp, struct work *work)
{
	if (qp->state == IBV_QPS_ERR) {
		work->status = IBV_WC_WR_FLUSH_ERR;
	} else if (qp->fail_status) {
		work->status = qp->fail_status;
		work->vendor_err = qp->fail_vendor_err;
		qp->fail_status = IBV_WC_SUCCESS;
		qp->state = IBV_QPS_ERR;
	}
	if (work->signalled || work->status)
		qp->driver->complete(qp->send_cq, qp, work);
	if (work->needs_receive && !work->status)
		deliver(qp, *work);
}

int mock_run(struct ibv_qp *verbs_qp)
{
	struct object *qp = object_find(verbs_qp->handle);
	int count = 0;

	for (; qp->driver->has_room(qp->send_cq); count++) {
		struct work work = { .is_send = true, .other_qp_num = qp->dest_qp_num };

		if (!qp->driver->take_send(qp, &work))
			break;
		execute(qp, &work);
	}
	if (qp->state == IBV_QPS_ERR && !qp->srq)
		while (receive(qp, (struct work){ .status = IBV_WC_WR_FLUSH_ERR }))
			;
	return count;
}

bool mock_receive(struct ibv_qp *qp, uint32_t byte_len, uint32_t src_qp)
{
	return receive(object_find(qp->handle),
		       (struct work){ .length = byte_len, .other_qp_num = src_qp });
}

bool mock_receive_wq(struct ibv_wq *wq, uint32_t byte_len)
{
	return receive(object_find(wq->handle), (struct work){ .length = byte_len });
}

void mock_fail(struct ibv_qp *verbs_qp, enum ibv_wc_status status, uint8_t vendor_err)
{
	struct object *qp = object_find(verbs_qp->handle);

	qp->fail_status = status;
	qp->fail_vendor_err = vendor_err;
}

void mock_corrupt(struct ibv_cq *verbs_cq)
{
	const struct object nobody = { .handle = 0xfffe, .user_index = 0xfffffe };
	struct object *cq = object_find(verbs_cq->handle);

	cq->driver->complete(cq, &nobody, &(struct work){ .is_send = true });
}

static void post_event(int fd, const void *event, size_t size)
{
	if (write(fd, event, size) != (ssize_t)size)
		abort();
}

void mock_cq_event(struct ibv_cq *verbs_cq)
{
	struct object *cq = object_find(verbs_cq->handle);
	const struct ib_uverbs_comp_event_desc event = { cq->user_handle };

	cq->cq_events++;
	post_event(verbs_cq->channel->fd, &event, sizeof(event));
}

void mock_async_event(struct ibv_context *context, enum ibv_event_type type, uint32_t element)
{
	struct ib_uverbs_async_event_desc event = { .element = element, .event_type = type };
	struct object *object = object_find(element);

	if (object) {
		object->async_events++;
		event.element = object->user_handle;
	}
	post_event(context->async_fd, &event, sizeof(event));
}
