// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Makes the rest of a long pass cheap. Drift shows only in messages from all through the trace, but
 * a few connections between two hosts show it as well as all of them do. So the busiest are
 * followed, and the requests of the others no longer reach the model. To the model, a muted QP
 * looks as if its trace had ended, so the bounds that it has given stay true.
 */
#include "analyze/clocks_private.h"

/* From one host to another. */
#define FOLLOWED_PER_PAIR 2

struct followed_qps {
	const struct qp *qps[FOLLOWED_PER_PAIR]; /* the busiest first */
};

static enum muting muting_of(const struct estimate *estimate, const struct qp *qp)
{
	return qp->pub.index < estimate->qp_mutings.count ?
		       estimate->qp_mutings.items[qp->pub.index] :
		       MUTING_NONE;
}

static bool is_process_muted(const struct estimate *estimate, const struct process *process)
{
	return process->pub.index < estimate->muted_processes.count &&
	       estimate->muted_processes.items[process->pub.index];
}

static bool is_connected(const struct qp *qp)
{
	return qp->peer && qp->peer->peer == qp && !qp->pub.ended && !qp->peer->pub.ended;
}

/* Messages that are timed count first, as nothing else shows a drift. */
static bool is_busier(const struct estimate *estimate, const struct qp *qp, const struct qp *other)
{
	uint64_t ours = clocks_is_sampled(estimate, qp) ? qp->messages_sent : 0;
	uint64_t theirs = clocks_is_sampled(estimate, other) ? other->messages_sent : 0;

	return ours != theirs ? ours > theirs : qp->pub.sends.posted > other->pub.sends.posted;
}

static bool find_busiest(const struct estimate *estimate, struct map *pairs)
{
	array_for_each(&estimate->model->qps, listed) {
		const struct qp *qp = *listed;
		struct followed_qps *followed;

		if (!is_connected(qp) || !clocks_is_between_hosts(qp) || muting_of(estimate, qp) ||
		    is_process_muted(estimate, qp->process) ||
		    is_process_muted(estimate, qp->peer->process))
			continue;
		followed = map_obtain(pairs, MAP_KEY(clocks_host(qp), clocks_host(qp->peer)),
				      sizeof(*followed));
		if (!followed)
			return false;
		for (int i = 0; qp && i < FOLLOWED_PER_PAIR; i++) {
			const struct qp *other = followed->qps[i];

			if (!other || is_busier(estimate, qp, other)) {
				followed->qps[i] = qp;
				qp = other;
			}
		}
	}
	return true;
}

static bool lengthen(flags_t *flags, size_t count)
{
	while (flags->count < count)
		if (!array_add(flags))
			return false;
	return true;
}

static void follow(struct estimate *estimate, const struct qp *qp)
{
	estimate->qp_mutings.items[qp->pub.index] = MUTING_NONE;
	estimate->muted_processes.items[qp->process->pub.index] = false;
}

void clocks_mute(struct estimate *estimate, bool whole_processes)
{
	const struct model *model = estimate->model;
	struct map pairs = {};

	if (!find_busiest(estimate, &pairs) || !lengthen(&estimate->qp_mutings, model->qp_count) ||
	    !lengthen(&estimate->muted_processes, model->process_count)) {
		estimate->failed = true;
		map_clear(&pairs, free);
		return;
	}
	array_for_each(&model->qps, listed) {
		const struct qp *qp = *listed;
		bool remote = clocks_is_between_hosts(qp);

		if (!is_connected(qp))
			continue;
		/* An SRQ's receives cannot be told apart by QP. */
		if (!qp->srq && !qp->peer->srq)
			estimate->qp_mutings.items[qp->pub.index] =
				remote ? MUTING_REDUNDANT : MUTING_USELESS;
		if (whole_processes)
			estimate->muted_processes.items[qp->process->pub.index] = true;
	}
	map_for_each(&pairs, entry) {
		const struct followed_qps *followed = entry->value;

		for (int i = 0; i < FOLLOWED_PER_PAIR && followed->qps[i]; i++) {
			follow(estimate, followed->qps[i]);
			follow(estimate, followed->qps[i]->peer);
		}
	}
	map_clear(&pairs, free);
	estimate->muting = true;
}

static uint32_t qp_num_of(const struct event *event)
{
	switch (event->type) {
	case EV_POST_SEND:
		return event->as.post_send.qp_num;
	case EV_POST_RECV:
		return event->as.post_recv.qp_num;
	case EV_POST_SGE:
		return event->as.post_sge.qp_num;
	case EV_COMPLETION:
		return event->as.completion.qp_num;
	default:
		return 0;
	}
}

enum muting clocks_muting_of(const struct estimate *estimate, const struct event *event)
{
	const struct model *model = estimate->model;
	uint32_t source = event->source->index;
	const struct device *device;
	const struct qp *qp;

	if (ev_infos[event->type].class != EV_CLASS_DATA || source >= model->sources.count ||
	    !(device = model->sources.items[source]))
		return MUTING_NONE;
	if (is_process_muted(estimate, device->process))
		return MUTING_REDUNDANT;
	qp = device->qps.capacity ? *qp_table_slot(&device->qps, qp_num_of(event)) : NULL;
	return qp ? muting_of(estimate, qp) : MUTING_NONE;
}
