// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * An empty poll has no event, so what a process did between two events is told by the second.
 *
 *  - A completion that was polled soon after its message arrived ends a wait: for the peer until
 *    that posted the message, and then for the network.
 *  - A completion that lay in the CQ for long shows that the process was busy, not polling. The
 *    time is its own.
 *  - A post ends own time too, unless it is a send that closely follows a peer's RDMA write to the
 *    process. That is how NCCL waits: for a ticket in its memory, with no completion.
 *
 * When a message arrived is not recorded. It is taken to need as long as the QP's recent signalled
 * sends did, until the first of the two ends saw them complete. A long transit counts only if
 * both ends saw it end at about the same time, and neither was working meanwhile.
 *
 * The peer that a process waits for may itself have been waiting. So each process remembers a few
 * recent delays, with the origin of each. If the peer's waits since its previous message make up
 * most of a wait for its next, that wait has their origin; otherwise the peer is the origin. A
 * chain of waits is thus charged to its start, at a fixed cost for each link.
 */
#include "analyze/stats/waits.h"

#include <float.h>
#include <sys/param.h>

#include "analyze/model/state.h"

/* Shorter times than this are not followed along a chain, and make no poll late. */
#define BRIEF_NS (20 * (int64_t)NS_PER_US)
/* A poll is late if the message lay for more than 1 / LATE_PART of the time before it came. */
#define LATE_PART 3
/* A send that follows a write may do so by chance, so it must be closer. */
#define LATE_SEND_PART 8
/* How fast the expected transit may grow, so that a few late polls do not pass for a slow path. */
#define TRANSIT_GROWTH 8
/* A transit that is shorter counts though either end may have polled late. */
#define QUICK_NS (500 * (int64_t)NS_PER_US)
#define SMALL_BYTES 1024
/* Libraries acknowledge datagrams from a timer, whether the process works or waits. */
#define ACK_BYTES 8

/* A signalled send, from when it could leave until one of the two ends saw it complete. */
struct transit {
	uint64_t id;
	int64_t start;
	int64_t seen;
	uint32_t bytes;
	bool one_sided;
};

struct qp_time {
	const struct qp *peer; /* as of which `pair` and `path` hold */
	struct rank_time *rank;
	struct wait_pair *pair;
	struct path_time *path; /* the latest */
	int64_t last_message; /* when it was posted */
	int64_t last_arrival;
	int64_t transit; /* expected; 0 until one is measured */
	struct transit unconfirmed; /* a long one, which the receiver has yet to see end */
};

/* What ends a process's time between two events. */
struct arrival {
	struct wait_pair *pair;
	int64_t sent;
	int64_t time;
	bool guessed; /* nothing tells how long the path takes */
	bool from_peer; /* it is the peer's message or write, not the process's own send */
	bool by_post; /* a send shows it, not a completion */
};

static void *checked(struct waits *waits, void *memory)
{
	waits->out_of_memory |= !memory;
	return memory;
}

static struct rank_time *obtain_rank(struct waits *waits, const struct model_process *process)
{
	struct rank_time *rank = waits_of(waits, process);

	if (rank)
		return rank;
	while (waits->ranks.count <= process->index)
		if (!checked(waits, array_add(&waits->ranks)))
			return NULL;
	rank = checked(waits, calloc(1, sizeof(*rank)));
	if (rank)
		rank->process = process;
	return waits->ranks.items[process->index] = rank;
}

static struct wait_pair *obtain_pair(struct waits *waits, struct rank_time *rank,
				     struct rank_time *peer)
{
	struct wait_pair *pair;

	if (!rank || !peer)
		return NULL;
	pair = checked(waits, map_obtain(&waits->pairs, MAP_KEY((uintptr_t)rank, (uintptr_t)peer),
					 sizeof(*pair)));
	if (pair) {
		pair->rank = rank;
		pair->peer = peer;
	}
	return pair;
}

