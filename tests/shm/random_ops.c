// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * random_ops SEED ROUNDS: seeded operations between two processes on $DEVICE.
 *
 * It prints every completion's defined fields, and a digest of both memories after each round, so
 * that two devices can be compared. Each side also works out what its memory must hold, and aborts
 * if it does not. Within a round no two requests touch the same bytes.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/shm/rig.h"
#include "util/macros.h"

#define OPS 12
#define CELL (128U << 10) /* each request's part of both memories */
#define SIZE (OPS * CELL)
#define MAX_SGES 4
#define GRH_SIZE 40

enum {
	CLIENT,
	SERVER
};

struct list {
	int count;
	struct ibv_sge sge[MAX_SGES]; /* by offset */
};

struct op {
	enum ibv_wr_opcode opcode;
	unsigned int flags;
	uint32_t length, imm;
	uint64_t remote, compare_add, swap;
	struct list local, receive;
};

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };

static struct {
	int side, socket;
	struct host host;
	struct ibv_qp *qps[ARRAY_SIZE(types)];
	struct card peers[ARRAY_SIZE(types)];
	struct ibv_ah *ah;
	uint8_t expected[2][SIZE];
	uint64_t seed;
} run;

static uint32_t below(uint32_t limit)
{
	return random_next(&run.seed) % limit;
}

static bool takes_receive(const struct op *op)
{
	return op->opcode >= IBV_WR_RDMA_WRITE_WITH_IMM && op->opcode <= IBV_WR_SEND_WITH_IMM;
}

/* Cuts a length into pieces with gaps between them. The first has `head` bytes at least. */
static struct list scatter(uint32_t start, uint32_t length, uint32_t head, int most)
{
	struct list list = { .count = length ? 1 + below(most) : 0 };

	for (int i = 0; i < list.count; i++) {
		uint32_t take = i + 1 == list.count ? length : head + 1 + below(length - head);

		start += below(64);
		list.sge[i] = (struct ibv_sge){ start, take };
		start += take;
		length -= take;
		head = 0;
		if (!length)
			list.count = i + 1;
	}
	return list;
}

/* Opcodes are numbered write, write with immediate, send, send with immediate, read, atomics. */
static struct op draw(enum ibv_qp_type type, uint32_t cell)
{
	/* An unreliable transport may lose what overruns the receiver, so it gets little. */
	uint32_t bits = type == IBV_QPT_RC ? 17 : type == IBV_QPT_UC ? 12 : 10;
	uint32_t grh = type == IBV_QPT_UD ? GRH_SIZE : 0;
	struct op op = { .opcode = type == IBV_QPT_UD ? 2 + below(2) :
							below(type == IBV_QPT_UC ? 4 : 7) };
	bool atomic = op.opcode > IBV_WR_RDMA_READ;

	op.length = 1U << below(bits);
	op.length = atomic ? 8 : op.length + below(op.length / 2 + 1) - below(2);
	op.imm = below(UINT32_MAX);
	op.remote = cell + (atomic ? 8 : 1) * below(64);
	op.local = scatter(cell, op.length, 0, atomic ? 1 : MAX_SGES);
	op.receive = scatter(cell, grh + op.length + 1 + below(64), grh, MAX_SGES);
	op.flags = below(2) ? IBV_SEND_SIGNALED : 0;
	op.flags |= !below(4) && type == IBV_QPT_RC ? IBV_SEND_FENCE : 0;
	op.flags |=
		below(2) && op.length <= 64 && op.opcode < IBV_WR_RDMA_READ ? IBV_SEND_INLINE : 0;
	op.swap = random_next(&run.seed);
	op.compare_add = random_next(&run.seed);
	if (atomic && below(2))
		memcpy(&op.compare_add, run.expected[SERVER] + op.remote, 8);
	return op;
}

static void move(uint8_t *flat, uint32_t length, int side, const struct list *list, bool store)
{
	for (int i = 0; i < list->count; i++) {
		uint8_t *memory = run.expected[side] + list->sge[i].addr;
		uint32_t size = length < list->sge[i].length ? length : list->sge[i].length;

		memcpy(store ? memory : flat, store ? flat : memory, size);
		flat += size;
		length -= size;
	}
}

