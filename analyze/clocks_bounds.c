// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Gathers, from connections and messages, what on one host came before what on another. */
#include <sys/param.h>

#include "analyze/clocks_private.h"

/* How many of each connection's first messages are timed. */
#define SAMPLES 32
/* And how many more at most, spread evenly over all its messages. */
#define SPREAD_SAMPLES 64

/* When a message's request was posted and completed, at one end. */
struct timing {
	int64_t posted;
	int64_t completed;
};

/* Of the messages whose numbers are multiples of 2^shift. */
struct spread_samples {
	unsigned int shift;
	struct timing timings[SPREAD_SAMPLES];
};

struct samples {
	struct timing sends[SAMPLES];
	struct timing receives[SAMPLES];
	struct spread_samples later_sends;
	struct spread_samples later_receives;
};

/* More would only take memory. Beyond these, a host gets a few, each to another host. */
#define SAMPLED_QPS 16384
#define SAMPLED_PER_HOST 6

/* A receive that fails for its length has met a message, just as one that succeeds. */
static bool shows_message(const struct qp *qp, const struct model_retired *retired)
{
	/* A send that was never seen to complete still came before its receive. */
	if (retired->outcome == MODEL_ABANDONED && retired->queue == EV_QUEUE_SEND)
		return qp_is_reliable(qp) && opcode_needs_receive(retired->request->opcode);
	if (retired->outcome > MODEL_IMPLIED || !retired->request->id)
		return false;
	if (retired->queue == EV_QUEUE_SEND)
		return !retired->status && opcode_needs_receive(retired->request->opcode);
	return !retired->status ||
	       (retired->status == IBV_WC_LOC_LEN_ERR && qp->failure &&
		qp->failure->event.time == retired->time && qp->failure->suspects.count == 1);
}

static void add_spread(struct spread_samples *spread, uint64_t number, struct timing timing)
{
	for (; number >> spread->shift >= SPREAD_SAMPLES; spread->shift++)
		for (size_t i = 1; i < SPREAD_SAMPLES; i++)
			spread->timings[i] =
				2 * i < SPREAD_SAMPLES ? spread->timings[2 * i] : (struct timing){};
	if (number >> spread->shift << spread->shift == number)
		spread->timings[number >> spread->shift] = timing;
}

static struct timing spread_timing(const struct spread_samples *spread, uint64_t number)
{
	uint64_t index = number >> spread->shift;

	return index < SPREAD_SAMPLES && index << spread->shift == number ? spread->timings[index] :
									    (struct timing){};
}

static bool deserves_samples(const struct estimate *estimate, const struct qp *qp)
{
	if (!clocks_is_between_hosts(qp))
		return (!qp->peer || qp->datagram) && estimate->samples.count < SAMPLED_QPS;
	return estimate->samples.count < SAMPLED_QPS || clocks_is_sampled(estimate, qp->peer) ||
	       (estimate->clocks[clocks_host(qp)].sampled < SAMPLED_PER_HOST &&
		!map_get(&estimate->sampled_pairs,
			 MAP_KEY(clocks_host(qp), clocks_host(qp->peer))));
}

/* NULL if the QP is to have none. */
static struct samples *find_samples(struct estimate *estimate, const struct qp *qp)
{
	struct samples *samples = map_get(&estimate->samples, MAP_KEY(0, qp->pub.index));

	if (samples || !deserves_samples(estimate, qp))
		return samples;
	samples = map_obtain(&estimate->samples, MAP_KEY(0, qp->pub.index), sizeof(*samples));
	estimate->failed |= !samples;
	if (qp->peer &&
	    !map_get(&estimate->sampled_pairs, MAP_KEY(clocks_host(qp), clocks_host(qp->peer)))) {
		estimate->clocks[clocks_host(qp)].sampled++;
		estimate->failed |=
			!map_put(&estimate->sampled_pairs,
				 MAP_KEY(clocks_host(qp), clocks_host(qp->peer)), estimate);
	}
	return samples;
}

void clocks_time_message(void *data, const struct model_retired *retired)
{
	struct estimate *estimate = data;
	const struct qp *qp = qp_of(retired->qp);
	bool send = retired->queue == EV_QUEUE_SEND;
	struct samples *samples;
	struct timing timing;
	uint64_t number;

	if (qp && retired->outcome != MODEL_ABANDONED && clocks_is_between_hosts(qp))
		estimate->clocks[clocks_host(qp)].heard = retired->time;
	if (!qp || !shows_message(qp, retired) ||
	    !queue_is_counted(send ? &qp->sq : &qp->rq, qp->process))
		return;
	number = send ? retired->request->message : qp->messages_received - !retired->status;
	samples = find_samples(estimate, qp);
	if (!samples)
		return;
	timing = (struct timing){ retired->request->posted,
				  retired->outcome == MODEL_ABANDONED ? 0 : retired->time };
	if (number < SAMPLES)
		(send ? samples->sends : samples->receives)[number] = timing;
	else if (qp_is_reliable(qp))
		add_spread(send ? &samples->later_sends : &samples->later_receives, number, timing);
}

static int64_t without_drift(const struct estimate *estimate, uint32_t host, int64_t time)
{
	const struct host_clock *clock = &estimate->clocks[host];

	return time + (int64_t)(clock->drift * (double)(time - clock->start));
}

double clocks_host_span(const struct estimate *estimate, uint32_t host)
{
	return (double)(estimate->model->hosts.items[host]->pub.last_time -
			estimate->clocks[host].start) +
	       1;
}