static NOINLINE struct qp_time *join_qp(struct waits *waits, const struct qp *qp)
{
	struct qp_time **slot;

	while (waits->qps.count <= qp->pub.index)
		if (!checked(waits, array_add(&waits->qps)))
			return NULL;
	slot = &waits->qps.items[qp->pub.index];
	if (!*slot && !(*slot = checked(waits, calloc(1, sizeof(**slot)))))
		return NULL;
	**slot = (struct qp_time){ .peer = qp->peer, .rank = obtain_rank(waits, qp->pub.process) };
	(*slot)->pair = obtain_pair(waits, (*slot)->rank,
				    qp->peer ? obtain_rank(waits, qp->peer->pub.process) :
					       &waits->unrecorded);
	return (*slot)->pair ? *slot : NULL;
}

/* NULL when out of memory. */
static ALWAYS_INLINE struct qp_time *obtain_qp(struct waits *waits, const struct qp *qp)
{
	struct qp_time *known =
		likely(qp->pub.index < waits->qps.count) ? waits->qps.items[qp->pub.index] : NULL;

	return likely(known && known->peer == qp->peer && known->pair) ? known : join_qp(waits, qp);
}

/* It takes the place of the one that is shortest for its age. */
static void remember_delay(struct rank_time *rank, int64_t end, struct rank_time *origin, bool work)
{
	struct delay *slot = &rank->delays[rank->latest_delay];
	double least = DBL_MAX;

	if (slot->origin == origin && slot->work == work && rank->last - slot->end < BRIEF_NS) {
		slot->end = end;
		return;
	}
	for (int i = 0; i < RECENT_DELAYS; i++) {
		struct delay *delay = &rank->delays[i];
		double worth = (double)(delay->end - delay->begin) / (double)(end - delay->begin);

		if (worth < least) {
			least = worth;
			rank->latest_delay = i;
		}
	}
	rank->delays[rank->latest_delay] = (struct delay){ rank->last, end, origin, work };
}

/* Whether it surely did not poll for much of that time. */
static bool was_working(const struct rank_time *rank, int64_t begin, int64_t end)
{
	int64_t work = 0;

	for (const struct delay *delay = rank->delays; delay < rank->delays + RECENT_DELAYS;
	     delay++)
		if (delay->work)
			work += MAX(MIN(end, delay->end) - MAX(begin, delay->begin), 0);
	return work > (end - begin) / 2;
}

/* Of a wait of that `length` for a message that the peer had from `begin` to `end` to make. */
static struct rank_time *origin_of(struct rank_time *peer, int64_t begin, int64_t end,
				   int64_t length)
{
	struct rank_time *origin = peer;
	int64_t longest = 0, waits = 0, known = 0;

	for (const struct delay *delay = peer->delays; delay < peer->delays + RECENT_DELAYS;
	     delay++) {
		int64_t overlap = MIN(end, delay->end) - MAX(begin, delay->begin);

		known += MAX(overlap, 0);
		if (overlap <= 0 || delay->origin == peer)
			continue;
		waits += overlap;
		if (overlap > longest) {
			longest = overlap;
			origin = delay->origin;
		}
	}
	return waits > MIN(length, known) / 2 ? origin : peer;
}

static void join_periods(struct rank_time *rank)
{
	for (int i = 1; i < SPELL_PERIODS; i++) {
		rank->periods[i / 2].sum += rank->periods[i].sum;
		rank->periods[i / 2].squares += rank->periods[i].squares;
		rank->periods[i] = (struct spell_period){};
	}
	rank->period_shift++;
}

static NOINLINE void count_spell(struct rank_time *rank)
{
	uint64_t length = rank->spell, since = rank->last - rank->first;
	unsigned int power = 63 - __builtin_clzll(length);
	unsigned int index = (power - SPELL_SHIFT) * 8 + (length >> (power - 3) & 7);
	struct spell_bucket *bucket = &rank->spells[MIN(index, SPELL_BUCKETS - 1)];
	struct spell_period *period;

	bucket->count++;
	bucket->sum += length;
	/* Many short spells between two steps must not hide the length of the steps. */
	if (rank->spell > rank->usual_spell)
		rank->usual_spell = MIN(rank->spell, 2 * rank->usual_spell + (int64_t)NS_PER_MS);
	else
		rank->usual_spell -= rank->spell / 16;
	if (rank->spell < rank->usual_spell / 4)
		return;
	while (since >> rank->period_shift >= SPELL_PERIODS)
		join_periods(rank);
	period = &rank->periods[since >> rank->period_shift];
	period->sum += (double)length;
	period->squares += (double)length * (double)length;
}

