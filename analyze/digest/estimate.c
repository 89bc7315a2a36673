// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Divides each flow's idle time into own time, waiting and transit, as analyze/stats/waits.c would
 * have done with every request. The total is exact; the shares are those of the flow's samples,
 * each of which stands for as many requests as it was unlikely to be kept. A flow with no sample
 * has the shares of its process's like flows.
 *
 * A message that its sender did not sample tells something too. Had it followed a long pause, the
 * sender would have kept it. So it was sent soon after the one before, and then lay in the CQ.
 */
#include "analyze/digest/estimate.h"

#include "analyze/stats/waits_private.h"

/* Fewer samples than this make no path and no spells. */
#define LEAST_SAMPLES 4
#define MOST_TRANSITS 32
#define SIZE_CLASSES 16

struct shares {
	double own;
	double unsure; /* part of `own` */
	double waiting;
	double transit;
};

struct late_poll {
	int64_t end;
	int64_t length;
	double times;
};

struct estimation {
	struct waits *waits;
	const struct flow_index *index;
	uint32_t *transits; /* by an outgoing flow's place: its usual transit, or 0 */

	/* Of the current process. */
	struct rank_time *rank;
	struct shares pooled[FLOW_KINDS];
	ARRAY(struct shares) of_flows;
	ARRAY(struct late_poll) late_polls;
};

/* Steps on to the sample of that number, and says whether there is one. */
static bool seek_number(struct flow *flow, bool *more, bool *begun, uint64_t number)
{
	while (*more && (!*begun || flow->sample.number < number)) {
		*more = flow_next_sample(flow);
		*begun = true;
	}
	return *more && flow->sample.number == number;
}

/* Until either end saw it complete; 0 if they may both have polled late. */
static int64_t transit_of(const struct flow_sample *send, const struct flow_sample *receive)
{
	int64_t start = MAX(send->posted, receive->posted);
	int64_t seen = MIN(send->completed, receive->completed), length = MAX(seen - start, 1);

	if (length < QUICK_NS || (MAX(send->completed, receive->completed) - seen < length / 2 &&
				  MIN(send->calm, receive->calm) >= length / 2))
		return length;
	return 0;
}

struct timed_sample {
	int64_t length;
	double times;
	uint8_t size_class;
};

struct timed_samples {
	struct timed_sample kept[MOST_TRANSITS];
	size_t count;
	struct {
		double all;
		double timed;
		double sum;
		size_t samples;
	} classes[SIZE_CLASSES];
};

static int by_length(const void *left, const void *right)
{
	const struct timed_sample *a = left, *b = right;

	return (a->length > b->length) - (a->length < b->length);
}

/* `size_class` is SIZE_CLASSES for all. */
static int64_t median_transit(const struct timed_samples *timed, unsigned int size_class)
{
	double total = 0, seen = 0;

	for (int round = 0; round < 2; round++) {
		for (const struct timed_sample *s = timed->kept; s < timed->kept + timed->count;
		     s++) {
			if (size_class != SIZE_CLASSES && s->size_class != size_class)
				continue;
			*(round ? &seen : &total) += s->times;
			if (round && 2 * seen >= total)
				return s->length;
		}
	}
	return 0;
}

static void time_messages(struct flow *sender, struct flow *receiver, struct timed_samples *timed)
{
	bool more = true, begun = false;

	while (flow_next_sample(sender)) {
		const struct flow_sample *send = &sender->sample, *receive = &receiver->sample;
		struct timed_sample sample = { .size_class = send->size_class % SIZE_CLASSES };
		__typeof__(*timed->classes) *class = &timed->classes[sample.size_class];

		if (!send->completed || !seek_number(receiver, &more, &begun, send->number))
			continue;
		sample.length = transit_of(send, receive);
		sample.times = flows_message_weight(sender, receiver);
		class->all += sample.times;
		if (!sample.length)
			continue;
		class->timed += sample.times;
		class->sum += sample.times * (double)sample.length;
		class->samples++;
		/* Once they are too many, each later one takes the place of some other. */
		timed->kept[timed->count < MOST_TRANSITS ?
				    timed->count++ :
				    (size_t)(sample_chance(sender->qp, 1, send->number) *
					     (MOST_TRANSITS - 1))] = sample;
	}
	qsort(timed->kept, timed->count, sizeof(*timed->kept), by_length);
}

