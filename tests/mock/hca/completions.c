// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the adapter tells a program: CQEs, and events of all three kinds. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/mock/hca/hca.h"

#define SOLICITED_BIT 0x2
#define ARM_RECORD_OFFSET sizeof(uint32_t)
#define LAST_ARM_SEQUENCE (3U << 28)

/*
 * A real adapter learns of an arming through its UAR. This one sees the word in the doorbell record
 * change, as its sequence number does with each event. The first arming may be all zeroes, so the
 * word starts out with the sequence number that comes before 0.
 */
void hca_start_cq(struct hca_object *cq, struct hca_ring ring, bool ignores_overrun)
{
	const __be32 word = htobe32(LAST_ARM_SEQUENCE);

	cq->cq = (struct hca_cq){ ring, ignores_overrun, .spent_arming = LAST_ARM_SEQUENCE };
	dma_write(cq, ring.doorbell + ARM_RECORD_OFFSET, &word, sizeof(word));
}

static bool has_room(struct hca_object *object)
{
	struct hca_cq *cq = &object->cq;
	uint32_t polled;

	if (cq->ignores_overrun || cq->overrun)
		return !cq->overrun;
	polled = dma_read_be32(object, cq->ring.doorbell, cq->ring.next);
	if (((cq->ring.next - polled) & NUMBER_MASK) < cq->ring.count)
		return true;
	cq->overrun = true;
	object->events |= 1U << IBV_EVENT_CQ_ERR;
	return false;
}

/* In a CQE of 128 bytes the first half is for payload. The byte with the owner bit goes last. */
void hca_complete(struct hca_object *cq, struct mlx5_cqe64 *cqe, uint8_t opcode, bool solicited,
		  const void *payload)
{
	const size_t last = offsetof(struct mlx5_cqe64, op_own);
	uint32_t length = be32toh(cqe->byte_cnt);
	struct hca_ring *ring;
	uint64_t address;

	if (!cq || !has_room(cq))
		return;
	ring = &cq->cq.ring;
	address = hca_entry(ring, ring->next) + ring->stride - sizeof(*cqe);
	cqe->op_own = opcode << 4 | (solicited ? SOLICITED_BIT : 0) | !!(ring->next & ring->count);
	if (payload && length <= sizeof(*cqe) / 2) {
		memcpy(cqe, payload, length);
		cqe->op_own |= MLX5_INLINE_SCATTER_32;
	} else if (payload) {
		dma_write(cq, address - sizeof(*cqe), payload, length);
		cqe->op_own |= MLX5_INLINE_SCATTER_64;
	}
	dma_write(cq, address, cqe, last);
	dma_write(cq, address + last, &cqe->op_own, 1);
	ring->next++;
	if (solicited || opcode == MLX5_CQE_REQ_ERR || opcode == MLX5_CQE_RESP_ERR)
		cq->cq.after_solicited = ring->next;
}

/* Those that public bug reports show beside each status. */
static uint8_t vendor_syndrome(uint8_t syndrome)
{
	static const uint8_t vendor[UINT8_MAX + 1] = {
		[MLX5_CQE_SYNDROME_LOCAL_PROT_ERR] = 0x53,
		[MLX5_CQE_SYNDROME_WR_FLUSH_ERR] = 0xf9,
		[MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = 0x8a,
		[MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR] = 0x88,
		[MLX5_CQE_SYNDROME_REMOTE_OP_ERR] = 0x89,
		[MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = 0x81,
		[MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = 0x87,
	};

	return vendor[syndrome];
}

void hca_complete_in_error(const struct hca_object *qp, uint8_t cqe_opcode, uint8_t send_opcode,
			   uint16_t index, uint8_t syndrome)
{
	uint32_t cq = cqe_opcode == MLX5_CQE_REQ_ERR ? qp->qp.send_cq : qp->qp.receive_cq;
	union {
		struct mlx5_err_cqe error;
		struct mlx5_cqe64 plain;
	} cqe = { .error = {
			  .srqn = htobe32(qp->qp.user_index),
			  .vendor_err_synd = vendor_syndrome(syndrome),
			  .syndrome = syndrome,
			  .s_wqe_opcode_qpn = htobe32((uint32_t)send_opcode << 24 | qp->number),
			  .wqe_counter = htobe16(index),
		  } };

	hca_complete(hca_find(HCA_CQ, cq), &cqe.plain, cqe_opcode, false, NULL);
}

static bool post(int fd, const void *event, size_t size)
{
	return fd >= 0 && write(fd, event, size) == (ssize_t)size;
}

static bool completion_event_is_due(struct hca_object *object)
{
	struct hca_cq *cq = &object->cq;
	uint32_t arming =
		dma_read_be32(object, cq->ring.doorbell + ARM_RECORD_OFFSET, cq->spent_arming);
	uint32_t end = arming & MLX5_CQ_DB_REQ_NOT_SOL ? cq->after_solicited : cq->ring.next;
	uint32_t unseen = (end - arming) & NUMBER_MASK;

	if (arming == cq->spent_arming || !unseen || unseen > NUMBER_MASK / 2)
		return false;
	cq->spent_arming = arming;
	return true;
}

static void tell_through_verbs(const struct hca_object *object, bool completed)
{
	struct object *verbs = object_find(object->number);
	const struct ib_uverbs_comp_event_desc completion = { verbs->user_handle };

	if (completed)
		verbs->cq_events += post(object->channel_fd, &completion, sizeof(completion));
	for (uint32_t left = object->events; left; left &= left - 1) {
		const struct ib_uverbs_async_event_desc event = { verbs->user_handle,
								  __builtin_ctz(left) };

		verbs->async_events += post(object->async_fd, &event, sizeof(event));
	}
}

/* Both kinds of event begin with the queue's handle. Returns how many it took out. */
static uint32_t withdraw(int fd, size_t event_size, uint64_t user_handle)
{
	char events[1 << 16]; /* all that a pipe holds */
	uint32_t withdrawn = 0;
	char path[64];
	ssize_t size;

	/* The program's own descriptor may block. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return 0;
	size = read(fd, events, sizeof(events));
	for (ssize_t at = 0; at < size; at += (ssize_t)event_size) {
		if (memcmp(events + at, &user_handle, sizeof(user_handle)) == 0)
			withdrawn++;
		else
			post(fd, events + at, event_size);
	}
	close(fd);
	return withdrawn;
}

/* As in the kernel, unread events go with their queue, and need not be acknowledged. */
void hca_withdraw_events(const struct hca_object *object)
{
	struct object *verbs = object_find(object->number);

	if (verbs->cq_events)
		verbs->cq_events -=
			withdraw(object->channel_fd, sizeof(struct ib_uverbs_comp_event_desc),
				 verbs->user_handle);
	if (verbs->async_events)
		verbs->async_events -=
			withdraw(object->async_fd, sizeof(struct ib_uverbs_async_event_desc),
				 verbs->user_handle);
}

/* Of DevX's events there are two: a CQ's completion, and a QP's last receive from its SRQ. */
void hca_tell_events(struct hca_object *object)
{
	bool completed = object->kind == HCA_CQ && object->channel_fd >= 0 &&
			 completion_event_is_due(object);

	if (!object->devx)
		tell_through_verbs(object, completed);
	else if (completed || object->events & 1U << IBV_EVENT_QP_LAST_WQE_REACHED)
		post(object->channel_fd, &object->cookie, sizeof(object->cookie));
	object->events = 0;
}
