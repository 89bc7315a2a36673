// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each fact of the form "this on one host came before that on another" bounds the difference of
 * their clocks. The hosts are then placed one by one, the most tightly bound first.
 *
 * If no fixed offsets satisfy all the facts, the clocks drift. The same facts then bound the
 * differences of their rates (drift.h), and the hosts are placed by rate in the same way. The
 * offsets are found again with the drift taken out.
 */
#include "analyze/clocks.h"

#include <sys/param.h>

#include "analyze/drift.h"
#include "analyze/model/state.h"

/* How many of each connection's first messages are timed. */
#define SAMPLES 32
/* And how many more at most, spread evenly over all its messages. */
#define SPREAD_SAMPLES 64
/*
 * The hosts are placed after FIRST_CHECK events, and again each time that the count doubles. The
 * pass ends early once all are placed within GOOD_ENOUGH, or at all after PATIENCE events.
 */
#define FIRST_CHECK (1U << 16)
#define GOOD_ENOUGH (100 * (int64_t)NS_PER_US)
#define PATIENCE (1U << 22)
/* It never ends with more than this of the trace to come. Clocks may drift so much meanwhile. */
#define MOST_UNREAD_NS (10 * (int64_t)NS_PER_S)
#define USUAL_DRIFT 100e-6
/* No working clock drifts more. While hosts are placed by rate, a rate of 1 is RATE_UNIT. */
#define MOST_DRIFT 1e-3
#define RATE_UNIT 1e12
#define SPREAD_STEPS (1U << 25)
#define UNBOUNDED (INT64_MAX / 4)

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

/* The offset of `to` less that of `from` is at least `least`. */
struct bound {
	uint32_t from;
	uint32_t to;
	int64_t least;
	int64_t presumed; /* the same, counting also what programs nearly always do */
	struct drift_points points[]; /* one, while `timing_bounds` is set */
};

struct placing {
	int64_t low;
	int64_t high;
	int64_t inherited; /* the error of the hosts that bound it */
	bool placed;
};

struct host_clock {
	int64_t start; /* its first event */
	double drift;
};

struct estimate {
	const struct reader *reader;
	struct model *model;
	uint32_t hosts;
	struct map samples; /* by QP */
	struct map bounds;
	struct placing *placings;
	struct clock_correction *corrections;
	struct host_clock *clocks;
	uint64_t events;
	int64_t unread; /* the time left when the pass ended early */
	bool timing_bounds;
	int64_t contradiction; /* the most by which a host's bounds cross */
	bool failed;
};

/* Enough to tie every host; more would only take memory. */
#define SAMPLED_QPS 16384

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

static void on_retired(void *data, const struct model_retired *retired)
{
	struct estimate *estimate = data;
	const struct qp *qp = qp_of(retired->qp);
	bool send = retired->queue == EV_QUEUE_SEND;
	struct samples *samples;
	struct timing timing;
	uint64_t number;

	if (!qp || !shows_message(qp, retired) ||
	    !queue_is_counted(send ? &qp->sq : &qp->rq, qp->process))
		return;
	number = send ? retired->request->message : qp->messages_received - !retired->status;
	if (estimate->samples.count >= SAMPLED_QPS &&
	    !map_get(&estimate->samples, MAP_KEY(0, qp->pub.index)))
		return;
	samples = map_obtain(&estimate->samples, MAP_KEY(0, qp->pub.index), sizeof(*samples));
	timing = (struct timing){ retired->request->posted,
				  retired->outcome == MODEL_ABANDONED ? 0 : retired->time };
	if (!samples)
		estimate->failed = true;
	else if (number < SAMPLES)
		(send ? samples->sends : samples->receives)[number] = timing;
	else if (qp_is_reliable(qp))
		add_spread(send ? &samples->later_sends : &samples->later_receives, number, timing);
}

static int64_t without_drift(const struct estimate *estimate, uint32_t host, int64_t time)
{
	const struct host_clock *clock = &estimate->clocks[host];

	return time + (int64_t)(clock->drift * (double)(time - clock->start));
}

static double host_span(const struct estimate *estimate, uint32_t host)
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

	drift_add(bound->points, (double)since / host_span(estimate, host), earlier - later);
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