static struct wait_pair *pair_of(struct estimation *e, const struct qp *qp, const struct qp *peer)
{
	return obtain_pair(e->waits, obtain_rank(e->waits, qp->pub.process),
			   peer ? obtain_rank(e->waits, peer->pub.process) : &e->waits->unrecorded);
}

/* A path as its sender alone sees it. */
struct saved_path {
	uint64_t size_class, count, bytes, sum, median;
};

static void add_path(struct estimation *e, const struct flow *flow, const struct saved_path *saved)
{
	struct wait_pair *pair = pair_of(e, flow->qp, flow->qp->peer);
	struct path_time *path = pair ? obtain_path(e->waits, pair, flow->qp, saved->size_class,
						    flow->kind == FLOW_ONE_SIDED) :
					NULL;

	if (!path || !saved->count || saved->count > UINT32_MAX - path->count)
		return;
	path->count += saved->count;
	path->bytes += saved->bytes;
	path->sum += (int64_t)MIN(saved->sum, (uint64_t)(INT64_MAX - path->sum));
	if (counters_add(&path->transits, MIN(saved->median, TRANSIT_BUCKETS - 1), saved->count))
		e->waits->out_of_memory = true;
}

/* Its sender may have polled late, so a message's transit comes from both ends' samples. */
static bool correct_path(struct saved_path *path, const struct timed_samples *timed)
{
	const __typeof__(*timed->classes) *class = &timed->classes[path->size_class];
	uint64_t size = path->bytes / path->count;

	if (class->samples < LEAST_SAMPLES)
		return false;
	path->count = (uint64_t)((double)path->count * class->timed / class->all + 0.5);
	path->bytes = path->count * size;
	path->sum =
		(uint64_t)MIN(class->sum / class->timed * (double)path->count, (double)path->sum);
	path->median = transit_bucket(median_transit(timed, path->size_class));
	return true;
}

static void time_flow(struct estimation *e, size_t place)
{
	struct flow flow = flow_at(e->index, place), partner;
	struct timed_samples timed;
	uint64_t most = 0;
	int64_t usual = 0;

	if (!flow_is_outgoing(flow.kind) || flow.paths.at == flow.paths.end)
		return;
	timed.count = 0;
	memset(timed.classes, 0, sizeof(timed.classes));
	if (flow.kind == FLOW_SENDS && flow_partner(e->index, place, &partner) &&
	    flows_in_step(&flow, &partner))
		time_messages(&flow, &partner, &timed);
	while (flow.paths.at < flow.paths.end) {
		struct saved_path path;

		path.size_class = bytes_get_number(&flow.paths) % SIZE_CLASSES;
		path.count = bytes_get_number(&flow.paths);
		path.bytes = bytes_get_number(&flow.paths);
		path.sum = bytes_get_number(&flow.paths);
		path.median = bytes_get_number(&flow.paths) % TRANSIT_BUCKETS;
		if (flow.paths.failed || !path.count || path.count > UINT32_MAX)
			break;
		/* A long time that no sample confirms may be a late poll. */
		if (path.count > most && (flow.kind == FLOW_ONE_SIDED || !flow.qp->peer ||
					  path.median < transit_bucket(QUICK_NS))) {
			most = path.count;
			usual = (int64_t)3 << (TRANSIT_SHIFT + path.median - 1);
		}
		if (flow.qp->peer && (flow.kind == FLOW_ONE_SIDED || correct_path(&path, &timed)))
			add_path(e, &flow, &path);
	}
	usual = median_transit(&timed, SIZE_CLASSES) ?: usual;
	e->transits[place] = MIN(usual, UINT32_MAX);
}

/* What ended a sample's idle time. */
struct ending {
	int64_t sent;
	int64_t arrived;
	double chance; /* that the sample was kept and is used */
	bool guessed;
};

static void share_out(struct estimation *e, struct shares *shares, const struct flow *flow,
		      struct ending ending)
{
	const struct flow_sample *sample = &flow->sample;
	int64_t end = sample->completed, begin = end - sample->idle, lay = end - ending.arrived;
	int64_t waited = MIN(MAX(ending.sent, begin), end) - begin;
	int64_t part = flow->kind == FLOW_TICKETS ? LATE_SEND_PART : LATE_PART;
	double times = 1 / ending.chance;
	struct late_poll *late;

