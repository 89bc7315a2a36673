// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Traffic in the shapes that programs give it, through the stock libmlx5 over the mock kernel. Each
 * line of input is
 *
 *	SHAPE ROUNDS PHASE
 *
 * A round posts the receives of some messages, posts their sends, and polls for all completions.
 * The answer is the thread's CPU time for each request or completion of the PHASE: recv, send, poll
 * or all. Under callgrind, only that is counted. For the PHASE `others`, it is the CPU time of the
 * other threads, and for `made` the number of all requests and completions so far. The exit status
 * is the argument, so that a flight recorder can be made to write.
 */
#include <string.h>
#include <unistd.h>

#include "bench/overhead/measure.h"
#include "tests/mock/adapter.h"
#include "tests/mock/rig.h"
#include "util/macros.h"

#define MESSAGES 256 /* in a round, at most */
#define PARTS 8 /* of a ring of buffers */

enum addresses {
	FIXED,
	RING,
	RANDOM /* in all 64 bits, and so are the wr_ids */
};

static struct shape {
	const char *name;
	enum ibv_wr_opcode opcode;
	enum addresses addresses;
	uint32_t qps;
	uint32_t messages; /* in a round */
	uint32_t poll_size;
	uint32_t signal_every;
	bool chain; /* each message is a write, and then an empty write with immediate data */
	bool wr_api;
	bool datagram;
	bool shared; /* receives go to an SRQ */
	uint32_t pause_us; /* after each round */

	struct link {
		struct ibv_qp *from, *to;
		struct ibv_mr *mr;
		uint64_t sent, received;
	} * links;
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
	uint32_t turn;
} shapes[] = {
	{ "single", IBV_WR_SEND, FIXED, 1, MESSAGES, 1, 1 },
	{ "polls", IBV_WR_SEND, FIXED, 1, MESSAGES, 16, 1 },
	{ "perftest", IBV_WR_RDMA_WRITE, FIXED, 1, MESSAGES, 16, 64 },
	{ "ring", IBV_WR_RDMA_WRITE, RING, 1, MESSAGES, 16, 1 },
	{ "nccl", IBV_WR_RDMA_WRITE, RING, 4, MESSAGES, 4, 1, .chain = true },
	{ "wr", IBV_WR_SEND, FIXED, 1, MESSAGES, 16, 1, .wr_api = true },
	{ "ud", IBV_WR_SEND, RING, 1, MESSAGES, 16, 1, .datagram = true },
	{ "srq", IBV_WR_SEND, RING, 4, MESSAGES, 16, 1, .shared = true },
	{ "interleaved", IBV_WR_SEND, RING, 4, 1, 1, 1 },
	{ "paused", IBV_WR_SEND, RING, 4, 1, 1, 1, .pause_us = 100 },
	{ "sparse", IBV_WR_SEND, RING, 4, 1, 1, 1, .pause_us = 1000 },
	{ "64-qps", IBV_WR_RDMA_WRITE, RING, 64, MESSAGES, 16, 1 },
	{ "1024-qps", IBV_WR_RDMA_WRITE, RING, 1024, MESSAGES, 16, 1 },
	{ "random", IBV_WR_RDMA_WRITE, RANDOM, 1, MESSAGES, 16, 1 },
	{ "random-posts", IBV_WR_RDMA_WRITE, RANDOM, 1, MESSAGES, 16, 64 },
};

static struct rig rig;

static struct meter {
	char phase[16];
	double began, ns;
	uint64_t records;
} meter;

static void begin(const char *phase)
{
	if (strcmp(phase, meter.phase) != 0)
		return;
	meter.began = thread_ns();
	CALLGRIND_TOGGLE_COLLECT;
}

static void end(const char *phase, uint64_t records)
{
	if (strcmp(phase, meter.phase) != 0)
		return;
	CALLGRIND_TOGGLE_COLLECT;
	meter.ns += thread_ns() - meter.began;
	meter.records += records;
}

static bool has_receives(const struct shape *shape)
{
	return shape->chain || shape->opcode == IBV_WR_SEND;
}

static struct ibv_qp *make_qp(const struct shape *shape)
{
	struct ibv_qp_init_attr_ex attr =
		rig_qp_attr(&rig, shape->datagram ? IBV_QPT_UD : IBV_QPT_RC, shape->cq,
			    2 * MESSAGES / shape->qps + 2, shape->wr_api ? IBV_QP_EX_WITH_SEND : 0);
	struct ibv_qp *qp;

	attr.srq = shape->srq;
	MUST(qp = ibv_create_qp_ex(rig.context, &attr));
	return qp;
}

static void open_shape(struct shape *shape)
{
	MUST(shape->links = calloc(shape->qps, sizeof(*shape->links)));
	shape->cq = rig_cq(&rig, 4 * MESSAGES, -1);
	MUST(shape->ah = ibv_create_ah(rig.pd, &rig.self));
	if (shape->shared)
		MUST(shape->srq = ibv_create_srq(
			     rig.pd, &(struct ibv_srq_init_attr){ .attr = { 2 * MESSAGES, 1 } }));
	for (struct link *link = shape->links; link < shape->links + shape->qps; link++) {
		link->from = make_qp(shape);
		link->to = has_receives(shape) ? make_qp(shape) : link->from;
		MUST(link->mr = ibv_reg_mr(rig.pd, rig.buffer, RIG_BUFFER_SIZE, 0));
		rig_connect(&rig, link->from, link->to->qp_num);
		if (link->to != link->from)
			rig_connect(&rig, link->to, link->from->qp_num);
	}
}

