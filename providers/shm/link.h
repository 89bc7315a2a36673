/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * This process's end of its link to one node, which all QPs between the two share. Callers hold
 * the engine's lock. A struct shm_link and its address range last as long as the engine, whether or
 * not it is up, so that polls can look at it without the lock.
 */
#pragma once

#include <sys/queue.h>
#include <sys/uio.h>

#include "providers/shm/lane.h"
#include "providers/shm/port.h"

struct engine;
struct shm_qp;

/* A request that awaits its acknowledgement. `qp` is NULL if nobody waits for it. */
struct unacked_request {
	struct shm_qp *qp;
	bool last;
};

/*
 * Values of link->check_acks_at that are no time: at every poll, and once a deadline has been set.
 */
#define CHECK_ACKS_NOW 0
#define CHECK_ACKS_LATER UINT64_MAX
/*
 * The check is deferred for the first two requests after a timely answer, and then for one in 64.
 */
#define DEFER_FIRST 2
#define DEFER_EVERY 64

struct shm_link {
	struct engine *engine;
	struct wire_node *peer;
	struct lane_reader requests_in, responses_in;
	struct wire_end *ours, *theirs;
	bool up;

	/*
	 * We wait for acknowledgements or for room, and so need the peer's count of consumed
	 * requests.
	 */
	_Atomic bool expecting;
	/*
	 * When polls may next read the peer's count of consumed requests. Reading it takes its
	 * cache line from the peer, which slows the peer's next receive. In a ping-pong the peer's
	 * answer carries the count anyway, so the read is deferred for as long as an answer may
	 * take.
	 */
	_Atomic uint64_t check_acks_at;
	_Atomic uint32_t polls;
	_Atomic uint32_t departures; /* the peer's, as last seen */
	bool answered; /* the peer has sent since we did */
	bool our_turn; /* it answered in time, so this may be a ping-pong */
	uint32_t unanswered; /* requests since one was last answered within that time */
	uint32_t awaited; /* the position after our last reliable request */

	TAILQ_HEAD(, shm_qp) blocked; /* QPs that wait for room */
	uint64_t blocked_since;
	uint32_t served; /* bytes sent for the read that is next in requests_in */

	struct node_id id;
	uint16_t lid;
	pid_t pid;
	bool probed;
	struct wire_link *wire;

	struct lane_writer requests_out, responses_out;
	struct unacked_request unacked[LANE_SLOTS];
};

/*
 * Prefetches the slot of the next send. In a ping-pong, posting a receive is the last step before
 * that send. Any earlier, the polling peer would take the cache line back.
 */
static inline void link_expect_send(struct shm_link *link)
{
	if (link->our_turn)
		lane_prepare(&link->requests_out);
	link->our_turn = false;
}

/* Notes that a QP waits for the request that was just published to be acknowledged. */
static inline void link_await(struct shm_link *link, struct shm_qp *qp, bool last)
{
	uint32_t position = link->requests_out.head, unanswered = link->unanswered++;
	bool defer = link->answered && (unanswered < DEFER_FIRST || !(unanswered % DEFER_EVERY));

	link->unacked[(position - 1) % LANE_SLOTS] = (struct unacked_request){ qp, last };
	link->awaited = position;
	store_relaxed(&link->expecting, true);
	store_relaxed(&link->check_acks_at, defer ? CHECK_ACKS_LATER : CHECK_ACKS_NOW);
	link->answered = link->our_turn = false;
}

/*
 * Says that a QP will answer no more, so that the peer stops deferring its check. A program must
 * get the completions of its last sends before rdma_cm tells it of the disconnection.
 */
static inline void link_depart(struct shm_link *link)
{
	/* Pairs with the acquire in ack_check_is_due(). */
	if (link && link->up)
		atomic_fetch_add_explicit(&link->ours->departures, 1, memory_order_release);
}

/* Brings up the link to a node. Returns 0, EHOSTUNREACH if nobody is there, or another error. */
int link_connect(struct engine *engine, uint32_t number);

/* Attaches to the links that others have begun, and removes the files of dead ones. */
void links_scan(struct engine *engine);

/* Takes down links to dead nodes: all, or only those from which something is expected. */
void links_check(struct engine *engine, bool all);

void links_free(struct engine *engine);

/* Finds out once whether we may read the peer's memory, and tells the peer. */
void link_probe(struct shm_link *link);

/* Copies a PACKET_PULL's payload. Returns 0, ECANCELED if it was withdrawn, or another error. */
int link_pull(struct shm_link *link, struct shm_packet *packet, const struct iovec *to, int count);
