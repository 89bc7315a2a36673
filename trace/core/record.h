/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Hands a data-path fact to whatever wants it. These keep errno and take no lock but a ring's. */
#pragma once

#include <errno.h>

#include "trace/core/registry.h"
#include "trace/core/ring.h"

/* The device of a context whose pointers we have wrapped. */
static ALWAYS_INLINE const struct tracked_device *record_device(const struct ibv_context *verbs)
{
	const struct tracked_object *context = table_get_known(&registry_table, (uintptr_t)verbs);

	return context->device;
}

/* The counts of a QP or SRQ. */
static ALWAYS_INLINE struct queue_counts *record_counts(const void *queue)
{
	struct shortcut *slot = COUNT_SLOT(counts_by_address, (uintptr_t)queue);

	return shortcut_has(slot, (uintptr_t)queue) ? shortcut_counts(slot) :
						      registry_counts_at(queue);
}

/* A length is 32 bits everywhere but in the sum that a faulty request adds up to. */
static ALWAYS_INLINE uint32_t record_length(uint64_t length)
{
	return likely(length <= UINT32_MAX) ? (uint32_t)length : UINT32_MAX;
}

/* How many SGEs may be read. No device takes so many, and a list said to be longer is not there. */
static ALWAYS_INLINE uint32_t record_readable_sges(const void *list, size_t count)
{
	return likely(list && count <= 1024) ? count : 0;
}

static ALWAYS_INLINE uint32_t record_total_length(const struct ibv_sge *list, uint32_t count)
{
	uint64_t length = 0;

	if (likely(count == 1))
		return list->length;
	for (uint32_t i = 0; i < count; i++)
		length += list[i].length;
	return record_length(length);
}

/* Providers return an errno value, its negative, or -1 with errno set. */
static inline int32_t record_cause(int ret)
{
	return ret >= 0 ? ret : ret == -1 && errno ? errno : -ret;
}

static inline bool record_exceeds_caps(const struct tracked_qp *qp, const struct ev_post_send *wr)
{
	const struct ev_caps *cap = &qp->state.qp.cap;

	return wr->send_flags & IBV_SEND_INLINE ? wr->length > cap->max_inline_data :
						  wr->num_sge > cap->max_send_sge;
}

/* As an ordinary event and an upstream one; `also` says whether it has been packed too. */
void record_event(const struct tracked_device *device, unsigned int wants, enum ev_type type,
		  const void *event, unsigned int also, const struct ibv_qp *qp);

/* The SGEs of a request that has several. `sge` has the fields that they share. */
void record_sges(const struct tracked_device *device, unsigned int wants, uint64_t stamp,
		 struct ev_post_sge sge, const struct ibv_sge *list, uint32_t count);

void record_cq_armed(const struct ibv_cq *cq, bool armed);

/* EV_REQ_NOTIFY_CQ or EV_CQ_EVENT. It also does record_cq_armed(). */
void record_cq_signal(struct ibv_cq *cq, enum ev_type type, bool solicited_only);

void record_bind(const struct tracked_device *device, const struct ev_post_send *wr,
		 const struct ibv_mw *mw, const struct ibv_mw_bind_info *info);

/*
 * An event of the fault class, after this thread's packed records. A refused post gets its thread
 * and caller here, and the first from each caller takes the core's lock.
 */
void record_fault(const struct tracked_device *device, enum ev_type type, const void *event);

/*
 * Reserves the ring if a quick path may be used: only packed records are wanted, cpu_counter() can
 * stamp them, and no call is needed.
 */
static ALWAYS_INLINE struct packed_ring *record_quick_ring(const struct tracked_device *device)
{
	if (likely((device_wants(device) & WANT_REQUESTS) == ring_quick_wants))
		return ring_cached(device);
	return NULL;
}

/* All records of one call have one stamp. */
static ALWAYS_INLINE uint64_t record_stamp(unsigned int wants)
{
	return wants & WANT_PACKED ? ring_stamp() : 0;
}

/* Reserves a ring to pack into, or gives NULL. */
static ALWAYS_INLINE struct packed_ring *record_ring(const struct tracked_device *device,
						     unsigned int wants)
{
	return wants & WANT_PACKED ? ring_reserve(device) : NULL;
}

/* `list` has the request's `count` SGEs, of which there is a record each if they are several. */
static ALWAYS_INLINE void record_send_at(unsigned int wants, const struct tracked_device *device,
					 uint64_t stamp, const struct ibv_qp *qp,
					 const struct ev_post_send *wr, const struct ibv_sge *list,
					 uint32_t count)
{
	struct packed_ring *ring = record_ring(device, wants);

	if (ring)
		RING_PUT(ring, send, stamp, wr);
	if (wants & (WANT_EVENTS | WANT_UPSTREAM))
		record_event(device, wants, EV_POST_SEND, wr, ring ? ALSO_PACKED : 0, qp);
	if (unlikely(count > 1))
		record_sges(device, wants, stamp,
			    (struct ev_post_sge){ .wr_id = wr->wr_id, .qp_num = wr->qp_num }, list,
			    count);
}

static ALWAYS_INLINE void record_send(unsigned int wants, const struct tracked_device *device,
				      const struct ibv_qp *qp, const struct ev_post_send *wr,
				      const struct ibv_sge *list, uint32_t count)
{
	record_send_at(wants, device, record_stamp(wants), qp, wr, list, count);
}