	if (sample->idle < BRIEF_NS ? ending.arrived > begin :
				      lay < BRIEF_NS || lay <= (ending.arrived - begin) / part) {
		shares->waiting += times * (double)waited;
		shares->transit += times * (double)(sample->idle - waited);
		return;
	}
	shares->own += times * (double)sample->idle;
	shares->unsure += ending.guessed ? times * (double)sample->idle : 0;
	if (sample->idle >= BRIEF_NS && (late = checked(e->waits, array_add(&e->late_polls))))
		*late = (struct late_poll){ end, sample->idle, times };
}

static void share_outgoing(struct estimation *e, size_t place, struct flow *flow,
			   struct shares *shares)
{
	const struct flow_sample *send = &flow->sample;
	struct flow partner;
	bool more = flow->kind == FLOW_SENDS && flow_partner(e->index, place, &partner) &&
		    flows_in_step(flow, &partner);
	bool begun = false;

	while (flow_next_sample(flow)) {
		struct ending ending = { send->posted, send->completed, flow_chance(flow),
					 !e->transits[place] || flow->kind == FLOW_ONE_SIDED };

		if (!send->completed || !send->idle)
			continue;
		if (more && seek_number(&partner, &more, &begun, send->number)) {
			ending.sent =
				MAX(send->posted, MIN(partner.sample.posted, send->completed));
			ending.arrived = MIN(ending.arrived, partner.sample.completed);
		}
		ending.arrived = MIN(ending.arrived, ending.sent + e->transits[place]);
		share_out(e, shares, flow, ending);
	}
}

/* When the latest sampled message before that time was posted, if it is of the interval; or 0. */
static int64_t seek_time(struct flow *sender, bool *more, bool *begun, const struct flow_sample *in)
{
	int64_t posted = 0;

	while (*more && (!*begun || sender->sample.posted <= in->completed)) {
		posted = sender->sample.posted;
		*more = flow_next_sample(sender);
		*begun = true;
	}
	return posted > in->completed - in->interval ? posted : 0;
}

/* Datagrams often leave two hosts' clocks untied. */
static bool have_common_time(const struct flow *one, const struct flow *other)
{
	const struct model_host *a = &one->qp->process->host->pub,
				*b = &other->qp->process->host->pub;

	return a == b || (a->clock_error >= 0 && b->clock_error >= 0);
}

static void share_incoming(struct estimation *e, size_t place, struct flow *flow,
			   struct shares *shares)
{
	const struct flow_sample *in = &flow->sample;
	struct flow sender;
	bool paired = flow_partner(e->index, place, &sender), more = paired, begun = false;
	bool in_step = paired && flows_in_step(flow, &sender);
	int64_t transit = paired ? e->transits[e->index->entries.items[place].partner - 1] : 0;
	double threshold = paired ? 2 * sender.owner->threshold : 0;

	if (paired && flow->kind == FLOW_RECEIVES && !have_common_time(flow, &sender)) {
		shares->waiting = (double)flow->idle;
		return;
	}
	/* A peer that writes nothing gives no tickets. */
	if (!paired && (flow->kind != FLOW_TICKETS || !flow->qp->peer))
		return;
	while (flow_next_sample(flow)) {
		double chance =
			in_step ? sample_chance(flow->qp, flow->remote_qp_num, in->number) : 1;
		struct ending ending = { .chance = flow_chance(flow),
					 .guessed = paired && !transit };

		if (!in->idle || (double)in->interval < threshold * chance)
			continue;
		if ((double)in->interval < threshold)
			ending.chance = MIN(ending.chance, (double)in->interval / threshold);
		if (!in_step)
			ending.sent = seek_time(&sender, &more, &begun, in);
		else if (seek_number(&sender, &more, &begun, in->number))
			ending.sent = sender.sample.posted;
		/* Without evidence, a message is not taken to have lain in the CQ. */
		if (!ending.sent && !in_step && flow->kind == FLOW_RECEIVES)
			ending.sent = in->completed;
		ending.sent = ending.sent ?: in->completed - in->interval;
		ending.arrived = ending.sent + transit;
		share_out(e, shares, flow, ending);
	}
}

static double sum_of(const struct shares *shares)
{
	return shares->own + shares->waiting + shares->transit;
}