static struct link *link_of(const struct shape *shape, uint32_t message)
{
	/* The numbers of QPs are powers of two. */
	return &shape->links[(shape->turn + message) & (shape->qps - 1)];
}

static uint64_t draw(void)
{
	static uint64_t state = 1;

	state ^= state << 13;
	state ^= state >> 7;
	return state ^= state << 17;
}

/* The mock moves no payload, so nothing need be there. Each QP has buffers of its own. */
static uint64_t address(const struct shape *shape, const struct link *link, uint64_t number)
{
	uint64_t part = (link - shape->links) * PARTS + (shape->addresses == RING) * number % PARTS;

	return shape->addresses == RANDOM ? draw() : (uintptr_t)rig.buffer + (part << 19);
}

static void post_receives(const struct shape *shape)
{
	for (uint32_t i = 0; i < shape->messages; i++) {
		struct link *link = link_of(shape, i);
		struct ibv_sge sge = { address(shape, link, link->received), 128, link->mr->lkey };
		struct ibv_recv_wr *bad,
			wr = { link->received++, NULL, shape->chain ? NULL : &sge, !shape->chain };

		MUST(!(shape->srq ? ibv_post_srq_recv(shape->srq, &wr, &bad) :
				    ibv_post_recv(link->to, &wr, &bad)));
	}
}

static void build_send(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	ibv_wr_start(qp);
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	ibv_wr_send(qp);
	ibv_wr_set_sge(qp, wr->sg_list->lkey, wr->sg_list->addr, wr->sg_list->length);
	MUST(!ibv_wr_complete(qp));
}

static void post_sends(const struct shape *shape)
{
	struct ibv_sge sge = { .length = 64 };
	struct ibv_send_wr second = { .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
				      .send_flags = IBV_SEND_SIGNALED };
	struct ibv_send_wr *bad, wr = { .next = shape->chain ? &second : NULL,
					.sg_list = &sge,
					.num_sge = 1,
					.opcode = shape->opcode };

	for (uint32_t i = 0; i < shape->messages; i++) {
		struct link *link = link_of(shape, i);
		bool signaled = !shape->chain && !((i + 1) & (shape->signal_every - 1));

		sge.addr = address(shape, link, link->sent);
		sge.lkey = link->mr->lkey;
		wr.send_flags = signaled ? IBV_SEND_SIGNALED : 0;
		if (shape->datagram) {
			wr.wr.ud.ah = shape->ah;
			wr.wr.ud.remote_qpn = link->to->qp_num;
			wr.wr.ud.remote_qkey = RIG_QKEY;
		} else {
			wr.wr.rdma.remote_addr = address(shape, link, link->sent) - (1ULL << 36);
			wr.wr.rdma.rkey = link->mr->rkey;
		}
		second.wr_id = wr.wr_id = shape->addresses == RANDOM ? draw() : link->sent;
		link->sent++;
		if (shape->wr_api)
			build_send(ibv_qp_to_qp_ex(link->from), &wr);
		else
			MUST(!ibv_post_send(link->from, &wr, &bad));
	}
}

/* Returns how many records it makes. */
static uint32_t run_round(struct shape *shape)
{
	uint32_t receives = has_receives(shape) ? shape->messages : 0;
	uint32_t sends = shape->messages << shape->chain;
	int completions = (int)(receives + shape->messages / shape->signal_every);
	struct ibv_wc wc[16];

	begin("recv");
	if (receives)
		post_receives(shape);
	end("recv", receives);
	begin("send");
	post_sends(shape);
	end("send", sends);
	for (uint32_t i = 0; i < shape->messages && i < shape->qps; i++)
		MUST(mock_run(link_of(shape, i)->from));
	begin("poll");
	for (int left = completions, count; left; left -= count)
		MUST((count = ibv_poll_cq(shape->cq, (int)shape->poll_size, wc)) > 0 &&
		     !wc->status);
	end("poll", completions);
	shape->turn += shape->messages;
	if (shape->pause_us)
		usleep(shape->pause_us);
	return receives + sends + completions;
}

static double others_ns(void)
{
	struct timespec now;
	double own = thread_ns();

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec - own;
}

static double run(const char *line)
{
	static uint64_t made;
	struct shape *shape = shapes;
	uint64_t records = 0;
	char name[16], rounds[16];
	double others;

	meter = (struct meter){};
	MUST(sscanf(line, "%15s %15s %15s", name, rounds, meter.phase) == 3);
	if (!strcmp(meter.phase, "made"))
		return (double)made;
	while (strcmp(shape->name, name) != 0)
		MUST(++shape < shapes + ARRAY_SIZE(shapes));
	if (!shape->links)
		open_shape(shape);
	others = others_ns();
	begin("all");
	for (long left = atol(rounds) * (MESSAGES / shape->messages); left > 0; left--)
		records += run_round(shape);
	end("all", records);
	CALLGRIND_DUMP_STATS;
	made += records;
	if (!strcmp(meter.phase, "others"))
		return (others_ns() - others) / (double)records;
	MUST(meter.records);
	return meter.ns / (double)meter.records;
}

int main(int argc, char **argv)
{
	char line[128];

	rig_open(&rig, NULL);
	answer(0);
	while (fgets(line, sizeof(line), stdin))
		answer(run(line));
	return argc > 1 ? atoi(argv[1]) : 0;
}
