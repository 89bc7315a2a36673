// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "format/events/packer.h"

static enum packed_kind kind_of(enum packer_group group)
{
	if (group < PACKER_RECVS)
		return PACKED_SEND;
	if (group < PACKER_COMPLETIONS)
		return group == PACKER_RECVS ? PACKED_RECV : PACKED_SGE;
	if (group < PACKER_NOTIFIES)
		return PACKED_COMPLETION;
	return group == PACKER_NOTIFIES ? PACKED_NOTIFY : PACKED_CQ_EVENT;
}

/* The hints stay. A wrong one only leads to a slot of another series, or of none. */
void packer_reset(struct packer *packer)
{
	for (uint32_t i = 0, used = packer->used; i < used; i++)
		packer->slots[i].series = 0;
	memset(packer->newest, 0, sizeof(packer->newest));
	atomic_store_explicit(&packer->used, 0, memory_order_relaxed);
	packer->stamp = 0;
}

static ALWAYS_INLINE struct packing begin_in_free_slot(struct packer *packer, uint8_t *at,
						       uint64_t stamp, enum packer_group group)
{
	uint32_t number = packer->used, newest = packer->newest[group];
	struct packing record = packer_begin_in(packer, at, stamp, number);

	atomic_store_explicit(&packer->used, number + 1, memory_order_relaxed);
	packer->newest[group] = number + 1;
	if (newest) {
		*record.slot = packer->slots[newest - 1].last;
		record.at = packer_item(record.at, PACKED_COPY, (int8_t)(newest - 1));
	} else {
		*record.slot = (struct packed_slot){};
		packer_cell(&record, PACKED_KIND, kind_of(group));
	}
	return record;
}

struct packing packer_begin_elsewhere(struct packer *packer, uint8_t *at, uint64_t stamp,
				      uint64_t series)
{
	enum packer_group group = series % PACKER_GROUPS;
	uint32_t hash = packer_hash(series), number = packer->hints[hash ^ 1];
	uint64_t rival = packer->slots[packer->hints[hash]].series;
	struct packing record;

	if (packer->slots[number].series == series)
		return packer_begin_in(packer, at, stamp, number);
	/* A slot is kept back for each group, which may not have had one yet. */
	if (packer->newest[group] && packer->used >= PACKED_SLOTS - PACKER_GROUPS)
		record = packer_begin_in(packer, at, stamp, packer->newest[group] - 1);
	else
		record = begin_in_free_slot(packer, at, stamp, group);
	number = packer->newest[group] - 1;
	/* Of two series with one hash, the later has the hint next door. */
	packer->hints[hash ^ (rival && packer_hash(rival) == hash)] = number;
	packer->slots[number].series = series;
	packer_cell(&record, PACKED_QP_NUM, series / PACKER_GROUPS - 1);
	return record;
}

static uint8_t *put_cq(struct packer *packer, uint8_t *at, uint64_t stamp, enum packer_group group,
		       struct ev_notify e)
{
	struct packing record = packer_begin(packer, at, stamp, packer_series(0, group));

	packer_cell(&record, PACKED_DETAIL, e.solicited_only);
	packer_cell(&record, PACKED_CQ, e.cq);
	return record.at;
}

uint8_t *packer_put(struct packer *packer, uint8_t *at, uint64_t stamp, enum ev_type type,
		    const void *event)
{
	switch (type) {
	case EV_POST_SEND:
		return PACKER_PUT(send, packer, at, stamp, event);
	case EV_POST_RECV:
		return PACKER_PUT(recv, packer, at, stamp, event);
	case EV_POST_SGE:
		return PACKER_PUT(sge, packer, at, stamp, event);
	case EV_COMPLETION:
		return PACKER_PUT(completion, packer, at, stamp, event);
	case EV_REQ_NOTIFY_CQ:
		return put_cq(packer, at, stamp, PACKER_NOTIFIES, *(const struct ev_notify *)event);
	default:
		return put_cq(packer, at, stamp, PACKER_CQ_EVENTS,
			      (struct ev_notify){ ((const struct ev_cq_event *)event)->cq });
	}
}
