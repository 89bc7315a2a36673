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
 * transits.c estimates when a message arrived, delays.c finds where a chain of waits starts, and
 * spells.c counts the stretches of own time.
 */
#include "analyze/model/activity.h"
#include "analyze/stats/waits_private.h"

/* What ends a process's time between two events. */
struct arrival {
	struct wait_pair *pair;
	int64_t sent;
	int64_t time;
	bool guessed; /* nothing tells how long the path takes */
	bool from_peer; /* it is the peer's message or write, not the process's own send */
	bool by_post; /* a send shows it, not a completion */
};

struct rank_time *obtain_rank(struct waits *waits, const struct model_process *process)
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

struct wait_pair *obtain_pair(struct waits *waits, struct rank_time *rank, struct rank_time *peer)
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

NOINLINE bool is_resending(const struct qp *qp)
{
	const struct process_activity *activity = process_activity(qp->process);

	return activity_spins(activity) && qp->last_receive < activity->last_round;
}

static ALWAYS_INLINE void add_send(struct waits *waits, const struct qp *qp,
				   const struct model_request *request)
{
	struct qp_time *own = obtain_qp(waits, qp);
	struct rank_time *rank;

	if (unlikely(!own))
		return;
	rank = own->rank;
	if (unlikely(qp->datagram) && rank->last && is_resending(qp)) {
		rank->waiting += request->posted - rank->last;
		rank->last = request->posted;
		return;
	}
	if (rank->written > rank->last ||
	    unlikely(!qp->peer && request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM))
		end_by_send(waits, own, request);
	else
		end_own_time(rank, request->posted, true);
	end_spell(rank);
	rank->sends++;
	rank->bytes += request->length;
	own->pair->sends++;
	if (unlikely(qp->datagram)) {
		rank->datagrams++;
		own->pair->datagrams++;
	}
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
	if (unlikely(!arrival.pair))
		return;
	arrival.pair->receives++;
	own->rank->receives++;
	own->rank->received_bytes += retired->bytes;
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
	array_for_each(&waits->paths, path) {
		counters_free((*path)->transits);
		free(*path);
	}
	free(waits->paths.items);
}
