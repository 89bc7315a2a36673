// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Takes packets off the lanes, and hands them to the requester and the responder. */
#include <sched.h>

#include "providers/shm/express.h"
#include "util/clock.h"

/* Payload that one link may move before others get a turn. */
#define TURN_BYTES PULL_MAX
/* How long an answer that carries our acknowledgement is waited for, and polls per clock read. */
#define ANSWER_NS (2 * NS_PER_US)
#define POLLS_PER_LOOK 64

static void count_arrival(struct link *link, const struct packet *packet)
{
	port_count_packet(&link->engine->port, SHM_RCV_PKTS, SHM_RCV_DATA, packet->size);
}

static NOINLINE void drain_responses(struct link *link)
{
	struct packet *packet;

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

static bool take_responses(struct link *link)
{
	if (likely(!lane_peek(&link->responses_in)))
		return false;
	drain_responses(link);
	return true;
}

/* Any refusal of these requests was written before the count was, so responses come first. */
static bool take_count(struct link *link, uint32_t consumed)
{
	bool any = take_responses(link);

	if ((int32_t)(consumed - load_relaxed(&link->requests_out.freed)) <= 0)
		return any;
	requester_acknowledge(link, consumed);
	return true;
}

static enum progress take_requests(struct link *link)
{
	enum progress progress = PROGRESS_NONE;
	uint32_t bytes = 0, packets = 0, responses = link->responses_out.head;
	struct packet *packet;

	while ((packet = lane_peek(&link->requests_in))) {
		if (bytes >= TURN_BYTES || packets++ == LANE_SLOTS) {
			progress = PROGRESS_MORE;
			break;
		}
		__builtin_prefetch(packet + 1);
		if (take_count(link, packet->consumed) &&
		    load_relaxed(&link->look_at) != LOOK_NOW) {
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

enum progress link_progress(struct link *link, bool thorough)
{
	enum progress progress = take_requests(link);
	bool any;

	if (load_relaxed(&link->expecting) &&
	    (thorough || load_relaxed(&link->look_at) == LOOK_NOW))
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
static bool time_to_look(struct link *link)
{
	uint64_t at = load_relaxed(&link->look_at);
	uint32_t polls;

	if (at == LOOK_NOW)
		return true;
	polls = load_relaxed(&link->polls) + 1;
	store_relaxed(&link->polls, polls);
	if (polls % POLLS_PER_LOOK)
		return false;
	if (at == LOOK_LATER)
		store_relaxed(&link->look_at, clock_now_ns() + ANSWER_NS);
	else if (clock_now_ns() >= at)
		store_relaxed(&link->look_at, LOOK_NOW);
	return false;
}

static bool is_starved(struct link *link)
{
	return unlikely(load_relaxed(&link->ours->starved)) && !lane_has_news(&link->responses_out);
}

bool engine_has_work(struct engine *engine, bool thorough)
{
	uint32_t count = load_acquire(&engine->active_count);

	for (uint32_t i = 0; i < count; i++) {
		struct link *link = load_acquire(&engine->active[i]);

		if ((lane_peek(&link->requests_in) && !is_starved(link)) ||
		    lane_peek(&link->responses_in))
			return true;
		if (load_relaxed(&link->expecting) && (thorough || time_to_look(link)) &&
		    lane_has_news(&link->requests_out))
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