static void charge_flow(struct estimation *e, size_t place, const struct shares *sampled)
{
	struct flow flow = flow_at(e->index, place);
	uint32_t other = e->index->entries.items[place].partner;
	const struct qp *peer = flow.qp->peer;
	bool outgoing = flow_is_outgoing(flow.kind);
	struct shares shares = sum_of(sampled) ? *sampled : e->pooled[flow.kind];
	struct rank_time *rank = e->rank;
	int64_t own, waiting;
	struct wait_pair *pair;

	if (flow.qp->datagram)
		peer = other && !outgoing ? e->index->entries.items[other - 1].qp : NULL;
	if (!sum_of(&shares) || (!peer && !outgoing))
		shares = outgoing ? (struct shares){ .transit = 1 } :
				    (struct shares){ .waiting = 1 };
	own = (int64_t)((double)flow.idle * shares.own / sum_of(&shares));
	waiting = MIN((int64_t)((double)flow.idle * shares.waiting / sum_of(&shares)),
		      flow.idle - own);
	rank->own += own;
	rank->own_unsure += (int64_t)((double)flow.idle * shares.unsure / sum_of(&shares));
	rank->waiting += waiting;
	rank->transit += flow.idle - own - waiting;
	pair = pair_of(e, flow.qp, peer);
	if (!pair)
		return;
	pair->direct += waiting;
	if (flow.kind == FLOW_TICKETS && peer)
		pair->peer->caused_unsure += waiting;
	pair->long_waits += (uint64_t)((double)flow.long_idles * shares.waiting / sum_of(&shares));
	pair->sends += outgoing ? flow.count : 0;
	pair->datagrams += outgoing && flow.qp->datagram ? flow.count : 0;
	pair->receives += flow.kind == FLOW_RECEIVES ? flow.count : 0;
}

/* `own` is the time that they are to make up. */
static void count_late_polls(struct estimation *e, int64_t own)
{
	double sum = 0, carried = 0.5;

	array_for_each(&e->late_polls, late)
		sum += late->times * (double)late->length;
	array_for_each(&e->late_polls, late) {
		double times = late->times * MIN((double)own / sum, 1);
		uint64_t whole;

		if (late->times > 1 && e->late_polls.count < LEAST_SAMPLES)
			continue;
		carried += times;
		whole = (uint64_t)MIN(carried, 0x1p40);
		carried -= (double)whole;
		count_spells(e->rank, late->end, late->length, whole);
	}
}

static void estimate_process(struct estimation *e, const struct saved_flows *saved)
{
	int64_t sure;

	e->rank = obtain_rank(e->waits, &saved->process->pub);
	if (!e->rank)
		return;
	flows_load_time(saved, e->rank);
	sure = e->rank->own;
	memset(e->pooled, 0, sizeof(e->pooled));
	e->of_flows.count = e->late_polls.count = 0;
	for (size_t place = saved->first; place < saved->first + saved->count; place++) {
		struct shares *shares = checked(e->waits, array_add(&e->of_flows)), *pooled;
		struct flow flow = flow_at(e->index, place);

		if (!shares)
			return;
		if (flow.samples.at == flow.samples.end)
			continue;
		(flow_is_outgoing(flow.kind) ? share_outgoing : share_incoming)(e, place, &flow,
										shares);
		pooled = &e->pooled[flow.kind];
		*pooled =
			(struct shares){ pooled->own + shares->own, pooled->unsure + shares->unsure,
					 pooled->waiting + shares->waiting,
					 pooled->transit + shares->transit };
	}
	for (size_t i = 0; i < e->of_flows.count; i++)
		charge_flow(e, saved->first + i, &e->of_flows.items[i]);
	count_late_polls(e, e->rank->own - sure);
}

void waits_estimate(struct waits *waits, const struct flow_index *index)
{
	struct estimation e = { waits, index,
				calloc(index->entries.count + 1, sizeof(*e.transits)) };

	if (!checked(waits, e.transits))
		return;
	for (size_t i = 0; i < index->entries.count; i++)
		time_flow(&e, i);
	array_for_each(&index->processes, saved)
		if (*saved)
			estimate_process(&e, *saved);
	free(e.transits);
	free(e.of_flows.items);
	free(e.late_polls.items);
	waits_trace_causes(waits);
}