/* A presumption counts unless it contradicts the bound from the other side. */
static int64_t least_of(const struct estimate *estimate, const struct bound *bound)
{
	const struct bound *back = map_get(&estimate->bounds, MAP_KEY(bound->to, bound->from));

	return back && bound->presumed + back->presumed > 0 && bound->least > -UNBOUNDED ?
		       bound->least :
		       bound->presumed;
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

/* Leaves the clock alone if nothing contradicts it. */
static struct clock_correction choose(const struct placing *placing)
{
	int64_t low = placing->low, high = placing->high, offset;
	bool closed = low > -UNBOUNDED && high < UNBOUNDED;

	if (low <= 0 && high >= 0)
		offset = 0;
	else if (closed)
		offset = low + (high - low) / 2;
	else
		offset = low > 0 ? low : high;
	if (!closed || placing->inherited < 0)
		return (struct clock_correction){ offset, -1 };
	low = llabs(offset - low);
	high = llabs(high - offset);
	return (struct clock_correction){ offset, placing->inherited + (low > high ? low : high) };
}

static void inherit(struct placing *placing, int64_t error)
{
	if (placing->inherited >= 0 && (error < 0 || error > placing->inherited))
		placing->inherited = error;
}

static void place(struct estimate *estimate, uint32_t host, struct clock_correction correction)
{
	estimate->corrections[host] = correction;
	estimate->placings[host].placed = true;
	map_for_each(&estimate->bounds, entry) {
		const struct bound *bound = entry->value;
		struct placing *to = &estimate->placings[bound->to];
		struct placing *from = &estimate->placings[bound->from];
		int64_t least;

		if (bound->from != host && bound->to != host)
			continue;
		least = least_of(estimate, bound);
		if (bound->from == host && correction.offset + least > to->low) {
			to->low = correction.offset + least;
			inherit(to, correction.error);
		} else if (bound->to == host && correction.offset - least < from->high) {
			from->high = correction.offset - least;
			inherit(from, correction.error);
		}
	}
}

/*
 * Carries the bounds on through hosts that are not placed yet. Where messages go one way round a
 * ring, a host is bound closely from its other side only by the whole way round.
 */
static void spread_bounds(struct estimate *estimate, uint64_t *steps)
{
	bool changed = true;

	for (uint32_t sweep = 0; changed && sweep < estimate->hosts && *steps < SPREAD_STEPS;
	     sweep++) {
		changed = false;
		*steps += estimate->bounds.count;
		map_for_each(&estimate->bounds, entry) {
			const struct bound *bound = entry->value;
			struct placing *to = &estimate->placings[bound->to];
			struct placing *from = &estimate->placings[bound->from];
			int64_t least = least_of(estimate, bound);

			if (to->placed || from->placed || least == -UNBOUNDED)
				continue;
			if (llabs(from->low) < UNBOUNDED / 2 && from->low <= from->high &&
			    from->low + least > to->low) {
				to->low = from->low + least;
				changed = true;
			}
			if (llabs(to->high) < UNBOUNDED / 2 && to->low <= to->high &&
			    to->high - least < from->high) {
				from->high = to->high - least;
				changed = true;
			}
		}
	}
}

/* Returns the largest error, or -1 if some host is not tied to the first. */
static int64_t place_all(struct estimate *estimate)
{
	struct placing *placings = estimate->placings;
	uint64_t steps = 0;
	int64_t worst = 0;

	estimate->contradiction = 0;
	for (uint32_t i = 0; i < estimate->hosts; i++)
		placings[i] = (struct placing){ -UNBOUNDED, UNBOUNDED };
	for (uint32_t round = 0; round < estimate->hosts; round++) {
		struct clock_correction correction;
		struct placing *next = NULL;

		for (struct placing *p = placings; p < placings + estimate->hosts; p++)
			if (!p->placed && (!next || p->high - p->low < next->high - next->low))
				next = p;
		if (!next)
			break;
		correction = choose(next);
		estimate->contradiction = MAX(estimate->contradiction, next->low - next->high);
		if (correction.error < 0 && round)
			worst = -1;
		else if (worst >= 0 && correction.error > worst)
			worst = correction.error;
		/* The first of a group of hosts is the others' reference. */
		if (next->high - next->low == 2 * UNBOUNDED)
			map_for_each(&estimate->bounds, entry)
				if (((struct bound *)entry->value)->from == next - placings)
					correction.error = 0;
		place(estimate, next - placings, correction);
		if (next->high - next->low == 2 * UNBOUNDED)
			spread_bounds(estimate, &steps);
	}
	return worst;
}

static void gather_bounds(struct estimate *estimate)
{
	array_for_each(&estimate->model->qps, qp)
		bound_by(estimate, *qp);
}

static int64_t solve(struct estimate *estimate)
{
	gather_bounds(estimate);
	return place_all(estimate);
}

/* The least rate of `to` against `from`, in RATE_UNITs. */
static int64_t least_rate(const struct estimate *estimate, const struct bound *bound)
{
	const struct bound *back = map_get(&estimate->bounds, MAP_KEY(bound->to, bound->from));
	double span = host_span(estimate, MIN(bound->from, bound->to)), most = MOST_DRIFT * span;
	double least = -most, growth = 0;

	if (back && drift_least_growth(bound->points, back->points, &growth) && growth < most)
		least = MAX(least, growth);
	if (drift_trend(bound->points, &growth) && growth < most)
		least = MAX(least, growth - DRIFT_TOLERANCE_NS);
	if (back && drift_trend(back->points, &growth) && -growth < most)
		least = MAX(least, -growth - DRIFT_TOLERANCE_NS);
	return least > -most ? (int64_t)(least / span * RATE_UNIT) : -UNBOUNDED;
}

static void solve_anew(struct estimate *estimate)
{
	map_clear(&estimate->bounds, free);
	solve(estimate);
}

static void follow_drift(struct estimate *estimate)
{
	int64_t contradiction = estimate->contradiction;

	map_clear(&estimate->bounds, free);
	estimate->timing_bounds = true;
	gather_bounds(estimate);
	estimate->timing_bounds = false;
	map_for_each(&estimate->bounds, entry) {
		struct bound *bound = entry->value;

		bound->least = bound->presumed = least_rate(estimate, bound);
	}
	place_all(estimate);
	for (uint32_t i = 0; i < estimate->hosts; i++)
		estimate->clocks[i].drift = (double)estimate->corrections[i].offset / RATE_UNIT;
	solve_anew(estimate);
	if (estimate->contradiction < contradiction)
		return;
	/* Drift is not the cause. */
	for (uint32_t i = 0; i < estimate->hosts; i++)
		estimate->clocks[i].drift = 0;
	solve_anew(estimate);
}

static int on_event(void *data, const struct event *event)
{
	struct estimate *estimate = data;
	uint64_t events = ++estimate->events;
	uint32_t host = event->source->host_index;
	int64_t worst, unread;

	if (model_add_event(estimate->model, event))
		return 1;
	if (unlikely(!estimate->clocks[host].start))
		estimate->clocks[host].start = event->time;
	if (events < FIRST_CHECK || events & (events - 1))
		return 0;
	unread = reader_host_end(estimate->reader, host) - event->time;
	worst = unread > MOST_UNREAD_NS ? -1 : solve(estimate);
	if (worst < 0 || ((worst > GOOD_ENOUGH || !estimate->samples.count) && events < PATIENCE))
		return 0;
	estimate->unread = MAX(unread, 0);
	return 1;
}

static int on_gap(void *data, const struct event_gap *gap)
{
	return model_add_gap(((struct estimate *)data)->model, gap);
}

static int estimate_offsets(struct estimate *estimate, struct reader *reader, struct error *error)
{
	const struct reader_visitor visitor = { .event = on_event,
						.gap = on_gap,
						.data = estimate };

	estimate->model =
		model_create(&(struct model_observer){ .retired = on_retired, .data = estimate });
	if (!estimate->model || !estimate->placings || !estimate->corrections ||
	    !estimate->clocks || !model_describe_hosts(estimate->model, reader))
		return error_set(error, "out of memory");
	if (reader_run(reader, READER_ALL, &visitor, error) < 0 ||
	    model_finish(estimate->model, error))
		return -1;
	solve(estimate);
	if (estimate->contradiction)
		follow_drift(estimate);
	for (uint32_t i = 0; i < estimate->hosts; i++) {
		struct clock_correction *correction = &estimate->corrections[i];

		correction->drift = estimate->clocks[i].drift;
		if (correction->error > 0)
			correction->error += (int64_t)(USUAL_DRIFT * (double)estimate->unread);
	}
	return estimate->failed ? error_set(error, "out of memory") : 0;
}

bool model_describe_hosts(struct model *model, const struct reader *reader)
{
	for (uint32_t i = 0; i < reader_host_count(reader); i++) {
		struct model_host *host = model_host(model, i, reader_host_name(reader, i));

		if (!host)
			return false;
		for (int type = 0; type < EV_TYPES; type++)
			host->records[type] = reader_host_records(reader, i, type);
	}
	return true;
}

int clocks_correct(struct reader *reader, struct clock_correction *corrections, struct error *error)
{
	struct estimate estimate = { .reader = reader, .hosts = reader_host_count(reader) };
	int status;

	if (estimate.hosts < 2) {
		if (corrections && estimate.hosts)
			corrections[0] = (struct clock_correction){};
		return 0;
	}
	for (uint32_t i = 0; i < estimate.hosts; i++) {
		reader_correct_clock(reader, i, 0);
		reader_correct_drift(reader, i, 0, 0);
	}
	estimate.clocks = calloc(estimate.hosts, sizeof(*estimate.clocks));
	estimate.placings = calloc(estimate.hosts, sizeof(*estimate.placings));
	estimate.corrections = calloc(estimate.hosts, sizeof(*estimate.corrections));
	status = estimate_offsets(&estimate, reader, error);
	for (uint32_t i = 0; !status && i < estimate.hosts; i++) {
		reader_correct_clock(reader, i, estimate.corrections[i].offset);
		reader_correct_drift(reader, i, estimate.clocks[i].drift, estimate.clocks[i].start);
		if (corrections)
			corrections[i] = estimate.corrections[i];
	}
	model_destroy(estimate.model);
	map_clear(&estimate.samples, free);
	map_clear(&estimate.bounds, free);
	free(estimate.clocks);
	free(estimate.placings);
	free(estimate.corrections);
	return status;
}
