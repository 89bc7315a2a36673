// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Takes packets off the lanes, and hands them to the requester and the responder. An adapter would
 * do this by itself. Here the program's polls do it, and the engine's thread when the program does
 * not poll. engine_has_work() needs no lock, so an empty poll takes none.
 */
#include <sched.h>

#include "providers/shm/express.h"
#include "util/clock.h"

/* Payload that one link may move before others get a turn. */
#define TURN_BYTES PULL_MAX
/* How long an answer that carries our acknowledgement is waited for, and polls per clock read. */
#define ANSWER_NS (2 * NS_PER_US)
#define POLLS_PER_CLOCK_READ 64

static void count_arrival(struct shm_link *link, const struct shm_packet *packet)
{
	port_count_packet(&link->engine->port, SHM_RCV_PKTS, SHM_RCV_DATA, packet->size);
}

static NOINLINE void drain_responses(struct shm_link *link)
{
	struct shm_packet *packet;

	for (uint32_t i = 0; i < LANE_SLOTS && (packet = lane_peek(&link->responses_in)); i++) {
		count_arrival(link, packet);
		requester_take_response(link, packet);
		lane_consume(&link->responses_in, packet);
	}
	/* Pairs with the fence in responder_has_room(). */
	full_fence();
	if (load_relaxed(&link->theirs->starved))
		node_notify(link->peer, true);
}

static bool take_responses(struct shm_link *link)
{
	if (likely(!lane_peek(&link->responses_in)))
		return false;
	drain_responses(link);
	return true;
}

/*
 * Takes the peer's count of consumed requests as their acknowledgement. Responses are handled
 * first, since one of them may refuse a request that the count covers.
 */
static bool take_count(struct shm_link *link, uint32_t consumed)
{
	bool any = take_responses(link);

	if ((int32_t)(consumed - load_relaxed(&link->requests_out.freed)) <= 0)
		return any;
	requester_acknowledge(link, consumed);
	return true;
}

static enum progress take_requests(struct shm_link *link)
{
	enum progress progress = PROGRESS_NONE;
	uint32_t bytes = 0, packets = 0, responses = link->responses_out.head;
	struct shm_packet *packet;

	while ((packet = lane_peek(&link->requests_in))) {
		if (bytes >= TURN_BYTES || packets++ == LANE_SLOTS) {
			progress = PROGRESS_MORE;
			break;
		}
		__builtin_prefetch(packet + 1);
		if (take_count(link, packet->consumed) &&
		    load_relaxed(&link->check_acks_at) != CHECK_ACKS_NOW) {
			link->unanswered = 0;
			link->our_turn = true;
		}
		if (!express_receive(link, packet) && !responder_take_request(link, packet))
			break;
		bytes += packet->size;
		count_arrival(link, packet);
		lane_consume(&link->requests_in, packet);
		link->answered = link->ours != link->theirs;
		progress = PROGRESS_SOME;
	}
	/* A long read may have filled the lane without being done. */
	if (!progress && link->responses_out.head != responses)
		progress = PROGRESS_SOME;
	if (progress)
		node_notify(link->peer, false);
	return progress;
}

enum progress link_progress(struct shm_link *link, bool thorough)
{
	enum progress progress = take_requests(link);
	bool any;

	if (load_relaxed(&link->expecting) &&
	    (thorough || load_relaxed(&link->check_acks_at) == CHECK_ACKS_NOW))
		any = take_count(link, load_acquire(&link->requests_out.wire->consumed));
	else
		any = take_responses(link);
	if (unlikely(!TAILQ_EMPTY(&link->blocked)))
		requester_resume(link);
	return progress ?: any ? PROGRESS_SOME : PROGRESS_NONE;
}

enum progress engine_progress(struct engine *engine, bool thorough)
{
	enum progress most = PROGRESS_NONE;

	for (uint32_t i = 0; i < load_relaxed(&engine->active_count); i++) {
		enum progress progress = link_progress(load_relaxed(&engine->active[i]), thorough);

		if (progress > most)
			most = progress;
	}
	return most;
}

/* Threads may race here, which at worst moves the moment a little. */
static bool ack_check_is_due(struct shm_link *link)
{
	uint64_t at = load_relaxed(&link->check_acks_at);
	uint32_t polls, departures;

	if (at == CHECK_ACKS_NOW)
		return true;
	departures = load_acquire(&link->theirs->departures);
	if (unlikely(departures != load_relaxed(&link->departures))) {
		store_relaxed(&link->departures, departures);
		store_relaxed(&link->check_acks_at, CHECK_ACKS_NOW);
		return true;
	}
	polls = load_relaxed(&link->polls) + 1;
	store_relaxed(&link->polls, polls);
	if (polls % POLLS_PER_CLOCK_READ)
		return false;
	if (at == CHECK_ACKS_LATER)
		store_relaxed(&link->check_acks_at, clock_now_ns() + ANSWER_NS);
	else if (clock_now_ns() >= at)
		store_relaxed(&link->check_acks_at, CHECK_ACKS_NOW);
	return false;
}

static bool is_starved(struct shm_link *link)
{
	return unlikely(load_relaxed(&link->ours->starved)) && !lane_has_acks(&link->responses_out);
}

bool engine_has_work(struct engine *engine, bool thorough)
{
	uint32_t count = load_acquire(&engine->active_count);

	for (uint32_t i = 0; i < count; i++) {
		struct shm_link *link = load_acquire(&engine->active[i]);

		if ((lane_peek(&link->requests_in) && !is_starved(link)) ||
		    lane_peek(&link->responses_in))
			return true;
		if (load_relaxed(&link->expecting) && (thorough || ack_check_is_due(link)) &&
		    lane_has_acks(&link->requests_out))
			return true;
	}
	return false;
}

void engine_share_cpu(struct engine *engine)
{
	uint32_t count = load_acquire(&engine->active_count);
	int cpu = sched_getcpu() + 1;

	if (!count)
		return;
	if (load_relaxed(&engine->port.self->cpu) != cpu)
		store_relaxed(&engine->port.self->cpu, cpu);
	for (uint32_t i = 0; i < count; i++) {
		struct wire_node *peer = load_acquire(&engine->active[i])->peer;

		if (peer != engine->port.self && load_relaxed(&peer->cpu) == cpu &&
		    load_relaxed(&peer->attention) != ATTENTION_ASLEEP) {
			sched_yield();
			return;
		}
	}
}