static void predict(const struct op *op, uint32_t grh)
{
	uint8_t *remote = run.expected[SERVER] + op->remote;
	static uint8_t message[CELL];
	uint64_t word;

	if (op->opcode >= IBV_WR_RDMA_READ) {
		move(remote, op->length, CLIENT, &op->local, true);
		memcpy(&word, remote, 8);
		if (op->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
			word += op->compare_add;
		else if (op->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && word == op->compare_add)
			word = op->swap;
		memcpy(remote, &word, 8);
	} else if (op->opcode >= IBV_WR_SEND) {
		memset(message, 0, grh);
		move(message + grh, op->length, CLIENT, &op->local, false);
		move(message, grh + op->length, SERVER, &op->receive, true);
	} else {
		move(remote, op->length, CLIENT, &op->local, false);
	}
}

static struct list in_memory(struct list list)
{
	for (int i = 0; i < list.count; i++) {
		list.sge[i].addr += (uintptr_t)run.host.memory;
		list.sge[i].lkey = run.host.mr->lkey;
	}
	return list;
}

static void send_op(struct ibv_qp *qp, const struct card *peer, const struct op *op, int id)
{
	struct ibv_send_wr wr = request(&run.host, op->opcode, id, 0, peer, op->remote).wr, *bad;
	struct list list = in_memory(op->local);

	wr.sg_list = list.sge;
	wr.num_sge = list.count;
	wr.send_flags = op->flags;
	wr.imm_data = op->imm;
	if (op->opcode > IBV_WR_RDMA_READ) {
		wr.wr.atomic.compare_add = op->compare_add;
		wr.wr.atomic.swap = op->swap;
	} else if (qp->qp_type == IBV_QPT_UD) {
		wr.wr.ud.ah = run.ah;
		wr.wr.ud.remote_qpn = peer->qp_num;
		wr.wr.ud.remote_qkey = QKEY;
	}
	must(!ibv_post_send(qp, &wr, &bad));
}

static void receive_op(struct ibv_qp *qp, const struct op *op, int id)
{
	struct list list = in_memory(op->receive);
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = list.sge, .num_sge = list.count }, *bad;

	must(!ibv_post_recv(qp, &wr, &bad));
}

static void report(struct ibv_qp *qp, const struct op *op, int id)
{
	struct ibv_wc wc = next_completion(qp->send_cq);
	bool sized = run.side == SERVER || op->opcode >= IBV_WR_RDMA_READ;

	must(!wc.status && wc.wr_id == (uint64_t)id && wc.qp_num == qp->qp_num);
	printf(" %d:opcode=%d,bytes=%u", id, wc.opcode, sized ? wc.byte_len : 0);
	if (run.side == SERVER && (wc.wc_flags & IBV_WC_WITH_IMM))
		printf(",imm=%#x", wc.imm_data);
	/* The header's addresses are the device's own. */
	if (run.side == SERVER && qp->qp_type == IBV_QPT_UD) {
		must((wc.wc_flags & IBV_WC_GRH) && wc.src_qp == run.peers[2].qp_num);
		memset(run.host.memory + op->receive.sge->addr, 0, GRH_SIZE);
	}
}

static void barrier(void)
{
	char byte = 0;

	tell(run.socket, &byte, 1);
	hear(run.socket, &byte, 1);
}

static uint64_t digest(void)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < SIZE / 8; i++)
		sum = (sum ^ sum >> 29 ^ ((uint64_t *)run.host.memory)[i]) * 0x100000001b3;
	return sum;
}

static void play_round(int round)
{
	int which = below(2) ? 0 : 1 + below(2);
	struct ibv_qp *qp = run.qps[which];
	struct op ops[OPS];

	for (int i = 0; i < OPS; i++) {
		/* The last completion on each side must mean that the round is over. */
		do {
			ops[i] = draw(qp->qp_type, i * CELL);
		} while (i == OPS - 1 &&
			 !(takes_receive(&ops[i]) && (ops[i].flags & IBV_SEND_SIGNALED)));
		predict(&ops[i], qp->qp_type == IBV_QPT_UD ? GRH_SIZE : 0);
		if (run.side == SERVER && takes_receive(&ops[i]))
			receive_op(qp, &ops[i], i);
	}
	barrier();
	for (int i = 0; run.side == CLIENT && i < OPS; i++)
		send_op(qp, &run.peers[which], &ops[i], i);
	printf("%04d %s type=%d", round, run.side == CLIENT ? "client" : "server", qp->qp_type);
	for (int i = 0; i < OPS; i++)
		if (run.side == CLIENT ? ops[i].flags & IBV_SEND_SIGNALED : takes_receive(&ops[i]))
			report(qp, &ops[i], i);
	printf(" memory=%016" PRIx64 "\n", digest());
	must(!memcmp(run.host.memory, run.expected[run.side], SIZE));
}

static void set_up(void)
{
	run.host = host_open(SIZE);
	for (int side = CLIENT; side <= SERVER; side++)
		random_fill(run.expected[side], SIZE, random_next(&run.seed));
	memcpy(run.host.memory, run.expected[run.side], SIZE);
	run.ah = ibv_create_ah(run.host.pd, &run.host.address);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct card ours;

		run.qps[i] = qp_new(&run.host, types[i], OPS);
		ours = qp_card(&run.host, run.qps[i]);
		tell(run.socket, &ours, sizeof(ours));
		hear(run.socket, &run.peers[i], sizeof(ours));
		qp_connect(run.qps[i], run.peers[i]);
	}
}

int main(int argc, char **argv)
{
	int fds[2], status = 0;
	pid_t child;

	must(argc == 3 && !socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	setlinebuf(stdout);
	run.seed = strtoull(argv[1], NULL, 0);
	child = fork();
	must(child >= 0);
	run.side = child ? CLIENT : SERVER;
	run.socket = fds[run.side];
	close(fds[!run.side]);
	set_up();
	for (int round = 0; round < atoi(argv[2]); round++)
		play_round(round);
	barrier();
	must(!child || waitpid(child, &status, 0) == child);
	return status != 0;
}
