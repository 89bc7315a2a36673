// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "trace/core/record.h"

#include <unistd.h>

#include "trace/core/callers.h"

void record_event(const struct tracked_device *device, unsigned int wants, enum ev_type type,
		  const void *event, unsigned int also, const struct ibv_qp *qp)
{
	const struct sink *sink = device_sink(device);

	if (wants & WANT_EVENTS)
		sink->emit(type, device->name, event, also, NULL);
	if (unlikely(wants & WANT_UPSTREAM)) {
		const struct tracked_qp *known = qp ? registry_find(qp, OBJECT_QP) : NULL;

		sink->emit_upstream(type, device->name, event, known ? &known->state : NULL);
	}
}

void record_sges(const struct tracked_device *device, unsigned int wants, uint64_t stamp,
		 struct ev_post_sge sge, const struct ibv_sge *list, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct packed_ring *ring = record_ring(device, wants);

		sge.addr = list[i].addr;
		sge.length = list[i].length;
		sge.lkey = list[i].lkey;
		sge.index = i;
		if (ring)
			RING_PUT(ring, sge, stamp, &sge);
		record_event(device, wants, EV_POST_SGE, &sge, ring ? ALSO_PACKED : 0, NULL);
	}
}

void record_cq_armed(const struct ibv_cq *cq, bool armed)
{
	struct tracked_resource *known = registry_find(cq, OBJECT_CQ);

	if (known)
		atomic_store_explicit(&known->cq_progress.armed, armed, memory_order_relaxed);
}

void record_cq_signal(struct ibv_cq *cq, enum ev_type type, bool solicited_only)
{
	const struct tracked_device *device = record_device(cq->context);
	unsigned int wants = device_wants(device);
	struct packed_ring *ring = record_ring(device, wants);
	struct ev_notify notify = { registry_id(cq, OBJECT_CQ), solicited_only };
	struct ev_cq_event woken = { notify.cq };
	const void *event = type == EV_CQ_EVENT ? (void *)&woken : &notify;

	record_cq_armed(cq, type == EV_REQ_NOTIFY_CQ);
	if (ring) {
		packer_put(&ring->packer, ring_stamp(), type, event);
		ring_leave(ring);
	}
	record_event(device, wants, type, event, ring ? ALSO_PACKED : 0, NULL);
}

void record_bind(const struct tracked_device *device, const struct ev_post_send *wr,
		 const struct ibv_mw *mw, const struct ibv_mw_bind_info *info)
{
	struct ev_bind_mw event = {
		.wr_id = wr->wr_id,
		.addr = info->addr,
		.length = info->length,
		.mw = registry_id(mw, OBJECT_MW),
		.mr = registry_id(info->mr, OBJECT_MR),
		.qp_num = wr->qp_num,
		.rkey = wr->rkey,
		.access = info->mw_access_flags,
	};

	if (device_wants(device) & WANT_CONTROL)
		device_sink(device)->emit(EV_BIND_MW, device->name, &event, 0, NULL);
}

void record_fault(const struct tracked_device *device, enum ev_type type, const void *event)
{
	unsigned int wants = device_wants(device);
	struct ev_post_failed refusal;

	if (type == EV_POST_FAILED && wants & WANT_FAULTS) {
		refusal = *(const struct ev_post_failed *)event;
		refusal.tid = gettid();
		refusal.caller = callers_find(device_sink(device));
		event = &refusal;
	}
	if (wants & WANT_PACKED)
		rings_flush_thread();
	if (wants & WANT_FAULTS)
		device_sink(device)->emit(type, device->name, event, 0, NULL);
}
