// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * When each send moved. An unsignalled one is known to have succeeded only when a later one
 * completes, which under UCX may be seconds later, or never. But it has arrived once the peer's
 * receive completes. That time is kept here until the send is retired.
 */
#include "analyze/model/state.h"
#include "analyze/stats/internal.h"

struct delivery_time {
	uint64_t id; /* of the send */
	int64_t time;
};

void deliveries_note(struct stats *stats, const struct model_retired *receive)
{
	const struct qp *from = qp_of(receive->message->from);
	struct delivery_time *delivery;
	struct stats_qp *entry;

	if (!from->skips_signals || !qp_is_reliable(from) || !from->sq.requests.count ||
	    request_at(&from->sq.requests, 0)->id > receive->message->id)
		return;
	entry = stats_obtain_qp(stats, &from->pub);
	if (!entry)
		return;
	delivery = fifo_push(&entry->deliveries, sizeof(*delivery));
	if (delivery)
		*delivery = (struct delivery_time){ receive->message->id, receive->time };
	else
		stats->out_of_memory = true;
}

static int64_t find_time(struct stats_qp *entry, const struct model_retired *send)
{
	const struct model_request *request = send->request;
	const struct delivery_time *next = NULL;
	struct fifo *fifo = &entry->deliveries;

	while (fifo->count && (next = fifo_at(fifo, 0, sizeof(*next)))->id <= request->id) {
		fifo_pop(fifo, sizeof(*next));
		if (next->id == request->id && send->outcome != MODEL_COMPLETED)
			return next->time;
	}
	if (send->outcome == MODEL_COMPLETED)
		return entry->last_send_completion = send->time;
	/* Sends arrive in order, so a later message's arrival vouches for a write, though not a
	 * read. */
	if (send->outcome == MODEL_ABANDONED && (!fifo->count || opcode_reads(request->opcode)))
		return 0;
	return MAX(request->posted, entry->last_send_completion) ?: send->time;
}

int64_t deliveries_take(struct stats_qp *entry, const struct model_retired *send)
{
	int64_t time = find_time(entry, send);

	fifo_trim(&entry->deliveries, qp_of(send->qp)->device->model->qps.count);
	return time;
}
