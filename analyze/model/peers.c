// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Joins the two ends of each connection. Those that name each other are joined as soon as both are
 * seen. What is left at the end is joined on less, as an address may be the very mistake.
 */
#include "analyze/model/addresses.h"
#include "analyze/model/private.h"

/*
 * Thousands of QPs may fit a search, as when a number is used again and again. It looks at
 * FREE_STEPS of them. Beyond that all searches share SHARED_STEPS, which keeps the time of a report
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

static struct map_key ends_key(const struct host *host, uint32_t qp_num, uint32_t dest_qp_num)
{
	return MAP_KEY((uintptr_t)host, (uint64_t)qp_num << 32 | dest_qp_num);
}

static struct map_key unpaired_key(const struct qp *qp)
{
	return ends_key(qp->process->host, qp->pub.qp_num, qp->pub.attr.dest_qp_num);
}

void peers_leave(struct qp *qp)
{
	struct map *unpaired_qps = &qp->device->model->unpaired_qps;
	struct qp *earlier;

	if (!qp->unpaired)
		return;
	earlier = map_get(unpaired_qps, unpaired_key(qp));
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
	if (one->peer || other->peer || one->device->model->joins_no_peers)
		return;
	peers_leave(one);
	peers_leave(other);
	point_at(one, other);
	point_at(other, one);
}

/* Of equals, the earliest: with clocks far apart, one host may be several connections on. */
static bool pairs_better(const struct qp *qp, const struct qp *other, const struct qp *best)
{
	int lead = best ? likeness(qp, other) - likeness(qp, best) : 1;

	return lead ? lead > 0 :
		      other->process->host == best->process->host ||
			       other->pub.index < best->pub.index;
}

void peers_join(struct qp *qp)
{
	struct model *model = qp->device->model;
	const host_list *hosts;
	struct qp *best = NULL;
	unsigned int steps = 0;

	directory_add_lid(model, qp->process->host, qp->pub.local.lid, 0);
	if (gid_is_known(&qp->pub.local.sgid))
		directory_add_gid(model, qp->process->host, &qp->pub.local.sgid);
	if (qp->peer || qp->unpaired || !is_connected(qp))
		return;
	qp->next_unpaired = map_get(&model->unpaired_qps, unpaired_key(qp));
	qp->unpaired = model_put(model, &model->unpaired_qps, unpaired_key(qp), qp);
	hosts = directory_hosts(model, &qp->pub.attr.av);
	array_for_each(hosts, host) {
		struct qp *other =
			map_get(&model->unpaired_qps,
				ends_key(*host, qp->pub.attr.dest_qp_num, qp->pub.qp_num));

		for (; other && may_search(qp, steps++); other = other->next_unpaired)
			if (other->unpaired && reaches(qp, other) && reaches(other, qp) &&
			    lived_together(qp, other) && pairs_better(qp, other, best))
				best = other;
	}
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

/* The QPs of one number that an address leads to, as one QP looks for them. */
struct peer_search {
	struct qp *from;
	const struct ev_av *av;
	uint32_t qp_num;
	/* 0 if it will not do; else the higher the better. Of equals, the latest is taken. */
	int (*score)(const struct peer_search *search, const struct qp *other);
	int highest; /* that it can give, if that is known */
	int64_t time;
};

static struct qp *run_search(const struct peer_search *search)
{
	struct model *model = search->from->device->model;
	const host_list *hosts = directory_hosts(model, search->av);
	struct qp *best = NULL;
	unsigned int steps = 0;
	int best_score = 0;

	array_for_each(hosts, host) {
		struct qp *other = directory_latest(model, *host, search->qp_num);

		for (; other && may_search(search->from, steps++);
		     other = directory_earlier(other)) {
			int score = search->score(search, other);

			if (!score || av_leads_to(search->av, other) != VERDICT_YES)
				continue;
			if (!best || score > best_score ||
			    (score == best_score && other->pub.index > best->pub.index)) {
				best = other;
				best_score = score;
			}
			if (score == search->highest)
				break;
		}
	}
	return best;
}

static bool has_type_of(const struct qp *qp, const struct qp *other)
{
	return other->pub.info.qp_type == qp->pub.info.qp_type;
}

static int score_as_named(const struct peer_search *search, const struct qp *other)
{
	const struct qp *qp = search->from;

	return !other->datagram && lived_together(qp, other) ? likeness(qp, other) : 0;
}

static int score_as_target(const struct peer_search *search, const struct qp *other)
{
	const struct qp *qp = search->from;

	return has_type_of(qp, other) && lived_together(qp, other) ? likeness(qp, other) : 0;
}

static int is_live(const struct peer_search *search, const struct qp *other)
{
	return !other->pub.ended && has_type_of(search->from, other);
}

struct qp *peers_target(struct qp *from, const struct ev_av *av, uint32_t qp_num)
{
	if (from->device->model->joins_no_peers)
		return NULL;
	return run_search(&(struct peer_search){ from, av, qp_num, is_live, 1 });
}

struct qp *peers_destination(struct qp *from, const struct ev_av *av, uint32_t qp_num)
{
	return run_search(&(struct peer_search){ from, av, qp_num, score_as_target });
}

static bool seeks_peer(const struct qp *qp)
{
	return !qp->peer && is_connected(qp);
}

/* As an address may be wrong, those that are left are listed again, by their numbers alone. */
static void relist_unpaired(struct model *model)
{
	map_clear(&model->unpaired_qps, NULL);
	array_for_each(&model->qps, slot) {
		struct qp *qp = *slot;
		struct map_key key = ends_key(NULL, qp->pub.qp_num, qp->pub.attr.dest_qp_num);

		qp->unpaired = false;
		if (!seeks_peer(qp))
			continue;
		qp->next_unpaired = map_get(&model->unpaired_qps, key);
		model_put(model, &model->unpaired_qps, key, qp);
	}
}

static void join_mutual(struct qp *qp)
{
	struct qp *other = map_get(&qp->device->model->unpaired_qps,
				   ends_key(NULL, qp->pub.attr.dest_qp_num, qp->pub.qp_num));
	struct qp *best = NULL;

	for (int n = 0; other && may_search(qp, n); other = other->next_unpaired, n++)
		if (is_mutual(qp, other) && lived_together(qp, other) &&
		    (!best || likeness(qp, other) > likeness(qp, best)))
			best = other;
	if (best) {
		point_at(qp, best);
		point_at(best, qp);
	}
}

static void join_one_way(struct qp *qp)
{
	struct qp *other = NULL;

	if (is_connected(qp))
		other = run_search(&(struct peer_search){
			qp, &qp->pub.attr.av, qp->pub.attr.dest_qp_num, score_as_named });
	else if (qp->target_qp_num && !qp->many_targets)
		other = run_search(&(struct peer_search){ qp, qp->target_av, qp->target_qp_num,
							  score_as_target });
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

static int had_begun(const struct peer_search *search, const struct qp *other)
{
	int64_t doubt = clock_doubt(search->from->process, other->process);

	return has_type_of(search->from, other) &&
	       (doubt < 0 || other->pub.created <= search->time + doubt);
}

/* The QP that a failed datagram was for, even if it had ended: the latest that had begun. */
static struct qp *destination_of(const struct incident *incident)
{
	return run_search(&(struct peer_search){ incident->qp, &incident->remote_av,
						 incident->remote_qp_num, had_begun, 1,
						 incident->event.time });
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
	relist_unpaired(model);
	array_for_each(&model->qps, qp)
		if (seeks_peer(*qp))
			join_mutual(*qp);
	map_clear(&model->unpaired_qps, NULL);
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
