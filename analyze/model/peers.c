// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Joins the two ends of each connection. Those that name each other are joined as soon as both are
 * seen. What is left at the end is joined on less, as an address may be the very mistake.
 */
#include "analyze/model/addresses.h"
#include "analyze/model/private.h"

/*
 * In a large job, every host has a QP of the same number. A search looks at FREE_STEPS of them, the
 * latest first. Beyond that all searches share SHARED_STEPS, which keeps the time of a report
 * within bounds. A search that is cut short marks its QP, so that the report can say so.
 */
#define FREE_STEPS 4096
#define SHARED_STEPS (1U << 28)

static bool may_search(struct qp *qp, unsigned int step)
{
	uint32_t *used = &qp->device->model->search_steps;

	if (likely(step < FREE_STEPS))
		return true;
	qp->search_cut |= *used == SHARED_STEPS;
	return *used < SHARED_STEPS && ++*used;
}

static bool is_connected(const struct qp *qp)
{
	return qp_has(qp, IBV_QP_DEST_QPN) && qp_has(qp, IBV_QP_AV);
}

static bool ended_before(const struct qp *one, const struct qp *other, int64_t doubt)
{
	/* One that was there before the recording may have known a QP that has ended since. */
	return other->pub.created && one->pub.ended && one->pub.ended + doubt < other->pub.created;
}

static bool lived_together(const struct qp *one, const struct qp *other)
{
	int64_t doubt = clock_doubt(one->process, other->process);

	return doubt < 0 || (!ended_before(one, other, doubt) && !ended_before(other, one, doubt));
}

static bool psn_agrees(const struct qp *from, const struct qp *to)
{
	return qp_has(from, IBV_QP_SQ_PSN) && qp_has(to, IBV_QP_RQ_PSN) &&
	       psn_of(from->pub.attr.sq_psn) == psn_of(to->pub.attr.rq_psn);
}

static bool names(const struct qp *from, const struct qp *to)
{
	return is_connected(from) && from->pub.attr.dest_qp_num == to->pub.qp_num;
}

static bool reaches(const struct qp *from, const struct qp *to)
{
	return is_connected(from) && av_leads_to(&from->pub.attr.av, to) == VERDICT_YES;
}

/* Among QPs that would do, the higher the likelier. */
static int likeness(const struct qp *one, const struct qp *other)
{
	return 1 + (one->process->host == other->process->host) +
	       2 * (psn_agrees(one, other) + psn_agrees(other, one));
}

static void point_at(struct qp *qp, struct qp *peer)
{
	qp->peer = peer;
	qp->pub.peer = &peer->pub;
}

static struct map_key unpaired_key(const struct qp *qp)
{
	return MAP_KEY(qp->pub.qp_num, qp->pub.attr.dest_qp_num);
}

void peers_leave(struct qp *qp)
{
	struct map *unpaired_qps = &qp->device->model->unpaired_qps;
	struct qp *earlier = map_get(unpaired_qps, unpaired_key(qp));

	if (!qp->unpaired)
		return;
	qp->unpaired = false;
	if (earlier == qp && qp->next_unpaired)
		model_put(qp->device->model, unpaired_qps, unpaired_key(qp), qp->next_unpaired);
	else if (earlier == qp)
		map_remove(unpaired_qps, unpaired_key(qp));
	for (; earlier; earlier = earlier->next_unpaired)
		if (earlier->next_unpaired == qp)
			earlier->next_unpaired = qp->next_unpaired;
}

void peers_pair(struct qp *one, struct qp *other)
{
	if (one->peer || other->peer)
		return;
	peers_leave(one);
	peers_leave(other);
	point_at(one, other);
	point_at(other, one);
}

void peers_join(struct qp *qp)
{
	struct model *model = qp->device->model;
	struct qp *other, *best = NULL;

	if (qp->peer || qp->unpaired || !is_connected(qp))
		return;
	qp->next_unpaired = map_get(&model->unpaired_qps, unpaired_key(qp));
	qp->unpaired = model_put(model, &model->unpaired_qps, unpaired_key(qp), qp);
	other = map_get(&model->unpaired_qps, MAP_KEY(qp->pub.attr.dest_qp_num, qp->pub.qp_num));
	/* Of equals, the earliest: with clocks far apart, one host may be several connections on.
	 */
	for (int n = 0; other && may_search(qp, n); other = other->next_unpaired, n++)
		if (other->unpaired && reaches(qp, other) && reaches(other, qp) &&
		    lived_together(qp, other) &&
		    (!best || likeness(qp, other) >= likeness(qp, best)))
			best = other;
	if (best)
		peers_pair(qp, best);
}

