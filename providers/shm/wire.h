/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * All that processes share. There is no shared lock, every word of a lane has one writer, and
 * zero is a valid state, so a process can be killed at any instruction without harming another.
 * A change to this layout needs a new number in SHM_PORT_FILE and LINK_FILE.
 *
 * A process is a node of its user's port. Two nodes that talk share a link, which has a lane of
 * requests and a lane of responses each way. Responses can always be consumed, so full lanes
 * cannot deadlock.
 *
 * Success is never answered. A request that its reader has consumed, and has not refused in a
 * response written before that, is acknowledged.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>

#include "format/shm_port.h"

#define load_relaxed(pointer) atomic_load_explicit(pointer, memory_order_relaxed)
#define load_acquire(pointer) atomic_load_explicit(pointer, memory_order_acquire)
#define store_relaxed(pointer, value) atomic_store_explicit(pointer, value, memory_order_relaxed)
#define store_release(pointer, value) atomic_store_explicit(pointer, value, memory_order_release)

/* Orders earlier stores before later loads. */
static inline void full_fence(void)
{
#if defined(__SANITIZE_THREAD__)
	static _Atomic int word; /* GCC's ThreadSanitizer takes no fences */

	atomic_fetch_add(&word, 0);
#else
	atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* A QP number is a node's number and the QP's index in it. The first and last node are unused. */
#define NODES SHM_PORT_ROWS
#define QP_INDEX_BITS 14
#define QPS_PER_NODE (1U << QP_INDEX_BITS)

#define LINE 64
#define LANE_SLOTS 256U
#define LANE_BYTES (64U << 10)
#define PACKET_INLINE 16U /* payload that travels in the packet's own cache line */
#define FRAGMENT_MAX (16U << 10)
#define PULL_MAX (1U << 20)

/* When a node's thread must be woken. Whoever wakes it first sets ATTENTION_AWAKE. */
enum attention {
	ATTENTION_AWAKE, /* never */
	ATTENTION_POLLED, /* for one-sided requests; the program's polls will find the rest */
	ATTENTION_ASLEEP, /* for anything */
};

struct wire_node {
	alignas(LINE) _Atomic uint32_t attention; /* a futex */
	_Atomic uint32_t incarnation; /* tells this owner from earlier ones */
	_Atomic uint32_t lid;
	_Atomic uint32_t link_requests; /* rises when a link's file awaits this node */
	_Atomic int32_t cpu; /* where it last polled for long, plus 1 */
};

/* A node is alive while it holds the POSIX lock on the byte of its number in this file. */
struct wire_port {
	struct shm_counter_row counters[NODES];
	struct wire_node nodes[NODES];
	_Atomic uint32_t joins;
};

/* A request's op is its enum ibv_wr_opcode. These are the ops of responses. */
enum response {
	RESPONSE_DATA,
	RESPONSE_RNR, /* `detail` is the timer */
	RESPONSE_ERROR, /* `detail` is the status to complete with */
	RESPONSE_DROPPED, /* where hardware would stay silent */
	RESPONSE_NO_PULL, /* send it again through the lane */
};

enum packet_flag {
	PACKET_SOLICITED = 1,
	PACKET_PULL = 2, /* the payload is at `source` in the sender's memory */
	PACKET_GRH = 4, /* the payload begins with one */
};

/* One fragment of a message. */
struct shm_packet {
	alignas(LINE) _Atomic uint32_t stamp; /* its position in the lane plus 1; written last */
	uint32_t consumed; /* how many of the reader's requests the writer had consumed */
	uint16_t dest, src; /* QP indexes */
	uint8_t op;
	uint8_t flags;
	uint8_t qp_type, mtu;
	uint32_t psn; /* of the message; in a response, the request's position */
	uint32_t length; /* of the message */
	uint32_t offset;
	uint32_t size;
	union {
		uint32_t imm;
		uint32_t detail; /* reads and atomics outstanding */
	};
	uint32_t key; /* R_Key or Q_Key */
	union {
		uint64_t address;
		uint8_t sl; /* of a datagram */
	};
	union {
		uint8_t bytes[PACKET_INLINE];
		struct {
			uint64_t compare_add, swap;
		};
		struct {
			uint64_t source;
			_Atomic uint32_t withdrawn; /* the source is the program's again */
		};
	};
};
_Static_assert(sizeof(struct shm_packet) == LINE, "a small message must be one cache line");

/* Parts are two lines apart, since CPUs fetch lines in pairs. */
struct wire_lane {
	alignas(2 * LINE) _Atomic uint32_t consumed;
	alignas(2 * LINE) struct shm_packet slots[LANE_SLOTS];
	uint8_t data[LANE_BYTES];
};

/* What one end of a link sends. */
struct wire_end {
	alignas(2 * LINE) _Atomic uint32_t attached;
	_Atomic uint32_t pulls; /* it can read the other end's memory */
	_Atomic uint32_t starved; /* it waits for room to respond */
	_Atomic uint32_t departures; /* how often one of its QPs has stopped using the link */
	_Atomic uint64_t probe; /* where this word is in its own address space */
	struct wire_lane requests, responses;
};

/* Takes the lower node's number and incarnation, then the higher one's. */
#define LINK_FILE "link.1.%u.%u.%u.%u"

struct wire_link {
	struct wire_end ends[2];
};