/* Both directions of a pair are timed by the clock of its first host. */
static void time_bound(const struct estimate *estimate, struct bound *bound, int64_t earlier,
		       int64_t later)
{
	uint32_t host = MIN(bound->from, bound->to);
	int64_t since = (host == bound->from ? earlier : later) - estimate->clocks[host].start;

	drift_add(bound->points, (double)since / clocks_host_span(estimate, host), earlier - later);
}

/* What `first` did at `earlier` came before what `second` did at `later`, each by its own clock. */
static void add_bound(struct estimate *estimate, const struct qp *first, int64_t earlier,
		      const struct qp *second, int64_t later, bool sure)
{
	uint32_t from = first->process->host->pub.index, to = second->process->host->pub.index;
	struct bound *bound;

	if (earlier <= 0 || later <= 0 || llabs(earlier - later) >= UNBOUNDED / 4)
		return;
	earlier = without_drift(estimate, from, earlier);
	later = without_drift(estimate, to, later);
	bound = map_obtain(&estimate->bounds, MAP_KEY(from, to),
			   sizeof(*bound) + estimate->timing_bounds * sizeof(*bound->points));
	estimate->failed |= !bound;
	if (!bound)
		return;
	if (bound->from == bound->to)
		*bound = (struct bound){ from, to, -UNBOUNDED, -UNBOUNDED };
	if (sure && estimate->timing_bounds)
		time_bound(estimate, bound, earlier, later);
	if (sure && earlier - later > bound->least)
		bound->least = earlier - later;
	if (earlier - later > bound->presumed)
		bound->presumed = earlier - later;
}

static void before(struct estimate *estimate, const struct qp *first, int64_t earlier,
		   const struct qp *second, int64_t later)
{
	add_bound(estimate, first, earlier, second, later, true);
}

static void bound_by_messages(struct estimate *estimate, const struct qp *qp, const struct qp *peer)
{
	const struct samples *ours = map_get(&estimate->samples, MAP_KEY(0, qp->pub.index));
	const struct samples *theirs = map_get(&estimate->samples, MAP_KEY(0, peer->pub.index));

	for (int i = 0; ours && theirs && i < SAMPLES; i++) {
		before(estimate, qp, ours->sends[i].posted, peer, theirs->receives[i].completed);
		if (qp_is_reliable(qp))
			before(estimate, peer, theirs->receives[i].posted, qp,
			       ours->sends[i].completed);
	}
	for (uint64_t i = 0; ours && theirs && i < SPREAD_SAMPLES; i++) {
		const struct timing *send = &ours->later_sends.timings[i];
		struct timing receive =
			spread_timing(&theirs->later_receives, i << ours->later_sends.shift);

		before(estimate, qp, send->posted, peer, receive.completed);
		before(estimate, peer, receive.posted, qp, send->completed);
	}
}

/* Then the nth datagram that was received cannot be older than the nth that it sent. */
static bool is_only_source(const struct qp *qp, const struct qp *target)
{
	return !target->many_sources && target->messages_received <= qp->messages_sent &&
	       (!target->source_qp_num || target->source_qp_num == qp->pub.qp_num);
}

static void bound_by(struct estimate *estimate, const struct qp *qp)
{
	const struct qp *peer = qp->peer;

	if (!peer || peer->process->host == qp->process->host)
		return;
	/* A QP is addressed only once it exists, unless its number was foreseen. */
	add_bound(estimate, peer, peer->pub.created, qp,
		  qp->datagram ? qp->first_post : qp->entered[IBV_QPS_RTR], false);
	/* A datagram's target has been given its port and Q_Key too. */
	if (qp->datagram)
		add_bound(estimate, peer, peer->entered[IBV_QPS_INIT], qp, qp->first_post, false);
	if (qp->datagram ? is_only_source(qp, peer) : peer->peer == qp)
		bound_by_messages(estimate, qp, peer);
	if (peer->peer != qp || !qp_is_reliable(qp))
		return;
	/* A request succeeds only while the peer can answer. */
	before(estimate, peer, peer->entered[IBV_QPS_RTR], qp, qp->first_success);
	if (queue_is_anchored(&qp->sq, qp->process) || !qp->process->losses.any.end) {
		before(estimate, qp, qp->last_success_posted, peer, peer->first_flush);
		before(estimate, qp, qp->last_success_posted, peer, peer->destroyed_by);
	}
	/* The request that broke the peer was posted before the peer saw that. */
	if (qp->failure && qp->failure->suspects.count && qp->failure->sure &&
	    !qp_reached(peer, IBV_QPS_ERR) &&
	    qp->failure->event.as.completion.status == IBV_WC_REM_ACCESS_ERR)
		before(estimate, qp, qp->failure->suspects.items[0].request.posted, peer,
		       peer->first_flush);
}

/* The requests that a digest keeps are too few, and seldom the same at both ends. */
static void bound_by_sample(void *estimate, const struct flow *sender, const struct flow *receiver)
{
	if (!clocks_is_between_hosts(sender->qp))
		return;
	before(estimate, sender->qp, sender->sample.posted, receiver->qp,
	       receiver->sample.completed);
	before(estimate, receiver->qp, receiver->sample.posted, sender->qp,
	       sender->sample.completed);
}

void clocks_gather_bounds(struct estimate *estimate)
{
	array_for_each(&estimate->model->qps, qp)
		bound_by(estimate, *qp);
	flow_index_messages(&estimate->replay.index, bound_by_sample, estimate);
}