static ALWAYS_INLINE void end_spell(struct rank_time *rank)
{
	if (unlikely(rank->spell >> SPELL_SHIFT > 0))
		count_spell(rank);
	rank->spell = 0;
}

/* Whether nothing can be said of the time since its last event. */
static bool is_unseen(struct rank_time *rank, int64_t time)
{
	if (!rank->first)
		rank->first = time;
	return !rank->last || ((const struct process *)rank->process)->losses.any.end > rank->last;
}

static ALWAYS_INLINE void end_own_time(struct rank_time *rank, int64_t time, bool by_post)
{
	int64_t length = time - rank->last;

	if (unlikely(length >= BRIEF_NS)) {
		if (is_unseen(rank, time))
			length = 0;
		else
			remember_delay(rank, time, rank, by_post);
	}
	rank->own += length;
	rank->spell += length;
	rank->last = time;
}

static NOINLINE void end_long_time(struct waits *waits, struct rank_time *rank, int64_t time,
				   const struct arrival *arrival)
{
	int64_t sent = MIN(MAX(arrival->sent, rank->last), time), waited = sent - rank->last;
	int64_t lay = time - arrival->time;
	struct wait_pair *pair = arrival->pair;
	struct rank_time *origin;

	if (is_unseen(rank, time))
		return;
	if (lay >= BRIEF_NS &&
	    lay > (arrival->time - rank->last) / (arrival->by_post ? LATE_SEND_PART : LATE_PART)) {
		rank->own_unsure += arrival->guessed ? time - rank->last : 0;
		end_own_time(rank, time, arrival->by_post);
		end_spell(rank);
		return;
	}
	rank->waiting += waited;
	rank->transit += time - sent;
	pair->direct += waited;
	origin =
		origin_of(pair->peer, MIN(pair->last_sent ?: rank->last, rank->last), sent, waited);
	remember_delay(rank, time, waited >= time - sent ? origin : NULL, false);
	/* A wait for the answer to one's own late message is no one else's loss. */
	if (!origin || origin == rank || !waited)
		return;
	origin->caused += waited;
	origin->caused_unsure += arrival->by_post ? waited : 0;
	pair = origin == pair->peer ? pair : obtain_pair(waits, rank, origin);
	if (pair) {
		pair->caused += waited;
		pair->long_waits += waited >= LONG_WAIT_NS;
	}
}

static ALWAYS_INLINE void end_by_arrival(struct waits *waits, struct rank_time *rank, int64_t time,
					 struct arrival arrival)
{
	int64_t length = time - rank->last;

	if (unlikely(length >= BRIEF_NS)) {
		end_long_time(waits, rank, time, &arrival);
	} else if (arrival.sent > rank->last) {
		int64_t waited = MIN(arrival.sent, time) - rank->last;

		rank->waiting += waited;
		rank->transit += length - waited;
		arrival.pair->direct += waited;
	} else if (arrival.time > rank->last) {
		rank->transit += length;
	} else {
		rank->own += length;
		rank->spell += length;
	}
	rank->last = time;
	if (arrival.sent > arrival.pair->last_sent && arrival.from_peer)
		arrival.pair->last_sent = arrival.sent;
}

/* The time before a send that may have waited for an RDMA write. */
static NOINLINE void end_by_send(struct waits *waits, struct qp_time *own,
				 const struct model_request *request)
{
	struct rank_time *rank = own->rank;
	int64_t time = request->posted;

	if (rank->written > rank->last) {
		struct wait_pair *pair = rank->writer->rank == own->pair->peer ?
						 own->pair :
						 obtain_pair(waits, rank, rank->writer->rank);
		int64_t arrived = rank->written + rank->writer->transit;

		if (pair)
			end_by_arrival(waits, rank, time,
				       (struct arrival){ pair, rank->written, arrived,
							 .from_peer = true, .by_post = true });
	} else {
		/* The ticket of a peer that was not recorded cannot be seen. */
		end_by_arrival(waits, rank, time, (struct arrival){ own->pair, time, time });
	}
}

