/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Makes up batches, in either format. The product no longer writes format 1, so that is here. */
#pragma once

#include "analyze/event.h"
#include "format/events/packed_format1.h"
#include "format/events/packer.h"

#define FORMAT1_BATCH_RECORDS 128

/* Zeroed is empty. */
struct batch_maker {
	int format;
	struct packer packer;
	struct format1_record records[FORMAT1_BATCH_RECORDS + 1];
	uint8_t escaped[PACKED_ESCAPED_ROOM];
};

static inline uint64_t format1_halves(uint32_t low, uint32_t high)
{
	return low | (uint64_t)high << 32;
}

static inline uint64_t format1_head(enum format1_kind kind, uint32_t qp_num, uint32_t length)
{
	return format1_halves(kind | qp_num << 8, length);
}

static inline int format1_store(struct format1_record *record, const uint64_t words[7])
{
	uint64_t bits = 0;

	for (int i = 6; i >= 0; i--) {
		record->words[i] = htole64(words[i] | FORMAT1_LOW_BITS);
		bits = bits * 2 + (words[i] & FORMAT1_LOW_BITS);
	}
	record->words[7] = htole64(bits | FORMAT1_LOW_BITS << 7);
	return 1;
}

#define FORMAT1_STORE(record, ...) format1_store(record, (uint64_t[7]){ __VA_ARGS__ })

static inline int format1_put_send(struct format1_record *record, uint64_t stamp,
				   const struct ev_post_send *e)
{
	bool datagram = e->ah || e->remote_qkey;

	FORMAT1_STORE(
		record, stamp,
		format1_head(datagram ? FORMAT1_DATAGRAM : FORMAT1_SEND, e->qp_num, e->length),
		e->wr_id, e->addr, datagram ? e->ah : e->remote_addr,
		format1_halves(e->lkey, datagram ? e->remote_qkey : e->rkey),
		format1_halves(e->remote_qpn, e->num_sge | (uint32_t)e->opcode << 16 |
						      (uint32_t)e->send_flags << 24));
	if (!datagram || !(e->remote_addr || e->rkey))
		return 1;
	return 1 + FORMAT1_STORE(record + 1, stamp, FORMAT1_REMOTE, 0, 0, e->remote_addr,
				 format1_halves(0, e->rkey));
}

/* Returns how many records it took. */
static inline int format1_put(struct format1_record *record, uint64_t stamp, enum ev_type type,
			      const union ev_any *event)
{
	const struct ev_post_recv *recv = &event->post_recv;
	const struct ev_post_sge *sge = &event->post_sge;
	const struct ev_completion *wc = &event->completion;

	switch (type) {
	case EV_POST_SEND:
		return format1_put_send(record, stamp, &event->post_send);
	case EV_POST_RECV:
		return FORMAT1_STORE(record, stamp,
				     format1_head(FORMAT1_RECV, recv->qp_num, recv->length),
				     recv->wr_id, recv->addr, format1_halves(recv->srq, recv->wq),
				     recv->lkey, recv->num_sge);
	case EV_POST_SGE:
		return FORMAT1_STORE(record, stamp,
				     format1_head(FORMAT1_SGE, sge->qp_num, sge->length),
				     sge->wr_id, sge->addr, sge->srq, sge->lkey,
				     format1_halves(sge->index, sge->queue));
	case EV_COMPLETION:
		return FORMAT1_STORE(record, stamp,
				     format1_head(FORMAT1_COMPLETION, wc->qp_num, wc->byte_len),
				     wc->wr_id, format1_halves(wc->cq, wc->src_qp),
				     format1_halves(wc->vendor_err, wc->wc_flags), 0,
				     format1_halves(wc->status, wc->opcode));
	case EV_REQ_NOTIFY_CQ:
		return FORMAT1_STORE(record, stamp, FORMAT1_NOTIFY, 0,
				     format1_halves(event->req_notify_cq.cq,
						    event->req_notify_cq.solicited_only));
	default:
		return FORMAT1_STORE(record, stamp, FORMAT1_CQ_EVENT, 0, event->cq_event.cq);
	}
}

static inline size_t batch_size(const struct batch_maker *maker)
{
	return packer_size(packer_position(&maker->packer));
}

/* Adds an event of the class DATA, and counts it in `header`. Returns whether the batch is full. */
static inline bool batch_add(struct batch_maker *maker, struct ev_batch *header, int format,
			     uint64_t stamp, enum ev_type type, const union ev_any *event)
{
	maker->format = format;
	if (format == 1) {
		header->count += format1_put(&maker->records[header->count], stamp, type, event);
		return header->count >= FORMAT1_BATCH_RECORDS;
	}
	packer_put(&maker->packer, stamp, type, event);
	header->count++;
	return batch_size(maker) >= PACKED_BATCH_BYTES;
}

/* Gives the records to an event whose other fields are set. They last until the next is added. */
static inline void batch_finish(struct batch_maker *maker, struct event *event)
{
	const struct event_source *source = event->source;
	struct ev_batch *header = &event->as.batch;

	if (maker->format == 1) {
		header->records =
			(struct ev_blob){ maker->records, header->count * sizeof(*maker->records) };
		return;
	}
	header->slots = maker->packer.used;
	header->deltas =
		(struct ev_blob){ maker->escaped, packed_escape(maker->escaped, maker->packer.bytes,
								batch_size(maker)) };
	header->check = packed_check(header, source->pid, source->pid_ns, source->device);
	packer_reset(&maker->packer);
}
