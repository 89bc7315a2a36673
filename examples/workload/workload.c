// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * ibvtrace-workload healthy|faulty|hung: what `ibvtrace demo` records. ring.c has the last.
 *
 * A client writes each block into the server's store, sends its number, gets the server's answer,
 * and reads the block back. Half way, the server registers its store anew. When healthy, it gives
 * the client the new key in its answer. When faulty, it forgets to.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "examples/workload/endpoint.h"
#include "examples/workload/ring.h"

#define BLOCKS 1000
/* Both sides fit in the 64 KiB that older systems let a user lock. */
#define BLOCK_SIZE 4096
#define SLOTS 4
#define REMOTE_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)

struct message {
	uint64_t store;
	uint32_t rkey;
	uint32_t block;
};

struct workload {
	struct endpoint endpoint;
	int socket;
	struct ibv_mr *mr;
	struct memory {
		struct message in, out;
		unsigned char written[BLOCK_SIZE], read[BLOCK_SIZE];
	} memory;
	uint64_t next_id;
};

static void post_receive(struct workload *self)
{
	struct ibv_sge sge = { (uintptr_t)&self->memory.in, sizeof(struct message),
			       self->mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = ++self->next_id, .sg_list = &sge, .num_sge = 1 }, *bad;

	require(!ibv_post_recv(self->endpoint.qp, &wr, &bad), "post a receive");
}

static void post(struct workload *self, enum ibv_wr_opcode opcode, void *bytes, uint32_t size,
		 uint64_t remote, uint32_t rkey)
{
	struct ibv_sge sge = { (uintptr_t)bytes, size, self->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = ++self->next_id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { remote, rkey },
	};

	require(!ibv_post_send(self->endpoint.qp, &wr, &bad), "post a send");
}

static void post_message(struct workload *self)
{
	post(self, IBV_WR_SEND, &self->memory.out, sizeof(struct message), 0, 0);
}

/*
 * Gives up when the peer leaves `socket`, unless that is -1. Says nothing of failures but the
 * client's, as the server just sees its client leave.
 */
static bool complete(struct workload *self, int socket, int count, bool client)
{
	bool good = true;
	struct ibv_wc wc;

	for (int i = 0; i < count; i++) {
		if (!endpoint_wait(&self->endpoint, socket, &wc))
			return false;
		if (wc.status && client)
			printf("client: request %llu failed with status %d (%s)\n",
			       (unsigned long long)wc.wr_id, wc.status,
			       ibv_wc_status_str(wc.status));
		good &= !wc.status;
	}
	return good;
}

static struct ibv_mr *must_register(struct workload *self, void *bytes, size_t size, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(self->endpoint.pd, bytes, size, access);

	require(mr, "register memory");
	return mr;
}

static void serve(struct workload *self, bool faulty)
{
	static unsigned char store[SLOTS][BLOCK_SIZE];
	struct ibv_mr *mr = must_register(self, store, sizeof(store), REMOTE_ACCESS);
	struct message *answer = &self->memory.out, hello = { (uintptr_t)store, mr->rkey };

	*answer = hello;
	post_receive(self);
	swap_with_peer(self->socket, &hello, sizeof(hello));
	/* After the first, each round also completes the last answer. */
	for (int due = 1; complete(self, self->socket, due, false); due = 2) {
		answer->block = self->memory.in.block;
		if (answer->block == BLOCKS / 2) {
			struct ibv_mr *old = mr;

			mr = must_register(self, store, sizeof(store), REMOTE_ACCESS);
			ibv_dereg_mr(old);
			if (!faulty)
				answer->rkey = mr->rkey;
		}
		post_receive(self);
		post_message(self);
	}
	/* The QP stays until the client has heard its last answer. */
	shutdown(self->socket, SHUT_WR);
	recv(self->socket, &hello, sizeof(hello), 0);
	ibv_dereg_mr(mr);
}

static bool store_block(struct workload *self, struct message *server, uint32_t block)
{
	uint64_t slot = server->store + (uint64_t)(block % SLOTS) * BLOCK_SIZE;
	struct memory *memory = &self->memory;

	memset(memory->written, (int)block, BLOCK_SIZE);
	memory->out.block = block;
	post_receive(self);
	post(self, IBV_WR_RDMA_WRITE, memory->written, BLOCK_SIZE, slot, server->rkey);
	post_message(self);
	if (!complete(self, self->socket, 3, true))
		return false;
	*server = memory->in;
	post(self, IBV_WR_RDMA_READ, memory->read, BLOCK_SIZE, slot, server->rkey);
	/* A read always completes, but the news that the server has failed may overtake it. */
	return complete(self, -1, 1, true) && !memcmp(memory->read, memory->written, BLOCK_SIZE);
}

static bool store_blocks(struct workload *self)
{
	struct message server = {};
	uint32_t done = 0;

	swap_with_peer(self->socket, &server, sizeof(server));
	while (done < BLOCKS && store_block(self, &server, done))
		done++;
	printf("client: stored and checked %u of %d blocks\n", done, BLOCKS);
	return done == BLOCKS;
}

static int run(bool client, int socket, bool faulty)
{
	static struct workload self;
	bool good = true;

	prctl(PR_SET_NAME, client ? "client" : "server");
	self.socket = socket;
	endpoint_connect(&self.endpoint, socket);
	self.mr = must_register(&self, &self.memory, sizeof(self.memory), IBV_ACCESS_LOCAL_WRITE);
	if (client) {
		good = store_blocks(&self);
		shutdown(socket, SHUT_WR);
		wait(NULL);
	} else {
		serve(&self, faulty);
	}
	ibv_dereg_mr(self.mr);
	endpoint_close(&self.endpoint);
	return !good;
}

int main(int argc, char **argv)
{
	bool faulty = argc == 2 && !strcmp(argv[1], "faulty");
	int sockets[2];
	pid_t server;

	if (argc == 2 && !strcmp(argv[1], "hung"))
		return run_hung_job();
	if (!faulty && (argc != 2 || strcmp(argv[1], "healthy") != 0))
		errx(2, "give 'healthy', 'faulty' or 'hung'");
	require(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), "make a socket pair");
	server = fork();
	require(server >= 0, "start the server");
	close(sockets[!server]);
	return run(server, sockets[!!server], faulty);
}