static ALWAYS_INLINE void add_send(struct waits *waits, const struct qp *qp,
				   const struct model_request *request)
{
	struct qp_time *own = obtain_qp(waits, qp);
	struct rank_time *rank;

	if (unlikely(!own))
		return;
	rank = own->rank;
	if (rank->written > rank->last ||
	    unlikely(!qp->peer && request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM))
		end_by_send(waits, own, request);
	else
		end_own_time(rank, request->posted, true);
	end_spell(rank);
	rank->sends++;
	rank->bytes += request->length;
	own->pair->sends++;
	if (request->opcode == IBV_WR_RDMA_WRITE) {
		own->pair->peer->written = request->posted;
		own->pair->peer->writer = own;
	} else {
		own->last_message = request->posted;
	}
}

void waits_add_post(struct waits *waits, const struct model_process *process,
		    const struct model_qp *qp, const struct model_request *request)
{
	struct rank_time *rank;

	if (request->opcode != EV_NO_OPCODE) {
		if (likely(!qp_of(qp)->datagram || request->length > ACK_BYTES))
			add_send(waits, qp_of(qp), request);
		return;
	}
	/* Receives are posted long before the work begins. */
	rank = waits_of(waits, process);
	if (rank && rank->first)
		end_own_time(rank, request->posted, true);
}

static NOINLINE struct path_time *obtain_path(struct waits *waits, const struct qp *qp,
					      uint8_t size_class, bool one_sided)
{
	/* A pointer leaves its top 16 bits unused. */
	uint64_t from = (uintptr_t)qp->device ^ (uint64_t)(qp->pub.attr.port_num << 8) << 48;
	uint64_t to = (uintptr_t)qp->peer->device ^ (uint64_t)(size_class << 1 | one_sided) << 48 ^
		      (uint64_t)qp->peer->pub.attr.port_num << 56;
	struct path_time *path =
		checked(waits, map_obtain(&waits->paths, MAP_KEY(from, to), sizeof(*path)));

	if (path && !path->qp)
		*path = (struct path_time){ &qp->pub, &qp->peer->pub, size_class, one_sided };
	return path;
}

static ALWAYS_INLINE void count_transit(struct waits *waits, struct qp_time *own,
					const struct qp *qp, const struct transit *transit)
{
	int64_t length = transit->seen - transit->start,
		most = TRANSIT_GROWTH * (own->transit + BRIEF_NS);
	uint8_t size_class = (31 - __builtin_clz(transit->bytes | SMALL_BYTES)) / 2;
	unsigned int bucket = 63 - __builtin_clzll(length >> TRANSIT_SHIFT | 1);
	struct path_time *path = own->path;

	own->transit = own->transit ? MIN(length, most) : length;
	if (unlikely(!path || path->size_class != size_class ||
		     path->one_sided != transit->one_sided))
		path = own->path =
			qp->peer ? obtain_path(waits, qp, size_class, transit->one_sided) : NULL;
	if (unlikely(!path || path->count == UINT32_MAX))
		return;
	path->count++;
	path->bytes += transit->bytes;
	path->sum += length;
	path->transits[MIN(bucket, TRANSIT_BUCKETS - 1)]++;
}

/* Counts a long transit if both ends waited for it. The second of them saw it end at `time`. */
static NOINLINE void confirm_transit(struct waits *waits, struct qp_time *own, const struct qp *qp,
				     const struct transit *transit, int64_t time)
{
	int64_t start = transit->start, seen = transit->seen;

	if (time - seen < (seen - start) / 2 && !was_working(own->rank, start, seen) &&
	    (transit->one_sided || !was_working(own->pair->peer, start, seen)))
		count_transit(waits, own, qp, transit);
}

