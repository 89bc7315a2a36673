/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the scenarios of `reports` build on. Every rank of a scenario runs the same function. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define PAGE 4096
#define MSG 256
#define DEPTH 32
#define ACCESS                                                                       \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC)

#define say(fmt, ...) dprintf(1, "rank %d: " fmt "\n", rank, ##__VA_ARGS__)
/* A step that is not the mistake failed, so the run shows nothing. */
#define must(x)                                  \
	do {                                     \
		if (!(x)) {                      \
			say("VOID, %s: %m", #x); \
			exit(3);                 \
		}                                \
	} while (0)

/* What one end tells the other. */
struct card {
	union ibv_gid gid;
	uint64_t addr;
	uint32_t rkey, qpn;
	uint16_t lid;
};

/* One end of a connection. A scenario may change the settings before start(). */
struct end {
	int sock;
	bool client;

	enum ibv_qp_type type;
	size_t size;
	bool shared_receives;
	uint8_t timeout, retries, rnr_retries;

	struct ibv_context *ctx;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	char *buf;
	struct card peer;
	uint64_t next_id;
};

enum scenario_flag {
	NEEDS_VM = 1 << 0,
	/* It changes its port, so it gets a device of its own, over the interface $RXE_NETDEV. */
	OWN_PORT = 1 << 1,
	/* The mistake leaves a rank waiting, so the watchdog fires after seconds, not a minute. */
	HANGS = 1 << 2,
	/* It is recorded with --check-buffers. */
	CHECK_BUFFERS = 1 << 3,
	/* Each of four ranks gets two ends: the client of the next rank, and the server of the
	 * last. */
	RING_OF_FOUR = 1 << 4,
};

struct scenario {
	const char *name;
	void (*run)(struct end *e);
	unsigned int flags;
};

/* One list to a file. Each ends with a scenario that has no name. */
extern const struct scenario cm_scenarios[];
extern const struct scenario deaths_scenarios[];
extern const struct scenario events_scenarios[];
extern const struct scenario memory_scenarios[];
extern const struct scenario ports_scenarios[];
extern const struct scenario receives_scenarios[];
extern const struct scenario requests_scenarios[];
extern const struct scenario wakeups_scenarios[];

extern const char *device;
extern int gid_index, rank, patience_s;
/* The scenario is to run without its mistake. */
extern bool fixed;

void nap(int ms);
/* Starts the watchdog, which kills the rank; alarm(0) stops it. The client's fires first. */
void watch(const char *what);
/* Sends `data` to the peer, and replaces it with the peer's. */
bool trade(struct end *e, void *data, ssize_t size);
/* Waits for the peer to get here too, or to end. */
void meet(struct end *e);
char *map_filled(void *at, size_t size, int fill);

struct ibv_sge piece(struct end *e, size_t offset, uint32_t length);
/* Receive number i lands at offset i * MSG. */
void post_receives(struct end *e, int count);
void post(struct end *e, enum ibv_wr_opcode opcode, struct ibv_sge sge);
/* Polls for `count` completions, and stops at the first that failed. */
bool reap(struct ibv_cq *cq, int count);
bool transfer(struct end *e, enum ibv_wr_opcode opcode, uint32_t length);
struct ibv_cq *sleep_on_channel(struct end *e);
void read_async_events(struct end *e);

/* Makes all that a QP needs in e->ctx. */
struct ibv_qp_init_attr make_objects(struct end *e);
/* Takes the QP from any state to RTS. */
bool connect_qp(struct end *e);
/* Connects, gives the server its receives, and returns with both ends ready. */
void start(struct end *e, int receives);
void finish(struct end *e);