/* They name each other's numbers, and something else shows that this is no chance. */
static bool is_mutual(const struct qp *qp, const struct qp *other)
{
	const struct model_qp_attr *attr = &qp->pub.attr;

	if (other->peer || !names(other, qp))
		return false;
	return reaches(qp, other) || reaches(other, qp) ||
	       (other != qp && psn_agrees(qp, other) && psn_agrees(other, qp) &&
		psn_of(attr->sq_psn) != psn_of(attr->rq_psn));
}

static bool is_named(const struct qp *qp, const struct qp *other)
{
	return reaches(qp, other) && !other->datagram;
}

static struct qp *best_with_number(struct qp *qp, uint32_t qp_num,
				   bool (*fits)(const struct qp *, const struct qp *))
{
	struct qp *other = map_get(&qp->device->model->qps_by_number, MAP_KEY(0, qp_num)),
		  *best = NULL;

	for (int n = 0; other && may_search(qp, n); other = other->same_number, n++)
		if (fits(qp, other) && lived_together(qp, other) &&
		    (!best || likeness(qp, other) > likeness(qp, best)))
			best = other;
	return best;
}

static bool is_target(const struct qp *qp, const struct qp *other)
{
	return other->pub.info.qp_type == qp->pub.info.qp_type &&
	       av_leads_to(qp->target_av, other) == VERDICT_YES;
}

struct qp *peers_target(struct qp *from, const struct ev_av *av, uint32_t qp_num)
{
	struct qp *other = map_get(&from->device->model->qps_by_number, MAP_KEY(0, qp_num));

	for (int n = 0; other && may_search(from, n); other = other->same_number, n++)
		if (!other->pub.ended && other->pub.info.qp_type == from->pub.info.qp_type &&
		    av_leads_to(av, other) == VERDICT_YES)
			return other;
	return NULL;
}

static void join_mutual(struct qp *qp)
{
	struct qp *other = best_with_number(qp, qp->pub.attr.dest_qp_num, is_mutual);

	if (other) {
		point_at(qp, other);
		point_at(other, qp);
	}
}

static void join_one_way(struct qp *qp)
{
	struct qp *other = NULL;

	if (is_connected(qp))
		other = best_with_number(qp, qp->pub.attr.dest_qp_num, is_named);
	else if (qp->target_qp_num && !qp->many_targets)
		other = best_with_number(qp, qp->target_qp_num, is_target);
	if (!other)
		return;
	point_at(qp, other);
	other->many_sources |= other->targeted;
	other->targeted = qp->datagram;
}

/* The QP that names another is its peer too, if that one names no better. */
static void join_back(struct qp *qp)
{
	struct qp *other = qp->peer;

	if (other && !other->peer && is_connected(qp) &&
	    (!is_connected(other) || reaches(other, qp)))
		point_at(other, qp);
}

/* The QP that a failed datagram was for, even if it had ended: the latest that had begun. */
static struct qp *destination_of(const struct incident *incident)
{
	struct qp *from = incident->qp;
	struct qp *other =
		map_get(&from->device->model->qps_by_number, MAP_KEY(0, incident->remote_qp_num));

	for (int n = 0; other && may_search(from, n); other = other->same_number, n++) {
		int64_t doubt = clock_doubt(from->process, other->process);

		if (other->pub.info.qp_type == from->pub.info.qp_type &&
		    av_leads_to(&incident->remote_av, other) == VERDICT_YES &&
		    (doubt < 0 || other->pub.created <= incident->event.time + doubt))
			return other;
	}
	return NULL;
}

size_t model_unsearched_qps(const struct model *model)
{
	size_t count = 0;

	array_for_each(&model->qps, qp)
		count += (*qp)->search_cut && !(*qp)->peer;
	return count;
}

void peers_finish(struct model *model)
{
	array_for_each(&model->qps, qp)
		if (!(*qp)->peer && is_connected(*qp))
			join_mutual(*qp);
	array_for_each(&model->qps, qp)
		if (!(*qp)->peer)
			join_one_way(*qp);
	array_for_each(&model->qps, qp)
		join_back(*qp);
	array_for_each(&model->incidents, slot) {
		struct incident *incident = *slot;

		if (incident->qp)
			incident->peer = incident->remote_qp_num ? destination_of(incident) :
								   incident->qp->peer;
	}
}
