// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Frees what has ended, for a model that runs without end. */
#include "analyze/model/private.h"

static bool is_over(const struct qp *qp, int64_t time)
{
	const struct model_process *process = &qp->process->pub;

	return (qp->pub.ended && qp->pub.ended < time) || (process->ended && process->ended < time);
}

/* Clears every pointer from a QP that stays to one that goes. */
static void drop_links(struct qp *qp, int64_t time)
{
	uint32_t kept = 0;

	if (qp->peer && is_over(qp->peer, time)) {
		qp->peer = NULL;
		qp->pub.peer = NULL;
	}
	for (uint32_t i = 0; i < qp->inbound.count; i++) {
		struct model_message *message = fifo_at(&qp->inbound, i, sizeof(*message));

		if (!is_over(qp_of(message->from), time))
			*(struct model_message *)fifo_at(&qp->inbound, kept++, sizeof(*message)) =
				*message;
	}
	qp->inbound.count = kept;
	notes_clear(&qp->notes);
}

static void unlist(struct qp *qp, int64_t time)
{
	qp_abandon(qp, time);
	peers_leave(qp);
}

static void prune_qps(struct model *model, int64_t time)
{
	size_t kept = 0;

	array_for_each(&model->processes, process)
		(*process)->qps.count = 0;
	array_for_each(&model->qps, qp) {
		if (is_over(*qp, time))
			unlist(*qp, time);
		else
			drop_links(*qp, time);
	}
	array_for_each(&model->qps, slot) {
		struct qp *qp = *slot;

		if (is_over(qp, time)) {
			qp_free(qp);
			continue;
		}
		model->qps.items[kept++] = qp;
		qp->process->qps.items[qp->process->qps.count++] = qp;
	}
	model->qps.count = kept;
	directory_refill(model);
	model->generation++;
}

void model_prune(struct model *model, int64_t time)
{
	size_t kept = 0;

	incidents_forget(model);
	regions_forget(model);
	cm_forget(&model->cm);
	prune_qps(model, time);
	array_for_each(&model->processes, process) {
		if (!(*process)->pub.ended || (*process)->pub.ended >= time) {
			notes_clear(&(*process)->notes);
			model->processes.items[kept++] = *process;
			continue;
		}
		shared_queues_abandon(*process, time);
		process_free(model, *process);
	}
	model->processes.count = kept;
}