static ALWAYS_INLINE void add_receive(struct waits *waits, struct qp_time *own,
				      const struct model_retired *retired)
{
	const struct model_message *message = retired->message;
	const struct qp *from = message ? qp_of(message->from) : own->peer;
	struct qp_time *sender = from ? obtain_qp(waits, from) : NULL;
	struct arrival arrival = { own->pair, retired->time, retired->time, .from_peer = true };

	if (likely(sender)) {
		if (unlikely(from != own->peer))
			arrival.pair = obtain_pair(waits, own->rank, sender->rank);
		if (unlikely(message && message->id == sender->unconfirmed.id))
			confirm_transit(waits, sender, from, &sender->unconfirmed, retired->time);
		if (likely(message))
			arrival.sent = message->posted;
		else if (sender->last_message && !messages_in_step(from, qp_of(retired->qp)))
			arrival.sent = sender->last_message;
		arrival.time = arrival.sent + sender->transit;
		arrival.guessed = !sender->transit;
	}
	if (likely(arrival.pair))
		end_by_arrival(waits, own->rank, retired->time, arrival);
}

static ALWAYS_INLINE void add_send_completion(struct waits *waits, struct qp_time *own,
					      const struct model_retired *retired)
{
	const struct model_request *request = retired->request;
	const struct qp *qp = qp_of(retired->qp), *peer = qp->peer;
	struct transit transit = { request->id, request->posted, retired->time, request->length,
				   !peer || !opcode_needs_receive(request->opcode) };
	bool measured = retired->latency >= 0, received = false;
	struct arrival arrival = { own->pair, request->posted };

	if (!transit.one_sided) {
		int64_t refilled = qp_receives(peer)->refilled;

		received = peer->messages_received > request->message;
		transit.seen = received ? peer->last_receive : retired->time;
		measured &= messages_in_step(qp, peer) && refilled < transit.seen &&
			    peer->messages_received <= request->message + 1;
		/* It could not arrive while the peer had no receive for it. */
		if (refilled < transit.seen)
			arrival.sent = MAX(arrival.sent, refilled);
	}
	transit.start = MAX(arrival.sent, own->last_arrival);
	transit.seen = MAX(transit.seen, transit.start + 1);
	if (likely(measured)) {
		own->last_arrival = transit.seen;
		if (likely(transit.seen - transit.start < QUICK_NS))
			count_transit(waits, own, qp, &transit);
		else if (received || transit.one_sided)
			confirm_transit(waits, own, qp, &transit, retired->time);
		else
			own->unconfirmed = transit;
	}
	arrival.time = MIN(transit.seen, transit.start + own->transit);
	arrival.guessed = !received;
	end_by_arrival(waits, own->rank, retired->time, arrival);
}

void waits_add_completion(struct waits *waits, const struct model_retired *retired)
{
	struct qp_time *own = obtain_qp(waits, qp_of(retired->qp));

	if (unlikely(!own || (qp_of(retired->qp)->datagram && retired->bytes <= ACK_BYTES)))
		return;
	if (retired->queue == EV_QUEUE_SEND)
		add_send_completion(waits, own, retired);
	else
		add_receive(waits, own, retired);
}

void waits_clear(struct waits *waits)
{
	array_for_each(&waits->ranks, rank)
		free(*rank);
	array_for_each(&waits->qps, qp)
		free(*qp);
	free(waits->ranks.items);
	free(waits->qps.items);
	map_clear(&waits->pairs, free);
	map_clear(&waits->paths, free);
}

int64_t rank_nth_spell(const struct rank_time *rank, uint64_t n)
{
	uint64_t seen = 0;

	for (int i = SPELL_BUCKETS - 1; i >= 0; i--) {
		seen += rank->spells[i].count;
		if (seen >= n && rank->spells[i].count)
			return (int64_t)(rank->spells[i].sum / rank->spells[i].count);
	}
	return 0;
}

int64_t path_median(const struct path_time *path)
{
	uint64_t seen = 0;
	int bucket = 0;

	while (bucket < TRANSIT_BUCKETS - 1 && 2 * (seen += path->transits[bucket]) < path->count)
		bucket++;
	return (int64_t)1 << (TRANSIT_SHIFT + bucket);
}
