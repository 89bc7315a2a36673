// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Commits one mistake between two processes that rdma_cm connects:
 *
 *	cm-faults ADDRESS healthy|rkey-stale|recv-too-small|rnr-exhausted|peer-gone
 *
 * The parent is the client. It prints the status of its last request.
 */
#include <err.h>
#include <rdma/rdma_cma.h>
#include <rdma/rdma_verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PORT "7479"
#define RECEIVE_SIZE 256

#define MUST(condition)                           \
	do {                                      \
		if (!(condition))                 \
			err(1, "%s", #condition); \
	} while (0)

struct region {
	uint64_t addr;
	uint64_t rkey;
};

static const char *scenario;
static char buffer[4096];
static int sock;

static bool is(const char *name)
{
	return !strcmp(scenario, name);
}

/* Each side waits for the other, and gets what it passed. */
static struct region meet(struct region ours)
{
	struct region theirs;

	MUST(write(sock, &ours, sizeof(ours)) == sizeof(ours));
	MUST(read(sock, &theirs, sizeof(theirs)) == sizeof(theirs));
	return theirs;
}

static struct rdma_cm_id *endpoint(const char *address, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *info;
	struct ibv_qp_init_attr init = { .cap = { 8, 8, 1, 1 }, .sq_sig_all = 1 };
	struct rdma_cm_id *id;
	uint8_t timeout = 15;

	MUST(!rdma_getaddrinfo(address, PORT, &hints, &info));
	MUST(!rdma_create_ep(&id, info, NULL, &init));
	MUST(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
			      sizeof(timeout)));
	rdma_freeaddrinfo(info);
	return id;
}

static struct rdma_conn_param parameters = {
	.responder_resources = 1,
	.initiator_depth = 1,
	.retry_count = 3,
	.rnr_retry_count = 0,
};

static void serve(const char *address)
{
	struct rdma_cm_id *listener = endpoint(address, RAI_PASSIVE), *id;
	struct ibv_mr *receives, *target;
	struct ibv_wc wc;

	MUST(!rdma_listen(listener, 1));
	meet((struct region){});
	MUST(!rdma_get_request(listener, &id));
	receives = rdma_reg_msgs(id, buffer, sizeof(buffer));
	target = rdma_reg_write(id, buffer, sizeof(buffer));
	MUST(receives && target);
	for (int i = is("rnr-exhausted"); i < 2; i++)
		MUST(!rdma_post_recv(id, NULL, buffer, RECEIVE_SIZE, receives));
	MUST(!rdma_accept(id, &parameters));
	meet((struct region){ (uintptr_t)buffer, target->rkey });
	MUST(rdma_get_recv_comp(id, &wc) == 1 && !wc.status);
	meet((struct region){});
	if (is("peer-gone"))
		return;
	MUST(!is("rkey-stale") || !rdma_dereg_mr(target));
	meet((struct region){});
	meet((struct region){});
	rdma_disconnect(id);
	while (ibv_poll_cq(id->recv_cq, 1, &wc) > 0)
		;
}

static int finish(struct rdma_cm_id *id, int posted)
{
	struct ibv_wc wc;

	MUST(!posted && rdma_get_send_comp(id, &wc) == 1);
	return wc.status;
}

static void call(const char *address)
{
	struct rdma_cm_id *id;
	struct region target;
	struct ibv_mr *mr;
	int posted;

	meet((struct region){});
	id = endpoint(address, 0);
	mr = rdma_reg_msgs(id, buffer, sizeof(buffer));
	MUST(mr && !rdma_connect(id, &parameters));
	target = meet((struct region){});
	MUST(!finish(id, rdma_post_send(id, NULL, buffer, RECEIVE_SIZE, mr, 0)));
	MUST(!finish(id, rdma_post_write(id, NULL, buffer, 8, mr, 0, target.addr, target.rkey)));
	meet((struct region){});
	if (is("peer-gone"))
		wait(NULL);
	else
		meet((struct region){});

	if (is("rkey-stale"))
		posted = rdma_post_write(id, NULL, buffer, 8, mr, 0, target.addr, target.rkey);
	else
		posted = rdma_post_send(id, NULL, buffer, RECEIVE_SIZE << is("recv-too-small"), mr,
					0);
	printf("%d\n", finish(id, posted));
	if (!is("peer-gone"))
		meet((struct region){});
	rdma_disconnect(id);
	wait(NULL);
}

int main(int argc, char **argv)
{
	int socks[2];
	pid_t child;

	if (argc != 3)
		errx(2, "usage: cm-faults ADDRESS SCENARIO");
	scenario = argv[2];
	MUST(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, socks));
	child = fork();
	MUST(child >= 0);
	sock = socks[!child];
	close(socks[!!child]);
	alarm(60);
	(child ? call : serve)(argv[1]);
	return 0;
}
